"""Frames from your own SDK. Set source = "push" in line.toml, start `pickapart run line.toml`, then this."""

import time

import cv2

from pickapart.service.push import open_feed

camera = cv2.VideoCapture("belt.avi")  # your SDK goes here
with open_feed("line.toml", "belt") as feed:
    while (shot := camera.read())[0]:
        feed.send(cv2.cvtColor(shot[1], cv2.COLOR_BGR2GRAY))
        time.sleep(1 / 20)

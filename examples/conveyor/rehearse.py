"""Stands in for a real line: writes what its camera and its drawing office would give you, in the current folder."""

from collections import Counter
from pathlib import Path

import cv2

from pickapart.drawings.dxf import write_drawing
from pickapart.simulation.belt import Belt, Placement, catalogue, draw_scene
from pickapart.simulation.rig import PIXEL_MM, TOUCHES, Rig

RATE, SPEED_PX, STRETCHES = 20, 12, 4

rig = Rig(tilt_deg=15)
shapes = {name: catalogue()[name] for name in ("bracket", "key")}

Path("boards").mkdir(exist_ok=True)
for number, picture in enumerate(rig.boards(), 1):
    cv2.imwrite(f"boards/belt-{number:02}.png", picture)
print("The robot has touched:", *(f"--touch {corner}={x:g},{y:g}" for corner, (x, y) in TOUCHES.items()))

Path("bracket.dxf").write_bytes(write_drawing([ring * (PIXEL_MM, -PIXEL_MM) for ring in shapes["bracket"].rings]))
cv2.imwrite("key.png", rig.view(draw_scene([Placement(shapes["key"], 200, 150)])))

# The scene is wider than the camera's view, so that parts slide in and out at its sides.
belt = Belt(shapes, speed_px=SPEED_PX, count=4, size=(900, 380))
video = cv2.VideoWriter("belt.avi", cv2.VideoWriter.fourcc(*"MJPG"), RATE, rig.size, isColor=False)
passed = {}
while belt.travel_px <= (STRETCHES + 1) * belt.size[0]:
    scene = next(belt)
    parts = [part for part in scene.parts if 0 < part.identity // belt.count <= STRETCHES]
    passed |= {part.identity: part.model for part in parts}
    video.write(rig.view(scene._replace(parts=parts), seed=belt.frames))
video.release()
print("The video shows:", dict(Counter(passed.values())))

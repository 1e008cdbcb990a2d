"""Stands in for a robot: reads the picks of line.toml, and says which parts it would take."""

import socket
import sys
import time
from urllib.parse import unquote

PORT = int(sys.argv[1]) if len(sys.argv) > 1 else 5020


def connect() -> socket.socket:
    while True:
        try:
            return socket.create_connection(("127.0.0.1", PORT))
        except ConnectionRefusedError:
            time.sleep(0.05)


with connect() as link, link.makefile(encoding="ascii") as lines:
    for line in lines:
        kind, number, model, x, y, angle, unit, _, free, room, _, _, _, speed, *_ = line.split(",")
        if kind == "PICK1" and free == room == "1":
            print(
                f"pick {unquote(model)} {number} at ({x}, {y}) {unit}, {angle}°; belt at {speed} {unit}/s", flush=True
            )
        else:
            print(f"leave {unquote(model)} {number}: it is covered or hemmed in", flush=True)

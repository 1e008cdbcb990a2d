"""Draws the picture of docs/methods/fibers.md: one simulated field after each step.

python benchmarks/fiber_steps.py docs/images/fiber-steps.jpg
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from pickapart.fibers import separate_fibers
from pickapart.fibers.field import fields_of
from pickapart.fibers.pieces import pieces_of
from pickapart.reports.overlays import canvas_of, object_colour, save_picture, trace_curve
from pickapart.segmentation.fibers.fields import trace_field
from pickapart.simulation.microscope import micrograph


def panel(pixels: np.ndarray, title: str, lines: list[np.ndarray]) -> np.ndarray:
    canvas = canvas_of(pixels)
    for number, line in enumerate(lines):
        trace_curve(canvas, line[:, :2], object_colour(number), 2)
    canvas = np.pad(canvas, ((30, 0), (3, 3), (0, 0)), constant_values=255)
    return cv2.putText(canvas, title, (4, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)


def main() -> None:
    changes = {"size": (360, 360), "count": 9, "side_by_side": 0.2, "curved": 0.5, "length_px": (150, 400)}
    pixels = micrograph(2, "glass", particles=60, core=(0.5, 0.8), **changes).pixels
    traces = trace_field(pixels)
    field = fields_of(pixels, traces)[0]
    steps = {
        "Micrograph": [],
        "Traced lines": [line.run for line in field.lines],
        "Pieces": pieces_of(field),
        "Fibers": [np.array(fiber.centerline) for fiber in separate_fibers(pixels, traces)],
    }
    save_picture(Path(sys.argv[1]), np.hstack([panel(pixels, *step) for step in steps.items()]))


if __name__ == "__main__":
    main()

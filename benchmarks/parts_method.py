"""Draw the picture of docs/methods/parts.md: a front-lit heap, its outlines and masks, and what is found."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from measuring import analyse, parts_recipe

from pickapart.analysis.analyser import Analyser
from pickapart.records.outlines import CELL
from pickapart.reports.overlays import canvas_of, draw_overlay, object_colour, save_picture, trace_curve
from pickapart.segmentation.parts.outlining import outline_parts
from pickapart.simulation.belt import FRONT_LIT, Mix, catalogue, random_scene


def segmented(pixels: np.ndarray) -> np.ndarray:
    """Bare belt white, matter black, what is neither grey, and each chain in a colour."""
    outlines = outline_parts(pixels)
    cells = 128 + 112 * np.unpackbits(outlines.belt, axis=1) - 88 * np.unpackbits(outlines.matter, axis=1)
    canvas = cv2.cvtColor(cells.repeat(CELL, axis=0).repeat(CELL, axis=1), cv2.COLOR_GRAY2RGB)
    for number, chain in enumerate(np.split(outlines.points, outlines.starts[1:-1])):
        trace_curve(canvas, chain, object_colour(number), 1, bool(outlines.closed[number]))
    return canvas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=3)
    options, shapes = parser.parse_args(), catalogue()
    pixels = random_scene(shapes, options.seed, 6, (400, 400), FRONT_LIT, Mix(scrap=1, heaping=0.8)).pixels
    (result,) = analyse(Analyser(parts_recipe(shapes)), [pixels])
    save_picture(options.out, np.hstack([canvas_of(pixels), segmented(pixels), draw_overlay(pixels, result, shapes)]))


if __name__ == "__main__":
    main()

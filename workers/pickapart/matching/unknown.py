"""The matter that no part accounts for."""

import cv2
import numpy as np

from pickapart.matching.scene import Scene
from pickapart.records.outlines import CELL, Outlines
from pickapart.records.parts import Unknown

LEAST_AREA_PX = 60.0
LEAST_EDGE_POINTS = 8
"""An object has so many edge points of its own, where a patch of light or a part's glare has none."""
LEAST_EDGED_SHARE = 0.2
"""The share of an object's border that those points make up, at least."""
MARGIN_CELLS = 2
"""Matter this near a part is the part's: real parts differ from their model by up to 3 px."""
OUTLINE_ERROR_CELLS = 0.7


def has_loose_edges(scene: Scene) -> bool:
    """Whether any run of edge points is no chosen part's. Most frames have none, and need no further look."""
    loose = (scene.edges["taker"] < 0)[scene.edges["source"]]
    return bytes([True]) * LEAST_EDGE_POINTS in loose.tobytes()


def find_unknown(outlines: Outlines, scene: Scene, parts: list[list[np.ndarray]]) -> list[Unknown]:
    """What is left of the frame's matter without the parts, each given as its rings in the region's pixels."""
    matter = np.unpackbits(scene.matter, axis=1)
    for rings in parts:
        cells = [np.int32(((ring + 0.5) / CELL - 0.5) * 16) for ring in rings]
        cv2.fillPoly(matter, cells, 0, shift=4)
        cv2.polylines(matter, cells, True, 0, 2 * MARGIN_CELLS - 1, shift=4)
    own = scene.edges["source"] == np.arange(len(scene.edges))
    loose = scene.points[own & (scene.edges["taker"] < 0)] / CELL
    edged = np.zeros_like(matter)
    edged[loose.imag.astype(int).clip(0, len(edged) - 1), loose.real.astype(int).clip(0, edged.shape[1] - 1)] = 1
    edged = cv2.dilate(edged, np.ones((5, 5), np.uint8))
    unknown = []
    corner = np.add(outlines.region[:2], (CELL - 1) / 2)
    for border in cv2.findContours(matter, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(border) < LEAST_EDGE_POINTS:
            continue
        on_edges = np.count_nonzero(edged[border[:, 0, 1], border[:, 0, 0]])
        if on_edges < max(LEAST_EDGE_POINTS, LEAST_EDGED_SHARE * len(border)):
            continue
        x, y, width, height = cv2.boundingRect(border)
        inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [border], 1, offset=(-x, -y))
        area = cv2.countNonZero(inside & matter[y : y + height, x : x + width]) * CELL**2
        outline = cv2.approxPolyDP(border, OUTLINE_ERROR_CELLS, True)[:, 0] * CELL + corner
        if area >= LEAST_AREA_PX and len(outline) >= 3:
            unknown.append(Unknown(outline=[(x, y) for x, y in outline.tolist()], area_px=float(area)))
    return sorted(unknown, key=lambda found: -found.area_px)

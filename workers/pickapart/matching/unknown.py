"""The matter that no part accounts for."""

import itertools

import cv2
import numpy as np

from pickapart.kernels.lean import entry
from pickapart.matching.arithmetic import times, unit
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.scene import Scene
from pickapart.records.outlines import CELL
from pickapart.records.parts import Unknown

LEAST_AREA_PX = 60.0
LEAST_EDGE_POINTS = 6
LEAST_EDGED_SHARE = 0.15
"""An object has so many edge points of its own, and so many for each cell of its border. Glare and shade have none."""
MARGIN_PX, MARGIN_SHARE = 3.0, 0.02
"""Matter this near a part, or within this share of its radius, is its own: real parts differ from their model."""
OUTLINE_ERROR_CELLS = 0.7
EDGED = 3
"""Marks a cell of matter, otherwise 1, that lies just inside an edge that no part has taken."""
FRACTION_BITS = 4


def find_unknown(
    scene: Scene, catalogue: Catalogue, poses: np.ndarray, known: np.ndarray, corner: tuple[int, int]
) -> list[Unknown]:
    """What is left of the matter without the poses that `known` marks, largest first. The scene starts at `corner`."""
    loose = ~np.append(known, False)[scene.edges["taker"][scene.edges["source"]]]
    poses = poses[known]
    if bytes([True]) * LEAST_EDGE_POINTS not in loose.tobytes():
        return []
    matter = np.unpackbits(scene.matter, axis=1)
    for number, count in enumerate(catalogue.faces[poses["face"]]["count"].tolist()):
        corners, ends = np.empty((count, 2), np.int32), np.zeros(count + 1, np.int32)
        ends = ends[: _place_rings(catalogue, poses, number, corners, ends) + 1].tolist()
        cv2.fillPoly(matter, [corners[start:end] for start, end in itertools.pairwise(ends)], 0, shift=FRACTION_BITS)
    if _mark_loose_edges(scene, loose, matter) < LEAST_EDGE_POINTS:
        return []
    unknown, shift = [], np.add(corner, (CELL - 1) / 2)
    for border in cv2.findContours(matter, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        x, y, width, height = cv2.boundingRect(border)
        if width * height * CELL**2 < LEAST_AREA_PX:
            continue
        inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [border], EDGED, offset=(-x, -y))
        inside = cv2.bitwise_and(inside, matter[y : y + height, x : x + width])
        area, edged = cv2.countNonZero(inside) * CELL**2, np.count_nonzero(inside == EDGED)
        if area >= LEAST_AREA_PX and edged >= max(LEAST_EDGE_POINTS, LEAST_EDGED_SHARE * len(border)):
            outline = cv2.approxPolyDP(border, OUTLINE_ERROR_CELLS, True)
            outline = outline if len(outline) > 2 else border
            unknown.append(
                Unknown(outline=list(map(tuple, (outline[:, 0] * CELL + shift).tolist())), area_px=float(area))
            )
    return sorted(unknown, key=lambda found: -found.area_px)


@entry
def _place_rings(catalogue: Catalogue, poses: np.ndarray, number: int, corners: np.ndarray, ends: np.ndarray) -> int:
    """Fill `corners` with every other sample of a pose, a margin further out, in cells. Returns how many rings."""
    pose = poses[number]
    face, rings, count = catalogue.faces[pose.face], 0, 0
    margin = max(MARGIN_PX, MARGIN_SHARE * face.radius)
    for place in range(face.first, face.first + face.count):
        sample = catalogue.samples[place]
        if (place - sample.first) % 2 == 0:
            at = pose.shift + pose.zoom * sample.at + times(unit(pose.zoom) * sample.normal, margin)
            corners[count, 0] = ((at.real + 0.5) / CELL - 0.5) * 2**FRACTION_BITS
            corners[count, 1] = ((at.imag + 0.5) / CELL - 0.5) * 2**FRACTION_BITS
            count += 1
        if place == sample.first + sample.count - 1:
            rings += 1
            ends[rings] = count
    return rings


@entry
def _mark_loose_edges(scene: Scene, loose: np.ndarray, matter: np.ndarray) -> int:
    count = 0
    for point in range(len(loose)):
        at = scene.points[point] - times(scene.edges[point].normal, CELL / 2)
        row, column = int((at.imag + 0.5) / CELL), int((at.real + 0.5) / CELL)
        if loose[point] and 0 <= row < matter.shape[0] and 0 <= column < matter.shape[1] and matter[row, column]:
            matter[row, column] = EDGED
            count += 1
    return count

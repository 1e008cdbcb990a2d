"""The matter that no part accounts for."""

import itertools
import math

import cv2
import numpy as np

from pickapart.geometry.cells import is_set
from pickapart.geometry.vectors import times, unit
from pickapart.kernels.lean import entry
from pickapart.looks.fitting import SIGHTING
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.outline_search import OutlineSearch
from pickapart.matching.scene import SIDE_PX, Scene, find_loose
from pickapart.records.outlines import CELL
from pickapart.records.parts import Unknown

LEAST_AREA_PX = 60.0
LEAST_EDGE_POINTS = 6
LEAST_EDGED_SHARE = 0.15
"""An object has so many edge points of its own, and so many for each cell of its border. Glare and shade have none."""
MARGIN_PX, MARGIN_SHARE = 3.0, 0.02
"""Matter this far beyond a part's play, or within this share of its radius, is its own: real parts vary."""
SIGHTED_MARGIN_SHARE = 0.08
"""The same for a part whose outline did not fit, and which was known by its look."""
MOST_ENTERED_SHARE = 0.6
"""A part that shows more of its area is found."""
OUTLINE_ERROR_CELLS = 0.7
EDGED = 3
"""Marks a cell of matter, otherwise 1, that lies just inside an edge that no part has taken."""
FRACTION_BITS = 4
HOLE_STRIDE = 8


def find_unknown(
    search: OutlineSearch, catalogue: Catalogue, faces: np.ndarray, finds: np.ndarray, corner: tuple[int, int]
) -> tuple[list[Unknown], list[Unknown]]:
    """What is left of the matter without the finds, which are of these faces. The scene starts at `corner`.

    Returns the things that are no part, and those of which the border lets too little show to tell; largest first.
    """
    scene, is_known = search.scene, np.zeros(len(search.poses) + 1, bool)
    is_known[finds["pose"]], is_known[-1] = True, False
    loose = np.empty(len(scene.edges), bool)
    if find_loose(scene, is_known, loose) < LEAST_EDGE_POINTS:
        return [], []
    matter = np.unpackbits(scene.matter, axis=1)
    for face, (zoom, shift, pose) in zip(faces.tolist(), finds[["zoom", "shift", "pose"]].tolist(), strict=True):
        count, radius, play = catalogue.faces[face][["count", "radius", "play"]].tolist()
        corners, ends = np.empty((count, 2), np.int32), np.zeros(count + 1, np.int32)
        margin = max(MARGIN_PX + play, radius * (MARGIN_SHARE if pose >= 0 else SIGHTED_MARGIN_SHARE))
        ends = ends[: _place_rings(catalogue, face, zoom, shift, margin, corners, ends) + 1].tolist()
        cv2.fillPoly(matter, [corners[start:end] for start, end in itertools.pairwise(ends)], 0, shift=FRACTION_BITS)
    if _mark_loose_edges(scene, loose, matter) < LEAST_EDGE_POINTS:
        return [], []
    unknown: list[Unknown] = []
    entering: list[Unknown] = []
    borders, family = cv2.findContours(matter, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = family[0, :, 3]
    is_long = np.fromiter(map(len, borders), int) >= 2 * math.sqrt(LEAST_AREA_PX) / CELL
    left, top = (each + (CELL - 1) / 2 for each in corner)
    waiting = np.empty((matter.size, 2), np.int32)
    for number in np.flatnonzero((parents < 0) & is_long).tolist():
        x, y = borders[number][0, 0].tolist()
        area, edged = _take_out(matter, x, y, waiting)
        if area >= LEAST_AREA_PX and edged >= max(LEAST_EDGE_POINTS, LEAST_EDGED_SHARE * len(borders[number])):
            x, y, width, height = cv2.boundingRect(borders[number])
            outline = cv2.approxPolyDP(borders[number], OUTLINE_ERROR_CELLS, True)
            cells = (outline if len(outline) > 2 else borders[number])[:, 0].tolist()
            points = [(left + CELL * column, top + CELL * row) for column, row in cells]
            is_cut = not (x and y and x + width < scene.width // CELL and y + height < scene.height // CELL)
            could_be_part = is_cut and _could_be_a_piece(catalogue.faces, area, max(width, height) * CELL)
            (entering if could_be_part else unknown).append(Unknown(outline=points, area_px=float(area)))
    return sorted(unknown, key=_by_area), sorted(entering, key=_by_area)


@entry
def find_holes(scene: Scene, catalogue: Catalogue, faces: np.ndarray, sightings: np.ndarray, holes: np.ndarray) -> None:
    for number in range(len(faces)):
        face, sighting, count = catalogue.faces[faces[number]], sightings[number], 0
        for place in range(face.first, face.first + face.count, HOLE_STRIDE):
            sample = catalogue.samples[place]
            at, across = sighting.shift + sighting.zoom * sample.at, times(sighting.zoom * sample.normal, SIDE_PX)
            count += is_set(scene.belt, at - across) and is_set(scene.matter, at + across)
        holes[number] = 2 * count * HOLE_STRIDE > face.count


def warm_unknown(scene: Scene, catalogue: Catalogue) -> None:
    count = int(catalogue.faces["count"][0])
    _place_rings(catalogue, 0, 1 + 0j, 0j, 0.0, np.empty((count, 2), np.int32), np.zeros(count + 1, np.int32))
    find_holes(scene, catalogue, np.zeros(0, np.intp), np.zeros(0, SIGHTING), np.zeros(0, bool))
    find_loose(scene, np.zeros(1, bool), np.zeros(0, bool))
    _mark_loose_edges(scene, np.zeros(0, bool), np.zeros((1, 1), np.uint8))
    _take_out(np.zeros((1, 1), np.uint8), 0, 0, np.empty((1, 2), np.int32))


def _by_area(thing: Unknown) -> float:
    return -thing.area_px


def _could_be_a_piece(faces: np.ndarray, area: float, length: float) -> bool:
    return bool(((area < MOST_ENTERED_SHARE * faces["area"]) & (length < 2 * faces["radius"] + MARGIN_PX)).any())


@entry
def _place_rings(
    catalogue: Catalogue,
    number: int,
    zoom: complex,
    shift: complex,
    margin: float,
    corners: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Fill `corners` with every other sample of a face, a margin further out, in cells. Returns how many rings."""
    face, rings, count = catalogue.faces[number], 0, 0
    for place in range(face.first, face.first + face.count):
        sample = catalogue.samples[place]
        if (place - sample.first) % 2 == 0:
            at = shift + zoom * sample.at + times(unit(zoom) * sample.normal, margin)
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
        for depth in range(2 * loose[point]):
            at = scene.points[point] - times(scene.edges[point].normal, CELL * (depth + 0.5))
            row, column = int((at.imag + 0.5) / CELL), int((at.real + 0.5) / CELL)
            if 0 <= row < matter.shape[0] and 0 <= column < matter.shape[1] and matter[row, column]:
                matter[row, column] = EDGED
                count += 1
                break
    return count


@entry
def _take_out(matter: np.ndarray, x: int, y: int, waiting: np.ndarray) -> tuple[int, int]:
    """Clear the thing at a cell, a run at a time. Returns its area in px, and how many of its cells were `EDGED`."""
    rows, columns = matter.shape
    waiting[0, 0], waiting[0, 1] = x, y
    count, cells, edged = 1, 0, 0
    while count:
        count -= 1
        left = right = waiting[count, 0]
        row, line = waiting[count, 1], matter[waiting[count, 1]]
        if not line[left]:
            continue
        while left and line[left - 1]:
            left -= 1
        while right < columns and line[right]:
            right += 1
        run = line[left:right]
        for place in range(len(run)):
            edged, run[place] = edged + (run[place] == EDGED), 0
        cells, left = cells + len(run), max(left - 1, 0)
        for other in range(row - 1 if row else row + 1, min(row + 2, rows), 2):
            beside, was_set = matter[other, left : right + 1], False
            for place in range(len(beside)):
                if beside[place] and not was_set:
                    waiting[count, 0], waiting[count, 1], count = left + place, other, count + 1
                was_set = beside[place] != 0
    return cells * CELL**2, edged

"""Which turns and mirrorings map a shape onto itself."""

import cv2
import numpy as np

from pickapart.geometry.curves import curve_length, resample

SAMPLES = 360
MOST_FOLDS = 180
TOLERANCE_PX = 0.8
TOLERANCE_SHARE = 0.004
"""Two outlines are the same within `TOLERANCE_PX` plus this share of the shape's radius."""
STRAY_SHARE = 0.01
"""So much of an outline may be off, as the tips of sharp corners are."""
MAP_RADIUS = 200
"""Distances are looked up in a map of at most this radius, in its own pixels."""


def find_symmetry(rings: list[np.ndarray], centroid: tuple[float, float]) -> tuple[int, bool]:
    """How many turns map the shape onto itself (0 if it is round), and whether a mirroring does.

    Harmonics of the outline's distance from the centroid propose turns and axes, and a distance map checks each.
    """
    step = sum(curve_length(ring, closed=True) for ring in rings) / (2 * SAMPLES)
    points = np.concatenate([resample(ring - centroid, step, closed=True) for ring in rings]) @ [1, 1j]
    radius = np.abs(points).max()
    zoom = min(3.0, MAP_RADIUS / radius)
    middle = int(radius * zoom) + 3
    canvas = np.full((2 * middle + 1, 2 * middle + 1), 255, np.uint8)
    drawn = [np.rint(((ring - centroid) * zoom + middle) * 16).astype(np.int32) for ring in rings]
    cv2.polylines(canvas, drawn, True, 0, shift=4)
    distances = cv2.distanceTransform(canvas, cv2.DIST_L2, 3)
    tolerance = max((TOLERANCE_PX + TOLERANCE_SHARE * radius) * min(1, radius / 40) * zoom, 1.0)

    def fits(copies: np.ndarray) -> np.ndarray:
        columns, rows = ((axis * zoom + middle + 0.5).astype(np.intp) for axis in (copies.real, copies.imag))
        return (distances[rows, columns] > tolerance).mean(axis=-1) <= STRAY_SHARE

    def fits_turns(turns: np.ndarray) -> bool:
        return bool(fits(np.outer(np.exp(2j * np.pi * turns), points)).all())

    if fits_turns(np.array([0.5, 0.382, 0.27, 0.146, 0.09, 0.034, 0.013])):
        return 0, True
    folds = np.arange(MOST_FOLDS, 1, -1)
    likely = folds[fits(np.outer(np.exp(2j * np.pi / folds), points[::8]))]
    symmetry = next((int(fold) for fold in likely if fits_turns(np.arange(1, fold) / fold)), 1)
    # The axis of a mirror lies along the phase of every harmonic, and the strongest gives it most exactly.
    orders = symmetry * np.arange(1, 7)
    harmonics = np.exp(1j * np.outer(orders, np.angle(points))) @ np.abs(points) ** 2
    strongest = (np.abs(harmonics) * np.sqrt(orders)).argmax()
    axes = (np.angle(harmonics[strongest]) + np.pi * np.arange(strongest + 1)) / orders[strongest]
    return symmetry, bool(fits(np.outer(np.exp(2j * axes), points.conj())).any())

"""From the rough pose that one stretch gives to the pose that the whole outline gives."""

import math

import numpy as np

from pickapart.geometry.cells import is_set
from pickapart.geometry.vectors import Record, cross, dot, size, solve, times, unit
from pickapart.kernels.lean import inner, on_stack, tiny
from pickapart.matching.catalogue import Catalogue
from pickapart.matching.scene import Scene, edge_near, is_clear

GLANCES = 16
"""So many samples of a rough pose are looked at before it is grown."""
STRIDE = 4
"""Growing reads every so many samples."""
ROUGH_EDGE_PX = 0.9
"""The deviation of a real part's edge about its model's."""
GATE_DEVIATIONS = 2.5
MOST_GATE_PX = 16.0
PROBE_PX = 8.0
"""One look-up covers this much of a gate."""
GROWING_COSINE = 0.93
MATCHING_COSINE = 0.9
"""The least agreement between the normals of a sample and of its edge."""
SAMPLES_A_FACT = 8
"""Neighbouring samples err together, and about so many are worth one measurement."""
SNUG_ERROR_PX, BENT_ERROR_PX = 0.05, 0.3
"""Added to the residuals. Half of a bent part may fit closely at a wrong scale, so its fit is trusted less."""
FREE_PX = 3.0
"""What the edges leave open, such as a washer's angle, is held within about this distance of where it is."""
SCALE_SPREAD = 0.01
"""How far parts in one frame differ in scale, as a rule."""
SWELL_PX = 0.4
"""How far exposure usually moves an edge."""


@tiny
def _angle_error(length: float) -> float:
    """In radians, of the pose from a stretch of `length` px."""
    return 0.03 + 1.2 / length


@tiny
def is_astray(scene: Scene, catalogue: Catalogue, pose: Record, pivot: complex, length: float) -> bool:
    """Whether a sample lies further out on bare belt than the error of a pose from a stretch at `pivot` allows."""
    face, error = catalogue.faces[pose.face], 1.6 * _angle_error(length)
    for glance in range(GLANCES):
        at = catalogue.samples[face.first + face.count * (glance * 7 % GLANCES) // GLANCES].at
        if is_clear(scene, pose.shift + pose.zoom * at, 3 + error * size(at - pivot)):
            return True
    return False


@inner
def grow(
    scene: Scene,
    catalogue: Catalogue,
    pose: Record,
    middle: int,
    length: float,
    errors: tuple[float, float],
) -> None:
    """Walk round the outline both ways from the sample `middle`, correcting the pose by each edge that is met.

    A Kalman filter over scale, angle and shift says how far off each next edge can be. `errors` are the deviations of
    the pose's scale and of an edge. Sets `pose.grown`, unless too much of the outline turns out to lie on bare belt.
    """
    face, ring, (scale_error, edge_error) = catalogue.faces[pose.face], catalogue.samples[middle], errors
    zoom, pivot = pose.zoom, complex(ring.at)
    anchor, turn = zoom * pivot + pose.shift, unit(zoom)
    covariance = on_stack(4, 4)
    covariance[0, 0], covariance[1, 1] = scale_error**2, _angle_error(length) ** 2
    covariance[2, 2] = covariance[3, 3] = min(1 + length / 50, 4.0) ** 2
    own, met, bare, worth = (ring.count + STRIDE - 1) // STRIDE, 0, 0, 0.0
    for step in range(own + (face.count - ring.count) // STRIDE):
        if step < own:
            place = middle - ring.first + STRIDE * ((step + 1) >> 1) * (1 if step & 1 else -1)
            place = ring.first + (place + ring.count if place < 0 else place - ring.count * (place >= ring.count))
        else:
            place = face.first + STRIDE * (step - own)
            place += ring.count * (place >= ring.first)
        sample = catalogue.samples[place]
        arm, normal = zoom * (sample.at - pivot), turn * sample.normal
        at, slopes = anchor + arm, (dot(normal, arm), cross(arm, normal), normal.real, normal.imag)
        gains = (
            _row(covariance, 0, slopes),
            _row(covariance, 1, slopes),
            _row(covariance, 2, slopes),
            _row(covariance, 3, slopes),
        )
        variance = gains[0] * slopes[0] + gains[1] * slopes[1] + gains[2] * slopes[2] + gains[3] * slopes[3]
        gate = 0.5 + 1.2 * edge_error + GATE_DEVIATIONS * math.sqrt(max(variance, 0.0))
        if gate > MOST_GATE_PX:
            continue
        gap = _nearest_gap(scene, at, normal, gate)
        if gap == gate:
            bare += gate < PROBE_PX and is_set(scene.belt, at - times(normal, sample.inset))
            if bare > 1 + met / (6 * scene.trust):
                return
            continue
        met += 1
        worth += 1 - min(abs(gap) / 2, 0.75)
        weight = 1 / (variance + edge_error**2)
        for row in range(4):
            for column in range(4):
                covariance[row, column] -= gains[row] * gains[column] * weight
        zoom *= complex(1 + gains[0] * gap * weight, gains[1] * gap * weight)
        turn *= complex(1, gains[1] * gap * weight)
        anchor += times(complex(gains[2], gains[3]), gap * weight)
    pose.zoom, pose.shift = zoom, anchor - zoom * pivot
    pose.grown = max(worth - 1.5 * scene.trust * bare, 0.01) * STRIDE / face.count


@tiny
def _nearest_gap(scene: Scene, at: complex, normal: complex, gate: float) -> float:
    """How far along the normal the nearest like edge is, or `gate` if none is nearer than that either way."""
    gap = gate
    for probe in range(3 if gate > PROBE_PX * 0.75 else 1):
        point = edge_near(scene, at + times(normal, PROBE_PX * (probe if probe < 2 else -1)), normal)
        if point >= 0 and dot(scene.edges[point].normal, normal) > GROWING_COSINE:
            apart = scene.points[point] - at
            if abs(cross(normal, apart)) < 3 and abs(dot(normal, apart)) < abs(gap):
                gap = dot(normal, apart)
    return gap


@tiny
def steadiness(sample: Record) -> float:
    """The weight of a sample: blur and wear round off corners, so those count for less."""
    return 1 / (1 + 100 * sample.bend * sample.bend)


@tiny
def _row(matrix: np.ndarray, row: int, vector: tuple[float, float, float, float]) -> float:
    first = matrix[row, 0] * vector[0] + matrix[row, 1] * vector[1]
    return first + matrix[row, 2] * vector[2] + matrix[row, 3] * vector[3]


@tiny
def meet(scene: Scene, at: complex, normal: complex) -> tuple[int, float]:
    """The scene's point on the same edge as a placed sample, and how far outside the sample it is; or -1."""
    point = edge_near(scene, at, normal)
    if point < 0:
        return -1, 0.0
    other, apart = scene.edges[point].normal, scene.points[point] - at
    agreement = dot(other, normal)
    if agreement < MATCHING_COSINE or abs(cross(normal, apart)) > 2:
        return -1, 0.0
    return point, dot(normal + other, apart) / (1 + agreement)  # exact on an arc, however far along it the point is


@inner
def refine(scene: Scene, catalogue: Catalogue, pose: Record, stride: np.int64, usual: Record) -> float:
    """One round of robust least squares on scale, angle, shift and swell. Returns how far the outline moved.

    Where the edges say little, the swell tends to none and the scale to the usual one.
    """
    face, turn, matrix = catalogue.faces[pose.face], unit(pose.zoom), on_stack(5, 6)
    weights = squares = 1e-9
    for place in range(face.first, face.first + face.count, stride):
        arm, normal = pose.zoom * catalogue.samples[place].at, turn * catalogue.samples[place].normal
        point, gap = meet(scene, pose.shift + arm + times(normal, pose.swell), normal)
        if point < 0 or abs(gap) > pose.tolerance:
            continue
        weight = (1 - (gap / pose.tolerance) ** 2) ** 2 * steadiness(catalogue.samples[place])
        terms = dot(normal, arm), cross(arm, normal), normal.real, normal.imag, 1.0, gap
        for row in range(5):
            for column in range(6):
                matrix[row, column] += weight * terms[row] * terms[column] if column >= row else 0.0
        weights, squares = weights + weight, squares + weight * gap * gap
    variance = SAMPLES_A_FACT * (squares / weights + (SNUG_ERROR_PX if usual.snug else BENT_ERROR_PX) ** 2)
    for row in range(4):
        matrix[row, row] += variance / FREE_PX**2 * (face.radius**2 if row < 2 else 1)
    if usual.scale:
        change = usual.scale / size(pose.zoom) - 1
        pull = variance / (SCALE_SPREAD**2 + change**2)
        matrix[0, 0] += pull
        matrix[0, 5] += pull * change
    matrix[4, 4] += variance / SWELL_PX**2
    matrix[4, 5] -= variance / SWELL_PX**2 * pose.swell
    gain = min(solve(matrix, 5), squares)
    pose.zoom *= times(unit(complex(1, matrix[1, 5])), 1 + matrix[0, 5])
    pose.shift += complex(matrix[2, 5], matrix[3, 5])
    pose.swell += matrix[4, 5]
    pose.roughness = 0.8 * math.sqrt((squares - gain) / weights)
    return math.sqrt(gain / weights)

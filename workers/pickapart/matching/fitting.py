"""From the rough pose that one stretch gives to the pose that the whole outline gives."""

import math

import numpy as np

from pickapart.matching.catalogue import Catalogue
from pickapart.matching.compiled import cross, dot, inner, size, times, tiny, unit
from pickapart.matching.scene import Scene, edge_near, is_clear, is_set

POSE = np.dtype(
    [
        ("zoom", "c16"),
        ("shift", "c16"),
        *[(name, "f8") for name in ("swell", "tolerance", "roughness", "coverage", "evidence", "doubt", "support", "rival", "grown")],
        *[(name, "i4") for name in ("face", "patience", "older", "beaten_by", "state")],
        ("debug", "f8", 8),
    ],
    align=True,
)
"""A face at `zoom * sample + shift`, with its edges `swell` px further out, as exposure moves them. An edge within
`tolerance` px matches, and those that do are `roughness` px off on average."""

STRIDE = 3
"""Growing reads every so many samples."""
EDGE_VARIANCE = 0.8
"""In px², of a real part's edge about its model's."""
LEAST_GATE_PX = 1.5
MOST_GATE_PX = 16.0
PROBE_PX = 8.0
"""One look-up covers this much of a gate."""
GROWING_COSINE = 0.93
MATCHING_COSINE = 0.9
"""The least agreement between the normals of a sample and of its edge."""
LEAST_TOLERANCE_PX = 0.5
MOST_TOLERANCE_PX = 3.2
TOLERANCE_PER_ROUGHNESS = 5.0
SWELL_PX = 0.4
"""How far exposure usually moves an edge."""


GLANCES = 12
ROUGH_ERROR = 0.09


@tiny
def is_astray(scene: Scene, catalogue: Catalogue, pose: np.void, pivot: complex) -> bool:
    """Whether a few samples lie further out on bare belt than a pose that is right at `pivot` could put them."""
    face, astray = catalogue.faces[pose.face], 0
    for glance in range(GLANCES):
        at = catalogue.samples[face.first + face.count * (glance * 5 % GLANCES) // GLANCES].at
        astray += is_clear(scene, pose.shift + pose.zoom * at, 3 + ROUGH_ERROR * size(at - pivot))
        if astray == 2:
            return True
    return False


@inner
def grow(scene: Scene, catalogue: Catalogue, pose: np.void, middle: int, length: float, scale_error: float, edge_error: float, matrix: np.ndarray) -> float:
    """Walk round the outline both ways from the sample `middle`, correcting the pose by each edge that is met.

    A Kalman filter over scale, angle and shift says how far off each next edge can be. Returns the share of the
    outline that was met, or 0 as soon as too much of it lies on bare belt.
    """
    face, ring = catalogue.faces[pose.face], catalogue.samples[middle]
    zoom, pivot = pose.zoom, complex(ring.at)
    anchor, turn = zoom * pivot + pose.shift, unit(zoom)
    for row in range(4):
        for column in range(4):
            matrix[row, column] = 0.0
    matrix[0, 0], matrix[1, 1] = scale_error**2, 0.06**2
    matrix[2, 2] = matrix[3, 3] = (1 + length / 50) ** 2
    own, met, bare = (ring.count + STRIDE - 1) // STRIDE, 0, 0
    faded = 0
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
        gains = _row(matrix, 0, slopes), _row(matrix, 1, slopes), _row(matrix, 2, slopes), _row(matrix, 3, slopes)
        variance = gains[0] * slopes[0] + gains[1] * slopes[1] + gains[2] * slopes[2] + gains[3] * slopes[3]
        gate = 0.5 + 1.2 * edge_error + 2.5 * math.sqrt(max(variance, 0.0))
        if gate > MOST_GATE_PX:
            continue
        gap = gate
        for probe in range(3 if gate > PROBE_PX * 0.75 else 1):
            point = edge_near(scene, at + times(normal, PROBE_PX * (probe if probe < 2 else -1)), normal)
            if point >= 0 and dot(scene.edges[point].normal, normal) > GROWING_COSINE:
                apart = scene.points[point] - at
                if abs(cross(normal, apart)) < 3 and abs(dot(normal, apart)) < abs(gap):
                    gap = dot(normal, apart)
        if gap == gate:
            if is_set(scene.belt, at - times(normal, sample.inset)) and gate < PROBE_PX:
                bare += 1
                if bare > 2 + met // 6 + 3 * faded:
                    return 0.0
            continue
        met += 1
        faded += is_faded(scene, at + times(normal, gap), normal, sample.inset)
        weight = 1 / (variance + edge_error**2)
        for row in range(4):
            for column in range(4):
                matrix[row, column] -= gains[row] * gains[column] * weight
        zoom *= complex(1 + gains[0] * gap * weight, gains[1] * gap * weight)
        anchor, turn = anchor + times(complex(gains[2], gains[3]), gap * weight), unit(zoom)
    pose.zoom, pose.shift = zoom, anchor - zoom * pivot
    return met * STRIDE / face.count


@tiny
def is_faded(scene: Scene, at: complex, normal: complex, inset: float) -> bool:
    """Whether an edge has the belt's grey on both sides, as on a dim part, whose other edges may not show at all."""
    if not scene.layered or inset < 2 or not is_set(scene.belt, at - times(normal, inset + 0.5)):
        return False
    return not is_set(scene.matter, at + times(normal, 3.0))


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
def refine(scene: Scene, catalogue: Catalogue, pose: np.void, stride: int, scale: float, matrix: np.ndarray) -> float:
    """One round of robust least squares on scale, angle, shift and swell. The tolerance follows the residuals."""
    face, turn = catalogue.faces[pose.face], unit(pose.zoom)
    for row in range(5):
        for column in range(6):
            matrix[row, column] = 0.0
    weights = squares = 1e-9
    for place in range(face.first, face.first + face.count, stride):
        arm, normal = pose.zoom * catalogue.samples[place].at, turn * catalogue.samples[place].normal
        point, gap = meet(scene, pose.shift + arm + times(normal, pose.swell), normal)
        if point < 0 or abs(gap) > pose.tolerance:
            continue
        # Blur and wear round off corners, so those count for less.
        weight = (1 - (gap / pose.tolerance) ** 2) ** 2 / (1 + 100 * catalogue.samples[place].bend ** 2)
        terms = dot(normal, arm), cross(arm, normal), normal.real, normal.imag, 1.0, gap
        for row in range(5):
            for column in range(6):
                matrix[row, column] += weight * terms[row] * terms[column]
        weights, squares = weights + weight, squares + weight * gap * gap
    # What the edges leave open, such as a washer's angle, stays as it is, and the swell tends to none.
    variance = 8 * (squares / weights + 0.05**2)
    for row in range(4):
        matrix[row, row] += variance / (3.0**2) * (face.radius**2 if row < 2 else 1)
    if scale:
        change = scale / size(pose.zoom) - 1
        pull = variance / (0.01**2 + change**2)
        matrix[0, 0] += pull
        matrix[0, 5] += pull * change
    matrix[4, 4] += variance / SWELL_PX**2
    matrix[4, 5] -= variance / SWELL_PX**2 * pose.swell
    before = squares
    for pivot in range(5):
        squares -= matrix[pivot, 5] ** 2 / matrix[pivot, pivot]
        for row in range(5):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, 6):
                    matrix[row, column] -= factor * matrix[pivot, column]
    pose.zoom *= times(unit(complex(1, matrix[1, 5] / matrix[1, 1])), 1 + matrix[0, 5] / matrix[0, 0])
    pose.shift += complex(matrix[2, 5] / matrix[2, 2], matrix[3, 5] / matrix[3, 3])
    pose.swell += matrix[4, 5] / matrix[4, 4]
    pose.roughness = 0.8 * math.sqrt(max(squares / weights, 0.0))
    return math.sqrt(max(before - squares, 0.0) / weights)

"""A frame's outlines, made ready for matching: evenly spaced, turned outwards, and on a grid for look-up."""

import math
from typing import NamedTuple

import numpy as np

from pickapart.geometry.cells import is_set
from pickapart.geometry.vectors import cross, dot, size, times, unit
from pickapart.geometry.walks import space_evenly
from pickapart.kernels.lean import entry, inner, tiny
from pickapart.matching.stretches import CURVE
from pickapart.records.outlines import CELL, Outlines

SPACING_PX = 2.0
SQUARE_PX = 4
"""The side of a square of the grid. Each knows the edges in it and in its eight neighbours."""
DIRECTIONS = 8
SIDE_PX = 3.5
"""How far from an edge to look for what lies on that side of it."""
LEAST_POINTS = 4
JUNCTION_SINE = 0.4
"""An edge that turns outwards by this much within four points may pass from one object to another."""
PATTERNED_TRUST = 0.4
RIM = 5
"""Squares round the frame's own. Clearance is measured as if the rows lay end to end, and must not reach the next."""
CLEARANCE_STEPS = (1, 1, 2, 3)
"""In squares. These few erosions give all the distances that matter."""
POINT_BITS, NEARNESS_STEPS = 22, 8
"""An entry of `nearest` has half a point's number in its low bits, and above them its nearness in eighths of a px²."""

EDGE = np.dtype(
    [("normal", "c16"), ("curve", "i4"), ("source", "i4"), ("owner", "i4"), ("taker", "i4"), ("room", "f4")],
    align=True,
)
"""A point's outward normal and its curve. An edge between two objects may be either's, so it is listed both ways,
and both name the same `source`. There `owner` is the best sure pose that has matched it and `taker` the chosen one,
or -1. `room` is the distance in px to the nearest junction or end of its curve."""


_Chains = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The points, starts and closedness of outlines, and their lengths."""


class Scene(NamedTuple):
    points: np.ndarray
    edges: np.ndarray
    curves: np.ndarray
    squares: np.ndarray
    """(rows, columns) of the grid: a row of `nearest`, or 0 if no edge is near."""
    nearest: np.ndarray
    """For each square and direction, the nearest point whose normal is about that way, or 0."""
    clearance: np.ndarray
    """For each square, at least how many squares away the nearest is that knows an edge."""
    belt: np.ndarray
    matter: np.ndarray
    layered: bool
    trust: float
    """How much a cell of `belt` says against a part that would lie on it."""
    width: int
    height: int


def build_scene(outlines: Outlines) -> Scene:
    width, height = outlines.region[2:]
    nowhere = np.zeros((max(height // CELL, 1), width // CELL // 8 + 1), np.uint8)
    belt, matter = (nowhere if mask is None else mask for mask in (outlines.belt, outlines.matter))
    lengths = np.empty(len(outlines.closed))
    room = _measure_chains(outlines.points, outlines.starts, outlines.closed, lengths) * (1 + outlines.layered)
    squares = np.zeros((height // SQUARE_PX + 1 + 2 * RIM, width // SQUARE_PX + 1 + 2 * RIM), np.int32)
    points, edges, curves = np.empty(room, complex), np.empty(room, EDGE), np.empty(room // LEAST_POINTS, CURVE)
    nearest = np.empty((min(squares.size, 5 * room + 5) + 2, DIRECTIONS), np.uint32)  # nine squares for two points
    clearance, trust = np.empty(squares.shape, np.uint8), PATTERNED_TRUST if outlines.patterned else 1.0
    rest = squares, nearest, clearance, belt, matter, outlines.layered, trust, width, height
    chains = outlines.points, outlines.starts, outlines.closed, lengths
    scene, even = Scene(points, edges, curves, *rest), points.view(float).reshape(-1, 2)
    last_curve, last_point = _fill(scene, chains, outlines.bright, even, np.empty((2, squares.size), np.uint8))
    return Scene(points[:last_point], edges[:last_point], curves[:last_curve], *rest)


@tiny
def is_clear(scene: Scene, at: complex, radius: float) -> bool:
    """Whether there is bare belt at a point, and no edge within `radius` px of it."""
    if not (0 <= at.real < scene.width and 0 <= at.imag < scene.height):
        return False
    squares = scene.clearance[np.uint64(at.imag / SQUARE_PX + RIM), np.uint64(at.real / SQUARE_PX + RIM)]
    return squares > 0 and (squares + 0.75) * SQUARE_PX > radius and is_set(scene.belt, at)


@tiny
def along(scene: Scene, point: int, steps: int) -> int:
    """The point so many steps further along its curve, or the curve's end."""
    curve = scene.curves[scene.edges[point].curve]
    place = point - curve.first + steps
    if 0 <= place < curve.count:
        return point + steps
    return curve.first + (place % curve.count if curve.closed else min(max(place, 0), curve.count - 1))


@tiny
def edge_near(scene: Scene, at: complex, normal: complex) -> int:
    """The point beside `at` on the nearest edge that faces about like `normal`, or -1 if none is within a square."""
    if not (0 <= at.real < scene.width and 0 <= at.imag < scene.height):
        return -1
    square = scene.squares[np.uint64(at.imag / SQUARE_PX + RIM), np.uint64(at.real / SQUARE_PX + RIM)]
    nearest = scene.nearest[np.uint32(square), int(_direction(normal) + 0.5) & (DIRECTIONS - 1)]
    if not nearest:
        return -1
    point = 2 * (nearest & ((1 << POINT_BITS) - 1))
    return along(
        scene, point, math.floor(cross(scene.edges[point].normal, at - scene.points[point]) / SPACING_PX + 0.5)
    )


@entry
def find_loose(scene: Scene, is_known: np.ndarray, loose: np.ndarray) -> int:
    """Mark the points that no known pose has taken. The last of `is_known` is False. Returns their longest run."""
    run = longest = 0
    for point in range(len(loose)):
        loose[point] = not is_known[scene.edges[scene.edges[point].source].taker]
        run = (run + 1) * loose[point]
        longest = max(longest, run)
    return longest


@tiny
def _direction(normal: complex) -> float:
    """From 0 to `DIRECTIONS` round the compass, nearly evenly."""
    turn = normal.real / (abs(normal.real) + abs(normal.imag) + 1e-12)
    return (1 - turn if normal.imag >= 0 else 3 + turn) * (DIRECTIONS / 4)


@tiny
def _count_of(length: float, closed: bool) -> int:
    """How many points a chain gets."""
    count = int(length / SPACING_PX + 0.5) + (not closed)
    return count * (count >= LEAST_POINTS)


@entry
def _measure_chains(points: np.ndarray, starts: np.ndarray, closed: np.ndarray, lengths: np.ndarray) -> int:
    """Fill in their lengths. Returns how many points they get."""
    count = 0
    for chain in range(len(closed)):
        path, length = points[starts[chain] : starts[chain + 1]], 0.0
        for corner in range(1 - closed[chain], len(path)):
            length += size(complex(path[corner, 0] - path[corner - 1, 0], path[corner, 1] - path[corner - 1, 1]))
        lengths[chain], count = length, count + _count_of(length, closed[chain])
    return count


@entry
def _fill(scene: Scene, chains: _Chains, bright: bool, even: np.ndarray, spare: np.ndarray) -> tuple[int, int]:
    """Returns how many curves and points. `even` is the points as pairs of x and y, and `spare` two flat grids."""
    curves, count = _add_other_sides(scene, _add_chains(scene, chains, bright, even))
    _measure_room(scene, curves)
    _fill_squares(scene, count)
    _measure_clearance(scene, spare[0], spare[1])
    return curves, count


@inner
def _add_chains(scene: Scene, chains: _Chains, bright: bool, even: np.ndarray) -> int:
    """They are run with the usual side of objects on the right. Returns how many curves."""
    points, starts, closed, lengths = chains
    curves = first = 0
    for chain in range(len(closed)):
        path, length = points[starts[chain] : starts[chain + 1]], lengths[chain]
        count = _count_of(length, closed[chain])
        if count == 0:
            continue
        gaps = count - (not closed[chain])
        spacing = length / gaps * (1 - 1e-6)
        space_evenly(path, closed[chain], spacing * gaps, even[first : first + count][:: 1 if bright else -1])
        curve = scene.curves[curves]
        curve.first, curve.count, curve.closed, curve.spacing = first, count, closed[chain], spacing
        for point in range(first, first + count):
            edge = scene.edges[point]
            edge.curve, edge.source, edge.owner, edge.taker = curves, point, -1, -1
            edge.normal = unit(scene.points[along(scene, point, 1)] - scene.points[along(scene, point, -1)]) * -1j
        curves, first = curves + 1, first + count
    return curves


@inner
def _add_other_sides(scene: Scene, curves: int) -> tuple[int, int]:
    """List again, the other way round, the runs with matter outside them. Returns how many curves and points."""
    count = scene.curves[curves - 1].first + scene.curves[curves - 1].count if curves else 0
    for index in range(curves * scene.layered):
        curve, run, gap = scene.curves[index], 0, 0
        for point in range(curve.first + curve.count - 1, curve.first - 1, -1):
            normal = scene.edges[point].normal
            outside = scene.points[point] + times(normal, SIDE_PX)
            covered = not is_set(scene.belt, outside) and not is_set(scene.belt, outside + times(normal, SIDE_PX))
            if is_set(scene.belt, scene.points[point] - times(normal, SIDE_PX)):
                covered |= not is_set(scene.matter, scene.points[point] - times(normal, SIDE_PX / 2))
            gap = 0 if covered else gap + 1
            if covered or (run and gap < LEAST_POINTS):
                edge = scene.edges[count + run]
                edge.normal, edge.curve, edge.source, edge.owner, edge.taker = -normal, curves, point, -1, -1
                scene.points[count + run] = scene.points[point]
                run += 1
            if run and (gap == LEAST_POINTS or point == curve.first):
                if run >= 3 * LEAST_POINTS:
                    other = scene.curves[curves]
                    other.first, other.count, other.spacing = count, run, curve.spacing
                    other.closed = curve.closed and run == curve.count
                    curves, count = curves + 1, count + run
                run = 0
    return curves, count


@inner
def _measure_room(scene: Scene, curves: int) -> None:
    for number in range(curves):
        curve, room = scene.curves[number], 0.0
        for point in range(curve.first, curve.first + curve.count):
            turn = cross(scene.edges[along(scene, point, -2)].normal, scene.edges[along(scene, point, 2)].normal)
            room = scene.edges[point].room = 0.0 if turn < -JUNCTION_SINE else room + SPACING_PX
        room = 0.0
        for point in range(curve.first + curve.count - 1, curve.first - 1, -1):
            room = scene.edges[point].room = min(room + SPACING_PX, scene.edges[point].room)


@inner
def _fill_squares(scene: Scene, count: int) -> None:
    """Every other point is enough, since `edge_near` goes on along the curve."""
    squares, nearest, used, farthest = scene.squares, scene.nearest, 1, (1 << (32 - POINT_BITS)) - 1
    for direction in range(DIRECTIONS):
        nearest[0, direction] = 0
    for point in range(0, count, 2):
        at, heading = scene.points[point], int(_direction(scene.edges[point].normal))
        top = min(max(int(at.imag / SQUARE_PX), 0), squares.shape[0] - 1 - 2 * RIM) - 1
        left = min(max(int(at.real / SQUARE_PX), 0), squares.shape[1] - 1 - 2 * RIM) - 1
        for down in range(3):
            for across in range(3):
                row, column = np.uint64(top + down + RIM), np.uint64(left + across + RIM)
                for direction in range(DIRECTIONS):  # the next row is made ready whether or not it is taken now
                    nearest[np.uint64(used), direction] = 0
                is_new = squares[row, column] == 0
                square = np.uint32(squares[row, column] + used * is_new)
                squares[row, column], used = square, used + is_new
                apart = at - complex((left + across + 0.5) * SQUARE_PX, (top + down + 0.5) * SQUARE_PX)
                nearness = max(farthest - int(NEARNESS_STEPS * dot(apart, apart)), 1)
                for side in range(2):
                    direction = (heading + side) & (DIRECTIONS - 1)
                    nearest[square, direction] = max(nearest[square, direction], nearness << POINT_BITS | point >> 1)


@inner
def _measure_clearance(scene: Scene, free: np.ndarray, narrower: np.ndarray) -> None:
    squares, clearance = scene.squares.reshape(len(free)), scene.clearance.reshape(len(free))
    for place in range(len(free)):
        free[place] = narrower[place] = clearance[place] = squares[place] == 0
    for step in CLEARANCE_STEPS:
        _erode(free, step, narrower)
        _erode(narrower, step * scene.squares.shape[1], free)
        for place in range(len(free)):
            clearance[place] += np.uint8(step) if free[place] else np.uint8(0)


@inner
def _erode(free: np.ndarray, apart: int, eroded: np.ndarray) -> None:
    here, after, result = free[apart:], free[2 * apart :], eroded[apart:]
    for place in range(len(after)):
        result[place] = free[place] & here[place] & after[place]

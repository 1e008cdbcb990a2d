"""Runs from pairs of edges that face each other at a steady distance."""

import math

import numpy as np

from pickapart.fibers.runs import STRENGTH, WIDTH, X, Y, grey_at, heading_at, quantile
from pickapart.kernels import kernel
from pickapart.records.outlines import Outlines

WIDEST = 96.0
PARTNERS = 4
FACING = -0.94


def find_runs(image: np.ndarray, edges: Outlines) -> tuple[list[np.ndarray], float]:
    found = np.zeros(image.shape, np.int32)
    normals = np.empty_like(edges.normals)
    _prepare(edges.points, edges.normals, edges.starts, found, normals)
    best = None
    for sign in (1.0, -1.0):
        pairs = np.empty((len(normals) * 2 + 4 * len(edges.starts), 4))
        following = np.full(len(pairs), -2, np.int32)
        count = _cast(
            image, found, edges.points, normals, edges.contrast, edges.starts, edges.noise, sign, pairs, following
        )
        stations, starts, scores = np.empty((count, 4)), np.zeros(count + 1, np.int32), np.empty((count, 2))
        count = _gather(pairs, following[:count], stations, starts, scores)
        order = np.argsort(-scores[:count, 0])
        owner = np.zeros(image.shape, np.uint8)
        kept = np.empty((len(stations), 3), np.int32)
        kept = kept[: _select(stations, starts, order, owner, kept)]
        total = float((scores[kept[:, 2], 1] * (kept[:, 1] - kept[:, 0])).sum())
        if best is None or total > 1.5 * best[0]:
            best = total, [stations[a:b] for a, b, _ in kept.tolist()], sign
    assert best
    return best[1], best[2]


@kernel
def _prepare(points: np.ndarray, raw: np.ndarray, starts: np.ndarray, found: np.ndarray, normals: np.ndarray) -> None:
    for chain in range(len(starts) - 1):
        for point in range(starts[chain], starts[chain + 1]):
            x = y = 0.0
            for other in range(max(point - 3, starts[chain]), min(point + 4, starts[chain + 1])):
                x, y = x + raw[other, 0], y + raw[other, 1]
            size = max(math.sqrt(x * x + y * y), 1e-9)
            normals[point, 0], normals[point, 1] = x / size, y / size
            if size > 0.9 * (min(point + 4, starts[chain + 1]) - max(point - 3, starts[chain])):
                found[int(points[point, 1] + 0.5), int(points[point, 0] + 0.5)] = point + 1


@kernel
def _cast(
    image: np.ndarray,
    found: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    contrast: np.ndarray,
    starts: np.ndarray,
    noise: float,
    sign: float,
    pairs: np.ndarray,
    following: np.ndarray,
) -> int:
    count = 0
    recent = np.zeros(5, np.int64)
    for chain in range(len(starts) - 1):
        reach = min(WIDEST, 2 + 0.8 * (starts[chain + 1] - starts[chain]))
        for k in range(5):
            recent[k] = count
        for point in range(starts[chain], starts[chain + 1], 2):
            for k in range(4):
                recent[k] = recent[k + 1]
            recent[4] = count
            x, y = points[point, 0], points[point, 1]
            nx, ny = sign * normals[point, 0], sign * normals[point, 1]
            column, row = int(x + 0.5), int(y + 0.5)
            if found[row, column] == 0:
                continue
            step_x, step_y = (1 if nx > 0 else -1), (1 if ny > 0 else -1)
            each_x, each_y = 1 / max(abs(nx), 1e-6), 1 / max(abs(ny), 1e-6)
            next_x, next_y = abs(column + 0.5 * step_x - x) * each_x, abs(row + 0.5 * step_y - y) * each_y
            highest, fell, hollow = -1e9, 0.0, 0.0
            last, rising, falling, lowest, deepest = -9.0, 0.0, 0.0, 1e9, 0.0
            while min(next_x, next_y) < reach and count - recent[4] < PARTNERS:
                if next_x < next_y:
                    column, next_x = column + step_x, next_x + each_x
                else:
                    row, next_y = row + step_y, next_y + each_y
                if not (0 <= column < found.shape[1] and 0 <= row < found.shape[0]):
                    break
                other = found[row, column] - 1
                highest = max(highest, sign * image[row, column])
                if falling > 0:
                    lowest = min(lowest, sign * image[row, column])
                if other < 0:
                    continue
                facing = sign * (nx * normals[other, 0] + ny * normals[other, 1])
                width = (points[other, 0] - x) * nx + (points[other, 1] - y) * ny
                if width < 1.5 or width < last + 1.2:
                    continue
                last = width
                if facing < FACING:
                    weaker = min(contrast[point], contrast[other])
                    strength = weaker / (weaker + 5.7 * noise)
                    out = 4.2
                    near = sign * grey_at(image, x - out * nx, y - out * ny)
                    far = sign * grey_at(image, x + (width + out) * nx, y + (width + out) * ny)
                    strength *= max(0.1, 1 - 1.3 * abs(near - far) / max(highest - min(near, far), noise))
                    if rising > 0:
                        strength *= min(
                            1.0, max(0.1, 0.69 + 2.0 * (deepest - min(near, far)) / weaker, 1.1 - 1.5 * rising / weaker)
                        )
                        if hollow > 0.65 * width and deepest - min(near, far) < 0.15 * weaker:
                            strength *= 0.2
                    pairs[count, X], pairs[count, Y] = x + nx * width / 2, y + ny * width / 2
                    pairs[count, WIDTH], pairs[count, STRENGTH] = width, strength
                    for before in range(recent[4] - 1, recent[0] - 1, -1):
                        if following[before] < 0 and abs(pairs[before, WIDTH] - width) < 0.9 + 0.03 * width:
                            following[before] = count
                            break
                    count += 1
                if facing < -0.5:
                    if contrast[other] > 2 * falling:
                        fell = width
                    falling = max(falling, contrast[other])
                elif facing > 0.5 and min(falling, contrast[other]) > rising:
                    rising, deepest, hollow = min(falling, contrast[other]), lowest, width - fell
    return count


@kernel
def _gather(
    pairs: np.ndarray, following: np.ndarray, stations: np.ndarray, starts: np.ndarray, scores: np.ndarray
) -> int:
    seen = np.zeros(len(following), np.bool_)
    widths = np.empty(len(following))
    runs = 0
    for first in range(len(following)):
        pair, size = first, 0
        while pair >= 0 and not seen[pair]:
            seen[pair], widths[size] = True, pairs[pair, WIDTH]
            pair, size = following[pair], size + 1
        if size < 4:
            continue
        width = quantile(widths[:size], 0.5)
        for k in range(size):
            widths[k] = abs(widths[k] - width)
        spread = quantile(widths[:size], 0.5)
        pair, end, total = first, starts[runs], 0.0
        last = end
        for _ in range(size):
            steady = abs(pairs[pair, WIDTH] - width) < 0.3 + 0.02 * width + 3.5 * spread
            if steady or end > starts[runs]:
                for column in range(4):
                    stations[end, column] = pairs[pair, column]
                total += pairs[pair, STRENGTH]
                end += 1
                if steady:
                    last = end
            pair = following[pair]
        size = last - starts[runs]
        length = 2.2 * size
        if size < 4 or length < 0.6 * width or total < 0.18 * (end - starts[runs]):
            continue
        strength = total / (end - starts[runs])
        wedge = 4 * spread / length
        scores[runs, 0] = strength * width**0.43 * length / (length + 1.4 * width + 10.0) / (1 + (wedge / 0.12) ** 2)
        scores[runs, 1] = strength * length / (length + 8 * width + 20) / (1 + (wedge / 0.02) ** 2)
        runs += 1
        starts[runs] = last
    return runs


@kernel
def _select(stations: np.ndarray, starts: np.ndarray, order: np.ndarray, owner: np.ndarray, kept: np.ndarray) -> int:
    count = 0
    for index in order:
        run = stations[starts[index] : starts[index + 1]]
        first, before = 0, count
        for at in range(len(run) + 1):
            if at < len(run):
                tx, ty = heading_at(run, at)
                angle = int(math.atan2(ty, tx) / math.pi % 1 * 180)
                taken = 0
                for k in range(-3, 4):
                    side = k * 0.14 * run[at, WIDTH]
                    mark = owner[
                        int(run[at, Y] + side * tx + 0.5) % owner.shape[0],
                        int(run[at, X] - side * ty + 0.5) % owner.shape[1],
                    ]
                    taken += mark > 0 and abs((mark - 1 - angle + 270) % 180 - 90) < 25
                if taken < 1 + (run[at, WIDTH] < 6):
                    continue
            if at - first >= max(4, 0.3 * run[first % len(run), WIDTH]):
                kept[count, 0], kept[count, 1], kept[count, 2] = starts[index] + first, starts[index] + at, index
                count += 1
            first = at + 1
        for piece in range(before, count):
            for at in range(kept[piece, 0] - starts[index], kept[piece, 1] - starts[index]):
                tx, ty = heading_at(run, at)
                angle = int(math.atan2(ty, tx) / math.pi % 1 * 180)
                half = int(run[at, WIDTH] / 1.4 + 0.5)
                for along in range(-2, 3):
                    for k in range(-half, half + 1):
                        column, row = (
                            int(run[at, X] + 0.7 * (along * tx - k * ty) + 0.5),
                            int(run[at, Y] + 0.7 * (along * ty + k * tx) + 0.5),
                        )
                        if 0 <= column < owner.shape[1] and 0 <= row < owner.shape[0]:
                            owner[row, column] = angle + 1
    return count

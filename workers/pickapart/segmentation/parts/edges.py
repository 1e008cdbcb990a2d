"""Sub-pixel edge chains of any grey image.

The method is that of Canny and Devernay (Grompone von Gioi and Randall, Image Processing On Line, 2017): an edge
point is a peak of the gradient along a row or a column, placed by a parabola, and chained to its nearest neighbour
ahead.
"""

import functools
import math

import cv2
import numpy as np

from pickapart.kernels import kernel
from pickapart.records.outlines import Outlines

NOISE_SAMPLES = 6000
BLOCK = 64
QUIET_SHARE = 0.3
"""The share of an image that is taken to hold no edge. Its gradients give the noise."""
LEAST_NOISE = 1 / 600
"""As a share of the image's range: about what rounding to 8 bits leaves, whatever the depth of the file."""
LEAST_AGREEMENT = 0.6
"""The cosine between the normals of neighbours in a chain. A sharper corner ends the chain."""


def trace_edges(
    pixels: np.ndarray,
    sigma: float = 1.0,
    threshold: float = 3.0,
    least_points: int = 6,
    least_contrast: float = 0.0,
    within: np.ndarray | None = None,
) -> Outlines:
    """The edges of a (rows, columns) image of any number type, after a Gaussian blur of `sigma` pixels.

    An edge is kept where its gradient is `threshold` times the standard deviation that noise gives a gradient and
    its contrast `least_contrast` grey levels, in chains of `least_points` or more. Points are 1 to 1.4 px apart. Along
    a chain the brighter side is on the right as seen, so a bright disc is traced clockwise. `contrast` is the height of
    the sharp step that has the same gradient. The frame's border is no edge, nor is any where the uint8 mask
    `within` is 0.
    """
    rows, columns = pixels.shape
    taps, step_gain, noise_gain = _filter(sigma)
    smooth = cv2.sepFilter2D(pixels, cv2.CV_32F, taps, taps, borderType=cv2.BORDER_REPLICATE)
    noise = _noise(smooth, noise_gain)
    found = np.zeros((rows, columns), np.int32)
    places = np.empty((rows * columns // 2 + rows + columns, 5), np.float32)  # pages cost nothing until written
    least = max(threshold * noise * noise_gain, least_contrast * step_gain)
    within = np.ones((rows, columns), np.uint8) if within is None else within
    places = places[: _find_peaks(smooth, np.float32(least * least), within, found, places)]
    ahead, behind = np.full((2, len(places)), -1, np.int32)
    _find_neighbours(places, found, ahead, behind)
    order, starts = np.empty(len(places), np.int32), np.zeros(len(places) + 1, np.int32)
    closed = np.zeros(len(places), np.bool_)
    chains = _walk_chains(ahead, behind, least_points, order, starts, closed)
    kept = places.take(order[: starts[chains]], axis=0)
    return Outlines(
        region=(0, 0, columns, rows),
        points=kept[:, :2].copy(),
        normals=kept[:, 2:4].copy(),
        contrast=kept[:, 4] / np.float32(step_gain),
        starts=starts[: chains + 1].copy(),
        closed=closed[:chains].copy(),
        noise=noise,
    )


def measure_noise(pixels: np.ndarray) -> float:
    """The standard deviation of an image's noise, in grey levels, as its quiet part shows it."""
    taps, _, noise_gain = _filter(1.0)
    return _noise(cv2.sepFilter2D(pixels, cv2.CV_32F, taps, taps, borderType=cv2.BORDER_REPLICATE), noise_gain)


def warm_edges() -> None:
    trace_edges(np.zeros((8, 8), np.uint8))


@functools.cache
def _filter(sigma: float) -> tuple[np.ndarray, float, float]:
    """The blur's taps, and the difference between a pixel's two neighbours that a unit step and unit noise give."""
    taps = cv2.getGaussianKernel(2 * math.ceil(2.8 * sigma) + 1, sigma, cv2.CV_32F).ravel()
    middle = len(taps) // 2
    noise_gain = np.linalg.norm(np.convolve(taps, [1, 0, -1])) * np.linalg.norm(taps)
    return taps, float(taps[middle] + taps[middle + 1]), float(noise_gain)


def _noise(smooth: np.ndarray, noise_gain: float) -> float:
    """The white noise that would give the image's quiet part its gradients, whose lengths follow Rayleigh's law."""
    if min(smooth.shape) < 3:
        return 1.0
    step = math.isqrt(smooth.size // NOISE_SAMPLES) + 1
    across = smooth[1:-1:step, 2::step] - smooth[1:-1:step, :-2:step]
    down = smooth[2::step, 1:-1:step] - smooth[:-2:step, 1:-1:step]
    squares = (across * across + down * down).ravel()
    rank = int(QUIET_SHARE * len(squares))
    deviation = math.sqrt(np.partition(squares, rank)[rank] / (-2 * math.log(1 - QUIET_SHARE)))
    darkest, brightest = cv2.minMaxLoc(smooth[::step])[:2]
    return max(deviation / noise_gain, LEAST_NOISE * (brightest - darkest), 0.25)


@kernel
def _find_peaks(
    smooth: np.ndarray, least_square: np.float32, within: np.ndarray, found: np.ndarray, places: np.ndarray
) -> int:
    """Fill `places` with x, y, normal and gradient of each edge point, and `found` with its number, counted from 1."""
    rows, columns = smooth.shape
    squares = np.zeros((3, columns), np.float32)  # of the gradient, in the last three rows
    strong = np.empty(columns, np.int32)
    count = 0
    for newest in range(1, rows - 1):
        below, upper, middle, lower = squares[newest % 3], smooth[newest - 1], smooth[newest], smooth[newest + 1]
        for x in range(columns - 2):
            across, down = middle[x + 2] - middle[x], lower[x + 1] - upper[x + 1]
            below[x + 1] = across * across + down * down
        y = newest - 1
        if y < 2:
            continue
        above, here = squares[(y - 1) % 3], squares[y % 3]
        for x in strong[: _list_strong(here, least_square, strong)]:
            if not within[y, x]:
                continue
            peak = here[x]
            across, down = upper[x + 1] - upper[x - 1], middle[x] - smooth[y - 1, x]
            in_row = abs(across) >= abs(down)
            before, after = (here[x - 1], here[x + 1]) if in_row else (above[x], below[x])
            if before >= peak or after > peak or count == len(places):
                continue
            before, peak, after = math.sqrt(before), math.sqrt(peak), math.sqrt(after)
            shift = 0.5 * (before - after) / min(before - 2 * peak + after, -1e-12)
            places[count, 0] = x + shift if in_row else x
            places[count, 1] = y if in_row else y + shift
            places[count, 2], places[count, 3] = across / peak, down / peak
            places[count, 4] = peak + 0.25 * (after - before) * shift
            count += 1
            found[y, x] = count
    return count


@kernel
def _list_strong(squares: np.ndarray, least: np.float32, strong: np.ndarray) -> int:
    """List the columns above `least`, two or more from the border. Most blocks hold none, and are passed at once."""
    count = 0
    for start in range(2, len(squares) - 2, BLOCK):
        block = squares[start : min(start + BLOCK, len(squares) - 2)]
        above = np.int32(0)
        for at in range(len(block)):
            above = np.int32(above | np.int32(block[at] > least))
        if above:
            for at in range(len(block)):
                strong[count] = start + at
                count += block[at] > least
    return count


@kernel
def _find_neighbours(places: np.ndarray, found: np.ndarray, ahead: np.ndarray, behind: np.ndarray) -> None:
    """Link each point to the nearest like one ahead of it. Of two that choose the same, the nearer wins."""
    best_bid = np.empty(len(places), np.float32)
    for point in range(len(places)):
        x, y, normal_x, normal_y = places[point, 0], places[point, 1], places[point, 2], places[point, 3]
        column = min(max(int(x + 0.4999), 2), found.shape[1] - 3)
        row = min(max(int(y + 0.4999), 2), found.shape[0] - 3)
        best, least = -1, 1e9
        for reach in range(1, 3):
            for near_row in range(row - reach, row + reach + 1):
                for near_column in range(column - reach, column + reach + 1):
                    other = found[near_row, near_column] - 1
                    if other < 0 or normal_x * places[other, 2] + normal_y * places[other, 3] < LEAST_AGREEMENT:
                        continue
                    step_x, step_y = places[other, 0] - x, places[other, 1] - y
                    along, aside = step_x * normal_y - step_y * normal_x, step_x * normal_x + step_y * normal_y
                    cost = along + 2 * abs(aside)
                    if along > 0.5 * abs(aside) and cost < least:
                        best, least = other, cost
            if best >= 0:
                break
        if best >= 0 and (behind[best] < 0 or least < best_bid[best]):
            if behind[best] >= 0:
                ahead[behind[best]] = -1
            ahead[point], behind[best], best_bid[best] = best, point, least


@kernel
def _walk_chains(
    ahead: np.ndarray, behind: np.ndarray, least_points: int, order: np.ndarray, starts: np.ndarray, closed: np.ndarray
) -> int:
    """List the points chain by chain: first the open chains, then the loops. Returns how many chains."""
    seen = np.zeros(len(ahead), np.bool_)
    chains = 0
    for loops in range(2):
        for first in range(len(ahead)):
            if seen[first] or (behind[first] >= 0 and not loops):
                continue
            point, end = first, starts[chains]
            while point >= 0 and not seen[point]:
                seen[point], order[end] = True, point
                point, end = ahead[point], end + 1
            if end - starts[chains] >= least_points:
                closed[chains] = loops
                chains += 1
                starts[chains] = end
    return chains

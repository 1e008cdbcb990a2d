"""Sub-pixel edge chains of any grey image.

The method is that of Canny and Devernay (Grompone von Gioi and Randall, Image Processing On Line, 2017): an edge
point is a peak of the gradient along a row or a column, placed by a parabola, and chained to its nearest neighbour
ahead.
"""

import functools
import math

import cv2
import numpy as np

from pickapart.kernels.lean import entry, inner, tiny, trailing_zeros
from pickapart.records.outlines import Outlines
from pickapart.segmentation.parts.chains import Chains, put_point, room_for
from pickapart.segmentation.parts.noise import quiet_slope

NOISE_SAMPLES = 6000
QUIET_SHARE = 0.3
"""The share of an image that is taken to hold no edge. Its gradients give the noise."""
LEAST_NOISE = 1 / 600
"""As a share of the image's range: about what rounding to 8 bits leaves, whatever the depth of the file."""
ROW_SHARE = np.float32(0.49999)
"""Of a squared gradient that runs along a row: half, less what rounding may take from an exact diagonal."""
LEAST_AGREEMENT = 0.6
"""The cosine between the normals of neighbours in a chain. A sharper corner ends the chain."""
LINK = np.dtype([("ahead", "i4"), ("behind", "i4"), ("cost", "f4"), ("is_listed", "?")], align=True)
"""A point's neighbours in its chain, or -1, and how well the one behind it fits."""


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
    least = max(threshold * noise * noise_gain, least_contrast * step_gain)
    within = np.ones((rows, columns), np.uint8) if within is None else within
    marks = np.zeros(smooth.size // 8 + 1, np.int64)
    pixel_marks = marks.view(np.uint8)[: smooth.size].reshape(rows, columns)
    count = _mark_peaks(smooth, np.float32(least * least), within, np.zeros((3, columns), np.float32), pixel_marks)
    places, found = np.empty((count, 5), np.float32), np.zeros((rows, columns), np.int32)
    _place_peaks(smooth, marks, step_gain, found, places)
    chains = room_for(count)
    count = _link(places, found, least_points, np.empty(count, LINK), chains)
    return Outlines(region=(0, 0, columns, rows), noise=noise, **chains.first(count))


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
    deviation = quiet_slope(smooth, NOISE_SAMPLES, QUIET_SHARE) / math.sqrt(-2 * math.log(1 - QUIET_SHARE))
    darkest, brightest = cv2.minMaxLoc(smooth[:: math.isqrt(smooth.size // NOISE_SAMPLES) + 1])[:2]
    return max(deviation / noise_gain, LEAST_NOISE * (brightest - darkest), 0.25)


@entry
def _mark_peaks(
    smooth: np.ndarray, least_square: np.float32, within: np.ndarray, squares: np.ndarray, marks: np.ndarray
) -> int:
    """Count the edge points two or more from the border. `marks` gets 1 for a column's peak, and 2 for a row's.

    `squares` holds the squared gradients of three rows. No loop has a branch, so each takes many pixels at once.
    """
    rows, columns = smooth.shape
    count = 0
    for newest in range(1, rows - 1):
        below, upper, middle, lower = squares[newest % 3], smooth[newest - 1], smooth[newest], smooth[newest + 1]
        for x in range(columns - 2):
            across, down = middle[x + 2] - middle[x], lower[x + 1] - upper[x + 1]
            below[x + 1] = across * across + down * down
        y, peaks = newest - 1, np.int32(0)
        above, here, allowed, marked = squares[(y + 2) % 3], squares[y % 3], within[y], marks[y]
        for x in range((columns - 4) * (y >= 2)):
            peak, across = here[x + 2], upper[x + 3] - upper[x + 1]
            in_row = across * across >= ROW_SHARE * peak
            tops_row, tops_column = _is_top(here[x + 1], peak, here[x + 3]), _is_top(above[x + 2], peak, below[x + 2])
            is_peak = ((in_row & tops_row) | (~in_row & tops_column)) & (peak > least_square) & (allowed[x + 2] != 0)
            marked[x + 2], peaks = np.uint8(is_peak) << np.uint8(in_row), np.int32(peaks + np.int32(is_peak))
        count += int(peaks)
    return count


@tiny
def _is_top(before: float, here: float, after: float) -> bool:
    return (before < here) & (after <= here)


@entry
def _place_peaks(smooth: np.ndarray, marks: np.ndarray, gain: float, found: np.ndarray, places: np.ndarray) -> None:
    """Fill `places` with x, y, normal and contrast of each edge point, and `found` with its number, counted from 1.

    `marks` has eight pixels to a word, and `gain` is the gradient of a unit step.
    """
    count = y = row_start = 0
    for word in range(len(marks)):
        rest = marks[word]
        while rest:
            bit, rest = trailing_zeros(rest), rest & (rest - 1)
            pixel, in_row = 8 * word + (bit >> 3), bit & 1
            while pixel >= row_start + smooth.shape[1]:
                y, row_start = y + 1, row_start + smooth.shape[1]
            x = pixel - row_start
            across, down, peak = _gradient(smooth, x, y)
            before = _gradient(smooth, x - in_row, y - 1 + in_row)[2]
            after = _gradient(smooth, x + in_row, y + 1 - in_row)[2]
            shift = min(max(0.5 * (before - after) / min(before - 2 * peak + after, -1e-12), -0.5), 0.5)
            places[count, 0], places[count, 1] = x + shift * in_row, y + shift * (1 - in_row)
            places[count, 2], places[count, 3] = across / peak, down / peak
            places[count, 4] = (peak + 0.25 * (after - before) * shift) / gain
            count += 1
            found[y, x] = count


@tiny
def _gradient(smooth: np.ndarray, x: int, y: int) -> tuple[float, float, float]:
    """Across, down, and its length."""
    column, row, one = np.uint64(x), np.uint64(y), np.uint64(1)  # unsigned: no test for negative ones
    across = smooth[row, column + one] - smooth[row, column - one]
    down = smooth[row + one, column] - smooth[row - one, column]
    return across, down, math.sqrt(across * across + down * down)


@entry
def _link(places: np.ndarray, found: np.ndarray, least_points: int, links: np.ndarray, chains: Chains) -> int:
    """Fill `chains`: first the open ones, then the loops. Returns how many."""
    _find_neighbours(places, found, links)
    count = 0
    for loops in range(2):
        for first in range(len(links)):
            if links[first].is_listed or (links[first].behind >= 0 and not loops):
                continue
            point, end = first, chains.starts[count]
            while point >= 0 and not links[point].is_listed:
                put_point(chains, end, places, point)
                links[point].is_listed = True
                point, end = links[point].ahead, end + 1
            if end - chains.starts[count] >= least_points:
                chains.closed[count] = loops
                count += 1
                chains.starts[count] = end
    return count


@inner
def _find_neighbours(places: np.ndarray, found: np.ndarray, links: np.ndarray) -> None:
    """Link each point to the nearest like one ahead of it. Of two that choose the same, the nearer wins."""
    for link in links:
        link.ahead, link.behind, link.is_listed = -1, -1, False
    for point in range(len(places)):
        best, least = _nearest_ahead(places, found, point, 1)
        if best < 0:
            best, least = _nearest_ahead(places, found, point, 2)
        if best >= 0 and (links[best].behind < 0 or least < links[best].cost):
            if links[best].behind >= 0:
                links[links[best].behind].ahead = -1
            links[point].ahead, links[best].behind, links[best].cost = best, point, least


@tiny
def _nearest_ahead(places: np.ndarray, found: np.ndarray, point: int, reach: int) -> tuple[int, float]:
    """The point within `reach` pixels, or -1, and its cost."""
    x, y, normal_x, normal_y = places[point, 0], places[point, 1], places[point, 2], places[point, 3]
    left = min(max(int(x + 0.4999), 2), found.shape[1] - 3) - reach
    top = min(max(int(y + 0.4999), 2), found.shape[0] - 3) - reach
    taken = 0  # a bit for each pixel that has a point, eight to a row
    for row in range(2 * reach + 1):
        for column in range(2 * reach + 1):
            number = found[np.uint64(top + row), np.uint64(left + column)]
            taken |= int((number != 0) & (number != point + 1)) << (8 * row + column)
    best, least = -1, 1e9
    while taken:
        place, taken = trailing_zeros(taken), taken & (taken - 1)
        other = found[top + (place >> 3), left + (place & 7)] - 1
        step_x, step_y = places[other, 0] - x, places[other, 1] - y
        along, aside = step_x * normal_y - step_y * normal_x, abs(step_x * normal_x + step_y * normal_y)
        is_alike = normal_x * places[other, 2] + normal_y * places[other, 3] >= LEAST_AGREEMENT
        is_best = is_alike & (along > 0.5 * aside) & (along + 2 * aside < least)
        best, least = other if is_best else best, along + 2 * aside if is_best else least
    return best, least

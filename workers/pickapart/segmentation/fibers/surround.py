"""The plain corners of a turned picture, and the plain surround of a round field of view.

Both leave a convex picture on a plain ground. So does a particle or a wide fiber on a clipped ground, and the shape
tells them apart: where it is not the frame's border, a picture's outline is part of a rectangle or of a circle.
"""

import cv2
import numpy as np

from pickapart.segmentation.fibers.boxes import Box
from pickapart.segmentation.fibers.samples import grid, middle, ranked

CELLS = 192  # along the shorter side: the outline is found to half a percent of it
MIN_SIDE_PX = 64  # a smaller picture has too few cells to show a shape
MIN_CORNERS = 3  # one may hold a label, or be covered by a field that is off centre
PLAIN = 0.2  # of the step from the surround to the picture: room for noise and JPEG's ringing
MIN_AREA = 0.2  # of the frame; a smaller shape is a particle
MIN_PART = 0.02  # of the frame: fibers of the surround's level cut the picture into parts, and a label is smaller
SLACK_CELLS = 1.5  # how far the outline strays from its rectangle or circle
MIN_FITTING = 0.85  # of the outline; the rest is where a note or dark specimen meets the surround
MIN_SHORT_SIDES = 0.27  # of a rectangle's outline; those of a fiber, at least three widths long, have under a quarter
MAX_FIBER_PX = 300  # nothing wider is measured as a fiber, so it may be a picture whose short sides are cut off
MIN_TURN = np.radians(0.6)  # upright edges are those of margins, or of the bars of a grid
MIN_ARC = 0.4  # of the shorter side, in all; any nick in the corners fits a circle
MAX_SKEW = np.radians(3)  # of a side of some tens of cells
RIM_CELLS = 5  # on each side of the outline show the step
ABRUPT = 0.15  # of that step is left just outside; vignetting fades more slowly
MAX_LETTERED = 0.1  # of the surround may be something else, such as a label
MAX_NOISE = 0.7  # of the picture's; a surround that is as noisy is the ground round a large particle
MIN_CELLS = 100  # just outside the outline; fewer can be plain by chance
OUTLINE_CELLS = 0.5  # how far the outline may cut a curve short, which gives a circle some 32 corners
FRINGE_PX = 2  # of blended pixels along the edge


def picture_outline(pixels: np.ndarray, notes: list[Box]) -> np.ndarray | None:
    """(corners, 2) x and y of a convex outline just inside the picture, or None if the picture fills the frame.

    `notes` are no part of the picture, though they may touch it.
    """
    rows, columns = pixels.shape
    if min(rows, columns) < MIN_SIDE_PX:
        return None
    corners = np.array([pixels[y : y + 2, x : x + 2].ravel() for y in (0, rows - 2) for x in (0, columns - 2)], int)
    level = middle(corners)
    centre = grid(pixels[rows // 4 : -rows // 4, columns // 4 : -columns // 4])
    tolerance, step = PLAIN * abs(middle(centre) - level), middle(abs(centre - int(level)))
    if not step or np.sum((abs(corners - level) <= tolerance).sum(axis=1) >= 3) < MIN_CORNERS:
        return None
    patches = [pixels[y : y + 3, x : x + 3] for y in (0, rows - 3) for x in (0, columns - 3)]
    if np.sum(np.ptp(patches, axis=(1, 2)) <= tolerance) < MIN_CORNERS - 1:  # a quick way out for a noisy ground
        return None
    cell = max(min(rows, columns) / CELLS, 1)
    size = round(columns / cell), round(rows / cell)
    signed = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int32) - int(level)
    away = abs(signed)
    cells = cv2.medianBlur((away > tolerance).view(np.uint8), 3)
    for note in notes:
        Box(*(round(side / cell) for side in note)).of(cells)[:] = 0
    hull = _hull(cells)
    if hull is None or not (_is_rectangle(hull, size, cell) or _is_round(hull, size)):
        return None
    inside = cv2.fillConvexPoly(np.zeros(away.shape, np.uint8), hull, 1)
    if not (_is_picture(away, inside, tolerance) and _is_quieter_outside(signed, inside)):
        return None
    starts, ends = ((points + 0.5) * (columns, rows) / size - 0.5 for points in _free_edges(hull, size, OUTLINE_CELLS))
    return _enclosed(starts, ends, columns, rows)


def _enclosed(starts: np.ndarray, ends: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """What lies in the frame and inside the lines through these edges, which go on into slivers too thin for a cell.

    Seen from a point inside, each line is its normal over its distance. The hull of those points holds the lines
    that matter, in order.
    """
    centre = (starts + ends).mean(axis=0) / 2
    normals = (ends - starts)[:, ::-1] * (1, -1) / np.hypot(*(ends - starts).T)[:, None]
    distances = ((starts - centre) * normals).sum(axis=1)
    distances -= np.copysign(FRINGE_PX, distances)
    borders = np.vstack([np.diag(1 / (side - 0.5 - centre)) for side in (np.zeros(2), np.array([columns, rows]))])
    lines = np.vstack([normals / distances[:, None], borders])
    lines = lines[cv2.convexHull((lines * columns).astype(np.float32), returnPoints=False).ravel()]
    pairs = np.stack([lines, np.roll(lines, -1, axis=0)], axis=1)
    return np.round(np.linalg.solve(pairs, np.ones((len(lines), 2, 1)))[..., 0] + centre, 2)


def _hull(cells: np.ndarray) -> np.ndarray | None:
    outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    parts = [outline for outline in outlines if cv2.contourArea(outline) >= MIN_PART * cells.size]
    hull = cv2.convexHull(np.vstack(parts)) if parts else None
    return hull if hull is not None and cv2.contourArea(hull) >= MIN_AREA * cells.size else None


def _free_edges(hull: np.ndarray, size: tuple[int, int], slack: float) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the sides that do not run along the border."""
    starts = cv2.approxPolyDP(hull, slack, True)[:, 0].astype(float)
    ends = np.roll(starts, -1, axis=0)
    on_border = ((np.maximum(starts, ends) <= slack) | (np.minimum(starts, ends) >= np.subtract(size, 1 + slack))).any(
        axis=1
    )
    return starts[~on_border], ends[~on_border]


def _is_rectangle(hull: np.ndarray, size: tuple[int, int], cell: float) -> bool:
    starts, ends = _free_edges(hull, size, SLACK_CELLS)
    if len(starts) < 2:
        return False
    x, y = (ends - starts).T
    lengths, angles = np.hypot(x, y), np.arctan2(y, x)
    turn = angles - angles[lengths.argmax()]
    along, across = (lengths[abs(part(turn)) < MAX_SKEW].sum() / lengths.sum() for part in (np.sin, np.cos))
    turned = abs(np.sin(2 * angles[lengths.argmax()])) > 2 * MIN_TURN
    breadth = np.ptp(hull[:, 0] @ (np.array([-y, x])[:, lengths.argmax()] / lengths.max())) * cell
    no_fiber = min(along, across) >= MIN_SHORT_SIDES or breadth > MAX_FIBER_PX
    return bool(turned and no_fiber and along + across >= MIN_FITTING)


def _is_round(hull: np.ndarray, size: tuple[int, int]) -> bool:
    starts, ends = _free_edges(hull, size, 0)
    if len(starts) < MIN_CORNERS:
        return False
    points, lengths = np.vstack([starts, (starts + ends) / 2]), np.tile(np.hypot(*(ends - starts).T), 2)
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
    radii = np.hypot(*(points - centre).T)
    fitting = lengths[abs(radii - radii.mean()) <= SLACK_CELLS].sum() >= MIN_FITTING * lengths.sum()
    return bool(fitting and lengths.sum() / 2 >= MIN_ARC * min(size) and radii.mean() < np.hypot(*size))


def _is_picture(away: np.ndarray, inside: np.ndarray, tolerance: float) -> bool:
    """Whether the level steps at the outline, from a plain outside to an inside that shows something."""
    reach = np.ones((2 * RIM_CELLS + 1,) * 2, np.uint8)
    core = cv2.erode(inside, reach)
    rim, beyond = away[inside > core], away[cv2.dilate(inside, reach) > inside]
    if len(beyond) < MIN_CELLS or not core[::2, ::2].any():
        return False
    step = middle(rim)
    low, high = ranked(away[::2, ::2][core[::2, ::2] > 0], 0.002, 0.998)
    plain = np.mean(away[::2, ::2] > tolerance, where=inside[::2, ::2] == 0) <= MAX_LETTERED
    return bool(plain) and low < high and step > tolerance and ranked(beyond, 0.75)[0] <= min(ABRUPT * step, tolerance)


def _is_quieter_outside(levels: np.ndarray, inside: np.ndarray) -> bool:
    grain, within = abs(np.diff(levels, axis=1)), inside[:, 1:] > 0
    return bool(np.median(grain[~within]) <= MAX_NOISE * np.median(grain[within]))

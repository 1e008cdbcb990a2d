"""The plain corners of a turned picture, and the plain surround of a round field of view.

Both leave a convex picture on a plain ground. So does a particle or a wide fiber on a clipped ground, and the shape
tells them apart: where it is not the frame's border, a picture's outline is part of a rectangle or of a circle.
"""

import cv2
import numpy as np

from pickapart.segmentation.fibers.samples import grid, middle, ranked

CELLS = 192  # along the shorter side: the outline is found to half a percent of it
MIN_CELL_PX = 2  # the outline is drawn a cell further in, and so clears the blended pixels
MIN_SIDE_PX = 64  # a smaller picture has too few cells to show a shape
MIN_CORNERS = 3  # one may hold a label, or be covered by a field that is off centre
PLAIN = 0.2  # of the step from the surround to the picture: room for noise and JPEG's ringing
MIN_AREA = 0.2  # of the frame; a smaller shape is a particle
SLACK_CELLS = 1.5  # how far the outline strays from its rectangle or circle
MIN_FITTING = 0.9  # of the outline; the rest is where dark specimen meets the surround, and rounded corners
MIN_SHORT_SIDES = 0.15  # of a rectangle's outline; a fiber across the frame has long sides only
MAX_SKEW = np.radians(3)  # of a side of some tens of cells
RIM_CELLS = 5  # within this the picture is half as bright as elsewhere, which vignetting is not


def picture_outline(pixels: np.ndarray) -> np.ndarray | None:
    """(corners, 2) x and y of a convex outline just inside the picture, or None if the picture fills the frame."""
    rows, columns = pixels.shape
    if min(rows, columns) < MIN_SIDE_PX:
        return None
    corners = np.array([pixels[y : y + 2, x : x + 2].ravel() for y in (0, rows - 2) for x in (0, columns - 2)], int)
    level = middle(corners)
    centre = grid(pixels[rows // 4 : -rows // 4, columns // 4 : -columns // 4])
    tolerance, step = PLAIN * abs(middle(centre) - level), middle(abs(centre - int(level)))
    if not step or np.sum((abs(corners - level) <= tolerance).sum(axis=1) >= 3) < MIN_CORNERS:
        return None
    cell = max(min(rows, columns) / CELLS, MIN_CELL_PX)
    size = round(columns / cell), round(rows / cell)
    away = abs(cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int32) - int(level))
    hull = _largest_hull(cv2.medianBlur((away > tolerance).view(np.uint8), 3))
    if hull is None or not (_is_rectangle(*(edges := _free_edges(hull, size))) or _is_round(hull, size)):
        return None
    inside = cv2.fillConvexPoly(np.zeros(away.shape, np.uint8), hull, 1)
    if not _is_picture(away, inside, step, tolerance) or not len(edges[0]):
        return None
    hull = _largest_hull(cv2.erode(inside, np.ones((3, 3), np.uint8)))
    if hull is None:
        return None
    return cv2.approxPolyDP(hull, 0.7, True)[:, 0] * (columns / (size[0] - 1), rows / (size[1] - 1)) - 0.5


def _largest_hull(cells: np.ndarray) -> np.ndarray | None:
    outlines = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea)) if outlines else None
    return hull if hull is not None and cv2.contourArea(hull) >= MIN_AREA * cells.size else None


def _free_edges(hull: np.ndarray, size: tuple[int, int], slack: float = SLACK_CELLS) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the sides that do not run along the border."""
    starts = cv2.approxPolyDP(hull, slack, True)[:, 0].astype(float)
    ends = np.roll(starts, -1, axis=0)
    on_border = ((starts == ends) & ((starts == 0) | (starts == np.subtract(size, 1)))).any(axis=1)
    return starts[~on_border], ends[~on_border]


def _is_rectangle(starts: np.ndarray, ends: np.ndarray) -> bool:
    if len(starts) < MIN_CORNERS:
        return False
    x, y = (ends - starts).T
    lengths, angles = np.hypot(x, y), np.arctan2(y, x)
    turn = angles - angles[lengths.argmax()]
    along, across = (lengths[abs(part(turn)) < MAX_SKEW].sum() / lengths.sum() for part in (np.sin, np.cos))
    return bool(along + across >= MIN_FITTING and min(along, across) >= MIN_SHORT_SIDES)


def _is_round(hull: np.ndarray, size: tuple[int, int]) -> bool:
    starts, ends = _free_edges(hull, size, 0)
    if len(starts) < MIN_CORNERS:
        return False
    points, lengths = np.vstack([starts, (starts + ends) / 2]), np.tile(np.hypot(*(ends - starts).T), 2)
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
    radii = np.hypot(*(points - centre).T)
    fitting = lengths[abs(radii - radii.mean()) <= SLACK_CELLS].sum() >= MIN_FITTING * lengths.sum()
    return bool(fitting and radii.mean() < np.hypot(*size))


def _is_picture(away: np.ndarray, inside: np.ndarray, step: float, tolerance: float) -> bool:
    """Whether the level steps at the outline, from a plain outside to an inside that shows something."""
    reach = np.ones((2 * RIM_CELLS + 1,) * 2, np.uint8)
    rim, outside = away[inside > cv2.erode(inside, reach)], away[inside == 0]
    if not rim.size or not outside.size:
        return False
    low, high = ranked(away[::2, ::2][cv2.erode(inside, reach)[::2, ::2] > 0], 0.002, 0.998)
    return low < high and middle(rim) >= step / 2 and ranked(outside, 0.75)[0] <= tolerance / 2

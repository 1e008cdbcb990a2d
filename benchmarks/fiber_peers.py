"""skan and ridge-detector, made into fiber counters.

Both stop at every crossing, so their branches are linked end to end here. Both are told the fibers' widths.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from ridge_detector import RidgeDetector
from scipy.spatial import KDTree
from skan import Skeleton
from skimage.morphology import skeletonize

from pickapart.geometry.curves import curve_length


class Line(NamedTuple):
    centerline: np.ndarray
    diameter_px: float


class Linking(NamedTuple):
    spur: float
    """Shorter branches are dropped. Like `gap`, it is in median fiber widths."""
    gap: float
    turn_deg: float
    shortest_px: float


LINKINGS = [Linking(*values) for values in product((1, 2), (2.5, 4, 7, 11), (25, 40, 55), (30, 50))]
USUAL_LINKING = Linking(1, 7, 40, 50)


def skan_branches(pixels: np.ndarray, widths: Sequence[float], blur_px: float, level: float) -> list[Line]:
    """The skeleton of all that stands `level` noise deviations above the ground, with dark cores closed."""
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), blur_px)
    ground = cv2.medianBlur(cv2.resize(pixels, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA), 21)
    above = smooth - cv2.resize(ground.astype(np.float32), pixels.shape[::-1])
    noise = 1.48 * np.median(np.abs(above[::4, ::4]))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(widths[1] / 3) * 2 + 1,) * 2)
    mask = cv2.morphologyEx((above > level * noise).view(np.uint8), cv2.MORPH_CLOSE, disc)
    bones = skeletonize(mask)
    if bones.sum() < 20:
        return []
    skeleton, radius = Skeleton(bones), cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    paths = (skeleton.path_coordinates(index) for index in range(skeleton.n_paths))
    return [Line(path[:, ::-1].astype(float), 2 * np.median(radius[*path.T]) - 1) for path in paths]


def ridge_branches(pixels: np.ndarray, widths: Sequence[float], stretch: float, contrast: float) -> list[Line]:
    line_widths = stretch * np.array(widths[1:] if widths[2] < 2 * widths[1] else widths)
    detector = RidgeDetector(line_widths, contrast / 2, contrast, dark_line=False)
    detector.detect_lines(pixels)
    return [
        Line(np.column_stack([line.col, line.row]), np.median(np.add(line.width_l, line.width_r)))
        for line in detector.contours
    ]


PEERS = {
    "skan": (skan_branches, list(product((1, 1.6, 2.4), (2.5, 4, 6, 9, 14))), 6),
    "ridge-detector": (ridge_branches, list(product((1, 1.5), (100, 200, 400))), 1.1),
}
"""Each peer's function, the settings among which its best is sought, and the megapixels that the search can afford."""


def link(branches: list[Line], width: float, linking: Linking) -> list[Line]:
    """Join the branches whose ends face each other, the straightest joint first."""
    branches = [branch for branch in branches if curve_length(branch.centerline) > max(linking.spur * width, 4)]
    if not branches:
        return []
    inward = [branch.centerline[::step] for branch in branches for step in (1, -1)]
    tips = np.array([line[min(int(width / 2), len(line) // 4)] for line in inward])
    headings = tips - [line[min(int(3 * width) + 5, len(line) - 1)] for line in inward]
    headings /= np.hypot(*headings.T)[:, None] + 1e-9
    one, other = KDTree(tips).query_pairs((linking.gap + 1) * width, output_type="ndarray").T
    across = tips[other] - tips[one] + width * (headings[one] - headings[other]) / 2
    across /= np.hypot(*across.T)[:, None] + 1e-9
    facing = [-headings[one] * headings[other], headings[one] * across, -headings[other] * across]
    straightness = np.sum(facing, axis=2).min(axis=0)
    partner: dict[int, int] = {}
    for index in np.argsort(-straightness):
        if straightness[index] > np.cos(np.radians(linking.turn_deg)) and not {one[index], other[index]} & set(partner):
            partner |= {one[index]: other[index], other[index]: one[index]}
    lines, used = [], set()
    for tip in sorted(range(len(tips)), key=partner.__contains__):
        chain = []
        while tip >= 0 and tip // 2 not in used:
            used.add(tip // 2)
            chain.append(tip)
            tip = partner.get(tip ^ 1, -1)
        if chain:
            points = np.concatenate([inward[tip] for tip in chain])
            diameter = max((len(inward[tip]), branches[tip // 2].diameter_px) for tip in chain)[1]
            lines.append(Line(points, diameter))
    return [line for line in lines if curve_length(line.centerline) > max(linking.shortest_px, 3 * line.diameter_px)]

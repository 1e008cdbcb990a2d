"""Poses and models that have one outline, told apart by print, tone and colour.

A family is every way in which the models can fill one outline. A find is cut out of the frame in the pose of the
family's first member, and compared with the picture of each.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickapart.geometry.curves import curve_length, signed_area
from pickapart.geometry.stencils import Stencil
from pickapart.images.grey import as_grey
from pickapart.looks.pyramid import Pyramid
from pickapart.records.shape import Shape

LIKE_AREAS, SLACK_SHARE = 1.06, 0.012
"""Outlines are compared if their areas are within this ratio, and may differ by this share of their radius."""
MOST_PIXELS = 8000
"""In a family's pictures: print is told apart down to strokes of about a hundredth of the part's width."""
LONE_PIXELS = 2000
"""Enough to see whether the print is there at all, if there is only one that it can be."""
LEAST_LONE_PRINT = 0.7
"""Of the outline's length. Fewer marks may be scratches, whose absence could at most halve the odds."""
RIM_PX, GROUND_PX = 2.5, 6
"""In those pixels. Nothing is read this near to the outline, and the ground is read out to the second figure."""
ROUND_TURNS = 120
TONES = 200
PRINT_FACTS = 12.0
"""About how many independent things a print says. It sets how much better a correlation of 0.97 is than one of 0.85."""
BLANK_CORRELATION = 0.5
"""A part that correlates less with every print is as likely to have none, or one that was not taught."""
HUE_ERROR, LIGHTNESS_ERROR = 0.02, 0.15
"""Misfits, in the logarithm of a colour over the ground's, that make a member e times less likely."""
DARK = 8.0
"""Added to every level, so that noise in the blacks has no hue."""
SAME_TURN = 0.15
"""In radians. Members of a round model that are turned less than this from each other are no rivals."""


class Verdict(NamedTuple):
    model: int
    turn: complex
    """Multiplies the find's zoom."""
    odds_against: float


class Family:
    def __init__(
        self,
        members: list[tuple[int, complex]],
        shapes: Sequence[Shape],
        greys: Sequence[np.ndarray],
        pictures: Sequence[np.ndarray],
    ) -> None:
        """A member is a model, and the turn that lays it on the first one."""
        head = shapes[members[0][0]]
        self._models, self._turns = np.array([model for model, _ in members]), np.array([turn for _, turn in members])
        self._step = max(
            math.sqrt(signed_area(head.rings[0]) / (MOST_PIXELS if len(members) > 1 else LONE_PIXELS)), 1.0
        )
        rings = [(ring - head.centroid) / self._step for ring in head.rings]
        corner = np.floor(rings[0].min(axis=0)) - GROUND_PX
        self._corner, self._size = (
            complex(*corner),
            (np.ceil(rings[0].max(axis=0) - corner) + GROUND_PX).astype(int).tolist(),
        )
        fixed = [np.rint((ring - corner) * 16).astype(np.int32) for ring in rings]
        mask = cv2.fillPoly(np.zeros(self._size[::-1], np.uint8), fixed, 1, shift=4)
        depths = cv2.distanceTransform(mask, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
        self._inside = np.flatnonzero(depths >= min(RIM_PX, depths.max() / 2))
        ground = np.flatnonzero((depths < -RIM_PX) & (depths > -GROUND_PX))
        self._toned, self._ground = (each[:: len(each) // TONES + 1] for each in (self._inside, ground))
        pyramids = {model: Pyramid(greys[model]) for model, _ in members}
        poses = [(model, 1 / turn, complex(*shapes[model].centroid)) for model, turn in members]
        self._prints = np.array([self._print(pyramids[model], *pose) for model, *pose in poses])
        self._tones = np.array([self._tone(pictures[model], zoom, shift) for model, zoom, shift in poses])
        self._grey_tones = np.array([self._tone(as_grey(pictures[model]), zoom, shift) for model, zoom, shift in poses])
        lengths = {model: sum(map(curve_length, shapes[model].marks)) for model in pyramids}
        self._printed = np.array([lengths[model] for model, _ in members]) / curve_length(head.rings[0], closed=True)
        self._firsts = np.flatnonzero(np.diff(self._models, prepend=-1))
        tones = self._tones[self._firsts]
        hues = tones - tones.mean(axis=2, keepdims=True)
        self._differ_in_tone = (
            np.ptp(tones.mean(axis=(1, 2))) > LIGHTNESS_ERROR or np.ptp(hues, axis=0).mean() > HUE_ERROR
        )

    @property
    def is_telling(self) -> bool:
        """Whether a look at a find can say anything."""
        least = LEAST_LONE_PRINT if len(self._models) == 1 else 0
        return bool((self._printed > least).any() or self._differ_in_tone)

    def judge(
        self, model: int, zoom: complex, shift: complex, flipped: bool, grey: Pyramid, frame: np.ndarray
    ) -> Verdict:
        """Which member a find of one of the models is. The print of a part that lies face down is not known."""
        own = int((self._models == model).argmax())
        turns = self._turns.conj() if flipped else self._turns
        zoom, merits, blank = zoom / turns[own], np.zeros(len(turns)), _BLANK
        if self._printed.any() and not flipped:
            merits = np.where(self._printed, _merit(self._prints @ self._print(grey, zoom, shift)), blank)
        by_print = merits
        if self._differ_in_tone:
            misfits = (self._tones if frame.ndim == 3 else self._grey_tones) - self._tone(frame, zoom, shift, flipped)
            lightness = misfits.mean(axis=2, keepdims=True)
            merits = merits - np.abs(lightness.mean(axis=(1, 2))) / LIGHTNESS_ERROR
            merits -= np.abs(misfits - lightness).mean(axis=(1, 2)) / HUE_ERROR
        best = own if merits[own] >= merits.max() else int(merits.argmax())
        odds, is_same = np.exp(merits - merits[best]), self._models == self._models[best]
        # Faint marks may be scratches or glints, which say nothing of the angle and need not come again.
        weight = 0.0 if flipped else min(self._printed[best], 1.0) ** 2
        turned = odds[is_same & ((turns / turns[best]).real < math.cos(SAME_TURN))].max(initial=0)
        untaught = math.exp(min(blank - by_print[best], 0))
        others = np.maximum.reduceat(odds, self._firsts).sum() - 1
        return Verdict(int(self._models[best]), turns[best] / turns[own], max(others, weight * max(turned, untaught)))

    def _cut(self, image: np.ndarray, zoom: complex, shift: complex, flipped: bool = False) -> np.ndarray:
        across, down = zoom * self._step * (-1 if flipped else 1), zoom * self._step * 1j
        origin = shift + across * self._corner.real + down * self._corner.imag
        matrix = np.array([[across.real, down.real, origin.real], [across.imag, down.imag, origin.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _print(self, grey: Pyramid, zoom: complex, shift: complex) -> np.ndarray:
        level = int(math.log2(self._step))
        patch = cv2.GaussianBlur(self._cut(grey[level], zoom / 2**level, shift / 2**level), (3, 3), 0)
        values = patch.take(self._inside).astype(np.float32)
        values -= values.sum() / len(values)
        return values / (math.sqrt(values @ values) + 1)

    def _tone(self, image: np.ndarray, zoom: complex, shift: complex, flipped: bool = False) -> np.ndarray:
        patch = cv2.blur(self._cut(image, zoom, shift, flipped), (3, 3))
        levels = patch.reshape(patch.shape[0] * patch.shape[1], -1)
        dark = DARK * np.iinfo(image.dtype).max / 255
        ground = np.sort(levels[self._ground], axis=0)[len(self._ground) // 2]
        return np.broadcast_to(np.log((levels[self._toned] + dark) / (ground + dark)), (len(self._toned), 3))


def _merit(correlation: np.ndarray | float) -> np.ndarray:
    return -PRINT_FACTS / 2 * np.log1p(-(np.minimum(np.maximum(correlation, 0), 0.995) ** 2))


_BLANK = float(_merit(BLANK_CORRELATION))


def find_families(
    shapes: Sequence[Shape], greys: Sequence[np.ndarray], pictures: Sequence[np.ndarray]
) -> dict[int, Family]:
    """By model, for those of which a look can say more than the outline does."""
    areas, families = np.array([signed_area(shape.rings[0]) for shape in shapes]), dict[int, Family]()
    lights = np.array([_lightness(shape, picture) for shape, picture in zip(shapes, pictures, strict=True)])
    is_marked, is_placed = np.array([bool(shape.marks) for shape in shapes]), np.zeros(len(shapes), bool)
    for head, shape in enumerate(shapes):
        differs = is_marked | is_marked[head] | (np.abs(lights - lights[head]).max(axis=1) > LIGHTNESS_ERROR)
        likely = ~is_placed & differs & (np.abs(np.log(areas / areas[head])) < math.log(LIKE_AREAS))
        if is_placed[head] or not likely.any():
            continue
        stencil, likely[head] = _stencil(shape), True
        members = [
            (model, turn)
            for model in np.flatnonzero(likely).tolist()
            for turn in _turns(shapes[model], stencil, model == head)
        ]
        members.sort(key=lambda member: member[0] != head)
        if (family := Family(members, shapes, greys, pictures)).is_telling:
            families |= {model: family for model, _ in members}
            is_placed[list(families)] = True
    return families


def _lightness(shape: Shape, picture: np.ndarray) -> np.ndarray:
    """The logarithm of the part's colour over that of the rest of its picture."""
    mask = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [ring.astype(np.int32) for ring in shape.rings], 1)
    own, ground = (np.array(cv2.mean(picture, each)[: 3 if picture.ndim == 3 else 1]) for each in (mask, 1 - mask))
    return np.broadcast_to(np.log((own + DARK) / (ground + DARK)), 3)


def _stencil(shape: Shape) -> Stencil:
    return Stencil(
        shape.rings, shape.centroid, 0.5 + SLACK_SHARE * np.hypot(*(shape.rings[0] - shape.centroid).T).max()
    )


def _turns(shape: Shape, stencil: Stencil, is_own: bool) -> list[complex]:
    """The turns that lay a shape's rings on a stencil, less those that its symmetry repeats."""
    own = stencil if is_own else _stencil(shape)
    if not shape.symmetry:
        return [1 + 0j] * bool(stencil.fits(own.points) and own.fits(stencil.points))
    count = math.ceil(8 * math.pi * stencil.radius / stencil.tolerance / shape.symmetry)
    turns = np.exp(2j * np.pi * np.arange(count) / (count * shape.symmetry))
    fits = stencil.fits(np.outer(turns, own.points[::8]))
    fits[fits] = stencil.fits(np.outer(turns[fits], own.points)) & own.fits(
        np.outer(turns[fits].conj(), stencil.points)
    )
    if fits.all():
        return np.exp(2j * np.pi * np.arange(ROUND_TURNS) / (ROUND_TURNS * shape.symmetry)).tolist()
    start = int(fits.argmin())
    ends = np.flatnonzero(np.diff(np.roll(fits, -start), append=False)).reshape(-1, 2)
    middles = np.exp(2j * np.pi * (start + ends.mean(axis=1) + 0.5) / (count * shape.symmetry))
    # The turn that leaves a shape as it is comes first, and is exact.
    still = np.abs(np.angle(middles**shape.symmetry)).argmin() if is_own else None
    return [1 + 0j] * is_own + [turn for nth, turn in enumerate(middles.tolist()) if nth != still]

"""How an image differs from its ground, and the difference that marks matter."""

from typing import NamedTuple

import cv2
import numpy as np

from pickapart.kernels.lean import entry
from pickapart.segmentation.parts.ground import Ground
from pickapart.segmentation.parts.threshold import fit_two_classes

LEAST_SIGNIFICANCE = 4.0
"""Matter differs from the ground by at least so many of the ground's deviations."""
GROUND_MISFIT = 0.2
"""Under uneven light the fitted ground may be off by this share of its level."""
FAINTEST = 0.12
"""The faintest matter and the faintest edge, as a share of the usual contrast. Glare round a part is fainter."""


class Relief(NamedTuple):
    """How an image differs from its ground, turned so that most matter is the brighter."""

    heights: np.ndarray
    """uint8: 128 plus half the difference."""
    bright: bool
    """Whether most matter is brighter than the ground in the image itself."""
    contrast: float
    """The usual difference, in grey levels."""
    threshold: float
    """The least difference that is matter."""

    def between(self, least: float, most: float) -> np.ndarray:
        """Ones at the cells whose difference from the ground is within these limits."""
        marks = np.empty(self.heights.shape, np.uint8)
        _mark_between(self.heights.ravel(), round(128 + least / 2), round(128 + most / 2), marks.ravel())
        return marks

    def beyond(self, difference: float) -> np.ndarray:
        """A mask of the cells that differ from the ground by more, in the direction of the sign."""
        kind = cv2.THRESH_BINARY if difference > 0 else cv2.THRESH_BINARY_INV
        return cv2.threshold(self.heights, 128 + difference / 2 - (difference < 0) / 2, 255, kind)[1]


def relief_of(image: np.ndarray, ground: Ground) -> Relief:
    heights = cv2.addWeighted(image, 0.5, ground.level, -0.5, 128)
    classes = fit_two_classes(heights)
    bright = classes.means[1] - 128 >= 128 - classes.means[0]
    if abs(classes.means[bright] - 128) < classes.deviations[bright] / 2:
        # That class is matter on both sides of the ground. The side with more of it is the usual one.
        bright = cv2.mean(heights)[0] >= 128
        classes = fit_two_classes(cv2.max(heights, 127) if bright else cv2.min(heights, 129))
    sign = 2 if bright else -2
    contrast = sign * (classes.means[bright] - 128)
    # The fitted threshold hugs a clean ground, and in an empty frame it lies within the ground's noise.
    fitted = min(sign * (classes.threshold - 128), contrast / 4)
    misfit = min(GROUND_MISFIT * ground.mean, contrast / 3)
    threshold = max(fitted, misfit, FAINTEST * contrast, LEAST_SIGNIFICANCE * ground.deviation)
    if not bright:
        heights = cv2.addWeighted(image, -0.5, ground.level, 0.5, 128)
    return Relief(heights, bright, max(contrast, threshold), threshold)


@entry
def _mark_between(heights: np.ndarray, low: int, high: int, marks: np.ndarray) -> None:
    least, most = np.uint8(min(max(low, 0), 255)), np.uint8(min(max(high, 0), 255))
    for cell in range(len(heights)):
        marks[cell] = (least <= heights[cell]) & (heights[cell] <= most)

"""From contours to fibers: a convex polygon is one object, and a concave one is taken apart."""

from typing import NamedTuple

import cv2
import numpy as np

from pickapart.config.published import PublishedSettings
from pickapart.fibers.published.parallelograms import ComplexObject, take_apart, without_redundant
from pickapart.fibers.published.polygons import approximate, edges_of, is_convex
from pickapart.geometry.curves import signed_area
from pickapart.records.errors import FrameError
from pickapart.records.fibers import Fiber, FiberFindings
from pickapart.records.frame import Region
from pickapart.records.outlines import Outlines
from pickapart.segmentation.borders import objects_of

LEAST_ASPECT = 3
"""Length over width. The paper does not say how it tells fibers from debris; this is the counting rules' figure."""
MOST_EDGES = 600
"""Of one object. The paper's typical one has 15 to 20, and time grows as the cube."""
RIM_PX = 1.5
"""An end whose cap comes this near to the field's border lies outside the field."""


class Bar(NamedTuple):
    """A simple object, measured."""

    ends: np.ndarray
    width: float
    observed: float
    """The share of its two long sides that the contour shows."""

    @property
    def length(self) -> float:
        return float(np.hypot(*(self.ends[1] - self.ends[0])))

    @property
    def corners(self) -> np.ndarray:
        across = (self.ends[1] - self.ends[0])[::-1] * (-1, 1) * self.width / (2 * self.length)
        return np.concatenate([self.ends - across, self.ends[::-1] + across])


def identify_fibers(
    outlines: Outlines, settings: PublishedSettings, pixel_size_um: float | None = None
) -> FiberFindings:
    """The outlines are those of `follow_borders`. Every fiber found is straight."""
    bars = [bar for contours in objects_of(outlines) for bar in constituents(contours, settings.epsilon_px)]
    return FiberFindings(fibers=[_fiber(bar, outlines.region, pixel_size_um) for bar in bars], region=outlines.region)


def constituents(contours: list[np.ndarray], epsilon_px: float) -> list[Bar]:
    """The fibers in one object, which is given as its outer contour and those of its holes."""
    corner = contours[0].min(axis=0)
    contours = [contour - corner for contour in contours]
    polygons = [approximate(contour, epsilon_px) for contour in contours]
    if (count := sum(map(len, polygons))) > MOST_EDGES:
        raise FrameError(f"an object has {count:,} edges, and mst-som takes {MOST_EDGES}")
    if len(polygons) == 1 and is_convex(polygons[0]):
        bars = [measure_convex(contours[0])]
    else:
        mask = np.ones(contours[0].max(axis=0)[::-1].astype(int) + 1, np.uint8)
        cv2.fillPoly(mask, [contour.astype(np.int32) for contour in contours], 0)
        outside = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        whole = ComplexObject(np.concatenate([edges_of(polygon) for polygon in polygons]), outside, epsilon_px)
        bars = [measure_parallelogram(edges) for edges in take_apart(whole)]
    bars = [bar._replace(ends=bar.ends + corner) for bar in bars if bar.length >= LEAST_ASPECT * bar.width]
    return [bars[index] for index in without_redundant([bar.corners for bar in bars])]


def measure_convex(contour: np.ndarray) -> Bar:
    """Contours run through the outermost pixels' centres, so an object is one pixel longer and wider than they are."""
    middle = contour.mean(axis=0)
    along = np.linalg.svd(contour - middle, full_matrices=False)[2][0]
    places = (contour - middle) @ along
    ends = middle + np.outer([places.min() - 0.5, places.max() + 0.5], along)
    return Bar(ends, signed_area(contour) / float(np.ptp(places)) + 1, 1.0)


def measure_parallelogram(edges: np.ndarray) -> Bar:
    """The axis runs midway between the two sides, as far as either shows."""
    runs = edges[:, 1] - edges[:, 0]
    lengths, onward = np.hypot(*runs.T), runs @ runs[0] > 0
    along = np.where(onward, 1, -1) @ runs
    along /= np.hypot(*along)
    across = along[::-1] * (-1, 1)
    left, right = (np.average(edges[side].mean(axis=1) @ across, weights=lengths[side]) for side in (onward, ~onward))
    places = edges @ along
    ends = np.outer([places.min() - 0.5, places.max() + 0.5], along) + across * (left + right) / 2
    return Bar(ends, float(abs(right - left)) + 1, min(float(lengths.sum() / (2 * np.ptp(places))), 1.0))


def _fiber(bar: Bar, region: Region, pixel_size_um: float | None) -> Fiber:
    x, y, width, height = region
    clear = np.minimum(bar.corners, np.subtract((width - 1, height - 1), bar.corners)).min(axis=1) > RIM_PX
    (start_x, start_y), (end_x, end_y) = np.add(bar.ends, (x, y)).tolist()
    return Fiber(
        centerline=[(start_x, start_y), (end_x, end_y)],
        length_px=bar.length,
        diameter_px=bar.width,
        length_um=pixel_size_um and bar.length * pixel_size_um,
        diameter_um=pixel_size_um and bar.width * pixel_size_um,
        orientation_deg=float(np.degrees(np.arctan2(start_y - end_y, end_x - start_x)) + 180) % 180,
        ends_in_field=int((clear[:2] & clear[:1:-1]).sum()),
        confidence=bar.observed,
    )

"""The part of a frame that is counted: its region, less what is excluded."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from pickapart.records.frame import Region, Ring
from pickapart.records.result import Result

ON_BORDER_PX = 1  # a ring along the region's border may run through its last pixels, or just outside them


class CountedArea(NamedTuple):
    region: Region
    excluded: list[Ring]
    """What lies inside an odd number of these is left out."""

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.region or (0, 0, 0, 0), [ring for ring in result.excluded or () if len(ring) > 2])

    @property
    def area_px(self) -> float:
        """Along each row of pixels, what is excluded starts at one crossing of a ring and stops at the next."""
        x, y, width, height = self.region
        if not self.excluded:
            return width * height
        starts, ends = self._edges()
        first, last = (
            np.clip(np.ceil(bound(starts[:, 1], ends[:, 1])), y, y + height).astype(int)
            for bound in (np.minimum, np.maximum)
        )
        counts = last - first
        edge = np.repeat(np.arange(len(starts)), counts)
        rows = first[edge] + np.arange(len(edge)) - (counts.cumsum() - counts)[edge]
        run, rise = (ends - starts)[edge].T
        crossings = np.clip(starts[edge, 0] + (rows - starts[edge, 1]) * run / rise, x - 0.5, x + width - 0.5)
        crossings = crossings[np.lexsort((crossings, rows))]
        return max(width * height - float(np.sum(crossings[1::2] - crossings[::2])), 0)

    @property
    def border_px(self) -> float:
        """A ring adds to the border where it runs through the region, and takes its place where it runs along it."""
        x, y, width, height = self.region
        if not self.excluded:
            return 2 * (width + height)
        low, high = np.array((x, y)) - 0.5, np.array((x + width, y + height)) - 0.5
        starts, ends = (np.clip(points, low, high) for points in self._edges())
        along = (np.maximum(starts, ends) <= low + ON_BORDER_PX) | (np.minimum(starts, ends) >= high - ON_BORDER_PX)
        lengths = np.hypot(*(ends - starts).T)
        return max(2 * (width + height) + float(np.where(along.any(axis=1), -lengths, lengths).sum()), 0)

    def depths_px(self, points: np.ndarray) -> np.ndarray:
        """How far inside each of (n, 2) points lies; negative for one outside."""
        x, y, width, height = self.region
        depths = np.minimum(points - (x, y), (x + width - 1, y + height - 1) - points).min(axis=1)
        if not self.excluded:
            return depths
        rings = [np.array(ring, np.float32) for ring in self.excluded]
        inside = np.array([[cv2.pointPolygonTest(ring, point, True) for ring in rings] for point in points.tolist()])
        return np.minimum(depths, np.where((inside > 0).sum(axis=1) % 2, -1, 1) * abs(inside).min(axis=1))

    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        rings = [np.array(ring, float) for ring in self.excluded]
        return np.concatenate(rings), np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])

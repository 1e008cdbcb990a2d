"""A pick for each part of a frame."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from pickapart.picking.grips import catalogue_of
from pickapart.picking.survey import IS_ABOVE, PLACED, TOUCHES, Evidence, survey
from pickapart.records.outlines import CELL, Outlines
from pickapart.records.parts import Part
from pickapart.records.picking import Pick
from pickapart.records.shape import Shape

_NO_MATTER = np.zeros((0, 0), np.uint8)
_REPORTED = ["x", "y", "clearance", "in_view", "is_whole", "touches_unknown"]


class Picker:
    """Threads may share one. `border` runs around what the camera sees, where that is less than the frame."""

    def __init__(
        self, shapes: Mapping[str, Shape], gripper_px: float | None = None, border: np.ndarray | None = None
    ) -> None:
        self._indices = {name: index for index, name in enumerate(shapes)}
        self._catalogue, self._gripper_px, self._view = catalogue_of(list(shapes.values())), gripper_px, border

    def warm(self) -> None:
        points = np.zeros((0, 2), np.float32)
        scene = Evidence(
            points, points, np.zeros(0, np.float32), np.zeros(1, np.int32), _NO_MATTER, _NO_MATTER, np.zeros((0, 2))
        )
        survey(self._catalogue, np.zeros((0, 7)), scene, np.zeros(0, PLACED), np.zeros((4, 0, 0), np.int32))

    def add_picks(self, parts: Sequence[Part], outlines: Outlines) -> list[Part]:
        """The parts that were found in these outlines, in the same order."""
        if not parts:
            return []
        left, top, _, _ = outlines.region
        placed, pairs = self._survey(parts, outlines)
        touches: list[list[int]] = [[] for _ in parts]
        above: list[list[int]] = [[] for _ in parts]
        below: list[list[int]] = [[] for _ in parts]
        for one, other in zip(*(indices.tolist() for indices in pairs[TOUCHES].nonzero()), strict=True):
            touches[one].append(other)
            if pairs[IS_ABOVE, one, other]:
                above[one].append(other)
                below[other].append(one)
        picks = [
            Pick(
                x=round(x + left, 3),
                y=round(y + top, 3),
                rank=0,
                free=bool(in_view and is_whole and not touches_unknown) and touches[one] == above[one],
                in_view=bool(in_view),
                touches=tuple(touches[one]),
                above=tuple(above[one]),
                below=tuple(below[one]),
                touches_unknown=bool(touches_unknown),
                clearance_px=round(clearance, 1),
                room=None if self._gripper_px is None else clearance >= self._gripper_px / 2,
            )
            for one, (x, y, clearance, in_view, is_whole, touches_unknown) in enumerate(placed[_REPORTED].tolist())
        ]
        for rank, one in enumerate(sorted(range(len(parts)), key=lambda one: _drawbacks(picks[one])), 1):
            picks[one] = replace(picks[one], rank=rank)
        return [replace(part, pick=pick) for part, pick in zip(parts, picks, strict=True)]

    def _survey(self, parts: Sequence[Part], outlines: Outlines) -> tuple[np.ndarray, np.ndarray]:
        left, top, width, height = outlines.region
        poses = np.array([(*part.transform[0], *part.transform[1], self._indices[part.model]) for part in parts], float)
        if left or top:
            poses[:, [2, 5]] -= left, top
        if self._view is None:
            border = np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)], float)
        else:
            border = self._view - (left, top)
        matter = _NO_MATTER if outlines.matter is None else outlines.matter
        edges = np.zeros((height // CELL + 1, width // CELL + 1), np.uint8)
        placed, pairs = np.zeros(len(parts), PLACED), np.zeros((4, len(parts), len(parts)), np.int32)
        survey(
            self._catalogue,
            poses,
            Evidence(outlines.points, outlines.normals, outlines.contrast, outlines.starts, matter, edges, border),
            placed,
            pairs,
        )
        return placed, pairs


def _drawbacks(pick: Pick) -> tuple[float, ...]:
    in_the_way = len(pick.touches) - len(pick.above) + pick.touches_unknown
    return not pick.ready, not pick.free, not pick.in_view, len(pick.below), in_the_way, -pick.clearance_px

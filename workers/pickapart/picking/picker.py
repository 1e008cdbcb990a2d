"""A pick for each part of a frame."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from pickapart.config.grips import Tool
from pickapart.picking.fingers import Surroundings, closing_deg
from pickapart.picking.grips import NO_TOOL, teach_holds
from pickapart.picking.lookups import PLACED, Evidence
from pickapart.picking.survey import IS_ABOVE, TOUCHES, survey
from pickapart.records.outlines import CELL, Outlines
from pickapart.records.parts import Part
from pickapart.records.picking import Pick
from pickapart.records.shape import Shape
from pickapart.segmentation.parts.outlining import outline_parts

LEAST_MARKS_PX = 100  # of edges within a part: round an object 30 px across. Glare on real parts gives up to 70
_NO_MATTER = np.zeros((0, 0), np.uint8)
_REPORTED = ["x", "y", "clearance", "in_view", "is_whole", "touches_unknown", "marks", "reach"]


class Picker:
    """Threads may share one.

    `border` runs around what the camera sees, where that is less than the frame. `pictures` are those that the shapes
    were taught from: marks that they show on a part are not taken for something that lies on it.
    """

    def __init__(
        self,
        shapes: Mapping[str, Shape],
        tools: Mapping[str, Tool] | None = None,
        border: np.ndarray | None = None,
        pictures: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._indices = {name: index for index, name in enumerate(shapes)}
        own_tools = [(tools or {}).get(name, NO_TOOL) for name in shapes]
        holds, self._catalogue = teach_holds(list(shapes.values()), own_tools)
        self._holds = dict(zip(shapes, holds, strict=True))
        self._shapes, self._border = shapes, border
        self._own_marks = {name: self._marks_in(picture, name) for name, picture in (pictures or {}).items()}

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
        poses = [(*part.transform[0], *part.transform[1], self._indices[part.model]) for part in parts]
        placed, pairs = self._survey(np.array(poses, float), outlines)
        touches: list[list[int]] = [[] for _ in parts]
        above: list[list[int]] = [[] for _ in parts]
        below: list[list[int]] = [[] for _ in parts]
        for one, other in zip(*(indices.tolist() for indices in pairs[TOUCHES].nonzero()), strict=True):
            touches[one].append(other)
            if pairs[IS_ABOVE, one, other]:
                above[one].append(other)
                below[other].append(one)
        picks, surroundings = [], Surroundings(parts, self._shapes, outlines, self._border)
        for one, found in enumerate(placed[_REPORTED].tolist()):
            x, y, clearance, in_view, is_whole, touches_unknown, marks, reach = found
            tool, grip, fits, jaws = self._holds[parts[one].model]
            if fits and tool.cup:
                fits = 2 * grip.radius_px * parts[one].scale >= tool.cup
            room = fits and clearance >= (tool.body or 0) / 2
            if room and jaws and clearance < jaws.reach:
                room = surroundings.are_clear(one, (x + left, y + top), jaws)
            overlaid = marks > LEAST_MARKS_PX and marks > 2 * self._own_marks.get(parts[one].model, 0)
            touches_unknown = touches_unknown or overlaid
            pick = Pick(
                x=round(x + left, 3),
                y=round(y + top, 3),
                rank=0,
                free=bool(in_view and is_whole and not touches_unknown) and touches[one] == above[one],
                in_view=bool(in_view),
                touches=tuple(touches[one]),
                above=tuple(above[one]),
                below=tuple(below[one]),
                touches_unknown=bool(touches_unknown),
                overlaid=overlaid,
                clearance_px=round(clearance, 1),
                room=room,
                fits=fits,
                fingers_deg=closing_deg(jaws, parts[one]) if jaws else None,
                reach_px=round(reach, 1),
                symmetry=self._shapes[parts[one].model].symmetry,
            )
            picks.append(pick)
        return ranked([replace(part, pick=pick) for part, pick in zip(parts, picks, strict=True)])

    def _marks_in(self, picture: np.ndarray, model: str) -> float:
        as_taught = np.array([(1, 0, 0, 0, 1, 0, self._indices[model])], float)
        return float(self._survey(as_taught, outline_parts(picture))[0]["marks"][0])

    def _survey(self, poses: np.ndarray, outlines: Outlines) -> tuple[np.ndarray, np.ndarray]:
        left, top, width, height = outlines.region
        if left or top:
            poses[:, [2, 5]] -= left, top
        if self._border is None:
            border = np.array([(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)], float)
        else:
            border = self._border - (left, top)
        matter = _NO_MATTER if outlines.matter is None else outlines.matter
        edges = np.zeros((height // CELL + 1, width // CELL + 1), np.uint8)
        placed, pairs = np.zeros(len(poses), PLACED), np.zeros((4, len(poses), len(poses)), np.int32)
        survey(
            self._catalogue,
            poses,
            Evidence(outlines.points, outlines.normals, outlines.contrast, outlines.starts, matter, edges, border),
            placed,
            pairs,
        )
        return placed, pairs


def ranked(parts: list[Part]) -> list[Part]:
    """In the same order, with each pick's rank as its inspection, if it has one, now gives it."""
    result = list(parts)
    for rank, (one, part) in enumerate(sorted(enumerate(parts), key=lambda each: _drawbacks(each[1])), 1):
        result[one] = replace(part, pick=part.pick and replace(part.pick, rank=rank))
    return result


def _drawbacks(part: Part) -> tuple[float, ...]:
    pick, verdict = part.pick, part.inspection and part.inspection.verdict
    assert pick is not None
    in_the_way = len(pick.touches) - len(pick.above) + pick.touches_unknown
    hindrances = not pick.free, not pick.in_view, len(pick.below), in_the_way, -pick.clearance_px
    return verdict == "bad", not pick.ready, verdict == "unsure", *hindrances

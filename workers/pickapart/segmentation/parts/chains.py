"""Edge chains end to end in flat arrays, as kernels fill them."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from pickapart.kernels.lean import entry, tiny
from pickapart.records.outlines import Outlines


class Chains(NamedTuple):
    """The arrays of `Outlines`, with room to spare."""

    points: np.ndarray
    normals: np.ndarray
    contrast: np.ndarray
    starts: np.ndarray
    closed: np.ndarray

    def first(self, count: int) -> dict[str, Any]:
        """The fields of so many chains."""
        end = self.starts[count]
        ends = end, end, end, count + 1, count
        return {name: array[:end] for name, array, end in zip(self._fields, self, ends, strict=True)}


def room_for(points: int) -> Chains:
    starts = np.empty(points + 1, np.int32)
    starts[0] = 0
    pairs = np.empty((2, points, 2), np.float32)
    return Chains(pairs[0], pairs[1], np.empty(points, np.float32), starts, np.empty(points, bool))


def keep_points(outlines: Outlines, kept: np.ndarray) -> Outlines:
    """With its chains cut wherever a point is not `kept`."""
    rest = room_for(len(kept))
    whole = Chains(outlines.points, outlines.normals, outlines.contrast, outlines.starts, outlines.closed)
    return msgspec.structs.replace(outlines, **rest.first(_copy_runs(whole, kept, rest)))


def joined(pieces: list[Outlines]) -> Outlines:
    """The first, with the chains of all."""
    if len(pieces) == 1:
        return pieces[0]
    names = ("points", "normals", "contrast", "closed")
    arrays = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    starts = [pieces[0].starts]
    for before, piece in enumerate(pieces[1:], 1):
        starts.append(piece.starts[1:] + sum(len(each.points) for each in pieces[:before]))
    return msgspec.structs.replace(pieces[0], starts=np.concatenate(starts), **arrays)


@tiny
def put_point(chains: Chains, place: int, edges: np.ndarray, row: int) -> None:
    """From a row of x, y, normal and contrast."""
    chains.points[place, 0], chains.points[place, 1] = edges[row, 0], edges[row, 1]
    chains.normals[place, 0], chains.normals[place, 1] = edges[row, 2], edges[row, 3]
    chains.contrast[place] = edges[row, 4]


@entry
def _copy_runs(whole: Chains, kept: np.ndarray, rest: Chains) -> int:
    count = end = 0
    for chain in range(len(whole.closed)):
        first, last = whole.starts[chain], whole.starts[chain + 1] - 1
        for point in range(first, last + 1):
            if not kept[point]:
                continue
            for axis in range(2):
                rest.points[end, axis], rest.normals[end, axis] = whole.points[point, axis], whole.normals[point, axis]
            rest.contrast[end] = whole.contrast[point]
            end += 1
            if point == last or not kept[point + 1]:
                rest.closed[count] = whole.closed[chain] and end - rest.starts[count] > last - first
                count += 1
                rest.starts[count] = end
    return count

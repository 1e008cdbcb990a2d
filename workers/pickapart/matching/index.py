"""A k-d tree of all the models' stretches, one tree a level, so that a look-up grows far slower than the catalogue."""

from typing import NamedTuple

import numpy as np

from pickapart.geometry.vectors import Record
from pickapart.kernels.lean import inner, tiny, trailing_zeros
from pickapart.matching.stretches import TERMS, UNIT_RAD

MOST_HITS, HITS_A_FACE = 16, 3
"""A look-up gives so many entries, or fewer where there are few faces to mistake a stretch for."""
LEAF = 64
"""Entries in a leaf: one for each bit of a word."""
MOST_LEAVES = 48
"""A look-up reads no more leaves than this, the likeliest first."""
NOISE = 0.07 / UNIT_RAD
NOISE_SHARE = 0.14
"""Two signatures of one stretch differ by at most `NOISE` plus this share of its bend."""
SAME_PLACE = 0.04
"""Stretches of one model whose middles are within so many samples, for each px of length, propose one pose."""

NODE = np.dtype([("first", "i4"), ("end", "i4"), ("term", "i4"), ("cut", "f4"), ("child", "i4")], align=True)
"""Entries `first` to `end`. Those whose `term` is under `cut` are in node `child` (0 in a leaf), the rest next."""
ENTRY = np.dtype([*[(name, "i2") for name in ("x", "y", "axis_x", "axis_y")], ("middle", "u2"), ("face", "u2")])
"""A stretch in few bytes, since a thousand models have millions. `middle` counts from its face's first sample."""
STEPS = 32_000
"""Of an entry's centre and axis, in its face's radius."""
HIT = np.dtype(
    [("centre", "c8"), ("axis", "c8"), ("entry", "i4"), ("face", "i4"), ("middle", "i4"), ("distance", "f4")],
    align=True,
)
PENDING = np.dtype([("node", "i4"), ("bound", "f4")], align=True)


class Index(NamedTuple):
    nodes: np.ndarray
    """Node n is the root of level n."""
    entries: np.ndarray
    terms: np.ndarray
    """(leaves, TERMS, LEAF) int8, so that a leaf's distances are found all at once. Leaf n starts at entry n × LEAF."""
    faces: np.ndarray
    """The catalogue's."""


class Lookup(NamedTuple):
    """Room for one look-up."""

    hits: np.ndarray
    pending: np.ndarray


def new_lookup(faces: int) -> Lookup:
    return Lookup(np.empty(min(HITS_A_FACE * max(faces, 2), MOST_HITS), HIT), np.empty(64, PENDING))


class IndexBuilder:
    """Takes the stretches of one face after another. It sorts them in place, as they are most of a catalogue's size."""

    def __init__(self) -> None:
        self._entries, self._terms, self._levels = bytearray(), bytearray(), bytearray()

    def add(self, face: int, radius: float, stretches: np.ndarray, signatures: np.ndarray) -> None:
        entries = np.empty(len(stretches), ENTRY)
        for prefix, name in ("", "centre"), ("axis_", "axis"):
            steps = np.rint(signatures[name] * (STEPS / radius))
            entries[f"{prefix}x"], entries[f"{prefix}y"] = steps.real, steps.imag
        entries["middle"], entries["face"] = stretches["middle"], face
        self._append(entries, np.rint(signatures["terms"]), stretches["level"])

    def finish(self, faces: np.ndarray) -> tuple[Index, list[int]]:
        """The index, and the levels that it has stretches of."""
        counts = [self._levels.count(level) for level in range(max(self._levels, default=0) + 1)]
        blanks = np.repeat(range(len(counts)), np.negative(counts) % LEAF)  # which fill each level's last leaf
        self._append(np.zeros(len(blanks), ENTRY), np.zeros((len(blanks), TERMS)), blanks)
        entries, terms = np.frombuffer(self._entries, ENTRY), np.frombuffer(self._terms, np.int8).reshape(-1, TERMS)
        order, spans, first = np.empty(len(entries), np.int32), [], 0
        for level, count in enumerate(counts):
            own = np.flatnonzero(np.frombuffer(self._levels, np.uint8) == level)
            order[first : first + len(own)] = own
            spans.append((first, first + count))
            first += len(own)
        nodes = _grow_trees(spans, order, terms)
        for column in (*(entries[name] for name in ENTRY.names or ()), *terms.T):
            column[:] = column[order]
        leaves = terms.reshape(-1, TERMS, LEAF)
        for leaf in leaves:
            leaf[:] = leaf.reshape(LEAF, TERMS).T.copy()
        return Index(nodes, entries, leaves, faces), np.flatnonzero(counts).tolist()

    def _append(self, entries: np.ndarray, terms: np.ndarray, levels: np.ndarray) -> None:
        self._entries += entries.tobytes()
        self._terms += terms.astype(np.int8).tobytes()
        self._levels += levels.astype(np.uint8).tobytes()


def _grow_trees(roots: list[tuple[int, int]], order: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The nodes. Each root's span of `order` is sorted into its leaves."""
    spans = np.empty((2 * (len(order) // LEAF + len(roots)), 2), np.int32)
    spans[: len(roots)], count = roots, len(roots)
    nodes, number = np.zeros(len(spans), NODE), 0
    while number < count:
        first, end = spans[number].tolist()
        nodes[number] = first, end, 0, 0.0, 0
        if end - first > LEAF:
            own, half = order[first:end], ((end - first) // LEAF + 1) // 2 * LEAF
            term = int(terms[own[:: len(own) // LEAF]].var(axis=0).argmax())
            own[:] = own[terms[own, term].argpartition(half)]
            nodes[number] = first, end, term, terms[own[half], term], count
            spans[count : count + 2] = (first, first + half), (first + half, end)
            count += 2
        number += 1
    return nodes[:count]


@inner
def look_up(index: Index, stretch: Record, signature: Record, bend: float, lookup: Lookup) -> int:
    """Fill `lookup.hits` with the entries most like a stretch, best first and one a place. Returns how many."""
    hits, pending = lookup
    reach = (NOISE + NOISE_SHARE * bend) ** 2
    pending[0].node, pending[0].bound = stretch.level, 0.0
    count, waiting, leaves = 0, 1, 0
    while waiting and leaves < MOST_LEAVES:
        waiting -= 1
        node, bound = index.nodes[pending[waiting].node], pending[waiting].bound
        if bound > reach:
            continue
        while node.child:
            beyond = signature.terms[node.term] - node.cut
            pending[waiting].node, pending[waiting].bound = node.child + (beyond < 0), bound + beyond * beyond
            waiting += 1
            node = index.nodes[node.child + (beyond >= 0)]
        leaves += 1
        if node.end == node.first:
            continue
        leaf = index.terms[node.first // LEAF]
        near = _within(leaf, signature, np.float32(reach)) & ~(-2 << (node.end - node.first - 1))
        while near:
            place, near = trailing_zeros(near), near & (near - 1)
            distance = float(_distance(leaf, place, signature))
            if distance < reach:
                count = _keep(hits, count, index.entries, node.first + place, distance, stretch.length)
                reach = hits[count - 1].distance if count == len(hits) else reach
    for rank in range(count):
        hit, entry, face = hits[rank], index.entries[hits[rank].entry], index.faces[hits[rank].face]
        step = face.radius / STEPS
        hit.centre, hit.axis = (
            complex(entry.x * step, entry.y * step),
            complex(entry.axis_x * step, entry.axis_y * step),
        )
        hit.middle += face.first
    return count


@tiny
def _distance(leaf: np.ndarray, place: int, signature: Record) -> np.float32:
    """Squared."""
    total = np.float32(0)
    for term in range(TERMS):
        difference = np.float32(leaf[term, place]) - signature.terms[term]
        total += difference * difference
    return total


@inner
def _within(leaf: np.ndarray, signature: Record, reach: np.float32) -> int:
    """A bit for each entry that is within reach."""
    near = 0
    for place in range(leaf.shape[1]):
        near |= int(_distance(leaf, place, signature) < reach) << place
    return near


@tiny
def _keep(hits: np.ndarray, count: int, entries: np.ndarray, entry: int, distance: float, length: float) -> int:
    """Put an entry in its rank, instead of a worse one of the same place or else of the worst."""
    face, slot = entries[entry].face, 0
    while slot < count and (
        hits[slot].face != face or abs(hits[slot].middle - np.int32(entries[entry].middle)) > SAME_PLACE * length + 1
    ):
        slot += 1
    if slot < count and hits[slot].distance <= distance:
        return count
    slot = min(slot, len(hits) - 1)
    count = max(count, slot + 1)
    while slot and hits[slot - 1].distance > distance:
        hits[slot] = hits[slot - 1]
        slot -= 1
    hit = hits[slot]
    hit.entry, hit.face, hit.middle, hit.distance = entry, face, entries[entry].middle, distance
    return count

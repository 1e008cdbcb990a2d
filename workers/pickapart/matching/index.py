"""A k-d tree of all the models' stretches, one tree a level, so that a look-up grows far slower than the catalogue."""

from typing import NamedTuple

import numpy as np

from pickapart.matching.compiled import inner
from pickapart.matching.stretches import TERMS, UNIT_RAD

LEAF = 32
MOST_LEAVES = 96
"""A look-up reads no more leaves than this, the likeliest first."""
NOISE = 0.07 / UNIT_RAD
NOISE_SHARE = 0.14
"""Two signatures of one stretch differ by at most `NOISE` plus this share of its bend."""
SAME_PLACE = 0.2
"""Stretches of one model whose middles are within this share of their length propose the same pose."""

NODE = np.dtype([("first", "i4"), ("end", "i4"), ("term", "i4"), ("cut", "f4"), ("child", "i4")], align=True)
"""Entries `first` to `end`. Those whose `term` is under `cut` are in node `child`, the rest in the next; 0 in a leaf."""
ENTRY = np.dtype([("centre", "c8"), ("axis", "c8"), ("middle", "i4"), ("face", "i4")], align=True)
HIT = np.dtype([("entry", "i4"), ("face", "i4"), ("middle", "i4"), ("distance", "f4")], align=True)
PENDING = np.dtype([("node", "i4"), ("bound", "f4")], align=True)


class Index(NamedTuple):
    nodes: np.ndarray
    """Node n is the root of level n."""
    entries: np.ndarray
    signatures: np.ndarray


def build_index(levels: list[tuple[np.ndarray, np.ndarray]]) -> Index:
    """From each level's entries and signatures."""
    entries, signatures = (np.concatenate(arrays) for arrays in zip(*levels, strict=True))
    order = np.arange(len(entries), dtype=np.int32)
    ends = np.cumsum([0, *(len(level) for level, _ in levels)]).tolist()
    spans, nodes = list(zip(ends, ends[1:], strict=False)), []  # noqa: RUF007
    for first, end in spans:  # which grows as nodes are split
        if end - first <= LEAF:
            nodes.append((first, end, 0, 0.0, 0))
            continue
        own, half = order[first:end], (end - first) // 2
        sample = signatures[own[:: len(own) // LEAF]].astype(np.float32)
        term = int(((sample - sample[0]) ** 2).sum(axis=0).argmax())
        own[:] = own[signatures[own, term].argpartition(half)]
        nodes.append((first, end, term, signatures[own[half], term], len(spans)))
        spans += [(first, first + half), (first + half, end)]
    return Index(np.array(nodes, NODE), entries[order], signatures[order])


@inner
def nearest(
    index: Index, level: int, signature: np.ndarray, same_place: float, hits: np.ndarray, pending: np.ndarray
) -> int:
    """Fill `hits` with the entries most like a signature, best first, one a place on a model. Returns how many."""
    bend = 0.0
    for term in range(TERMS):
        bend += float(signature[term]) ** 2
    reach = (NOISE + NOISE_SHARE * bend**0.5) ** 2
    pending[0].node, pending[0].bound = level, 0.0
    count, waiting, leaves = 0, 1, 0
    while waiting and leaves < MOST_LEAVES:
        waiting -= 1
        node, bound = index.nodes[pending[waiting].node], pending[waiting].bound
        if bound > reach:
            continue
        while node.child:
            beyond = signature[node.term] - node.cut
            pending[waiting].node, pending[waiting].bound = node.child + (beyond < 0), max(bound, beyond * beyond)
            waiting += 1
            node = index.nodes[node.child + (beyond >= 0)]
        leaves += 1
        for entry in range(node.first, node.end):
            distance = np.float32(0)
            for term in range(TERMS):
                difference = np.float32(index.signatures[entry, term]) - np.float32(signature[term])
                distance += difference * difference
            if distance >= reach:
                continue
            face, middle, slot = index.entries[entry].face, index.entries[entry].middle, 0
            while slot < count and (hits[slot].face != face or abs(hits[slot].middle - middle) > same_place):
                slot += 1
            if slot < count and hits[slot].distance <= distance:
                continue
            slot = min(slot, len(hits) - 1)
            count = max(count, slot + 1)
            while slot and hits[slot - 1].distance > distance:
                hits[slot] = hits[slot - 1]
                slot -= 1
            hits[slot].entry, hits[slot].face, hits[slot].middle, hits[slot].distance = entry, face, middle, distance
            if count == len(hits):
                reach = hits[count - 1].distance
    return count

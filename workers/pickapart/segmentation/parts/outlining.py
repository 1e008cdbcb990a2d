"""A conveyor frame as outlines, under back light or front light.

The ground is fitted, and the two-Gaussian threshold of what is left marks matter. Matter of one grey is a silhouette,
and its border is all that it shows. Any other matter may show one part on another, so every edge in it is traced.
"""

import cv2
import msgspec
import numpy as np

from pickapart.config.matching import MatchSettings
from pickapart.geometry.regions import region_in
from pickapart.images.grey import as_grey
from pickapart.images.levels import as_bytes
from pickapart.kernels.lean import entry
from pickapart.records.errors import FrameError
from pickapart.records.outlines import CELL, Outlines
from pickapart.segmentation.heap import warm_heap
from pickapart.segmentation.parts.chains import joined, keep_points
from pickapart.segmentation.parts.edges import trace_edges, warm_edges
from pickapart.segmentation.parts.faint import faint_matter
from pickapart.segmentation.parts.ground import Ground, fit_ground
from pickapart.segmentation.parts.relief import FAINTEST, Relief, relief_of
from pickapart.segmentation.parts.silhouettes import trace_silhouettes

MOST_POINTS = 1_000_000
"""Edge points in a frame. A full 20-megapixel frame of parts has a fifth of that."""
MOST_SILHOUETTE_SPREAD = 0.06
"""The deviation within matter of one grey, noise aside, as a share of its contrast."""
SILHOUETTE_LEVEL = 0.45
"""Where a silhouette's mask is cut, from the ground (0) to the matter (1): a little low, to keep thin limbs."""
FAINT_SHADOW, DEEP_SHADOW = 0.3, 0.5
"""Among bright parts, what takes the second share of the ground's light is matter, or the first if it is broad."""
EDGE_SIGNIFICANCE = 3.5
"""An edge's gradient is at least so many times the deviation that noise gives one."""
ROUGH_FAINTEST = 0.025
"""Of the usual contrast, on a patterned ground: one dark part on another shows no more."""
LEAST_CHAIN_POINTS, LEAST_CHAIN_WEIGHT = 6, 10.0
"""A chain has so many points, and their contrasts add up to so many significant steps. Noise makes no such chain."""
LEAST_PATTERN_POINTS = 500
_CORE = np.ones((5, 5), np.uint8)


def outline_parts(pixels: np.ndarray, settings: MatchSettings | None = None) -> Outlines:
    """The edges of the objects in a grey or colour frame, and where its ground shows. The border is no edge."""
    pixels = as_grey(pixels)
    region = region_in(pixels.shape, settings.region if settings else None)
    x, y, width, height = region
    pixels, gain = as_bytes(pixels[y : y + height, x : x + width])
    outlines = _outline(pixels)
    if len(outlines.points) > MOST_POINTS:
        raise FrameError(f"the frame has {len(outlines.points):,} edge points, and the limit is {MOST_POINTS:,}")
    return msgspec.structs.replace(
        outlines, region=region, contrast=outlines.contrast / np.float32(gain), noise=outlines.noise / gain
    )


def warm_outlines() -> None:
    warm_edges()
    warm_heap()
    square = outline_parts(np.pad(np.full((16, 16), 255, np.uint8), 24))
    keep_points(square, square.contrast > 0)


def _outline(pixels: np.ndarray) -> Outlines:
    rows, columns = (max(side // CELL, 1) for side in pixels.shape)
    cells = cv2.resize(pixels[: rows * CELL, : columns * CELL], (columns, rows), interpolation=cv2.INTER_AREA)
    ground = fit_ground(cells)
    relief = relief_of(cells, ground)
    usual = relief.beyond(relief.threshold)
    opposite = relief.beyond(-max(FAINT_SHADOW * ground.mean * relief.bright, 1.25 * relief.threshold))
    mixed = cv2.countNonZero(opposite) > 0
    if mixed and relief.bright:
        opposite &= cv2.morphologyEx(opposite, cv2.MORPH_OPEN, _CORE) | relief.beyond(-DEEP_SHADOW * ground.mean)
    matter = usual | opposite if mixed else usual
    if not ground.rough and (faint_things := faint_matter(pixels, ground, relief, matter)):
        usual, opposite, mixed = usual | faint_things.usual, opposite | faint_things.opposite, True
        relief, matter = relief._replace(threshold=faint_things.threshold), usual | opposite
    core = cv2.erode(matter, _CORE)
    layered = ground.rough or _is_uneven(cells, core, relief, ground)
    if layered:
        faint = max(ground.deviation, FAINTEST * relief.contrast)
        belt = relief.between(-2 * faint, faint) & ~matter
    else:
        if cv2.countNonZero(core):
            _cut_halfway(cells.ravel(), ground.level.ravel(), cv2.mean(cells, core)[0], relief.bright, usual.ravel())
        matter = usual | opposite if mixed else usual
        belt = ~matter
    if ground.rough:
        edges = trace_edges(pixels, 1.0, EDGE_SIGNIFICANCE, LEAST_CHAIN_POINTS, ROUGH_FAINTEST * relief.contrast)
        pieces = [_without_noise(edges)]
    else:
        pieces = [trace_silhouettes(pixels, usual, CELL, relief.threshold, relief.bright)]
        if mixed:
            pieces.append(trace_silhouettes(pixels, opposite, CELL, relief.threshold, not relief.bright))
        if layered:
            inner = trace_edges(cells, 0.7, EDGE_SIGNIFICANCE, LEAST_CHAIN_POINTS, FAINTEST * relief.contrast, core)
            pieces.append(msgspec.structs.replace(inner, points=inner.points * CELL + np.float32((CELL - 1) / 2)))
    return msgspec.structs.replace(
        joined(pieces),
        noise=CELL * ground.deviation,
        bright=relief.bright,
        layered=layered,
        patterned=ground.rough,
        belt=np.packbits(belt, axis=1),
        matter=None if ground.rough and _is_pattern(pieces[0].points, matter) else np.packbits(matter, axis=1),
    )


@entry
def _cut_halfway(cells: np.ndarray, ground: np.ndarray, grey: float, bright: bool, mask: np.ndarray) -> None:
    """Clear the cells that are not halfway to the matter's own grey, which holds under any shading of the ground."""
    share, rest = np.float32(1 - SILHOUETTE_LEVEL), np.float32(SILHOUETTE_LEVEL * grey)
    for cell in range(len(mask)):
        cut = np.rint(share * np.float32(ground[cell]) + rest)
        mask[cell] *= np.float32(cells[cell]) > cut if bright else np.float32(cells[cell]) < cut


def _without_noise(edges: Outlines) -> Outlines:
    weights = np.add.reduceat(edges.contrast, edges.starts[:-1]) if len(edges.closed) else np.zeros(0)
    return keep_points(
        edges, np.repeat(weights > LEAST_CHAIN_WEIGHT * EDGE_SIGNIFICANCE * edges.noise, np.diff(edges.starts))
    )


def _is_uneven(image: np.ndarray, core: np.ndarray, relief: Relief, ground: Ground) -> bool:
    """Whether the matter in the mask `core` is of more than one grey, the narrow gaps in it aside."""
    solid = (cv2.dilate if relief.bright else cv2.erode)(image, _CORE[:3, :3])
    return cv2.meanStdDev(solid, mask=core)[1].item() > MOST_SILHOUETTE_SPREAD * relief.contrast + ground.deviation


def _is_pattern(points: np.ndarray, matter: np.ndarray) -> bool:
    """Whether most edges lie away from all that was taken for matter."""
    columns, rows = (points[:: len(points) // LEAST_PATTERN_POINTS + 1] / CELL).astype(np.intp).T
    apart = np.count_nonzero(cv2.dilate(matter, _CORE)[rows, columns] == 0) / max(len(rows), 1)
    return bool(apart > 0.5 and apart * len(points) > LEAST_PATTERN_POINTS)

"""What the frame shows around each part that was found.

Each part's outline is walked as its pose predicts it, and then the edges that lie on no outline:

            /  /           a strange edge that runs into the outline: something unknown touches the part
      =====/  /======x==   at each step: does an edge show here, running this way? Is this within another part?
          the part

Where two parts overlap, the upper one's outline shows within the lower one, and the lower one's does not show.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pickapart.kernels import kernel
from pickapart.picking.grips import SAMPLE_STEP_PX, STEPS_A_CELL, Catalogue
from pickapart.records.outlines import CELL

SLACK_PX = 3.0  # real parts differ from their model by this much
TOUCH_PX = 2.0  # blur closes a narrower gap
SHADOW_PX = 6.0  # beyond the slack: an edge that keeps this near a part is taken for its shadow or its side
JUNCTION_PX = 3.0  # beyond the slack: a traced edge stops this short of one that it meets
FAINT = 0.4  # of the contrast of the parts' outlines: a fainter edge is the belt's own, unless it borders matter
LONGEST_GAP_PX = 10.0  # of outline that may fail to show, at a sharp corner or in glare, on a part that is free
BORDER_PX = 2.0  # a part nearer the border may have something on it that the frame does not show
DIRECTIONS = 8  # in half a turn
FAR = 1e9

PLACED = np.dtype(
    [(name, np.float64) for name in ("x", "y", "clearance", "reach", "scale", "slack", "step_px")]
    + [(name, np.float64) for name in ("ux", "uy", "u0", "vx", "vy", "v0")]
    + [(name, np.int64) for name in ("first_cell", "columns", "rows", "in_view", "is_whole", "touches_unknown")]
)
"""A part in the frame. (x, y) is its pick point, and u and v lead from the frame to the cells of its model's map."""

TOUCHES, WITHIN, SHOWN_WITHIN, IS_ABOVE = range(4)
"""The layers of `pairs`: for parts i and j, how many of i's samples are near j, in j, and in j and showing."""


class Evidence(NamedTuple):
    """The frame. All is relative to the corner of the region that was segmented."""

    points: np.ndarray
    normals: np.ndarray
    contrast: np.ndarray
    starts: np.ndarray
    matter: np.ndarray
    """Packed bits, a cell each. Empty where the ground cannot be told from objects."""
    edges: np.ndarray
    """uint8 zeros, a cell each, to be filled with a bit for each direction in which an edge runs there."""
    border: np.ndarray
    """(n, 2): a polygon around what the camera sees."""


@kernel
def survey(catalogue: Catalogue, poses: np.ndarray, scene: Evidence, parts: np.ndarray, pairs: np.ndarray) -> None:
    """Fills `parts` (PLACED) and `pairs` (4, n, n), both zeros. A pose is a transform and its model's index."""
    edges, distances = scene.edges, catalogue.distances
    for index in range(len(scene.points)):
        row, column = _cell(scene.points[index, 1]), _cell(scene.points[index, 0])
        if 0 <= row < edges.shape[0] and 0 <= column < edges.shape[1]:
            edges[row, column] |= _direction(scene.normals[index, 0], scene.normals[index, 1])
    for one in range(len(parts)):
        _place(parts[one], catalogue.models[int(poses[one, 6])], poses[one], scene.border)
    for one in range(len(parts)):
        _walk(one, catalogue, poses[one], scene, parts, pairs)
    for one in range(len(parts)):
        for other in range(len(parts)):
            shown, hidden = pairs[SHOWN_WITHIN, one, other], pairs[WITHIN, one, other] - pairs[SHOWN_WITHIN, one, other]
            is_other_hidden = 3 * pairs[SHOWN_WITHIN, other, one] <= pairs[WITHIN, other, one]
            pairs[IS_ABOVE, one, other] = shown >= 3 and shown > hidden and is_other_hidden
    for one in range(len(parts)):
        for other in range(len(parts)):
            if other != one and not pairs[IS_ABOVE, one, other]:
                _keep_clear_of_part(parts[one], parts[other], catalogue, poses[other])
    _mind_strangers(scene, parts, distances)


@kernel
def _cell(coordinate: float) -> int:
    return math.floor((coordinate + 0.5) / CELL)


@kernel
def _direction(x: float, y: float) -> int:
    """The bit for a normal, whichever way along it points. x / (|x| + |y|) stands in for the angle."""
    share = x / (abs(x) + abs(y) + 1e-9)
    return 1 << (int((1 + (share if y > 0 else -share)) * (DIRECTIONS / 2) + 0.5) % DIRECTIONS)


@kernel
def _edges_at(edges: np.ndarray, x: float, y: float) -> int:
    row, column = _cell(y), _cell(x)
    return edges[row, column] if 0 <= row < edges.shape[0] and 0 <= column < edges.shape[1] else 0


@kernel
def _is_matter(matter: np.ndarray, x: float, y: float) -> bool:
    row, column = _cell(y), _cell(x)
    is_known = 0 <= row < matter.shape[0] and 0 <= column < 8 * matter.shape[1]
    return is_known and matter[row, column >> 3] & (128 >> (column & 7)) != 0


@kernel
def _distance(part: Any, distances: np.ndarray, x: float, y: float) -> float:
    """From a part's outline in the frame's pixels, negative on the part. Only short ones are exact."""
    column, row = part.ux * x + part.uy * y + part.u0, part.vx * x + part.vy * y + part.v0
    if not (0 <= column < part.columns and 0 <= row < part.rows):
        return FAR
    return distances[part.first_cell + int(row) * part.columns + int(column)] * part.step_px


@kernel
def _depth_in(border: np.ndarray, x: float, y: float) -> float:
    """The distance from a polygon's border, or 0 outside it."""
    least, is_inside = FAR, False
    for corner in range(len(border)):
        start_x, start_y = border[corner - 1, 0] - x, border[corner - 1, 1] - y
        run, rise = border[corner, 0] - x - start_x, border[corner, 1] - y - start_y
        share = min(max(-(start_x * run + start_y * rise) / (run * run + rise * rise), 0.0), 1.0)
        least = min(least, (start_x + share * run) ** 2 + (start_y + share * rise) ** 2)
        is_inside ^= (start_y > 0) != (start_y + rise > 0) and start_x - start_y * run / rise > 0
    return math.sqrt(least) if is_inside else 0.0


@kernel
def _posed(pose: np.ndarray, x: float, y: float) -> tuple[float, float]:
    return pose[0] * x + pose[1] * y + pose[2], pose[3] * x + pose[4] * y + pose[5]


@kernel
def _place(part: Any, model: Any, pose: np.ndarray, border: np.ndarray) -> None:
    determinant = pose[0] * pose[4] - pose[1] * pose[3]
    scale, gain = math.sqrt(abs(determinant)), 1 / (determinant * model.cell_px)
    left, top = _posed(pose, model.left, model.top)
    part.ux, part.uy, part.vx, part.vy = gain * pose[4], -gain * pose[1], -gain * pose[3], gain * pose[0]
    part.u0, part.v0 = 0.5 - part.ux * left - part.uy * top, 0.5 - part.vx * left - part.vy * top
    part.first_cell, part.columns, part.rows = model.first_cell, model.columns, model.rows
    part.scale, part.step_px = scale, scale * model.cell_px / STEPS_A_CELL
    part.slack, part.reach = SLACK_PX + scale * (model.cell_px - 1), scale * model.reach
    part.x, part.y = _posed(pose, model.pick_x, model.pick_y)
    part.clearance = _depth_in(border, part.x, part.y)


@kernel
def _walk(
    one: int, catalogue: Catalogue, pose: np.ndarray, scene: Evidence, parts: np.ndarray, pairs: np.ndarray
) -> None:
    part, model, samples = parts[one], catalogue.models[int(pose[6])], catalogue.samples
    distances, edges, matter, border = catalogue.distances, scene.edges, scene.matter, scene.border
    near, neighbours = np.empty(len(parts), np.int64), 0
    for other in range(len(parts)):
        span = part.reach + parts[other].reach + TOUCH_PX
        near[neighbours] = other
        neighbours += other != one and (parts[other].x - part.x) ** 2 + (parts[other].y - part.y) ** 2 < span**2
    part.in_view = part.is_whole = True
    gap_px = 0.0
    for index in range(model.first_sample, model.end_sample):
        x, y = _posed(pose, float(samples[index, 0]), float(samples[index, 1]))
        out_x = (pose[0] * samples[index, 2] + pose[1] * samples[index, 3]) / part.scale
        out_y = (pose[3] * samples[index, 2] + pose[4] * samples[index, 3]) / part.scale
        if (x - part.x) ** 2 + (y - part.y) ** 2 > max(part.clearance - BORDER_PX, 0.0) ** 2 and part.in_view:
            part.in_view = _depth_in(border, x, y) > BORDER_PX
        bit = _direction(out_x, out_y)
        parallel = bit | bit << 1 | bit >> 1 | bit << (DIRECTIONS - 1) | bit >> (DIRECTIONS - 1)
        is_shown, offset = _edges_at(edges, x, y) & parallel != 0, 1.0
        while not is_shown and offset <= part.slack + 0.5:
            outer = _edges_at(edges, x + offset * out_x, y + offset * out_y)
            is_shown = (outer | _edges_at(edges, x - offset * out_x, y - offset * out_y)) & parallel != 0
            offset += 1.0
        is_there = is_shown
        if not is_shown and _is_matter(matter, x - part.slack * out_x, y - part.slack * out_y):
            # A dark part's edge can fade into its own shadow. The matter must then end soon after it.
            reach = part.slack + SHADOW_PX
            is_there = not _is_matter(matter, x + reach * out_x, y + reach * out_y)
        gap_px = 0.0 if is_there else gap_px + SAMPLE_STEP_PX * part.scale
        part.is_whole &= gap_px <= LONGEST_GAP_PX
        for nth in range(neighbours):
            other = near[nth]
            distance = _distance(parts[other], distances, x, y)
            if distance < TOUCH_PX:
                pairs[TOUCHES, one, other] = pairs[TOUCHES, other, one] = 1
                pairs[WITHIN, one, other] += distance < -part.slack
                pairs[SHOWN_WITHIN, one, other] += is_shown and distance < -part.slack


@kernel
def _keep_clear_of_part(part: Any, other: Any, catalogue: Catalogue, pose: np.ndarray) -> None:
    if (other.x - part.x) ** 2 + (other.y - part.y) ** 2 > (part.clearance + other.reach) ** 2:
        return
    model, samples = catalogue.models[int(pose[6])], catalogue.samples
    least = part.clearance**2 if _distance(other, catalogue.distances, part.x, part.y) > 0 else 0.0
    for index in range(model.first_sample, model.end_sample, 2):
        x, y = _posed(pose, float(samples[index, 0]), float(samples[index, 1]))
        least = min(least, (x - part.x) ** 2 + (y - part.y) ** 2)
    part.clearance = math.sqrt(least)


@kernel
def _mind_strangers(scene: Evidence, parts: np.ndarray, distances: np.ndarray) -> None:
    """Edges that lie on no part's outline. They limit the clearance, and touch a part that they run into."""
    points, normals, starts, matter = scene.points, scene.normals, scene.starts, scene.matter
    is_strange, owner = np.empty(len(points), np.bool_), 0
    outline_contrast = outline_points = 0.0
    for index in range(len(points)):
        x, y = float(points[index, 0]), float(points[index, 1])
        is_strange[index] = True
        for _ in range(len(parts)):  # from the part that had the last point, which nearly always has this one
            if abs(_distance(parts[owner], distances, x, y)) <= parts[owner].slack + 1:
                is_strange[index] = False
                outline_contrast, outline_points = outline_contrast + scene.contrast[index], outline_points + 1
                break
            owner = owner + 1 if owner + 1 < len(parts) else 0
    for chain in range(len(starts) - 1):
        first = starts[chain] + 0
        for end in range(starts[chain], starts[chain + 1] + 1):
            if end < starts[chain + 1] and is_strange[end]:
                continue
            solid = 0
            for index in range(first, end):
                x, y = float(points[index, 0]), float(points[index, 1])
                is_strong = scene.contrast[index] * outline_points > FAINT * outline_contrast
                across_x, across_y = CELL * float(normals[index, 0]), CELL * float(normals[index, 1])
                ahead, behind = (
                    _is_matter(matter, x + across_x, y + across_y),
                    _is_matter(matter, x - across_x, y - across_y),
                )
                solid += is_strong or ahead != behind
            if 2 * solid > end - first:
                for part in parts:
                    _mind_stretch(part, distances, points, first, end)
            first = end + 1


@kernel
def _mind_stretch(part: Any, distances: np.ndarray, points: np.ndarray, first: int, end: int) -> None:
    nearest, farthest, least = FAR, -FAR, part.clearance**2
    for index in range(first, end):
        x, y = float(points[index, 0]), float(points[index, 1])
        distance = _distance(part, distances, x, y)
        if distance > 0:
            least, farthest = min(least, (x - part.x) ** 2 + (y - part.y) ** 2), max(farthest, distance)
            nearest = min(nearest, distance) if index == first or index == end - 1 else nearest
    if farthest > part.slack + SHADOW_PX:
        part.clearance = math.sqrt(least)
        part.touches_unknown |= nearest <= part.slack + JUNCTION_PX

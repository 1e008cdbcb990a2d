"""Where the frame shows each edge of a model, and the pose that fits those edges best.

A probe reads the frame along its normal, and takes the steepest step that runs the model's way:

      ground      │ offset │
    ──────────────┐        ╎            It looks within the tolerance first. If nothing is there it looks further,
                  └────────●──▶ in      and asks whether bare ground lies beyond the edge that it finds.
"""

import math
from typing import Any

import numpy as np

from pickapart.geometry.vectors import Record, cross, dot, times, unit
from pickapart.inspection.datum import at_true_size, fit_pose
from pickapart.inspection.edges import FADED_LINES, FAR_LINES, LINES, find_edge, grey_of
from pickapart.inspection.readings import (
    BEYOND,
    BLIND,
    COVERED,
    CROWDED,
    EMPTY,
    HIDDEN,
    JOINED,
    SHADED,
    SHORT,
    WITHIN,
    Gauge,
    Room,
    placed,
    turned,
)
from pickapart.kernels.lean import entry, inner, tiny

GLANCE_PX: Any = np.int64(1)
"""Most edges are plain and this near to their place, so a short look comes first."""
SPARE_PX = 2
"""A probe first looks this much further than the tolerance."""
LEAST_NEAR_SLOPE, LEAST_FAR_SLOPE, LEAST_FADED_SLOPE = 0.22, 0.35, 0.1
"""As shares of what the model leads one to expect: for an edge in its place; for one that makes a flaw; and for one in
its place, on a part that is dim there, if nothing speaks for a flaw."""
FIRM_SLOPE, STRONGER = 0.6, 1.3
"""An edge in its place with less than the first share yields to one that is so many times as steep."""
TEXTURE_SLOPES, PLAIN_SLOPES = 2.2, 1.6
"""Times the ground's texture: how steep an edge must be to make a flaw by itself, and to stand out at all."""
CLEAR_OF_BLUR_PX = 3.0
BARE_SHARE, SHADOW_SHARE = 0.4, 0.75
"""A grey is the ground's if it has less than the first share of the part's contrast; or for a dark part, whose shadow
is dark too, the second."""
QUIET_SHARE = 0.04
"""On a ground whose texture is under this share of the contrast, a probe one pixel wide is exact enough."""
ROUGH_STRIDE = 4


@entry
def measure(image: np.ndarray, gauge: Gauge, cover: np.ndarray, room: Room) -> None:
    """Fill `room`, whose fit comes with a rough pose. `cover` is for each probe, and then for each spot."""
    fit, near = room.fit[0], int(gauge.tolerance + 0.5) + SPARE_PX
    fit.turn = unit(fit.zoom)
    _take_levels(image, gauge, cover, fit)
    for _ in range(4):
        _read(image, gauge, cover, room, np.int64(ROUGH_STRIDE), near + 1)
        if fit_pose(gauge, room, float(near + 1), np.int64(ROUGH_STRIDE)) < 0.5:
            break
    _take_levels(image, gauge, cover, fit)
    _read(image, gauge, cover, room, np.int64(1), near)
    fit_pose(gauge, room, gauge.tolerance, np.int64(1))
    at_true_size(gauge, room)
    fit.within, fit.deviation, last = 0, 0.0, 0.0
    for number in range(len(gauge.probes)):
        probe, reading = gauge.probes[number], room.readings[number]
        if cover[number] != COVERED:
            # A part of the wrong size has that one flaw, so its other edges are judged at its own size.
            by_size = reading.deviation * (fit.resized <= gauge.tolerance)
            is_firm = probe.is_mark or reading.slope > FIRM_SLOPE * abs(probe.step * fit.gain)
            if not (_is_within(gauge, probe, reading, by_size) and is_firm):
                _judge(image, gauge, probe, reading, room, cover[number], by_size)
        # One probe alone may have met a speck.
        here = abs(reading.deviation) if reading.state == WITHIN else 0.0
        fit.within += reading.state == WITHIN
        fit.deviation, last = max(fit.deviation, min(here, last)), here
    fit.bare_spots = 0
    for number in range(len(gauge.spots)):
        if cover[len(gauge.probes) + number] != COVERED:
            spot = gauge.spots[number]
            room.is_bare[number] = _is_bare(image, placed(fit, spot.at), fit, spot.contrast / gauge.contrast)
            fit.bare_spots += room.is_bare[number]


@inner
def _take_levels(image: np.ndarray, gauge: Gauge, cover: np.ndarray, fit: Record) -> None:
    """The greys of the ground and the part; and a first gain, with its sign, from the step across the edges."""
    steps = squares = grounds = texture = outer = body = spots = 1e-9
    for number in range(0, len(gauge.probes), ROUGH_STRIDE):
        probe = gauge.probes[number]
        if cover[number] != COVERED:
            at, normal = placed(fit, probe.at), turned(fit, probe.normal)
            outside = grey_of(image, at + times(normal, CLEAR_OF_BLUR_PX))
            steps += probe.step * (outside - grey_of(image, at - times(normal, probe.inset)))
            squares += probe.step**2
            if not probe.is_mark:
                further = at + times(normal, 2 * CLEAR_OF_BLUR_PX)
                rise = abs(grey_of(image, further + normal) - grey_of(image, further - normal))
                # Other edges may lie there, so the mean is of logarithms.
                grounds, texture, outer = grounds + outside, texture + math.log(2 * rise + 1), outer + 1
    fit.gain, fit.ground, fit.texture = fit.gain or steps / squares, grounds / outer, math.exp(texture / outer)
    for number in range(0, len(gauge.spots), len(gauge.spots) // 100 + 1):
        share = gauge.spots[number].contrast / gauge.contrast * (cover[len(gauge.probes) + number] != COVERED)
        body += share * (grey_of(image, placed(fit, gauge.spots[number].at)) - fit.ground)
        spots += share * share
    fit.body = fit.ground + (body / spots if spots > 1 else fit.gain * gauge.contrast)


@inner
def _is_bare(image: np.ndarray, at: complex, fit: Record, share: float) -> bool:
    """`share` is the part's contrast there, over its usual one."""
    contrast = (fit.body - fit.ground) * share
    return (grey_of(image, at) - fit.ground) * contrast < (BARE_SHARE if contrast > 0 else SHADOW_SHARE) * contrast**2


@inner
def _read(image: np.ndarray, gauge: Gauge, cover: np.ndarray, room: Room, stride: np.int64, reach: int) -> None:
    fit, slopes, steps = room.fit[0], 0.0, 0.0
    glance = np.int64(1) if fit.texture < QUIET_SHARE * abs(fit.body - fit.ground) else LINES
    for number in range(0, len(gauge.probes), stride):
        probe, reading = gauge.probes[number], room.readings[number]
        at, normal, step = placed(fit, probe.at), turned(fit, probe.normal), probe.step * fit.gain
        reading.normal, reading.lever = normal, complex(dot(at - fit.shift, normal), cross(at - fit.shift, normal))
        reading.state, reading.slope = HIDDEN, 0.0
        if cover[number] != COVERED:
            offset, slope = find_edge(image, at, normal, FIRM_SLOPE * step, GLANCE_PX, glance, room.profile)
            if not slope:
                offset, slope = find_edge(image, at, normal, LEAST_NEAR_SLOPE * step, reach, LINES, room.profile)
            reading.offset, reading.slope = offset, slope
            slopes, steps = slopes + slope, steps + abs(probe.step) * (slope > 0)
    fit.gain = math.copysign(slopes / steps, fit.gain) if steps else fit.gain


@inner
def _judge(
    image: np.ndarray, gauge: Gauge, probe: Record, reading: Record, room: Room, cover: np.uint8, by_size: float
) -> None:
    """Of a probe that has no plain edge within the tolerance."""
    fit = room.fit[0]
    at, normal, step = placed(fit, probe.at), turned(fit, probe.normal), probe.step * fit.gain
    offset, slope = reading.offset, reading.slope * (reading.state == WITHIN)
    if not probe.is_mark:
        # A weak edge in the right place may be a shadow's, or the belt's, and yields to a plainly stronger one.
        least = max(LEAST_FAR_SLOPE * abs(step), TEXTURE_SLOPES * fit.texture, STRONGER * slope)
        start, reach = 0, gauge.reach
        if slope and probe.inset > 2 and _is_bare(image, at + times(normal, offset - probe.inset), fit, 1.0):
            # With no matter just inside it, it yields to any plain edge further in.
            reach, least = gauge.reach // 2, max(LEAST_FAR_SLOPE * abs(step), PLAIN_SLOPES * fit.texture)
            start = -reach - int(CLEAR_OF_BLUR_PX)
        reading.offset, reading.slope = find_edge(
            image, at + times(normal, start), normal, math.copysign(least, step), reach, FAR_LINES, room.profile
        )
        reading.offset += start
        if _is_within(gauge, probe, reading, by_size):
            return
        if reading.slope and _is_bare(image, at + times(normal, reading.offset + 2), fit, 1.0):
            # Between its place and the edge there must be what the flaw implies. Else it is some other edge.
            is_bare = _is_bare(image, at + times(normal, reading.offset / 2), fit, 1.0)
            is_short = reading.deviation < 0
            if is_bare == is_short or abs(reading.offset) < CLEAR_OF_BLUR_PX:
                reading.state = BLIND if cover > CROWDED * is_short else SHORT if is_short else BEYOND
                return
    if slope:
        reading.offset, reading.slope = offset, slope
        _is_within(gauge, probe, reading, by_size)
        return
    reach = int(gauge.tolerance) + 3 * SPARE_PX
    reading.offset, reading.slope = find_edge(
        image, at, normal, LEAST_FADED_SLOPE * step, reach, FADED_LINES, room.profile
    )
    would_show = LEAST_NEAR_SLOPE * abs(step) > PLAIN_SLOPES * fit.texture
    is_empty = probe.is_mark or (would_show and _is_bare(image, at - times(normal, probe.inset), fit, 1.0))
    is_joined = not _is_bare(image, at + times(normal, CLEAR_OF_BLUR_PX), fit, 1.0)
    is_trusted = reading.slope > (LEAST_NEAR_SLOPE * abs(step) if is_joined else fit.texture)
    if not is_trusted or not _is_within(gauge, probe, reading, by_size):
        reading.state = JOINED if is_joined and not is_empty else EMPTY if is_empty and cover < SHADED else BLIND


@tiny
def _is_within(gauge: Gauge, probe: Record, reading: Record, by_size: float) -> bool:
    """It sets the reading's deviation, and its state."""
    deviation = reading.offset + by_size
    reading.deviation = math.copysign(max(abs(deviation) - probe.slack, 0.0), deviation)
    reading.state = WITHIN if reading.slope and abs(reading.deviation) <= gauge.tolerance else BLIND
    return reading.state == WITHIN


@entry
def measure_hole(probes: np.ndarray, readings: np.ndarray, scale: float) -> tuple[int, float, complex, complex]:
    """How many probes found its edge; its area over the taught one's; and its middle as seen, and as taught."""
    count, area, taught_area, middle, taught_middle, last, last_taught = 0, -1e-9, -1e-9, 0j, 0j, 0j, 0j
    for step in range(2 * len(probes)):  # the first round leaves the ring's last points
        probe, reading = probes[step % len(probes)], readings[step % len(probes)]
        if reading.state <= SHORT:
            at = probe.at + times(probe.normal, reading.offset / scale)
            if step >= len(probes):
                count, area, taught_area = count + 1, area + cross(last, at), taught_area + cross(last_taught, probe.at)
                middle += times(last + at, cross(last, at) / 3)
                taught_middle += times(last_taught + probe.at, cross(last_taught, probe.at) / 3)
            last, last_taught = at, probe.at
    return count, abs(area / taught_area), times(middle, 1 / area), times(taught_middle, 1 / taught_area)


@entry
def look_up(
    canvas: np.ndarray, points: np.ndarray, fit: np.ndarray, corner: complex, cell_px: float, out: np.ndarray
) -> None:
    """The cells of a canvas on which a model's points lie, or the nearest ones."""
    for number in range(len(points)):
        at = times(placed(fit[0], points[number]) - corner, 1 / cell_px)
        row, column = int(at.imag + 0.5), int(at.real + 0.5)
        out[number] = canvas[min(max(row, 0), len(canvas) - 1), min(max(column, 0), canvas.shape[1] - 1)]

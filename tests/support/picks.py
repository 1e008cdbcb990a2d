"""Simulated truth as the parts that a perfect matcher would report, and the truth about what lies on what."""

import numpy as np
import shapely

from pickapart.geometry.poses import as_transform, transform_points
from pickapart.records.parts import Part
from pickapart.records.shape import Shape
from pickapart.simulation.belt import Placement
from pickapart.simulation.belt.models import SCRAP


def as_part(truth):
    pose = {name: getattr(truth, name) for name in ("model", "x", "y", "angle_deg", "scale", "flipped")}
    return Part(**pose, transform=as_transform(truth.transform), coverage=truth.visible, confidence=1.0)


def polygon_of(truth):
    return shapely.make_valid(shapely.Polygon(truth.rings[0], truth.rings[1:]))


def lying_on(truth, scene, least_px=6.0):
    """The things that cover more of it than a pixel or two."""
    above = [other for other in scene.parts + scene.scrap if other.layer > truth.layer]
    return [other for other in above if polygon_of(other).intersection(polygon_of(truth)).area > least_px]


def is_alone(truth, scene, gap_px=12.0):
    """Well within the frame, and well apart from all else."""
    polygon, (rows, columns) = polygon_of(truth), scene.pixels.shape
    others = [other for other in scene.parts + scene.scrap if other is not truth]
    is_within = shapely.box(4, 4, columns - 5, rows - 5).contains(polygon)
    return is_within and all(polygon.distance(polygon_of(other)) > gap_px for other in others)


def wire_across(placement, width_px, angle_deg):
    """A strip of scrap over a point of a placed part's outline, long enough to cross all of it."""
    ring = np.array([(0, 0), (400, 0), (400, width_px), (0, width_px)], float)
    shape, x, y, angle, *_ = placement
    turn = np.radians(angle)
    over = transform_points(
        [[np.cos(turn), np.sin(turn), x], [-np.sin(turn), np.cos(turn), y]], shape.rings[0][0] - shape.centroid
    )
    return Placement(
        Shape(name=SCRAP, rings=[ring], centroid=(200, width_px / 2)), *(0.7 * over + 0.3 * np.array([x, y])), angle_deg
    )

"""Whole set-ups drawn at random, far more varied than any one line: parts, their look, the light and the belt."""

from typing import NamedTuple

import cv2
import numpy as np

from pickapart.records.shape import Shape
from pickapart.simulation.belt.faces import face_of
from pickapart.simulation.belt.heaps import Mix, reach, scatter
from pickapart.simulation.belt.lighting import Look
from pickapart.simulation.belt.models import MARGIN_PX, catalogue, picture_of, pin
from pickapart.simulation.belt.scenes import Placement, Scene, draw_scene

KINDS = 42
"""The tools, and two look-alikes of each."""


class Studio(NamedTuple):
    shapes: dict[str, Shape]
    strangers: dict[str, Shape]
    """Parts that lie among them and are not taught."""
    faces: dict[str, np.ndarray]
    look: Look
    mix: Mix

    def pictures(self) -> dict[str, np.ndarray]:
        """Each taught part alone, in the pixels of its shape. Those with a face are photographed on the bare belt."""
        pictures = {name: picture_of(shape) for name, shape in self.shapes.items()}
        for name in self.faces.keys() & pictures.keys():
            alone = [Placement(self.shapes[name], *self.shapes[name].centroid, face=self.faces[name])]
            look = self.look._replace(clutter=0, streaks=0, wear_px=0, pattern=self.look.pattern / 2)
            pictures[name] = draw_scene(alone, pictures[name].shape[::-1], look).pixels
        return pictures

    def scene(self, seed: int, count: int = 7) -> Scene:
        rng = np.random.default_rng(seed)
        side = int(np.mean([reach(shape) for shape in self.shapes.values()]) * 6) + 4 * MARGIN_PX
        places = scatter(self.shapes, rng, count, (side, side), self.mix)
        for number in np.flatnonzero(rng.random(len(places)) < 0.2 * bool(self.strangers)):
            places[number] = places[number]._replace(shape=self.strangers[rng.choice(list(self.strangers))])
        if rng.random() < 0.3:  # the border cuts some
            places = [place._replace(x=place.x - side / 6) for place in places]
        places = [place._replace(face=self.faces.get(place.shape.name)) for place in places]
        wall = np.hypot(*self.look.wall_px) * rng.normal(0, 0.7, 2)
        scene = draw_scene(places, (side, side), self.look._replace(wall_px=tuple(wall)), seed)
        known = [part for part in scene.parts if part.model in self.shapes]
        swell = rng.choice([0, 0, rng.uniform(-1, 1)])  # exposure moves every edge towards the dark, or the bright
        swollen = (cv2.dilate if swell > 0 else cv2.erode)(scene.pixels, np.ones((3, 3), np.uint8))
        return Scene(
            cv2.addWeighted(scene.pixels, 1 - abs(swell), swollen, abs(swell), 0),
            known,
            scene.scrap + [part for part in scene.parts if part.model not in self.shapes],
        )


def random_studio(seed: int) -> Studio:
    """A third are back-lit, and nearly half photograph their parts with print, tones, height and highlights."""
    rng = np.random.default_rng([seed, 7])
    size, kind = (
        float(np.exp(rng.uniform(-0.8, 0.4))),
        rng.choice(["back", "front", "photographed"], p=[0.35, 0.2, 0.45]),
    )
    everything = list(catalogue(KINDS, size).values())
    order, count = (
        rng.permutation(KINDS),
        int(rng.choice([1, 1, 2, 4] if kind == "photographed" else [1, 1, 4, 14, 14, 30])),
    )
    shapes, strangers = (
        {everything[n].name: everything[n] for n in each}
        for each in (order[:count], order[count : count + rng.choice([0, 3])])
    )
    wear = size * rng.choice([0, 0, 1.5, 2.5])
    look = Look(kind != "back", rng.uniform(1, 5), rng.uniform(0.6, 1.3), wear, pattern=rng.choice([1, 3, 6, 8]))
    mix = Mix(
        int(rng.integers(4)),
        0.4 * (rng.random() < 0.4),
        (scale := rng.uniform(0.93, 1.02), scale + rng.choice([0, 0, 0.06])),
        rng.choice([0.2, 0.6, 0.9]),
    )
    ground = np.random.default_rng([seed, 8])
    look = look._replace(streaks=ground.choice([0, 0, 0, 8, 16]))
    if ground.random() < 0.1:
        shapes = {"pin": pin(ground.uniform(70, 180), ground.uniform(9, 22))}
        look = look._replace(streaks=ground.choice([0, 8, 16]), wear_px=min(look.wear_px, 1.5))
    if kind != "photographed":
        return Studio(shapes, strangers, {}, look, mix)
    look = look._replace(
        wear_px=size * rng.uniform(0.5, 4),
        pattern=rng.choice([0.5, 1.5, 4]),
        belt_grey=rng.uniform(30, 210),
        clutter=int(rng.choice([0, 0, 15, 120])),
        wall_px=tuple(size * rng.uniform(0, 4) * rng.normal(0, 1, 2).clip(-1.5, 1.5)),
        shadow=rng.uniform(0, 0.5),
        gloss=rng.choice([0, 40, 120]),
    )
    faces = {name: face_of(shape, rng, look.belt_grey) for name, shape in (shapes | strangers).items()}
    return Studio(shapes, strangers, faces, look, mix._replace(face_down=0, heaping=rng.choice([0, 0.2, 0.6])))

"""A drawn conveyor: a catalogue of parts, still scenes, an endless belt, and a score against their truth.

>>> shapes = catalogue()
>>> scene = random_scene(shapes, seed=1, count=4)
>>> score(PartFinder(pictures_of(shapes)).find(scene.pixels), scene).recall
"""

from pickapart.simulation.belt.heaps import Mix, random_scene
from pickapart.simulation.belt.lighting import BACK_LIT, FRONT_LIT, Look
from pickapart.simulation.belt.models import catalogue, picture_of, pictures_of, write_models
from pickapart.simulation.belt.moving import Belt
from pickapart.simulation.belt.scenes import Placement, Scene, TruePart, draw_scene
from pickapart.simulation.belt.scoring import Score, score

__all__ = [
    "BACK_LIT",
    "FRONT_LIT",
    "Belt",
    "Look",
    "Mix",
    "Placement",
    "Scene",
    "Score",
    "TruePart",
    "catalogue",
    "draw_scene",
    "picture_of",
    "pictures_of",
    "random_scene",
    "score",
    "write_models",
]

"""The drawn catalogue and a finder for it, made once for all the tests that need them."""

import functools

from pickapart.config.matching import MatchSettings
from pickapart.matching import PartFinder
from pickapart.simulation.belt import Score, catalogue, pictures_of, score

SHAPES = catalogue()
PICTURES = pictures_of(SHAPES)


@functools.cache
def finder(*names, **settings):
    """For the named models, or for all."""
    return PartFinder({name: PICTURES[name] for name in names or PICTURES}, MatchSettings(**settings))


def total_score(part_finder, scenes, tolerance_px=3):
    return sum((score(part_finder.find(scene.pixels), scene, tolerance_px) for scene in scenes), Score())

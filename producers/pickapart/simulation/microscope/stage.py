"""The picture while it is painted, and the lighting that all its objects share."""

from typing import NamedTuple

import numpy as np

from pickapart.simulation.camera import smooth_noise
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.specimens import Specimen

NO_FIBER = -1


class Stage(NamedTuple):
    """The levels so far, and the values that this field drew from its specimen's ranges."""

    light: np.ndarray
    uppermost: np.ndarray
    """For each pixel, the index of the fiber that shows there."""
    detector: np.ndarray
    """The unit vector towards the detector."""
    ground: float
    core: float
    rim_power: float
    """The higher, the narrower the rims."""
    shaded: float
    glow: float
    shadow: float
    square_ends: float
    """The share of fibers that were broken off square."""


def empty_stage(rng: np.random.Generator, specimen: Specimen) -> Stage:
    shape, ground, bearing = specimen.size[::-1], rng.uniform(*specimen.ground), rng.uniform(0, 2 * np.pi)
    uneven = rng.uniform(0.01, 0.12) * smooth_noise(rng, shape, rng.uniform(250, 700))
    mottle = log_uniform(rng, *specimen.mottle) * smooth_noise(rng, shape, log_uniform(rng, 2, 40))
    return Stage(
        light=(ground * (1 + uneven + mottle)).astype(np.float32),
        uppermost=np.full(shape, NO_FIBER, np.int32),
        detector=np.array([np.cos(bearing), np.sin(bearing)], np.float32),
        ground=ground,
        core=rng.uniform(*specimen.core),
        rim_power=log_uniform(rng, 1.6, 4.5),
        shaded=rng.uniform(*specimen.shaded),
        glow=rng.uniform(*specimen.glow),
        shadow=rng.uniform(*specimen.shadow),
        square_ends=rng.uniform(0.4, 1.3),
    )

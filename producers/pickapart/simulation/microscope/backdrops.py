"""Grounds that imitate no one specimen: clouds, stains, dust, rubble, flakes, folds, streaks and the rim of a dish.

Each painter adds to the light a pattern whose strong parts are about `strength` grey levels.
"""

from collections.abc import Callable

import cv2
import numpy as np

from pickapart.simulation.camera import smooth_noise
from pickapart.simulation.microscope.chance import grain, log_uniform, outline_of_grain, sign
from pickapart.simulation.microscope.stage import Stage

MOST_GRAINS_A_PIXEL = 0.006  # more would only cover one another


def fractal(rng: np.random.Generator, shape: tuple[int, ...], finest_px: float, coarsest_px: float) -> np.ndarray:
    """Noise of unit spread, summed over octaves whose weights follow a random power of their size."""
    sizes = finest_px * 2.0 ** np.arange(max(np.log2(coarsest_px / finest_px), 1))
    weights = sizes ** rng.uniform(0, 1.1)
    weights /= np.linalg.norm(weights)
    octaves = (
        float(weight) * smooth_noise(rng, (shape[0], shape[1]), size)
        for size, weight in zip(sizes, weights, strict=True)
    )
    return sum(octaves, np.zeros(shape, np.float32))


def _clouds(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    finest = log_uniform(rng, 1.5, 25)
    stage.light[:] += 0.4 * strength * fractal(rng, stage.light.shape, finest, finest * log_uniform(rng, 2, 40))


def _stains(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """Patches with soft or sharp shores, and a grain of their own."""
    shape = stage.light.shape
    depth = smooth_noise(rng, (shape[0], shape[1]), log_uniform(rng, 25, 160)) + rng.uniform(0.1, 0.6) * fractal(
        rng, shape, 4, 40
    )
    patches = np.clip((depth - rng.uniform(-0.3, 1.3)) * log_uniform(rng, 0.5, 12), 0, 1)
    stage.light[:] += (
        sign(rng) * strength * patches * (1 + rng.uniform(0, 0.4) * fractal(rng, shape, log_uniform(rng, 2, 6), 20))
    )


def _dust(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """Irregular specks of several sizes: the peaks of noise."""
    shape, direction = stage.light.shape, sign(rng)
    for _ in range(rng.integers(1, 4)):
        size = log_uniform(rng, 2.5, 14)
        peaks = smooth_noise(rng, (shape[0], shape[1]), size) + 0.3 * smooth_noise(rng, (shape[0], shape[1]), size / 2)
        specks = np.clip((peaks - rng.uniform(1.5, 3)) * log_uniform(rng, 0.7, 5), 0, 1)
        stage.light[:] += direction * strength * rng.uniform(0.4, 1.3) * specks


def _grains(rng: np.random.Generator, shape: tuple[int, ...], radii: tuple[float, float], cover: float) -> np.ndarray:
    """The number of the uppermost grain at each pixel, or 0. Small grains are commoner, and may lie in heaps."""
    most = int(MOST_GRAINS_A_PIXEL * shape[0] * shape[1])
    sizes = radii[0] * (1 - rng.random(most + 1) * (1 - (radii[0] / radii[1]) ** 1.5)) ** (-1 / 1.5)
    sizes = sizes[: np.searchsorted(np.cumsum(2.5 * sizes**2), cover * shape[0] * shape[1]) + 1]
    places = rng.uniform(0, shape[::-1], (len(sizes), 2))
    if rng.random() < 0.5:
        heaps = places[rng.integers(min(len(sizes), int(rng.integers(2, 14))), size=len(sizes))]
        places = heaps + rng.normal(0, 1, places.shape) * (radii[1] + log_uniform(rng, 5, 45))
    kinds = [outline_of_grain(rng) for _ in range(min(len(sizes), 10))]
    turns = np.exp(2j * np.pi * rng.random(len(sizes))) * sizes
    numbers = np.zeros(shape, np.int32)
    for number, (place, turn) in enumerate(zip(places.view(complex)[:, 0], turns, strict=True), 1):
        corners = (kinds[number % len(kinds)] * turn + place).view(float).reshape(-1, 2)
        cv2.fillPoly(numbers, [corners.astype(np.int32)], (number,))
    return numbers


def _rubble(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """Grains that lie on one another: flat as fallen leaves, or domed and rough."""
    smallest = log_uniform(rng, 2, 28)
    radii = smallest, smallest * log_uniform(rng, 1.3, 8)
    numbers = _grains(rng, stage.light.shape, radii, log_uniform(rng, 0.04, 2.5))
    within = (numbers == np.roll(numbers, 1, 0)) & (numbers == np.roll(numbers, 1, 1)) & (numbers > 0)
    inside = np.minimum(cv2.distanceTransform(within.view(np.uint8), cv2.DIST_L2, 3), radii[1])
    tiers = np.sqrt(np.arange(numbers.max() + 1, dtype=np.float32) / max(numbers.max(), 1)) * rng.uniform(0, 12)
    height = tiers[numbers] + (numbers > 0) * np.float32(rng.uniform(2, 6))
    if rng.random() < 0.6:
        height += np.sqrt(inside * log_uniform(rng, 0.3, 2) * smallest)
    if rng.random() < 0.6:
        height += (numbers > 0) * log_uniform(rng, 0.2, 4) * fractal(rng, numbers.shape, log_uniform(rng, 2, 8), 30)
    _light_relief(rng, stage, strength, numbers, height)


def _flakes(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """Large pieces whose faces are creased, stepped and strewn with crumbs."""
    shape = stage.light.shape
    numbers = _grains(rng, shape, (log_uniform(rng, 15, 80), 160), rng.uniform(0.15, 1))
    facets = _grains(rng, shape, (log_uniform(rng, 3, 25), 70), rng.uniform(0.3, 2))
    tilts = rng.normal(0, rng.uniform(0, 0.5), (3, facets.max() + 1)).astype(np.float32)
    y, x = (np.indices(shape, np.float32) - shape[0] / 2) / 12
    faces = 6 * tilts[0][facets] + tilts[1][facets] * x + tilts[2][facets] * y
    creases = np.abs(fractal(rng, shape, log_uniform(rng, 6, 25), 90)) * log_uniform(rng, 1, 14) * sign(rng)
    rough = log_uniform(rng, 0.1, 2) * fractal(rng, shape, 2.5, 12)
    _light_relief(rng, stage, strength, numbers, (numbers > 0) * (8 + 2 * (numbers % 4) + faces + creases + rough))


def _light_relief(
    rng: np.random.Generator, stage: Stage, strength: float, numbers: np.ndarray, height: np.ndarray
) -> None:
    """Slopes shine, those that face the detector most, and hollows are dark. Each grain has a grey of its own."""
    height = cv2.GaussianBlur(height.astype(np.float32), (0, 0), log_uniform(rng, 0.5, 1.6))
    down, rightward = np.gradient(height)
    steepness = np.sqrt(down**2 + rightward**2 + log_uniform(rng, 0.5, 2.5) ** 2)
    facing = -(rightward * stage.detector[0] + down * stage.detector[1]) / steepness
    shine = (1 - steepness.min() / steepness) * np.maximum(1 + rng.uniform(0, 1.5) * facing, 0)
    shine *= np.exp(rng.uniform(0, 0.7) * smooth_noise(rng, (len(height), height.shape[1]), log_uniform(rng, 6, 40)))
    reach = 2 * int(log_uniform(rng, 2, 14)) + 1
    raised = np.tanh((height - cv2.blur(cv2.blur(height, (reach, reach)), (reach, reach))) / 3)
    greys = rng.normal(rng.uniform(-0.2, 1), log_uniform(rng, 0.02, 0.5), numbers.max() + 1).astype(np.float32)
    greys[0] = 0
    shares = rng.uniform(0, 1, 3) * (rng.random(3) < 0.7)
    levels = cv2.GaussianBlur(greys[numbers], (0, 0), 0.6) + 1.3 * shares[0] * shine
    stage.light[:] += sign(rng, 0.8) * strength * (levels + 0.5 * shares[1] * facing + 0.7 * shares[2] * raised)


def _folds(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """Patches that are crumpled one way, as torn film or a cleaved grain is."""
    shape = stage.light.shape[0], stage.light.shape[1]
    across, (y, x) = log_uniform(rng, 4, 20), np.indices(shape, np.float32)
    places = (x + 1j * y) * np.complex64(np.exp(2j * np.pi * rng.random()))
    along = places.real / (across * rng.uniform(1.5, 4))
    aside = (places.imag + rng.uniform(3, 25) * smooth_noise(rng, shape, rng.uniform(50, 150))) / across
    height = grain(rng, along, aside) + rng.uniform(0.2, 0.6) * grain(rng, 2.5 * along, 2.5 * aside)
    height = cv2.GaussianBlur(height, (0, 0), across / 8)  # `grain` comes in steps
    patches = smooth_noise(rng, shape, log_uniform(rng, 70, 250)) + 0.15 * height > rng.uniform(-1, 0.8)
    _light_relief(
        rng, stage, strength, patches.astype(np.int32), patches * (6 + rng.uniform(0.1, 0.5) * across * height)
    )


def _rim(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """The edge of a dish, a hole or a film: a great arc, beyond which the ground is another."""
    rows, columns = stage.light.shape
    radius, (y, x) = log_uniform(rng, 120, 3000), np.indices((rows, columns), np.float32)
    middle = rng.uniform(0, (columns, rows)) + radius * stage.detector
    beyond = np.hypot(x - middle[0], y - middle[1]) - radius + log_uniform(rng, 0.1, 6) * fractal(rng, x.shape, 8, 120)
    soft, direction = log_uniform(rng, 0.5, 14), sign(rng)
    step = np.tanh(beyond / soft) / 2
    lip = rng.uniform(0, 1.2) * step * np.exp(-np.abs(beyond) / (soft + log_uniform(rng, 1, 20)))
    stage.light[:] += direction * strength * (1.3 * step + lip)


def _streaks(rng: np.random.Generator, stage: Stage, strength: float) -> None:
    """What charging draws along the scan."""
    rows, columns = stage.light.shape
    bands = smooth_noise(rng, (rows, columns), (log_uniform(rng, 1, 5), log_uniform(rng, 80, 900)))
    stage.light[:] += min(0.08 * strength, 3) * bands


BACKDROPS: dict[str, Callable[[np.random.Generator, Stage, float], None]] = {
    "clouds": _clouds,
    "stains": _stains,
    "rim": _rim,
    "flakes": _flakes,
    "rubble": _rubble,
    "folds": _folds,
    "dust": _dust,
    "streaks": _streaks,
}

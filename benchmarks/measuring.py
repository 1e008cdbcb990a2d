"""What the benchmarks share: frames through the product's own path on one thread."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

import cv2
import numpy as np

from pickapart.analysis.analyser import Analyser
from pickapart.config.recipe import Recipe
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture
from pickapart.records.result import Result
from pickapart.records.shape import Shape
from pickapart.simulation.belt import Scene, Score, picture_of, score


def parts_recipe(shapes: Mapping[str, Shape], method: str = "default") -> Recipe:
    files = {f"{name}.png": cv2.imencode(".png", picture_of(shape))[1].tobytes() for name, shape in shapes.items()}
    return Recipe(analysis="parts", method=method, models=files)


def analyse(analyser: Analyser, frames: Iterable[np.ndarray]) -> list[Result]:
    cv2.setNumThreads(1)
    analyser.warm()
    return [
        analyser.run(Picture(Frame(source="simulated", captured_at=datetime.now(UTC)), pixels)) for pixels in frames
    ]


def total_score(results: Iterable[Result], scenes: Iterable[Scene], tolerance_px: float) -> Score:
    pairs = zip(results, scenes, strict=True)
    return sum((score(result.parts or [], scene, tolerance_px) for result, scene in pairs), Score())


def median_ms(results: Iterable[Result]) -> float:
    return float(np.median([sum(result.timings_ms.values()) for result in results]))

"""The default matcher on labelled photographs that are spoilt as cameras spoil them, and on scenes without its parts.

FOLDER holds the sets, as `pickapart.simulation.belt.spots` describes them. The models are left as they are.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from measuring import analyse
from photographs import Trial, total
from processes import print_header, print_row

from pickapart.simulation.belt.spots import labelled_sets

MOST_PIXELS = 3_000_000
"""In larger frames, a few pixels of blur or noise would be no trial."""


def with_glint(greys: np.ndarray) -> np.ndarray:
    return cv2.circle(greys, (12, 12), 10, 255, cv2.FILLED)


def as_jpeg(greys: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", greys.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


SPOILINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Noise of 10 grey levels": lambda greys: greys + np.random.default_rng(1).normal(0, 10, greys.shape),
    "7 px of motion blur": lambda greys: cv2.blur(greys, (7, 1)),
    "JPEG at quality 20": lambda greys: as_jpeg(greys, 20),
    "Light that falls by 65% across the frame": lambda greys: greys * np.linspace(1, 0.35, greys.shape[1]),
    "A quarter of the exposure": lambda greys: greys / 4,
    "The same, with a glint": lambda greys: with_glint(greys / 4),
    "Haze that leaves a third of the contrast": lambda greys: greys / 3 + 120,
    "60% more exposure": lambda greys: greys * 1.6,
}


def f1_when(trial: Trial, spoil: Callable[[np.ndarray], np.ndarray]) -> float:
    frames = [np.clip(spoil(scene.pixels.astype(np.float32)), 0, 255).astype(np.uint8) for scene in trial.scenes]
    return total([each.parts or [] for each in analyse(trial.analyser, frames)], trial.labels, trial.pictures).f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    trials = [Trial(*each) for each in labelled_sets(parser.parse_args().folder)]
    trials = [trial for trial in trials if trial.scenes[0].pixels.size < MOST_PIXELS]
    print_header("Spoilt by", f"Mean F1 of {len(trials)} sets", "Worst")
    for name, spoil in SPOILINGS.items():
        f1s = {trial.name: f1_when(trial, spoil) for trial in trials}
        worst = min(f1s, key=f1s.__getitem__)
        print_row([name, f"{np.mean([*f1s.values()]):.3f}", f"{f1s[worst]:.2f}, {worst}"])
    results = [
        result
        for trial in trials
        for result in analyse(trial.analyser, [other.scenes[0].pixels for other in trials if other is not trial])
    ]
    chances = np.array([part.confidence for result in results for part in result.parts or []])
    print(f"\n{len(results)} searches in other sets' scenes: {len(chances)} finds, {(chances > 0.9).sum()} over 0.9")


if __name__ == "__main__":
    main()

"""The default matcher beside cv2.linemod on simulated scenes, for accuracy and time.

The first run installs opencv-contrib in an environment of its own.
"""

import argparse
from collections.abc import Mapping
from typing import NamedTuple

import linemod
import numpy as np
from linemod import Tuning
from measuring import analyse, median_ms, parts_recipe, total_score
from processes import print_header, print_row

from pickapart.analysis.analyser import Analyser
from pickapart.records.parts import Part
from pickapart.records.shape import Shape
from pickapart.simulation.belt import BACK_LIT, FRONT_LIT, Look, Mix, Scene, Score, catalogue, random_scene, score

SHAPES = catalogue()
TOLERANCE_PX = 8
"""Wide, since linemod gives poses only to its steps in place and angle."""
LEAST_VISIBLE = 0.3


class Suite(NamedTuple):
    scenes: int
    parts: int
    size: tuple[int, int]
    look: Look
    mix: Mix
    tuning: Tuning
    """linemod's settings, chosen on these very scenes. `--tune` looks for better ones."""
    shapes: Mapping[str, Shape] = SHAPES

    def draw(self, seed: int) -> list[Scene]:
        seeds = range(1000 * seed, 1000 * seed + self.scenes)
        return [random_scene(self.shapes, seed, self.parts, self.size, self.look, self.mix) for seed in seeds]


SUITES = {
    "overlapping": Suite(40, 5, (640, 480), BACK_LIT, Mix(heaping=1), Tuning(64)),
    "heaps": Suite(12, 20, (1280, 1024), BACK_LIT, Mix(scrap=4, heaping=0.85), Tuning(62)),
    "worn": Suite(40, 5, (640, 480), Look(wear_px=2.5), Mix(scrap=1, face_down=0.5), Tuning(64)),
    "front-lit": Suite(12, 20, (1280, 1024), FRONT_LIT, Mix(scrap=4, heaping=0.85), Tuning(66)),
    "nuts": Suite(20, 10, (640, 480), FRONT_LIT, Mix(heaping=0.9), Tuning(52, step_deg=2), {"nut": SHAPES["nut"]}),
}


def compare(name: str, suite: Suite, seed: int) -> None:
    scenes = suite.draw(seed)
    results = analyse(Analyser(parts_recipe(suite.shapes)), (scene.pixels for scene in scenes))
    print_row([name, "pickapart", *figures(total_score(results, scenes, TOLERANCE_PX), median_ms(results))])
    matches, ms = linemod.match(suite.shapes, scenes, suite.mix.face_down > 0, suite.tuning)
    kept = linemod.suppress(matches, suite.shapes, scenes, suite.tuning.overlap)
    print_row([name, "linemod", *figures(score_above(0, kept, scenes), ms)])


def figures(total: Score, ms: float) -> list[object]:
    shown = total.showing(LEAST_VISIBLE)
    errors = np.median([(pair.position_error_px, abs(pair.angle_error_deg)) for pair in shown.pairs], axis=0)
    found = f"{len(shown.pairs)} of {len(shown.pairs) + len(shown.missed)} ({shown.recall:.1%})"
    return [found, len(total.false), *(f"{error:.2g}" for error in errors), f"{ms:.1f}"]


def score_above(threshold: float, finds: list[list[Part]], scenes: list[Scene]) -> Score:
    finds = [[part for part in parts if 100 * part.confidence >= threshold] for parts in finds]
    return sum((score(parts, scene, TOLERANCE_PX) for parts, scene in zip(finds, scenes, strict=True)), Score())


def tune(name: str, suite: Suite, seed: int) -> None:
    """Change one of linemod's settings at a time, and keep each change that raises F1 by half a point."""
    scenes = suite.draw(seed)
    best_f1, best = with_best_thresholds(suite, scenes, suite.tuning)
    for field, values in {
        "spreads": [(2, 4), (4, 8), (5, 8)],
        "weak_gradient": [30, 60],
        "step_deg": [2, 3, 5],
    }.items():
        for value in [value for value in values if value != getattr(best, field)]:
            f1, tuning = with_best_thresholds(suite, scenes, best._replace(**{field: value}))
            if f1 > best_f1 + 0.005:
                best_f1, best = f1, tuning
    print(f"{name}: best is {best}")


def with_best_thresholds(suite: Suite, scenes: list[Scene], tuning: Tuning) -> tuple[float, Tuning]:
    lowest = int(suite.tuning.threshold) - 6
    matches, _ = linemod.match(suite.shapes, scenes, suite.mix.face_down > 0, tuning._replace(threshold=lowest))
    trials = []
    for overlap in (0.3, 0.5, 0.7, 0.9):
        kept = linemod.suppress(matches, suite.shapes, scenes, overlap)
        for threshold in range(lowest, 98, 2):
            shown = score_above(threshold, kept, scenes).showing(LEAST_VISIBLE)
            f1 = 2 * len(shown.pairs) / (2 * len(shown.pairs) + len(shown.missed) + len(shown.false))
            trials.append((f1, tuning._replace(threshold=threshold, overlap=overlap)))
    print("F1 {:.3f} with {}".format(*max(trials)), flush=True)
    return max(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="all, unless some are named")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tune", action="store_true", help="search for linemod's best settings instead")
    args = parser.parse_args()
    if not args.tune:
        print_header("Scenes", "Matcher", "Found", "False", "Position error, px", "Angle error, °", "ms a frame")
    for name in args.suite or SUITES:
        (tune if args.tune else compare)(name, SUITES[name], args.seed)


if __name__ == "__main__":
    main()

"""Both papers' experiments, repeated on the simulators with the published methods and the defaults."""

import argparse

import numpy as np
from measuring import analyse, median_ms, parts_recipe, total_score
from processes import print_header, print_row

from pickapart.analysis.analyser import Analyser
from pickapart.config.recipe import METHODS, Recipe
from pickapart.simulation.belt import Mix, catalogue, random_scene
from pickapart.simulation.microscope import Score, micrograph, score

TOOLS_IN_SCENE = [2] * 7 + [3] * 10 + [4] * 3
"""Bhanu and Ming give only the totals: 20 scenes and 56 instances."""
TOLERANCE_PX = 30
"""How far a right match may stray. Their 8.68° moves the tip of a 250 px tool by 19 px."""
TOLERANCE_DEG = 45
"""A spanner that is matched end for end stays within those pixels, and is wrong."""
OBSERVED = np.array([12, 12, 13, 10, 5, 7, 4, 6, 12, 4, 10, 20, 17, 12, 15, 7, 7, 4, 9, 9, 7, 12, 7, 9, 11, 6])
DETECTED = np.array([14, 13, 16, 12, 6, 10, 4, 8, 13, 6, 11, 16, 14, 20, 21, 16, 15, 9, 11, 8, 11, 13, 10, 12, 9, 5])
"""Table 1 of Yáñez-Suárez and Azimi-Sadjadi."""


def tools(seeds: range) -> None:
    shapes, mix = catalogue(14), Mix(scale_range=(0.97, 1.03), heaping=1)
    scenes = [
        random_scene(shapes, 100 * seed + index, count, (576, 720), mix=mix)
        for seed in seeds
        for index, count in enumerate(TOOLS_IN_SCENE)
    ]
    print(f"14 tools in {len(scenes)} back-lit scenes of 576×720\n")
    print_header("Method", "Found", "False", "Rotation error: mean, sd", "Mean x and y error, px", "ms a frame")
    print_row(["Bhanu and Ming's paper", "47 of 56 (84%)", 4, "-0.14°, 8.68°", "-11.83, -7.65", "500 to 3,200 a model"])
    print_row(["Price, in that paper", "2 of 7 (29%)", "", "", "", ""])
    for method in reversed(METHODS["parts"]):
        results = analyse(Analyser(parts_recipe(shapes, method)), (scene.pixels for scene in scenes))
        total = total_score(results, scenes, TOLERANCE_PX)
        right = [pair for pair in total.pairs if abs(pair.angle_error_deg) <= TOLERANCE_DEG]
        present, false = len(total.pairs) + len(total.missed), len(total.false) + len(total.pairs) - len(right)
        turns = [pair.angle_error_deg for pair in right if pair.truth.shape.symmetry]
        shift = np.mean([(find.x - truth.x, find.y - truth.y) for find, truth in right], axis=0)
        found = f"{len(right)} of {present} ({len(right) / present:.1%})"
        errors = f"{np.mean(turns):z.2f}°, {np.std(turns):.2f}°", "{:z.2f}, {:z.2f}".format(*shift)
        print_row([f"`{method}`", found, false, *errors, f"{median_ms(results):.1f}"])


def fibers(seeds: range) -> None:
    fields = [
        micrograph(100 * seed + index, "glass", count=count, size=(512, 512), bits=4)
        for seed in seeds
        for index, count in enumerate(OBSERVED.tolist())
    ]
    print(f"{len(fields)} micrographs of glass fibers, 512×512 at 4 bits\n")
    print_header("Method", "Detected", "Count error", "Fields counted exactly", "F1", "ms a frame")
    print_row(["The paper", *count_figures(DETECTED, OBSERVED), "", ""])
    for method in reversed(METHODS["fibers"]):
        results = analyse(Analyser(Recipe(analysis="fibers", method=method)), (field.pixels for field in fields))
        detected = np.array([len(result.fibers or []) for result in results])
        present = np.array([len(field.fibers) for field in fields])
        scores = (score(result.fibers or [], field.fibers) for result, field in zip(results, fields, strict=True))
        print_row(
            [
                f"`{method}`",
                *count_figures(detected, present),
                f"{sum(scores, Score()).f1:.2f}",
                f"{median_ms(results):.1f}",
            ]
        )


def count_figures(detected: np.ndarray, present: np.ndarray) -> list[str]:
    """The count error sums each field's miscount, so that too many in one does not make up for too few in another."""
    error = np.abs(detected - present).sum() / present.sum()
    return [f"{detected.sum()} for {present.sum()}", f"{error:.1%}", f"{(detected == present).sum()} of {len(present)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="pool so many seeds")
    args = parser.parse_args()
    print("The papers' own images are not available. Their rows are quoted; the others are measured on simulated ones.")
    for experiment in (tools, fibers):
        print()
        experiment(range(args.seed, args.seed + args.repeats))


if __name__ == "__main__":
    main()

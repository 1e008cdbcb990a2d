"""Fit the weights of part matching on simulated studios, and check its confidence on others.

The weights of evidence come first, since they decide which poses there are to judge. See docs/methods/parts.md.
"""

import argparse
import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from pickapart.config.matching import MatchSettings
from pickapart.looks import judge
from pickapart.matching import PartFinder, confidence
from pickapart.matching.hunt import Hunt
from pickapart.matching.poses import CHOSEN, TERMS
from pickapart.matching.weights import FILE, Weights, shipped
from pickapart.models.files import model_pictures, read_model_files
from pickapart.models.lessons import read_picture
from pickapart.records.errors import UsageError
from pickapart.records.parts import Part
from pickapart.segmentation.parts.outlining import outline_parts
from pickapart.simulation.belt import Scene
from pickapart.simulation.belt.spots import labelled_sets, spots_of
from pickapart.simulation.belt.studios import Studio, random_studio

SCENES = 4
"""Of each studio."""
HELD_OUT = 1_000_000
"""The seeds of the studios that check the fit start here."""
PROBES = 40
TOLERANCE_PX, TOLERANCE_SHARE = 3.0, 0.08
"""A pose is right within the first, plus the wear. That of a photographed part may be off by a share of its radius."""
RANKING_WEIGHT = 0.3
"""Of a contest between a right pose and a wrong one for the same place, beside the verdict on one pose."""
DECAY = 0.02
SET_WEIGHT = 250.0
"""The parts in one set of real photographs count for so many simulated ones, however many they are."""
MOST_FOREIGN_PIXELS = 3_000_000
FOR = "agreement", "correlation", "likeness"
AGAINST = "absent", "slide", "faint", "imitated", "roughness", "reversed", "marked and reversed", "rough in silhouette"
"""Signs of a sighting whose weights must lean as reason says, so that they hold for pictures unlike any studio."""
BINS = (0.0, 0.2, 0.5, 0.7, 0.85, 0.95, 0.99, 1.01)


class Frame(NamedTuple):
    finder: PartFinder
    hunt: Hunt
    is_right: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Of faces, and their poses or sightings."""


class Sample(NamedTuple):
    signs: np.ndarray
    is_right: np.ndarray
    shares: np.ndarray


@functools.cache
def drawn(seed: int) -> tuple[Studio, dict[str, np.ndarray], list[Scene]]:
    studio = random_studio(seed)
    return studio, studio.pictures(), [studio.scene(SCENES * seed + number) for number in range(SCENES)]


def frames(seeds: range, weights: Weights) -> Iterator[Frame]:
    for seed in seeds:
        studio, pictures, scenes = drawn(seed)
        try:
            finder = PartFinder(pictures, MatchSettings(min_confidence=0.03), weights)
        except UsageError:
            continue
        for scene in scenes:
            outlines = outline_parts(scene.pixels)
            hunt = finder.hunt(outlines, lambda scene=scene: scene.pixels)
            yield Frame(finder, hunt, checker(finder, studio, scene))


def checker(finder: PartFinder, studio: Studio, scene: Scene) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    outlines = {name: np.concatenate(shape.rings) for name, shape in studio.shapes.items()}
    truths = [
        (part, KDTree(outlines[part.model] @ part.transform[:, :2].T + part.transform[:, 2])) for part in scene.parts
    ]

    def is_right(faces: np.ndarray, poses: np.ndarray) -> np.ndarray:
        verdicts = np.zeros(len(faces), bool)
        for face in np.unique(faces):
            model, flipped, radius = finder.library.faces[face][["model", "flipped", "radius"]].tolist()
            shape, own = finder.library.shapes[model], np.flatnonzero(faces == face)
            points = (outlines[shape.name][:: max(len(outlines[shape.name]) // PROBES, 1)] - shape.centroid) @ [1, 1j]
            placed = np.outer(poses["zoom"][own], -points.conj() if flipped else points) + poses["shift"][own, None]
            tolerance = max(TOLERANCE_PX + studio.look.wear_px, TOLERANCE_SHARE * radius * bool(studio.faces))
            for tree in (tree for part, tree in truths if part.model == shape.name):
                gaps = tree.query(np.stack([placed.real, placed.imag], -1), distance_upper_bound=2 * tolerance)[0]
                verdicts[own] |= (gaps < tolerance).mean(axis=1) >= 0.94
        return verdicts

    return is_right


def fitted(
    log_odds: Callable[[np.ndarray], np.ndarray],
    verdicts: np.ndarray,
    shares: np.ndarray,
    start: np.ndarray,
    bounds=None,
) -> np.ndarray:
    """The weights under which the verdicts are likeliest."""

    def loss(weights: np.ndarray) -> float:
        return shares @ np.logaddexp(0, np.where(verdicts, -1, 1) * log_odds(weights)) + DECAY * np.abs(weights).sum()

    return minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"maxiter": 2000, "maxfun": 10**6}).x


def fit_evidence(seeds: range, weights: Weights) -> np.ndarray:
    """Chosen poses should have enough evidence if they are right; and the right pose should beat the wrong ones."""
    terms, verdicts, leads = [], [], []
    for finder, hunt, is_right in frames(seeds, weights):
        poses = hunt.search.poses[hunt.search.poses["evidence"] > confidence.LEAST_EVIDENCE]
        right, chosen = is_right(poses["face"], poses), poses["state"] == CHOSEN
        terms.append(poses["terms"][chosen])
        verdicts.append(right[chosen])
        for pose in poses[right & chosen]:
            near = np.abs(poses["shift"] - pose["shift"]) < finder.library.faces["radius"][pose["face"]] / 2
            leads.append(pose["terms"] - poses["terms"][near & ~right])
    terms, verdicts, leads = map(np.concatenate, (terms, verdicts, leads))
    print(f"evidence: {len(terms):,} poses, of which {np.count_nonzero(~verdicts):,} wrong; {len(leads):,} contests")

    def log_odds(trial: np.ndarray) -> np.ndarray:
        # However strong its evidence, a pose may be of a look-alike, which is for the confidence to tell.
        own = np.minimum((terms @ trial - confidence.EVEN_EVIDENCE) / confidence.EVIDENCE_PER_LOG_ODDS, 5)
        return np.r_[own, leads @ trial / confidence.EVIDENCE_PER_LOG_ODDS]

    shares = np.r_[np.ones(len(terms)), np.full(len(leads), RANKING_WEIGHT)]
    return fitted(
        log_odds, np.r_[verdicts, np.ones(len(leads), bool)], shares, weights.evidence, [(0, None)] * len(TERMS)
    )


def samples_of(hunt: Hunt, is_right: np.ndarray, is_used: np.ndarray, weights: Weights) -> tuple[Sample, Sample]:
    """The poses of outlines among a frame's finds, and the sightings."""
    finds, has_pose = hunt.finds, is_used & (hunt.finds["pose"] >= 0)
    outline = Sample(hunt.outline_signs(finds[has_pose]), is_right[has_pose], np.ones(has_pose.sum()))
    # The look is trusted by itself only where it does better than the outline, so that is where it is fitted.
    by_outline = np.zeros(len(finds))
    by_outline[has_pose] = confidence.confidences_of(outline.signs, weights.outline)
    sighted = is_used & finds["is_sighted"] & (by_outline < 0.99)
    return outline, Sample(hunt.lookout.judge(finds[sighted]), is_right[sighted], np.ones(sighted.sum()))


def simulated(seeds: range, weights: Weights) -> Iterator[tuple[Sample, Sample]]:
    for finder, hunt, is_right in frames(seeds, weights):
        right = is_right(finder.library.face_of_view[hunt.finds["of"]], hunt.finds)
        yield samples_of(hunt, right, np.ones(len(right), bool), weights)


def photographed(folder: Path, weights: Weights) -> Iterator[tuple[Sample, Sample]]:
    """Real parts differ from their models more than any studio's, and real clutter is richer.

    Each set's models are sought in its own scenes, and in the first scene of each other set, where any find is wrong.
    """
    sets = dict(labelled_sets(folder))
    firsts = {place: read_picture(place / "scenes" / min(labels.scenes), colour=True) for place, labels in sets.items()}
    for place, labels in sets.items():
        pictures = model_pictures(read_model_files(place / "models"))
        finder, own = PartFinder(pictures, MatchSettings(min_confidence=0.03), weights), []

        def search(pixels: np.ndarray, finder: PartFinder = finder) -> tuple[Hunt, list[Part]]:
            outlines = outline_parts(grey := finder.library.palette.grey(pixels))
            hunt = finder.hunt(outlines, grey.view)
            return hunt, finder.parts_of(hunt.finds, outlines)

        for name, spots in labels.scenes.items():
            hunt, parts = search(read_picture(place / "scenes" / name, colour=True))
            paired = spots_of(parts, spots, pictures, labels.tolerance_px)
            is_used = np.array([not (spot and spot.doubtful) for spot in paired], bool)
            own.append(samples_of(hunt, np.array([spot is not None for spot in paired], bool), is_used, weights))
        share = SET_WEIGHT / sum(map(len, labels.scenes.values()))
        yield from (tuple(each._replace(shares=each.shares * share) for each in both) for both in own)
        for other, pixels in firsts.items():
            if other != place and pixels.shape[0] * pixels.shape[1] < MOST_FOREIGN_PIXELS:
                hunt, parts = search(pixels)
                yield samples_of(hunt, np.zeros(len(parts), bool), np.ones(len(parts), bool), weights)


def joined(samples: list[Sample]) -> Sample:
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


def fit_judges(outline: Sample, look: Sample, weights: Weights) -> Weights:
    for name, sample in ("poses", outline), ("sightings", look):
        print(f"judges: {len(sample.is_right):,} {name}, of which {np.count_nonzero(~sample.is_right):,} wrong")
    bounds = [(0, None) if sign in FOR else (None, 0) if sign in AGAINST else (None, None) for sign in judge.SIGNS]
    return weights._replace(
        outline=fitted(lambda trial: confidence.log_odds_of(outline.signs, trial), *outline[1:], weights.outline),
        look=fitted(lambda trial: look.signs @ trial, *look[1:], weights.look, bounds),
    )


def check(seeds: range, weights: Weights) -> None:
    chances, verdicts = [], []
    for finder, hunt, is_right in frames(seeds, weights):
        chances.append(hunt.finds["chance"])
        verdicts.append(is_right(finder.library.face_of_view[hunt.finds["of"]], hunt.finds))
    chances, verdicts = np.concatenate(chances), np.concatenate(verdicts)
    print("| Confidence | Finds | Mean confidence | Right |\n| --- | --- | --- | --- |")
    for low, high in itertools.pairwise(BINS):
        if (own := (chances >= low) & (chances < high)).any():
            figures = f"{own.sum():,} | {chances[own].mean():.3f} | {verdicts[own].mean():.3f}"
            print(f"| {low:g} to {min(high, 1):g} | {figures} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studios", type=int, default=400, help="to fit on; half as many others check the fit")
    parser.add_argument("--steps", nargs="*", default=["evidence", "judges", "judges"], choices=["evidence", "judges"])
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="sets of labelled photographs")
    parser.add_argument("--out", type=Path, default=FILE)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    weights, seeds = shipped(), range(args.studios)
    for step in args.steps:
        if step == "evidence":
            weights = weights._replace(evidence=fit_evidence(seeds, weights))
        else:
            samples = [*simulated(seeds, weights), *(photographed(args.real, weights) if args.real else ())]
            weights = fit_judges(*map(joined, zip(*samples, strict=True)), weights)
    names = {"evidence": TERMS, "outline": confidence.SIGNS, "look": judge.SIGNS}
    named = {
        kind: dict(zip(names[kind], values.round(4).tolist(), strict=True))
        for kind, values in weights._asdict().items()
    }
    args.out.write_bytes(msgspec.json.format(msgspec.json.encode(named)) + b"\n")
    check(range(HELD_OUT, HELD_OUT + args.studios // 2), weights)


if __name__ == "__main__":
    main()

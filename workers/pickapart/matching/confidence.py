"""From what speaks for and against a pose of the outline to the chance that it is right.

Three other readings compete with it: chance, an untaught look-alike that lacks a piece of the model, and a rival pose
that differs only where the part is hidden. The log odds of each is a weighted sum of signs.
"""

import math
from typing import NamedTuple

import numpy as np

from pickapart.geometry.vectors import size
from pickapart.kernels.lean import entry

EVEN_EVIDENCE, EVIDENCE_PER_LOG_ODDS = 20.0, 6.0
"""The scale of evidence: about half the poses with the first are right, and the odds grow e-fold with the second."""
LEAST_EVIDENCE = 5.0
"""Poses with less are not reported, whatever the least confidence."""
PLAIN_EVIDENCE = 40.0
"""A find with so much evidence explains its edges, and why a weak one that lies beneath it shows so little."""
EVIDENCE_SLACK = 12.0
"""The other signs can make up for so much."""
USUAL_SLIDE = 0.2
"""A true part with one end hidden slides so much."""
_SIGNS_OF = {
    "chance": (
        *("bias", "evidence", "faces", "layered", "clutter", "likeness"),
        *("unlike", "roughness", "rough in light", "heaped", "explained", "slide", "faint", "imitated"),
    ),
    "look-alike": ("bias", "bare", "likeness", "evidence"),
    "rival": ("bias", "lead", "hidden"),
}
SIGNS = tuple(f"{reading}: {sign}" for reading, signs in _SIGNS_OF.items() for sign in signs)
_READINGS = np.cumsum([0, *map(len, _SIGNS_OF.values())])


class Crowding(NamedTuple):
    layered: bool
    clutter: float
    """The root of the frame's edge points to a pixel."""
    edges_px: float
    searched_px: float
    """The length of the frame's edges, and of those that no sighting had settled before the outlines were searched."""


def signs_of(poses: np.ndarray, finds: np.ndarray, faces: np.ndarray, frame: Crowding) -> np.ndarray:
    """(finds, `SIGNS`). A find's `pose` is one of the poses. Its look counts if the frame is layered."""
    signs = np.empty((len(finds), len(SIGNS)))
    _fill_signs(poses, finds, faces, frame, signs)
    return signs


@entry
def _fill_signs(poses: np.ndarray, finds: np.ndarray, faces: np.ndarray, frame: Crowding, signs: np.ndarray) -> None:
    layered, explained_px = frame.layered, frame.edges_px - frame.searched_px
    for number in range(len(finds)):
        pose = poses[finds[number].pose]
        explained_px += (
            (pose.evidence > PLAIN_EVIDENCE) * pose.coverage * faces[pose.face].count * faces[pose.face].spacing
        )
    # Where plain finds leave most of a frame's edges unexplained, chance has much to work with.
    explained = math.log(min(explained_px / (frame.edges_px + 1), 1.0) + 0.03)
    for number in range(len(finds)):
        pose, heaped = poses[finds[number].pose], 0.0
        for place in range(len(finds) * (pose.evidence <= PLAIN_EVIDENCE)):
            other = poses[finds[place].pose]
            if other.evidence > PLAIN_EVIDENCE:
                reach = faces[pose.face].radius + faces[other.face].radius
                heaped += max(1 - size(pose.shift - other.shift) / reach, 0.0)
        score, lead = max(finds[number].score, 0.0) * layered, min(pose.evidence - pose.rival, 10 * EVEN_EVIDENCE)
        chance = 1.0, pose.evidence, math.log(len(faces)), 1.0 * layered, frame.clutter, score
        roughness = math.log(pose.roughness + 0.05)
        fit = layered * max(pose.coverage - score, 0.0), roughness, layered * roughness
        company = min(heaped, 2.0), explained
        find = finds[number]
        ghost = layered * max(find.slide - USUAL_SLIDE, 0.0), layered * find.faint, layered * find.imitated
        look_alike = 1.0, math.log(pose.bare + 0.003), score, math.log(max(pose.evidence, 1.0))
        rival = 1.0, lead, math.log(1.02 - pose.coverage)
        for column, sign in enumerate(chance + fit + company + ghost + look_alike + rival):
            signs[number, column] = sign


def log_odds_of(signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    log_odds = np.empty(len(signs))
    _fill_log_odds(signs, weights, log_odds)
    return log_odds


def confidences_of(signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds_of(signs, weights)))


@entry
def _fill_log_odds(signs: np.ndarray, weights: np.ndarray, log_odds: np.ndarray) -> None:
    for number in range(len(signs)):
        against = 0.0
        for reading in range(len(_READINGS) - 1):
            total = 0.0
            for sign in range(_READINGS[reading], _READINGS[reading + 1]):
                total += signs[number, sign] * weights[sign]
            against = np.logaddexp(against, total) if reading else total
        log_odds[number] = -against


def least_evidence(confidence: float) -> float:
    """What a pose needs if it is to have any hope of a confidence."""
    odds = min(max(confidence, 1e-9), 0.5) / max(1 - confidence, 0.5)
    return max(EVEN_EVIDENCE - EVIDENCE_SLACK + EVIDENCE_PER_LOG_ODDS * math.log(odds), LEAST_EVIDENCE)

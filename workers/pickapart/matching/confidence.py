"""From a pose's evidence to the chance that it is right."""

import math

import numpy as np

EVEN_EVIDENCE = 20.0
EVIDENCE_PER_LOG_ODDS = 3.0
"""Half the poses with the first figure are right, and the odds grow e-fold with each of the second."""
LEAST_EVIDENCE = 5.0
"""Poses with less are not reported, whatever the least confidence."""
EVEN_BARE_SHARE = 0.06
"""An object that lacks this much of a model is as likely a look-alike as a damaged part, however well the rest fits."""


def confidence_of(pose: np.void) -> float:
    """Against the likeliest of three: chance, an untaught look-alike, and a rival that differs where nothing shows.

    A rival to a part in full view is its twin, and no less right. A dead heat still leaves one half to the winner.
    """
    evidence = float(pose["evidence"])
    chance = math.exp((EVEN_EVIDENCE - evidence) / EVIDENCE_PER_LOG_ODDS)
    look_alike = (float(pose["bare"]) / EVEN_BARE_SHARE) ** 2
    rival = math.exp(min(float(pose["rival"]) - evidence, 0) / EVIDENCE_PER_LOG_ODDS)
    return 1 / (1 + max(chance, look_alike, rival * min(2 * (1 - float(pose["coverage"])), 1)))


def least_evidence(confidence: float) -> float:
    """What a pose needs if it is to reach a confidence."""
    odds = max(confidence, 1e-9) / max(1 - confidence, 1e-9)
    return max(EVEN_EVIDENCE + EVIDENCE_PER_LOG_ODDS * math.log(odds), LEAST_EVIDENCE)

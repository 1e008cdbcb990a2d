"""Section 3: edges as points (ρ, θ) of the Hough space.

The line (ρ, θ) is also the line (−ρ, θ + 180°), so the space is a Möbius band, and two points are compared in
whichever form brings them nearer.
"""

import numpy as np

UNIT = np.array([30.0, 10.0])
"""The ρ, in pixels, and the θ, in degrees, that count as a distance of one. The paper gives no metric.

Both sides of one fiber should lie within this of their mean.
"""


def normal_parameters(edges: np.ndarray) -> np.ndarray:
    """(n, 2): each edge's signed distance from the origin, and its normal's angle, from 0° to 180°."""
    run_x, run_y = (edges[:, 1] - edges[:, 0]).T
    theta = np.arctan2(run_x, -run_y) % np.pi
    return np.column_stack([edges[:, 0, 0] * np.cos(theta) + edges[:, 0, 1] * np.sin(theta), np.degrees(theta)])


def differences(lines: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(lines, references, 2): from each reference to the form of each line whose θ is within 90° of it."""
    half_turns = np.rint((lines[:, None, 1] - references[:, 1]) / 180)
    return np.stack([lines[:, None, 0] * (-1) ** half_turns, lines[:, None, 1] - 180 * half_turns], axis=2) - references


def distances(lines: np.ndarray, references: np.ndarray) -> np.ndarray:
    return np.linalg.norm(differences(lines, references) / UNIT, axis=2)

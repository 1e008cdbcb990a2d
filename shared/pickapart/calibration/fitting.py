"""The lens and the belt's plane, from the corners of a board in one picture or more.

Only the map between the belt and the frame is wanted, so no focal length or camera position is estimated: views of
one plane could not fix those. A board on the belt has a turn and a shift of its own and shares the belt's
homography. A board held at another slant has a homography of its own, and so informs only the lens.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from pickapart.calibration.board import Board
from pickapart.calibration.plan import border_of, distort, project, undistort
from pickapart.geometry.poses import pose_matrix, transform_points
from pickapart.records.calibration import Calibration
from pickapart.records.errors import UsageError

# How far each of the lens's terms is expected to lie from zero. This holds the terms that the corners say little
# about. In order: centre x and y (in half diagonals), log aspect, k1, k2, p1, p2, k3.
LENS_SPREAD = np.array([0.03, 0.03, 0.15, 0.3, 0.03, 0.001, 0.001, 0.003])
LENS_TERMS = len(LENS_SPREAD)
FIRST_NOISE_PX, LEAST_NOISE_PX = 0.1, 0.01
ON_BELT_SLACK = 1.5  # times the residual that a view has when it is free to slant
WORST_RESIDUAL_PX = 1.0
LARGEST_PLAN = 4  # times the frame's area
ROUND_TRIP_PX = 0.05


class Fit(NamedTuple):
    calibration: Calibration
    """Its millimetres are the first board's: x along the rows from corner 0, and y up the columns."""
    on_belt: list[bool]
    residuals_px: list[float]
    covered: float
    """The share of the frame that lies between corners."""


class _Model:
    """The terms: the lens, the belt's homography, then those of each board but the first."""

    def __init__(self, boards: list[Board], size: tuple[int, int], on_belt: list[bool]) -> None:
        self.boards, self.on_belt = boards, on_belt
        self.middle, self.radius = (np.array(size) - 1) / 2, np.hypot(*size) / 2

    def lens(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (x, y), stretch = self.middle + self.radius * terms[:2], np.exp(terms[2] / 2)
        return np.array([[self.radius * stretch, 0, x], [0, self.radius / stretch, y], [0, 0, 1]]), terms[3:LENS_TERMS]

    def homographies(self, terms: np.ndarray) -> list[np.ndarray]:
        """From each board's squares to the ideal lens."""
        found: list[np.ndarray] = []
        rest = terms[LENS_TERMS:]
        for on_belt in self.on_belt:
            if on_belt and found:
                found.append(found[0] @ np.vstack([pose_matrix(rest[0], target=rest[1:3]), (0, 0, 1)]))
                rest = rest[3:]
            else:
                found.append(np.append(rest[:8], 1).reshape(3, 3))
                rest = rest[8:]
        return found

    def errors(self, terms: np.ndarray) -> list[np.ndarray]:
        pairs, lens = zip(self.homographies(terms), self.boards, strict=True), self.lens(terms)
        return [distort(project(homography, board.squares), *lens) - board.corners for homography, board in pairs]

    def solve(self, lens_terms: np.ndarray, noise_px: float) -> np.ndarray:
        ideal = [undistort(board.corners, *self.lens(lens_terms)) for board in self.boards]
        free = [cv2.findHomography(board.squares, at)[0] for board, at in zip(self.boards, ideal, strict=True)]
        start = [lens_terms, free[0].ravel()[:8]]
        for index, board in enumerate(self.boards[1:], 1):
            pose = fit_rigid(board.squares, project(np.linalg.inv(free[0]), ideal[index]))
            turn = np.degrees(np.arctan2(pose[0, 1], pose[0, 0]))
            start.append(np.array([turn, *pose[:, 2]]) if self.on_belt[index] else free[index].ravel()[:8])

        def misfit(terms: np.ndarray) -> np.ndarray:
            return np.append(np.vstack(self.errors(terms)), noise_px * terms[:LENS_TERMS] / LENS_SPREAD)

        return least_squares(misfit, np.concatenate(start), x_scale="jac", max_nfev=60).x


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt((errors**2).sum(axis=1).mean()))


def fit_rigid(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The 2×3 turn and shift, with a mirror if that fits better, that puts points nearest their targets."""
    left, _, right = np.linalg.svd((targets - targets.mean(axis=0)).T @ (points - points.mean(axis=0)))
    return np.column_stack([left @ right, targets.mean(axis=0) - left @ right @ points.mean(axis=0)])


def fit_boards(boards: list[Board], size: tuple[int, int], square_mm: float) -> Fit:
    """The first board lies on the belt. `size` is the pictures' columns and rows."""
    model = _Model(boards, size, [True] + [False] * (len(boards) - 1))
    terms = model.solve(np.zeros(LENS_TERMS), FIRST_NOISE_PX)
    noise_px = max(rms(np.vstack(model.errors(terms))), LEAST_NOISE_PX)
    # Each board is tried on the belt, and stays there if all fit nearly as well as they did when free.
    for index in range(1, len(boards)):
        trial = _Model(boards, size, [*model.on_belt[:index], True, *model.on_belt[index + 1 :]])
        tried = trial.solve(terms[:LENS_TERMS], noise_px)
        if max(map(rms, trial.errors(tried))) < ON_BELT_SLACK * max(*map(rms, model.errors(terms)), LEAST_NOISE_PX):
            model, terms = trial, tried
    terms = model.solve(terms[:LENS_TERMS], noise_px)
    residual_px = rms(np.vstack(model.errors(terms)))
    if residual_px > WORST_RESIDUAL_PX:
        raise UsageError(f"the corners fit only to {residual_px:.1f} px: the board must be flat, sharp and regular")
    hull = cv2.convexHull(np.vstack([board.corners for board in boards]).astype(np.float32))
    calibration = _lay_out(*model.lens(terms), model.homographies(terms)[0], size, square_mm, residual_px)
    return Fit(calibration, model.on_belt, list(map(rms, model.errors(terms))), cv2.contourArea(hull) / np.prod(size))


def _lay_out(
    camera: np.ndarray,
    distortion: np.ndarray,
    board_to_lens: np.ndarray,
    size: tuple[int, int],
    square_mm: float,
    residual_px: float,
) -> Calibration:
    """Choose the plan: it holds the whole frame, with the frame's x direction and pixel area at its middle."""
    mm_to_lens = board_to_lens @ np.diag([1 / square_mm, 1 / square_mm, 1])
    middle = (np.array(size) - 1) / 2 + [(0, 0), (1, 0), (0, 1)]
    pixels = np.vstack([middle, border_of((0, 0, *size))])
    ideal = undistort(pixels, camera, distortion)
    here, right, down, *border = project(np.linalg.inv(mm_to_lens), ideal)
    pixel_mm = float(np.sqrt(abs(np.linalg.det([right - here, down - here]))))
    x, y = (right - here) / np.hypot(*(right - here)) / pixel_mm
    to_plan = np.array([[x, y, 0], [y, -x, 0], [0, 0, 1]])
    seen = transform_points(to_plan[:2], border)
    to_plan[:2, 2] = -seen.min(axis=0)
    extent = np.ceil(np.ptp(seen, axis=0) + 1)
    is_sound = np.abs(distort(ideal, camera, distortion) - pixels).max() < ROUND_TRIP_PX
    if not (is_sound and extent.prod() < LARGEST_PLAN * np.prod(size)):
        raise UsageError(
            "the fit does not hold at the frame's edges: show the board there too, or tilt the camera less"
        )
    from_plan = np.linalg.inv(to_plan)
    return Calibration(
        frame_size=size,
        plan_size=(int(extent[0]), int(extent[1])),
        pixel_mm=pixel_mm,
        plan_to_lens=as_rows(mm_to_lens @ from_plan),
        distortion=tuple(distortion.tolist()),
        camera=as_rows(camera),
        plan_to_robot=as_rows(from_plan[:2]),
        residual_px=round(residual_px, 4),
    )


def as_rows(matrix: np.ndarray) -> tuple:
    return tuple(map(tuple, matrix.tolist()))

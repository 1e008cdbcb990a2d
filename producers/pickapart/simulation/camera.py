"""From light to pixels: random textures, the lens's blur and the sensor's noise."""

import cv2
import numpy as np


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], grain_px: float | tuple[float, float]) -> np.ndarray:
    """A float32 texture of (rows, columns) with a spread near 1. The grain is one size, or (down, across)."""
    coarse = rng.standard_normal(np.ceil(np.divide(shape, grain_px)).astype(int) + 1, np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC) * np.float32(1.15)


def expose(
    light: np.ndarray, rng: np.random.Generator, blur_px: float, noise: float | np.ndarray, bits: int = 8
) -> np.ndarray:
    """Photograph a float32 image whose greys, like the standard deviation `noise`, are on a scale of 0 to 255.

    Over 8 bits the result is uint16. Under 8 bits it is uint8, with its few levels spread from 0 to 255.
    """
    if blur_px:
        light = cv2.GaussianBlur(light, (0, 0), blur_px)
    if np.any(noise):
        light = light + noise * rng.standard_normal(light.shape, np.float32)
    white = 2**bits - 1
    levels = np.rint(light * (white / 255)).clip(0, white)
    return levels.astype(np.uint16) if bits > 8 else (levels * (255 // white)).astype(np.uint8)

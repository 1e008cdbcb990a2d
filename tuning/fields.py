"""The fields that the network learns from: every simulated specimen, varied far beyond its preset."""

from dataclasses import replace

import cv2
import numpy as np

from pickapart.simulation.microscope import SPECIMENS, Specimen
from pickapart.simulation.microscope.chance import log_uniform

FIELD_PX = 320
SHARES = {"textile": 0.38, "glass": 0.1, "filter": 0.15, "nanowires": 0.17, "wires": 0.12, "mat": 0.08}
CLUTTER = ("particles", "specks", "pores", "craters", "scratches", "smears", "plates")


def random_specimen(rng: np.random.Generator) -> Specimen:
    kind = str(rng.choice(list(SHARES), p=list(SHARES.values())))
    specimen = replace(SPECIMENS[kind], size=(FIELD_PX, FIELD_PX))
    if kind in ("wires", "mat"):
        diameter = log_uniform(rng, 22, 90) if kind == "wires" else log_uniform(rng, 5, 30)
        spread = rng.uniform(1, rng.choice([1.1, 1.1, 1.6, 3.5 if kind == "mat" else 1.6]))
        layers = log_uniform(rng, 0.15, 1.6) if kind == "wires" else log_uniform(rng, 0.6, 2.8)
        specimen = replace(
            specimen,
            count=min(int(layers * FIELD_PX / diameter) + 1, 50),
            length_px=(500 + 4 * diameter, 700 + 8 * diameter),
            diameter_px=(diameter / spread, diameter * spread),
            bend_px=(8 * diameter, 2000),
            depth=rng.uniform(0.2, 0.85),
            ground=(15, 80),
            core=(0.35, 1.05),
            shadow=(0, 0.3) if rng.random() < 0.75 else (0, 0),
            kinked=0.1,
        )
    else:
        zoom = log_uniform(rng, 0.55, 2.5) if rng.random() < 0.3 else 1
        thinnest, thickest = specimen.diameter_px
        specimen = replace(
            specimen,
            count=0 if rng.random() < 0.04 else int(log_uniform(rng, 3, 16) / max(zoom, 1)) + 1,
            length_px=(30 * zoom, 500 * zoom) if rng.random() < 0.4 else (200, 700),
            diameter_px=(max(0.7 * thinnest * zoom, 1.4), 1.15 * thickest * zoom),
            side_by_side=rng.choice([0.08, 0.15, 0.5]),
            meeting=0.2,
            depth=specimen.depth * rng.uniform(0.5, 1.7),
            curved=max(specimen.curved, 0.4),
            plates=5 * specimen.plates,
            smears=2 * specimen.smears,
        )
    clutter = {name: getattr(specimen, name) * log_uniform(rng, 0.7, 5) for name in CLUTTER}
    for name, most in zip(CLUTTER, (100, 600, 2500, 15, 30, 15, 12), strict=True):
        if rng.random() < 0.08:
            clutter[name] = most * rng.random()
    specimen = replace(specimen, **clutter)  # type: ignore[arg-type]
    if rng.random() < 0.15:
        other = SPECIMENS[rng.choice(list(SPECIMENS))]
        specimen = replace(specimen, core=other.core, shaded=other.shaded, glow=other.glow, shadow=other.shadow)
    elif rng.random() < 0.1:
        specimen = replace(specimen, core=(1, 1.2))
    if kind not in ("wires", "mat") and rng.random() < 0.12:
        specimen = replace(specimen, particle_px=(12, 70), particles=rng.uniform(40, 150))
    if rng.random() < 0.06:
        specimen = replace(specimen, mottle=(0.04, 0.2))
    if rng.random() < 0.3:  # fibers of one material differ little in contrast
        contrast = log_uniform(rng, *specimen.contrast)
        specimen = replace(specimen, contrast=(0.85 * contrast, 1.2 * contrast))
    if rng.random() < 0.2:
        specimen = replace(specimen, noise=(0, 14), blur_px=(0.3, 1.8), scan_lines=(0, 10))
    return replace(specimen, bits=4 if rng.random() < (0.4 if kind == "glass" else 0.04) else 8)


def mistreat(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """What detectors and file formats do to a picture: a bent response, smoothing, sharpening, compression."""
    levels = pixels.astype(np.float32)
    if rng.random() < 0.3:
        levels = 255 * (levels / 255) ** log_uniform(rng, 0.6, 1.5)
    if rng.random() < 0.3:
        levels = cv2.GaussianBlur(levels, (5, 5), rng.uniform(0.3, 0.9), sigmaY=rng.uniform(0.3, 0.7))
    elif rng.random() < 0.15:
        levels += rng.uniform(0.2, 1) * (levels - cv2.GaussianBlur(levels, (0, 0), 1.2))
    pixels = np.rint(levels).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return pixels

"""The fields that the network learns from: the electron microscope's specimens, varied far beyond their presets, and
fields that are random in every way, so that a real micrograph of any kind is just one more of them."""

import contextlib
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from pickapart.geometry.sleeves import Course
from pickapart.simulation.microscope import SPECIMENS, Specimen
from pickapart.simulation.microscope.chance import log_uniform
from pickapart.simulation.microscope.courses import NoRoomError, lay_courses

FIELD_PX = 320
SHARES = {
    "anything": 0.56,
    "textile": 0.18,
    "glass": 0.06,
    "filter": 0.08,
    "nanowires": 0.05,
    "wires": 0.03,
    "mat": 0.04,
}
BACKDROP_CHANCES = {
    "clouds": 0.6,
    "stains": 0.25,
    "rim": 0.1,
    "flakes": 0.27,
    "rubble": 0.42,
    "folds": 0.08,
    "dust": 0.4,
    "streaks": 0.1,
}
CLUTTER = {
    "particles": 150,
    "specks": 600,
    "pores": 2500,
    "craters": 15,
    "scratches": 30,
    "smears": 15,
    "plates": 12,
    "fiducials": 25,
}
"""The most of each in a megapixel."""
HABITS = {
    "kinked": 0.4,
    "wavy": 0.8,
    "looped": 0.05,
    "rings": 0.04,
    "side_by_side": 0.35,
    "meeting": 0.3,
    "frayed": 0.4,
    "ribbons": 0.3,
    "spindles": 0.6,
    "bundles": 0.7,
    "rough": 0.5,
}
"""The share of fibers with each, in a field that has any."""


def random_layout(rng: np.random.Generator, hard_share: float = 0, **changes: Any) -> tuple[Specimen, list[Course]]:
    """`hard_share` is the chance of a field of what is hardest to see."""
    shares = {_small: 0.45, limp: 0.38, _buried: 0.17}
    while True:
        hard = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
        specimen = replace((hard if rng.random() < hard_share else _random_specimen)(rng), **changes)
        with contextlib.suppress(NoRoomError):
            return specimen, lay_courses(rng, specimen)


def _random_specimen(rng: np.random.Generator) -> Specimen:
    kind = str(rng.choice(list(SHARES), p=list(SHARES.values())))
    specimen = replace(SPECIMENS[kind], size=(FIELD_PX, FIELD_PX), level=0.06, marks=rng.poisson(0.1))
    return _anything(rng, specimen) if kind == "anything" else _varied(rng, specimen, kind)


def _some_backdrops(rng: np.random.Generator) -> tuple[str, ...]:
    return tuple(name for name, chance in BACKDROP_CHANCES.items() if rng.random() < chance)


def _anything(rng: np.random.Generator, specimen: Specimen) -> Specimen:
    diameter = log_uniform(rng, 2, 14) if rng.random() < 0.72 else log_uniform(rng, 10, 50)
    spread = rng.choice([1.1, 1.4, 2, 3.5])
    if rng.random() < 0.03:  # too wide for this level of the pyramid, where they must draw no votes
        diameter, spread = 40, 5
    bend = log_uniform(rng, 25, 900)
    sparse = {
        "count": 0 if rng.random() < 0.07 else int(log_uniform(rng, 2, 20) / max(diameter / 9, 1)) + 1,
        "length_px": ((12, 7 * diameter + 12), (14, 500), (14, 500), (150, 700))[rng.integers(4)],
        "backdrops": _some_backdrops(rng),
        "contrary": rng.choice([0, 0, 0, 0.5]),
        **{name: most * rng.random() ** 2 * (rng.random() < 0.16) for name, most in CLUTTER.items()},
    }
    dense = {
        "count": min(int(log_uniform(rng, 0.25, 1.6) * FIELD_PX / diameter) + 2, 45),
        "length_px": (150, 900),
        "backdrops": ("clouds", "stains")[: rng.integers(3)],
        "contrary": 0,
        "depth": rng.uniform(0, 0.8),
        "particles": 0,
    }
    packed = dense | {"pitch": rng.uniform(1.35, 2.6), "diameter_px": (3.5, 14), "level": 0.3, "depth": 0}
    drawn = {"noise": (0, 0), "blur_px": (0, 0), "scan_lines": (0, 0), "backdrops": (), "mottle": (1e-4, 1e-3)}
    specimen = replace(
        specimen,
        diameter_px=(max(diameter / spread, 1.4), diameter * spread),
        least_aspect=3,
        curved=rng.choice([0.2, 0.7, 1]),
        bend_px=(bend, 3 * bend),
        least_bend=rng.choice([3.5, 8]),
        **{name: share * (rng.random() < 0.4) for name, share in HABITS.items()},
        plainness=(1, 9),
        variety=(0, 0.9),
        ground=(70, 170),
        contrast=(15, 150),
        core=(0.1, 1),
        shaded=(0, 0.8),
        backdrop_contrast=(8, 130),
        noise=(log_uniform(rng, 0.6, 16),) * 2,
        blur_px=(0.3, 0.8 + min(diameter / spread, 8) * 0.2 * (rng.random() < 0.3)),
        scan_lines=(0, rng.choice([0, 0, 0.5, 3])),
    )
    changes = (sparse, dense, packed, sparse | drawn)[rng.choice(4, p=[0.83, 0.115, 0.025, 0.03])]
    return replace(specimen, **changes)


def _buried(rng: np.random.Generator) -> Specimen:
    """Long fibers of mixed widths that run over grains as bright as they are, as in a bulk mineral."""
    specimen = _anything(rng, replace(SPECIMENS["anything"], size=(FIELD_PX, FIELD_PX), level=0.04))
    return replace(
        specimen,
        count=int(rng.integers(2, 10)),
        diameter_px=(1.5, log_uniform(rng, 4, 28)),
        length_px=(150, 900),
        bend_px=(150, 1500),
        **dict.fromkeys(("looped", "rings", "meeting", "scratches", "smears", "depth", "contrary"), 0),
        pitch=None,
        plainness=(0.5, 1.8),
        variety=(0, 0.4),
        backdrops=("clouds", str(rng.choice(["rubble", "rubble", "flakes"])), "dust")[: rng.integers(2, 4)],
        backdrop_contrast=(35, 130),
        noise=(log_uniform(rng, 0.6, 5),) * 2,
        blur_px=(0.3, 0.9),
    )


def limp(rng: np.random.Generator) -> Specimen:
    """Soft, bent fibers on a dirty ground, as a light microscope shows a filter."""
    diameter, bend = log_uniform(rng, 2, 10), log_uniform(rng, 12, 150)
    return replace(
        SPECIMENS["anything"],
        size=(FIELD_PX, FIELD_PX),
        count=int(rng.integers(3, 12)),
        diameter_px=(max(diameter / 1.5, 1.4), 1.5 * diameter),
        length_px=(18, 300),
        least_aspect=4,
        curved=1,
        bend_px=(bend, 3 * bend),
        least_bend=2.5,
        **{name: HABITS[name] for name in ("kinked", "wavy", "looped", "ribbons", "rough", "spindles")},
        meeting=0,
        plainness=(1, 7),
        backdrops=tuple(name for name, chance in BACKDROP_CHANCES.items() if rng.random() < chance + 0.15),
        backdrop_contrast=(15, 130),
        noise=(log_uniform(rng, 0.6, 6),) * 2,
        blur_px=(0.6, 1.5),
    )


def _small(rng: np.random.Generator) -> Specimen:
    """Small fibers that are barely plain, and often curl, on a ground of strong features."""
    specimen = _anything(rng, replace(SPECIMENS["anything"], size=(FIELD_PX, FIELD_PX), level=0.04))
    diameter, bend = log_uniform(rng, 2, rng.choice([5, 5, 16])), log_uniform(rng, 10, 600)
    return replace(
        specimen,
        count=int(log_uniform(rng, 6, 22) / max(diameter / 7, 1)),
        diameter_px=(max(diameter / 1.6, 1.4), 1.6 * diameter),
        length_px=(14, rng.choice([60, 120, 300]) + 5 * diameter),
        bend_px=(bend, 3 * bend),
        least_bend=2.5,
        **dict.fromkeys(("looped", "rings", "side_by_side", "meeting", "frayed", "scratches", "smears", "depth"), 0),
        pitch=None,
        plainness=(0.75, 3.5),
        contrary=rng.choice([0, 0.5, 0.5, 1]),
        backdrops=(*_some_backdrops(rng), str(rng.choice(["dust", "dust", "rubble", "flakes", "stains"]))),
        backdrop_contrast=(15, 130),
        noise=(log_uniform(rng, 0.6, 10),) * 2,
        blur_px=(0.3, 0.9),
    )


def _varied(rng: np.random.Generator, specimen: Specimen, kind: str) -> Specimen:
    if kind in ("wires", "mat"):
        diameter = log_uniform(rng, 18, 70) if kind == "wires" else log_uniform(rng, 5, 30)
        spread = rng.uniform(1, rng.choice([1.1, 1.6, 3.5 if kind == "mat" else 1.6]))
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
            length_px=(15 * zoom, 500 * zoom) if rng.random() < 0.5 else (200, 700),
            least_aspect=3,
            diameter_px=(max(0.7 * thinnest * zoom, 1.4), 1.15 * thickest * zoom),
            side_by_side=rng.choice([0.08, 0.15, 0.5]),
            meeting=0.2,
            depth=specimen.depth * rng.uniform(0.5, 1.7),
            curved=max(specimen.curved, 0.4),
            plates=5 * specimen.plates,
            fiducials=10 * bool(specimen.plates),
            smears=2 * specimen.smears,
        )
    clutter = {name: getattr(specimen, name) * log_uniform(rng, 0.7, 5) for name in CLUTTER}
    for name, most in CLUTTER.items():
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
    if kind not in ("wires", "mat") and rng.random() < 0.15:
        specimen = replace(specimen, backdrops=_some_backdrops(rng), backdrop_contrast=(8, specimen.contrast[0]))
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
    if rng.random() < 0.25:
        _, packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return pixels

"""Lengths as people and microscopes write them."""

import math
import re
import unicodedata

from pickapart.records.errors import UsageError
from pickapart.records.frame import Region

MICROMETRES = {"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "centi": "c", "μ": "u"}
_QUANTITY = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(.*)", re.ASCII | re.DOTALL)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def micrometres_per(unit: str) -> float | None:
    """The size of a unit of length such as "µm", "nm" or "microns", or None if it is not one."""
    unit = unicodedata.normalize("NFKC", unit).strip().lower()
    unit = re.sub(r"met(er|re)s?$", "m", re.sub(r"^microns?$", "um", unit))
    for prefix, letter in _PREFIXES.items():
        unit = unit.replace(prefix, letter)
    return MICROMETRES.get(unit)


def split_quantity(text: str, what: str, example: str) -> tuple[float, str]:
    """The number above zero and the unit in "0.2um" or "0,2 µm". `what` and `example` go in the UsageError."""
    match = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).strip().lower())
    if not match or not match[2]:
        raise UsageError(f"the {what} {text!r} needs a number and a unit, such as {example}")
    if _THOUSANDS.fullmatch(match[1]):
        readings = f"{match[1].replace(',', '')} or {match[1].replace(',', '.')}"
        raise UsageError(f"the {what} {text!r} can be read in two ways: write {readings}")
    number = float(match[1].replace(",", "."))
    if not 0 < number < math.inf:
        raise UsageError(f"the {what} {text!r} must be above zero, and finite")
    return number, match[2]


def parse_length(text: str, what: str = "length") -> float:
    """In micrometres, from text such as "5um", "0,2 µm" or "200 nm". Raises UsageError."""
    number, unit = split_quantity(text, what, "0.2um or 200nm")
    size = micrometres_per(unit)
    if size is None:
        raise UsageError(f"the {what} {text!r} has no unit that is known: use nm, um, µm or mm")
    return float(f"{number * size:.12g}")


def parse_pixel_size(text: str) -> float:
    """The side of one pixel in micrometres, from "0.2um", "0,2 µm", "200 nm" or "200 nm/px". Raises UsageError."""
    return parse_length(re.sub(r"\s*(/|per)\s*(px|pixel)\s*$", "", text, flags=re.IGNORECASE), "pixel size")


def parse_region(text: str, what: str) -> Region:
    """Raises UsageError, in which `what` names it."""
    if not re.fullmatch(r"\s*\d{1,9}(?:[\s,;]+\d{1,9}){3}\s*", text):
        raise UsageError(f"the {what} {text!r} must be X,Y,WIDTH,HEIGHT in whole pixels, such as 120,80,300,200")
    x, y, width, height = map(int, re.findall(r"\d+", text))
    if not width * height:
        raise UsageError(f"the {what} {text!r} (X,Y,WIDTH,HEIGHT) is empty")
    return x, y, width, height

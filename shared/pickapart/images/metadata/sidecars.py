"""The text files that JEOL, Hitachi and Tescan microscopes write beside a picture."""

import re
from collections.abc import Iterator
from pathlib import Path

from pickapart.images.metadata.claims import Claim, number, ratio
from pickapart.images.units import micrometres_per

MAX_BYTES = 1 << 18  # a sidecar has a few kilobytes


def sidecar_names(picture_name: str) -> list[str]:
    """Where a sidecar may be, in the picture's folder. Tescan names that of `a.tif` `a-tif.hdr`."""
    stem, _, suffix = picture_name.rpartition(".")
    endings = (".txt", f"-{suffix.lower()}.hdr", ".hdr")
    return [stem + cased for ending in endings for cased in (ending, ending.upper())]


def read_sidecars(picture: Path) -> list[Claim]:
    """Raises OSError for one that is there and cannot be read."""
    return list(dict.fromkeys(filter(None, (text_claim(data, "sidecar") for data in _contents(picture)))))


def sidecar_is_cut(picture: Path) -> bool:
    """Whether a sidecar stops within a line, as one may that is still being written."""
    return not all(data.rstrip(b"\0").endswith((b"\n", b"\r")) for data in _contents(picture))


def _contents(picture: Path) -> Iterator[bytes]:
    for path in map(picture.with_name, sidecar_names(picture.name)):
        if path.is_file():
            with path.open("rb") as file:
                yield file.read(MAX_BYTES)


def text_claim(data: bytes, place: str) -> Claim | None:
    """The content tells the maker. Hitachi and Tescan put the same text in TIFF tags."""
    # All that is needed is ASCII but for the µ of µm, so the file's encoding does not matter, even UTF-16.
    text = re.sub(r"[\x03\x80-\xff]+m", "um", data.replace(b"\0", b"").decode("latin-1"))
    if re.search(r"\$(CM|SM)_", text):
        return _jeol(text, f"JEOL {place}")
    if "[SemImageFile]" in text or "InstructName" in text:
        return _hitachi(text, f"Hitachi {place}")
    if "PixelSizeX" in text:
        return _tescan(text, f"Tescan {place}")
    return None


def _value(text: str, key: str, separator: str = "=") -> str:
    match = re.search(rf"(?<![A-Za-z_]){key}[ \t]*{separator}([^\r\n]{{0,80}})", text)
    return match[1].strip() if match else ""


def _size(text: str) -> tuple[float | None, float | None]:
    match = re.fullmatch(r"(\d+)\D+(\d+)", text)
    return (number(match[1]), number(match[2])) if match else (None, None)


def _jeol(text: str, source: str) -> Claim:
    marker = re.fullmatch(r"([\d.,]+)\s*(\w+)", _value(text, "SM_MICRON_MARKER", r"[ \t]"))
    length = number(marker[1], micrometres_per(marker[2])) if marker else None
    columns, rows = _size(_value(text, "CM_FULL_SIZE", r"[ \t]"))
    bar = number(_value(text, "SM_MICRON_BAR", r"[ \t]"))
    return Claim(source, ratio(length, bar), columns=columns, scan_rows=rows)


def _hitachi(text: str, source: str) -> Claim:
    return Claim(source, number(_value(text, "PixelSize"), 1e-3), columns=_size(_value(text, "DataSize"))[0])


def _tescan(text: str, source: str) -> Claim:
    width, height = (number(_value(text, f"PixelSize{axis}"), 1e6) for axis in "XY")
    return Claim(source, width, height, bar_rows=number(_value(text, "ImageStripSize")))

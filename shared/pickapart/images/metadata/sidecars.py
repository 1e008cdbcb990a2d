"""The text files that JEOL, Hitachi and Tescan microscopes write beside a picture."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from pickapart.images.metadata.claims import Claim, number, ratio, stage_at
from pickapart.images.units import micrometres_per

MAX_BYTES = 1 << 18  # a sidecar has a few kilobytes
JEOL_BAR_SHARE = 1 / 15  # of the scan's rows, where the sidecar does not say: 64 under 960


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
    text = re.sub(r"[?\x03\x80-\xff]+m", "um", data.replace(b"\0", b"").decode("latin-1"))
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


def _length(text: str) -> float | None:
    """The first of lengths such as "64.00um 48.00um". No field is metres wide: a bare m has lost its µ."""
    match = re.match(r"([\d.,]+)\s*([a-z]+)", text)
    return number(match[1], micrometres_per("um" if match[2] == "m" else match[2])) if match else None


def _jeol(text: str, source: str) -> Claim:
    def value(key: str) -> str:
        return _value(text, key, r"[ \t]")

    columns, rows = _size(value("CM_FULL_SIZE") or value("CM_IMAGE_SIZE"))
    size = ratio(_length(value("CM_FIELD_OF_VIEW")), columns)
    size = size or ratio(_length(value("SM_MICRON_MARKER")), number(value("SM_MICRON_BAR")))
    bar = number(value("SM_PNU_HEIGHT")) or (rows and rows * JEOL_BAR_SHARE)
    # Either "X Y Z" and two angles, in an order that differs between models, or "X=…, Y=…, R=…, Z=…, T=…".
    position = value("CM_STAGE_POS(?:ITION)?")
    x, y, *others = [*re.findall(r"[-+]?\d+(?:[.,]\d+)?", re.sub(r"Z=\S+", "", position)), "", ""]
    angles = others[:2] if "=" in position else others[1:3]
    stage = stage_at(x, y, 1, [*angles, value("SM_SCAN_ROTATION")])
    return Claim(source, size, columns=columns, scan_rows=rows, bar_rows=bar, stage=stage, resavable=True)


def _hitachi(text: str, source: str) -> Claim:
    x, y, turn = (_value(text, f"StagePosition{axis}") for axis in "XYR")
    size, columns = number(_value(text, "PixelSize"), 1e-3), _size(_value(text, "DataSize"))[0]
    return Claim(source, size, columns=columns, stage=stage_at(x, y, 1e-6, [turn]))


def _tescan(text: str, source: str) -> Claim:
    width, height = (number(_value(text, f"PixelSize{axis}"), 1e6) for axis in "XY")
    across, down = (math.ceil(number(_value(text, f"ViewFieldsCount{axis}")) or 1) for axis in "XY")
    field_um = ratio(number(_value(text, "MagnificationReference"), 1e6), number(_value(text, "Magnification")))
    angles = [_value(text, key) for key in ("StageRotation", "ScanRotation")]
    return Claim(
        source,
        width,
        height,
        bar_rows=number(_value(text, "ImageStripSize")),
        side=ratio(field_um, width) if across == down == 1 else None,
        views=(across, down),
        stage=stage_at(_value(text, "StageX"), _value(text, "StageY"), 1e3, angles),
    )

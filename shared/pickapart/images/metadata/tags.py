"""Metadata inside a picture's file: microscopes' TIFF tags, ImageJ's and OME's descriptions, and Phenom's XML.

`XResolution` counts only with ImageJ's `unit`: microscopes fill it with a figure for printing.
"""

import io
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from pickapart.images.formats import TIFF_SIGNATURES
from pickapart.images.metadata.claims import AGREEMENT, Claim, number, ratio, stage_at
from pickapart.images.metadata.sidecars import MAX_BYTES, text_claim
from pickapart.images.saved import saved_claim
from pickapart.images.tiffs import picture_pages
from pickapart.images.units import micrometres_per
from pickapart.records.errors import FrameError

if TYPE_CHECKING:
    from tifffile import TiffPage

ZEISS_TAG, FEI_TAG, OLD_FEI_TAG, HITACHI_TAG, TESCAN_TAG = 34118, 34682, 34680, 40092, 50431
ZEISS_NOMINAL_COLUMNS = 1024  # the header's pixel size is for this width, whatever the picture's
ZEISS_WIDE_COLUMNS = 3072  # its store has a multiple of this, or a power of two
SCREEN_PIXELS_UM = (25400 / 72, 25400 / 96)  # what converters make of a screen's dots per inch
PRINTING_DPI = (72, 96, 150, 200, 300, 600, 1200)
INCH = 2  # as a ResolutionUnit


def embedded_claims(data: bytes) -> list[list[Claim]]:
    """For each page of a file. A page with no metadata shares that of the first, if it has the same size."""
    phenom = _phenom(data)
    if not data.startswith(TIFF_SIGNATURES):
        return [phenom]
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        pages = picture_pages(tiff, data)
        own = [[claim for reader in _READERS if (claim := _guarded(reader, page, data))] for page in pages]
        ome = _ome(pages[0].description, len(tiff.pages)) if pages[0].is_ome else {}
        return [
            [*(claims or (own[0] if page.shape == pages[0].shape else [])), *ome.get(page.index, []), *phenom]
            for page, claims in zip(pages, own, strict=True)
        ]


def _guarded(reader: "Reader", page: "TiffPage", data: bytes) -> Claim | None:
    try:
        return reader(page, data)
    except FrameError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return Claim("damaged metadata")


def _zeiss(page: "TiffPage", _: bytes) -> Claim | None:
    if not (fields := page.tags.valueof(ZEISS_TAG)):
        return None

    def length(key: str) -> float | None:
        field = fields.get(key, ())
        return number(field[1], micrometres_per(field[2])) if len(field) == 3 else None

    stored = re.match(r"\d+", str(fields.get("dp_image_store", ("", ""))[1]))
    columns = number(stored[0]) if stored else None
    header = number(fields[""][3], 1e6 * ZEISS_NOMINAL_COLUMNS) if len(fields[""]) > 3 else None
    stated = length("ap_image_pixel_size")
    if not (columns or stated or page.imagewidth % ZEISS_WIDE_COLUMNS == 0):
        columns = 1 << (page.imagewidth - 1).bit_length()
    size = ratio(length("ap_width") or header, columns or page.imagewidth)
    if not columns and size and stated and not math.isclose(size, stated, rel_tol=AGREEMENT):
        columns = round(page.imagewidth * size / stated)
    x, y = (fields.get(f"ap_stage_at_{axis}", ()) for axis in "xy")
    angles = [fields.get(key, ("", 0))[1] for key in ("ap_stage_at_r", "ap_scanrotation")]
    unit_um = len(x) == len(y) == 3 and x[2] == y[2] and micrometres_per(x[2])
    stage = stage_at(x[1], y[1], unit_um / 1000, angles) if unit_um else None
    return Claim("Zeiss tag", size or stated, columns=columns, stage=stage)


def _fei(page: "TiffPage", _: bytes) -> Claim | None:
    if not (sections := page.tags.valueof(FEI_TAG) or page.tags.valueof(OLD_FEI_TAG)):
        return None

    def field(section: str, key: str, factor: float = 1) -> float | None:
        return number(sections.get(section, {}).get(key), factor)

    def scan(key: str) -> float | None:
        return field("Scan", key, 1e6) or field("EScan", key, 1e6) or field("IScan", key, 1e6)

    width, height = scan("PixelWidth"), scan("PixelHeight")
    # The XL series gives its magnification together with the screen that it refers to.
    tall, shape = (
        ratio(field("ImageDevice", "SizeY", 1e3), field("Vector", "Magnification")),
        field("ImageDevice", "RatioXY"),
    )
    if not width and tall and shape:
        return Claim("FEI tag", field_um=(tall * shape, tall))
    at, beam = sections.get("Stage", {}), sections.get("Beam", {})
    angles = at.get("StageR"), beam.get("ScanRotation")
    stage = stage_at(at.get("StageX"), at.get("StageY"), 1e3, angles, math.degrees(1))
    columns = field("Image", "ResolutionX") or _whole(ratio(scan("HorFieldsize"), width))
    rows = field("Image", "ResolutionY") or _whole(ratio(scan("VerFieldsize"), height))
    return Claim("FEI tag", width, height, columns, rows, field("PrivateFei", "DatabarHeight"), stage=stage)


def _whole(count: float | None) -> int | None:
    return round(count) if count else None


def _text_tag(page: "TiffPage", data: bytes) -> Claim | None:
    for code, heading in ((TESCAN_TAG, b""), (HITACHI_TAG, b"[SemImageFile]\n")):
        if tag := page.tags.get(code):
            # Tescan's text follows a thumbnail, so the end is kept, and no chance $ may make it look like JEOL's.
            raw = data[tag.valueoffset : tag.valueoffset + tag.valuebytecount][-MAX_BYTES:]
            if b"PixelSize" in raw.replace(b"\0", b""):
                return text_claim(heading + raw.replace(b"$", b""), "tag")
    return None


def _imagej(page: "TiffPage", _: bytes) -> Claim | None:
    unit = re.search(r"^unit=(.*)$", page.imagej_description or "", re.MULTILINE)
    factor = unit and micrometres_per(re.sub(r"\\u([\dA-Fa-f]{4})", lambda code: chr(int(code[1], 16)), unit[1]))
    # Inches and centimetres are the printing figure, which ImageJ copies from any TIFF that it opens.
    if not factor or factor > 1000:
        return None
    width, height = (page.tags.valueof(name, (0, 0)) for name in ("XResolution", "YResolution"))
    # A picture editor keeps ImageJ's description, and writes its own dots an inch over the scale.
    if page.tags.valueof("ResolutionUnit") == INCH and round(ratio(*width) or 0, 1) in PRINTING_DPI:
        return Claim("ImageJ scale")
    return Claim("ImageJ scale", ratio(factor * width[1], width[0]), ratio(factor * height[1], height[0]))


def _ome(description: str, page_count: int) -> dict[Any, list[Claim]]:
    """By the index of the page in the file."""
    try:
        images = ElementTree.fromstring(description).findall(".//{*}Pixels")
    except (ElementTree.ParseError, LookupError, ValueError):
        return {0: [Claim("damaged metadata")]}
    claims: dict[Any, list[Claim]] = {}
    for pixels in images:
        width, height = (
            number(pixels.get(f"PhysicalSize{axis}"), micrometres_per(pixels.get(f"PhysicalSize{axis}Unit", "um")))
            for axis in "XY"
        )
        if not width or any(math.isclose(width, screen, rel_tol=1e-4) for screen in SCREEN_PIXELS_UM):
            continue
        claim = [Claim("OME metadata", width, height, number(pixels.get("SizeX")))]
        runs = [run.attrib for run in pixels.findall("{*}TiffData")] if len(images) > 1 else [{}]
        for run in runs:
            first = int(number(run.get("IFD")) or 0)
            count = int(number(run.get("PlaneCount")) or (1 if "IFD" in run else page_count))
            claims |= dict.fromkeys(range(first, min(first + count, page_count)), claim)
    return claims


def _phenom(data: bytes) -> list[Claim]:
    if (start := data.find(b"<FeiImage")) < 0:
        return []
    text = data[start : start + MAX_BYTES].decode("utf-8", "replace")
    sizes = (re.search(rf'<pixel{side} unit="(\w+)">([^<]{{1,40}})<', text) for side in ("Width", "Height"))
    width, height = (number(size[2], micrometres_per(size[1])) if size else None for size in sizes)
    bar = re.search(r"<databarHeight>(\d{1,6})<", text)
    crop = re.search(r"<cropHint>.{0,200}?<right>(\d{1,6})<", text, re.DOTALL)
    columns, bar_rows = (number(match[1]) if match else None for match in (crop, bar))
    return [Claim("Phenom XML", width, height, side=columns, bar_rows=bar_rows)]


Reader = Callable[["TiffPage", bytes], Claim | None]
_READERS: tuple[Reader, ...] = (lambda page, _: saved_claim(page.description), _imagej, _zeiss, _fei, _text_tag)

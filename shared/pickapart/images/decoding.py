"""A file's bytes to pixels, upright as a viewer shows them."""

import importlib
import io
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pickapart.images.formats import TIFF_SIGNATURES, Format, format_of
from pickapart.images.grey import as_pixels, check_size
from pickapart.images.netpbm import netpbm_pixels
from pickapart.images.tiffs import tiff_frames
from pickapart.records.errors import FrameError

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

ORIENTATION_TAG = 274
# EXIF orientation: (mirror left to right first, then quarter turns counter-clockwise)
UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
PNG_DEPTH_BYTE = 24
JPEG_END, JPEG_FILL = b"\xff\xd9", 128
PILLOW_NAMES: dict[Format | None, str] = {
    "PNG": "Png",
    "JPEG": "Jpeg",
    "BMP": "Bmp",
    "PGM": "Ppm",
    "WebP": "WebP",
    "GIF": "Gif",
    "JPEG 2000": "Jpeg2K",
}
UNKNOWN_FORMAT = "not a PNG, JPEG, TIFF, BMP, PGM, WebP, GIF, JPEG 2000, Gatan or MRC picture"


def decode_pages(data: bytes, name: str, tints: bool = False, colour: bool = False) -> Iterator[np.ndarray]:
    """The pixels of each page. The content decides the format. `name` is for errors, and the rest for `as_pixels`."""
    try:
        if format_of(data) in ("Gatan", "MRC"):
            from pickapart.images.electron import electron_frames

            yield from (as_pixels(frame, tints, colour) for frame in electron_frames(data))
        elif data.startswith(TIFF_SIGNATURES):
            yield from _tiff_pages(data, tints, colour)
        else:
            yield from _other_pages(data, tints, colour)
    except FrameError as error:
        raise FrameError(f"{name}: {error}") from error
    except Exception as error:  # each codec has errors of its own for a damaged file
        raise FrameError(f"{name}: the file is damaged or incomplete ({error})") from error


def open_header(data: bytes) -> "ImageFile":
    """Of a format that Pillow reads for us, with our limit on its size. `Image.open` has a lower, process-wide one."""
    if (name := PILLOW_NAMES.get(format_of(data))) is None:
        raise FrameError(UNKNOWN_FORMAT if data else "the file is empty")
    reader = getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    image = reader(io.BytesIO(data))
    check_size(*image.size)
    return image


def _upright(pixels: np.ndarray, orientation: Any) -> np.ndarray:
    mirror, turns = UPRIGHT.get(orientation, (False, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def _other_pages(data: bytes, tints: bool, colour: bool) -> Iterator[np.ndarray]:
    from PIL.Image import Exif

    image = open_header(data)
    exif = Exif()
    exif.load(image.info.get("exif", b""))
    for pixels in _frames(image, data):
        yield _upright(as_pixels(pixels, tints, colour), exif.get(ORIENTATION_TAG))


def _frames(image: "ImageFile", data: bytes) -> Iterator[np.ndarray]:
    """Pillow would cut 16-bit colour to 8 bits, so formats that may have it go to other decoders."""
    if image.format == "PPM":
        while data:
            pixels, data = netpbm_pixels(data, open_header(data))
            yield pixels
    elif image.format == "JPEG2000" or (image.format == "PNG" and not getattr(image, "is_animated", False)):
        import imagecodecs

        yield imagecodecs.png_decode(data) if image.format == "PNG" else imagecodecs.jpeg2k_decode(data)
    elif image.format == "PNG" and data[PNG_DEPTH_BYTE] == 16:
        import imagecodecs

        yield from (imagecodecs.apng_decode(data, frame) for frame in range(getattr(image, "n_frames", 1)))
    elif image.format == "JPEG" and _is_closed_early(image, data):
        raise FrameError("the file is incomplete: it was closed before its last rows")
    else:
        # An animated PNG may start with a poster, which is none of its frames.
        for frame in range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1)):
            image.seek(frame)
            check_size(*image.size)
            is_plain = image.mode not in ("P", "CMYK")
            yield np.asarray(image if is_plain else image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _is_closed_early(image: "ImageFile", data: bytes) -> bool:
    """A JPEG's missing blocks are decoded as mid-grey. Unlike true grey, they change if more bytes precede the end."""
    width, height = image.size
    corner = np.asarray(image.crop((max(width - 8, 0), height - 1, width, height)))
    if (corner != JPEG_FILL).any() or not (data := data.rstrip(b"\0")).endswith(JPEG_END):
        return False
    return open_header(data.removesuffix(JPEG_END) + bytes(range(1, 255)) + JPEG_END).tobytes() != image.tobytes()


def _tiff_pages(data: bytes, tints: bool, colour: bool) -> Iterator[np.ndarray]:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        frames = 0
        for page, pixels in tiff_frames(tiff, data, tints, colour):
            yield _upright(pixels, page.tags.valueof(ORIENTATION_TAG))
            frames += 1
        (next_page,) = struct.unpack_from(tiff.tiff.offsetformat, data, tiff.pages.next_page_offset or 0)
        if next_page >= len(data):
            raise FrameError(f"the file is incomplete: it ends after page {frames}")

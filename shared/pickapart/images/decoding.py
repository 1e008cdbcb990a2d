"""A file's bytes to grey pixels, upright as a viewer shows them."""

import contextlib
import io
import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pickapart.images.grey import as_grey, check_size
from pickapart.records.errors import FrameError

if TYPE_CHECKING:
    from PIL.Image import Image
    from tifffile import TiffFile, TiffPage

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ORIENTATION_TAG = 274
# EXIF orientation: (mirror left to right first, then quarter turns counter-clockwise)
UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}


def decode_pages(data: bytes, name: str, tints: bool = False) -> Iterator[np.ndarray]:
    """The pixels of each page. The content decides the format; `name` is for errors, and `tints` for `as_grey`."""
    try:
        if data.startswith(TIFF_SIGNATURES):
            yield from _tiff_pages(data, tints)
        else:
            yield _single_page(data, tints)
    except FrameError as error:
        raise FrameError(f"{name}: {error}") from error
    except Exception as error:  # each codec has errors of its own for a damaged file
        raise FrameError(f"{name}: the file is damaged or incomplete ({error})") from error


def picture_pages(tiff: "TiffFile") -> list["TiffPage"]:
    """The pages that are frames: not thumbnails or masks."""
    pages = [page.aspage() for page in tiff.pages]
    return [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]


def _upright(pixels: np.ndarray, orientation: Any) -> np.ndarray:
    mirror, turns = UPRIGHT.get(orientation, (False, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def open_header(data: bytes) -> "Image":
    """Of any format but TIFF, with our limit on its size. `Image.open` has a lower one, for the whole process."""
    from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, WebPImagePlugin

    readers: dict[bytes, Callable[[io.BytesIO], Image]] = {
        b"\x89PNG": PngImagePlugin.PngImageFile,
        b"\xff\xd8": JpegImagePlugin.JpegImageFile,
        b"BM": BmpImagePlugin.BmpImageFile,
        b"P": PpmImagePlugin.PpmImageFile,
        b"RIFF": WebPImagePlugin.WebPImageFile,
    }
    for reader in (reader for signature, reader in readers.items() if data.startswith(signature)):
        with contextlib.suppress(SyntaxError):  # Pillow's word for another format
            image = reader(io.BytesIO(data))
            check_size(*image.size)
            return image
    raise FrameError("not a PNG, JPEG, TIFF, BMP, PGM or WebP picture" if data else "the file is empty")


def _single_page(data: bytes, tints: bool) -> np.ndarray:
    from PIL.Image import Exif

    image = open_header(data)
    exif = Exif()
    exif.load(image.info.get("exif", b""))
    if image.format == "PNG":
        import imagecodecs  # Pillow would cut 16-bit colour to 8 bits

        pixels = imagecodecs.png_decode(data)
    else:
        pixels = np.asarray(image.convert("RGB") if image.mode in ("P", "CMYK") else image)
    return _upright(as_grey(pixels, tints), exif.get(ORIENTATION_TAG))


def _tiff_pages(data: bytes, tints: bool) -> Iterator[np.ndarray]:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        pages = picture_pages(tiff)
        if not pages:
            raise FrameError("the file is incomplete: it has no page")
        for page in pages:
            yield _upright(_tiff_pixels(page, len(data), tints), page.tags.valueof(ORIENTATION_TAG))
        (next_page,) = struct.unpack_from(tiff.tiff.offsetformat, data, tiff.pages.next_page_offset or 0)
        if next_page >= len(data):
            raise FrameError(f"the file is incomplete: it ends after page {len(pages)}")


def _tiff_pixels(page: "TiffPage", file_size: int, tints: bool) -> np.ndarray:
    from tifffile import COMPRESSION, PHOTOMETRIC

    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    if page.samplesperpixel > 4 or page.imagedepth > 1:
        raise FrameError(f"a page of shape {page.shape} is neither grey nor colour")
    strips = zip(page.dataoffsets, page.databytecounts, strict=True)
    if not all(0 < start < start + length <= file_size for start, length in strips):
        raise FrameError("the file is incomplete: some of its pixels are missing")
    pixels = page.asarray(squeeze=False, maxworkers=1)  # (planes, depth, rows, columns, samples)
    pixels = np.moveaxis(pixels, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap >> 8 if page.bitspersample <= 8 and page.colormap.max() > 255 else page.colormap
        return as_grey(colours.T[None].astype(pixels.dtype if colours.max() <= 255 else np.uint16))[0][pixels[..., 0]]
    if page.photometric == PHOTOMETRIC.SEPARATED:  # inks: cyan, magenta, yellow and black
        paper = np.iinfo(pixels.dtype).max
        return as_grey(((paper - pixels[..., :3]) * (1 - pixels[..., 3:] / paper)).round().astype(pixels.dtype))
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # whose codec has made YCbCr into RGB
    if page.photometric == PHOTOMETRIC.CIELAB or (page.photometric == PHOTOMETRIC.YCBCR and not is_jpeg):
        return as_grey(pixels[..., 0])
    grey = as_grey(pixels, tints)
    if page.photometric != PHOTOMETRIC.MINISWHITE:
        return grey
    return (2**page.bitspersample - 1) - grey if pixels.dtype == grey.dtype else ~grey

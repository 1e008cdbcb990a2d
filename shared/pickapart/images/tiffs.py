"""A TIFF's pages as frames."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from pickapart.images.grey import as_pixels, check_size
from pickapart.records.errors import FrameError

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

MOST_SAMPLES = 6
"""Four inks, with alpha and one more. Beyond that a page is a spectrum, and no one grey stands for it."""
PADDING = 16
"""Writers round a file's length up by fewer bytes than this."""
COPY_LIKENESS, COPY_BANDS = 0.5, 4
"""A smaller copy's slopes correlate with the page's by more than this, and another field's by about 0. It must hold in
most of so many bands of rows, since two fields may share a data bar."""


def picture_pages(tiff: "TiffFile", data: bytes) -> list["TiffPage"]:
    """Not masks, thumbnails or the upper levels of a pyramid, whether or not their writer has marked them."""
    pages, kept = [page.aspage() for page in tiff.pages], list["TiffPage"]()
    for page in pages:
        if not (page.is_reduced or page.is_mask or (kept and _is_smaller_copy(page, kept[-1], data))):
            kept.append(page)
    # A camera's program may put the thumbnail first, and the picture beneath it.
    beneath = (inner.aspage() for page in pages[:1] for inner in page.pages or ())
    return kept or [page for page in beneath if not page.is_reduced][:1] or pages[:1]


def tiff_frames(tiff: "TiffFile", data: bytes, tints: bool, colour: bool) -> Iterator[tuple["TiffPage", np.ndarray]]:
    if not (pages := picture_pages(tiff, data)):
        raise FrameError("the file is incomplete: it has no page")
    planes = _stated_planes(tiff)
    stack = ((page, stored) for page in pages for stored in _planes(page, planes, data))
    if len(pages) == planes == 1 or not (channels := _composite_channels(pages[0])):
        yield from ((page, _pixels(page, stored, tints, colour)) for page, stored in stack)
        return
    while group := list(itertools.islice(stack, channels)):
        if len(group) < channels:
            raise FrameError("the file is incomplete: some of its channels are missing")
        rgb = [stored[..., 0] for _, stored in group] + [np.zeros_like(group[0][1][..., 0])] * (3 - channels)
        yield group[0][0], as_pixels(np.dstack(rgb), tints, colour)


def _is_smaller_copy(page: "TiffPage", larger: "TiffPage", data: bytes) -> bool:
    if not (page.imagewidth < larger.imagewidth and 4 * COPY_BANDS <= page.imagelength < larger.imagelength):
        return False
    size = page.imagewidth // 2, page.imagelength // 2  # which hides how the copy was resampled
    try:
        greys = [_pixels(each, next(_planes(each, 1, data)), False, False) for each in (page, larger)]
        slopes = [np.diff(cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(float)) for grey in greys]
    except Exception:  # it is raised again when the page's turn comes, after the whole ones
        return False
    bands = zip(*(np.array_split(each, COPY_BANDS) for each in slopes), strict=True)
    alike = sum(
        np.vdot(one, other) > COPY_LIKENESS * np.linalg.norm(one) * np.linalg.norm(other) for one, other in bands
    )
    return bool(alike > COPY_BANDS / 2)


def _composite_channels(page: "TiffPage") -> int:
    """2 or 3 if ImageJ shows so many pages as the red, green and blue of one picture, as it does all deep colour."""
    stated = dict(line.partition("=")[::2] for line in (page.imagej_description or "").splitlines())
    is_composite = stated.get("mode") == "composite" and page.samplesperpixel == 1
    return int(stated["channels"]) if is_composite and stated.get("channels") in ("2", "3") else 0


def _stated_planes(tiff: "TiffFile") -> int:
    """How many frames a file with one page holds. ImageJ and MetaMorph put a whole stack's pixels behind one."""
    page = tiff.pages.first
    if len(tiff.pages) > 1 or not (page.is_final and page.dataoffsets):
        return 1
    if page.offset > page.dataoffsets[0] or 0 <= tiff.filehandle.size - page.dataoffsets[0] - page.nbytes < PADDING:
        return 1  # one slice, which another program has saved with its stack's description
    if page.is_imagej:
        return int((tiff.imagej_metadata or {}).get("images", 1))
    if page.is_stk or '"truncated": true' in page.description:
        return math.prod(tiff.series[0].shape) // page.size
    return 1


def _planes(page: "TiffPage", planes: int, data: bytes) -> Iterator[np.ndarray]:
    """Each as (rows, columns, samples), with the numbers that are stored."""
    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    if page.samplesperpixel > MOST_SAMPLES or page.imagedepth > 1:
        raise FrameError(f"a page of shape {page.shape} is neither grey nor colour")
    strips = zip(page.dataoffsets, page.databytecounts, strict=True)
    if not all(0 < start < start + length <= len(data) for start, length in strips):
        raise FrameError("the file is incomplete: some of its pixels are missing")
    if _is_subsampled(page):
        import imagecodecs

        yield imagecodecs.tiff_decode(data, page.index, asrgb=True)[..., :3]
        return
    first = page.asarray(squeeze=False, maxworkers=1)  # (planes, depth, rows, columns, samples)
    shape = page.imagelength, page.imagewidth, -1
    yield np.moveaxis(first, 0, -1).reshape(shape)
    for plane in range(1, planes):
        start = page.dataoffsets[0] + plane * first.nbytes
        if start + first.nbytes > len(data):
            raise FrameError(f"the file is incomplete: it ends after page {plane} of {planes}")
        stored = np.frombuffer(data, first.dtype.newbyteorder(page.parent.byteorder), first.size, start)
        yield np.moveaxis(stored.astype(first.dtype).reshape(first.shape), 0, -1).reshape(shape)


def _is_jpeg(page: "TiffPage") -> bool:
    from tifffile import COMPRESSION

    return page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def _is_subsampled(page: "TiffPage") -> bool:
    """As ffmpeg saves a video's frames. tifffile cannot decode them, and libtiff makes them RGB."""
    return page.is_subsampled and not _is_jpeg(page)


def _pixels(page: "TiffPage", pixels: np.ndarray, tints: bool, colour: bool) -> np.ndarray:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap >> 8 if page.bitspersample <= 8 and page.colormap.max() > 255 else page.colormap
        palette = colours.T[None].astype(np.uint8 if colours.max() <= 255 else np.uint16)
        return as_pixels(as_pixels(palette, colour=colour)[0][pixels[..., 0]], colour=colour)
    if page.photometric == PHOTOMETRIC.SEPARATED:  # inks: cyan, magenta, yellow and black
        paper = np.iinfo(pixels.dtype).max
        rgb = (paper - pixels[..., :3]) * (1 - pixels[..., 3:4] / paper)
        return as_pixels(rgb.round().astype(pixels.dtype), colour=colour)
    is_rgb = _is_jpeg(page) or _is_subsampled(page)  # the codec has made it so
    if page.photometric == PHOTOMETRIC.CIELAB or (page.photometric == PHOTOMETRIC.YCBCR and not is_rgb):
        return as_pixels(_rgb_of(page, pixels[..., :3]) if colour else pixels[..., 0], colour=colour)
    own = 3 if page.samplesperpixel >= 3 else 1
    first_extra = page.samplesperpixel - len(page.extrasamples)
    kinds = enumerate(page.extrasamples, first_extra)
    has_alpha = any(channel == own and kind != EXTRASAMPLE.UNSPECIFIED for channel, kind in kinds)
    levels = as_pixels(pixels[..., : own + has_alpha], tints, colour)
    if page.photometric != PHOTOMETRIC.MINISWHITE:
        return levels
    return (2**page.bitspersample - 1) - levels if pixels.dtype == levels.dtype else ~levels


def _rgb_of(page: "TiffPage", pixels: np.ndarray) -> np.ndarray:
    """In eight bits, from the unsigned samples of YCbCr or CIELAB. With any others, only the lightness is known."""
    from PIL import Image
    from tifffile import PHOTOMETRIC

    if pixels.shape[2] < 3 or pixels.dtype not in (np.uint8, np.uint16):
        return pixels[..., 0]
    mode = "YCbCr" if page.photometric == PHOTOMETRIC.YCBCR else "LAB"
    samples = (pixels >> max(page.bitspersample - 8, 0)).astype(np.uint8).tobytes()
    return np.asarray(Image.frombytes(mode, pixels.shape[1::-1], samples).convert("RGB"))

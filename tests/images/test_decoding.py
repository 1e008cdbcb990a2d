import io
import struct
import subprocess
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pickapart.images.decoding import decode_pages
from pickapart.images.files import read_pictures
from pickapart.images.grey import as_grey
from pickapart.records.errors import FrameError
from support.programs import need

CLEAN = np.add.outer(np.arange(48) * 2, np.arange(80) * 2).astype(np.uint8)
CLEAN[5:20, 10:30] = 255
RGB = np.dstack([CLEAN] * 3)
WHITE = np.uint8(255)
FRAMES = [CLEAN, CLEAN[::-1].copy(), ~CLEAN]
DEEP = CLEAN.astype(np.uint16) * 16 + 3  # 12 bits in 16


def tiff(*pages, **options):
    out = io.BytesIO()
    with tifffile.TiffWriter(out, byteorder=options.pop("byteorder", "<"), bigtiff=options.pop("big", False)) as file:
        for page in pages:
            file.write(page, **options)
    return out.getvalue()


def saved(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def reversed_palette():
    image = Image.fromarray(255 - CLEAN)
    image.putpalette([level for level in range(255, -1, -1) for _ in range(3)])
    return image


def decoded(data, **options):
    (page,) = decode_pages(data, "x", **options)
    assert page.flags.c_contiguous and page.flags.writeable
    return page


SAME_PIXELS = {
    **{f"{kind} grey": saved(Image.fromarray(CLEAN), kind) for kind in ("PNG", "BMP", "PPM", "TIFF")},
    **{f"{kind} colour": saved(Image.fromarray(RGB), kind) for kind in ("PNG", "BMP", "PPM", "TIFF")},
    **{f"{kind} palette": saved(reversed_palette(), kind) for kind in ("PNG", "BMP", "TIFF")},
    **{f"{kind} alpha": saved(Image.fromarray(RGB).convert("RGBA"), kind) for kind in ("PNG", "BMP", "TIFF")},
    "PNG grey and alpha": saved(Image.fromarray(CLEAN).convert("LA"), "PNG"),
    "WebP": saved(Image.fromarray(RGB), "WEBP", lossless=True),
    "TIFF LZW": tiff(CLEAN, compression="lzw", predictor=True),
    "TIFF tiled": tiff(CLEAN, tile=(32, 32), compression="zlib"),
    "TIFF white is zero": tiff(255 - CLEAN, photometric="miniswhite"),
    "TIFF planes": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "TIFF inks": saved(Image.fromarray(RGB).convert("CMYK"), "TIFF"),
    "TIFF float levels": tiff(CLEAN.astype(np.float32)),
    "BigTIFF": tiff(CLEAN, big=True),
    "TIFF with a fourth channel": tiff(np.dstack([RGB, (CLEAN > 99) * WHITE]), photometric="rgb", extrasamples=[0]),
    "TIFF with a second channel": tiff(
        np.dstack([CLEAN, (CLEAN > 99) * WHITE]), planarconfig="contig", extrasamples=[0]
    ),
    "TIFF with two more channels": tiff(np.dstack([RGB, ~RGB[..., :2]]), photometric="rgb", extrasamples=[0, 0]),
    "PNG with infrared for alpha": imagecodecs.png_encode(np.dstack([RGB, ~CLEAN // 2 + 9])),
    "GIF": saved(Image.fromarray(CLEAN), "GIF"),
    "GIF palette": saved(reversed_palette(), "GIF"),
    "JPEG 2000": saved(Image.fromarray(RGB), "JPEG2000"),
    "JPEG 2000 codestream": saved(Image.fromarray(CLEAN), "JPEG2000", no_jp2=True),
    "PGM as text": b"P2\n# a note\n80 48\n255\n" + " ".join(map(str, CLEAN.ravel())).encode(),
}


@pytest.mark.parametrize("kind", SAME_PIXELS)
def test_a_file_saved_without_loss_gives_the_same_pixels(kind):
    np.testing.assert_array_equal(decoded(SAME_PIXELS[kind]), CLEAN)
    np.testing.assert_array_equal(decoded(SAME_PIXELS[kind], colour=True), CLEAN)


COLOURED = np.uint8([[200, 30, 30], [30, 160, 60], [40, 60, 220], [120, 120, 120]])[CLEAN // 64]
SAME_COLOURS = {
    **{kind: saved(Image.fromarray(COLOURED), kind) for kind in ("PNG", "BMP", "PPM", "TIFF", "GIF", "JPEG2000")},
    **{f"{kind} palette": saved(Image.fromarray(COLOURED).quantize(4), kind) for kind in ("PNG", "BMP", "TIFF")},
    **{f"TIFF {mode}": saved(Image.fromarray(COLOURED).convert(mode), "TIFF") for mode in ("CMYK", "YCbCr", "LAB")},
    "JPEG": saved(Image.fromarray(COLOURED), "JPEG", quality=100, subsampling=0),
    "WebP": saved(Image.fromarray(COLOURED), "WEBP", lossless=True),
    "TIFF planes": tiff(np.moveaxis(COLOURED, 2, 0), photometric="rgb", planarconfig="separate"),
    "TIFF float levels": tiff(COLOURED.astype(np.float32), photometric="rgb"),
    "PNG with infrared for alpha": imagecodecs.png_encode(np.dstack([COLOURED, ~CLEAN // 2 + 9])),
}


@pytest.mark.parametrize("kind", SAME_COLOURS)
def test_colour_is_kept_only_when_it_is_asked_for(kind):
    pixels = decoded(SAME_COLOURS[kind], colour=True)
    loss = 16 if kind in ("JPEG", "TIFF YCbCr", "TIFF LAB") else 0  # these round colours as they are saved
    assert pixels.dtype == np.uint8 and np.abs(pixels.astype(int) - COLOURED).max() <= loss
    assert decoded(SAME_COLOURS[kind]).shape == CLEAN.shape


@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
@pytest.mark.parametrize("pixels", [COLOURED, COLOURED * np.uint16(16), COLOURED / 255], ids=["8", "12", "float"])
def test_colour_has_the_turn_alpha_and_levels_of_the_grey_reading(tmp_path, pixels, orientation):
    cut_out = np.dstack([pixels, (CLEAN > 40) * pixels.max()])
    tags = [(274, "H", 1, orientation, True)]
    (path := tmp_path / "x.tif").write_bytes(tiff(cut_out, photometric="rgb", extrasamples=[2], extratags=tags))
    (grey,), (rgb,) = read_pictures(path), read_pictures(path, colour=True)
    assert (rgb.pixels.shape, rgb.pixels.dtype) == ((*grey.pixels.shape, 3), grey.pixels.dtype)
    np.testing.assert_array_equal(as_grey(rgb.pixels), grey.pixels)


@pytest.mark.parametrize(
    "data",
    [
        saved(Image.fromarray(RGB), "JPEG", quality=98, progressive=True),
        saved(Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=98),
        tiff(RGB, compression="jpeg", compressionargs={"level": 98}),
    ],
    ids=["progressive", "inks", "in TIFF"],
)
def test_a_jpeg_gives_nearly_the_same_pixels(data):
    assert np.abs(decoded(data).astype(int) - CLEAN).max() < 8


@pytest.mark.parametrize(
    "data",
    [
        tiff(DEEP),
        tiff(DEEP, byteorder=">"),
        imagecodecs.png_encode(DEEP),
        imagecodecs.png_encode(np.dstack([DEEP] * 3)),
        b"P6 80 48 4095\n" + np.dstack([DEEP] * 3).astype(">u2").tobytes(),
        b"P6\n# a note\n80 48\n65535\n" + np.dstack([DEEP] * 3).astype(">u2").tobytes(),
        b"P5 80 48 4095\n" + DEEP.astype(">u2").tobytes(),
        imagecodecs.jpeg2k_encode(np.dstack([DEEP] * 3), reversible=True),
    ],
    ids=["TIFF", "big-endian TIFF", "PNG", "colour PNG", "PPM", "PPM of 16", "PGM", "JPEG 2000"],
)
def test_twelve_bits_in_sixteen_keep_every_level(data):
    np.testing.assert_array_equal(decoded(data), DEEP)


def test_floats_from_zero_to_one_are_stretched_and_a_nan_is_black():
    floats = (CLEAN / 255).astype(np.float32)
    floats[9, 9] = np.nan
    np.testing.assert_array_equal(decoded(tiff(floats)), np.isfinite(floats) * CLEAN.astype(np.uint16) * 257)


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_a_one_bit_tiff_is_black_and_white(photometric):
    mask = CLEAN > 200
    np.testing.assert_array_equal(
        decoded(tiff(mask ^ (photometric == "miniswhite"), photometric=photometric)), mask * 255
    )


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_exif_rotation_is_applied_as_a_viewer_applies_it(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = saved(Image.fromarray(CLEAN), kind, exif=exif)
    np.testing.assert_array_equal(decoded(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("level", [0, 255])
def test_a_cut_out_on_a_transparent_ground_stands_out_whatever_its_colour(level):
    cut_out = np.dstack([np.full_like(RGB, level), (CLEAN == 255) * np.uint8(255)])
    np.testing.assert_array_equal(as_grey(cut_out), np.where(CLEAN == 255, level, 255 - level))


def test_every_page_is_read_and_a_thumbnail_is_no_page():
    out = io.BytesIO()
    with tifffile.TiffWriter(out) as file:
        file.write(CLEAN)
        file.write(CLEAN[::8, ::8], subfiletype=1)
        file.write(CLEAN.T)
    assert [page.shape for page in decode_pages(out.getvalue(), "x")] == [(48, 80), (80, 48)]


def field(seed):
    """Specks and noise, under the light and over the data bar that all fields share."""
    chance = np.random.default_rng(seed)
    pixels = cv2.GaussianBlur(chance.normal(0, 40, (192, 256)), (0, 0), 2) + np.linspace(60, 160, 256)
    pixels[170:] = 255 * (np.arange(256) % 32 < 9)
    return chance.normal(pixels, 3).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("resampling", [cv2.INTER_AREA, cv2.INTER_CUBIC])
@pytest.mark.parametrize("seed", range(3))
def test_an_unmarked_smaller_copy_is_no_page_and_a_smaller_field_is_one(resampling, seed):
    half, thumbnail, other = (
        cv2.resize(field(each), size, interpolation=resampling)
        for each, size in ((seed, (128, 96)), (seed, (80, 60)), (seed + 1, (128, 96)))
    )
    pages = decode_pages(tiff(field(seed), half, np.dstack([thumbnail] * 3), other), "x")
    np.testing.assert_equal(list(pages), [field(seed), other])


def test_the_picture_beneath_a_thumbnail_is_read_in_its_place():
    out = io.BytesIO()
    with tifffile.TiffWriter(out) as file:
        file.write(CLEAN[::8, ::8], subfiletype=1, subifds=1)
        file.write(CLEAN)
    np.testing.assert_array_equal(decoded(out.getvalue()), CLEAN)


@pytest.mark.parametrize("truncate", [False, True])
@pytest.mark.parametrize("channels", [2, 3])
def test_the_channels_of_an_imagej_composite_are_one_frame_in_colour(channels, truncate):
    stack = np.array([FRAMES, FRAMES[::-1]], np.uint16)
    stack[:, channels:] = 0
    metadata = {"axes": "TCYX", "mode": "composite"}
    tifffile.imwrite(out := io.BytesIO(), stack[:, :channels], imagej=True, truncate=truncate, metadata=metadata)
    np.testing.assert_array_equal(list(decode_pages(out.getvalue(), "x", colour=True)), np.moveaxis(stack, 1, -1))


def test_a_video_s_frame_that_ffmpeg_saved_as_tiff_is_read(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    subprocess.run([need("ffmpeg"), "-i", "a.png", "-pix_fmt", "yuv420p", "a.tif"], cwd=tmp_path, check=True)
    assert np.abs(decoded((tmp_path / "a.tif").read_bytes()).astype(int) - CLEAN).max() <= 2


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"\n"])
def test_a_pgm_header_may_have_any_line_ends(line_end):
    pixels = np.maximum(DEEP, 0x0A00)  # whose first byte is a line feed
    data = line_end.join([b"P5", b"80 48", b"4095", pixels.astype(">u2").tobytes()])
    np.testing.assert_array_equal(list(decode_pages(data * 2, "x")), [pixels] * 2)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "GIF", "JPEG2000", "PPM"])
def test_a_truncated_file_is_refused_by_name(kind):
    data = saved(Image.fromarray(CLEAN), kind)
    with pytest.raises(FrameError, match=r"^half\.x: .*incomplete"):
        list(decode_pages(data[: len(data) * 3 // 4], "half.x"))


JPEG_OPTIONS = [{}, {"subsampling": 0}, {"optimize": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("options", JPEG_OPTIONS)
@pytest.mark.parametrize("pixels", [CLEAN, RGB])
@pytest.mark.parametrize("share", [0.1, 0.35, 0.6])
def test_a_jpeg_that_was_closed_early_is_refused(options, pixels, share):
    data = saved(Image.fromarray(pixels), "JPEG", **options)
    scan = data.index(b"\xff\xda") + 14
    with pytest.raises(FrameError, match="closed before its last rows"):
        decoded(data[: scan + int((len(data) - scan) * share)] + b"\xff\xd9")


@pytest.mark.parametrize("options", [*JPEG_OPTIONS, {"progressive": True}])
@pytest.mark.parametrize("trailer", [b"", bytes(300), b"a video", saved(Image.fromarray(CLEAN), "JPEG")])
def test_a_whole_jpeg_with_a_mid_grey_bottom_is_read(options, trailer):
    padded = np.pad(RGB, ((0, 40), (0, 0), (0, 0)), constant_values=128)
    pixels = decoded(saved(Image.fromarray(padded), "JPEG", quality=95, **options) + trailer)
    assert np.abs(pixels - padded[..., 0].astype(int)).mean() < 1


def animation(kind, frames=FRAMES, **options):
    first, *others = map(Image.fromarray, frames)
    return saved(first, kind, save_all=True, append_images=others, **options)


def behind_one_page(frames, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, np.array(frames), photometric="minisblack", truncate=True, **options)
    return out.getvalue()


STACKS = {
    "APNG": animation("PNG"),
    "APNG with a poster": animation("PNG", [CLEAN // 2, *FRAMES], default_image=True),
    "APNG of 16 bits": imagecodecs.apng_encode(np.array([np.dstack([each] * 3) for each in FRAMES], np.uint16)),
    "GIF": animation("GIF"),
    "WebP": animation("WEBP", lossless=True),
    "PGM": b"".join(saved(Image.fromarray(each), "PPM") for each in FRAMES),
    "ImageJ": behind_one_page(FRAMES, imagej=True),
    "ImageJ, big-endian": behind_one_page(np.array(FRAMES, np.uint16), imagej=True, byteorder=">"),
    "tifffile": behind_one_page(FRAMES),
}


@pytest.mark.parametrize("kind", STACKS)
def test_every_frame_of_a_stack_is_read(kind, tmp_path):
    (tmp_path / "stack").write_bytes(STACKS[kind])
    np.testing.assert_array_equal([picture.pixels for picture in read_pictures(tmp_path / "stack")], FRAMES)


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_whose_last_frame_is_cut_does_not_pass_for_a_shorter_one(kind):
    with pytest.raises(FrameError, match="incomplete"):
        list(decode_pages(STACKS[kind][: len(STACKS[kind]) * 9 // 10], "x"))


def test_one_slice_saved_with_its_stacks_description_is_one_frame():
    data = saved(Image.fromarray(CLEAN), "TIFF", description="ImageJ=1.54\nimages=3\nslices=3\n")
    np.testing.assert_array_equal(decoded(data), CLEAN)


def test_a_stack_that_breaks_off_gives_its_whole_pages_and_then_says_so():
    data = tiff(CLEAN, CLEAN, CLEAN)
    third = tifffile.TiffFile(io.BytesIO(data)).pages[2].offset
    pages = decode_pages(data[:third], "stack.tif")
    assert [next(pages).shape, next(pages).shape] == [CLEAN.shape] * 2
    with pytest.raises(FrameError, match="ends after page 2"):
        next(pages)


def test_a_small_png_that_claims_a_huge_image_is_refused_by_its_size():
    data = bytearray(SAME_PIXELS["PNG grey"])
    data[16:24] = struct.pack(">II", 90_000, 90_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(FrameError, match="90000×90000 pixels"):
        decoded(bytes(data))


def test_a_small_tiff_that_claims_a_huge_image_is_refused_by_its_size():
    file = io.BytesIO(tiff(CLEAN, metadata=None))
    with tifffile.TiffFile(file, mode="r+") as opened:
        for tag in ("ImageWidth", "ImageLength"):
            opened.pages[0].tags[tag].overwrite(90_000)
    with pytest.raises(FrameError, match="90000×90000 pixels"):
        decoded(file.getvalue())


@given(st.sampled_from(sorted(SAME_PIXELS)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_gives_grey_pixels_or_a_frame_error(kind, place, damage):
    data = bytearray(SAME_PIXELS[kind])
    data[place : place + len(damage)] = damage
    try:
        assert all(page.ndim == 2 and page.dtype in (np.uint8, np.uint16) for page in decode_pages(bytes(data), "x"))
    except FrameError as error:
        assert str(error).startswith("x: ")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".pgm", ".webp", ".gif", ".jp2"])
def test_pillow_s_limit_on_size_is_neither_ours_nor_lifted_for_the_host_program(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1500)  # three quarters of the picture, as Pillow's is of our limit
    Image.new("L", (50, 40)).save(tmp_path / f"a{suffix}")
    data = (tmp_path / f"a{suffix}").read_bytes()
    assert (next(decode_pages(data, "a")).shape, Image.MAX_IMAGE_PIXELS) == ((40, 50), 1500)

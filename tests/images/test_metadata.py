from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pickapart.images.files import read_pictures
from pickapart.images.saved import encode_picture
from pickapart.records.errors import FrameError
from pickapart.records.frame import Frame
from pickapart.records.picture import Picture

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 64), np.uint8)
ABOVE_BAR = (0, 0, 64, 48)


def tagged(folder, code, data, pixels=PIXELS):
    path = folder / "field.tif"
    tifffile.imwrite(path, pixels, resolution=(96, 96), extratags=[(code, "B", len(data), data, True)])
    return path


def beside(folder, name, data, picture="field.png"):
    cv2.imwrite(folder / picture, PIXELS)
    (folder / name).write_bytes(data)
    return folder / picture


def zeiss_text(size, columns=64):
    nominal = size * columns / 1024
    lines = ["0", "0", "0", f"{nominal * 1e-6:e}", "1000", "AP_PIXEL_SIZE", f"Pixel Size = {nominal * 1e6:.6f} pm"]
    lines += ["DP_IMAGE_STORE", f"Store resolution = {columns} * 60", "AP_WIDTH", f"Width = {size * columns:.6f} µm"]
    return "\r\n".join(lines).encode("latin-1")


def fei_text(size, image="[Image]\nResolutionX=64\nResolutionY=48\n", aspect=1):
    metres = size * 1e-6
    scan = f"PixelWidth={metres}\nPixelHeight={metres * aspect}\nHorFieldsize={metres * 64}\nVerFieldsize={metres * 48}"
    return f"[User]\nUser=lab\n[Scan]\n{scan}\n{image}".encode()


def jeol_text(size):
    return f"$CM_MAG 95\r\n$$SM_MICRON_BAR 20\r\n$$SM_MICRON_MARKER {size * 20:.7f}µm\r\n$CM_FULL_SIZE 64 48\r\n"


def hitachi_text(size, columns=64):
    return f"[SemImageFile]\r\nInstructName=S-4800\r\nDataSize={columns}x60\r\nPixelSize={size * 1e3:f}\r\nMedia=\r\n"


def tescan_text(size):
    return f"[MAIN]\r\nImageStripSize=12\r\nPixelSizeX={size * 1e-6:e}\r\nPixelSizeY={size * 1e-6:e}\r\n".encode()


def imagej(folder, size, unit="\\u00B5m"):
    tifffile.imwrite(folder / "field.tif", PIXELS, imagej=True, resolution=(1 / size,) * 2, metadata={"unit": unit})
    return folder / "field.tif"


def ome(folder, *sizes):
    with tifffile.TiffWriter(folder / "field.ome.tif") as tiff:
        for size in sizes:
            tiff.write(PIXELS, metadata={"PhysicalSizeX": size * 1e3, "PhysicalSizeXUnit": "nm"})
    return folder / "field.ome.tif"


def phenom(folder, size):
    xml = f'<FeiImage><databarHeight>12</databarHeight><pixelWidth unit="nm">{size * 1e3}</pixelWidth></FeiImage>'
    (folder / "field.jpg").write_bytes(cv2.imencode(".jpg", PIXELS)[1].tobytes() + xml.encode())
    return folder / "field.jpg"


WRITERS = {
    "Zeiss": (lambda folder, size: tagged(folder, 34118, zeiss_text(size)), None),
    "Zeiss, header only": (lambda folder, size: tagged(folder, 34118, zeiss_text(size).split(b"AP_")[0]), None),
    "FEI": (lambda folder, size: tagged(folder, 34682, fei_text(size)), ABOVE_BAR),
    "FEI, old": (lambda folder, size: tagged(folder, 34682, fei_text(size, image="")), ABOVE_BAR),
    "JEOL": (lambda folder, size: beside(folder, "field.txt", jeol_text(size).encode("latin-1")), ABOVE_BAR),
    "Hitachi": (lambda folder, size: beside(folder, "field.TXT", hitachi_text(size).encode()), None),
    "Hitachi, tag": (lambda folder, size: tagged(folder, 40092, hitachi_text(size)[16:].encode("utf-16-le")), None),
    "Tescan": (lambda folder, size: beside(folder, "field-png.hdr", tescan_text(size)), ABOVE_BAR),
    "Tescan, tag": (lambda folder, size: tagged(folder, 50431, b"\0\xff$CM_\xd9" + tescan_text(size)), ABOVE_BAR),
    "Phenom": (phenom, ABOVE_BAR),
    "ImageJ": (imagej, None),
    "OME": (ome, None),
}


def frame_of(path, given_size=None):
    return next(read_pictures(path, given_size)).frame


@pytest.mark.parametrize("maker", WRITERS)
@given(size=st.floats(1e-3, 50))
def test_each_makers_pixel_size_and_bar_are_read(tmp_path_factory, maker, size):
    write, region = WRITERS[maker]
    frame = frame_of(write(tmp_path_factory.mktemp("sem"), size))
    assert frame.pixel_size_um == pytest.approx(size, rel=1e-4)
    assert (frame.region, frame.notes) == (region, ())
    assert frame.pixel_size_from.startswith(maker.split(",")[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "shift_jis"])
def test_a_sidecars_encoding_does_not_matter(tmp_path, encoding):
    text = jeol_text(0.5).replace("µ", "µ" if encoding == "cp1252" else "\u03bc")
    assert frame_of(beside(tmp_path, "field.txt", text.encode(encoding))).pixel_size_um == 0.5


@pytest.mark.parametrize("text", [jeol_text(0.125).encode(), hitachi_text(0.125).encode(), tescan_text(0.125)])
def test_a_sidecar_needs_no_last_line_end_and_may_have_decimal_commas(tmp_path, text):
    typed = text.removesuffix(b"Media=\r\n").strip().replace(b".", b",")
    assert frame_of(beside(tmp_path, "field.txt", typed)).pixel_size_um == 0.125


@pytest.mark.parametrize(
    ("code", "text"),
    [(34118, zeiss_text(0.2)), (34682, fei_text(0.2)), (50431, tescan_text(0.2)), (270, b"ImageJ=1\n")],
)
@given(edits=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 12), st.binary(max_size=6)), max_size=4))
def test_damaged_metadata_leaves_the_picture_readable(tmp_path_factory, code, text, edits):
    for start, length, replacement in edits:
        text = text[:start] + replacement + text[start + length :]
    (picture,) = read_pictures(tagged(tmp_path_factory.mktemp("sem"), code, text or b"\0"))
    assert np.array_equal(picture.pixels, PIXELS)
    assert picture.frame.pixel_size_um is None or 0 < picture.frame.pixel_size_um < np.inf
    assert picture.frame.region is None or 0 < picture.frame.region[3] < len(PIXELS)


def test_figures_for_printing_are_no_scale(tmp_path):
    tifffile.imwrite(tmp_path / "plain.tif", PIXELS, resolution=(5e4, 5e4), resolutionunit="CENTIMETER")
    for path in (tmp_path / "plain.tif", imagej(tmp_path, 1 / 33, "cm"), ome(tmp_path, 25400 / 72)):
        assert frame_of(path).pixel_size_um is None


@pytest.mark.parametrize("dpi", [72, 300])
def test_an_editor_s_dots_an_inch_under_imagej_s_description_are_no_scale(tmp_path, dpi):
    with Image.open(imagej(tmp_path, 0.2)) as image:
        image.save(tmp_path / "edited.tif", description=image.tag_v2[270], dpi=(dpi, dpi))
    frame = frame_of(tmp_path / "edited.tif")
    assert frame.pixel_size_um is None and "ImageJ" in frame.notes[0]
    assert frame_of(imagej(tmp_path, 1 / dpi)).pixel_size_um == pytest.approx(1 / dpi)


def test_imagej_s_angstroms_are_read(tmp_path):
    assert frame_of(imagej(tmp_path, 2, "\\u00C5")).pixel_size_um == pytest.approx(2e-4)


@pytest.mark.parametrize("errors", ["replace", "ignore"])
def test_a_sidecar_that_lost_its_micro_sign_is_not_in_metres(tmp_path, errors):
    assert frame_of(beside(tmp_path, "field.txt", jeol_text(0.05).encode("ascii", errors))).pixel_size_um == 0.05


def test_a_cropped_zeiss_picture_gets_no_scale_though_its_tag_names_no_columns(tmp_path):
    frame = frame_of(tagged(tmp_path, 34118, zeiss_text(0.2).split(b"AP_")[0], PIXELS[:40, :50]))
    assert frame.pixel_size_um is None and "cropped" in frame.notes[0]


def test_an_unrelated_text_file_is_no_sidecar(tmp_path):
    frame = frame_of(beside(tmp_path, "field.txt", b"PixelSize=5\n"))
    assert (frame.pixel_size_um, frame.notes) == (None, ())


def test_a_resized_picture_does_not_get_the_originals_scale(tmp_path):
    sidecar = beside(tmp_path, "field.txt", hitachi_text(0.2, columns=128).encode())
    assert "128 columns" in frame_of(sidecar).notes[0]
    assert frame_of(sidecar).pixel_size_um is None
    (tmp_path / "field.txt").unlink()
    assert frame_of(tagged(tmp_path, 34118, zeiss_text(0.2, columns=128))).pixel_size_um is None


JEOL_IT = b"$CM_IMAGE_SIZE 128 96\n$CM_FIELD_OF_VIEW 6.40um 4.80um\n$SM_PNU_HEIGHT 24\n$SM_MICRON_BAR 20\n"


def test_a_jeol_picture_that_was_saved_smaller_gets_the_scale_of_its_whole_field(tmp_path):
    frame = frame_of(beside(tmp_path, "field.txt", JEOL_IT))
    assert (frame.pixel_size_um, frame.region) == (pytest.approx(0.1), ABOVE_BAR)
    cropped = frame_of(beside(tmp_path, "field.txt", JEOL_IT.replace(b"HEIGHT 24", b"HEIGHT 12")))
    assert cropped.pixel_size_um is None


def test_a_halved_tescan_or_phenom_picture_does_not_get_the_full_one_s_scale(tmp_path):
    tescan = tescan_text(0.1) + b"Magnification=10000\r\nMagnificationReference=0.128\r\n"
    assert frame_of(beside(tmp_path, "field.hdr", tescan.replace(b"Size=12", b"Size=24"))).pixel_size_um is None
    (tmp_path / "field.hdr").unlink()
    path = phenom(tmp_path, 0.1)
    path.write_bytes(path.read_bytes().replace(b">12</databarHeight>", b">24</databarHeight>"))
    assert frame_of(path).pixel_size_um is None


def test_an_old_fei_picture_gets_its_scale_and_square_pixels(tmp_path):
    text = b"[Vector]\nMagnification=1000\n[ImageDevice]\nSizeY=90\nRatioXY=1.333333\n"
    (picture,) = read_pictures(tagged(tmp_path, 34680, text, np.zeros((484, 712), np.uint8)))
    assert (picture.frame.pixel_size_um, picture.pixels.shape) == (pytest.approx(120 / 712), (534, 712))


ZEISS_STAGE = b"\r\nAP_STAGE_AT_X\r\nStage at X = 1.5 mm\r\nAP_STAGE_AT_Y\r\nStage at Y = -2.0 mm"
STAGES = {
    "Zeiss": (34118, zeiss_text(0.2) + ZEISS_STAGE),
    "FEI": (34682, fei_text(0.2) + b"[Stage]\nStageX=0.0015\nStageY=-0.002\n"),
    "JEOL": (None, f"{jeol_text(0.2)}$CM_STAGE_POS 1.500 -2.000 10.0 0 0\r\n".encode()),
    "Hitachi": (None, f"{hitachi_text(0.2)}StagePositionX=1500000\r\nStagePositionY=-2000000\r\n".encode()),
    "Tescan": (50431, tescan_text(0.2) + b"StageX=1.5e-3\r\nStageY=-2e-3\r\n"),
}


@pytest.mark.parametrize("maker", STAGES)
def test_each_makers_stage_position_is_read_in_millimetres(tmp_path, maker):
    code, text = STAGES[maker]
    stage = frame_of(tagged(tmp_path, code, text) if code else beside(tmp_path, "field.txt", text)).stage
    assert (stage.x_mm, stage.y_mm) == (1.5, -2)


def test_pixels_that_are_not_square_give_no_scale(tmp_path):
    frame = frame_of(tagged(tmp_path, 34682, fei_text(0.2, aspect=1.3)))
    assert frame.pixel_size_um is None
    assert "not square" in frame.notes[0]


def test_the_users_size_is_used_and_a_clash_is_said(tmp_path):
    path = tagged(tmp_path, 34682, fei_text(0.2))
    assert frame_of(path, 0.2001).notes == ()
    frame = frame_of(path, 0.5)
    assert (frame.pixel_size_um, frame.pixel_size_from, frame.region) == (0.5, "given", ABOVE_BAR)
    assert frame.notes == ("the given pixel size, 0.5 µm, is used, but the FEI tag says 0.2 µm",)


def test_each_page_is_a_field_with_its_own_scale(tmp_path):
    with tifffile.TiffWriter(tmp_path / "pages.tif") as tiff:
        for text in (fei_text(0.2), fei_text(0.4)):
            tiff.write(PIXELS, extratags=[(34682, "B", len(text), text, True)])
        tiff.write(PIXELS[:30])
    assert [page.frame.pixel_size_um for page in read_pictures(tmp_path / "pages.tif")] == [0.2, 0.4, None]
    assert [page.frame.pixel_size_um for page in read_pictures(ome(tmp_path, 0.1, 0.3))] == [0.1, 0.3]


def test_a_saved_frame_is_read_back_and_a_newer_format_is_refused(tmp_path):
    frame = Frame(source="camera", captured_at=datetime.now(UTC), region=(2, 3, 40, 50), pixel_size_um=0.123456789012)
    data = encode_picture(Picture(frame, PIXELS.astype(np.uint16) * 200))
    (tmp_path / "saved.tif").write_bytes(data)
    (read,) = read_pictures(tmp_path / "saved.tif")
    assert (read.frame.region, read.frame.pixel_size_um) == (frame.region, frame.pixel_size_um)
    assert np.array_equal(read.pixels, PIXELS.astype(np.uint16) * 200)
    (tmp_path / "saved.tif").write_bytes(data.replace(b'"pickapart":1', b'"pickapart":2'))
    with pytest.raises(FrameError, match=r"saved\.tif: .*newer"):
        frame_of(tmp_path / "saved.tif")

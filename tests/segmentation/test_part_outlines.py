import numpy as np
import pytest

from pickapart.config.matching import MatchSettings
from pickapart.records.errors import FrameError
from pickapart.records.outlines import CELL, Outlines
from pickapart.records.wire import pack, unpack
from pickapart.segmentation.parts import outlining as parts
from pickapart.segmentation.parts.outlining import outline_parts

Y, X = np.mgrid[:300, :400]
CENTRE = (200.3, 140.6)


def disc(radius, centre=CENTRE):
    return np.clip(radius + 0.5 - np.hypot(X - centre[0], Y - centre[1]), 0, 1)


def exposed(light, noise=1.5):
    return np.rint(light + np.random.default_rng(0).normal(0, noise, X.shape)).clip(0, 255).astype(np.uint8)


RING = disc(60) - disc(25)
LIGHTS = {
    "dark on bright": exposed(220 - 190 * RING),
    "bright on dark": exposed(20 + 170 * RING),
    "a threefold slope of light": exposed((1 - 0.85 * RING) * (80 + 0.4 * X)),
    "faint": exposed(130 - 25 * RING),
    "twelve bits": exposed(220 - 190 * RING).astype(np.uint16) * 16 + 3,
    "colour": np.dstack([exposed(220 - 190 * RING)] * 2 + [np.full(X.shape, 90, np.uint8)]),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_a_ring_is_two_closed_sub_pixel_outlines_under_any_light(light):
    outlines = outline_parts(LIGHTS[light])
    assert outlines.closed.tolist() == [True, True]
    assert outlines.bright == (light == "bright on dark")
    spokes = outlines.points - CENTRE
    radii = np.hypot(*spokes.T)
    assert np.abs(radii - np.where(radii > 40, 60, 25)).mean() < 0.1
    assert np.array_equal((spokes * outlines.normals).sum(axis=1) > 0, (radii > 40) != outlines.bright)


def test_the_masks_tell_belt_from_matter():
    outlines = outline_parts(LIGHTS["a threefold slope of light"])
    belt, matter = (np.unpackbits(mask, axis=1).astype(bool) for mask in (outlines.belt, outlines.matter))
    assert matter[(disc(58) - disc(27))[::CELL, ::CELL] == 1].all()
    assert belt[(disc(63) - disc(22))[::CELL, ::CELL] == 0].all()
    assert not (belt & matter).any()


def test_an_object_of_a_thousandth_of_the_frame_is_outlined():
    assert outline_parts(exposed(200 - 0.1 * Y - 120 * disc(6.2), noise=3)).closed.tolist() == [True]


@pytest.mark.parametrize("light", [128 + 0 * X, 90 + 0.3 * X, 240 - ((X - 200) ** 2 + (Y - 150) ** 2) / 600])
@pytest.mark.parametrize("noise", [0, 5])
def test_an_empty_frame_has_no_outline(light, noise):
    assert len(outline_parts(exposed(light, noise)).points) == 0


def test_the_border_is_no_edge():
    outlines = outline_parts(exposed(220 - 190 * disc(60, (10, 150))))
    assert outlines.closed.tolist() == [False]
    assert np.abs(np.hypot(*(outlines.points - (10, 150)).T) - 60).max() < 0.3


def test_the_edge_of_a_dim_part_on_a_bright_one_is_traced():
    upper = disc(50, (260, 140))
    outlines = outline_parts(exposed((10 + 230 * disc(60)) * (1 - upper) + 90 * upper))
    across = outlines.points[np.hypot(*(outlines.points - CENTRE).T) < 50]
    assert outlines.layered and len(across) > 25
    assert np.abs(np.hypot(*(across - (260, 140)).T) - 50).max() < 0.5


def test_outlines_survive_the_wire():
    outlines = outline_parts(LIGHTS["faint"])
    again = unpack(pack(outlines), Outlines)
    assert np.array_equal(again.points, outlines.points) and np.array_equal(again.belt, outlines.belt)


def test_a_region_outside_the_frame_is_refused():
    with pytest.raises(FrameError, match="outside the 400×300 frame"):
        outline_parts(LIGHTS["faint"], MatchSettings(region=(400, 0, 10, 10)))


def test_a_frame_with_too_many_edges_is_refused(monkeypatch):
    monkeypatch.setattr(parts, "MOST_POINTS", 100)
    with pytest.raises(FrameError, match="edge points"):
        outline_parts(LIGHTS["faint"])

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickapart.images.units import parse_pixel_size
from pickapart.records.errors import UsageError

SPELLINGS = ["0.2um", "0,2 µm", "0.2\u00a0\u03bcm", "200 nm", " .2 UM ", "2e-7 m", "0.2 microns", "200 nm/px", "2000 Å"]


@pytest.mark.parametrize("text", [*SPELLINGS, "0.0002 millimetres", "0,200 um"])
def test_every_spelling_of_a_size_gives_the_same_figure(text):
    assert parse_pixel_size(text) == 0.2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.2", "number and a unit"),
        ("um", "number and a unit"),
        ("0 um", "above zero"),
        ("-1um", "above zero"),
        ("1e999um", "finite"),
        ("3 inch", "no unit"),
        ("1,000 nm", "1000 or 1.000"),
    ],
)
def test_a_size_that_would_need_a_guess_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_pixel_size(text)


@given(st.floats(1e-6, 1e6))
def test_a_printed_size_is_read_back(size):
    assert parse_pixel_size(f"{size!r} nm") == pytest.approx(size / 1000)

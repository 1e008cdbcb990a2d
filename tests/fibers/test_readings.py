"""Where a traced line is cut, and which readings of it are put before the judge."""

import numpy as np
import pytest

from pickapart.fibers.candidates import candidates_of
from pickapart.fibers.field import Field
from pickapart.fibers.linking import Chain
from pickapart.fibers.pieces import pieces_of
from pickapart.records.traces import Lines
from pickapart.segmentation.fibers.tracing import END, X


def bar_traced_to(last_x):
    """A bar from x = 20 to 220, and the stations of a line along its first part."""
    pixels = np.full((80, 240), 40, np.float32)
    pixels[37:44, 20:221] = 200
    return pixels, np.array([(x, 40, 7, 0.9, 0.9, 1, 0) for x in range(20, last_x + 1, 4)], np.float32)


def field_with(pixels, stations):
    lines = Lines(zoom=1, thin=0, stations=stations, starts=np.array([0, len(stations)]), noise=2)
    return Field(pixels, lines, None, None)


@pytest.mark.parametrize(("chance", "spans"), [(0.2, [(20, 220)]), (0.9, [(20, 120), (120, 220)])])
def test_an_even_line_is_cut_only_where_the_network_sees_an_end(chance, spans):
    pixels, stations = bar_traced_to(220)
    stations[:, END] = chance * np.exp(-(((stations[:, X] - 120) / 8) ** 2))
    pieces = pieces_of(field_with(pixels, stations))
    assert np.array([piece[[0, -1], X] for piece in pieces]) == pytest.approx(np.array(spans), abs=5)


@pytest.mark.parametrize(
    ("regularity", "cover", "lengths"), [(0.6, 0.1, [200]), (0.1, 0.4, [200]), (0.1, 0.1, [200, 120])]
)
def test_among_a_few_soft_fibers_one_that_is_followed_far_is_also_offered_as_traced(regularity, cover, lengths):
    field = field_with(*bar_traced_to(140))
    field.regularity, field.cover = regularity, cover
    readings = candidates_of(field, [Chain(field.lines[0].run, (0,))])
    assert [each.length for each in readings] == pytest.approx(lengths, abs=5)

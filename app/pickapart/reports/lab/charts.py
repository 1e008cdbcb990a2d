"""A sample's distributions, as one SVG picture."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from pickapart.counting.samples import Sample

COUNTED, OTHER, LIMIT = "#0b7a53", "#8a94a0", "#b3401d"
MAX_VECTOR_DOTS = 400  # more are drawn as pixels, which keeps the file small
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pickapart",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}


def draw_charts(sample: Sample) -> bytes:
    """The sample must have a measured fiber. Lengths are left out if it has only the stretches of crowded fields."""
    whole = sample.measures.dots
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(9, 5.8 if whole else 2.9))
        edge = 0.5 if whole else 1
        margins = {"left": 0.07, "right": 0.98, "top": 1 - 0.1 * edge, "bottom": 0.17 * edge}
        axes = figure.subplots(2 if whole else 1, 2, gridspec_kw=margins | {"hspace": 0.45, "wspace": 0.22}).ravel()
        _diameters(axes[0], sample)
        _orientation(axes[1], sample)
        if whole:
            _lengths(axes[2], sample)
            _length_against_diameter(axes[3], sample)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()


def _bins(values: np.ndarray) -> np.ndarray:
    return np.asarray(MaxNLocator(int(np.clip(2 * np.sqrt(len(values)), 10, 40))).tick_values(0, values.max()))


def _diameters(axes: Axes, sample: Sample) -> None:
    diameters, lengths = np.array(list(sample.measures.diameters.length_by_diameter.items())).T
    axes.stairs(*np.histogram(diameters, _bins(diameters), weights=100 * lengths / lengths.sum()), fill=True, fc=OTHER)
    axes.set(title="Diameter, weighted by length", xlabel=f"diameter ({sample.unit})", ylabel="% of length")


def _orientation(axes: Axes, sample: Sample) -> None:
    assert sample.orientation
    shares = sample.orientation.shares
    axes.stairs(100 * shares, np.linspace(0, 180, len(shares) + 1), fill=True, fc=OTHER)
    axes.set(title="Orientation", xlabel="degrees counter-clockwise from level", ylabel="% of length")
    axes.set(xticks=range(0, 181, 30))


def _lengths(axes: Axes, sample: Sample) -> None:
    lengths, fibers = np.array(list(sample.measures.lengths.items())).T
    counted, bins = [sample.measures.counted_lengths[length] for length in lengths], _bins(lengths)
    axes.stairs(*np.histogram(lengths, bins, weights=fibers), fill=True, fc=OTHER, label="not counted")
    if any(counted):
        axes.stairs(*np.histogram(lengths, bins, weights=counted), fill=True, fc=COUNTED, label="counted")
        axes.margins(y=0.2)
        axes.legend(loc="upper right", ncols=2)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(title="Length in view", xlabel=f"length ({sample.unit})", ylabel="fibers")


def _length_against_diameter(axes: Axes, sample: Sample) -> None:
    diameters, lengths, weights = np.array(sample.measures.dots).T
    many, unit = len(lengths) > MAX_VECTOR_DOTS, sample.unit
    for which, marker, colour in ((weights == 0, "x", OTHER), (weights > 0, "o", COUNTED)):
        axes.loglog(diameters[which], lengths[which], marker, color=colour, ms=1.5 if many else 3.5, rasterized=many)
    across = np.array([diameters.min() / 2, diameters.max() * 2])
    for limit in sample.rules.limits if unit == "µm" else ():
        if limit.measure == "aspect":
            axes.plot(across, across * limit.value, color=LIMIT, lw=0.8, ls="--", scaley=False)
        else:
            (axes.axhline if limit.measure == "length" else axes.axvline)(limit.value, color=LIMIT, lw=0.8, ls="--")
    axes.set(xlim=across, ylim=(lengths.min() / 2, lengths.max() * 2))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())
    title = "Length against diameter" + (", with the limits" if unit == "µm" else "")
    axes.set(title=title, xlabel=f"diameter ({unit})", ylabel=f"length ({unit})")

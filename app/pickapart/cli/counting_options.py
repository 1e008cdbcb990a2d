"""The options that `fibers` and `report` share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Count and report", **more)


Report = Annotated[Path | None, _option("OUT.html", "Write the lab report.")]
Export = Annotated[Path | None, _option("DIR", "Write the count as CSV files, and the fibers as ImageJ ROI sets.")]
Rules = Annotated[
    str | None,
    _option("NAME", "who, niosh-a, or limits such as 'length > 10um, diameter < 1um'.", show_default="who"),
]
FilterArea = Annotated[list[str] | None, _option("AREA", "The filter's exposed area, such as 385mm2.")]
AirVolume = Annotated[
    list[str] | None, _option("VOLUME", "Such as 480L or 3.8m3. Repeat it as SAMPLE=480L for each sample.")
]
Corrections = Annotated[Path | None, _option("FILE", "The analyst's corrections, as saved from a report.")]

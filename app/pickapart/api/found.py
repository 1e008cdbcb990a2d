"""A frame's result with its pixels and models at hand, and a list of such."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, overload

import cv2
import numpy as np

from pickapart.analysis.analyser import Analyser
from pickapart.api.sources import FileName, path_of
from pickapart.cli.oneshot import Outputs, open_writer, writing
from pickapart.records.errors import FrameError, UsageError
from pickapart.records.inspection import Verdict
from pickapart.records.result import Result
from pickapart.reports.outlines import mask_of, outlines_of
from pickapart.reports.overlays import draw_overlay, save_picture
from pickapart.reports.spreadsheets import headers_of, rows_of

NOTEBOOK_PX = 1600  # the longest side that is shown: a notebook stores every picture in its own file


class Found:
    """One frame. Every field of its `result`, such as `parts`, `fibers` and `status`, is an attribute of this too.

    Outlines and masks are in the order of `parts` or `fibers`. A frame that failed has none, and raises FrameError.
    """

    def __init__(self, result: Result, pixels: np.ndarray | None, analyser: Analyser) -> None:
        self.result = result
        self.counts: dict[str, int] | None = None
        """With tracking, how many parts of each model have been counted up to this frame."""
        self.verdicts: dict[int, Verdict | None] = {}
        """By `track_id`, those that this frame settled. The last frame gets the rest, once the sources have ended."""
        self._analyser, self._pixels = analyser, pixels
        self._shape = (0, 0) if pixels is None else pixels.shape[:2]
        self._reread: Callable[[Result], np.ndarray] | None = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Result, name):
            raise AttributeError(f"a Found has no attribute {name!r}", name=name, obj=self)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *Result.__struct_fields__]

    @property
    def pixels(self) -> np.ndarray:
        """As they were analysed: grey, or RGB where colour matters; uint8 or uint16."""
        if self._reread:
            return self._reread(self.result)
        if self._pixels is None:
            raise FrameError(self.result.error)
        return self._pixels

    @cached_property
    def outlines(self) -> list[list[np.ndarray]]:
        """For each object, (n, 2) rings of x and y: the outer one, then its holes. What is hidden of it is included."""
        return outlines_of(self._checked(), self._analyser.shapes)

    def mask(self, index: int) -> np.ndarray:
        """The pixels within one object's outline, as (rows, columns) bool."""
        return self._masks([self.outlines[index]])[0]

    def masks(self) -> np.ndarray:
        """(objects, rows, columns) bool. They overlap where the objects do."""
        return self._masks(self.outlines)

    def overlay(self) -> np.ndarray:
        """The picture of `--overlays`, as (rows, columns, 3) RGB."""
        return draw_overlay(self.pixels, self.result, self._analyser.shapes)

    def save_overlay(self, path: FileName) -> None:
        if (path := path_of(path)).suffix.lower() != ".png":
            raise UsageError(f"an overlay needs a file name that ends in .png, not {path}")
        if path.resolve() == Path(self.result.source).resolve():
            raise UsageError(f"{path} is the picture itself: save its overlay under another name")
        with writing():
            save_picture(path, self.overlay())

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `--csv`, as Python's own values: `pandas.DataFrame(found.rows())`."""
        return rows_of(self.result, headers_of(self._analyser.recipe.analysis))

    def save(self, *, jsonl: FileName | None = None, csv: FileName | None = None, coco: FileName | None = None) -> None:
        Findings(self._analyser, [self]).save(jsonl=jsonl, csv=csv, coco=coco)

    def lightened(self, reread: Callable[[Result], np.ndarray]) -> Self:
        """Lets go of the pixels, if a file holds them."""
        if self._pixels is not None and "decode" in self.result.timings_ms and Path(self.result.source).is_file():
            self._pixels, self._reread = None, reread
        return self

    def _checked(self) -> Result:
        if self.result.status != "ok":
            raise FrameError(self.result.error)
        return self.result

    def _masks(self, outlines: list[list[np.ndarray]]) -> np.ndarray:
        masks = np.zeros((len(outlines), *self._shape), bool)
        for mask, rings in zip(masks, outlines, strict=True):
            window, inside = mask_of(rings, self._shape)
            mask[window] = inside
        return masks

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        if self.result.status != "ok":
            return None
        canvas = cv2.cvtColor(self.overlay(), cv2.COLOR_RGB2BGR)
        if (zoom := NOTEBOOK_PX / max(self._shape)) < 1:
            size = [max(round(side * zoom), 1) for side in self._shape[::-1]]
            canvas = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".png", canvas)[1].tobytes()

    def __repr__(self) -> str:
        result = self.result
        names = Counter(part.model for part in result.parts or ())
        names += Counter(fibers=len(result.fibers or ()), unknown=len(result.unknown or ()))
        listed = ", ".join(f"{name} ×{count}" for name, count in sorted(names.items())) or "nothing"
        words = f"failed: {result.error}" if result.error else result.why_no_count or listed
        return f"<Found in {result.source}{f', page {result.page}' * bool(result.page)}: {words}>"


class Findings(Sequence[Found]):
    """The frames of one call, in order, with those that failed."""

    def __init__(self, analyser: Analyser, frames: list[Found]) -> None:
        self._analyser, self._frames = analyser, frames

    @property
    def failed(self) -> list[Found]:
        return [found for found in self if found.result.status != "ok"]

    @property
    def counts(self) -> dict[str, int] | None:
        """With tracking, each part counted once, by model, up to the last of these frames."""
        return self[-1].counts if self else None

    @property
    def verdicts(self) -> dict[int, Verdict | None]:
        """With tracking and inspection, each part's one verdict, by `track_id`."""
        return {number: verdict for found in self for number, verdict in found.verdicts.items()}

    def rows(self) -> list[dict[str, Any]]:
        return [row for found in self for row in found.rows()]

    def save(self, *, jsonl: FileName | None = None, csv: FileName | None = None, coco: FileName | None = None) -> None:
        """Write the files of `--jsonl`, `--csv` and `--coco`."""
        named = {"jsonl": jsonl, "csv": csv, "coco": coco}
        paths: dict[str, Any] = {kind: path_of(path) for kind, path in named.items() if path}
        if not paths:
            raise UsageError("name a file to save: `jsonl=`, `csv=` or `coco=`")
        with writing(), ExitStack() as stack:
            write = open_writer(stack, Outputs(**paths), self._analyser)
            for found in self:
                write(found.result, found._shape, partial(getattr, found, "pixels"))

    @overload
    def __getitem__(self, index: int) -> Found: ...
    @overload
    def __getitem__(self, index: slice) -> "Findings": ...
    def __getitem__(self, index: int | slice) -> "Found | Findings":
        return Findings(self._analyser, self._frames[index]) if isinstance(index, slice) else self._frames[index]

    def __iter__(self) -> Iterator[Found]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def __repr__(self) -> str:
        return f"<Findings: frames {len(self)}, failed {len(self.failed)}>"

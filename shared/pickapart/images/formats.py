"""Which files are pictures, by their names, and of which format, by their first bytes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

Format = Literal["PNG", "JPEG", "TIFF", "BMP", "PGM", "WebP", "GIF", "JPEG 2000", "Gatan", "MRC"]

STACK_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".gif", ".mrc", ".mrcs")
"""Of the formats to which a program can add a page and leave a valid file."""
SUFFIXES = (
    *STACK_SUFFIXES,
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".webp", ".stk", ".dm3", ".dm4"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".jp2", ".j2c", ".j2k", ".jpf", ".jpx"),
)
OVERLAY_SUFFIX = ".overlay.png"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEAD_BYTES = 256
"""Enough to tell any format."""
MOST_NAMED_SUFFIXES = 5

_HEADS: dict[Format, bytes] = {
    # It starts with its width, which may look like anything. Its mode is then followed by a mark or, in a file from
    # before 2000, by the usual order of the axes.
    "MRC": rb".{12}(.\0\0\0|\0\0\0.)(.{192}MAP[ \0]|.{48}\x01\0\0\0\x02\0\0\0\x03\0\0\0)",
    "TIFF": b"|".join(map(re.escape, TIFF_SIGNATURES)),
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8",
    "BMP": rb"BM",
    "PGM": rb"P[1-6]",
    "WebP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Gatan": rb"\0\0\0\x03.{4}\0\0\0\x01|\0\0\0\x04.{8}\0\0\0\x01",
}


def format_of(data: bytes) -> Format | None:
    return next((name for name, head in _HEADS.items() if re.match(head, data, re.DOTALL)), None)


def is_picture_name(name: str) -> bool:
    """Our own overlays and hidden files, such as the `._x.png` of macOS, are not pictures."""
    name = name.lower()
    return name.endswith(SUFFIXES) and not name.startswith(".") and not name.endswith(OVERLAY_SUFFIX)


def count_by_suffix(names: Iterable[str]) -> Counter[str]:
    """Of files that were passed over. Hidden files and our own overlays are left out: nobody looks for a result."""
    seen = (name.lower() for name in names if not name.startswith("."))
    return Counter(
        name[name.rindex(".") :] if "." in name else "" for name in seen if not name.endswith(OVERLAY_SUFFIX)
    )


def passed_over_words(suffixes: Mapping[str, int]) -> str:
    """Such as "3 files passed over (.heic ×2, .pdf ×1)", or nothing if there are none."""
    if not (total := sum(suffixes.values())):
        return ""
    commonest = sorted(suffixes.items(), key=lambda each: (-each[1], each[0]))
    named = [f"{suffix or 'no extension'} ×{count:,}" for suffix, count in commonest[:MOST_NAMED_SUFFIXES]]
    return f"{total:,} file{'s' * (total > 1)} passed over ({', '.join(named)}{', …' * (len(commonest) > len(named))})"

"""An overview of the service, in words."""

from pickapart.records.result import NO_COUNT_WORDS
from pickapart.records.status import FeedStatus, Overview


def overview_lines(overview: Overview) -> list[str]:
    """A line a feed, and one for the pools."""
    if overview.problem:
        return [overview.problem]
    lines = [f"{name}: {_feed_words(status)}" for name, status in overview.feeds.items()]
    pools = [
        f"{stage} {workers} ({overview.depths[stage]} waiting)"
        for stage, workers in overview.workers.items()
        if workers or overview.depths[stage]
    ]
    return [*lines, f"workers: {', '.join(pools) or 'none'}"]


def totals_words(frames: dict[str, int], detections: dict[str, int], uncounted: dict[str, int]) -> str:
    mishaps = "".join(f", {frames[status]:,} {status}" for status in ("failed", "dropped") if frames.get(status))
    finds = _count(sum(detections.values()), "find")
    if left_out := [f"{uncounted[why]:,} {words}" for why, words in NO_COUNT_WORDS.items() if uncounted.get(why)]:
        finds += f" (fields left out: {', '.join(left_out)})"
    return f"{_count(frames.get('ok', 0), 'frame')} analysed{mishaps}, {finds}"


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _feed_words(status: FeedStatus) -> str:
    words = []
    if recorder := status.recorder:
        words += [
            totals_words(recorder.frames, recorder.detections, recorder.uncounted),
            f"{recorder.rate:.1f} a second",
        ]
    words.append(f"{status.in_flight} in flight")
    words += [f"no {role}" for role in ("producer", "recorder") if getattr(status, role) is None]
    return "; ".join(filter(None, (", ".join(words), status.problem, status.warning)))

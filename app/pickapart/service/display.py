"""An overview of the service, in words."""

from pickapart.images.formats import passed_over_words
from pickapart.records.result import NO_COUNT_WORDS
from pickapart.records.status import FeedStatus, Overview


def overview_lines(overview: Overview) -> list[str]:
    """A line a feed, one for the pools, and one for the disk if it is filling."""
    if overview.problem:
        return [overview.problem]
    lines = [f"{name}: {_feed_words(status)}" for name, status in overview.feeds.items()]
    pools = [
        f"{stage} {workers} ({overview.depths[stage]} waiting)"
        for stage, workers in overview.workers.items()
        if workers or overview.depths[stage]
    ]
    lines.append(f"workers: {', '.join(pools) or 'none'}")
    if days := [feed.days_until_full for feed in overview.feeds.values() if feed.days_until_full is not None]:
        lines.append(f"disk: full in {min(days):,.{1 if min(days) < 10 else 0}f} days at this rate")
    return lines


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
    passed_over = passed_over_words(status.producer.passed_over) if status.producer else None
    held = f"holding files: {status.producer.held}" if status.producer and status.producer.held else None
    return "; ".join(filter(None, (", ".join(words), passed_over, held, status.problem, status.warning)))

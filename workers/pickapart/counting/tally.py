"""The one pass over all fields, which corrects them, judges their fibers and sums each sample."""

from collections.abc import Callable, Sequence

from pickapart.counting.corrections import Change, Corrections, apply_corrections
from pickapart.counting.gathering import Gathering
from pickapart.counting.rules import Rules
from pickapart.counting.samples import CountedField, Sample, count_field
from pickapart.counting.sampling import Sampling

FieldHook = Callable[[CountedField], object]


def review(gathering: Gathering, corrections: Corrections | None) -> list[Change]:
    """Raises UsageError if a correction does not fit."""
    if corrections is None:
        return []
    return apply_corrections(corrections, gathering.with_codes({entry.code for entry in corrections.entries}))


def tally(
    gathering: Gathering, changes: Sequence[Change], rules: Rules, sampling: Sampling, hooks: Sequence[FieldHook] = ()
) -> list[Sample]:
    """Each hook sees each field, in name order."""
    corrected = {change.field.number: change.field for change in changes}
    samples: dict[str, Sample] = {}
    for field in gathering:
        counted = count_field(corrected.get(field.number, field), rules)
        if field.sample not in samples:
            samples[field.sample] = Sample(field.sample, rules, *sampling.of(field.sample))
        for hook in (samples[field.sample].add, *hooks):
            hook(counted)
    return list(samples.values())

import itertools
import json
import math
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pickapart.broker.messages import frame_id
from pickapart.recording.ordering import Reorderer
from pickapart.recording.schema import STORE_FILE
from pickapart.recording.store import Store, read_lines, read_result, read_results
from pickapart.records.errors import UsageError
from pickapart.records.fibers import Fiber
from pickapart.records.result import Result
from pickapart.reports.exporting import export_csv, export_jsonl
from pickapart.service.display import totals_words


def result(sequence, run="run"):
    return Result(source="a.png", run=run, sequence=sequence, captured_at=datetime.now(UTC), status="ok", fibers=[])


def test_a_second_result_for_an_id_or_a_file_is_neither_stored_nor_counted(tmp_path):
    with closing(Store(tmp_path)) as store:
        added = store.add([("a", result(0)), ("b", result(0)), ("a", result(0, "later")), (None, result(1))])
        assert added == [True, False, False, True]
        assert store.totals().frames == {"ok": 2}
    assert read_result(tmp_path, "run", 1).sequence == 1 and read_result(tmp_path, "later", 0) is None


def test_the_fibers_of_a_crowded_or_unreliable_field_are_stored_but_not_counted(tmp_path):
    sizes = {"length_px": 9, "diameter_px": 2, "orientation_deg": 0, "ends_in_field": 2, "confidence": 1}
    fibers = [Fiber(centerline=[(0, 0), (9, 0)], **sizes)] * 3
    with closing(Store(tmp_path)) as store:
        for number, (crowded, unreliable) in enumerate(itertools.product((False, True), repeat=2)):
            found = {"fibers": fibers, "candidates": fibers, "crowded": crowded, "unreliable": unreliable}
            store.add([(None, replace(result(number), **found))])
        assert store.totals() == ({"ok": 4}, {"fiber": 3}, {"crowded": 2, "unreliable": 1})
        assert "3 finds (fields left out: 2 too crowded to count, 1 unreliable" in totals_words(*store.totals())
    assert [len(each.fibers) for each in read_results(tmp_path)] == [3] * 4


def test_a_reader_gives_what_was_stored_when_it_began_in_frame_order(tmp_path):
    with closing(Store(tmp_path)) as store:
        store.add([(None, result(sequence)) for sequence in reversed(range(500))])
        reader = read_results(tmp_path)
        first = next(reader)
        store.add([(None, result(500))])
        assert [each.sequence for each in (first, *reader)] == list(range(500))


def test_a_store_from_a_newer_version_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / STORE_FILE)) as database:
        database.execute("PRAGMA user_version = 99")
    for use in (Store, lambda folder: list(read_lines(folder))):
        with pytest.raises(UsageError, match="from a newer pickapart"):
            use(tmp_path)


@pytest.mark.parametrize("export", [export_jsonl, export_csv])
def test_export_holds_a_page_of_results_not_all(rig, export):
    with closing(Store(rig.config.folder_of("files"))) as store:
        store.add([(None, result(sequence)) for sequence in range(10_000)])
    tracemalloc.start()
    count = export(rig.config, rig.config.feeds, rig.folder / "out")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10_000 and peak < 1e6
    last = (rig.folder / "out").read_text().splitlines()[-1]
    assert json.loads(last)["sequence"] == 9999 if export is export_jsonl else ",9999," in last


@given(st.permutations(range(12)))
def test_results_that_arrive_in_any_order_go_on_in_frame_order(arrivals):
    order, in_flight, released = Reorderer(), set(arrivals), []
    for sequence in arrivals:
        in_flight.remove(sequence)
        order.add(result(sequence), deadline=math.inf)
        released += order.release([frame_id("run", each) for each in sorted(in_flight)], now=0)
    assert [(each.sequence, late) for each, late in released] == [(sequence, False) for sequence in range(12)]


def test_a_stuck_frame_costs_the_others_one_deadline_and_then_comes_as_late():
    order = Reorderer()

    def arrive(sequence, now, in_flight):
        order.add(result(sequence), deadline=now + 0.1)
        released = order.release([frame_id("run", each) for each in in_flight], now)
        return [(each.sequence, late) for each, late in released]

    assert arrive(1, now=0, in_flight=[0, 2]) == []
    assert arrive(2, now=0.2, in_flight=[0]) == [(1, False), (2, False)]
    assert arrive(3, now=0.3, in_flight=[0, 4]) == [(3, False)]
    assert arrive(5, now=0.4, in_flight=[0, 4]) == []
    assert arrive(0, now=0.41, in_flight=[4]) == [(0, True)]

"""Data that is not as it was written gives a clear error or is sent again, and is never passed on as a result."""

from contextlib import closing

import pytest

from pickapart.recording.blocks import pack_oldest
from pickapart.recording.schema import STORE_FILE, open_for_writing
from pickapart.recording.store import Store, read_results
from pickapart.records.errors import UsageError
from pickapart.tracking.saving import decode_state
from support.counts import fiber, field_result
from support.rig import numbers_in
from support.service import wait_until


def fill(folder):
    with closing(Store(folder)) as store:
        store.add([(str(n), field_result(f"{n}.png", [fiber(n + 9.5)], run="run", sequence=n)) for n in range(300)])


def test_a_wrong_bit_in_a_block_is_named_and_costs_no_other_block(tmp_path):
    fill(tmp_path)
    with closing(open_for_writing(tmp_path)) as database:
        assert pack_oldest(database) and pack_oldest(database)
        (data,) = database.execute("SELECT data FROM blocks WHERE first = 0").fetchone()
        for at in range(0, len(data), 997):
            with database:
                wrong = data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
                database.execute("UPDATE blocks SET data = ? WHERE first = 0", (wrong,))
            read = []
            with pytest.raises(UsageError, match="frames 0 to 127, are damaged"):
                read.extend(result.sequence for result in read_results(tmp_path))
            assert read == list(range(128, 300))


def test_a_store_that_is_overwritten_is_one_line(rig):
    fill(folder := rig.config.folder_of("files"))
    whole = (folder / STORE_FILE).read_bytes()
    (folder / STORE_FILE).write_bytes(whole[:8192].ljust(len(whole), b"\xab"))
    export = rig.start("export", rig.path, "--jsonl", "-")
    assert export.wait() == 2 and "is damaged" in export.output and export.output.count("\n") == 1
    with pytest.raises(UsageError, match="counts are damaged"):
        decode_state(b"\xab" * 50)


def test_what_is_no_result_in_the_inbox_does_not_stop_the_recorder(rig):
    for fields in {"x": b"\0junk"}, {b"\xff": b"{}", "y": 1}:
        rig.client.xadd("pickapart:feed:files:inbox", fields)
    rig.add_files(range(2)), rig.work(), rig.record(), rig.produce().result()
    assert numbers_in(rig.results()) == [0, 1] and "could not be read" in rig.status().warning


def test_a_redis_that_goes_back_to_a_snapshot_repeats_no_file(rig):
    rig.add_files(range(3)), rig.produce(once=False), rig.work("segmentation")
    wait_until(lambda: rig.overview().depths["fibers"] == 3)
    snapshot = {key: (max(rig.client.pttl(key), 0), rig.client.dump(key)) for key in rig.client.scan_iter()}
    rig.record(), rig.work("fibers"), rig.results(count=3)
    with rig.client.pipeline() as restoring:
        restoring.flushall()
        for key in (key for key in snapshot if snapshot[key][1]):
            restoring.restore(key, *snapshot[key])
        restoring.execute()
    rig.add_files([3])
    wait_until(lambda: rig.count() >= 4 and not rig.status().in_flight)
    assert numbers_in(rig.results()) == [0, 1, 2, 3]

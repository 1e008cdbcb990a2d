"""`pickapart redo`, over what the stand-in stored. Its own analysis is `mst-som`, which needs no kernels."""

import os
import sys
from contextlib import closing

import cv2
import numpy as np
import tifffile

from pickapart.recording.blocks import pack_oldest
from pickapart.recording.schema import open_for_writing
from pickapart.recording.store import read_recipes, read_results, read_totals
from support.service import Process
from support.stand_in import Cue

METHOD = 'method = "mst-som"'
CRASH_ON_THE_FIRST = """
import os, sys
from pickapart.analysis.analyser import Analyser
from pickapart.cli.main import main
run = Analyser.run
Analyser.run = lambda self, picture: os.abort() if "000000" in picture.frame.source else run(self, picture)
import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
main()
"""


def redo(rig, *options):
    process = rig.start("redo", rig.path, *options)
    return process.wait(), process.output


def store_files(rig):
    rig.work(), rig.record(), rig.produce().result()
    return rig.config.folder_of("files"), rig.results()


def test_failed_files_are_done_again_under_their_ids_and_the_old_results_are_kept(rig):
    rig.configure(files=METHOD)
    rig.add_files([0, 2], Cue.REFUSE), rig.add_files([1])
    (rig.folder / "in" / "damaged.png").write_text("no picture")
    folder, before = store_files(rig)
    with closing(open_for_writing(folder)) as database:
        pack_oldest(database)
    (rig.folder / "in" / "000002.png").unlink()
    status, output = redo(rig)
    assert status == 1 and "1 analysed again, 1 left as they were" in output and "damaged.png" in output
    after = rig.results()
    assert (after[0].status, after[0].run, after[0].sequence, after[0].feed) == ("ok", before[0].run, 0, "files")
    assert after[1:] == before[1:] and list(read_results(folder, kind="superseded")) == before[:1]
    assert read_totals(folder).frames == {"ok": 2, "failed": 2}
    rig.produce(folder=rig.folder / "no-journal").result()
    assert rig.results() == after


def test_stale_does_what_another_recipe_made_and_the_totals_follow(rig):
    bar = cv2.line(np.zeros((120, 120), np.uint8), (20, 30), (100, 90), 255, 6)
    cv2.imwrite(rig.folder / "in" / "bar.png", bar), rig.add_files([1], side=64)
    folder, before = store_files(rig)
    rig.configure(files=f'{METHOD}\npixel_size = "2um"')
    assert redo(rig) == (0, "files: nothing to do again\n")
    assert redo(rig, "--stale")[0] == 0
    digest = rig.config.feeds["files"].recipe().digest()
    assert [(each.made_by.recipe, each.pixel_size_um, len(each.fibers)) for each in rig.results()] == [
        (digest, 2, 0),
        (digest, 2, 1),
    ]
    assert read_totals(folder) == ({"ok": 2}, {"fiber": 1}, {})
    assert sorted(read_results(folder, kind="superseded"), key=lambda each: each.sequence) == before
    assert dict(read_recipes(folder)).keys() == {digest, before[0].made_by.recipe}
    assert redo(rig, "--stale") == (0, "files: nothing to do again\n")


def test_the_pages_behind_one_that_could_not_be_read_are_added_and_a_crash_costs_no_other_file(rig):
    rig.configure(files=METHOD)
    rig.add_files([0], Cue.REFUSE)
    stack = rig.folder / "in" / "stack.tif"
    tifffile.imwrite(stack, np.zeros((3, 64, 64), np.uint8), photometric="minisblack")
    whole = stack.read_bytes()
    stack.write_bytes(b"\xff" * len(whole)), os.utime(stack, (1e9, 1e9))  # as a share may give it for a while
    store_files(rig)
    stack.write_bytes(whole), os.utime(stack, (1e9, 1e9))
    with Process(sys.executable, "-c", CRASH_ON_THE_FIRST, "redo", rig.path) as process:
        assert process.wait() == 1 and "000000.png: its analysis crashed" in process.output
    assert [(each.page, each.status) for each in rig.results()] == [(0, "failed"), (0, "ok"), (1, "ok"), (2, "ok")]

import csv
import re
import subprocess

import cv2
import msgspec
import numpy as np
import pytest
import roifile

from pickapart.cli.commands import report as report_command
from pickapart.images.files import read_pictures
from pickapart.records.errors import UsageError
from pickapart.records.result import MadeBy
from pickapart.reports.lab import page as report_page
from pickapart.reports.lab import selection
from support.browser import chromium, on_screen, visit
from support.counts import fiber, field_result
from support.micrographs import specimen
from support.programs import need

HOSTILE = "<img src=x onerror=alert(1)>"


def save_field(path, fibers, seed, **fields):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(path, specimen(seed=seed))
    sha256 = next(read_pictures(path)).frame.sha256
    return field_result(str(path), fibers, sha256=sha256, region=(0, 0, 640, 480), **fields)


def store(folder, results):
    (folder / "results.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(results))


def report(folder, **options):
    report_command.command(folder / "results.jsonl", report=folder / "report.html", export=folder / "out", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def exported(folder, name):
    with (folder / "out" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def lab(tmp_path):
    sure = save_field(tmp_path / "hall" / "=1+1.tif", [fiber(at=(50.25, 60.5)), fiber(30, at=(300, 300))], 1)
    doubtful = save_field(tmp_path / "hall" / f"{HOSTILE}.png", [fiber(), fiber(at=(50, 200), confidence=0.2)], 2)
    crowded = save_field(tmp_path / "hall" / "mat.png", [fiber()], 3, crowded=True)
    store(tmp_path, [sure, doubtful, crowded])
    return tmp_path


def test_the_exports_hold_each_fiber_field_and_sample(lab):
    report(lab, filter_area=["385mm2"], air_volume=["480L"])
    (sample,) = exported(lab, "samples")
    area_mm2 = 2 * 0.064 * 0.048
    assert float(sample["fibers_per_m3"]) == pytest.approx(3 / area_mm2 * 385 / 0.48)
    assert [row["why_left_out"] for row in exported(lab, "fields")] == ["", "", "too crowded to count"]
    rows = [row for row in exported(lab, "fibers") if row["field"] == "'=1+1.tif"]
    assert [(row["length_um"], row["weight"], row["why_not_counted"]) for row in rows] == [
        ("10", "1", ""),
        ("3", "0", "fails length > 5 µm"),
    ]
    first, _ = roifile.roiread(lab / "out" / "rois" / "=1+1.tif.zip")
    assert (first.name, first.roitype, first.stroke_width) == ("fiber1", roifile.ROI_TYPE.POLYLINE, 5)
    assert first.coordinates().tolist() == [[50.25, 60.5], [150.25, 60.5]]


def test_a_review_in_the_browser_changes_the_next_report(lab):
    report(lab)
    with chromium() as browser, visit(browser, (lab / "report.html").as_uri()) as page:
        assert page.locator(".result td b").first.inner_text() == "3"
        first = page.locator("article").first
        assert first.locator("h3").text_content() == f"{HOSTILE}.png"
        assert first.locator("tbody td").first.text_content() == "2"
        first.get_by_role("button", name="Reject", exact=True).first.click()
        first.get_by_role("button", name="Add a fiber").click()
        first.locator("svg").scroll_into_view_if_needed()
        for x, y in ((300, 100), (380, 160)):
            page.mouse.click(*on_screen(page, "article:first-of-type", x, y))
        page.once("dialog", lambda dialog: dialog.accept("0.4um"))
        first.locator("button.draw").click()
        with page.expect_download() as download:
            page.locator("#save").click()
        download.value.save_as(lab / "corrections.txt")
    text = report(lab, corrections=lab / "corrections.txt")
    reviewed = {row["review"]: row for row in exported(lab, "fibers")}
    assert (reviewed["rejected"]["confidence"], reviewed["rejected"]["weight"]) == ("0.2", "0")
    assert float(reviewed["added"]["length_um"]) == pytest.approx(10, abs=0.2)
    assert re.findall(r"<td>(\w+ fiber)<", text) == ["reject fiber", "add fiber"]


def test_an_unreliable_field_comes_first_and_counts_once_it_is_reviewed_in_the_browser(tmp_path):
    rings = {
        "unexplained": [[(280, 280), (440, 280), (440, 330), (280, 330)]],
        "excluded": [[(0, 479), (0, 380), (99, 479)]],
    }
    candidates = [fiber(at=(300, 300), confidence=0.3), fiber(60, at=(400, 100), confidence=0.1)]
    unreliable = save_field(tmp_path / "b.png", [fiber()], 2, unreliable=True, candidates=candidates, **rings)
    store(tmp_path, [save_field(tmp_path / "a.png", [fiber(confidence=0.5)], 1), unreliable])
    report(tmp_path)
    assert [row["fields_awaiting_review"] for row in exported(tmp_path, "samples")] == ["1"]
    with chromium() as browser, visit(browser, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator(".result td b").first.inner_text() == "1"
        assert "Unreliable fields left out" in page.locator(".result .caution").inner_text()
        first = page.locator("article").first
        assert [first.locator(f"svg .{kind}").count() for kind in (*rings, "candidate")] == [1, 1, 2]
        first.get_by_role("button", name="Accept").first.click()
        first.get_by_role("button", name="Mark as reviewed").click()
        (tmp_path / "corrections.txt").write_text(page.locator("#corrections").input_value())
    assert "accepted by the analyst" in report(tmp_path, corrections=tmp_path / "corrections.txt")
    (sample,), (left,) = exported(tmp_path, "samples"), exported(tmp_path, "candidates")
    assert (sample["fibers_counted"], sample["fields_awaiting_review"], left["confidence"]) == ("3", "0", "0.1")


def test_the_printed_report_has_the_result_on_its_first_page(lab):
    report(lab)
    with chromium() as browser, visit(browser, (lab / "report.html").as_uri()) as page:
        page.pdf(path=lab / "report.pdf", format="A4")
    printed = subprocess.run([need("pdftotext"), lab / "report.pdf", "-"], capture_output=True, text=True, check=True)
    first, *rest = printed.stdout.split("\f")
    assert all(words in first for words in ("Result", "cannot tell asbestos", "too crowded to count", "Signature"))
    assert "10 µm" in "".join(rest)
    assert "Reject" not in printed.stdout


def test_the_report_names_what_made_the_results_and_says_when_they_differ(tmp_path):
    made_by = MadeBy(version="7.1", method="mst-som", recipe="abc123")
    store(tmp_path, [field_result("a.png", made_by=made_by)])
    text = report(tmp_path)
    assert "method <b>mst-som</b> of pickapart 7.1, recipe <code>abc123</code>" in text and "alike" not in text
    assert exported(tmp_path, "fields")[0]["made_by_method"] == "mst-som"
    store(tmp_path, [field_result("a.png", made_by=made_by), field_result("b.png")])
    assert all(words in report(tmp_path) for words in ("not all analysed alike", "not recorded"))


def test_a_picture_that_changed_is_not_shown_under_the_old_fibers(lab):
    cv2.imwrite(lab / "hall" / "=1+1.tif", specimen(seed=9))
    text = report(lab)
    assert (text.count("<image "), text.count("is not at hand")) == (2, 1)


def test_a_sidecar_that_came_after_the_analysis_gives_the_scale(tmp_path):
    store(tmp_path, [save_field(tmp_path / "a.png", [fiber()], 1, pixel_size_um=None)])
    assert "No count" in report(tmp_path)
    (tmp_path / "a.txt").write_text("[SemImageFile]\nPixelSize=200\n")
    report(tmp_path)
    assert exported(tmp_path, "fibers")[0]["length_um"] == "20"
    assert "but the Hitachi sidecar says 0.2 µm" in report(tmp_path, pixel_size="0.3um")


def test_pictures_shrink_to_keep_the_report_within_its_size(tmp_path, monkeypatch):
    fibers = [fiber(at=(50, y)) for y in np.arange(20.0, 460, 20).tolist()]
    store(tmp_path, [save_field(tmp_path / f"{seed}.png", fibers, seed) for seed in range(20)])
    monkeypatch.setattr(report_page, "REPORT_BYTES", 500_000)
    text = report(tmp_path)
    assert text.count("<image ") == 20
    assert len(text.encode()) < 500_000


def test_corrections_that_do_not_fit_leave_the_last_report_as_it_was(lab):
    before = report(lab)
    (lab / "corrections.txt").write_text("reject field f00000000000")
    with pytest.raises(UsageError, match="no field has the code"):
        report(lab, corrections=lab / "corrections.txt")
    assert (lab / "report.html").read_text(encoding="utf-8") == before


@pytest.mark.parametrize(
    ("results", "cause"),
    [([], "no results"), ([field_result("a.png", version=99)], "newer"), ([field_result("a.png", parts=[])], "parts")],
)
def test_results_that_no_report_can_be_made_of_are_refused(tmp_path, results, cause):
    store(tmp_path, results)
    with pytest.raises(UsageError, match=cause):
        report(tmp_path)


def test_of_too_many_fields_all_are_counted_and_the_most_doubtful_are_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MAX_SHOWN", 2)
    store(tmp_path, [field_result(f"{n}.png", [fiber(confidence=0.2 if n == 7 else 0.9)]) for n in range(10)])
    text = report(tmp_path)
    assert re.findall(r'<h3 class="name">(.*)</h3>', text) == ["7.png", "0.png"]
    assert "2 of 10 fields" in text
    assert (exported(tmp_path, "samples")[0]["fibers_counted"], len(exported(tmp_path, "fields"))) == ("10", 10)

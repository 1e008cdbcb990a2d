"""The page in Chromium, on frames whose truth the test knows."""

import time

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from pickapart.config.recipe import Recipe
from pickapart.images.files import read_pictures
from pickapart.records.parts import Part
from pickapart.records.status import ProducerStatus
from pickapart.viewer.demo import SECONDS_VARIABLE
from pickapart.viewer.latest import HELD
from support.browser import chromium, on_screen, visit
from support.viewing import Line, fiber, noise

MARKUP = "<img src=x onerror=alert(1)>"
HASTE = "{ const wait = setTimeout; setTimeout = (wake, ms) => wait(wake, ms > 1000 ? ms : Math.min(ms, 150)); }"
"""The page asks again within 0.15 s, so that no step of a test waits out its second."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def line(tmp_path):
    """Under a path, as behind a reverse proxy."""
    with Line(tmp_path, prefix="/line3") as line:
        line.record(noise(), fibers=[fiber()])
        yield line


@pytest.fixture
def page(browser, line):
    with visit(browser, line.url, HASTE) as page:
        expect(page.locator(".feed .object")).to_have_count(1)
        yield page


def test_a_page_opened_late_shows_the_last_frame_and_fetches_it_once(page, line):
    expect(page.locator(".feed .source")).to_contain_text("field.png · frame 0")
    expect(page.locator(".feed .state")).to_have_text("waiting for files")
    expect(page.locator(".counts li")).to_have_text("fiber×11")
    expect(page.locator(".pool").last).to_contain_text("3 workers 7 waiting", use_inner_text=True)
    for _ in range(3):
        page.wait_for_event("response", lambda response: "latest" in response.url and response.status == 204)
    assert line.fetches == 1


def test_zoom_holds_the_point_under_the_mouse_and_pointing_still_works(page):
    page.get_by_role("button", name="Pause").click()
    spot = [round(at) for at in on_screen(page, ".feed", 200, 50)]
    before = on_screen(page, ".feed", 210, 50)[0] - spot[0]
    page.mouse.move(*spot)
    page.mouse.wheel(0, -600)
    expect(page.locator(".feed svg.zoomed")).to_be_visible()
    assert on_screen(page, ".feed", 200, 50) == pytest.approx(spot, abs=2.5)
    assert on_screen(page, ".feed", 210, 50)[0] - spot[0] == pytest.approx(4 * before, abs=4)
    page.mouse.move(*on_screen(page, ".feed", 205, 51))
    expect(page.get_by_role("tooltip")).to_contain_text("40.00 µm (200.0 px)")
    page.mouse.move(*on_screen(page, ".feed", 205, 62))
    expect(page.get_by_role("tooltip")).to_be_hidden()


def test_a_paused_frame_stands_while_counts_go_on_and_can_be_downloaded(page, line, tmp_path):
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".feed .download")).to_be_visible()
    line.record(noise(1), fibers=[fiber(), fiber()])
    expect(page.locator(".feed .ok")).to_have_text("2")
    expect(page.locator(".feed .object")).to_have_count(1)
    with page.expect_download() as download:
        page.locator(".feed .download").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    assert np.array_equal(next(read_pictures(saved)).pixels, noise())
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".feed .object")).to_have_count(2)


def test_the_page_says_when_the_service_is_gone_and_comes_back_by_itself(page, line):
    line.stop()
    expect(page.get_by_role("alert")).to_contain_text("The service has been gone since")
    line.record(noise(1), fibers=[])
    line.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".feed .source")).to_contain_text("frame 1")


def test_while_redis_is_away_the_page_says_so_and_keeps_the_counts(page, line):
    line.redis_problem = "Redis cannot be reached"
    expect(page.get_by_role("alert")).to_have_text(line.redis_problem)
    expect(page.locator(".feed .ok")).to_have_text("1")


def test_an_unreliable_field_shows_where_and_adds_to_no_count(page, line):
    areas = {"unexplained": [[(20, 100), (200, 100), (200, 150)]], "excluded": [[(250, 200), (319, 200), (319, 239)]]}
    line.record(noise(1), fibers=[fiber(), fiber()], candidates=[fiber(0.1)], unreliable=True, **areas)
    expect(page.locator(".feed .message")).to_contain_text("Unreliable until reviewed")
    expect(page.locator(".feed .caption")).to_contain_text("Fields left out: 1 unreliable")
    expect(page.locator(".counts li")).to_have_text("fiber1")
    for kind in areas:
        expect(page.locator(f".feed .{kind}")).to_be_visible()
    expect(page.locator("#kept .reason")).to_have_text("unreliable")


def test_names_and_messages_stay_text(page, line):
    found = {"x": 99, "y": 99, "angle_deg": 0, "scale": 1, "flipped": False, "coverage": 1, "confidence": 0.1}
    parts = [Part(model=name, transform=((1, 0, 0), (0, 1, 0)), **found) for name in ("__proto__", MARKUP)]
    line.producer = ProducerStatus(live=True, problem=MARKUP)
    line.record(noise(), source=MARKUP, notes=(MARKUP,), parts=parts)
    for place in (".detail", ".source", ".message", ".labels", ".counts"):
        expect(page.locator(f".feed {place}")).to_contain_text(MARKUP)
    page.mouse.move(*on_screen(page, ".feed", 99, 99))
    expect(page.get_by_role("tooltip")).to_contain_text(MARKUP)
    page.locator("#kept .open").click()
    expect(page.locator("#inspector .source")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_an_outline_lies_where_the_transform_puts_the_model(browser, tmp_path):
    model = np.full((120, 160), 230, np.uint8)
    model[20:100, 20:140] = 20
    model[40:60, 40:60] = 230
    recipe = Recipe(analysis="parts", models={"plate.png": cv2.imencode(".png", model)[1].tobytes()})
    found = {"x": 160, "y": 120, "angle_deg": 90, "scale": 1, "flipped": False, "coverage": 1, "confidence": 1}
    with Line(tmp_path, recipe=recipe) as line:
        line.record(noise(), parts=[Part(model="plate", transform=((0, 1, 100), (-1, 0, 200)), **found)])
        with visit(browser, line.url) as page:
            page.locator(".feed .part").wait_for(timeout=200_000)
            box = page.locator(".feed .part").evaluate("it => 'x y width height'.split(' ').map(k => it.getBBox()[k])")
            assert box == pytest.approx([119.5, 60.5, 80, 120], abs=0.4)
            page.mouse.move(*on_screen(page, ".feed", 180, 100))
            expect(page.get_by_role("tooltip")).to_contain_text("90.0°")
            page.mouse.move(*on_screen(page, ".feed", 150, 150))
            expect(page.get_by_role("tooltip")).to_be_hidden()  # the hole


def test_the_first_picture_does_not_wait_for_the_outlines(page):
    held = []
    page.route("**/outlines?*", lambda route: held.append(route))
    with page.expect_request("**/outlines?*"):
        page.reload()
    expect(page.locator(".feed .picture image")).to_be_visible()
    expect(page.locator(".feed .message")).to_have_text("Fetching what was found")
    held[0].continue_()
    expect(page.locator(".feed .object")).to_have_count(1)
    expect(page.locator(".feed .message")).to_be_hidden()


def test_on_a_tablet_nothing_overflows_a_tap_shows_the_figures_and_a_pinch_zooms(browser, line):
    line.record(noise(), source="long" * 60, fibers=[fiber(0.3)])
    with visit(browser, line.url, viewport={"width": 768, "height": 1024}, has_touch=True) as page:
        expect(page.locator(".feed .doubtful")).to_have_count(1)
        page.touchscreen.tap(*on_screen(page, ".feed", 100, 50))
        expect(page.locator(".feed .download")).to_be_visible()
        expect(page.get_by_role("tooltip")).to_contain_text("30%")
        assert page.evaluate("document.documentElement.scrollWidth") <= 768

        touch, (x, y) = page.context.new_cdp_session(page), on_screen(page, ".feed", 160, 120)
        before = on_screen(page, ".feed", 170, 120)[0] - x
        for kind, spread in ("touchStart", 50), ("touchMove", 75), ("touchMove", 100):
            fingers = [{"x": x + side * spread, "y": y} for side in (-1, 1)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        expect(page.locator(".feed svg.zoomed")).to_be_visible()
        after = on_screen(page, ".feed", 170, 120)[0] - on_screen(page, ".feed", 160, 120)[0]
        assert after == pytest.approx(2 * before, rel=0.05)


def test_a_feed_in_trouble_turns_the_page_red_and_marks_its_picture_until_it_recovers(page, line):
    line.record(None, status="failed", error="a.png: the file is empty")
    expect(page.locator(".feed .state")).to_have_text("failing")
    expect(page.locator(".feed .detail")).to_contain_text("a.png: the file is empty")
    expect(page.locator("#link")).to_have_text("1 feed in trouble")
    expect(page.locator(".feed .old .age")).to_contain_text("Old picture, from")
    line.record(noise(1), fibers=[])
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.locator(".feed .age")).to_be_hidden()
    line.workers = {"fibers": 1}
    expect(page.locator(".pool.stuck h2")).to_have_text("segmentation")
    expect(page.locator(".pool.unused h2")).to_have_text("matching")


def test_a_paused_frame_is_downloaded_whatever_the_service_has_done_since(page, line, tmp_path):
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".feed .download")).to_be_visible()
    line.stop()
    with page.expect_download() as download:
        page.locator(".feed .download").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    assert saved.name.endswith("-0-field.tif") and np.array_equal(next(read_pictures(saved)).pixels, noise())


def test_pausing_on_a_frame_that_is_no_longer_held_says_so(page, line):
    page.route("**/latest?*", lambda route: route.fulfill(status=204))
    line.record(noise(1), fibers=[])
    while line.json("/latest?feed=lab")["result"]["sequence"] == 0:
        time.sleep(0.05)
    for _ in range(HELD[1]):  # other viewers step about
        line.get("/before?feed=lab")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".feed .message")).to_contain_text("no longer holds")
    expect(page.locator(".feed .download")).to_be_hidden()


def test_after_a_restart_a_folder_shows_its_last_file_and_steps_back_through_the_others(browser, tmp_path):
    with Line(tmp_path, name="กล้อง") as line:
        for number in range(3):
            line.record_file(f"ภาพ{number}.png", noise(number), fibers=[fiber()] * (number + 1))
    (line.inbox / "ภาพ0.png").unlink()
    with Line(tmp_path, name="กล้อง") as line, visit(browser, line.url) as page:
        expect(page.locator(".feed .object")).to_have_count(3)
        page.get_by_label("Earlier file").click(click_count=3)
        expect(page.locator(".feed .message")).to_have_text("No earlier file is stored.")
        expect(page.locator(".feed .source")).to_contain_text("ภาพ0.png")
        page.get_by_label("Later file").click()
        with page.expect_download() as download:
            page.locator(".feed .download").click()
        assert np.array_equal(next(read_pictures(download.value.path())).pixels, noise(1))
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".feed .object")).to_have_count(3)


def test_the_keyboard_reaches_every_object_and_the_picture_stands_meanwhile(page, line):
    line.record(noise(1), fibers=[fiber(0.6), fiber(0.7), fiber(0.8)])
    expect(page.locator(".feed .object")).to_have_count(3)
    page.get_by_role("button", name="Pause").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".feed .download")).to_be_visible()
    line.record(noise(2), fibers=[fiber(0.1)])
    for key, confidence in ("ArrowRight", 70), ("End", 80), ("ArrowRight", 60), ("ArrowLeft", 80), ("+", 80):
        page.keyboard.press(key)
        expect(page.get_by_role("tooltip")).to_contain_text(f"{confidence}%")
    expect(page.locator(".feed svg.zoomed")).to_be_visible()
    expect(page.get_by_role("img", name="Fiber 3, length 40.00 µm")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Outlines")).to_be_focused()
    page.locator("#kept .open").focus()
    expect(page.locator(".feed .object")).to_have_count(1)


CUT_OR_OVERLAPPING = """() => {
  const boxes = [];
  for (const node of document.querySelectorAll("body *:not(svg *, dialog *)")) {
    const text = [...node.childNodes].find((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
    if (!text || !node.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNode(text);
    const box = range.getBoundingClientRect(), room = (node.closest(".card") ?? document.body).getBoundingClientRect();
    const own = getComputedStyle(node).display === "inline" ? room : node.getBoundingClientRect();
    const isCut = box.right > Math.min(room.right, own.right) + 1 || box.left < room.left;
    boxes.push({ words: text.data, box, isCut });
  }
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 5;
  return boxes.filter((a) => a.isCut || boxes.some((b) => a !== b && overlap(a.box, b.box))).map(({ words }) => words);
}"""


@pytest.mark.parametrize("width", [320, 390])
def test_six_feeds_with_long_names_and_totals_in_the_millions_can_all_be_read(browser, line, width):
    line.record(noise(), source="a_very_long_file_name_" * 4, fibers=[fiber(0.2)])
    status = line.json("/status") | {"kept": line.kept()}
    (_, report), view = status["feeds"][0], line.json("/latest?feed=lab")
    names = ["inspection_line_north_hall_3_conveyor_after_the_deburring_drum", "कन्वेयर-पट्टी-उत्तर-हॉल", "กล้องจุลทรรศน์" * 4]
    report["state"] = {"word": "needs attention", "tone": "bad", "detail": f"cannot read /mnt/{'share' * 20}"}
    report["recorder"]["frames"] = {"ok": 123_456_789, "failed": 1_234_567, "dropped": 23_456_789}
    report["recorder"]["detections"] = {"bracket_left_hand_revision_C_zinc_plated": 98_765_432, "nut": 1_234_567}
    status["feeds"] = [(f"{name}{number}", report) for name in names for number in (1, 2)]
    status["pools"] = [("segmentation", 128, 12_345, True), ("matching", 0, 9, True)]
    with visit(browser, line.url, viewport={"width": width, "height": 800}, has_touch=True) as page:
        page.route("**/status?*", lambda route: route.fulfill(json=status))
        page.route("**/latest?*", lambda route: route.fulfill(json=view))
        expect(page.locator(".feed")).to_have_count(6)
        expect(page.locator(".feed .object").first).to_be_attached()
        page.locator(".pause").first.click()
        expect(page.locator(".paused .download")).to_be_visible()
        assert page.evaluate(CUT_OR_OVERLAPPING) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_demo_says_that_it_ends_and_how_to_keep_it_running_and_its_end_is_no_outage(page, line, monkeypatch):
    expect(page.locator("#demo")).to_be_hidden()
    monkeypatch.setenv(SECONDS_VARIABLE, "3000")
    expect(page.locator("#demo")).to_contain_text("This demo ends by itself in")
    line.stop()
    expect(page.locator("#demo")).to_contain_text("The demo has ended")
    expect(page.locator("#demo code")).to_contain_text("pickapart demo --seconds 0")
    expect(page.get_by_role("alert")).to_be_hidden()

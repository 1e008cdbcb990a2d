"""Headless Chromium, kept off the network."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.programs import need

expect.set_options(timeout=60_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = need("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


@contextmanager
def visit(browser, url, script="", **options):
    """A page on which a script error, a breach of its policy or a request to another origin fails the test.

    `script` runs before the page's own.
    """
    faults = []
    with browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url)
        )
        page.add_init_script(script)
        page.goto(url)
        yield page
    assert not faults


def on_screen(page, stage, x, y):
    """Where a point of the frame is in the window."""
    script = "(svg, [x, y]) => { const p = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [p.x, p.y]; }"
    return page.locator(f"{stage} svg").evaluate(script, [x, y])

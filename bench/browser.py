"""Open pages in headless Chromium. As a command, it makes the README's picture.

python -m bench.browser
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.rig import command

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
PICTURE = Path(__file__).parent.parent / "docs" / "report.png"


def chromium():
    """The browser in GRAVIMETER_BROWSER or on the PATH, if there is one."""
    names = os.environ.get("GRAVIMETER_BROWSER"), "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, (name and shutil.which(name) for name in names)), None)


@contextlib.contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium(), args=QUIET) as browser,
    ):
        yield browser


@contextlib.contextmanager
def tab(browser, width=1366, height=768, phone=False):
    """A page far from UTC, with its `errors` and the addresses it `requested`."""
    size = {"width": 390, "height": 844} if phone else {"width": width, "height": height}
    options = {"timezone_id": "Asia/Shanghai", "has_touch": phone, "is_mobile": phone}
    with browser.new_context(viewport=size, **options) as context:
        page = context.new_page()
        page.errors, page.requested = [], []
        page.on(
            "console", lambda message: message.type == "error" and page.errors.append(message.text)
        )
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.requested.append(request.url))
        yield page


def open_report(page, path):
    page.goto(Path(path).resolve().as_uri())
    page.wait_for_selector("body[data-drawn]")


def traces(page, figure):
    """What a figure draws, by the names in its legend."""
    found = page.evaluate(f"document.querySelector('#{figure} .plot').data ?? []")
    return {trace.get("name"): trace for trace in found}


def axis(page, figure, name):
    return page.evaluate(f"document.querySelector('#{figure} .plot').layout.{name}axis")


def labels(page, figure, name):
    """The texts at an axis's ticks."""
    return page.locator(f"#{figure} .{name}tick text").all_text_contents()


def zoom(page, figure, corner, opposite):
    """Drag between two points, given as shares of the figure's width and height."""
    area = page.locator(f"#{figure} .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    for (x, y), act in (corner, page.mouse.down), (opposite, page.mouse.up):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        act()
    page.wait_for_selector(f"#{figure} button:text('Show all')")


def swipe(page, figure):
    """Move a finger up over a figure. Gives the pixels by which the page has scrolled."""
    page.locator(f"#{figure} .plot").evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, before = page.locator(f"#{figure} .nsewdrag").bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    session = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - 20 * step}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("scrollY") - before


def main():
    with tempfile.TemporaryDirectory() as folder, launched() as browser, tab(browser, 1040) as page:
        for line in (
            "simulate --out campaign.csv --preset fg5 --groups 24 --seed 7 --earthquakes 0.05"
            " --bursts 0.05",
            "replay campaign.csv --station Simulated --report report.html",
        ):
            subprocess.run(command(line), cwd=folder, check=True, capture_output=True)
        open_report(page, Path(folder) / "report.html")
        last = page.locator("#means").bounding_box()
        page.screenshot(
            path=PICTURE,
            full_page=True,
            clip={"x": 0, "y": 0, "width": 1040, "height": last["y"] + last["height"] + 16},
        )


if __name__ == "__main__":
    main()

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
def tab(width=1000, height=900):
    """A page, with its `errors` and the addresses it `requested`."""
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium(), args=QUIET) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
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


def main():
    with tempfile.TemporaryDirectory() as folder, tab(980, 1330) as page:
        for line in (
            "simulate --out campaign.csv --preset fg5 --groups 24 --seed 7 --earthquakes 0.05"
            " --bursts 0.05",
            "replay campaign.csv --station Simulated --report report.html",
        ):
            subprocess.run(command(line), cwd=folder, check=True, capture_output=True)
        open_report(page, Path(folder) / "report.html")
        last = page.locator("figure").nth(1).bounding_box()
        page.screenshot(
            path=PICTURE,
            full_page=True,
            clip={"x": 0, "y": 0, "width": 980, "height": last["y"] + last["height"] + 16},
        )


if __name__ == "__main__":
    main()

"""What scripts/screenshots runs: starts `milepost demo`, and saves its dashboard, light and dark, in a folder."""

import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import launched_chromium, watched_page


def save_pictures(link, folder):
    viewport = {"width": 1440, "height": 900}
    with launched_chromium() as browser, watched_page(browser, viewport=viewport, reduced_motion="reduce") as page:
        page.goto(link)
        expect(page.locator("canvas")).to_have_count(3)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("html")).to_have_attribute("data-theme", scheme)
            expect(page.locator('[data-tile]:not([data-state="live"])')).to_have_count(0)
            page.screenshot(path=folder / f"dashboard-{scheme}.png", full_page=True)


def main():
    command = [sys.executable, "-m", "milepost", "demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            links = (re.search(r"http\S+/sign-in\S+", line) for line in demo.stdout)
            link = next(filter(None, links), None) or sys.exit("The demo ended without printing a link.")
            save_pictures(link[0], Path(sys.argv[1]))
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()

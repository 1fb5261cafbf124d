"""Real Chromium. Import the fixtures where they are needed: `from tests.support.browser import browser, page`."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import succeeded

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
    console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`));
"""
# Chromium logs these itself, whatever the page does about them.
REFUSED_REQUEST = r"Failed to load resource: the server responded with a status of (40[134]|42[29])"
LOST_SERVER = r"net::ERR_|WebSocket connection to .* failed"

expect.set_options(timeout=20_000)


def find_chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def launched_chromium():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_FLAGS)
        yield chromium
        chromium.close()


@contextmanager
def watched_page(browser, allow=(), **options):
    """A page in a fresh profile. A script error, CSP violation or console error that `allow` does not match fails."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})
    context.add_init_script(REPORT_VIOLATIONS)
    errors = []
    context.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    context.on("weberror", lambda error: errors.append(str(error.error)))
    try:
        yield context.new_page()
    finally:
        context.close()
    unexpected = [error for error in errors if not any(re.search(pattern, error) for pattern in allow)]
    assert not unexpected, f"the browser reported errors: {unexpected}"


@pytest.fixture(scope="module")
def browser():
    """One per module: Playwright's event loop runs while it lives, and `asyncio.run` cannot be used meanwhile."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH. Install the package chromium.")
    with launched_chromium() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


def sign_in_link(server, path="/"):
    return server.url + succeeded(server.http.post("/api/links", json={"next": path}))["path"]


def sign_in(page, server, path="/"):
    page.goto(sign_in_link(server, path))


def tile(page, title):
    return page.locator(f'[data-tile="{title}"]')


def expect_rows(page, title, rows):
    """Waits until a tile's table, or the text that goes with its chart, holds exactly these rows."""
    shown = tile(page, title).locator("tbody tr")
    expect(shown.locator("th, td")).to_have_text([cell for row in rows for cell in row])
    expect(shown).to_have_count(len(rows))


def expect_number(page, title, text):
    expect(tile(page, title).locator(".number-value")).to_have_text(text)


def expect_connection(page, status):
    expect(page.locator("[data-connection]")).to_have_attribute("data-connection", status)

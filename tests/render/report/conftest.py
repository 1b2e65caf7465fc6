"""report.html in a real browser. Any error on its console, and any request for another file, fails a test."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pages import FIREFOX


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("firefox-esr", "firefox") if FIREFOX else ("chromium", "chromium-browser")
        found = next(
            filter(None, map(shutil.which, (*names, *[playwright.chromium.executable_path] * (not FIREFOX)))), None
        )
        if not found:
            reason = f"the report's tests need {names[0]} on the PATH, or else `playwright install chromium`"
            (pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip)(reason)
        if FIREFOX:
            browser = playwright.firefox.launch(executable_path=found, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=found)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, write):
    """Opens a result's report, or a file."""
    faults, pages = [], []

    def opened(source, fragment="", **options):
        path = write(f"opened-{len(pages)}.html", source.to_html()) if hasattr(source, "to_html") else source
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(("data:", path.as_uri())) or faults.append(sent.url))
        page.goto(path.as_uri() + fragment)
        page.file = path
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []

"""Times a new browser from asking for a report until the page, with its gallery, is drawn."""

import json
import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        page.locator(".card").first.scroll_into_view_if_needed()
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        print(json.dumps({"total": time.perf_counter() - start}))

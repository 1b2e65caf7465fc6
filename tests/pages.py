"""What the tests of report.html share."""

import os
from urllib.parse import parse_qsl, urlsplit

import pytest

from helpers import FIXTURES

BARCODES = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"
FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
PRINTS = FIXTURES / "prints/data.yaml", FIXTURES / "prints/runs/detect/val/labels"
FIGURES = ("tp", "fp", "fn", "precision", "recall", "f1")

FIREFOX = os.environ.get("REPORT_BROWSER") == "firefox"
only_in_chromium = pytest.mark.skipif(FIREFOX, reason="Playwright cannot emulate this in a stock Firefox")


def shown(page, selector):
    """Not in a run or against a reference that is not chosen."""
    return page.locator(f"{selector}:not([hidden], [hidden] *)")


def texts(page, selector):
    return shown(page, selector).all_text_contents()


def cards(page):
    return texts(page, ".card b")


def as_shown(counts):
    values = [getattr(counts, name) for name in FIGURES]
    return [f"{value:,}" if isinstance(value, int) else f"{value:.3f}".replace("nan", "-") for value in values]


def state(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def travel(page, steps):
    """Back or forward, until the page has drawn what it finds there."""
    page.evaluate("(steps) => new Promise((done) => { onpopstate = () => done(); history.go(steps); })", steps)


def reload(page):
    """From within. Right after an input, `page.reload()` can outrun the browser's record of the new address."""
    with page.expect_event("load"):
        page.evaluate("location.reload()")


def view_of(page):
    return [float(number) for number in page.get_attribute(".stage svg", "viewBox").split()]


def box_of(path):
    """As xyxy, in an image whose longer side is 8,000. Firefox is a hundredth off for round ends."""
    box = path.evaluate(
        "(path) => { const {x, y, width, height} = path.getBBox(); return [x, y, x + width, y + height]; }"
    )
    return [round(edge, 1) for edge in box]


def is_uncovered(locator):
    """Whether a finger on its middle would touch it."""
    return locator.evaluate(
        """(part) => {
            const { x, y, width, height } = part.getClientRects()[0];
            return part.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def sized(side, length=800):
    """Native lines of square images. At this length a pixel is ten units of the page's paths."""
    return [{"image": name, "width": length, "height": length, "objects": found} for name, found in side.items()]

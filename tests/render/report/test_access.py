"""Each kind of report on a phone, by keyboard, and under axe-core."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe

import detect_eval as de

from helpers import FIXTURES
from pages import BARCODES, FIREFOX, is_uncovered, only_in_chromium, shown, state, view_of

KINDS = ("eval", "compare", "gate")
UPRIGHT, SIDEWAYS = {"width": 390, "height": 720}, {"width": 720, "height": 390}
TOUCH = {} if FIREFOX else {"has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, found = (
        tmp_path_factory.mktemp("reports"),
        [json.loads(line) for line in BARCODES[1].read_text().splitlines()],
    )

    def result(step):
        """Every so many predictions take another class, and there are enough classes to scroll through."""
        shapes = [shape for line in found for shape in line["objects"]]
        for place, shape in enumerate(shapes):
            shape |= {"score": 0.5 + place / 1000} | ({"label": f"class {place}"} if place % step == 0 else {})
        (folder / "found.jsonl").write_text("\n".join(map(json.dumps, found)))
        return de.evaluate(BARCODES[0], folder / "found.jsonl", images=FIXTURES / "barcodes/images", by="rotation")

    good, bad = result(7), result(3)
    de.gate(good, baseline=folder / "baseline.json", update=True)
    judged = de.gate(bad, baseline=folder / "baseline.json", require="cut.classes.*.recall>=0.6")
    for kind, source in zip(
        KINDS, (bad, de.compare({"yesterday's": good, "today's": bad}, resamples=100), judged), strict=True
    ):
        (folder / f"{kind}.html").write_text(source.to_html(), "utf-8")
    return {kind: folder / f"{kind}.html" for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("theme", "screen"), [("light", {"width": 1280, "height": 800}), ("dark", UPRIGHT)])
def test_axe_finds_no_fault(kind, theme, screen, reports, opened):
    page = opened(reports[kind], f"#theme={theme}", viewport=screen)
    for _ in ("the page", "the large view"):
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == []
        shown(page, ".card button").first.evaluate("(button) => button.click()")


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_the_bars_are_low_and_cover_no_heading(kind, reports, opened):
    page = opened(reports[kind], viewport=UPRIGHT, **TOUCH)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for link in page.locator("#contents a").all():
        for control in (page.locator("[popovertarget]"), link):
            (control.click if FIREFOX else control.tap)()
        assert is_uncovered(shown(page, f"[data-section='{state(page)['at']}'] :is(h2, h3, .verdict)").first)
    shown(page, ".card").nth(5).scroll_into_view_if_needed()
    sliders = shown(page, ".sliders").bounding_box()
    assert 0 < sliders["y"] < sliders["y"] + sliders["height"] <= 90


@pytest.mark.parametrize("kind", KINDS)
def test_on_a_phone_the_deciding_column_of_each_table_is_in_view(kind, reports, opened):
    page, deciding = (
        opened(reports[kind], viewport=UPRIGHT, **TOUCH),
        {"Got", "Why", "Verdict", "f1", "score", "costs F1"},
    )
    page.locator("details:has(.listing)").evaluate_all("(all) => all.forEach((one) => (one.open = true))")
    headers = shown(page, ".run table:not(.confusion) th").all() + shown(page, ".duels th").all()
    headers = [header for header in headers if header.text_content() in deciding]
    headers += shown(page, ".overview th:text-is('coco.ap')").all()
    assert len(headers) >= {"eval": 5, "compare": 7, "gate": 7}[kind]
    for header in headers:
        header.evaluate("(cell) => scrollBy(0, cell.getBoundingClientRect().top - 300)")
        frame = header.bounding_box()
        assert (frame["x"] + frame["width"] <= 390, is_uncovered(header)) == (True, True), header.text_content()


@only_in_chromium
def test_a_pinch_zooms_about_the_fingers_and_one_finger_moves(reports, opened):
    page = opened(reports["eval"], viewport=UPRIGHT, **TOUCH)
    page.locator(".card button").first.tap()
    session, frame = page.context.new_cdp_session(page), page.locator(".stage").bounding_box()
    y, whole = frame["y"] + frame["height"] / 2, view_of(page)

    def gesture(*moments):
        for kind, xs in zip(
            ("touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"), (*moments, ()), strict=True
        ):
            points = [{"x": x, "y": y, "id": finger} for finger, x in enumerate(xs)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.evaluate("new Promise(requestAnimationFrame)")

    gesture((155, 235), (135, 255), (115, 275))
    assert view_of(page) == pytest.approx([whole[2] / 4, whole[3] / 4, whole[2] / 2, whole[3] / 2], rel=0.01)
    left = view_of(page)[0]
    gesture((200,), (170,), (122,))
    assert view_of(page)[0] - left == pytest.approx(whole[2] / 2 * 78 / 390, rel=0.02)
    assert [*map(float, state(page)["view"].split("_"))] == view_of(page)


@pytest.mark.parametrize("screen", [UPRIGHT, SIDEWAYS, {"width": 844, "height": 390}])
def test_the_large_picture_is_larger_than_its_card(screen, reports, opened):
    page = opened(reports["compare"], viewport=screen, **TOUCH)
    small = shown(page, ".card image").first.bounding_box()["width"]
    shown(page, ".card button").first.click()
    assert page.locator(".stage image").bounding_box()["width"] > small * (1 if screen is UPRIGHT else 1.5)
    assert (is_uncovered(page.locator(".side b")), is_uncovered(page.locator("#zoom >> text='Close'"))) == (True, True)


@pytest.mark.parametrize("screen", [UPRIGHT, {"width": 1280, "height": 600}])
def test_the_focus_is_never_under_a_head_or_a_bar(screen, reports, opened):
    page, visited = opened(reports["eval"], viewport=screen), set()
    for table in ("classes", "suspects", "confusion"):
        links = page.locator(f".{table} a")
        links.last.focus()
        for _ in range(links.count()):
            page.keyboard.press("Shift+Tab")
            assert is_uncovered(page.locator(":focus")) or page.locator(".scroll:focus").count()
            visited.add(page.evaluate("document.activeElement.href"))
    assert len(visited) > 50

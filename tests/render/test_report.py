"""report.html in a real browser. Any error on its console, and any request for another file, fails a test."""

import base64
import io
import json
import os
import re
import shutil
from collections import Counter

import pytest
from PIL import Image, ImageChops
from playwright.sync_api import expect, sync_playwright

import detect_eval as de
from detect_eval.render.report import scenes

from helpers import FIXTURES, FOUND, box, ean, lines_of, qr, run

BARCODES = FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl"
FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
FIGURES = ("tp", "fp", "fn", "precision", "recall", "f1")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = [*map(shutil.which, ("chromium", "chromium-browser", playwright.chromium.executable_path))]
        if not any(found):
            reason = "the report's tests need Chromium: put it on the PATH, or run `playwright install chromium`"
            (pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip)(reason)
        browser = playwright.chromium.launch(executable_path=next(filter(None, found)))
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, write):
    """Opens a result's report, or a file."""
    faults, pages = [], []

    def opened(source, **options):
        path = write("opened.html", source.to_html()) if hasattr(source, "to_html") else source
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(("data:", path.as_uri())) or faults.append(sent.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


def texts(page, selector):
    return page.locator(f".run:not([hidden]) {selector}").all_text_contents()


def as_shown(counts):
    values = [getattr(counts, name) for name in FIGURES]
    return [f"{value:,}" if isinstance(value, int) else f"{value:.3f}".replace("nan", "-") for value in values]


def cards(page):
    return texts(page, ".card b")


def assert_shows(page, result):
    """The counts, the table of classes, and every shape of the gallery."""
    assert texts(page, ".counts dd") == as_shown(result)
    cells = (row.split() for row in page.locator(".classes tbody tr").all_inner_texts())
    rows = {row[0]: row[1:7] for row in cells if row[1:4] != ["0"] * 3}
    assert rows == {name: as_shown(counts) for name, counts in result.classes.items()}
    while page.locator(".more").is_visible():
        page.click(".more")
    drawn = [len(texts(page, f".card .{style}")) for style in ("hit", "truth", "alarm", "missed")]
    assert drawn == [result.tp, result.tp, result.fp, result.fn]


def assert_filters_by_kind(page, result):
    for side, columns in (("fn", result.matches.objects), ("fp", result.matches.predictions)):
        for kind in getattr(result.errors, side):
            page.select_option(".kind-filter", f"{side}.{kind}")
            assert set(cards(page)) == set(columns["image"][columns["kind"] == kind])
    page.select_option(".kind-filter", "")


@pytest.mark.parametrize("options", [{}, {"strict": True}, {"match_attribute": "text"}, {"geometry": "mask"}])
def test_the_tau_slider_gives_pythons_counts_and_kinds(options, opened):
    page = opened(de.evaluate(*BARCODES, **options))
    assert page.locator("input.score").count() == 0
    for tau in (0.5, 0, 0.07, 1, 0.83):
        page.fill("input.tau", str(tau))
        assert_shows(page, fresh := de.evaluate(*BARCODES, iou=tau, **options))
    assert_filters_by_kind(page, fresh)


@pytest.mark.parametrize("options", [{}, {"match": "score"}, {"match": "optimal", "min_score": 1}])
def test_the_score_slider_gives_what_min_score_gives(options, opened, write):
    sides = FACES[0], write("p.jsonl", FACES[1].read_text().replace('"score"', '"label": "face", "score"'))
    result = de.evaluate(*sides, **options)
    page, seen = opened(result), []
    for stop in range(1, int(page.get_attribute("input.score", "max")) + 1):
        tau = (0.25, 0.5, 0.7)[stop % 3]
        page.fill("input.score", str(stop))
        page.fill("input.tau", str(tau))
        seen.append(float(page.text_content(".score-value").removeprefix("≥ ")))
        assert_shows(page, fresh := de.evaluate(*sides, **options | {"iou": tau, "min_score": seen[-1]}))
    assert_filters_by_kind(page, fresh)
    assert (len(seen) > 5, result.confidence.best.score in seen) == (True, True)
    page.click(".reset")
    assert_shows(page, de.evaluate(*sides, **options | {"min_score": result.cut.score}))


def test_a_threshold_between_the_steps_and_ignored_objects(opened, evaluate):
    sides = {"a": [qr(0, 300), qr(400, 500, crowd=True)]}, {"a": [qr(0, 100), qr(440, 540)]}
    page = opened(result := evaluate(*sides, iou=1 / 3))
    assert_shows(page, result)
    page.fill("input.tau", "0.61")
    assert_shows(page, evaluate(*sides, iou=0.61))
    page.click(".reset")
    assert texts(page, ".counts dd")[:3] == ["1", "0", "0"]


@pytest.mark.parametrize("hits", [1, 3, 5])
def test_an_exact_half_rounds_as_in_python(hits, opened, evaluate):
    objects = [qr(2 * k, 2 * k + 1) for k in range(16)]
    result = evaluate({"a": objects}, {"a": objects[:hits]})
    assert_shows(opened(result), result)


def test_findings_figures_and_curves(opened):
    result = de.evaluate(*FACES, by="size", images=FIXTURES / "faces/images")
    page = opened(result)
    assert texts(page, ".findings p") == result.to_dict()["findings"]
    f1 = result.intervals["cut.f1"]
    assert f"cut.f1 {f1.value:.3f} {f1.low:.3f} to {f1.high:.3f}" in " ".join(page.inner_text(".tiles").split())
    assert f"{result.costs.fp['background'].ap:.3f}" in page.inner_text(".errors tr:has-text('background')")
    assert (page.locator(".chart").count(), "By size" in texts(page, "h2")) == (4, True)
    page.click("[data-show-kind='fp.background']")
    assert 0 < len(cards(page)) < result.inputs["images"]


def test_the_gallery_is_worst_first_and_filters_by_class(opened):
    result = de.evaluate(*BARCODES)
    page, sides = opened(result), (result.matches.objects, result.matches.predictions)
    errors = Counter(image for side in sides for image in side["image"][side["outcome"] != "tp"])
    assert [errors[name] for name in cards(page)][: len(errors)] == sorted(errors.values(), reverse=True)
    page.select_option(".class-filter", label="qr")
    page.select_option(".kind-filter", "fn")
    objects = sides[0]
    assert set(cards(page)) == set(objects["image"][(objects["label"] == "qr") & (objects["outcome"] == "fn")])


def test_the_classes_sort_and_stay_sorted(opened):
    result = de.evaluate(*BARCODES)
    page = opened(result)
    page.click(".classes th:has-text('recall')")
    assert texts(page, ".classes td.text") == sorted(result.classes, key=lambda name: result.classes[name].recall)
    page.click(".classes th:has-text('recall')")
    page.fill("input.tau", "0.9")
    at = result.at(0.9).classes
    assert texts(page, ".classes td.text") == sorted(at, key=lambda name: -at[name].recall)
    page.click(".classes th:has-text('class')")
    assert texts(page, ".classes td.text") == sorted(result.classes)


def test_each_cell_of_the_confusion_matrix_leads_to_its_examples(opened, evaluate):
    truth = {"hit": [qr(0, 9)], "swap": [qr(0, 9)], "miss": [ean(0, 9)], "alarm": []}
    page = opened(evaluate(truth, {"hit": [qr(0, 9)], "swap": [ean(0, 9)], "alarm": [qr(0, 9)]}))
    cells = {"qr as qr": "hit", "qr as ean": "swap", "ean as background": "miss", "background as qr": "alarm"}
    assert texts(page, ".confusion button") == ["1"] * 4
    for title, image in cells.items():
        page.fill("input.tau", "0.9")
        page.click(f".confusion [title='{title}']")
        assert (cards(page), page.input_value("input.tau")) == ([image], "0.5")
        expect(page.locator(".card")).to_be_in_viewport()
    page.click(".suspects >> text=swap")
    assert page.text_content("#zoom-name").startswith("swap")
    assert page.inner_text(".shapes :focus").startswith("false alarm ean: wrong_class")


def test_true_shapes_with_their_iou_on_hover(opened, evaluate):
    truth = [{"image": "a", "width": 100, "height": 100, "objects": [box(0, 0, 100, 100)]}]
    page = opened(evaluate(truth, {"a": [{"points": [[0, 0], [80, 0], [0, 100]], "score": 2.5}]}))
    page.locator(".card").scroll_into_view_if_needed()
    frame = page.locator(".card .scene rect").bounding_box()
    for share, words in (
        (0.3, "false alarm: inside · IoU 0.400 · score 2.5"),
        (0.6, "missed: loosely_found · IoU 0.400"),
    ):
        page.mouse.move(frame["x"] + share * frame["width"], frame["y"] + share * frame["height"])
        expect(page.locator("#tip")).to_have_text(words)


def test_by_keyboard_alone(opened):
    page = opened(de.evaluate(*BARCODES))

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    def view():
        return [float(number) for number in page.get_attribute(".stage svg", "viewBox").split()]

    tab_to("input.tau")
    page.keyboard.press("ArrowRight")
    assert page.text_content(".tau-value") == "≥ 0.51"
    tab_to(".card button")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#zoom-name").startswith(cards(page)[1])
    whole = view()
    page.keyboard.press("+")
    page.keyboard.press("Shift+ArrowDown")
    assert (view()[2], view()[1]) == pytest.approx((whole[2] / 1.5, whole[3] * (1 / 6 + 1 / 12)))
    tab_to(".shapes button")
    assert ("IoU" in page.inner_text(".shapes :focus"), page.locator(".stage .lit").count()) == (True, 1)
    page.keyboard.press("Escape")
    expect(page.locator(".card button").first).to_be_focused()


def test_dark_narrow_and_print(opened):
    result = de.evaluate(*FACES, images=FIXTURES / "faces/images", by="size")
    page = opened(result, color_scheme="dark", viewport={"width": 360, "height": 700})

    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 64

    assert (is_dark(), page.evaluate("document.documentElement.scrollWidth")) == (True, 360)
    page.click("#theme")
    assert not is_dark()
    page.click("#theme")
    page.emulate_media(media="print")
    assert (is_dark(), page.is_visible("input.tau"), page.is_visible(".card")) == (False, False, True)
    assert page.pdf().startswith(b"%PDF")


def test_users_text_stays_text(opened, evaluate):
    text = "</script><img src=x onerror=alert(1)>'\"{{ 7 * 7 }}<!--"
    truth = [
        {
            "image": f"{text}.jpg",
            text: text,
            "objects": [box(label=text, text=text), box(20, 0, 30, 9, label="b", text="")],
        }
    ]
    found = {f"{text}.jpg": [box(label="b", text=text)]}
    result = evaluate(truth, found, by=[text], match_attribute="text")
    page = opened(de.compare({text: result, "\x1b\u202e\ud800": result}))
    assert page.locator(".runs button").all_text_contents() == [text, "\\x1b\\u202e\\ud800"]
    assert (cards(page), text in texts(page, ".classes td")) == ([f"{text}.jpg"], True)
    page.click(".card button")
    assert (text in page.inner_text(".shapes"), page.locator("img").count()) == (True, 0)


def test_a_photo_lies_under_its_shapes_and_keeps_no_comment(opened, evaluate, tmp_path):
    photo = Image.new("RGB", (3000, 1500), "white")
    photo.paste("red", (600, 300, 1200, 900))
    photo.save(tmp_path / "a.jpg", comment="private")
    result = evaluate({"a.jpg": [box(600, 300, 1200, 900)]}, {"a.jpg": []}, images=tmp_path)
    page = opened(result)
    address = page.get_attribute(".card image", "href")
    embedded = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    assert (embedded.size, "comment" in embedded.info) == ((1000, 500), False)
    screen = Image.open(io.BytesIO(page.locator(".card .missed").screenshot())).convert("RGB")
    inner = screen.crop((8, 8, screen.width - 8, screen.height - 8))
    assert max(high for _, high in ImageChops.difference(inner, Image.new("RGB", inner.size, "red")).getextrema()) < 40


def test_it_embeds_a_bounded_number_of_images_and_counts_them_all(opened, evaluate):
    truth = {f"{k}": [qr(0, 9), qr(20, 29)] for k in range(scenes.MOST_IMAGES + 50)} | {"rare": [ean(0, 9)]}
    result = evaluate(truth, {"rare": [ean(0, 9), ean(0, 8)]})
    page = opened(result)
    assert "leaves out 51 of the 251 images" in page.text_content(".left-out")
    assert texts(page, ".counts dd") == as_shown(result)
    page.click(".errors [data-show-kind='fp.duplicate']")
    assert cards(page) == ["rare"]


def test_photos_stop_at_their_budget(opened, monkeypatch):
    monkeypatch.setattr(scenes, "_MOST_PHOTO_BYTES", 200_000)
    page = opened(de.evaluate(*BARCODES, images=FIXTURES / "barcodes/images"))
    photos = json.loads(page.text_content("#shared"))["photos"]
    assert 100_000 < sum(map(len, photos)) <= 200_000
    assert f"leaves out {32 - len(photos)} of the 32 images" in page.text_content(".left-out")


@pytest.mark.parametrize("metrics", ["coco", "counts", "errors,confusion", "findings,bias,suspects,costs,intervals"])
def test_it_has_the_sections_of_metrics(metrics, opened):
    page = opened(de.evaluate(*FACES, metrics=metrics))
    assert ("coco.ap" in page.inner_text("main"), bool(cards(page))) == (metrics == "coco", metrics == "counts")


def test_with_nothing_to_count(opened, evaluate):
    for result in (de.Evaluator().result(), evaluate({"a": []}, {"a": []})):
        assert texts(opened(result), ".counts dd") == ["0", "0", "0", "-", "-", "-"]


def test_compare_ranks_the_runs_and_explores_each(opened, tmp_path):
    other = FIXTURES / "barcodes/opencv.jsonl"
    flags = "--class-agnostic", "--images", FIXTURES / "barcodes/images", "--out", tmp_path
    run("compare", BARCODES[0], other, BARCODES[1], *flags)
    page = opened(tmp_path / "report.html")
    assert "1. zxing" in page.inner_text(".overview")
    assert len(json.loads(page.text_content("#shared"))["photos"]) == len(lines_of(BARCODES[0]))
    for name, found in (("opencv", other), ("zxing", BARCODES[1])):
        page.click(f".runs >> text={name}")
        page.fill(".run:not([hidden]) input.tau", "0.7")
        assert texts(page, ".counts dd") == as_shown(de.evaluate(BARCODES[0], found, iou=0.7, class_agnostic=True))


def test_a_failed_gate_leads_with_what_was_lost_and_a_passing_one_removes_the_report(opened, gate, tmp_path):
    gate(FOUND, "--update")
    assert gate(FOUND | {"a.jpg": FOUND["a.jpg"][:1]}, "--out", "out").exit_code == 1
    page = opened(tmp_path / "out/report.html")
    assert page.text_content(".verdict").startswith("FAILED")
    assert (cards(page)[0], "LOST missed ean: unseen" in texts(page, ".card span")) == ("a.jpg", True)
    page.select_option(".kind-filter", "news")
    assert cards(page) == ["a.jpg"]
    page.click("table >> text=a.jpg")
    assert page.text_content("#zoom-name").startswith("a.jpg")
    assert gate(FOUND, "--out", "out").exit_code == 0
    assert not (tmp_path / "out/report.html").exists()
    run("eval", "gt.jsonl", "pred.jsonl", "--out", "out")
    gate(FOUND, "--out", "out")
    assert (tmp_path / "out/report.html").exists()


def test_the_demo_writes_one_report_of_its_samples(opened, tmp_path):
    run("demo", "--out", tmp_path)
    page = opened(tmp_path / "report.html")
    page.click(".runs >> text=Faces")
    assert texts(page, ".counts dd") == as_shown(de.evaluate(FACES[0], FIXTURES / "faces/viola_jones.jsonl"))
    assert str(FIXTURES) not in page.content()

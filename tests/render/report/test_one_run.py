"""The report of one run: its sliders, tables, curves and gallery."""

import base64
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageChops
from playwright.sync_api import expect
from sklearn.metrics import precision_recall_curve

import detect_eval as de
from detect_eval.render.report import scenes
from detect_eval.text import cut_text

from helpers import FIXTURES, box, ean, qr, run
from pages import (
    BARCODES,
    FACES,
    PRINTS,
    as_shown,
    box_of,
    cards,
    only_in_chromium,
    reload,
    shown,
    sized,
    state,
    texts,
    view_of,
)

pytestmark = pytest.mark.usefixtures("few_resamples")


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
        seen.append(float(page.text_content(".score-value").split()[1]))
        assert_shows(page, fresh := de.evaluate(*sides, **options | {"iou": tau, "min_score": seen[-1]}))
    assert_filters_by_kind(page, fresh)
    kept = result.matches.predictions["score"]
    assert len(seen) > 5
    assert sum(kept >= result.confidence.best.score) in [sum(kept >= score) for score in seen]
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
    assert (page.locator(".chart").count(), "By size" in texts(page, "h2")) == (5, True)
    page.click(".findings a[href*='fp.background']")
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
    assert texts(page, ".confusion a") == ["1"] * 4
    for title, image in cells.items():
        page.fill("input.tau", "0.9")
        page.click(f".confusion [title='{title}']")
        assert (cards(page), page.input_value("input.tau")) == ([image], "0.9")
        expect(page.locator(".card")).to_be_in_viewport()
        page.fill("input.tau", "1")
        assert (cards(page), texts(page, ".cell b")) == ([image], [title])
    page.click(".cell button")
    assert (len(cards(page)), page.is_visible(".cell")) == (4, False)
    page.click(".suspects >> text=swap")
    assert page.text_content("#zoom-name").startswith("swap")
    assert page.inner_text(".shapes [aria-current=true]").startswith("false alarm ean: wrong_class")


def test_a_misread_leads_to_its_image_and_its_texts_stay_text(opened, evaluate):
    truth = {"right": [qr(0, 9, text="1")], "wrong": [qr(0, 9, text="<b>2</b>")]}
    page = opened(evaluate(truth, truth | {"wrong": [qr(0, 9, text="<script>alert(3)</script>")]}))
    row = texts(page, "[data-section=reading] table:has(a) td")
    assert row[:4] == ["wrong", "qr", "<b>2</b>", "<script>alert(3)</script>"]
    page.click("[data-section=reading] a")
    assert page.text_content("#zoom-name").startswith("wrong")
    assert "<b>2</b>" in page.inner_text(".shapes")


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

    tab_to("input.tau")
    page.keyboard.press("ArrowRight")
    assert page.text_content(".tau-value") == "≥ 0.51"
    tab_to(".card button")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#zoom-name").startswith(cards(page)[1])
    whole = view_of(page)
    page.keyboard.press("+")
    page.keyboard.press("Shift+ArrowDown")
    assert view_of(page)[1:3] == pytest.approx([whole[3] * (1 / 6 + 1 / 12), whole[2] / 1.5], abs=0.2)
    tab_to(".shapes button")
    assert ("IoU" in page.inner_text(".shapes :focus"), page.locator(".stage .lit").count()) == (True, 1)
    page.keyboard.press("Escape")
    expect(page.locator(".card button").first).to_be_focused()


@only_in_chromium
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
    assert texts(page, ".runs option") == [text, "\\x1b\\u202e\\ud800"]
    assert (cards(page), text in texts(page, ".classes td")) == ([f"{text}.jpg"], True)
    page.click(".card button")
    assert (text in page.inner_text(".shapes"), page.locator("img").count()) == (True, 0)
    page.keyboard.press("r")
    reload(page)
    assert (page.text_content("#zoom-name"), texts(page, ".side b")) == (
        f"{text}.jpg (1 of 1)",
        ["\\x1b\\u202e\\ud800"],
    )
    assert text in texts(page, ".tags span")
    page.keyboard.press("Escape")
    shown(page, ".confusion a").first.click()
    assert (cards(page), texts(page, ".cell b")) == ([f"{text}.jpg"], [f"{text} as b"])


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
    assert f"leaves out 51 of the {scenes.MOST_IMAGES + 51} images" in page.text_content(".left-out")
    assert texts(page, ".counts dd") == as_shown(result)
    page.click(".errors a[href*='fp.duplicate']")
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
    has_a_gallery = metrics == "counts" or "suspects" in metrics
    assert ("coco.ap" in page.inner_text("main"), bool(cards(page))) == (metrics == "coco", has_a_gallery)


def test_with_nothing_to_count(opened, evaluate):
    for result in (de.Evaluator().result(), evaluate({"a": []}, {"a": []})):
        assert texts(opened(result), ".counts dd") == ["0", "0", "0", "-", "-", "-"]


def test_the_demo_writes_one_report_of_its_samples(opened, tmp_path):
    run("demo", "--out", tmp_path)
    page = opened(tmp_path / "report.html")
    page.fill(".run:not([hidden]) input.tau", "0.9")
    page.select_option(".runs", next(name for name in texts(page, ".runs option") if "Faces" in name))
    assert texts(page, ".counts dd") == as_shown(de.evaluate(FACES[0], FIXTURES / "faces/viola_jones.jsonl"))
    assert str(FIXTURES) not in page.content()


def points_of(path):
    """The corners of one of the page's paths, in the unit square."""
    points = []
    for command, numbers in re.findall(r"([Mlhv])([-\d ]+)", path):
        step = [*map(int, re.findall(r"-?\d+", numbers))][:2]
        step = {"h": [*step, 0], "v": [0, *step]}.get(command, step)
        points.append(np.array(step) + (points[-1] if command != "M" else 0))
    return [(x / 1000, 1 - y / 1000) for x, y in points]


def drawn(page, chart, selector):
    return [points_of(path.get_attribute("d")) for path in page.locator(f"[data-chart={chart}] .plot {selector}").all()]


@pytest.mark.parametrize("name", ["qr", "ean", ""])
def test_the_curves_are_those_of_the_chosen_class(name, opened, evaluate):
    rng = np.random.default_rng(0)
    labels, scores, hits = np.array(["qr", "ean"] * 12), rng.permutation(24) / 25 + 0.04, rng.random(24) < 0.6
    shapes = [box(20 * k, 0, 20 * k + 10, 10, label=label) for k, label in enumerate(labels.tolist())]
    found = [shape | {"score": score} for shape, score in zip(shapes, scores.tolist(), strict=True)]
    page = opened(evaluate({"a": [shapes[k] for k in np.flatnonzero(hits)]}, {"a": found}, cut=0.5))
    page.select_option(".curves-class", name)
    own = (labels == name) | (name == "")
    precision, recall, thresholds = precision_recall_curve(hits[own], scores[own])
    precision, recall = precision[:-1], recall[:-1]
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)

    def has(line, xs, ys):
        return all(np.abs(np.array(line) - point).max(axis=1).min() < 6e-4 for point in zip(xs, ys, strict=True))

    for line, values in zip(drawn(page, "score", ".line"), (precision, recall, f1), strict=True):
        assert has(line, thresholds, values)
    assert has(drawn(page, "pr", ".line")[0], recall, precision)
    best, at_the_cut = len(f1) - 1 - f1[::-1].argmax(), thresholds.searchsorted(0.5)
    assert has(drawn(page, "score", ".best")[0][:1], [thresholds[best]], [f1[best]])
    assert has(drawn(page, "pr", ".dot")[0], [recall[at_the_cut]], [precision[at_the_cut]])
    assert drawn(page, "score", ".upright")[0][0][0] == 0.5
    # Every hit fits exactly, so the area over τ is the figure at the cut.
    assert f"recall, area {recall[at_the_cut]:.3f}" in texts(page, "[data-chart=sweep] li")
    page.fill("input.score", "0")
    assert has(drawn(page, "pr", ".dot")[0], [1], [precision[0]])


def test_scores_are_rounded_and_the_slider_still_reaches_the_cut(opened, evaluate):
    scores = [0.9123456789012345, 0.4314181593105666, 0.4314012345678901, 0.1234567890123456]
    found = [qr(20 * k, 20 * k + 9, score=score) for k, score in enumerate(scores)]
    page = opened(evaluate({"a": [qr(0, 9), qr(20, 29)]}, {"a": found}))
    start = page.input_value("input.score")
    page.fill("input.score", "0")
    assert texts(page, ".counts dd")[:2] == ["2", "2"]
    page.fill("input.score", start)
    assert (page.text_content(".score-value"), texts(page, ".counts dd")[:2]) == ("≥ 0.43141 (cut)", ["2", "0"])
    page.click(".card button")
    assert ("score 0.9123" in page.inner_text(".shapes"), re.findall(r"\.\d{7}", page.inner_text("body"))) == (True, [])


def test_a_cut_that_keeps_everything_is_a_stop_and_so_is_the_middle(opened, evaluate):
    found = [qr(20 * k, 20 * k + 9, score=score) for k, score in enumerate([0.012345, *np.linspace(0.95, 1, 20)])]
    page = opened(evaluate({"a": [qr(20 * k, 20 * k + 9) for k in range(21)]}, {"a": found}))
    assert page.text_content(".score-value") == "≥ 0.01234 (cut)"
    assert 0.45 < float(opened(page.file, "#score=0.5").text_content(".score-value").split()[1]) < 0.55


@pytest.mark.parametrize("seed", range(5))
def test_a_rounded_cut_keeps_the_same_predictions(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(rng.normal(), 10.0 ** -rng.integers(12), 200)
    for cut in scores.tolist():
        assert (scores >= float(cut_text(cut, scores))).tolist() == (scores >= cut).tolist()


def test_each_kind_of_ap_is_explained_and_a_fixed_column_says_so(opened):
    page = opened(de.evaluate(*PRINTS, metrics="counts,coco,voc,confidence"))
    assert {"coco.ap", "coco.ap50", "voc.map", "confidence.pr.ap"} <= {*texts(page, ".meanings dt")}
    before = texts(page, ".classes tbody td:last-child")
    page.fill("input.tau", "0.9")
    assert (texts(page, ".classes th")[-1], texts(page, ".classes tbody td:last-child")) == ("coco.ap (fixed)", before)


def test_the_order_the_tallies_and_the_large_view_follow_the_filter(opened, evaluate):
    people = [box(30 * k, 400, 30 * k + 20, 450, label="person") for k in range(23)]
    cars = [box(200 * k, 100, 200 * k + 100, 200, label="car") for k in range(3)]
    truth = {"crowd": [*people, cars[0]], "street": cars, "empty": people[:1]}
    page = opened(evaluate(sized(truth), {"crowd": cars[:1], "street": cars[:1], "empty": []}))
    assert cards(page) == ["crowd", "street", "empty"]
    page.select_option(".class-filter", "car")
    assert (cards(page), texts(page, ".tally")) == (["street", "crowd"], ["tp 1 · fp 0 · fn 2", "tp 1 · fp 0 · fn 0"])
    page.locator(".card button").nth(1).click()
    assert (page.text_content("#zoom-name"), texts(page, ".tags span")) == ("crowd (2 of 2)", ["car"])
    assert (len(texts(page, ".shapes li")), page.locator(".stage .faded").count()) == (2, 23)
    assert {"found", "missed", "false alarm"} <= {*texts(page, "#zoom .legend li")}
    page.click(".outside")
    assert (len(texts(page, ".shapes li")), "person" in texts(page, ".tags span")) == (25, True)


def test_the_chosen_shape_is_marked_in_the_picture_and_in_the_list(opened, evaluate):
    objects = [box(200 * k, 100, 200 * k + 100, 200, label=f"class {k}") for k in range(3)]
    page = opened(evaluate(sized({"a": objects}), {"a": []}), "#image=a")
    page.locator(".stage .missed").nth(2).click()
    assert (texts(page, ".shapes [aria-current=true]"), view_of(page)) == (
        ["missed class 2: unseen · IoU 0.000"],
        [0, 0, 8000, 8000],
    )
    page.click(".shapes >> text=class 1")
    assert (box_of(page.locator(".stage .chosen")), view_of(page)[2] < 2000) == ([2000, 1000, 3000, 2000], True)
    assert texts(page, ".shapes [aria-current=true]") == ["missed class 1: unseen · IoU 0.000"]


@pytest.mark.parametrize("room", [40, 12])
def test_every_link_leads_to_an_example(room, opened, evaluate, monkeypatch):
    """The worst images are all alike, so the others must be chosen for what they show."""
    monkeypatch.setattr(scenes, "MOST_IMAGES", room)
    truth = {f"bad {k}": [qr(20 * n, 20 * n + 9) for n in range(5)] for k in range(60)}
    found = {name: [] for name in truth}
    for k in range(10):
        truth[f"swap {k}"] = [box(label=f"c{k}"), box(20, 0, 30, 10, label=f"c{k}")]
        found[f"swap {k}"] = [box(label=f"c{(k + 1) % 10}", score=0.9), box(20, 0, 30, 10, label=f"c{k}", score=0.9)]
    page = opened(evaluate(truth, found))
    counts, suspects = page.locator(".confusion a"), page.locator(".suspects a")
    assert (counts.count() == 21, suspects.count() == 10) == (room == 40, room == 40)
    assert len(texts(page, ".confusion td[class]")) == 21
    for link in (*counts.all(), *page.locator(".errors a").all()):
        link.evaluate("(link) => link.click()")
        assert cards(page)
    for link in suspects.all():
        link.evaluate("(link) => link.click()")
        assert (state(page)["image"], len(texts(page, ".stage .chosen"))) == (link.text_content(), 1)


def test_a_slider_over_a_filtered_gallery_leaves_the_page_where_it_is(opened):
    page = opened(de.evaluate(*BARCODES), "#iou=0.99&kind=fp")
    page.locator(".card").nth(14).scroll_into_view_if_needed()
    slider, start, counts = page.locator("input.tau").bounding_box(), page.evaluate("scrollY"), set()
    page.mouse.move(slider["x"] + 0.97 * slider["width"], slider["y"] + slider["height"] / 2)
    page.mouse.down()
    for share in (0.9, 0.6, 0.2, 0.98, 0.3):
        page.mouse.move(slider["x"] + share * slider["width"], slider["y"] + slider["height"] / 2)
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        counts.add(len(cards(page)))
        assert (page.evaluate("scrollY"), page.locator("input.tau").bounding_box()) == (start, slider)
    page.mouse.up()
    assert min(counts) < 8 < 16 < max(counts)
    expect(page.locator(".card").first).to_be_in_viewport()

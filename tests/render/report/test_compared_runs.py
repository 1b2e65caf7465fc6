"""The report of a comparison."""

import json
from itertools import permutations

import pytest
from playwright.sync_api import expect

import detect_eval as de
from detect_eval.render.report import scenes

from helpers import FIXTURES, box, lines_of, run
from pages import BARCODES, as_shown, box_of, cards, shown, sized, state, texts, view_of

pytestmark = pytest.mark.usefixtures("few_resamples")

# Object k lies in the image k // 2, and its class is "even" or "odd".
FOUND = {"old": {0, 1, 2, 3}, "new": {0, 2, 4, 5, 6, 7}, "other": {1, 7}}


def side(objects, **fields):
    images = {f"image {k}": [] for k in range(4)}
    for k in objects:
        images[f"image {k // 2}"].append(box(100 * k, 0, 100 * k + 50, 50, label=("even", "odd")[k % 2], **fields))
    return sized(images)


@pytest.fixture
def results(evaluate):
    """Each run reads the truth in an order of its own."""
    truths = side(range(8)), side(range(7, -1, -1)), side(range(8))[::-1]
    return {name: evaluate(truth, side(found)) for (name, found), truth in zip(FOUND.items(), truths, strict=True)}


def pictured(page, news, name):
    return {box_of(path)[0] // 1000 for path in shown(page, f"[data-list='{news} by {name}'] .chosen").all()}


def test_it_leads_with_the_conclusion_and_any_run_can_be_the_reference(opened, results):
    compared = de.compare(results, resamples=200)
    page = opened(compared)
    assert (page.inner_text("main").startswith(compared.lead.sentence), page.input_value("[data-state=reference]")) == (
        True,
        "old",
    )
    for reference, name in permutations(FOUND, 2):
        page.select_option("[data-state=reference]", reference)
        ours, theirs = FOUND[name], FOUND[reference]
        assert (pictured(page, "won", name), pictured(page, "lost", name)) == (ours - theirs, theirs - ours)
        assert f"{name} loses {len(theirs - ours)} object" in page.inner_text("[data-section=changes]")
        recall = de.compare(results, resamples=200, reference=reference).differences[name]["recall"]
        row = (
            shown(page, f"h3:text-is('{name} minus {reference}') + div tr:has(td:text-is('recall'))")
            .inner_text()
            .split()
        )
        assert [float(row[place]) for place in (1, 2, 4)] == pytest.approx(
            [(len(ours) - len(theirs)) / 8, recall.low, recall.high], abs=6e-4
        )
    page.reload()
    assert (page.input_value("[data-state=reference]"), pictured(page, "won", "new")) == ("other", FOUND["new"] - {7})


def test_the_differences_by_class_lead_to_their_pictures(opened, results):
    page = opened(de.compare(results, resamples=200, rank_by="recall"))
    rows = shown(page, "h3:text-is('other minus old in recall, by class') + div tbody tr")
    assert [row.split()[:2] for row in rows.all_inner_texts()] == [["even", "-0.500"]]  # in "odd" they tie
    rows.locator("a").click()
    assert (page.input_value(".runs"), texts(page, ".tally")) == ("other", ["tp 0 · fp 0 · fn 1"] * 4)


def test_a_key_flips_between_the_runs_on_one_picture(opened, results):
    page = opened(de.compare(results, resamples=200))
    shown(page, "[data-list='won by new'] button:has([aria-label='image 3'])").last.click()
    page.keyboard.press("+")
    view, chosen = view_of(page), box_of(page.locator(".stage .chosen"))
    for key, name in (("r", "old"), ("r", "other"), ("b", "old"), ("b", "other"), ("r", "new")):
        page.keyboard.press(key)
        assert (texts(page, ".side b"), view_of(page), box_of(page.locator(".stage .chosen"))) == ([name], view, chosen)
        assert page.locator(".stage .hit").count() == len(FOUND[name] & {6, 7})


def test_the_sliders_the_filters_and_the_order_carry_over(opened, write):
    def scored(name, scores):
        found = side(FOUND[name])
        for shape, score in zip((shape for line in found for shape in line["objects"]), scores, strict=True):
            shape["score"] = score
        return write("gt.jsonl", side(range(8))), write(f"{name}.jsonl", found)

    sides = {"old": scored("old", [0.2, 0.4, 0.6, 0.8]), "new": scored("new", [0.1, 0.3, 0.5, 0.7, 0.8, 0.9])}
    page = opened(
        de.compare({name: de.evaluate(*own) for name, own in sides.items()}, resamples=200), "#score=0.5&iou=0.7"
    )
    shown(page, ".classes th:has-text('class')").click()
    shown(page, ".class-filter").select_option("odd")
    shown(page, ".card").last.scroll_into_view_if_needed()
    page.evaluate("document.activeElement.blur()")
    order, place = cards(page), shown(page, ".card").first.bounding_box()["y"]
    for name in ("old", "new"):
        page.keyboard.press("r")
        assert texts(page, ".counts dd") == as_shown(de.evaluate(*sides[name], iou=0.7, min_score=0.5))
        assert (cards(page), texts(page, ".classes td.text")) == (order, ["even", "odd"])
        assert (page.input_value(".runs"), shown(page, ".class-filter").input_value()) == (name, "odd")
        assert shown(page, ".card").first.bounding_box()["y"] == pytest.approx(place, abs=1)
        expect(page.locator(".runs")).to_be_in_viewport()
    shown(page, "[data-state=order]").select_option("old")
    assert (cards(page)[-1], order[-1], state(page)["order"]) == ("image 1", "image 3", "old")


def test_without_room_for_all_it_keeps_what_the_runs_differ_in(opened, evaluate, monkeypatch):
    monkeypatch.setattr(scenes, "MOST_IMAGES", 2)
    truth = sized(
        {f"bad {k}": [box(20 * n, 0, 20 * n + 9, 9) for n in range(5)] for k in range(9)}
        | {name: [box()] for name in "abc"}
    )
    nothing = {line["image"]: [] for line in truth}
    runs = {
        "old": evaluate(truth, nothing | {"a": [box()]}),
        "new": evaluate(truth, nothing | {"b": [box()], "c": [box()]}),
    }
    page = opened(de.compare(runs, resamples=200))
    assert (texts(page, ".pair figcaption b"), sorted(cards(page))) == (["b", "a"], ["a", "b"])
    assert texts(page, "p.left-out") == ["To stay small, this file has no picture of 1 of them."]


def test_the_runs_share_their_photos(opened, tmp_path):
    other = FIXTURES / "barcodes/opencv.jsonl"
    flags = "--class-agnostic", "--images", FIXTURES / "barcodes/images", "--out", tmp_path
    run("compare", BARCODES[0], other, BARCODES[1], *flags)
    page = opened(tmp_path / "report.html", "#iou=0.7")
    assert len(json.loads(page.text_content("#shared"))["photos"]) == len(lines_of(BARCODES[0]))
    page.click(".overview >> text=2. opencv")
    assert texts(page, ".counts dd") == as_shown(de.evaluate(BARCODES[0], other, iou=0.7, class_agnostic=True))


@pytest.mark.parametrize("has_shapes", [True, False])
def test_the_texts_won_and_lost_are_listed(has_shapes, opened, write):
    def side(name, *codes, has_shapes=True):
        objects = [{"text": code} | (box(20 * k, 0, 20 * k + 9) if has_shapes else {}) for k, code in enumerate(codes)]
        return write(f"{name}.jsonl", [{"image": "a.jpg", "objects": objects}])

    truth = side("truth", "1111", "<b>2</b>", "333333", has_shapes=has_shapes)
    runs = side("old", "1111", "<b>2</b>"), side("new", "1111", "<b>7</b>", "333333")
    page = opened(de.compare(truth, *runs, resamples=100))
    won, lost = ["a.jpg", "333333", "(not found)"], ["a.jpg", "<b>2</b>", "<b>7</b>"]
    assert texts(page, "[data-section=texts] td") == [*won, *lost]
    page.get_by_label("Reference").select_option("new")
    expect(shown(page, "[data-section=texts] td")).to_have_text([*lost, *won])

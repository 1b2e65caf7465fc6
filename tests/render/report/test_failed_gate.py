"""The report of a gate that did not pass."""

import pytest
from PIL import Image
from playwright.sync_api import expect

import detect_eval as de
from detect_eval.render.report import scenes

from helpers import box, native, public_data, run
from pages import box_of, cards, reload, shown, sized, state, texts, view_of


def cat(place, right=100, **fields):
    return box(200 * place, 100, 200 * place + right, 200, **{"label": "cat", **fields})


def dog(place, right=100, **fields):
    return cat(place, right, label="dog.v2", **fields)


TRUTH = sized({"a": [cat(0), cat(1), cat(2)], "b": [dog(0), dog(1)], "c": [cat(0)], "worst": [cat(0), cat(1), cat(2)]})
# The first cat of "a" is missed by both.
BEFORE = {"a": [cat(1, 90), cat(2)], "b": [dog(0), dog(1)], "c": [cat(0)], "worst": [cat(3)]}


@pytest.fixture
def failed(gate, opened, tmp_path):
    def failed(changed, *flags, before=BEFORE, truth=TRUTH, status=1):
        assert gate(before, "--update", truth=TRUTH).exit_code == 0
        assert gate(before | changed, "--out", "out", *flags, truth=truth).exit_code == status
        return opened(tmp_path / "out/report.html")

    return failed


def sides(pair):
    """What each of its two pictures draws."""
    paths = (scene.locator("[data-shape]:not(.gone)").all() for scene in pair.locator(".scene").all())
    return [sorted((path.get_attribute("class").strip(), box_of(path)) for path in own) for own in paths]


def test_each_loss_and_new_false_alarm_is_shown_before_and_after(failed):
    page = failed({"a": [cat(2)], "b": [dog(0), cat(1), dog(3)]})
    lost, new = page.locator("[data-news=lost] .pair"), page.locator("[data-news=new] .pair")
    assert lost.locator(".why").all_text_contents() == [
        "cat · prediction gone",
        "dog.v2 · prediction now another class: 'cat'",
    ]
    second = [2000, 1000, 3000, 2000]
    assert sides(lost.first) == [
        [("hit", [2000, 1000, 2900, 2000]), ("truth chosen", second)],
        [("missed chosen", second)],
    ]
    assert lost.first.locator(".note").all_text_contents() == [
        "before",
        "found",
        "IoU 0.900",
        "after",
        "missed",
    ]
    assert sides(new.last) == [[], [("alarm chosen", [6000, 1000, 7000, 2000])]]
    assert new.last.locator(".why").text_content() == "dog.v2 · wrong, as it is near no object of its class"
    views = {scene.get_attribute("viewBox") for scene in lost.first.locator(".scene").all()}
    assert views == {"1600 600 1800 1800"}


def test_a_loss_opens_with_that_object_chosen_and_a_key_shows_it_before(failed):
    page = failed({"a": [cat(2)], "c": []})
    page.click("text=As a table")
    page.click("details a:text-is('a')")
    close_up = view_of(page)
    assert texts(page, "[aria-current=true]") == ["LOST missed cat: unseen · IoU 0.000 · prediction gone"]
    assert (box_of(page.locator(".stage .chosen")), texts(page, ".side b")) == ([2000, 1000, 3000, 2000], ["after"])
    page.keyboard.press("b")
    reload(page)
    assert (texts(page, "[aria-current=true]"), texts(page, ".side b")) == (["object cat · IoU 0.900"], ["before"])
    assert (view_of(page), page.locator(".stage .missed").count()) == (close_up, 1)
    page.keyboard.press("ArrowRight")
    assert page.text_content("#zoom-name") == "c (2 of 2)"


def test_what_fell_under_the_cut_is_drawn(failed):
    before = {name: [shape | {"score": 0.9} for shape in found] for name, found in BEFORE.items()}
    page = failed({"c": [cat(0, 95, score=0.3)]}, before=before)
    pair = page.locator("[data-news=lost] .pair")
    assert (pair.locator(".why").text_content(), sides(pair)[1][1]) == (
        "cat · prediction fell under the cut",
        ("weak", [0, 1000, 950, 2000]),
    )
    notes = ["before", "found", "IoU 1.000", "score 0.9", "after", "under the cut", "score 0.3"]
    assert pair.locator(".note").all_text_contents() == notes


def test_it_leads_with_the_failure_whose_row_stands_out(failed):
    page = failed({"a": [cat(2)]})
    assert page.text_content(".verdict").startswith("FAILED")
    assert (texts(page, "h2")[0], texts(page, ".findings p")[0]) == (
        "What matters most",
        "Since the baseline, 1 object is lost. The predictions: 1 gone.",
    )
    assert box_of(page.locator(".findings .chosen").first) == [2000, 1000, 3000, 2000]
    rows = page.locator("[data-section=checks] tbody tr")
    looks = dict(
        rows.evaluate_all(
            "(rows) => rows.map((row) => [row.cells[0].textContent, getComputedStyle(row).backgroundColor])"
        )
    )
    assert (list(looks), len(set(looks.values()))) == (["FAILED", "passed"], 2)


def test_a_failed_rule_on_a_class_leads_to_its_pictures(gate, opened, tmp_path):
    found = BEFORE | {"b": [dog(0)]}
    assert (
        gate(found, "--require", "classes.dog.v2.recall>=0.9", "--out", "out", truth=TRUTH, baseline="").exit_code == 1
    )
    page = opened(tmp_path / "out/report.html")
    assert texts(page, "[data-section=failures] p") == ["classes.dog.v2.recall is 0.5, and must be at least 0.9."]
    assert box_of(page.locator("[data-section=failures] .chosen")) == [2000, 1000, 3000, 2000]
    for link in ("[data-section=failures] a", "[data-section=checks] a"):
        page.select_option(".class-filter", "cat")
        page.click(link)
        assert (cards(page), state(page)["class"]) == (["b"], "dog.v2")
        expect(page.locator(".card")).to_be_in_viewport()


def test_a_rule_on_every_prediction_leads_to_those_under_the_cut(gate, opened, tmp_path):
    found = {"c": [cat(0, score=0.9), cat(2, score=0.1), cat(3, score=0.1)]}
    gate(found, "--require", "classes.cat.precision>=0.9", "--out", "out", truth=sized({"c": [cat(0)]}), baseline="")
    page = opened(tmp_path / "out/report.html", "#iou=0.9")
    assert box_of(page.locator("[data-section=failures] .alarm.chosen")) == [4000, 1000, 5000, 2000]
    page.click("[data-section=failures] a")
    assert (texts(page, ".tally"), texts(page, ".counts dd")[3]) == (["fp 2"], "0.333")
    assert texts(page, "#notice") == ["The sliders now stand where the gate counted: IoU ≥ 0.5 · score any."]


def test_losses_in_an_image_whose_truth_changed_are_marked_and_come_last(failed):
    page = failed({"a": [cat(2)], "c": []}, truth=[*sized({"a": [cat(1), cat(2)]}), *TRUTH[1:]])
    assert texts(page, ".findings p")[0].startswith(
        "Since the baseline, 1 object is lost. The predictions: 1 gone. Another 1"
    )
    assert texts(page, "[data-news=lost] figcaption b") == ["c", "a"]
    assert ["not judged" in why for why in texts(page, "[data-news=lost] .why")] == [False, True]


def test_before_and_after_are_at_one_threshold(failed):
    page = failed({"a": [cat(1, 90)]})
    page.fill("input.tau", "0.95")
    page.click(".card button")
    for side, missed in (("before", 1), ("after", 2)):
        page.keyboard.press("b")
        assert (texts(page, ".side"), page.locator(".stage .missed").count()) == ([f"{side} · IoU ≥ 0.5"], missed)


def test_a_link_can_name_one_list(failed, opened):
    page = failed({"a": [cat(2)], "b": [dog(0), dog(1, 60), dog(3)]})
    page.locator("[data-news=new]").evaluate("(list) => list.scrollIntoView()")
    page.locator("[data-news=new] button").click()
    expect(opened(page.file, f"#at={state(page)['at']}").locator("[data-news=new]")).to_be_in_viewport()


@pytest.mark.parametrize("is_sized_first", [False, True])
def test_photos_on_one_side_only_move_no_normalised_box(is_sized_first, opened, write, tmp_path):
    (tmp_path / "photos").mkdir()
    for name, size in (("a", (800, 400)), ("b", (200, 300))):
        Image.new("RGB", size).save(tmp_path / f"photos/{name}.png")
        write(f"gt/{name}.txt", "0 0.25 0.5 0.2 0.4\n")
        write(f"old/{name}.txt", "0 0.26 0.5 0.2 0.4\n0 0.8 0.5 0.1 0.1\n")
        write(f"new/{name}.txt", "0 0.8 0.5 0.1 0.1\n")
    photos = [None, tmp_path / "photos"][:: -1 if is_sized_first else 1]
    old, new = (
        de.evaluate(tmp_path / "gt", tmp_path / name, images=own)
        for name, own in zip(("old", "new"), photos, strict=True)
    )
    de.gate(old, baseline=tmp_path / "b.json", update=True)
    judged = de.gate(new, baseline=tmp_path / "b.json")
    assert (len(judged.lost), len(judged.new_false_alarms), len(judged.gone_false_alarms)) == (2, 0, 0)
    for source in (judged, de.compare({"old": old, "new": new}, resamples=100)):
        for pair in shown(opened(source), ".pair").all():
            (_, hit), (_, truth), (_, missed) = (shape for side in sides(pair) for shape in side)
            assert missed == pytest.approx(truth, abs=1)
            assert (hit[0] - truth[0]) / (truth[2] - truth[0]) == pytest.approx(0.05, abs=0.005)


def test_crowded_images_still_get_a_picture(failed, monkeypatch):
    monkeypatch.setattr(scenes, "_MOST_SHAPES", 4)
    assert texts(failed({"a": [cat(2)]}), "[data-news=lost] figcaption b") == ["a"]


def test_looser_objects_are_marked_and_come_first(failed):
    page = failed({"b": [dog(0), dog(1, 90)], "c": [cat(0, 60)]})
    assert (cards(page), texts(page, ".card .note")[:2]) == (
        ["c", "b", "worst", "a"],
        ["LOOSER object cat", "LOOSER object dog.v2"],
    )
    assert [bool(marks.get_attribute("d")) for marks in page.locator(".card .corners").all()] == [
        True,
        True,
        False,
        False,
    ]
    assert page.locator("[data-news=looser] .note").all_text_contents()[2:6:3] == ["IoU 1.000", "IoU 0.600"]
    assert "2 objects fit more loosely" in texts(page, ".findings p")[0]


def test_the_changes_stay_when_the_sliders_move(failed):
    before = {name: [shape | {"score": 0.5 + len(found) / 10} for shape in found] for name, found in BEFORE.items()}
    page = failed(
        {"a": before["a"][1:], "c": [*before["c"], cat(3, score=0.8)], "b": [dog(0, score=0.9), dog(1, score=0.9)]},
        before=before,
    )
    page.select_option(".kind-filter", "changed")
    for tau, score in (("0.5", "0"), ("0.95", page.get_attribute("input.score", "max"))):
        page.fill("input.tau", tau)
        page.fill("input.score", score)
        assert (cards(page), page.locator(".card .corners[d*=M]").count()) == (["a", "c"], 2)
    assert texts(page, ".card .note") == ["LOST missed cat: unseen", "NEW under the score cat"]


def test_a_gate_whose_truth_changed_has_a_report_that_says_so(failed):
    page = failed({}, truth=[*TRUTH[:3], *sized({"worst": [cat(0), dog(2)]})], status=2)
    assert page.text_content(".verdict").startswith("NOT JUDGED")
    assert "The truth changed in 1 image ('worst')" in page.inner_text(".warning")
    assert texts(page, "[data-section=changes] td")[:2] == ["worst", "edited"]


@pytest.mark.parametrize("others", [["fine", "worse"], ["fine"]])
def test_every_named_gate_is_listed(others, opened, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("gt.jsonl", TRUTH), write("fine.jsonl", TRUTH), write("worse.jsonl", native(BEFORE))
    gate = '[tool.detect-eval.gates.{0}]\ngt = "gt.jsonl"\npred = "{0}.jsonl"\nrequire = ["recall>=0.9"]\n'
    write("pyproject.toml", "".join(map(gate.format, [*others, "absent"])))
    assert run("gate", "--out", "out").exit_code == (1 if "worse" in others else 2)
    page = opened(tmp_path / "out/report.html")
    rows = [row.split(maxsplit=1) for row in page.locator("[data-section=gates] tbody tr").all_inner_texts()]
    assert [name for name, _ in rows] == [*others[1:], "absent", "fine"]
    assert (rows[-2][1].startswith("NOT JUDGED"), "absent.jsonl" in rows[-2][1], rows[-1][1]) == (True, True, "PASSED.")
    assert texts(page, ".name") == others[1:]


def test_a_gate_on_few_metrics_still_has_its_pictures(failed):
    assert shown(failed({"c": []}, "--metrics", "sweep"), ".pair").count() == 1


def test_a_passing_gate_removes_its_report_and_no_other(failed, gate, tmp_path):
    failed({"c": []})
    assert gate(BEFORE, "--out", "out", truth=TRUTH).exit_code == 0
    assert not (tmp_path / "out/report.html").exists()
    run("eval", "gt.jsonl", "pred.jsonl", "--out", "out")
    gate(BEFORE, "--out", "out", truth=TRUTH)
    assert (tmp_path / "out/report.html").exists()


def test_the_lost_face_is_the_one_that_the_baseline_found(opened, tmp_path):
    faces, flags = public_data("faces-dlib"), ("--baseline", tmp_path / "b.json", "--out", tmp_path)
    run("gate", faces / "gt", faces / "pred/haar_mn3.jsonl", *flags, "--update")
    run("gate", faces / "gt", faces / "pred/haar_mn8.jsonl", *flags, "--images", faces / "images")
    pair = opened(tmp_path / "report.html").locator(".pair:has-text('2008_002079.jpg')")
    face = [16 * number for number in (346, 138, 383, 175)]  # the photo is 500 pixels wide
    assert [box_of(pair.locator(f".{style}.chosen")) for style in ("truth", "missed")] == [face, face]

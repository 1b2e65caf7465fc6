"""A run held against its baseline."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import detect_eval as de

import naive
from helpers import (
    FOUND,
    TRUTH,
    box,
    coco_record,
    coco_truth,
    ean,
    failed,
    public_data,
    qr,
    refusal,
    run,
    scenes,
    strip,
)

LOSES_EAN = FOUND | {"a.jpg": [qr(0, 100)]}
GAINS_EAN = FOUND | {"b.jpg": [qr(0, 60), ean(200, 300)]}
SWAPS_EAN = {**LOSES_EAN, "b.jpg": GAINS_EAN["b.jpg"]}
LOOSER = FOUND | {"a.jpg": [qr(0, 90), ean(200, 280)]}
NEW_ALARM = FOUND | {"c.jpg": [qr(0, 100), ean(700, 800)]}


@pytest.fixture
def held(gate):
    """The gate, with FOUND as its baseline."""
    assert gate(FOUND, "--update").exit_code == 0
    return gate


def listed(done, kind):
    return [
        tuple(change[key] for key in ("image", "label", "xyxy", "iou_before", "iou_after"))
        for change in done.report[kind]
    ]


def test_the_same_run_passes_with_no_advice(held):
    done = held(FOUND)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "PASSED")


def test_a_loss_fails_even_if_a_gain_lifts_every_average(held):
    done = held(SWAPS_EAN)
    assert done.report["sweep"]["f1_auc"] == pytest.approx(2 * 2.6 / 8)
    assert (done.exit_code, failed(done.report)) == (1, ["lost"])
    assert listed(done, "lost") == [("a.jpg", "ean", [200, 0, 300, 1], 0.8, 0)]
    assert listed(done, "gained") == [("b.jpg", "ean", [200, 0, 300, 1], 0, 1)]
    text = " ".join(done.stdout.split())
    assert "Lost: Image Class Place (xyxy) IoU before after Why a.jpg ean 200, 0, 300, 1 0.800 0.000 gone" in text
    assert "b.jpg ean 200, 0, 300, 1 0.000 1.000" in text


def test_an_object_that_slips_under_the_threshold_is_lost_and_its_prediction_a_new_false_alarm(held):
    done = held(FOUND | {"b.jpg": [qr(0, 49.99)]})
    assert listed(done, "lost") == [("b.jpg", "qr", [0, 0, 100, 1], 0.6, 0.4999)]
    assert listed(done, "new_false_alarms") == [("b.jpg", "qr", [0, 0, 49.99, 1], 0.6, 0.4999)]
    assert "0.600  0.499" in done.stdout


def test_a_false_alarm_is_new_unless_it_only_moved_a_little(held):
    done = held(FOUND | {"c.jpg": [qr(10, 110), ean(0, 100)]})
    assert (done.exit_code, listed(done, "new_false_alarms")) == (1, [("c.jpg", "ean", [0, 0, 100, 1], None, 0)])
    done = held(FOUND | {"c.jpg": [qr(500, 600)]})
    assert (done.exit_code, len(done.report["new_false_alarms"]), len(done.report["gone_false_alarms"])) == (0, 1, 1)


@pytest.mark.parametrize(("right", "status"), [(98.1, 0), (98, 0), (97.9, 1)])
def test_the_area_may_fall_by_half_a_point(right, status, held):
    done = held(FOUND | {"a.jpg": [qr(0, right), ean(200, 280)]})
    assert (done.exit_code, failed(done.report)) == (status, ["sweep.f1_auc"] * status)
    assert listed(done, "looser") == [("a.jpg", "qr", [0, 0, 100, 1], 1, 0.979)] * status


@pytest.mark.parametrize(
    ("predictions", "tolerances", "failures"),
    [
        (LOSES_EAN, [], ["lost", "sweep.f1_auc"]),
        (LOSES_EAN, ["lost=1"], ["sweep.f1_auc"]),
        (LOSES_EAN, ["lost=1", "sweep.f1_auc=0.15"], []),
        (LOSES_EAN, ["lost=off", "sweep.f1_auc=off", "recall=0.25"], []),
        (LOSES_EAN, ["lost=off", "sweep.f1_auc=off", "recall=0.24", "fn=0"], ["recall", "fn"]),
        (LOSES_EAN, ["lost=1", "sweep.f1_auc=off", "classes.*.recall=0.1"], ["classes.ean.recall"]),
        (LOSES_EAN, ["lost=1", "sweep.f1_auc=off", "classes.ean.recall=0.5", "classes.*.recall=0.1"], []),
        (LOSES_EAN, ["lost=1", "sweep.f1_auc=off", "classes.ean.precision=0.9"], ["classes.ean.precision"]),
        (NEW_ALARM, [], ["fp", "sweep.f1_auc"]),
        (NEW_ALARM, ["fp=1", "sweep.f1_auc=0.07"], []),
        (LOOSER, ["sweep.f1_auc=0.03", "sweep.recall_auc=0.02"], ["sweep.recall_auc"]),
        (GAINS_EAN, ["recall=0", "fn=0"], []),
        (GAINS_EAN, ["inputs.pred.objects=0"], ["inputs.pred.objects"]),
    ],
)
def test_tolerances(predictions, tolerances, failures, held):
    done = held(predictions, *(f"--tolerance={tolerance}" for tolerance in tolerances))
    assert (done.exit_code, failed(done.report)) == (int(bool(failures)), failures)


@pytest.mark.parametrize(
    "tolerance", ["fp", "fp=-1", "fp=nan", "fp=many", "fp<=1", "recal=0.1", "lsot=1", "coco.ap=0.1"]
)
def test_a_tolerance_that_cannot_be_understood_is_not_judged(tolerance, held):
    done = held(FOUND, "--tolerance", tolerance)
    assert (done.exit_code, "--tolerance" in done.output) == (2, True)


@pytest.mark.parametrize("predictions", [GAINS_EAN, FOUND | {"c.jpg": []}, FOUND | {"b.jpg": [qr(0, 70)]}])
def test_a_gain_passes_and_can_be_locked_in(predictions, held):
    before = Path("baseline.json").read_bytes()
    done = held(predictions)
    assert (done.exit_code, "--update would lock in the gains" in done.stdout) == (0, True)
    assert Path("baseline.json").read_bytes() == before
    held(predictions, "--update")
    assert held(FOUND).exit_code == 1


@pytest.mark.parametrize("nothing", [{"a.jpg": []}, "", "\n", "[]"])
def test_a_detector_that_returns_nothing_fails_under_any_tolerance(nothing, held):
    done = held(nothing)
    assert (done.exit_code, len(done.report["lost"]), "--update" in done.stdout) == (1, 3, False)
    assert held(nothing, "--tolerance=lost=off", "--tolerance=sweep.f1_auc=off").exit_code == 1


def test_a_precision_of_nought_may_become_undefined(gate):
    gate(FOUND | {"a.jpg": [qr(0, 100), ean(500, 600)]}, "--update")
    assert gate(LOSES_EAN, "--tolerance=classes.ean.precision=0").exit_code == 0


def test_a_tolerance_on_a_figure_that_the_baseline_lacks_is_not_judged(held):
    scored = {name: [found | {"score": 1} for found in objects] for name, objects in FOUND.items()}
    done = held(scored, "--tolerance=coco.ap=0.01")
    assert (done.exit_code, "The baseline lacks 'coco.ap'" in done.output) == (2, True)


def test_a_folder_of_hidden_files_is_a_detector_that_returns_nothing(held, write):
    assert run("gate", "gt.jsonl", write("found/.gitkeep", "").parent, "--baseline=baseline.json").exit_code == 1


def test_an_update_prints_every_loss_that_it_accepts(gate):
    truth = {f"{number}.jpg": [qr(0, 10)] for number in range(120)}
    gate(truth, "--update", truth=truth)
    done = gate({"0.jpg": [qr(0, 10)]}, "--update", truth=truth)
    assert done.exit_code == 0
    assert {word for word in done.stdout.split() if word.endswith(".jpg")} == truth.keys() - {"0.jpg"}
    assert [check["status"] for check in done.report["checks"]] == ["accepted", "passed", "accepted"]
    assert gate({"0.jpg": [qr(0, 10)]}, truth=truth).exit_code == 0


def test_an_update_that_breaks_a_rule_writes_nothing(held):
    before = Path("baseline.json").read_bytes()
    assert held(LOSES_EAN, "--update", "--require=recall>=0.75").exit_code == 1
    assert Path("baseline.json").read_bytes() == before


CHANGED_TRUTH = [
    ("d.jpg", "added", TRUTH | {"d.jpg": [qr(0, 10)]}),
    ("d.jpg", "added", TRUTH | {"d.jpg": []}),
    ("c.jpg", "edited", TRUTH | {"c.jpg": [qr(0, 100)]}),
    ("b.jpg", "edited", TRUTH | {"b.jpg": [qr(0, 100)]}),
    ("b.jpg", "edited", TRUTH | {"b.jpg": [qr(0, 100.001), ean(200, 300)]}),
    ("b.jpg", "edited", TRUTH | {"b.jpg": [qr(0, 100), qr(200, 300)]}),
    ("b.jpg", "edited", TRUTH | {"b.jpg": [qr(0, 100), ean(200, 300, ignore=True)]}),
    ("b.jpg", "removed", {name: TRUTH[name] for name in ("a.jpg", "c.jpg")}),
]


@pytest.mark.parametrize(("image", "change", "truth"), CHANGED_TRUTH)
def test_changed_truth_is_named_and_hides_no_regression(image, change, truth, held):
    for predictions, status in [(FOUND, 2), (LOSES_EAN, 1), (LOOSER, 1)]:
        done = held({name: found for name, found in predictions.items() if name in truth}, truth=truth)
        assert (done.exit_code, image in done.output) == (status, True)
        assert [(one["image"], one["change"]) for one in done.report["changed_truth"]] == [(image, change)]


def test_the_area_of_the_unchanged_images_leaves_out_ignored_objects(gate):
    truth = TRUTH | {"c.jpg": [ean(500, 600, ignore=True)]}
    gate(FOUND, "--update", truth=truth)
    area = gate(LOOSER, truth=truth | {"d.jpg": [qr(0, 10)]}).report["checks"][2]
    assert (area["baseline"], area["value"]) == pytest.approx((2 * 2.4 / 8, 2 * 2.3 / 8))


def test_a_new_fixture_neither_brings_false_alarms_nor_pays_for_them(held):
    truth = TRUTH | {"d.jpg": [qr(0, 10)]}
    assert held(FOUND | {"d.jpg": [qr(50, 60)]}, truth=truth).exit_code == 2
    truth = TRUTH | {"c.jpg": [qr(0, 100)]}
    done = held(FOUND | {"b.jpg": [qr(0, 60), qr(500, 600)]}, truth=truth)
    assert (done.report["fp"], done.exit_code, failed(done.report)) == (1, 1, ["fp", "sweep.f1_auc"])


def test_a_loss_in_a_relabelled_image_is_listed_and_not_judged(held):
    done = held(LOSES_EAN, truth=TRUTH | {"a.jpg": [*TRUTH["a.jpg"], qr(500, 600)]})
    assert (done.exit_code, [change["judged"] for change in done.report["lost"]]) == (2, [False])


def test_an_update_lists_a_lost_object_whose_label_was_redrawn(held):
    truth = {name: [qr(1, 100), ean(201, 300)] for name in TRUTH}
    done = held(LOSES_EAN, truth=truth)
    assert (done.exit_code, {check["status"] for check in done.report["checks"]}) == (2, {"not_judged"})
    done = held(LOSES_EAN, "--update", truth=truth)
    assert listed(done, "lost") == [("a.jpg", "ean", [201, 0, 300, 1], 0.8, 0)]


def test_a_figure_that_the_unchanged_images_cannot_judge_is_shown_for_all(gate):
    def scored(hit, alarm):
        return {"a.jpg": [qr(0, 10, score=hit), qr(50, 60, score=alarm)]}

    truth = {"a.jpg": [qr(0, 10)]}
    gate(scored(0.9, 0.1), "--update", "--cut=none", truth=truth)
    for flags, status in [([], 2), (["--update"], 0)]:
        done = gate(scored(0.1, 0.9), "--tolerance=coco.ap=0.01", *flags, truth=truth | {"b.jpg": []})
        assert done.exit_code == status
        assert "NOT JUDGED coco.ap falls by at most 0.01 at least 0.99 (was 1) 0.5" in " ".join(done.stdout.split())


def test_a_new_namesake_hides_no_loss(gate):
    truth = {"/set/day/1.jpg": [qr(0, 10)], "/set/day/2.jpg": [qr(0, 10)]}
    gate(truth, "--update", truth=truth)
    truth |= {"/set/night/1.jpg": [qr(5, 10)]}
    done = gate(truth | {"/set/day/1.jpg": []}, truth=truth)
    assert (done.exit_code, listed(done, "lost")[0][0]) == (1, "day/1.jpg")
    assert [change["image"] for change in done.report["changed_truth"]] == ["night/1.jpg"]


@pytest.mark.parametrize(("area", "status"), [(0.1 * 0.7, 0), (0.05, 2)])
def test_the_same_boxes_in_another_format_are_the_same_truth(area, status, gate, write):
    truth = {"a.jpg": [{"xywh": [3.3, 1.1, 0.1, 0.7], "label": "bolt"}]}
    gate(truth, "--update", truth=truth)
    exported = write("gt.json", coco_truth([coco_record(bbox=[3.3, 1.1, 0.1, 0.7], area=area)]))
    assert run("gate", exported, "pred.jsonl", "--baseline=baseline.json").exit_code == status


def test_an_attribute_is_no_change_of_the_truth(held):
    assert held(FOUND, truth=TRUTH | {"a.jpg": [qr(0, 100, note="checked"), ean(200, 300)]}).exit_code == 0


def test_a_false_alarm_on_an_image_that_the_truth_lacks_is_no_change_of_the_truth(gate):
    gate(FOUND, "--update", "--unknown-images=background")
    done = gate(FOUND | {"z.jpg": [qr(0, 10)]}, "--unknown-images=background")
    assert (done.exit_code, done.report["changed_truth"], listed(done, "new_false_alarms")[0][0]) == (1, [], "z.jpg")


def test_predictions_that_drop_their_classes_do_not_pass(held):
    done = held({name: [{"xyxy": found["xyxy"]} for found in objects] for name, objects in FOUND.items()})
    assert (done.exit_code, "Classes counted in the baseline" in done.output) == (2, True)


def test_predictions_that_switch_the_truth_to_its_outlines_do_not_pass(gate, write):
    outline = [0, 0, 10, 0, 10, 10]
    record = {"image_id": 1, "category_id": 1, "score": 1}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "a"}]}
    write("gt.json", truth | {"annotations": [record | {"bbox": [0, 0, 10, 10], "segmentation": [outline]}]})
    write("boxes.json", [record | {"bbox": [0, 0, 10, 10]}])
    write("outlines.json", [record | {"segmentation": [outline]}])
    run("gate", "gt.json", "boxes.json", "--baseline=baseline.json", "--update")
    done = run("gate", "gt.json", "outlines.json", "--baseline=baseline.json")
    assert (done.exit_code, "by its boxes, and this run by its outlines" in done.output) == (2, True)


def test_copies_of_an_object_are_lost_by_their_number(gate):
    truth = {"a.jpg": [box(), box(), box()]}
    gate({"a.jpg": [box(), box(0, 0, 10, 9)]}, "--update", truth=truth)
    assert gate({"a.jpg": [box(0, 0, 10, 9), box()]}, truth=truth).exit_code == 0
    assert [change[3:] for change in listed(gate({"a.jpg": [box()]}, truth=truth), "lost")] == [(0.9, 0)]


def test_normalised_coordinates_keep_their_digits(gate):
    truth = {"a.jpg": [box(0.1234, 0.2, 0.1298, 0.21), box(0.5, 0.5, 0.6, 0.6)]}
    gate(truth, "--update", truth=truth)
    done = gate({"a.jpg": [box(0.5, 0.5, 0.6, 0.6), strip(0.8, 0.9)]}, truth=truth)
    assert "0.1234, 0.2, 0.1298, 0.21" in done.stdout


def naively_found(truth, predictions):
    found = set()
    for ours, theirs in zip(truth, predictions, strict=True):
        objects, guesses = naive.shaped(ours), naive.shaped(theirs)
        for iou, g, _ in naive.greedy(objects, guesses, naive.overlapping(objects, guesses)):
            if iou >= 0.5:
                found.add((ours["image"], objects[g]["label"], objects[g]["shape"].bounds))
    return found


def without_copies(line):
    return line | {"objects": list({naive.geometry(record).bounds: record for record in line["objects"]}.values())}


@given(scenes(), st.integers(0, 2**32), st.sampled_from([None, 0, 1]))
def test_losses_gains_and_the_verdict_match_a_naive_twin(evaluate, tmp_path, scene, seed, cut):
    rng, baseline = np.random.default_rng(seed), tmp_path / "baseline.json"
    truth = list(map(without_copies, scene[0]))
    before, after = (naive.keeping(scene[1], lambda _: rng.random() < 0.9) for _ in range(2))
    baseline.unlink(missing_ok=True)
    de.gate(evaluate(truth, before, as_written=True, cut=cut), baseline=baseline, update=True)
    exact = {"lost": 0, "fp": 0, "sweep.f1_auc": 0.005}
    judged = de.gate(evaluate(truth[::-1], after, as_written=True), baseline=baseline, tolerance=exact)
    before, after = (naive.keeping(run, lambda one: cut is None or one["score"] >= cut) for run in (before, after))

    then, now = naively_found(truth, before), naively_found(truth, after)
    assert sorted((change.image, change.label, change.xyxy) for change in judged.lost) == sorted(then - now)
    assert sorted((change.image, change.label, change.xyxy) for change in judged.gained) == sorted(now - then)
    more_alarms = naive.counts(truth, after, 0.5)[1] - naive.counts(truth, before, 0.5)[1]
    assert len(judged.new_false_alarms) - len(judged.gone_false_alarms) == more_alarms
    fall = naive.areas(truth, before)[2] - naive.areas(truth, after)[2]
    expected = {"lost": then - now, "fp": more_alarms > 0, "sweep.f1_auc": fall > 0.005}
    broken = (name.removeprefix("cut.") for name in failed(judged.to_dict()))
    assert [name for name in broken if name in expected] == [name for name in expected if expected[name]]


def test_viola_jones_on_public_faces(write, tmp_path):
    folder = public_data("faces-dlib")

    def gate(lines, *flags):
        done = run(
            "gate", folder / "gt", write("pred.jsonl", lines), "--baseline", tmp_path / "b.json", "--json=-", *flags
        )
        return done.exit_code, [Path(change["image"]).name for change in json.loads(done.stdout)["lost"]]

    def read(path):
        return [json.loads(line) for line in path.read_text().splitlines()]

    lines, stricter = (read(folder / "pred" / f"haar_mn{neighbours}.jsonl") for neighbours in (3, 8))
    assert gate(lines, "--update") == (0, [])
    assert gate(random.Random(0).sample(lines, len(lines))) == (0, [])
    assert gate([lines[0], *lines[2:]]) == (1, [Path(lines[1]["image"]).name] * 2)
    assert gate(stricter) == (1, ["2008_001322.jpg", "2008_002079.jpg"])


@pytest.fixture
def judge(evaluate, tmp_path):
    def judge(before, after, truth=TRUTH, later_truth=None, **demands):
        de.gate(evaluate(truth, before), baseline=tmp_path / "b.json", update=True)
        return de.gate(evaluate(later_truth or truth, after), baseline=tmp_path / "b.json", **demands)

    return judge


NO_FIGURES = {"fp": "off", "sweep.f1_auc": "off"}


def test_the_advice_says_that_an_update_would_lock_in_the_losses_too(judge):
    assert judge(FOUND, SWAPS_EAN, tolerance=NO_FIGURES | {"lost": 1}).advice.endswith("the gains and the losses.")


def test_a_rule_is_enough_to_check_where_every_tolerance_is_off(judge):
    judged = judge(FOUND, LOSES_EAN, tolerance=NO_FIGURES | {"lost": "off"}, require="recall>=0.5")
    assert (judged.status, [check.figure for check in judged.checks]) == ("passed", ["recall"])


def test_an_ignored_object_does_not_excuse_a_silent_detector(judge):
    truth = TRUTH | {"c.jpg": [qr(500, 600, ignore=True)]}
    judged = judge(FOUND, {name: [] for name in TRUTH}, truth, tolerance=NO_FIGURES | {"lost": 9})
    assert failed(judged.to_dict()) == ["inputs.pred.objects"]


def test_predictions_may_drop_the_only_class(judge):
    assert judge({"a.jpg": [qr(0, 90)]}, {"a.jpg": [strip(0, 90)]}, {"a.jpg": [qr(0, 100)]}).passed


def test_a_new_image_that_comes_first_is_named(judge):
    truth, found = {"a.jpg": [qr(0, 100), qr(0, 90)]}, {"a.jpg": [qr(0, 99)]}
    judged = judge(found, found, truth, {"0.jpg": [qr(0, 100)], "a.jpg": truth["a.jpg"]})
    assert ([(one.image, one.change) for one in judged.changed_truth], judged.lost) == ([("0.jpg", "added")], ())


def test_a_gain_is_told_though_no_figure_is_guarded(judge):
    assert judge(FOUND, GAINS_EAN, tolerance=NO_FIGURES).advice.endswith("would lock in the gains.")


def test_the_false_alarms_of_an_image_that_came_or_went_are_neither_new_nor_gone(judge):
    truth, found = ({name.replace("c.", "d."): own for name, own in side.items()} for side in (TRUTH, FOUND))
    judged = judge(FOUND, found, later_truth=truth)
    assert (judged.new_false_alarms, judged.gone_false_alarms) == ((), ())


def test_a_label_that_was_redrawn_hides_no_loss_of_the_first_object(judge):
    truth, found = ({"a.jpg": [qr(0, 100)], "b.jpg": [qr(0, right)]} for right in (100, 90))
    judged = judge(found, found | {"a.jpg": []}, truth, truth | {"b.jpg": [qr(0, 99)]})
    assert [one.image for one in judged.lost] == ["a.jpg"]


@pytest.mark.parametrize("way", [1, -1], ids=["gain", "lose"])
def test_a_false_alarm_stays_itself_when_normalised_labels_gain_or_lose_their_photo(way, write, tmp_path):
    truth = write("gt/a.txt", "0 0.1 0.3 0.2 0.6\n").parent
    found = write("pred/a.txt", "0 0.11 0.3 0.2 0.6\n0 0.8 0.5 0.1 0.1\n").parent
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (800, 400)).save(tmp_path / "photos/a.png")
    before, after = (de.evaluate(truth, found), de.evaluate(truth, found, images=tmp_path / "photos"))[::way]
    de.gate(before, baseline=tmp_path / "b.json", update=True)
    judged = de.gate(after, baseline=tmp_path / "b.json")
    assert (judged.status, judged.new_false_alarms, judged.gone_false_alarms) == ("passed", (), ())


def test_one_class_may_be_let_off_the_tolerance_of_all(judge):
    tolerance = NO_FIGURES | {"lost": "off", "classes.*.recall": 0, "classes.ean.recall": "off"}
    assert [check.figure for check in judge(FOUND, LOSES_EAN, tolerance=tolerance).checks] == ["classes.qr.recall"]


@pytest.mark.parametrize(("tolerance", "words"), [("recall=1", "allows anything"), ("fp<=1", "NAME=AMOUNT")])
def test_a_whole_share_and_a_rule_are_no_tolerances(tolerance, words, judge):
    assert words in refusal(judge, FOUND, FOUND, tolerance=tolerance)


def test_a_false_alarm_in_a_relabelled_image_is_listed_and_not_judged(judge):
    judged = judge(FOUND, NEW_ALARM, later_truth=TRUTH | {"c.jpg": [qr(500, 600)]})
    assert ([(one.label, one.judged) for one in judged.new_false_alarms], judged.gone_false_alarms) == (
        [("ean", False)],
        (),
    )


@pytest.mark.parametrize(("moved", "new"), [(0.3, 0), (0.4, 1)])
def test_a_false_line_counts_as_one_pixel_thick(moved, new, judge):
    # Its IoU with its earlier self is 0.7 / 1.3 or 0.6 / 1.4.
    truth = {"a.jpg": [box(0, 0, 500, 500)]}
    before, after = ({"a.jpg": [box(0, 0, 500, 490), box(0, y, 90, y)]} for y in (600, 600 + moved))
    assert len(judge(before, after, truth).new_false_alarms) == new


def test_a_silent_run_is_held_to_the_geometry_that_it_asks_for(evaluate, tmp_path):
    de.gate(evaluate(TRUTH, FOUND), baseline=tmp_path / "b.json", update=True)
    silent = evaluate(TRUTH, {name: [] for name in TRUTH}, geometry="box")
    assert "other settings" in refusal(de.gate, silent, baseline=tmp_path / "b.json")

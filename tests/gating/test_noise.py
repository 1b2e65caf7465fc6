"""A baseline's cut, what it takes for noise, and why it says that an object is lost."""

import contextlib
import difflib
import json
import math
import statistics
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import detect_eval as de

from helpers import FIXTURES, box, failed, lines_of, native, public_data, refusal, run, says

BASELINE = Path("baseline.json")


def at(place, height=100, label="cat", **fields):
    """Its IoU with the object in that place is the height in hundredths."""
    return box(200 * place, 0, 200 * place + 100, height, label=label, **fields)


TRUTH = {"a.jpg": [at(place) for place in range(4)], "b.jpg": [at(0, label="dog")]}
# The best cut is 0.6, so the third is only just found by its IoU, and the fourth by its score.
FINDS = [at(0, 92, score=0.95), at(1, 82, score=0.9), at(2, 52, score=0.85), at(3, 92, score=0.6)]
WEAK = [at(6, score=0.58), at(7, score=0.2), at(8, score=0.1)]


def found(changes=(), more=()):
    objects = [dict(changes).get(place, one) for place, one in enumerate([*FINDS, *WEAK])]
    return {"a.jpg": [*filter(None, objects), *more], "b.jpg": [at(0, 92, "dog", score=0.99)]}


@pytest.fixture
def held(gate):
    assert gate(found(), "--update", truth=TRUTH).exit_code == 0
    return lambda predictions, *flags: gate(predictions, *flags, truth=TRUTH)


def document():
    return json.loads(BASELINE.read_text("utf-8"))


def test_a_baseline_holds_its_cut_and_no_weak_boxes(held):
    records = [record for record in document()["records"] if "score" in record]
    assert (document()["cut"], document()["figures"]["cut.fp"]) == (0.6, 0)
    assert [(record["score"], record.get("borderline")) for record in records] == [
        (0.95, None),
        (0.9, None),
        (0.85, True),
        (0.6, True),
        (0.99, None),
    ]
    done = held(found(more=[at(place, score=0.3) for place in range(10, 30)]))
    assert (done.exit_code, done.report["new_false_alarms"], done.report["fp"]) == (0, [], 23)


def test_later_runs_and_their_rules_are_judged_at_that_cut(held):
    halved = {name: [one | {"score": one["score"] / 2} for one in objects] for name, objects in found().items()}
    done = held(halved, "--require=cut.recall>=0.5", "--metrics=counts")
    assert (done.report["cut"]["score"], failed(done.report)) == (0.6, ["cut.recall", "lost", "cut.sweep.f1_auc"])
    assert {loss["reason"] for loss in done.report["lost"]} == {"under_cut"}
    done = held(halved, "--update")
    assert (document()["cut"], done.report["cut"]["score"], "no longer at 0.6" in done.stdout) == (0.3, 0.3, True)


@pytest.mark.parametrize("cut", ["0.88", "none", "dog=0.5,*=0.88"])
def test_a_cut_that_was_given_stays_until_another_is(cut, gate):
    gate(found(), "--update", f"--cut={cut}", truth=TRUTH)
    written = BASELINE.read_text()
    for flags in ([], [f"--cut={cut}"], ["--update"]):
        assert (gate(found(), *flags, truth=TRUTH).exit_code, BASELINE.read_text()) == (0, written)
    for other in ("0.7", "best"):
        done = gate(found(), f"--cut={other}", truth=TRUTH)
        assert (done.exit_code, f"--cut was {cut} and is {other}" in done.output) == (2, True)
    gate(found(), "--update", "--cut=best", truth=TRUTH)
    assert document()["cut"] == 0.6


@pytest.mark.parametrize(
    ("place", "now", "reason", "iou", "score", "passes"),
    [
        (2, at(2, 48, score=0.85), "too_loose", 0.48, 0.85, True),
        (3, at(3, 92, score=0.59), "under_cut", 0.92, 0.59, True),
        (2, at(2, 30, score=0.85), "too_loose", 0.3, 0.85, False),
        (3, at(3, 92, score=0.3), "under_cut", 0.92, 0.3, False),
        (2, None, "gone", 0, None, False),
        (3, None, "gone", 0, None, False),
        (3, at(3, 92, "dog", score=0.7), "other_class", 0.92, 0.7, False),
        (1, at(1, 48, score=0.9), "too_loose", 0.48, 0.9, False),
        (1, at(1, 82, score=0.59), "under_cut", 0.82, 0.59, False),
    ],
)
def test_only_a_borderline_object_may_slip_and_only_a_little(place, now, reason, iou, score, passes, held):
    done = held(found({place: now}))
    (loss,) = done.report["lost"]
    assert (done.exit_code == 0, loss["borderline"], "lost" not in failed(done.report)) == (passes,) * 3
    assert (loss["reason"], loss["iou_after"], loss["score_after"]) == (reason, iou, score)
    assert (loss["iou_before"], loss["score_before"]) == (FINDS[place]["xyxy"][3] / 100, FINDS[place]["score"])
    assert ("(borderline)" in done.stdout) == passes


def test_a_borderline_loss_hides_no_other_fall(held):
    done = held(found({2: at(2, 48, score=0.85), 0: at(0, 70, score=0.95)}))
    assert failed(done.report) == ["cut.sweep.f1_auc", "coco.ap"]


def test_only_a_false_alarm_that_lay_just_under_the_cut_may_creep_over_it(held):
    crept = {4: at(6, score=0.595)}, {4: at(6, score=0.6)}
    assert [held(found(change), "--tolerance=coco.ap=off").exit_code for change in crept] == [0, 0]
    assert "cut.fp" in failed(held(found({4: at(6, score=0.8)})).report)
    assert "cut.fp" in failed(held(found(crept[1], [at(9, score=0.6)])).report)


def test_false_alarms_that_lay_nowhere_before_have_not_crept_over_the_cut(gate):
    waiting = [at(place, score=0.58) for place in range(10, 30)]
    gate(found(more=waiting), "--update", truth=TRUTH)
    crept = [one | {"score": 0.6} for one in waiting[:8]]
    assert "cut.fp" not in failed(gate(found(more=[*crept, *waiting[8:]]), truth=TRUTH).report)
    invented = [at(place, score=0.6) for place in range(40, 48)]
    assert "cut.fp" in failed(gate(found(more=[*invented, *waiting]), truth=TRUTH).report)


@pytest.mark.parametrize(("sinking", "status"), [(4, 0), (5, 1), (40, 1)])
def test_many_finds_that_sink_together_are_no_noise(sinking, status, gate):
    truth = {"a.jpg": [at(place) for place in range(40)]}
    gate({"a.jpg": [at(place, 92, score=0.9) for place in range(40)]}, "--update", truth=truth)
    done = gate({"a.jpg": [at(place, 92, score=0.9 - 0.02 * (place < sinking)) for place in range(40)]}, truth=truth)
    assert (done.exit_code, len(done.report["lost"]), "gained on" in done.stdout) == (status, sinking, False)


def test_the_weak_ones_of_scores_that_are_no_probabilities_widen_no_margin(gate):
    logs = found(more=[at(place, score=1e-9) for place in range(10, 30)])
    logs = {name: [one | {"score": math.log(one["score"])} for one in objects] for name, objects in logs.items()}
    gate(logs, "--update", truth=TRUTH)
    assert sum("borderline" in record for record in document()["records"]) == 2


def test_another_box_does_not_stand_in_for_a_borderline_find(held):
    assert "lost" in failed(held(found({3: at(3, 60, score=0.59)})).report)


def test_a_borderline_slip_beside_a_change_of_the_truth_is_no_failure(gate):
    gate(found(), "--update", truth=TRUTH)
    done = gate(
        found({3: at(3, 92, score=0.59)}), truth=TRUTH | {"b.jpg": [at(place, label="dog") for place in range(9)]}
    )
    assert (done.exit_code, failed(done.report)) == (2, [])


@pytest.mark.parametrize(
    ("now", "reason", "score"),
    [
        ([at(0, 92, "dog", score=0.5)], "other_class", 0.5),
        ([at(0, 92, "dog", score=0.5), at(0, 92, score=0.001)], "other_class", 0.5),
        ([at(0, 92, "dog", score=0.001)], "gone", None),
        ([at(0, 92, score=0.5), at(0, 16, score=0.85)], "under_cut", 0.5),
        ([at(0, 92, score=0.001)], "under_cut", 0.001),
        ([at(0, 70, score=0.001)], "gone", None),
        ([at(0, 70, score=0.3)], "under_cut", 0.3),
        ([at(0, 45, score=0.5)], "too_loose", 0.5),
        ([at(0, 10, score=0.5)], "too_loose", 0.5),
        ([at(0, 70, "dog", score=0.5)], "gone", None),
    ],
)
def test_the_reason_follows_the_earlier_prediction(now, reason, score, held):
    (loss,) = held(found({0: None}, now)).report["lost"]
    assert (loss["reason"], loss["score_after"]) == (reason, score)


def test_a_tolerance_replaces_what_noise_allows(held):
    slipped = found({2: at(2, 48, score=0.85)})
    assert failed(held(slipped, "--tolerance=lost=0", "--tolerance=fp=0").report) == ["lost", "cut.fp"]
    assert held(slipped, "--tolerance=lost=1", "--tolerance=cut.fp=1").exit_code == 0


@pytest.mark.parametrize(("amount", "status"), [("20%", 1), ("39.9 %", 1), ("40%", 0)])
def test_a_percentage_is_of_the_objects_that_were_found(amount, status, held):
    others = (f"--tolerance={name}=off" for name in ("sweep.f1_auc", "coco.ap"))
    assert held(found({0: None, 1: None}), f"--tolerance=lost={amount}", *others).exit_code == status


@pytest.mark.parametrize(
    ("tolerance", "words"), [("coco.ap=1%", "coco.ap=0.01"), ("lost=100%", "lost=off"), ("lost=-1%", "0 or more")]
)
def test_a_percentage_that_is_unclear_or_allows_anything_is_refused(tolerance, words, held):
    done = held(found(), f"--tolerance={tolerance}")
    assert (done.exit_code, words in done.output) == (2, True)


def unscored(side):
    return {name: [box(*one["xyxy"], label=one["label"]) for one in objects] for name, objects in side.items()}


@pytest.mark.parametrize("runs", [1, 5])
def test_a_detector_without_scores_stays_exact(runs, evaluate, tmp_path):
    de.gate([evaluate(TRUTH, unscored(found()))] * runs, baseline=tmp_path / "b.json", update=True)
    judged = de.gate(evaluate(TRUTH, unscored(found({2: at(2, 49.9, score=1)}))), baseline=tmp_path / "b.json")
    assert (failed(judged.to_dict())[:2], judged.lost[0].reason) == (["lost", "fp"], "too_loose")


def test_a_misread_has_both_texts_which_stay_text(gate):
    truth = {"a.jpg": [at(0, text="1|2")]}
    gate(truth, "--update", "--match-attribute=text", truth=truth)
    done = gate({"a.jpg": [at(0, 90, text="<b>@x")]}, "--match-attribute=text", "--markdown=m.md", truth=truth)
    (loss,) = done.report["lost"]
    assert [loss[key] for key in ("reason", "text_before", "text_after", "iou_after")] == [
        "misread",
        "1|2",
        "<b>@x",
        0.9,
    ]
    assert "misread: '1|2' is now '<b>@x'" in done.stdout
    assert "<b>" not in Path("m.md").read_text() and "1|2" not in Path("m.md").read_text()


def test_a_false_alarm_that_was_there_before_explains_no_loss(gate):
    truth, others = {"a.jpg": [at(0), at(1, label="dog")]}, [at(0, 30), at(0, label="dog")]
    gate({"a.jpg": [at(0), *others]}, "--update", truth=truth)
    assert gate({"a.jpg": others}, truth=truth).report["lost"][0]["reason"] == "gone"


@pytest.mark.parametrize(("before", "passes"), [(89, True), (80, False)])
def test_a_prediction_may_change_between_two_objects_that_it_fits_alike(before, passes, gate):
    truth = {"a.jpg": [at(0, 80), at(0, 100)], "b.jpg": [at(0)]}
    gate({"a.jpg": [at(0, before, score=0.9)], "b.jpg": [at(0, score=0.5)]}, "--update", truth=truth)
    done = gate({"a.jpg": [at(0, 90, score=0.9)], "b.jpg": [at(0, score=0.5)]}, truth=truth)
    assert (done.report["lost"][0]["reason"], "lost" not in failed(done.report)) == ("taken", passes)


REPEATS = [found({0: at(0, 92 + step, score=0.95), 1: None if step == 2 else FINDS[1]}) for step in (0, -3, 2, 4, -1)]


@pytest.fixture
def repeats(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("gt.jsonl", native(TRUTH))
    return [write(f"run{place}.jsonl", native(side)).name for place, side in enumerate(REPEATS)]


def test_repeated_runs_give_each_figure_a_prediction_interval(repeats):
    assert run("gate", "gt.jsonl", *repeats, "--baseline", BASELINE, "--update").exit_code == 0
    # F1 over every IoU is twice the sum of the IoUs, over the objects and the predictions.
    kept = [[one for own in side.values() for one in own if one["score"] >= 0.6] for side in REPEATS]
    areas = [2 * sum(one["xyxy"][3] / 100 for one in own) / (5 + len(own)) for own in kept]
    mean, deviation, noise = statistics.mean(areas), statistics.stdev(areas), document()["noise"]
    assert noise["figures"]["cut.sweep.f1_auc"] == pytest.approx([mean, deviation], rel=5e-3)
    reach = stats.t.ppf(0.995, 4) * deviation * math.sqrt(1 + 1 / 5)
    assert (noise["runs"], noise["allowances"]["cut.sweep.f1_auc"]) == (5, pytest.approx(reach, rel=0.04))


def test_an_object_that_came_and_went_may_go_and_a_steady_one_may_not(repeats, gate):
    run("gate", "gt.jsonl", *repeats, "--baseline", BASELINE, "--update")
    assert [gate(found({place: None}), truth=TRUTH).exit_code for place in (1, 0, 3)] == [0, 1, 1]


def test_an_update_from_one_run_says_that_the_noise_is_lost(repeats, gate):
    run("gate", "gt.jsonl", *repeats, "--baseline", BASELINE, "--update")
    assert "--update and 5 new runs" in gate(found({0: None}), truth=TRUTH).stdout
    assert "noise from 5 runs" in gate(found(), "--update", truth=TRUTH).report["warnings"][-1]


@pytest.mark.parametrize("stray", [range(20), range(90)], ids=["broke off", "floods"])
def test_a_run_that_is_far_from_the_others_is_not_learned_as_noise(stray, evaluate, tmp_path):
    def results(**options):
        sides = ({"a.jpg": [at(place, 92) for place in places]} for places in (range(40), stray, range(39)))
        return [evaluate({"a.jpg": [at(place) for place in range(40)]}, side, **options) for side in sides]

    assert says(refusal(de.gate, results(), baseline=tmp_path / "b", update=True), "the usual run has", "--as-written")
    assert de.gate(results(as_written=True), baseline=tmp_path / "b", update=True).updated


def test_a_list_serves_in_pyproject_and_python_and_each_run_must_pass(repeats, write):
    write("pyproject.toml", f'[tool.detect-eval.gates.one]\ngt="gt.jsonl"\npred={repeats}\nbaseline="{BASELINE}"')
    assert run("gate", "--update").exit_code == 0
    de.gate([de.evaluate("gt.jsonl", path) for path in repeats], baseline="python.json", update=True)
    assert BASELINE.read_text() == Path("python.json").read_text()
    assert "5 of 5 runs passed" in run("gate").stdout
    write(repeats[3], native(found({0: None})))
    done = run("gate")
    assert (done.exit_code, "4 of 5 runs passed, and this is run 4 (run3.jsonl)" in done.stdout) == (1, True)


def test_no_output_replaces_any_of_the_runs(repeats):
    before = Path(repeats[1]).read_text()
    for flags in (["--baseline", repeats[1], "--update"], ["--require=tp>=1", "--json", repeats[1]]):
        assert run("gate", "gt.jsonl", *repeats, *flags, "--force").exit_code == 2
    assert Path(repeats[1]).read_text() == before


def test_runs_that_differ_by_more_than_chance_can_are_refused(evaluate, tmp_path):
    for other, words in (
        (evaluate(TRUTH, unscored(found())), "only one has scores"),
        (evaluate(TRUTH, {"a.jpg": [], "b.jpg": []}), "only one has predictions"),
        (evaluate(TRUTH, found(), iou=0.7), "--iou"),
        (evaluate(TRUTH | {"b.jpg": []}, found()), "different truth"),
    ):
        assert says(refusal(de.gate, [evaluate(TRUTH, found()), other], baseline=tmp_path / "b", update=True), words)
    assert not (tmp_path / "b").exists()
    assert "got a list" in refusal(de.gate, [], require="tp>=1")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"cut": 0.6', '"cut": "best"'),
        ('"cut": 0.6,', ""),
        ('"cut": "auto"', '"cut": []'),
        ('"just_under": 1', '"just_under": "one"'),
        ('"least_iou": 0.4', '"least_iou": null'),
        ('"figures": {}', '"figures": {"cut.fp": 1}'),
        ('"borderline": true', '"borderline": "yes"'),
    ],
)
def test_a_damaged_cut_or_noise_is_refused(old, new, held):
    BASELINE.write_text(BASELINE.read_text().replace(old, new))
    done = held(found())
    assert (done.exit_code, "damaged" in done.output) == (2, True)


def noisy(lines, sigma, rng):
    def moved(one):
        corners = np.sort((one["xyxy"] + rng.normal(0, sigma, 4)).reshape(2, 2), axis=0)
        odds = one["score"] * math.exp(rng.normal(0, sigma / 10))
        return one | {"xyxy": corners.ravel().tolist(), "score": odds / (odds + 1 - one["score"])}

    return changed(lines, moved)


def changed(lines, change):
    return [line | {"objects": list(filter(None, map(change, line["objects"])))} for line in lines]


def smaller(one):
    centre = np.tile(np.reshape(one["xyxy"], (2, 2)).mean(axis=0), 2)
    return one | {"xyxy": (centre + 0.88 * (one["xyxy"] - centre)).tolist()}


@pytest.fixture(params=["prints", "voc-73-detr"])
def detr(request, tmp_path):
    if request.param != "prints":
        return public_data(request.param) / "gt.jsonl", lines_of(public_data(request.param) / "pred.jsonl")
    folder = FIXTURES / "prints"
    de.load(folder / "data.yaml").save(tmp_path / "truth.jsonl")
    found = de.load(folder / "runs/detect/val/labels", classes=folder / "data.yaml", side="pred")
    found.save(tmp_path / "found.jsonl", images=folder / "images/val")

    def with_corners(one):
        x, y, width, height = one.pop("xywh")
        return one | {"xyxy": [x, y, x + width, y + height]}

    return tmp_path / "truth.jsonl", changed(lines_of(tmp_path / "found.jsonl"), with_corners)


@pytest.mark.parametrize(("sigma", "runs"), [(0.05, 1), (1.5, 5)])
def test_a_real_detector_passes_with_its_noise_and_fails_with_a_fault(sigma, runs, detr, write, tmp_path):
    (truth, lines), rng, path = detr, np.random.default_rng(0), tmp_path / "baseline.json"
    truth = de.load(truth)

    def rerun(lines):
        return de.evaluate(truth, write("run.jsonl", noisy(lines, sigma, rng)), metrics="counts,coco")

    de.gate([rerun(lines) for _ in range(runs)], baseline=path, update=True)
    assert [de.gate(rerun(lines), baseline=path).status for _ in range(5)] == ["passed"] * 5
    first = next(record for record in json.loads(path.read_text())["records"] if record.get("object") == "found")
    scores = iter(rng.permutation([one["score"] for line in lines for one in line["objects"]]).tolist())
    faults = [
        changed(lines, lambda one: one["label"] != first["label"] and one),
        changed(lines, lambda one: one | {"score": next(scores)}),
        changed(lines, lambda one: one | {"score": one["score"] / 2}),
        [line | {"objects": []} if Path(line["image"]).stem == Path(first["image"]).stem else line for line in lines],
        changed(lines, smaller),
    ]
    assert [de.gate(rerun(fault), baseline=path).status for fault in faults] == ["failed"] * 5


def test_an_update_after_noise_changes_few_lines_and_after_a_change_its_record(detr, write, tmp_path):
    (truth, lines), rng, path = detr, np.random.default_rng(0), tmp_path / "baseline.json"

    def updated(lines):
        result = de.evaluate(truth, write("run.jsonl", lines))
        de.gate(result, baseline=path, update=True)
        assert de.gate(result, baseline=path, tolerance={"lost": 0, "fp": 0, "sweep.f1_auc": 0, "coco.ap": 0})
        return path.read_text().splitlines()

    before, after = updated(lines), updated(noisy(lines, 0.05, rng))
    assert len(before) <= 600
    assert 0 < sum(line[0] == "+" for line in difflib.ndiff(before, after)) <= len(before) / 10
    assert not {line for line in updated(changed(lines, smaller)) if '"xyxy"' in line} & set(after)


def test_from_one_run_a_score_may_slip_by_half_a_logit(gate):
    gate(found({0: at(0, 92, score=1)}), "--update", truth=TRUTH)
    noise = document()["noise"]
    assert [noise["under"], noise["over"]] == pytest.approx(special.expit(special.logit(0.6) + np.array([-0.5, 0.25])))


def learned(evaluate, path, truth, sides, **options):
    de.gate([evaluate(truth, side, **options) for side in sides], baseline=path, update=True)
    return json.loads(path.read_text())


def test_from_several_runs_an_object_may_slip_by_its_deviation_or_by_what_is_typical_of_its_size(evaluate, tmp_path):
    sides, means, steps = np.array(
        [(400, 0.9, 5), (200, 0.9, 10), (100, 0.9, 20), (100, 0.6, 40), (80, 0.55, 0), (20, 0.6, 0), (300, 0.9, 0)]
    ).T
    ious = means + np.outer([0, 1, -1, 2, -2], steps / 1000)
    ious[-1, -1] = 0

    def squares(shares, **fields):
        sized = enumerate(zip(sides.tolist(), shares, strict=True))
        return {"a": [box(500 * k, 900, 500 * k + side, 900 + side * own, **fields) for k, (side, own) in sized if own]}

    runs = [squares(own, score=0.9) for own in ious.tolist()]
    records = learned(evaluate, tmp_path / "b.json", squares([1] * 7), runs, cut=0.5)["records"]
    deviations = ious.std(axis=0, ddof=1)
    typical = np.median(deviations * sides) / sides / math.sqrt(stats.chi2.median(4) / 4)
    least = means - 4 * math.sqrt(1 + 1 / 5) * np.maximum(deviations, typical)
    bounds = [one.get("least_iou") for one in sorted(records[:-1], key=lambda one: one["xyxy"])]
    # Noise can move a box off the sixth, and the last was once missed.
    assert bounds == [None] * 3 + [pytest.approx(own, abs=0.006) for own in least[3:5]] + [0, 0]


def test_the_run_with_most_predictions_just_under_the_cut_counts(evaluate, tmp_path):
    runs = [found(more=[at(place, score=0.58) for place in range(10, end)]) for end in (10, 13, 11)]
    assert learned(evaluate, tmp_path / "b.json", TRUTH, runs)["noise"]["just_under"] == 4


@pytest.mark.parametrize("other", [at(0, 30, score=0.9), at(0, 90, score=0.1)], ids=["loose", "weak"])
def test_a_box_with_only_the_same_score_or_iou_is_not_taken_for_the_find(other, evaluate, tmp_path):
    runs = [{"a": [at(0, 90, score=0.9)]}, {"a": [at(0, 90, score=0.88), other]}]
    assert "borderline" not in learned(evaluate, tmp_path / "b.json", {"a": [at(0)]}, runs, cut=0.1)["records"][0]


@pytest.mark.parametrize(("height", "may_move"), [(750, True), (752, False)])
def test_other_hardware_moves_even_a_large_box_by_a_tenth_of_a_pixel(height, may_move, evaluate, tmp_path):
    truth, side = {"a": [box(0, 0, 1000, 1000)]}, {"a": [box(0, 0, 1000, height, score=0.9)]}
    assert ("coco.ap" in learned(evaluate, tmp_path / "b.json", truth, [side])["noise"]["allowances"]) == may_move


@pytest.mark.parametrize(("end", "is_refused"), [(32, False), (31, True), (48, False), (49, True)])
def test_a_run_may_differ_from_the_others_by_a_fifth_of_their_finds(end, is_refused, evaluate, tmp_path):
    truth = {"a.jpg": [at(place) for place in range(40)]}
    usual, other = (evaluate(truth, {"a.jpg": [at(place, 92) for place in range(own)]}) for own in (40, end))
    with pytest.raises(de.InputError, match="the usual run has") if is_refused else contextlib.nullcontext():
        de.gate([usual, other, usual], baseline=tmp_path / "b.json", update=True)


def test_the_boxes_of_too_many_slips_are_firm_false_alarms(evaluate, tmp_path):
    truth, before = ({"a": [at(place, height, score=0.9) for place in range(10)]} for height in (100, 52))
    learned(evaluate, tmp_path / "b.json", truth, [before])
    after = {"a": [at(place, 48, score=0.9) for place in range(10)]}
    judged = de.gate(evaluate(truth, after), baseline=tmp_path / "b.json")
    assert [one.borderline for one in (*judged.lost, *judged.new_false_alarms)] == [False] * 20


@pytest.mark.parametrize(("score", "is_borderline"), [(0.61, True), (0.8, False)])
def test_a_gain_that_only_crept_over_the_cut_is_borderline(score, is_borderline, evaluate, tmp_path):
    learned(evaluate, tmp_path / "b.json", TRUTH, [found({3: at(3, 92, score=0.59)})], cut=0.6)
    judged = de.gate(evaluate(TRUTH, found({3: at(3, 92, score=score)})), baseline=tmp_path / "b.json")
    assert [one.borderline for one in judged.gained] == [is_borderline]


def test_a_loose_read_that_one_run_lacked_may_go(evaluate, tmp_path):
    truth, steady = {"a": [at(0, text="A"), at(1, text="B")]}, at(0, 92, text="A", score=0.9)
    runs = {"a": [steady, at(1, 10, text="B", score=0.9)]}, {"a": [steady]}
    for sides, lost in ((runs, 0), (runs[:1] * 2, 1)):
        learned(evaluate, tmp_path / f"{lost}.json", truth, sides, cut=0.5)
        assert len(de.gate(evaluate(truth, runs[1]), baseline=tmp_path / f"{lost}.json").lost) == lost


def test_an_update_stores_a_new_read_though_its_box_has_stayed(evaluate, tmp_path):
    truth, path = {"a": [at(0, text="A")]}, tmp_path / "b.json"
    wrong, right = ({"a": [at(0, 92, text=text, score=0.9)]} for text in "BA")
    for side in (wrong, right):
        learned(evaluate, path, truth, [side])
    judged = de.gate(evaluate(truth, wrong), baseline=path)
    assert ([one.reason for one in judged.lost], "new runs" in judged.advice) == (["misread"], False)


def test_asking_for_the_best_cut_is_asking_for_the_default(held):
    assert held(found(), "--cut=best").exit_code == 0


def test_an_update_keeps_the_lines_of_false_alarms_that_hardly_moved(evaluate, tmp_path):
    sides = ({"a": [at(0, 30 + moved, score=0.9), at(5, 90 + moved, score=0.9)]} for moved in (0, 0.1))
    before, after = (learned(evaluate, tmp_path / "b.json", {"a": [at(0)]}, [side], cut=0.5) for side in sides)
    assert after["records"] == before["records"]


def test_percentages_slip_by_the_spread_of_the_finds(evaluate, tmp_path):
    # A deviation of 10 is worth 2.5 logits, so half a logit is 2.
    truth, side = {"a": [at(0), at(1)]}, {"a": [at(0, 92, score=70), at(1, 92, score=90)]}
    noise = learned(evaluate, tmp_path / "b.json", truth, [side], cut=60)["noise"]
    assert (noise["under"], noise["over"]) == (58, 61)


def test_repeated_runs_that_find_nothing_make_a_baseline(evaluate, tmp_path):
    truth, side = {"a": [at(0)]}, {"a": [at(5, score=70)]}
    noise = learned(evaluate, tmp_path / "b.json", truth, [side] * 2, cut=60)["noise"]
    assert noise["under"] <= 60 <= noise["over"]
    assert de.gate([evaluate(truth, side, cut=60)] * 2, baseline=tmp_path / "b.json", update=True).warnings == ()


@pytest.mark.parametrize(
    ("height", "now"),
    [(92, []), (10, [at(0, 10, text="B", score=0.9)])],
    ids=["was a firm find", "is misread above the cut"],
)
def test_a_right_read_just_under_the_cut_does_not_excuse_every_loss(height, now, evaluate, tmp_path):
    truth = {"a": [at(0, text="A")]}
    learned(evaluate, tmp_path / "b.json", truth, [{"a": [at(0, height, text="A", score=0.9)]}], cut=0.5)
    judged = de.gate(evaluate(truth, {"a": [at(0, height, text="A", score=0.49), *now]}), baseline=tmp_path / "b.json")
    assert [one.borderline for one in judged.lost] == [False]


def test_a_find_may_slip_to_exactly_a_tenth_under_the_threshold(evaluate, tmp_path):
    truth, before, after = ({"a": [at(0, height, score=0.9)]} for height in (100, 52, 40))
    learned(evaluate, tmp_path / "b.json", truth, [before])
    assert [one.borderline for one in de.gate(evaluate(truth, after), baseline=tmp_path / "b.json").lost] == [True]


def test_an_update_stores_a_label_that_hardly_moved(evaluate, tmp_path):
    side = {"a": [at(0, 92, score=0.9)]}
    for height in (100, 100.1):
        learned(evaluate, tmp_path / "b.json", {"a": [at(0, height)]}, [side])
    assert de.gate(evaluate({"a": [at(0, 100.1)]}, side), baseline=tmp_path / "b.json").status == "passed"


def test_a_score_is_faint_by_the_least_of_the_whole_run(evaluate, tmp_path):
    truth, faint = {"a": [at(0)], "b": []}, {"b": [at(0, score=-100)]}
    learned(evaluate, tmp_path / "b.json", truth, [faint | {"a": [at(0, 92, score=-1)]}], cut=-2)
    judged = de.gate(evaluate(truth, faint | {"a": [at(0, 70, score=-3)]}), baseline=tmp_path / "b.json")
    assert [one.reason for one in judged.lost] == ["under_cut"]

"""A gate does not pass by mistake, and a comparison ranks by what the scores are worth."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import detect_eval as de

from helpers import (
    FIXTURES,
    FOUND,
    OPTIONS,
    ROOT,
    TRUTH,
    box,
    failed,
    lines_of,
    native,
    public_data,
    qr,
    refusal,
    run,
    says,
    scenes,
)

TWO = {"a.jpg": [qr(0, 10)], "b.jpg": [qr(0, 10)]}


def scored(right, wrong):
    """Both objects and one false alarm. AP is 1 if that ranks last, and 2/3 if it ranks first."""
    return {"a.jpg": [qr(0, 10, score=right), qr(50, 60, score=wrong)], "b.jpg": [qr(0, 10, score=right)]}


def without(key, side):
    return {name: [{k: v for k, v in one.items() if k != key} for one in objects] for name, objects in side.items()}


def drop_coco(path):
    """As a baseline was stored under --metrics counts."""
    path.write_text(re.sub(r', "coco\.[^"]*": [^,\n]+', "", path.read_text("utf-8")), "utf-8")


@pytest.mark.parametrize("flags", [(), ("--metrics=counts",)])
def test_scrambled_scores_fail_by_default(flags, gate):
    gate(scored(0.9, 0.1), "--update", "--cut=none", *flags, truth=TWO)
    assert gate(scored(0.5, 0.4), *flags, truth=TWO).exit_code == 0
    done = gate(scored(0.1, 0.9), *flags, truth=TWO)
    assert (done.exit_code, failed(done.report)) == (1, ["coco.ap"])
    check = done.report["checks"][-1]
    assert (check["baseline"], check["value"], check["expected"]) == (1, pytest.approx(2 / 3, 1e-5), "at least 0.995")
    for tolerance in ("coco.ap=off", "coco.ap=0.34"):
        assert gate(scored(0.1, 0.9), "--tolerance", tolerance, *flags, truth=TWO).exit_code == 0


def test_without_scores_in_the_baseline_there_is_no_check_of_ap(gate):
    gate(without("score", scored(1, 1)), "--update", truth=TWO)
    for predictions, flags in ((scored(0.1, 0.9), ()), (without("score", scored(1, 1)), ("--tolerance=coco.ap=off",))):
        done = gate(predictions, *flags, truth=TWO)
        assert (done.exit_code, [check["figure"] for check in done.report["checks"]]) == (
            0,
            ["lost", "fp", "sweep.f1_auc"],
        )


@pytest.mark.parametrize(("folder", "suffix"), [("shapes", "jsonl"), ("masks", "json")])
@pytest.mark.parametrize("has_ap", [True, False])
def test_a_stored_baseline_is_held_to_its_ap(folder, suffix, has_ap, tmp_path):
    stored = ROOT / "tests/stored/1" / folder
    path = Path(shutil.copy(stored / "baseline.json", tmp_path))
    expected = json.loads(path.read_text("utf-8"))["figures"]["coco.ap"]
    if not has_ap:
        drop_coco(path)
    judged = de.gate(de.evaluate(stored / f"gt.{suffix}", stored / f"pred.{suffix}", match="score"), baseline=path)
    assert (judged.status, judged.checks[-1].figure, judged.checks[-1].baseline) == ("passed", "coco.ap", expected)


@given(st.one_of(scenes(), scenes(polygons=True)), OPTIONS)
def test_the_records_of_a_baseline_give_the_ap_that_it_did_not_store(evaluate, tmp_path, scene, options):
    path, result = tmp_path / "baseline.json", evaluate(*scene, as_written=True, cut="none", **options)
    assume(result.inputs["pred"]["has_scores"])
    path.unlink(missing_ok=True)
    de.gate(result, baseline=path, update=True)
    drop_coco(path)
    check = de.gate(result, baseline=path).checks[-1]
    assert (check.figure, check.baseline) == ("coco.ap", pytest.approx(check.value, nan_ok=True))


def test_scrambled_scores_of_a_real_detector(write, tmp_path):
    folder, baseline = public_data("voc-73-detr"), tmp_path / "baseline.json"
    lines = lines_of(folder / "pred.jsonl")
    found = [one for line in lines for one in line["objects"]]
    for one, score in zip(found, np.random.default_rng(0).permutation([one["score"] for one in found]), strict=True):
        one["score"] = score
    de.gate(de.evaluate(folder / "gt.jsonl", folder / "pred.jsonl"), baseline=baseline, update=True)
    judged = de.gate(de.evaluate(folder / "gt.jsonl", write("scrambled.jsonl", lines)), baseline=baseline)
    assert (failed(judged.to_dict()), judged.checks[-1].baseline) == (
        ["lost", "cut.fp", "cut.sweep.f1_auc", "coco.ap"],
        0.654233,
    )


@pytest.mark.parametrize(
    "predictions", [without("score", scored(1, 1)), {"a.jpg": [qr(0, 10)]}, scored(1, 1) | {"b.jpg": [qr(0, 10)]}]
)
def test_a_run_that_has_lost_its_scores_is_not_judged(predictions, gate):
    gate(scored(0.9, 0.1), "--update", truth=TWO)
    done = gate(predictions, "--tolerance=coco.ap=off", truth=TWO)
    assert (done.exit_code, says(done.stderr, "pred.jsonl", "has scores", "--update")) == (2, True)
    assert "has scores" in gate(predictions, "--update", "--missing-images=miss", truth=TWO).stdout
    assert gate(predictions, truth=TWO).exit_code == 0


def test_a_scored_detector_that_returns_nothing_fails(gate):
    gate(scored(0.9, 0.1), "--update", truth=TWO)
    done = gate("", truth=TWO)
    assert (done.exit_code, "coco.ap" in failed(done.report)) == (1, True)


@pytest.mark.parametrize("demand", [["--require=recall>=1"], ["--baseline=b.json", "--update"]])
def test_the_truth_as_the_predictions_is_refused_by_any_of_its_names(demand, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = write("labels/gt.jsonl", native(TRUTH))
    Path("link.jsonl").symlink_to(truth)
    for sides in ((truth, truth), (truth, "labels/gt.jsonl"), (truth, "link.jsonl"), ("labels", "labels/")):
        done = run("gate", *sides, *demand)
        assert (done.exit_code, "is the truth too" in done.stderr, Path("b.json").exists()) == (2, True, False)
    loaded = de.load(truth)
    assert "is the truth too" in refusal(de.gate, de.evaluate(loaded, loaded), require="recall>=1")


def test_so_is_a_copy_of_real_labels(tmp_path):
    truth = FIXTURES / "barcodes/truth.jsonl"
    gate = "gate", truth, shutil.copy(truth, tmp_path), "--require=recall>=1"
    assert says(run(*gate).stderr, "copy of the truth", "--as-written")
    assert [run(*gate, *flags).exit_code for flags in ((), ("--as-written",))] == [2, 0]


@pytest.mark.parametrize("to", ["native", "coco", "yolo"])
def test_and_one_in_another_order_or_format(to, write, tmp_path):
    truth = FIXTURES / "faces/truth.jsonl"
    de.load(write("reversed.jsonl", lines_of(truth)[::-1])).save(tmp_path / "copy", to)
    assert "copy of the truth" in run("gate", truth, tmp_path / "copy", "--require=recall>=0.9").stderr


def test_a_benchmarks_tree_is_judged_only_if_it_holds_detections_too(write):
    truth = write("tree/walk/gt/gt.txt", "1,1,0,0,10,10,1,1,1\n2,1,0,0,10,10,1,1,1\n")
    tree = truth.parents[2]
    for path in (truth, tree):
        assert "is the truth too" in run("gate", path, path, "--require=recall>=1").stderr
    write("tree/walk/det/det.txt", "1,-1,0,0,10,8,0.9,-1,-1,-1\n2,-1,0,0,10,8,0.8,-1,-1,-1\n")
    assert run("gate", tree, tree, "--require=recall>=1").exit_code == 0


def test_an_exact_detector_is_not_a_copy(evaluate):
    varied = {f"{size}.jpg": [box(0, 0, size, size)] for size in range(10, 50)}
    sure = {name: [objects[0] | {"score": 1}] for name, objects in varied.items()}
    assert de.gate(evaluate(TRUTH, TRUTH), require="f1>=1")
    assert de.gate(evaluate(varied, sure), require="f1>=1")


def test_a_file_with_both_sides_is_judged(write):
    region = {"type": "rectanglelabels", "original_width": 100, "original_height": 100}
    results = [
        {"result": [region | {"value": {"x": 0, "y": 0, "width": width, "height": 10, "rectanglelabels": ["a"]}}]}
        for width in (10, 8)
    ]
    path = write(
        "tasks.json", [{"id": 1, "data": {"image": "a.jpg"}, "annotations": results[:1], "predictions": results[1:]}]
    )
    assert de.gate(de.evaluate(path, path), require="sweep.f1_auc<0.81")


@pytest.mark.parametrize("figure", ["coco.ap50", "macro.recall", "weighted.f1", "voc.map", "intervals.macro.f1.low"])
def test_an_average_over_classes_needs_predictions_with_classes(figure, gate):
    classless = {name: [one | {"score": 1} for one in objects] for name, objects in without("label", FOUND).items()}
    done = gate(classless, f"--require={figure}>=0.1", baseline=None)
    assert (done.exit_code, says(done.stderr, figure, "--class-agnostic")) == (2, True)


def test_unless_classes_do_not_matter(gate, write):
    classless, rule = without("label", FOUND), "--require=macro.recall>=0.75"
    assert gate(classless, rule, "--class-agnostic", baseline=None).exit_code == 0
    assert gate(classless, "--require=recall>=0.75", baseline=None).exit_code == 0
    assert gate(without("label", TWO), rule, truth=TWO, baseline=None).exit_code == 0
    assert gate({name: [] for name in TRUTH}, rule, baseline=None).exit_code == 1


@pytest.mark.parametrize("objects", [[], [box(50, 50, 60, 60, ignore=True)]])
def test_a_truth_without_objects_must_be_meant(objects, gate):
    truth, found = {"a.jpg": objects}, {"a.jpg": [box()]}
    for flags in (["--update"], ["--update", "--require=fn<=0"]):
        done = gate(found, *flags, truth=truth)
        assert (done.exit_code, says(done.stderr, "gt.jsonl has no objects", "--as-written", "fp<=")) == (2, True)
    assert gate(found, "--update", "--as-written", truth=truth).exit_code == 0
    assert gate(found, truth=truth).exit_code == 2
    rules = "fp<=1", "fp<=0", "presence.fpr<=0.5", "errors.fp.background<2"
    assert [gate(found, "--require", rule, truth=truth).exit_code for rule in rules] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "rule",
    [
        "presence.fpr<=5",
        "presence.fpr<=1",
        "recall>=0",
        "recall>-1",
        "classes.*.recall>=0",
        "fp>=0",
        "f1<2",
        "roc.best_tau<=50",
    ],
)
def test_a_rule_that_cannot_fail_is_refused(rule, evaluate):
    assert rule in refusal(de.gate, evaluate(TRUTH, FOUND), require=["tp>0", rule])


def test_a_rule_that_only_just_can_is_judged(evaluate):
    assert de.gate(evaluate(TRUTH, FOUND), require=["recall>0", "recall<1", "fp<=500", "bias.scale_x>=0", "fp>0"])
    assert "cannot fail" in refusal(de.gate, de.classify([1, 0], pred=[1, 0]), require="accuracy>=0")


@pytest.fixture
def runs(write):
    """One ranks its right boxes above many weak ones, and the other has dropped those, and an object."""
    weak = [qr(left, left + 10, score=0.01) for left in range(100, 400, 20)]
    kept = {"a.jpg": [qr(0, 10, score=0.9), *weak], "b.jpg": [qr(0, 10, score=0.9)]}
    sides = {
        "gt": TWO,
        "cut": {"a.jpg": [qr(0, 10, score=0.9)], "b.jpg": []},
        "kept": kept,
        "bare": without("score", kept),
    }
    return {name: write(f"{name}.jsonl", native(side)) for name, side in sides.items()}


@pytest.mark.parametrize("options", [{}, {"metrics": "counts"}])
def test_runs_with_scores_are_ranked_by_ap_which_leads(options, runs):
    comparison = de.compare(runs["gt"], runs["cut"], runs["kept"], resamples=100, **options)
    assert (comparison.ranking, comparison.settings["rank_by"]) == (("kept", "cut"), "coco.ap")
    assert says(
        " ".join(str(comparison).split()), "Run coco.ap tp", "1. kept 1.000", "2. cut 0.505", "kept coco.ap +0.495"
    )
    assert "Ranked by coco.ap" in run("compare", runs["gt"], runs["cut"], runs["kept"]).stdout


def test_other_runs_are_ranked_by_the_sweep(runs):
    for names, options, leader, figure in (
        (("cut", "bare"), {}, "cut", "cut.sweep.f1_auc"),
        (("bare", "kept"), {}, "kept", "cut.sweep.f1_auc"),
        (("cut", "bare"), {"cut": "none"}, "cut", "sweep.f1_auc"),
        (("cut", "kept"), {"rank_by": "sweep.f1_auc"}, "cut", "sweep.f1_auc"),
    ):
        comparison = de.compare(runs["gt"], *map(runs.get, names), resamples=100, **options)
        assert (comparison.ranking[0], comparison.settings["rank_by"]) == (leader, figure)


def test_scores_that_the_truth_has_too_do_not_hide_a_copy(evaluate):
    labels = {"a.jpg": [box(100 * size, 0, 101 * size, size, score=0.9) for size in range(10, 40)]}
    assert "copy of the truth" in refusal(de.gate, evaluate(labels, labels), require="f1>=1")
    loose = {"a.jpg": [box(100 * size, 0, 101 * size, size - 1, score=0.9) for size in range(10, 40)]}
    assert de.gate(evaluate(labels, loose), require="f1>=1")

"""``lrp.*`` and ``calibration.*`` against twins on the matches of pycocotools."""

import json
import math

import naive_figures as naive
import pytest
from crowded import crowded

import detect_eval as de

from helpers import coco_record, coco_truth, native, public_data, refusal, run, says, strip

KINDS = pytest.mark.parametrize(
    ("shape", "kind", "scenes"), [("box", "bbox", 25), ("mask", "segm", 8), ("keypoints", "keypoints", 8)]
)


def close(expected):
    return pytest.approx(expected, abs=1e-12, nan_ok=True)


def evaluated(seed, shape, jit, metric):
    files, cap = crowded(seed, shape=shape), 3 if seed % 4 == 3 else None
    result = de.evaluate(*files, metrics=metric, geometry=shape, max_dets=cap, jit=jit, as_written=True)
    return files, cap or 100, getattr(result, metric)


@KINDS
def test_lrp_equals_the_twin(shape, kind, scenes, jit):
    for seed in range(scenes if jit == "on" else 3):
        files, cap, ours = evaluated(seed, shape, jit, "lrp")
        objects, found = naive.verdicts(*files, kind, 0.5, cap)
        classes = {name: naive.lrp(count, found[name]) for name, count in objects.items() if count}
        for name in ("olrp", "localisation", "fp", "fn"):
            assert getattr(ours, name) == close(naive.mean(own[name] for own in classes.values()))
        for name, own in ours.classes.items():
            assert vars(own) == close(classes.get(name, dict.fromkeys(vars(own), math.nan)))


@KINDS
def test_calibration_equals_the_twin(shape, kind, scenes, jit):
    for seed in range(scenes if jit == "on" else 3):
        files, cap, ours = evaluated(seed, shape, jit, "calibration")
        (objects, found), (_, at_any_iou) = (naive.verdicts(*files, kind, tau, cap) for tau in (0.5, 0))
        assert (ours.ece, ours.mce) == close(naive.ece_and_mce([one for own in found.values() for one in own]))
        names = [name for name, count in objects.items() if count]
        errors = {
            "laece": [naive.laece(found[name]) for name in names],
            "laece0": [naive.laece(at_any_iou[name]) for name in names],
            "laace0": [naive.mean(abs(score - iou) for score, _, iou in at_any_iou[name]) for name in names],
        }
        for figure, own in errors.items():
            assert [getattr(ours.classes[name], figure) for name in names] == close(own)
            assert getattr(ours, figure) == close(naive.mean([error for error in own if error > 0] or own))
        for name, own in found.items():
            assert (ours.classes[name].ece, ours.classes[name].mce) == close(naive.ece_and_mce(own))


def test_the_values_of_the_reference_tools_on_real_data():
    folder = public_data("coco-val2014-100")
    figures = de.evaluate(folder / "gt.json", folder / "pred_bbox.json", metrics="lrp,calibration").scalars()
    lrp = {"olrp": 0.501486957395, "localisation": 0.132968681841, "fp": 0.127355833502, "fn": 0.231173624047}
    calibration = {"ece": 0.393599455041, "laece": 0.394856439129, "laece0": 0.393100432257, "laace0": 0.400327368509}
    assert {name: figures[f"lrp.{name}"] for name in lrp} == close(lrp)
    assert {name: figures[f"calibration.{name}"] for name in calibration} == close(calibration)


def test_the_bins(evaluate):
    found = [strip(0, 10, score=1), strip(20, 30, score=0.9), strip(40, 50, score=0.3)]
    bins = evaluate({"a.jpg": [strip(0, 10)]}, {"a.jpg": found}, metrics="calibration").to_dict()["calibration"]["bins"]
    assert bins["count"] == [0, 0, 0, 1, 0, 0, 0, 0, 0, 2]
    assert [[bins[name][place] for name in ("low", "high", "score", "precision")] for place in (0, 3, 9)] == [
        [0, 0.1, None, None],
        [0.3, 0.4, 0.3, 0],
        [0.9, 1, 0.95, 0.5],
    ]


def test_a_detector_without_any_error_has_zero(evaluate):
    ours = evaluate({"a.jpg": [strip(0, 10)]}, {"a.jpg": [strip(0, 10, score=1)]}, metrics="calibration").calibration
    assert [ours.ece, ours.laece, ours.laece0, ours.laace0] == [0, 0, 0, 0]


def test_without_predictions_calibration_is_undefined(evaluate):
    result = evaluate({"a.jpg": [strip(0, 10)]}, {"a.jpg": []}, metrics="lrp,calibration")
    assert (result.lrp.olrp, result.lrp.fn, result.calibration.ece) == close((1, 1, math.nan))


def test_what_the_truth_has_not_checked_is_not_false():
    lists = [([], []), ([], [1]), ([], [])]
    images = [
        {"id": n, "width": 99, "height": 99, "neg_category_ids": absent, "not_exhaustive_category_ids": unfinished}
        for n, (absent, unfinished) in enumerate(lists, start=1)
    ]
    truth = coco_truth([coco_record(id=1, area=100), coco_record(id=2, area=100, image_id=2)], images)
    strays = [coco_record(image_id=image, bbox=[50, 50, 9, 9], score=0.9) for image in (2, 3)]
    found = [coco_record(score=0.8), coco_record(image_id=2, score=0.8), *strays]
    result = de.evaluate(truth, found, metrics="lrp,calibration,ultralytics")
    assert (result.lrp.olrp, result.calibration.ece, result.calibration.laece) == close((0, 0.2, 0.2))
    assert result.ultralytics.map50 == close(0.995 / 2)  # which knows no such thing


@pytest.mark.parametrize("score", [1.5, -0.01])
def test_a_score_that_is_no_probability_is_refused(score, write):
    found = {"a.jpg": [strip(0, 10, score=0.5)], "b.jpg": [strip(0, 10, score=score)]}
    files = write("gt.jsonl", native({"a.jpg": [strip(0, 10)], "b.jpg": []})), write("pred.jsonl", native(found))
    assert says(refusal(de.evaluate, *files, metrics="calibration"), "pred.jsonl", "b.jpg", str(score), "0 to 1")
    assert says(refusal(de.evaluate(*files).plot, "reliability"), "b.jpg")
    assert [run("eval", *files, "--metrics", name).exit_code for name in ("calibration", "lrp")] == [2, 0]


def test_the_plot_has_the_bins_of_all_classes_or_of_one():
    truth, results = crowded(0)
    result, (_, found) = de.evaluate(truth, results, as_written=True), naive.verdicts(truth, results, "bbox", 0.5)
    for label, verdicts in [(None, [one for own in found.values() for one in own]), ("c1", found["c1"])]:
        (line,) = (own for own in result.plot("reliability", label=label).lines if "ece" in own.get_label())
        assert line.get_label().endswith(f"{naive.ece_and_mce(verdicts)[0]:.3f}")
        assert abs(line.get_xdata() - line.get_ydata()).max() == close(naive.ece_and_mce(verdicts)[1])


@pytest.mark.usefixtures("few_resamples")
def test_the_folder_has_the_plot_only_while_it_is_asked_for(tmp_path):
    for metrics, is_there in (("calibration", True), ("lrp", False)):
        truth, results = (tmp_path / name for name in ("gt.json", "pred.json"))
        for path, content in zip((truth, results), crowded(0), strict=True):
            path.write_text(json.dumps(content))
        assert run("eval", truth, results, "--metrics", metrics, "--out", tmp_path / "out").exit_code == 0
        html = (tmp_path / "out/report.html").read_text("utf-8")
        assert [(tmp_path / "out/reliability.png").exists(), 'data-chart="reliability"' in html] == [is_there] * 2


def test_a_class_without_any_error_is_left_out_of_the_mean(evaluate):
    objects = [strip(0, 10, label="a"), strip(20, 30, label="b")]
    found = [one | {"score": score} for one, score in zip(objects, (1, 0.75), strict=True)]
    assert evaluate({"a.jpg": objects}, {"a.jpg": found}, metrics="calibration").calibration.laece == 0.25

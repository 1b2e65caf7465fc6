"""Poses against pycocotools, and against slow twins for the figures that it lacks."""

import contextlib
import copy
import io
import json
import math

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from stick_figures import HEIGHT, WIDTH, hard_poses

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.keypoints import KEYPOINTS

from helpers import FIXTURES, failed, public_data, refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

POSES = FIXTURES / "poses/truth.json", FIXTURES / "poses/found.json"
SIGMAS = COCOeval(iouType="keypoints").params.kpt_oks_sigmas


def fixture():
    return [json.loads(path.read_text()) for path in POSES]


def reference(truth, found, sigmas=SIGMAS, **params):
    with contextlib.redirect_stdout(io.StringIO()):
        index = COCO()
        index.dataset = copy.deepcopy(truth)
        index.createIndex()
        peer = COCOeval(index, index.loadRes(copy.deepcopy(found)), "keypoints")
        vars(peer.params).update(kpt_oks_sigmas=np.array(sigmas), **params)
        peer.evaluate()
        peer.accumulate()
        peer.summarize()
    return peer


def similarities(one, found):
    """Of each labelled point, by its place."""
    ours, theirs = np.reshape(found["keypoints"], (-1, 3)), np.reshape(one["keypoints"], (-1, 3))
    return {
        point: math.exp(-(math.dist(ours[point, :2], theirs[point, :2]) ** 2) / (8 * sigma**2 * one["area"]))
        for point, sigma in enumerate(SIGMAS)
        if theirs[point, 2] > 0
    }


def greedy(objects, found):
    """The pairs by falling OKS, of every object with every prediction of its image."""
    pairs = [
        (np.mean(list(similarities(one, other).values())), row, column)
        for row, one in enumerate(objects)
        for column, other in enumerate(found)
        if one["image_id"] == other["image_id"]
    ]
    kept = []
    for oks, row, column in sorted(pairs, reverse=True):
        if all(row != pair[1] and column != pair[2] for pair in kept):
            kept.append((oks, row, column))
    return kept


def without_regions(seed):
    truth, found = hard_poses(seed, crowds=False)
    truth["annotations"] = [one for one in truth["annotations"] if one["num_keypoints"]]
    return truth, found


@pytest.mark.parametrize("seed", range(24))
def test_the_ten_figures_and_the_arrays_are_those_of_pycocotools(seed):
    points, jit = (17, 1, 5, 133)[seed % 4], "off" if seed in (0, 2) else "on"
    truth, found = hard_poses(seed, points, boxes=seed % 3 == 0, classes=1 + seed % 5 // 3)
    sigmas = None if points == 17 else np.random.default_rng(seed).uniform(0.02, 0.1, points)
    coco = de.evaluate(truth, found, geometry="keypoints", sigmas=sigmas, jit=jit).coco
    peer = reference(truth, found, SIGMAS if sigmas is None else sigmas)
    assert coco.stats == peer.stats.tolist()
    assert np.array_equal(np.nan_to_num(coco.precision, nan=-1), peer.eval["precision"])
    assert np.nan_to_num(coco.ar20, nan=-1) == peer.stats[5]


@pytest.mark.parametrize("points", [3, 17, 133])
def test_each_oks_has_the_bits_of_pycocotools(points):
    truth, found = hard_poses(points, points)
    found = [
        one for place, one in enumerate(found) if sum(o["image_id"] == one["image_id"] for o in found[:place]) < 20
    ]
    found.sort(key=lambda one: -one["score"])
    sigmas = np.linspace(0.03, 0.1, points)
    finder = behind(de.evaluate(truth, found, sigmas=sigmas)).matcher.finder
    matrix = finder.similarity.matrix(finder.predicted_shapes, finder.truth_shapes)
    images = [np.array([one["image_id"] for one in side]) for side in (found, truth["annotations"])]
    expected = {image: ious for (image, _), ious in reference(truth, found, sigmas).ious.items() if len(ious)}
    assert expected
    for image, ious in expected.items():
        assert np.array_equal(matrix[images[0] == image][:, images[1] == image], ious)


def test_an_explicit_cap_wins():
    truth, found = fixture()
    crowded = found + [found[-1] | {"score": 0.99}] * 20
    assert de.evaluate(truth, crowded).coco.ar20 == reference(truth, crowded).stats[5]
    assert de.evaluate(truth, crowded).coco.ar20 < de.evaluate(truth, crowded, max_dets=100).coco.ar20
    assert de.evaluate(truth, crowded, max_dets=100).coco.ar20 == reference(truth, found).stats[5]


def test_only_poses_have_ar20_and_only_boxes_the_figures_that_poses_lack():
    poses, boxes = (de.evaluate(*POSES, geometry=geometry).to_dict() for geometry in ("auto", "box"))
    assert [poses["coco"][name] for name in ("ap_small", "ar1", "ar10", "ar100", "ar_small")] == [None] * 5
    assert ("ar20" in boxes["coco"], "keypoints" in boxes, "keypoints" in boxes["left_out"]) == (False, False, False)
    assert "keypoints needs poses" in refusal(de.evaluate, *POSES, geometry="box", metrics="keypoints")


@pytest.mark.parametrize("seed", range(6))
def test_the_counts_the_sweep_and_each_point_without_scores(seed):
    truth, found = without_regions(seed)
    objects, bare = truth["annotations"], [{**one, "score": None} for one in found]
    result, pairs = de.evaluate(truth, bare, iou=0.6), greedy(objects, found)
    hits = [similarities(objects[row], found[column]) for oks, row, column in pairs if oks >= 0.6]
    assert (result.tp, result.fp, result.fn) == (len(hits), len(found) - len(hits), len(objects) - len(hits))
    area = 2 * sum(oks for oks, *_ in pairs) / (len(objects) + len(found))
    assert result.sweep.f1_auc == pytest.approx(area, abs=1e-12)

    each = [[hit[point] for hit in hits if point in hit] for point in range(17)]
    for own, point in zip(each, result.keypoints.points.values(), strict=True):
        assert point.labelled == len(own)
        assert not own or (point.similarity, point.placed) == pytest.approx(
            (np.mean(own), np.mean(np.array(own) >= 0.5))
        )
    assert result.keypoints.similarity == pytest.approx(np.concatenate(each).mean())


def test_the_worst_point_and_the_bias():
    truth, _ = fixture()
    found = [one for one in copy.deepcopy(truth["annotations"]) if one["num_keypoints"]]
    for one in found:
        one["keypoints"][3 * 7] += 6
        one["keypoints"][3 * 7 + 1] += 8
    keypoints = de.evaluate(truth, found, geometry="keypoints").keypoints
    assert (keypoints.worst[0], keypoints.points["left_elbow"].distance, keypoints.distance) == ("left_elbow", 10, 0)

    wider = [one | {"keypoints": (np.reshape(one["keypoints"], (-1, 3)) * (1.02, 1, 1)).tolist()} for one in found]
    bias = de.evaluate(truth | {"annotations": found}, wider, geometry="keypoints").bias
    assert (bias.scale_x, bias.scale_y, bias.shift_y) == pytest.approx((1.02, 1, 0))


def test_poses_that_lie_apart_match_and_are_never_inside_each_other(evaluate):
    one, near = {"keypoints": [[50, 50, 2]], "xywh": [49, 49, 2, 2], "area": 10_000}, {"keypoints": [[60, 50]]}
    result = evaluate({"a": [one]}, {"a": [near]}, sigmas=[0.05])
    assert result.sweep.f1_auc == pytest.approx(math.exp(-100 / (8 * 0.05**2 * 10_000)))
    loose = evaluate(
        {"a": [one]}, {"a": [near | {"xywh": [0, 0, 99, 99]}]}, sigmas=[0.05], iou=0.9, geometry="keypoints"
    )
    assert (loose.errors.fp["loosely_placed"], loose.errors.fn["loosely_found"]) == (1, 1)


def test_an_oks_under_1e_15_is_no_pair(evaluate):
    def hits(oks):
        far = math.sqrt(-math.log(oks) * 8 * 0.05**2 * 100)
        sides = {"keypoints": [[1, 1]], "area": 100}, {"keypoints": [[1 + far, 1]]}
        return evaluate(*({"a": [side]} for side in sides), sigmas=[0.05], iou=0).tp

    assert (hits(1.01e-15), hits(0.99e-15)) == (1, 0)


def test_the_roc_measures_chance_in_the_pixels_of_the_object(write):
    """The same poses on every image do just as well on another."""
    truth, found = fixture()
    one, guess = truth["annotations"][0], found[0]
    truth["annotations"] = [one | {"image_id": k, "id": k} for k in range(1, 5)]
    assert de.evaluate(truth, [guess | {"image_id": k} for k in range(1, 5)]).roc.auc == 0.5


def test_a_resample_is_the_evaluation_of_the_images_that_were_drawn():
    from detect_eval.metrics.registry import METRICS

    truth, found = hard_poses(1, classes=2)
    evaluation, draws = behind(de.evaluate(truth, found)), np.array([[1, 0, 1, 1, 0, 1]], np.int32)
    figures = {
        key: own[0]
        for name in ("coco", "keypoints")
        for key, own in METRICS[name].statistic(evaluation, "")(draws).items()
    }
    truth["annotations"], found = (
        [one for one in side if draws[0, one["image_id"] - 1]] for side in (truth["annotations"], found)
    )
    points = de.evaluate(truth, found).keypoints
    assert figures["coco.ar20"] == pytest.approx(reference(truth, found).stats[5])
    assert (figures["keypoints.similarity"], figures["keypoints.placed"]) == pytest.approx(
        (points.similarity, points.placed)
    )


@pytest.mark.parametrize("options", [{}, {"class_agnostic": True}, {"intervals": True, "costs": True}], ids=str)
def test_an_empty_side(options):
    truth, found = fixture()
    nothing = de.evaluate(truth, [], geometry="keypoints", **options).to_dict()
    assert (nothing["fn"], nothing["coco"]["ar20"], nothing["keypoints"]["similarity"]) == (8, 0, None)
    nobody = de.evaluate(truth | {"annotations": []}, found, **options).to_dict()
    assert (nobody["fp"], nobody["coco"]["ap"], nobody["keypoints"]["worst"]) == (9, None, [])


def test_auto_stays_on_boxes_where_there_are_some_and_says_so(write):
    truth, found = hard_poses(0, boxes=True)
    sides = write("gt.json", truth), write("pred.json", found)
    assert "--geometry keypoints scores them" in run("eval", *sides).stdout
    for record in (*truth["annotations"], *found):
        del record["keypoints"]
    assert de.evaluate(*sides).to_dict()["coco"] == de.evaluate(truth, found).to_dict()["coco"]


def test_bare_poses_as_boxes_are_those_of_pycocotools():
    truth, found = hard_poses(2)
    coco = de.evaluate(truth, found, geometry="box").coco
    assert coco.stats == pytest.approx(
        reference(
            truth, found, **vars(COCOeval(iouType="bbox").params) | {"imgIds": list(range(1, 7)), "catIds": [1]}
        ).stats.tolist(),
        abs=1e-12,
    )


def changed(records, change):
    return [one | {"keypoints": change(np.reshape(one["keypoints"], (-1, 3))).ravel().tolist()} for one in records]


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda points: points, {"sigmas": [0.1] * 16}, "sigmas has 16 numbers, and a pose in"),
        (lambda points: points, {"sigmas": [0.1] * 17, "geometry": "box"}, "sigmas can have no effect"),
        (lambda points: points[:15], {}, "has 17 keypoints in"),
        (lambda points: points[:, [1, 0, 2]], {}, "keypoints read as y and x"),
    ],
)
def test_what_does_not_fit_is_refused(change, options, words):
    truth, found = fixture()
    assert words in refusal(de.evaluate, truth, changed(found, change), **options)


def test_points_in_other_units_than_their_boxes_are_refused_but_a_bad_detector_is_not():
    truth, found = hard_poses(0, boxes=True)
    shares = changed(found, lambda points: points / (WIDTH, HEIGHT, 1))
    assert "read as shares of the image" in refusal(de.evaluate, truth, shares, geometry="keypoints")
    assert de.evaluate(truth, shares, geometry="keypoints", as_written=True).tp == 0
    assert (
        de.evaluate(truth, changed(found, lambda points: points + np.array([150, 0, 0])), geometry="keypoints").tp == 0
    )


def test_other_points_need_their_sigmas_and_a_side_its_keypoints():
    truth, found = hard_poses(0, 5, boxes=True)
    assert "Give --sigmas" in refusal(de.evaluate, truth, found, geometry="keypoints")
    assert "sigmas can have no effect, as boxes" in refusal(de.evaluate, truth, found, sigmas=[0.1] * 5)
    boxes = [one | {"keypoints": None} for one in found]
    assert "has no keypoints" in refusal(de.evaluate, truth, boxes, geometry="keypoints")
    assert "object 1 has 0 keypoints" in refusal(de.evaluate, truth, boxes[:1] + found[1:], geometry="keypoints")


def test_sigmas_that_were_not_divided_by_ten_are_refused():
    assert "ten times COCO's" in refusal(de.evaluate, *POSES, sigmas=SIGMAS * 10)
    assert de.evaluate(*POSES, sigmas=SIGMAS * 10, as_written=True).coco.ap > de.evaluate(*POSES).coco.ap


def test_voc_has_no_rule_for_poses():
    assert "no rule for poses" in de.evaluate(*POSES).left_out["voc"]
    assert "no rule for poses" in refusal(de.evaluate, *POSES, metrics="voc")


def test_a_silent_run_fails_the_gate_and_comes_last(write, tmp_path):
    silent, baseline = write("silent.json", []), ("--baseline", tmp_path / "baseline.json")
    assert run("gate", *POSES, *baseline, "--update").exit_code == 0
    done = run("gate", POSES[0], silent, *baseline)
    assert done.exit_code == 1 and "the detector returns something" in done.stdout
    assert de.compare(POSES[0], {"silent": silent, "usual": POSES[1]}, resamples=100).ranking == ("usual", "silent")


def test_the_gate(write, tmp_path):
    (truth, found), report = fixture(), tmp_path / "report.json"

    def gate(truth, found, *flags):
        sides = write("gt.json", truth), write("pred.json", found)
        return run("gate", *sides, "--baseline", tmp_path / "baseline.json", "--json", report, *flags)

    assert gate(truth, found, "--update", "--tolerance", "keypoints.similarity=0.01").exit_code == 0
    assert (
        gate(
            truth, found[::-1], "--require", "coco.ar20>=0.5", "--require", "keypoints.points.nose.placed>0.9"
        ).exit_code
        == 0
    )

    done = gate(truth, changed(found[:1], lambda points: points + np.array([30, 0, 0])) + found[1:])
    judged = json.loads(report.read_text())
    assert (done.exit_code, [loss["reason"] for loss in judged["lost"]]) == (1, ["too_loose"])
    assert {"lost", "coco.ap"} <= set(failed(judged))

    swapped = ",".join(map(str, SIGMAS[::-1]))
    assert "other settings: --sigmas" in gate(truth, found, "--sigmas", swapped).output
    text = (tmp_path / "baseline.json").read_text()
    write("baseline.json", text.replace('"keypoints": [', '"keypoints": [1,1,1,'))
    assert "do not fit its sigmas" in gate(truth, found).output
    write("baseline.json", text)
    truth["annotations"][0]["keypoints"][0] += 1
    gate(truth, found)
    assert [change["image"] for change in json.loads(report.read_text())["changed_truth"]] == ["park.jpg"]


def test_a_baseline_of_boxes_is_blind_to_keypoints(write, tmp_path):
    truth, found = hard_poses(0, boxes=True)
    texts = []
    for name in ("with", "without"):
        run("gate", write("gt.json", truth), write("pred.json", found), "--baseline", tmp_path / name, "--update")
        texts.append((tmp_path / name).read_text())
        for record in (*truth["annotations"], *found):
            record.pop("keypoints", None)
    assert texts[0] == texts[1]


def test_suppression_goes_by_oks():
    _, found = fixture()
    copies = changed([found[0] | {"score": 0.1}], lambda points: points + np.array([1, 0, 0]))
    mirrored = changed([found[0] | {"score": 0.2}], lambda points: points[::-1])
    assert de.load([found[0], *copies, *mirrored]).nms(0.5).score.tolist() == [0.96, 0.2]


def test_crowdpose_is_known_by_its_names():
    folder = public_data("keypoints-crowdpose")
    expected = json.loads((folder / "case.json").read_text())[1]["expect"]["coco.ap"]
    assert de.evaluate(folder / "gt.json", folder / "pred.json").coco.ap == pytest.approx(expected, abs=1e-12)


def test_a_point_however_far_off_counts_in_a_resample_and_one_without_a_pair_has_no_figures(evaluate):
    truth = {"a": [{"keypoints": [[10, 10], [20, 20], [30, 10]], "area": 100}], "b": []}
    found = {"a": [{"keypoints": [[10, 10], [20, 20], [900, 10]]}], "b": []}
    run = behind(evaluate(truth, found, sigmas=[0.05] * 3))
    figures = KEYPOINTS.statistic(run, "")(np.array([[2, 0], [0, 2]], np.int32))
    for name in ("similarity", "placed"):
        assert figures[f"keypoints.{name}"] == pytest.approx([2 / 3, math.nan], nan_ok=True)


def test_the_distance_is_the_median_of_the_points(evaluate):
    truth, found = ([[10 * k + 1, 1 + k * k * moved] for k in range(6)] for moved in (0, 1))
    result = evaluate({"a": [{"keypoints": truth, "area": 90_000}]}, {"a": [{"keypoints": found}]}, sigmas=[0.1] * 6)
    assert result.keypoints.distance == (4 + 9) / 2


def test_the_bias_is_of_the_points_that_both_sides_have(evaluate):
    """The first prediction lies on the image's edge, and is there. One at the origin is not."""
    truth = [[10, 10, 2], [30, 50, 2], [20, 30, 0], [25, 20, 2]]
    found = [[0, 10], [20, 50], [90, 90], [0, 0]]
    result = evaluate({"a": [{"keypoints": truth, "area": 90_000}]}, {"a": [{"keypoints": found}]}, sigmas=[0.1] * 4)
    assert (result.bias.shift_x, result.bias.scale_x, result.bias.scale_y) == pytest.approx((-10 / 20, 1, 1))


def test_points_of_one_name_or_of_none_are_told_apart_by_their_places():
    truth, found = fixture()
    truth["categories"][0]["keypoints"][1:4] = "eye", "eye", ""
    assert list(de.evaluate(truth, found, sigmas=SIGMAS).keypoints.points)[:4] == ["nose", "eye#1", "eye#2", "#3"]


def test_a_pair_with_one_labelled_point_counts_in_a_resample_and_not_in_the_bias(evaluate):
    truth = {"a": [[10, 10, 2], [30, 50, 0]], "b": [[10, 10, 2], [30, 50, 2]]}
    found = {"a": [{"keypoints": [[10, 10], [30, 50]]}], "b": [{"keypoints": [[12, 10], [32, 50]]}]}
    truth = {name: [{"keypoints": points, "area": 90_000}] for name, points in truth.items()}
    result = evaluate(truth, found, sigmas=[0.1] * 2)
    figures = KEYPOINTS.statistic(behind(result), "")(np.array([[1, 0]], np.int32))
    assert (figures["keypoints.similarity"][0], result.bias.shift_x) == pytest.approx((1, 2 / 20))


def test_where_an_unlabelled_point_lies_is_no_change_of_the_truth(evaluate, tmp_path):
    found = {"a": [{"keypoints": [[10, 10], [30, 50], [20, 20]]}]}
    truths = ({"a": [{"keypoints": [[10, 10, 2], [30, 50, 2], [x, 20, 0]], "xywh": [0, 0, 90, 90]}]} for x in (0, 20))
    before, after = (evaluate(truth, found, sigmas=[0.1] * 3) for truth in truths)
    de.gate(before, baseline=tmp_path / "b.json", update=True)
    assert de.gate(after, baseline=tmp_path / "b.json").status == "passed"

import json
import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

import detect_eval as de
from detect_eval.arrays import rounded_down
from detect_eval.data.plan import make_plan
from detect_eval.data.settings import Settings
from detect_eval.matching.matcher import Matcher
from detect_eval.similarity.polygons import POLYGONS

import naive
from helpers import FIXTURES, TAUS, box, counts, native, run, scenes, strip, warned

RULES = ["iou", "score", "optimal"]


@given(scene=scenes(), tau=TAUS, strict=st.booleans(), match=st.sampled_from(["iou", "score"]))
def test_counts_of_boxes_equal_the_naive_twin(scene, tau, strict, match, evaluate, jit):
    result = evaluate(*scene, iou=tau, strict=strict, match=match, jit=jit)
    assert counts(result) == naive.counts(*scene, tau, strict, match)


@given(scene=scenes(polygons=True), tau=st.sampled_from([0.05, 0.21, 0.47]))
def test_counts_of_mixed_shapes_equal_the_naive_twin(scene, tau, evaluate, jit):
    assert counts(evaluate(*scene, iou=tau, jit=jit)) == naive.counts(*scene, tau)


@given(scene=scenes(), tau=TAUS, strict=st.booleans())
def test_optimal_finds_as_many_pairs_as_trying_every_matching(scene, tau, strict, evaluate, jit):
    expected = 0
    for ours, theirs in zip(*scene, strict=True):
        pairs = naive.overlapping(naive.shaped(ours), naive.shaped(theirs))
        close = [pair for pair in pairs if naive.reaches(pair[0], tau, strict)]
        expected += naive.most_pairs(close, len(theirs["objects"]))
    assert evaluate(*scene, iou=tau, strict=strict, match="optimal", jit=jit).tp == expected


def test_optimal_follows_a_long_chain(evaluate, jit):
    # Each prediction fits the next object best, so the most pairs need every one of them moved back.
    truth = {"a": [strip(10 * k, 10 * k + 10) for k in range(50)]}
    found = {"a": [strip(10 * k + 6, 10 * k + 16) for k in range(50)]}
    assert [evaluate(truth, found, iou=0.2, match=rule, jit=jit).tp for rule in ("iou", "optimal")] == [49, 50]


def crowds(images=60):
    """Ten objects and ten predictions an image, so close that most have several choices, often of equal IoU."""
    rng = np.random.default_rng(0)

    def shape(**fields):
        left, width = rng.integers([0, 4], [12, 8]).tolist()
        return strip(left, left + width, **fields)

    truth = {f"i{k}": [shape() for _ in range(10)] for k in range(images)}
    return truth, {image: [shape(score=-(k % 3)) for k in range(10)] for image in truth}


@pytest.mark.parametrize("strict", [False, True])
def test_in_a_crowd_each_rule_finds_as_many_pairs_as_its_naive_twin(strict, evaluate):
    sides, expected = crowds(), {"iou": 0, "score": 0, "optimal": 0}
    for image in sides[0]:
        objects, found = (naive.shaped({"objects": side[image]}) for side in sides)
        close = [pair for pair in naive.overlapping(objects, found) if naive.reaches(pair[0], 0.5, strict)]
        expected["iou"] += len(naive.greedy(objects, found, close))
        expected["score"] += len(naive.greedy(objects, found, close, score_first=True))
        expected["optimal"] += naive.most_pairs(close, len(found))
    assert {rule: evaluate(*sides, match=rule, strict=strict, jit="off").tp for rule in RULES} == expected


@pytest.mark.parametrize("match", RULES)
def test_in_a_crowd_the_same_shapes_pair_in_either_order(match, evaluate):
    def pairs(*sides):
        objects, found = ([str(shape) for shapes in side.values() for shape in shapes] for side in sides)
        matches = evaluate(*sides, match=match, jit="off").matches.predictions
        rows = zip(matches["image"], matches["position"], matches["partner"], strict=True)
        return sorted((image, found[own], objects[other]) for image, own, other in rows if other >= 0)

    sides = crowds()
    assert pairs(*sides) == pairs(*({image: shapes[::-1] for image, shapes in side.items()} for side in sides))


def test_optimal_moves_no_pair_without_a_gain(evaluate):
    # The two could change places and still both be hits.
    found = {"a": [strip(0, 10, score=1), strip(-1, 9, score=2)]}
    matches = evaluate({"a": [strip(0, 10), strip(1, 11)]}, found, match="optimal").matches
    assert matches.objects["iou"].tolist() == [1, 8 / 12]


def test_optimal_leaves_a_lone_object_with_its_best_prediction(evaluate):
    result = evaluate({"a": [strip(0, 10)]}, {"a": [strip(0, 10), strip(0, 6)]}, match="optimal")
    assert result.matches.predictions["outcome"].tolist() == ["tp", "fp"]


@pytest.mark.parametrize("step", [1, -1])
def test_optimal_moves_to_the_lower_coordinate_of_two_equal_choices(step, evaluate):
    # The second prediction fits the first object alone, by 64/136. The other two objects tie at 2/3.
    objects = [box(), box(2, 0, 12, 10), box(0, 2, 10, 12)]
    result = evaluate({"a": objects[::step]}, {"a": [box(), box(-2, -2, 8, 8)]}, match="optimal", iou=0.4)
    assert result.matches.objects["outcome"].tolist() == ["tp", "fn", "tp"]


def test_optimal_makes_room_for_the_higher_score_and_moves_to_the_next_best_object(evaluate):
    truth = {"a": [strip(0, 10), strip(3, 13), strip(2, 12)]}
    found = {"a": [strip(0, 10, score=0), strip(-3, 7, score=1), strip(-3, 7, score=2)]}
    matches = evaluate(truth, found, match="optimal").matches.predictions
    assert (matches["outcome"].tolist(), matches["iou"].tolist()) == (["tp", "fp", "tp"], [8 / 12, 4 / 16, 7 / 13])


def test_by_score_the_confident_prediction_chooses_first(evaluate):
    truth = {"a": [strip(0, 10), strip(4, 14)]}
    found = {"a": [strip(1, 11, score=0.9), strip(0, 10, score=0.1)]}
    assert [evaluate(truth, found, match=rule).tp for rule in RULES] == [2, 1, 2]


@given(scene=scenes() | scenes(polygons=True), match=st.sampled_from(RULES), tau=TAUS, seed=st.integers(0, 99))
def test_shuffling_either_file_changes_nothing(scene, match, tau, seed, evaluate):
    rng = random.Random(seed)

    def shuffled(lines):
        lines = [line | {"objects": rng.sample(line["objects"], len(line["objects"]))} for line in lines]
        return rng.sample(lines, len(lines))

    expected = evaluate(*scene, match=match, iou=tau, metrics="counts,sweep,roc").to_dict()
    assert evaluate(*map(shuffled, scene), match=match, iou=tau, metrics="counts,sweep,roc").to_dict() == expected


def test_a_tie_between_outlines_with_one_envelope_ignores_their_order(evaluate):
    lower, upper = {"points": [[0, 0], [8, 0], [8, 8]]}, {"points": [[0, 0], [8, 8], [0, 8]]}
    truth = {"a": [box(0, 0, 8, 8), box(6, 0, 8, 2)]}
    assert len({evaluate(truth, {"a": order}).sweep.f1_auc for order in ([lower, upper], [upper, lower])}) == 1


def test_a_tie_between_objects_with_one_envelope_ignores_their_order(evaluate):
    lower, upper = {"points": [[0, 0], [8, 0], [8, 8]]}, {"points": [[0, 0], [8, 8], [0, 8]]}
    found = {"a": [box(0, 0, 8, 8), box(6, 0, 8, 2)]}
    assert len({evaluate({"a": order}, found).sweep.f1_auc for order in ([lower, upper], [upper, lower])}) == 1


@pytest.mark.parametrize(("side", "lower", "higher"), [("x1", -3, 2), ("y1", -3, 2), ("x2", 4, 9), ("y2", 4, 9)])
def test_equal_iou_and_score_go_to_the_lower_coordinate(side, lower, higher, evaluate):
    square = {"x2": 6, "y2": 6}
    rivals = [box(**square | {side: value}) for value in (lower, higher)]  # 4/6 and 6/9
    winners = [
        evaluate({"a": [box(**square)]}, {"a": rivals[::step]}).matches.objects["partner"][0] for step in (1, -1)
    ]
    assert winners == [0, 1]


def test_of_exact_copies_the_first_is_the_hit(evaluate):
    assert evaluate({"a": [box()]}, {"a": [box(), box()]}).matches.predictions["outcome"].tolist() == ["tp", "fp"]


def test_equal_iou_goes_to_the_higher_score(evaluate):
    result = evaluate({"a": [box()]}, {"a": [box(score=-3), box(score=-1), box(score=-2)]})
    assert result.matches.predictions["outcome"].tolist() == ["fp", "tp", "fp"]


def test_any_score_is_higher_than_none(evaluate):
    result = evaluate({"a": [box()]}, {"a": [box(), box(score=-3)]})
    assert result.matches.predictions["outcome"].tolist() == ["fp", "tp"]


def test_the_four_ratios(evaluate):
    truth, found = ({"a": [strip(x, x + 1) for x in lefts]} for lefts in ((0, 2, 4, 6), (0, 2, 4, 8, 10)))
    result = evaluate(truth, found)
    assert (result.precision, result.recall, result.f1, result.accuracy) == (3 / 5, 3 / 4, 6 / 9, 3 / 6)


def test_with_only_false_alarms_the_averages_and_the_area_under_f1_are_zero(evaluate):
    result = evaluate({"a": []}, {"a": [box(label="qr")]})
    assert (result.macro.f1, result.weighted.f1, result.weighted.recall, result.sweep.f1_auc) == (0, 0, 0, 0)


def worst_first(write, truth, found):
    summary = run("eval", write("gt.jsonl", native(truth)), write("pred.jsonl", native(found))).stdout
    return sorted(truth, key=summary.partition("Worst images")[2].index)


def test_images_rank_by_errors_then_misses_then_the_loosest_hits(write):
    stray = strip(50, 60)
    found = {"tight.jpg": [strip(0, 9), stray], "loose.jpg": [strip(0, 6), stray], "missed.jpg": []}
    found["twice.jpg"] = [strip(0, 10), stray, stray]
    truth = {name: [strip(0, 10)] for name in found}
    assert worst_first(write, truth, found) == ["twice.jpg", "missed.jpg", "loose.jpg", "tight.jpg"]


@pytest.mark.parametrize("step", [1, -1])
def test_equally_loose_images_rank_by_name_however_their_sums_round(step, write):
    # In floating point, 0.5 + 0.5 + 0.4 + 0.4 depends on the order of its terms.
    widths = [5, 5, 6, 6]
    objects = [strip(20 * k, 20 * k + 10) for k in range(len(widths))]
    found = [strip(20 * k, 20 * k + width) for k, width in enumerate(widths)] + [strip(-9, -8)]
    truth = {"a.jpg": objects[::step], "b.jpg": objects[::-step]}
    assert worst_first(write, truth, dict.fromkeys(truth, found)) == ["a.jpg", "b.jpg"]


def test_rounding_down_keeps_a_round_iou_and_never_lifts_a_near_miss():
    assert rounded_down([0.29, 0.57, 0.4999999], 2).tolist() == [0.29, 0.57, 0.49]


def test_the_threshold_is_inclusive_unless_strict(evaluate):
    sides = {"a": [strip(0, 10)]}, {"a": [strip(0, 5)]}
    assert counts(evaluate(*sides)) == (1, 0, 0)
    assert counts(evaluate(*sides, strict=True)) == (0, 1, 1)


def test_at_zero_shapes_must_still_overlap(evaluate):
    assert counts(evaluate({"a": [strip(0, 10)]}, {"a": [strip(10, 20)]}, iou=0)) == (0, 1, 1)


def test_min_score_keeps_a_score_that_equals_it(evaluate):
    found = {"a": [box(score=-0.5), box(20, 0, 30, 10, score=-0.6)]}
    assert counts(evaluate({"a": [box()]}, found, min_score=-0.5)) == (1, 0, 0)


@pytest.mark.parametrize("option", [{"min_score": 0.5}, {"match": "score"}])
def test_options_that_need_scores_say_so(option, evaluate):
    with pytest.raises(de.InputError, match=r"pred\.jsonl has no score"):
        evaluate({"a": [box()]}, {"a": [box()]}, **option)
    with pytest.raises(de.InputError, match="image 'a', object 2 has no score"):
        evaluate({"a": [box()]}, {"a": [box(score=1), box()]}, **option)
    assert counts(evaluate({"a": [box()]}, {"a": []}, **option)) == (0, 0, 1)


def test_nothing_is_capped(evaluate):
    row = {"a": [strip(2 * k, 2 * k + 1, score=0.5) for k in range(150)]}
    assert counts(evaluate(row, row)) == (150, 0, 0)


def test_a_prediction_on_a_background_image_is_a_false_alarm(evaluate):
    assert evaluate({"a": [box()], "b": []}, {"a": [box(score=0.8)], "b": [box(score=0.9)]}).precision == 0.5


def test_without_predictions_recall_is_zero_and_precision_undefined(evaluate):
    report = evaluate({"a": [box(label="qr")], "b": []}, {"a": []}).to_dict()
    assert [report[key] for key in ("precision", "recall", "f1", "accuracy")] == [None, 0, 0, 0]
    assert report["classes"]["qr"]["recall"] == 0
    assert [report["sweep"][key] for key in ("precision_auc", "recall_auc", "f1_auc")] == [None, 0, 0]
    assert report["roc"]["auc"] == 0.5


def test_with_nothing_on_either_side_every_ratio_is_undefined(evaluate):
    result = evaluate({"a": [], "b": []}, {"a": []})
    assert all(map(math.isnan, (result.f1, result.macro.f1, result.sweep.f1_auc, result.roc.auc)))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["f1"] is None


def test_an_ignored_object_is_no_miss_and_shelters_by_iou(evaluate):
    truth = {"a": [box(0, 0, 100, 100, ignore=True)]}
    found = {"a": [box(0, 0, 100, 90), box(0, 0, 90, 100), box(0, 0, 10, 10)]}
    assert counts(evaluate(truth, found)) == (0, 1, 0)


def test_a_crowd_shelters_by_the_predictions_own_area(evaluate):
    truth = {"a": [box(0, 0, 100, 100, crowd=True), box(20, 20, 30, 30)]}
    found = {"a": [box(0, 0, 10, 10), box(95, 0, 105, 10), box(96, 0, 106, 10), box(20, 20, 30, 30)]}
    assert evaluate(truth, found).matches.predictions["outcome"].tolist() == ["ignored", "ignored", "fp", "tp"]


def test_a_prediction_inside_a_crowd_is_left_out_at_any_threshold(evaluate):
    assert evaluate({"a": [box(crowd=True)]}, {"a": [{"xywh": [0.7, 0.7, 0.1, 0.1]}]}, iou=1, as_written=True).fp == 0


def test_a_prediction_that_barely_sticks_out_of_a_crowd_is_not_inside_it(evaluate):
    assert evaluate({"a": [strip(0, 1e6, crowd=True)]}, {"a": [strip(1, 1e6 + 1)]}, iou=1).fp == 1


def test_a_region_without_a_class_covers_every_class(evaluate):
    found = {"a": [box(label="car"), box(label="van")]}
    others = [box(50, 50, 60, 60, label="car"), box(50, 50, 60, 60, label="van")]
    assert evaluate({"a": [box(crowd=True), *others]}, found).fp == 0
    assert evaluate({"a": [box(crowd=True, label="car"), *others]}, found).fp == 1


def test_a_shape_of_no_area_is_counted_with_a_warning(evaluate):
    line = {"a": [{"points": [[0, 0], [5, 5]]}, box(3, 3, 3, 9)]}
    result = evaluate(line, line)
    assert counts(result) == (0, 2, 2)
    assert warned(result, "2 shapes of no area in the truth")


def test_a_bow_tie_is_repaired_with_a_warning(evaluate):
    result = evaluate({"a.jpg": [box(0, 0, 2, 2)]}, {"a.jpg": [{"points": [[0, 0], [2, 2], [2, 0], [0, 2]]}]})
    assert warned(result, "Repaired 1 shape in the predictions", "a.jpg")
    assert result.sweep.f1_auc == 0.5


@given(seed=st.integers(0, 2**32))
def test_averages_equal_scikit_learn(seed, evaluate):
    # One shape an image on each side makes detection a classification, with "" for no shape.
    rng = np.random.default_rng(seed)
    actual, guessed = ["a", *rng.choice(["a", "b", "c", ""], 11)], ["a", *rng.choice(["a", "b", "d", ""], 11)]
    sides = [{f"i{k}": [box(label=name)] if name else [] for k, name in enumerate(side)} for side in (actual, guessed)]
    result = evaluate(*sides)
    labels = sorted({*actual, *guessed} - {""})
    assert list(result.classes) == labels
    for average in ("micro", "macro", "weighted"):
        expected = precision_recall_fscore_support(actual, guessed, labels=labels, average=average, zero_division=0)
        ours = getattr(result, average)
        assert (ours.precision, ours.recall, ours.f1) == pytest.approx(expected[:3], abs=1e-12)


@given(scene=scenes(), match=st.sampled_from(RULES), tau=TAUS)
def test_classes_and_matches_agree_with_the_counts(scene, match, tau, evaluate):
    result = evaluate(*scene, match=match, iou=tau)
    by_class = [counts(each) for each in result.classes.values()]
    assert tuple(map(sum, zip((0, 0, 0), *by_class, strict=True))) == counts(result)
    objects, found = result.matches.objects, result.matches.predictions
    listed = (found["outcome"] == "tp").sum(), (found["outcome"] == "fp").sum(), (objects["outcome"] == "fn").sum()
    assert listed == counts(result)
    paired = np.flatnonzero(objects["partner"] >= 0)
    assert np.array_equal(found["partner"][objects["partner"][paired]], paired)
    assert np.array_equal(found["iou"][objects["partner"][paired]], objects["iou"][paired])


def test_matches_point_into_the_input_after_predictions_are_dropped(evaluate):
    found = {"a": [strip(0, 10, label="x", score=0), strip(0, 4, label="x", score=2)]}
    matches = evaluate({"a": [strip(0, 10, label="x")]}, found, min_score=1).matches
    assert {key: column.tolist() for key, column in matches.objects.items()} == {
        "position": [0], "image": ["a"], "label": ["x"], "partner": [1], "iou": [0.4], "outcome": ["fn"],
        "kind": ["below_min_score"],
    }  # fmt: skip
    assert matches.predictions["position"].tolist() == [1]


def test_a_pickled_plan_gives_outcomes_that_concatenate_over_images():
    tables = [de.load(FIXTURES / "barcodes" / name)._table for name in ("truth.jsonl", "zxing.jsonl")]
    plan = make_plan(*tables, Settings())
    sent = pickle.loads(pickle.dumps(plan))
    parts = [
        plan.apply(*tables),
        *(sent.apply(*(side.where(side.image // 16 == n) for side in tables)) for n in (0, 1)),
    ]
    whole, *shards = (Matcher(part, POLYGONS).outcomes(rule="iou", tau=0, strict=False) for part in parts)
    for side in ("objects", "predictions"):
        for name, column in vars(getattr(whole, side)).items():
            assert np.array_equal(
                np.concatenate([getattr(getattr(shard, side), name) for shard in shards]), column, equal_nan=True
            )

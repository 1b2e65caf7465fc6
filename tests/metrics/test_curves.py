import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

import detect_eval as de

import naive
from helpers import TAUS, box, counts, scenes, strip, warned


def test_areas_are_sums_of_iou(evaluate):
    sweep = evaluate({"a": [strip(0, 10), strip(20, 30), strip(40, 50)]}, {"a": [strip(0, 8), strip(20, 23)]}).sweep
    assert (sweep.recall_auc, sweep.precision_auc, sweep.f1_auc) == pytest.approx((1.1 / 3, 1.1 / 2, 2.2 / 5))


@settings(max_examples=40)
@given(scene=scenes(), strict=st.booleans())
def test_areas_with_ignored_objects_equal_the_naive_integral(scene, strict, evaluate):
    sweep = evaluate(*scene, strict=strict).sweep
    ours = np.nan_to_num([sweep.precision_auc, sweep.recall_auc, sweep.f1_auc])
    assert ours == pytest.approx(naive.areas(*scene), abs=1e-12)


@settings(max_examples=30)
@given(scene=scenes(), strict=st.booleans())
def test_each_point_of_the_sweep_equals_a_fresh_run(scene, strict, evaluate):
    sweep = evaluate(*scene, strict=strict).sweep
    assert (sweep.tau[0], sweep.tau[-1]) == (0, 1)
    for point, tau in enumerate(sweep.tau):
        fresh = evaluate(*scene, iou=tau, strict=strict)
        ours = sweep.precision[point], sweep.recall[point], sweep.f1[point]
        np.testing.assert_array_equal(ours, (fresh.precision, fresh.recall, fresh.f1))


def test_under_strict_a_pair_at_the_threshold_is_left_out_by_a_region_at_the_threshold(evaluate):
    truth = {"a": [strip(0, 10), strip(0, 10, ignore=True), strip(20, 30)]}
    sweep = evaluate(truth, {"a": [strip(0, 5), strip(20, 30)]}, strict=True).sweep
    assert (sweep.tau.tolist(), sweep.precision.tolist()) == ([0, 0.5, 1], [1, 1, 0])


@given(scene=scenes(), tau=TAUS, strict=st.booleans(), match=st.sampled_from(["iou", "score", "optimal"]))
def test_at_equals_a_fresh_run_and_the_curves_ignore_the_rule(scene, tau, strict, match, evaluate):
    result = evaluate(*scene, strict=strict, match=match)
    assert counts(result.at(tau)) == counts(evaluate(*scene, iou=tau, strict=strict, match=match))
    plain = evaluate(*scene, strict=strict, iou=tau)
    assert (result.sweep.to_dict(), result.roc.to_dict()) == (plain.sweep.to_dict(), plain.roc.to_dict())


@settings(max_examples=60)
@given(scene=scenes() | scenes(polygons=True, regions=False))
def test_the_roc_equals_scikit_learn_on_the_naive_samples(scene, evaluate, jit):
    positives, negatives = naive.roc_samples(*scene)
    assume(positives and negatives)
    roc = evaluate(*scene, jit=jit).roc
    assert roc.auc == pytest.approx(naive.auc(positives, negatives), abs=1e-12)

    labels = [1] * len(positives) + [0] * len(negatives)
    fpr, tpr, taus = roc_curve(labels, positives + negatives, drop_intermediate=False)
    for limit in (0, 0.1, 0.3, 1):
        assert roc.tpr_at(limit) == pytest.approx(tpr[fpr <= limit].max())
    lead = (tpr - fpr).round(12)
    assert roc.best_tau == pytest.approx(taus[lead.argmax()] if lead.max() > 0 else math.nan, nan_ok=True)


def test_with_one_image_the_roc_is_undefined(evaluate):
    result = evaluate({"a": [box()]}, {"a": [box()]})
    assert math.isnan(result.roc.auc)
    assert math.isnan(result.roc.tpr_at(0.1))
    assert result.to_dict()["roc"]["auc"] is None


def test_objects_in_one_place_give_luck_a_tie_and_a_warning(evaluate):
    def side(xywh):
        return [
            {"image": f"i{k}", "width": 333 * k, "height": 77 * k, "objects": [{"xywh": [v * k for v in xywh]}]}
            for k in (1, 3, 7, 10)
        ]

    sides = side([10.1, 10.3, 50.7, 40.9]), side([13.3, 12.7, 50.1, 41.3])
    result = evaluate(*sides)
    before = result.warnings
    assert warned(result, "same place")
    assert (result.f1, result.roc.auc, result.roc.normalised) == (1, 0.5, True)
    assert result.warnings == before
    roc_first = evaluate(*sides)
    assert (roc_first.roc.auc, roc_first.warnings) == (0.5, before)


def test_objects_in_places_of_their_own_give_a_perfect_roc_and_no_warning(evaluate):
    side = {f"i{k}": [strip(10 * k, 10 * k + 10)] for k in range(5)}
    result = evaluate(side, side)
    assert (result.roc.auc, result.roc.best_tau, result.roc.normalised, result.warnings) == (1, 1, False, [])


@pytest.mark.parametrize(
    ("others", "share"),
    [
        ([strip(0, 10), strip(20, 30)], "100%"),
        ([strip(0, 5), strip(40, 50)], "50%"),
        ([strip(0, 10), strip(40, 50), *[strip(60, 70, crowd=True)] * 3], "50%"),
        ([strip(0, 4.9), strip(20, 24.9)], None),
        ([strip(0, 10), strip(40, 50), strip(60, 70)], None),
    ],
)
def test_the_warning_needs_half_of_the_objects_in_the_same_place(others, share, evaluate):
    result = evaluate({"a": [strip(0, 10), strip(20, 30)], "b": others}, {"a": [], "b": []})
    assert warned(result, "same place", share or "") == bool(share)


def test_a_hit_of_exactly_a_half_inside_a_crowd_takes_part_in_the_roc(evaluate):
    assert evaluate({"a": [strip(0, 10), strip(0, 5, crowd=True)], "b": []}, {"a": [strip(0, 5)]}).roc.auc == 1


def test_the_roc_divides_by_sizes_only_if_every_image_has_one(evaluate):
    side = [{"image": "a", "width": 20, "height": 20, "objects": [box()]}, {"image": "b", "objects": [box()]}]
    roc = evaluate(side, side).roc
    assert (roc.normalised, roc.auc) == (False, 0.5)


def test_coordinates_that_come_normalised_count_as_such_in_the_roc(write):
    folder = write("labels/a.txt", "0 0.5 0.5 0.2 0.2").parent
    assert de.evaluate(folder, folder).roc.normalised


def test_roc_label_scores_an_attribute_by_iou(evaluate):
    widths, decoded = [9, 8, 6, 6, 3, 0], [True, "yes", 0, 1, "FALSE", False]
    truth = {f"i{k}": [strip(0, 10)] for k in range(6)}
    found = {f"i{k}": [strip(0, widths[k], decoded=decoded[k])] for k in range(6)}
    assert evaluate(truth, found, roc_label="decoded").roc.auc == pytest.approx(
        roc_auc_score([1, 1, 0, 1, 0, 0], widths)
    )


def test_roc_label_does_not_depend_on_the_order_of_copies(evaluate):
    copies = [box(decoded=True), box(decoded=False)]
    aucs = [evaluate({"a": [box()]}, {"a": order}, roc_label="decoded").roc.auc for order in (copies, copies[::-1])]
    assert aucs == [1, 1]


@pytest.mark.parametrize(
    ("found", "words"),
    [
        ([box(decode=True)], "Did you mean 'decode'"),
        ([box(decoded=True), box()], "object 2.*lacks it"),
        ([box(decoded="maybe")], "object 1.*'maybe'"),
    ],
)
def test_roc_label_must_be_true_or_false_everywhere(found, words, evaluate):
    with pytest.raises(de.InputError, match=words):
        evaluate({"a": [box()]}, {"a": found}, roc_label="decoded")


def test_json_thins_the_curves_but_not_the_areas(evaluate):
    count = 1500
    truth = {"a": [strip(2 * k, 2 * k + 1) for k in range(count)], "b": []}
    found = {"a": [strip(2 * k, 2 * k + (k + 1) / count) for k in range(count)]}
    result = evaluate(truth, found)
    report = result.to_dict()
    assert len(result.sweep.tau) == count + 1
    assert len(report["sweep"]["tau"]) == len(report["sweep"]["f1"]) == len(report["roc"]["tpr"]) == 1001
    assert (report["sweep"]["tau"][0], report["sweep"]["tau"][-1], report["roc"]["fpr"][-1]) == (0, 1, 1)
    assert report["sweep"]["f1_auc"] == pytest.approx((count + 1) / (2 * count), abs=1e-12)

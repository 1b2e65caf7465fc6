"""``voc.*`` against a plain twin of the devkit's loop."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detect_eval as de

import naive
from helpers import TAUS, box, coco_record, coco_truth, scenes
from reference import block, evaluate_coco, packed


@given(scene=st.one_of(scenes(), scenes(polygons=True)), tau=TAUS, strict=st.booleans())
def test_equals_the_plain_loop(scene, tau, strict, evaluate, jit):
    voc = evaluate(*scene, iou=tau, strict=strict, jit=jit).voc
    expected = naive.voc(*scene, tau, strict)
    ours = {name: (figures.ap, figures.ap_11) for name, figures in voc.classes.items() if not math.isnan(figures.ap)}
    assert ours == {name: pytest.approx(figures, abs=1e-15) for name, figures in expected.items()}
    means = np.mean(list(expected.values()), axis=0) if expected else [math.nan] * 2
    assert [voc.map, voc.map_11] == pytest.approx(means, abs=1e-15, nan_ok=True)


def test_boxes_gain_a_pixel_and_no_other_figure_does(evaluate):
    result = evaluate({"a": [box(1, 1, 2, 2)]}, {"a": [box(1, 1, 1, 2, score=1)]})
    assert (result.voc.map, result.tp, result.coco.ap50) == (1, 0, 0)


def test_boxes_under_a_pixel_apart_overlap(evaluate):
    sides = {"a": [box(0, 0, 0, 0)]}, {"a": [box(0.25, 0, 0.25, 0, score=1)]}
    assert (evaluate(*sides, iou=0.6).voc.map, evaluate(*sides, iou=0.6, strict=True).voc.map) == (1, 0)


def test_masks_gain_no_pixel(write):
    truth = coco_truth([coco_record(bbox=[0, 0, 2, 5])])
    results = [coco_record(bbox=None, segmentation=packed(block(0, 0, 2, 2, (100, 100))), score=1)]
    assert [evaluate_coco(write, truth, results, iou=tau).voc.map for tau in (0.4, 0.41)] == [1, 0]


def test_normalised_boxes_gain_no_pixel(write):
    sides = write("gt/a.txt", "0 0.5 0.5 0.5 0.5").parent, write("pred/a.txt", "0 0.5 0.5 0.5 0.125 0.9").parent
    assert [de.evaluate(*sides, iou=tau).voc.map for tau in (0.25, 0.26)] == [1, 0]


def test_a_prediction_has_no_second_choice(evaluate):
    result = evaluate({"a": [box(), box(0, 0, 10, 12)]}, {"a": [box(score=2), box(score=1)]})
    assert (result.voc.map, result.tp) == (0.5, 2)


def test_a_difficult_object_takes_any_number_of_predictions(evaluate):
    truth = [box(), box(20, 0, 30, 10, ignore=True), box(40, 0, 50, 10, ignore=True)]
    assert evaluate({"a": truth}, {"a": [box(20, 0, 30, 10, score=2)] * 3 + [box(score=1)]}).voc.map == 1


def test_equal_scores_go_by_the_order_of_the_file(evaluate):
    hit, stray = ("a", [box(score=1)]), ("b", [box(score=1)])
    assert [evaluate({"a": [box()], "b": []}, dict(order)).voc.map for order in ([hit, stray], [stray, hit])] == [
        1,
        0.5,
    ]


def test_a_recall_of_three_tenths_falls_short_of_its_point(evaluate):
    objects = [box(20 * k, 0, 20 * k + 10, 10, score=1) for k in range(10)]
    voc = evaluate({"a": objects}, {"a": objects[:3]}).voc
    assert (voc.map, voc.map_11) == pytest.approx((0.3, 3 / 11))

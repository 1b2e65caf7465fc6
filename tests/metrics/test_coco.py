"""``coco.*`` against pycocotools, and each known difference from it."""

import copy
import json
import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.cocoeval import COCOeval

import detect_eval as de

import naive
from helpers import box, coco_record, coco_truth, public_data, rotated, strip, warned
from reference import assert_same_as, block, coco_files, evaluate_coco, listed, mean, packed, run_reference

ONE = pytest.approx(1, abs=1e-15)


def scored(score=1.0, **fields):
    return coco_record(score=score, **fields)


def complete(annotations):
    return [
        {"id": number, "iscrowd": 0, "area": record["bbox"][2] * record["bbox"][3]} | record
        for number, record in enumerate(annotations, start=1)
    ]


@given(files=coco_files(), cap=st.sampled_from([100, 100, 11]))
def test_boxes_equal_the_reference(files, cap, write, jit):
    run = run_reference(*files, maxDets=[1, 10, cap])
    coco = evaluate_coco(write, *files, max_dets=cap, jit=jit, as_written=True).coco
    assert_same_as(run, coco)
    by_id = sorted(files[0]["categories"], key=lambda category: category["id"])
    assert list(coco.classes) == [category["name"] for category in by_id]
    for place, figures in enumerate(coco.classes.values()):
        precision = run.eval["precision"][:, :, place, 0, -1]
        expected = [mean(precision), mean(precision[0]), mean(precision[5])]
        assert np.nan_to_num([figures.ap, figures.ap50, figures.ap75], nan=-1).tolist() == expected


@settings(max_examples=40)
@given(files=coco_files(masks=True), kind=st.sampled_from(["segm", "segm", "bbox"]))
def test_masks_and_their_boxes_equal_the_reference(files, kind, write, jit):
    geometry = {"segm": "mask", "bbox": "box"}[kind]
    assert_same_as(run_reference(*files, kind), evaluate_coco(write, *files, geometry=geometry, jit=jit).coco)


@settings(max_examples=50)
@given(files=coco_files())
def test_without_classes_equals_the_reference_without_categories(files, write):
    run = run_reference(*files, useCats=0, maxDets=[1, 10, 12])
    assert_same_as(run, evaluate_coco(write, *files, class_agnostic=True, max_dets=12, as_written=True).coco)


@pytest.mark.parametrize(("name", "kind"), [("pred_bbox.json", "bbox"), ("pred_segm.json", "segm")])
def test_the_example_of_the_coco_api_to_the_last_digit(name, kind):
    folder = public_data("coco-val2014-100")
    paths = folder / "gt.json", folder / name
    assert_same_as(run_reference(*(json.loads(path.read_text()) for path in paths), kind), de.evaluate(*paths).coco)


def test_rotated_boxes_from_another_format_use_their_true_iou_and_area(evaluate, monkeypatch):
    rng = np.random.default_rng(0)
    places = rng.uniform([0, 0, 10, 10, 0], [200, 200, 130, 130, 3], (60, 5))
    quads = [[rotated(*place).tolist() for place in places + rng.normal(0, [3, 3, 2, 2, 0.1], (60, 5))] for _ in "ab"]
    truth = [coco_record(image_id=k % 3 + 1, points=ring) for k, ring in enumerate(quads[0])]
    results = [scored(k % 7, image_id=k % 3 + 1, points=ring) for k, ring in enumerate(quads[1])]
    for record in truth + results:
        record["bbox"] = [0, 0, shapely.Polygon(record["points"]).area, 1]

    def true_ious(run, image, label):
        found = sorted(run._dts[image, label], key=lambda record: -record["score"])
        return np.array([[naive.iou(*map(naive.geometry, (a, b))) for b in run._gts[image, label]] for a in found])

    monkeypatch.setattr(COCOeval, "computeIoU", true_ious)
    labels = coco_truth(complete(truth), [{"id": k} for k in (1, 2, 3)], [{"id": 1}])
    sides = [
        {
            f"{k}.jpg": [{"points": r["points"], "score": r.get("score")} for r in side if r["image_id"] == k]
            for k in (3, 1, 2)
        }
        for side in (truth, results)
    ]
    coco = evaluate(*sides).coco
    assert_same_as(run_reference(labels, results), coco)
    assert 0.1 < coco.ap < coco.ap50


@pytest.mark.parametrize("categories", [(1, 1), (2, 1)])
@pytest.mark.parametrize("lefts", [(0, 4), (4, 0)])
def test_equal_ious_go_to_the_last_object_as_in_the_reference(lefts, categories, write):
    objects = [coco_record(bbox=[x, 0, 10, 10], category_id=c) for x, c in zip(lefts, categories, strict=True)]
    files = coco_truth(complete(objects)), [scored(2, bbox=[2, 0, 10, 10]), scored(1)]
    assert_same_as(run_reference(*files, useCats=0), evaluate_coco(write, *files, class_agnostic=True).coco)


@pytest.mark.parametrize("objects", [20, 25, 50, 100])
def test_recalls_that_round_across_a_point_as_in_the_reference(objects, write):
    boxes = [[20 * k, 0, 10, 10] for k in range(2 * objects)]
    files = coco_truth(complete([coco_record(bbox=b) for b in boxes[::2]])), [scored(bbox=b) for b in boxes]
    assert_same_as(run_reference(*files, maxDets=[1, 10, 200]), evaluate_coco(write, *files, max_dets=200).coco)


@pytest.mark.parametrize("first_has_a_box", [True, False])
def test_the_first_result_decides_which_area_counts(first_has_a_box, write):
    dot = packed(block(90, 90, 2, 2, (100, 100)))
    results = [
        scored(1, segmentation=packed(block(0, 0, 10, 10, (100, 100)))),
        scored(2, bbox=[0, 0, 99, 99], segmentation=dot),
    ]
    if not first_has_a_box:
        del results[0]["bbox"]
    truth = coco_truth(complete([coco_record(segmentation=[[0, 0, 10, 0, 10, 10, 0, 10]])]))
    assert_same_as(run_reference(truth, results, "segm"), evaluate_coco(write, truth, results, geometry="mask").coco)


def test_an_area_that_no_range_holds_warns(write):
    assert warned(evaluate_coco(write, coco_truth([coco_record(area=-1)]), [scored()]), "ignores 1 object", "area")


@pytest.mark.parametrize(
    ("fields", "warns"),
    [({"area": 2e10}, True), ({"area": 1e10}, False), ({"area": 0}, False), ({"area": 2e10, "iscrowd": 1}, False)],
)
def test_the_warning_is_only_for_objects_that_their_area_takes_out(fields, warns, write):
    assert warned(evaluate_coco(write, coco_truth([coco_record(**fields)]), [scored()]), "ignores 1 object") == warns


def test_a_stated_area_counts_where_other_objects_have_none(write):
    truth = coco_truth([coco_record(area=100**2), coco_record(bbox=[50, 50, 10, 10])])
    coco = evaluate_coco(write, truth, [scored()]).coco
    assert (coco.ar_large, coco.ar_small) == (1, 0)


def test_without_pixels_there_are_no_figures_by_size(write):
    truth, found = write("gt/a.txt", "0 0.5 0.5 0.2 0.2"), write("pred/a.txt", "0 0.5 0.5 0.2 0.2 0.9")
    assert de.evaluate(truth.parent, found.parent).coco.stats == [ONE] * 3 + [-1] * 3 + [1] * 3 + [-1] * 3


@pytest.mark.parametrize("half", [box(0, 0, 10, 5), {"points": [[0, 0], [10, 0], [10, 10]]}])
def test_an_iou_of_exactly_a_half_is_a_hit_whichever_figure_is_read_first(half, evaluate):
    sides = {"a": [box()]}, {"a": [half | {"score": 1}]}
    counted_first = evaluate(*sides)
    assert (counted_first.tp, counted_first.coco.ap50, evaluate(*sides).coco.ap50) == (1, ONE, ONE)


def test_a_prediction_on_a_background_image_is_a_false_alarm(evaluate):
    result = evaluate({"a": [box()], "b": []}, {"a": [box(score=0.8)], "b": [box(score=0.9)]})
    assert (result.precision, result.coco.ap50, result.voc.map) == (0.5, 0.5, 0.5)


def test_a_class_without_objects_adds_false_alarms_and_stays_out_of_ap(evaluate):
    result = evaluate({"a": [box(label="x")]}, {"a": [box(label="x", score=1), box(label="y", score=2)]})
    assert (result.fp, result.coco.ap, result.voc.map, list(result.coco.classes)) == (1, ONE, 1, ["x"])


def test_an_undefined_figure_is_minus_one_only_in_stats(evaluate):
    result = evaluate({"a": [box()]}, {"a": [box(score=1)]})
    report = result.to_dict()["coco"]
    assert math.isnan(result.coco.ap_large)
    assert (report["ap_large"], report["stats"][5], "precision" in report) == (None, -1, False)


def test_the_default_cap_is_the_references_and_warns(write):
    boxes = [[20 * k, 0, 10, 10] for k in range(150)]
    files = coco_truth(complete([coco_record(bbox=b) for b in boxes])), [scored(bbox=b) for b in boxes]
    result = evaluate_coco(write, *files)
    assert_same_as(run_reference(*files), result.coco)
    assert result.tp == 150
    assert warned(result, "drops 50 predictions", "max_dets=150")


def test_the_cap_is_on_each_class(write):
    results = [scored(category_id=1), scored(category_id=2)]
    assert not warned(evaluate_coco(write, coco_truth(), results, max_dets=1), "cap")


def test_the_warning_names_only_the_images_where_the_cap_drops_something(evaluate):
    found = {"over.jpg": [box(label="x", score=1)] * 2, "within.jpg": [box(label=name, score=1) for name in "xy"]}
    result = evaluate(found, found, max_dets=1)
    assert (warned(result, "cap", "over.jpg"), warned(result, "cap", "within.jpg")) == (True, False)


def test_every_figure_follows_the_cap(evaluate):
    sides = [{"a": [strip(2 * k, 2 * k + 1, score=k) for k in range(150)]}] * 2
    raised, lowered = evaluate(*sides, max_dets=1000), evaluate(*sides, max_dets=3).coco
    assert (raised.coco.ap, raised.coco.ap_small, raised.coco.ar100, raised.warnings) == (ONE, ONE, 1, [])
    assert (lowered.ar1, lowered.ar10, lowered.ar100) == pytest.approx((1 / 150, 3 / 150, 3 / 150))


def test_annotation_ids_are_not_used(write):
    annotations = [coco_record(id=0), coco_record(id=0, bbox=[20, 0, 10, 10])]
    assert evaluate_coco(write, coco_truth(annotations), [scored(**record) for record in annotations]).coco.ap == ONE


def test_an_ignored_object_is_like_one_out_of_range(write):
    far = [50, 50, 10, 10]
    results = [scored(3, bbox=far), scored(2, bbox=far), scored(1)]
    ours = evaluate_coco(write, coco_truth([coco_record(), coco_record(bbox=far, ignore=1)]), results)
    out_of_range = coco_truth(complete([coco_record(), coco_record(bbox=far, area=2e10)]))
    assert_same_as(run_reference(out_of_range, results), ours.coco)
    assert ours.coco.ap == 0.5


@pytest.mark.parametrize("flag", ["ignore", "crowd"])
def test_a_region_without_a_class_covers_each_class(flag, evaluate):
    truth = [strip(0, 1, label="x"), strip(0, 1, label="y"), strip(5, 6, **{flag: True})]
    found = [strip(left, left + 1, label=label, score=left) for left in (0, 5) for label in "xy"]
    result = evaluate({"a": truth}, {"a": found})
    assert (result.coco.ap, result.voc.map) == (ONE, 1)


def test_no_results_score_zero(write):
    result = evaluate_coco(write, coco_truth(), [])
    assert result.coco.stats == [0, 0, 0, 0, -1, -1, 0, 0, 0, 0, -1, -1]
    assert (result.voc.map, result.voc.map_11, result.confidence.pr.ap, result.confidence.lamr) == (0, 0, 0, 1)


@settings(max_examples=20)
@given(files=coco_files())
def test_iscrowd_and_area_may_be_missing(files, write):
    truth, results = files
    bare = [{key: record[key] for key in ("image_id", "category_id", "bbox")} for record in truth["annotations"]]
    run = run_reference(truth | {"annotations": complete(bare)}, results)
    assert_same_as(run, evaluate_coco(write, truth | {"annotations": bare}, results, as_written=True).coco)


def test_loaded_inputs_are_left_alone(write):
    record = scored(segmentation=[[0, 0, 9, 0, 9, 9]], area=1e6)
    sides = de.load(write("gt.json", coco_truth([record]))), de.load(write("pred.json", [record]))
    before = copy.deepcopy(de.evaluate(*sides).to_dict())
    assert de.evaluate(*sides, geometry="mask").to_dict()["inputs"]["geometry"] == "mask"
    assert de.evaluate(*sides).to_dict() == before


@pytest.mark.parametrize("encode", [packed, listed, lambda _: [[2, 3, 8, 3, 8, 7, 2, 7]]])
def test_results_may_be_plain_runs_or_polygons(encode, write):
    bitmap = block(2, 3, 6, 4, (100, 100))
    truth = coco_truth([coco_record(segmentation=packed(bitmap))])
    result = evaluate_coco(write, truth, [scored(bbox=None, segmentation=encode(bitmap))])
    assert (result.coco.ap, result.sweep.f1_auc, result.inputs["geometry"]) == (ONE, 1, "mask")


def test_a_ring_of_two_points_draws_nothing(write):
    square = [0, 0, 10, 0, 10, 10, 0, 10]
    truth = coco_truth([coco_record(segmentation=[[20, 20, 40, 50], square])])
    assert evaluate_coco(write, truth, [scored(segmentation=[square])], geometry="mask").sweep.f1_auc == 1


def test_a_mask_of_another_size_is_an_error(write):
    truth = coco_truth(images=[{"id": 1, "file_name": "a.jpg", "width": 37, "height": 23}])
    with pytest.raises(de.InputError, match=r"pred\.json.*size is 37 high and 23 wide.*a\.jpg.*23 high and 37 wide"):
        evaluate_coco(write, truth, [scored(bbox=None, segmentation=packed(np.ones((37, 23))))])


def test_many_masks_and_empty_ones_are_measured(write):
    empty = {"size": [100, 100], "counts": [10_000, 0]}
    results = [
        scored(bbox=None, segmentation=mask) for mask in [empty] + [packed(block(0, 0, 10, 10, (100, 100)))] * 300
    ]
    assert de.load(write("pred.json", results)).xyxy[[0, 300]].tolist() == [[0, 0, 0, 0], [0, 0, 10, 10]]
    assert evaluate_coco(write, coco_truth(), results).coco.ap_small == 0.5


def test_a_category_that_the_truth_lacks_is_an_error(write):
    with pytest.raises(de.InputError, match="category_id"):
        evaluate_coco(write, coco_truth(), [scored(), scored(category_id=9)])
    assert evaluate_coco(write, coco_truth(), [scored(category_id=9)], class_agnostic=True).coco.ap == ONE


@pytest.mark.parametrize("field", ["image_id", "category_id"])
def test_an_annotation_must_have_a_listed_image_and_category(field, write):
    truth = coco_truth(complete([coco_record(), coco_record(**{field: 9})]))
    assert run_reference(truth, [scored()]).stats[0] == ONE
    with pytest.raises(de.InputError, match=f"annotation 2: {field} is 9"):
        evaluate_coco(write, truth, [scored()])


def test_a_later_result_without_a_box_takes_its_own_area(write):
    large = packed(block(2, 2, 98, 98, (100, 100)))
    results = [scored(1), scored(2, bbox=None, segmentation=large)]
    coco = evaluate_coco(write, coco_truth(), results).coco
    assert (coco.ap, coco.ap_small) == (0.5, ONE)


def test_a_box_has_an_iou_of_one_with_its_copy(write):
    record = coco_record(bbox=[0.7, 0.7, 0.1, 0.1])
    files = coco_truth(complete([record])), [scored(**record)]
    assert run_reference(*files).ious[1, 1][0, 0] < 1
    assert evaluate_coco(write, *files, iou=1).tp == 1


def test_another_class_between_two_predictions_does_not_reset_their_turns(evaluate):
    found = [
        strip(50, 60, label="a", score=0.9),
        strip(0, 10, label="b", score=0.8),
        strip(0, 10, label="a", score=0.7),
    ]
    truth = {"image": [strip(0, 10, label="a")]}
    coco = evaluate(truth, {"image": found}).coco
    assert (coco.ar1, coco.ar10, evaluate(truth, {"image": found}, max_dets=1).coco.ap) == (0, 1, 0)

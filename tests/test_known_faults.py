"""Nineteen kinds of fault that users of other evaluators have run into."""

import copy
import itertools
import math
import weakref

import numpy as np
import pytest
import shapely
from PIL import Image

import detect_eval as de
from detect_eval.integrations.pycocotools import COCO, COCOeval
from detect_eval.kernels.runs import intersect_masks
from detect_eval.kernels.runtime import Kernel

from helpers import (
    FOUND,
    ROOT,
    TRUTH,
    added,
    box,
    coco_record,
    coco_truth,
    counts,
    ean,
    qr,
    refusal,
    rotated,
    says,
    strip,
    warned,
)
from reference import block, evaluate_coco, packed, run_reference

ONE = pytest.approx(1, abs=1e-15)  # COCO's protocol pads the divisor of precision
FAR = [50, 50, 10, 10]


def scored(score=1.0, **fields):
    return coco_record(score=score, **fields)


def assert_two_misses(result):
    assert counts(result) == (0, 0, 2)
    assert (result.recall, result.f1, result.coco.ap, result.voc.map) == (0, 0, 0, 0)


# 1. Empty inputs


def test_an_empty_list_of_results_is_no_predictions(write):
    assert_two_misses(evaluate_coco(write, coco_truth([coco_record(), coco_record(bbox=FAR)]), []))


@pytest.mark.parametrize("nothing", [[], (), (False, None)])
def test_a_detectors_word_for_nothing_is_no_predictions(nothing):
    assert_two_misses(added([strip(0, 1), strip(2, 3)], nothing).result())


# 2. Background images


def test_a_prediction_on_an_image_without_objects_is_a_false_positive(evaluate):
    result = evaluate({"a": [box()], "b": []}, {"a": [box(score=0.8)], "b": [box(score=0.9)]})
    assert (counts(result), result.precision, result.coco.ap50) == ((1, 1, 0), 0.5, 0.5)


# 3. Classes missing on one side


@pytest.mark.parametrize("stray", [{"category_id": 2}, {"category_id": None, "category_name": "washer"}])
def test_a_class_without_objects_adds_to_fp_and_stays_out_of_ap(stray, write):
    hit = scored(1, category_name="bolt") if "category_name" in stray else scored(1)
    result = evaluate_coco(write, coco_truth(), [hit, scored(2, **stray)])
    assert (counts(result), result.coco.ap) == ((1, 1, 0), ONE)


def test_ids_from_one_against_a_truth_from_zero_are_an_error(write):
    truth = coco_truth(categories=[{"id": 0, "name": "bolt"}, {"id": 1, "name": "nut"}])
    with pytest.raises(de.InputError, match=r"id 2.*category_id.*pred_classes="):
        evaluate_coco(write, truth, [scored(category_id=1), scored(category_id=2)])


def test_sharing_no_class_warns_with_examples_and_a_flag(evaluate):
    result = evaluate({"a": [box(label="person")]}, {"a": [box(label="pedestrian")]})
    assert counts(result) == (0, 1, 1)
    assert warned(result, "'person'", "'pedestrian'", "class_map=")


# 4. Ids of zero, text or mixed type


def test_an_annotation_with_id_zero_matches(write):
    truth = coco_truth([coco_record(id=0), coco_record(id=1, bbox=FAR)])
    result = evaluate_coco(write, truth, [scored(), scored(bbox=FAR)])
    assert (counts(result), result.coco.ap) == ((2, 0, 0), ONE)


def test_image_ids_of_mixed_type_pair_by_stem(write):
    images = [{"id": 1, "file_name": "7.jpg"}, {"id": 2, "file_name": "a.jpg"}]
    truth = coco_truth([coco_record(image_id=1), coco_record(image_id=2, bbox=FAR)], images)
    result = evaluate_coco(write, truth, [scored(image_id=7), scored(image_id="a", bbox=FAR)])
    assert (counts(result), result.coco.ap) == ((2, 0, 0), ONE)


# 5. Missing keys


def test_without_iscrowd_the_figures_are_those_with_it_written_out(write):
    objects, results = [coco_record(), coco_record(bbox=FAR)], [scored(1), scored(2, bbox=[50, 50, 2, 2])]
    bare = evaluate_coco(write, coco_truth(objects), results)
    written = evaluate_coco(write, coco_truth([record | {"iscrowd": 0} for record in objects]), results)
    assert counts(bare) == (1, 1, 1)
    assert bare.to_dict() == written.to_dict()


# 6. Order dependence on ties


def test_no_order_of_tied_records_changes_the_counts_the_curves_or_the_best_score(evaluate):
    truth = {"a": [strip(0, 10), strip(4, 14)], "b": [strip(6, 16)]}
    # The first fits both objects equally, and the last is a stray below the best score.
    in_a, in_b = [strip(2, 12, score=1), strip(40, 50, score=1), strip(60, 70, score=0)], [strip(6, 14, score=1)]
    reports = []
    for records, step in itertools.product(itertools.permutations(in_a), (1, -1)):
        sides = [
            {name: side[name][::step] for name in "ab"[::step]} for side in (truth, {"a": list(records), "b": in_b})
        ]
        result = evaluate(*sides, metrics="counts,sweep,roc,confidence")
        best = result.confidence.best
        assert (counts(result), best.score) == ((2, 2, 1), 1)
        assert counts(best) == counts(evaluate(*sides, min_score=best.score)) == (2, 1, 1)
        reports.append(result.to_dict())
    assert reports == reports[:1] * 12


@pytest.mark.parametrize(("step", "ap"), [(1, 1), (-1, 0.5)])
def test_coco_follows_the_order_of_ties_as_its_reference_does(step, ap, write):
    files = coco_truth([coco_record(id=1, iscrowd=0, area=100)]), [scored(), scored(bbox=FAR)][::step]
    assert evaluate_coco(write, *files).coco.ap == run_reference(*files).stats[0] == pytest.approx(ap)


def test_the_docs_say_that_coco_depends_on_order():
    sentences = " ".join((ROOT / "docs" / "metrics.md").read_text("utf-8").split()).split(". ")
    assert any("`coco.*`" in sentence and "depend on the order" in sentence for sentence in sentences)


# 7. Caps on detections


def test_a_raised_cap_gives_full_ap_and_the_counts_have_none(evaluate):
    row = {"a": [strip(2 * k, 2 * k + 1, score=k) for k in range(150)]}
    assert evaluate(row, row, max_dets=1000, jit="off").coco.ap == ONE
    assert counts(evaluate(row, row, jit="off")) == (150, 0, 0)


# 8. Ignored objects


@pytest.mark.parametrize("on_the_difficult", [[], [box(20, 0, 30, 10, score=2)]])
def test_a_difficult_object_is_no_miss_and_a_prediction_on_it_does_not_count(on_the_difficult, write):
    objects = "".join(
        f"<object><name>dog</name><difficult>{difficult}</difficult>"
        f"<bndbox><xmin>{left}</xmin><ymin>0</ymin><xmax>{left + 10}</xmax><ymax>10</ymax></bndbox></object>"
        for left, difficult in ((0, 0), (20, 1))
    )
    truth = write("gt/a.xml", f"<annotation><filename>a.jpg</filename>{objects}</annotation>").parent
    found = write("pred.jsonl", [{"image": "a.jpg", "objects": [box(score=1), *on_the_difficult]}])
    result = de.evaluate(truth, found)
    assert (counts(result), result.voc.map, result.coco.ap) == ((1, 0, 0), 1, ONE)


# 9. Figures that disagree


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (3, 3, 2)),
        ({"iou": 0.6, "strict": True}, (1, 5, 4)),
        ({"min_score": 2}, (2, 2, 3)),
        ({"match": "score"}, (2, 4, 3)),
        ({"class_agnostic": True}, (4, 2, 1)),
    ],
)
def test_confusion_errors_and_classes_agree_with_the_counts(options, expected, evaluate):
    truth = [qr(0, 10), qr(4, 14), ean(20, 30), ean(40, 50), qr(60, 70), qr(80, 90, ignore=True)]
    rivals = [qr(1, 11, score=9), qr(0, 10, score=1)]
    others = [ean(20, 26, score=3), qr(40, 50, score=3), qr(80, 90, score=3), ean(100, 110, score=1)]
    report = evaluate({"a": truth, "b": []}, {"a": rivals + others, "b": [qr(0, 10, score=3)]}, **options).to_dict()
    assert (report["tp"], report["fp"], report["fn"]) == expected
    assert {name: report["settings"][name] for name in options} == options
    assert [sum(report["errors"][side].values()) for side in ("fp", "fn")] == list(expected[1:])

    matrix = np.array(report["confusion"]["matrix"])
    tp = matrix.diagonal()
    by_class = np.transpose([tp, matrix.sum(axis=0) - tp, matrix.sum(axis=1) - tp])[:-1]  # the last is background
    assert tuple(by_class.sum(axis=0)) == expected
    listed = {name: [each["tp"], each["fp"], each["fn"]] for name, each in report["classes"].items()}
    named = dict(zip(report["confusion"]["classes"][:-1], by_class.tolist(), strict=True))
    assert listed == ({} if "class_agnostic" in options else named)


# 10. Identical or nearly collinear rotated boxes. test_iou.py draws many more, and runs them compiled too.


@pytest.mark.parametrize("degrees", [0, 1e-6, 17, 45, 89.999, 90, 135, 180, 301])
def test_rotated_copies_near_copies_and_shapes_apart(degrees):
    angle = math.radians(degrees)
    quad = rotated(700, 900, 1500, 4, angle).astype(np.float32)
    near = quad + np.spacing(quad) * np.float32([[3, -2], [-1, 2], [0, -3], [2, 1]])
    apart = [quad + gap * np.array([-math.sin(angle), math.cos(angle)]) for gap in (4.001, 1e5)]
    shapes = np.array([quad, near, *apart], np.float64)
    ours, polygons = de.iou(shapes, shapes, jit="off"), shapely.polygons(shapes)
    shared, covered = (
        shapely.area(join(polygons[:, None].copy(), polygons)) for join in (shapely.intersection, shapely.union)
    )
    np.testing.assert_allclose(ours, shared / covered, rtol=0, atol=1e-9)
    assert np.array_equal(ours, ours.T)
    assert (ours.diagonal().tolist(), ours[0, 2:].tolist(), ours.min(), ours.max()) == ([1] * 4, [0, 0], 0, 1)
    assert 0.999 < ours[0, 1] < 1


# 11. Half precision and integer overflow


@pytest.mark.parametrize(
    ("kind", "side", "shift", "expected"), [(np.float16, 300, 0, 1), (np.int32, 60000, 30000, 1 / 3)]
)
@pytest.mark.parametrize("corners", [[0, 1, 2, 3], [[0, 1], [2, 1], [2, 3], [0, 3]]], ids=["box", "polygon"])
def test_narrow_numbers_are_widened_first(kind, side, shift, expected, corners):
    a, b = (np.array([[left, 0, left + side, side]], kind)[:, corners] for left in (0, shift))
    assert de.iou(a, b).item() == expected
    assert added(a, b, box_format="xyxy").result().sweep.f1_auc == expected


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_log_loss_of_sure_and_right_scores_is_about_zero(kind):
    assert de.classify([0, 1], score=np.array([0, 1], kind)).log_loss == pytest.approx(0, abs=1e-15)


# 12. Swapped corners and crossed polygons


@pytest.mark.parametrize("inverted", [box(10, 0, 0, 10), {"xywh": [10, 0, -10, 10]}])
def test_a_negative_width_is_an_error_that_names_the_file_and_the_record(inverted, evaluate):
    with pytest.raises(de.InputError, match=r"pred\.jsonl.*line 2.*object 2.*negative"):
        evaluate({"a": [], "b": [box()]}, {"a": [], "b": [box(), inverted]})


def test_a_bow_tie_keeps_both_lobes_with_a_warning(evaluate):
    result = evaluate({"a": [box(0, 0, 2, 2)]}, {"a": [{"points": [[0, 0], [2, 2], [2, 0], [0, 2]]}]})
    assert result.matches.predictions["iou"].tolist() == [0.5]
    assert warned(result, "Repaired 1 shape")


# 13. Masks of unequal size


@pytest.mark.parametrize("stated", [{"width": 30, "height": 20}, {}])
def test_masks_of_unequal_size_are_refused_before_any_are_intersected(stated, write, monkeypatch):
    started, compiled = [], Kernel.compiled
    monkeypatch.setattr(Kernel, "compiled", lambda kernel: started.append(kernel) or compiled(kernel))

    def iou_with(size):
        wanted, given = (packed(block(0, 0, 5, 5, each)) for each in ((20, 30), size))
        truth = coco_truth([coco_record(segmentation=wanted)], [{"id": 1, "file_name": "a.jpg", **stated}])
        return evaluate_coco(write, truth, [scored(bbox=None, segmentation=given)]).sweep.f1_auc

    with pytest.raises(de.InputError, match=r"30 high and 20 wide.*a\.jpg.*20 high and 30 wide"):
        iou_with((30, 20))
    assert intersect_masks not in started
    assert (iou_with((20, 30)), intersect_masks in started) == (1, True)


def test_masks_that_share_no_pixel_have_an_iou_of_zero():
    squares = np.indices((6, 7)).sum(axis=0) % 2 == 0
    matches = added(squares[None], np.array([~squares, squares & False])).result().matches
    assert (matches.objects["iou"].tolist(), matches.predictions["iou"].tolist()) == ([0], [0, 0])


# 14. Misread text files. test_docs.py reads the sample row that the docs give for each format.


@pytest.mark.parametrize("spaced", ["{}\n", "  {} \t \r\n\n"])
@pytest.mark.parametrize("gap", [" ", "   ", " \t"])
@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("0 0.5 0.25 0.25 0.5 0.75", {"format": "yolo"}),
        ("0 0.75 0.5 0.25 0.25 0.5", {"format": "text", "box_format": "cxcywh"}),
    ],
)
def test_the_score_is_last_or_second_as_asked_whatever_the_white_space(row, options, gap, spaced, write):
    found = de.load(write("found/a.txt", spaced.format(row.replace(" ", gap))).parent, **options)
    assert (found.xyxy.tolist(), found.score.tolist()) == ([[0.375, 0, 0.625, 0.5]], [0.75])


# 15. EXIF rotation


@pytest.mark.parametrize(
    ("stated", "size", "bright", "words"),
    [({}, (20, 40), (100, 500), "upright"), ({"width": 40, "height": 20}, (40, 20), (500, 100), "as stored")],
)
def test_a_rotated_photo_is_upright_unless_the_labels_state_its_stored_size(
    stated, size, bright, words, write, tmp_path
):
    exif, pixels = Image.Exif(), np.zeros((20, 40), np.uint8)
    exif[0x0112], pixels[:, 20:] = 6, 255  # a quarter turn clockwise brings the right half to the bottom
    (tmp_path / "images").mkdir()
    Image.fromarray(pixels).save(tmp_path / "images" / "a.jpg", exif=exif)
    truth = write("gt.jsonl", [{"image": "a.jpg", **stated, "objects": [box(0, 0, *size)]}])
    result = de.evaluate(truth, write("found/a.txt", "0 0.5 0.5 1 1").parent, images=tmp_path / "images")
    assert result.sweep.f1_auc == 1
    assert warned(result, "EXIF", words)

    picture = result.overlay("a.jpg")  # enlarged to 640 pixels
    assert [picture.getpixel(place)[0] for place in ((100, 100), bright)] == pytest.approx([0, 255], abs=10)


# 16. State that leaks between calls


def test_the_evaluator_changes_no_input_and_no_later_change_reaches_it():
    truth, boxes, scores = [box(), box(20, 0, 30, 10)], np.array([[0.0, 0, 10, 8]]), np.array([0.5])
    before = copy.deepcopy(truth)
    evaluator = added(truth, {"boxes": boxes, "scores": scores})
    first = evaluator.result().to_dict()
    assert (truth, boxes.tolist(), scores.tolist()) == (before, [[0, 0, 10, 8]], [0.5])
    assert (first["sweep"]["recall_auc"], first["confidence"]["best"]["score"]) == (0.4, 0.5)
    assert evaluator.result().to_dict() == first

    unread = added(truth, {"boxes": boxes, "scores": scores})
    boxes[:], scores[:], truth[0]["xyxy"][2] = 0, 0, 1
    assert evaluator.result().to_dict() == unread.result().to_dict() == first


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_the_stand_in_changes_no_record(kind):
    outline = {"segmentation": [[0, 0, 10, 0, 10, 10, 0, 10]]}
    records = coco_truth([coco_record(id=1, area=100, iscrowd=0, **outline)]), [scored(**outline)]
    before, labels = copy.deepcopy(records), COCO()
    labels.dataset = records[0]
    labels.createIndex()
    for _ in range(2):
        evaluation = COCOeval(labels, labels.loadRes(records[1]), kind)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        assert (evaluation.stats[0], records) == (ONE, before)


# 17. Distributed padding duplicates


def rank(*names):
    evaluator = de.Evaluator()
    for name in names:
        evaluator.add(name, TRUTH[name], [found | {"score": found["xyxy"][2]} for found in FOUND[name]])
    return evaluator


def test_three_images_over_two_ranks_give_the_figures_of_one_process():
    merged = rank("a.jpg", "c.jpg").merge(rank("b.jpg", "a.jpg")).result()
    assert counts(merged) == (3, 1, 1)
    assert merged.to_dict() == rank(*TRUTH).result().to_dict()


def test_copies_that_differ_are_refused():
    assert says(refusal(rank(*TRUTH).merge, added(TRUTH["a.jpg"], [])), "different copies", "a.jpg")


# 18. Memory that grows with epochs
# 100 evaluations: test_evaluator.py::test_memory_and_threads_stay_flat_over_epochs
# Torch's own tensors: integrations/test_adapters_frameworks.py::test_no_tensor_or_its_memory_is_kept


def test_the_evaluator_keeps_no_buffer_alive_through_a_view():
    output = np.array([[0.0, 0, 10, 10, 0.9]])
    evaluator, alive = added([box()], {"boxes": output[:, :4], "scores": output[:, 4]}), weakref.ref(output)
    del output
    assert (alive(), counts(evaluator.result())) == (None, (1, 0, 0))


# 19. Compiled code in awkward places
# A read-only install with no home: test_runtime.py::test_kernels_run_where_no_cache_can_be_written
# A fork: test_runtime.py::test_a_child_forked_after_a_large_run_gets_the_same_figures
# tests/cli/test_faults.py has a run with no home and no cache, and two first runs at once.

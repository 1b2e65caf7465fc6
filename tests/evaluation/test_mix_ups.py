"""The usual mix-ups are refused with a cure that works, and clean input gets not even a warning."""

import numpy as np
import pytest
from PIL import Image

import detect_eval as de
from detect_eval.evaluation.misreadings.trial import MOST_IMAGES

from helpers import box, coco_record, coco_truth, counts, read_as, refusal, says, warned

WIDTH, HEIGHT, IMAGES = 400, 200, 12
_RANDOM = np.random.default_rng(5)
# For each object its image, its class from 1, and its xywh.
OBJECTS = [
    (image, 1 + place % 3, [*_RANDOM.integers(40, [300, 130]).tolist(), *_RANDOM.integers(20, 60, 2).tolist()])
    for image in range(IMAGES)
    for place in range(2)
]


@pytest.fixture
def truth(write):
    images = [{"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(IMAGES)]
    records = [coco_record(image_id=image, category_id=label, bbox=xywh) for image, label, xywh in OBJECTS]
    return write("gt.json", coco_truth(records, images, [{"id": n, "name": name} for n, name in enumerate("_abcd")]))


@pytest.fixture
def results(write):
    def results(shape=lambda *xywh: xywh, step=0):
        fields = [
            {"image_id": n, "category_id": label + step, "bbox": list(shape(*xywh))} for n, label, xywh in OBJECTS
        ]
        return write("pred.json", [record | {"score": 0.99} for record in fields])

    return results


@pytest.fixture
def rows(write, tmp_path):
    def rows(row):
        for image in range(IMAGES):
            lines = [" ".join(map(str, row(label, *xywh))) for n, label, xywh in OBJECTS if n == image]
            write(f"pred/{image}.txt", "\n".join(lines))
        return tmp_path / "pred"

    return rows


def centred(x, y, width, height):
    return (x + width / 2) / WIDTH, (y + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT


def test_a_good_detector_and_a_poor_one_get_no_warning(truth, results):
    assert de.evaluate(truth, results()).warnings == []
    poor = de.evaluate(truth, results(lambda x, y, width, height: (x + width * 0.6, y, width, height)))
    assert (poor.tp, poor.warnings) == (0, [])


@pytest.mark.parametrize(
    ("shape", "box_format"),
    [(lambda x, y, w, h: (x, y, x + w, y + h), "xyxy"), (lambda x, y, w, h: (x + w / 2, y + h / 2, w, h), "cxcywh")],
)
def test_results_in_another_box_format(shape, box_format, truth, results, jit):
    found = results(shape)
    message = refusal(de.evaluate, truth, found, jit=jit)
    assert says(message, "pred.json", f"as {box_format}, not xywh", "24 would be found", f"--box-format {box_format}")
    cured = de.evaluate(truth, found, box_format=box_format, jit=jit)
    assert (cured.coco.ap, cured.warnings, read_as(cured, "pred")) == (1, [], f"bbox as {box_format}")
    assert de.evaluate(truth, found, as_written=True).recall < 0.1
    told = de.evaluate(truth, found, box_format="xywh")
    assert (told.recall < 0.1, warned(told, "fits far better")) == (True, True)


def test_the_box_format_leaves_a_yolo_truth_to_its_format(truth, results, tmp_path):
    de.load(truth).save(tmp_path / "gt", "yolo")
    labels = (tmp_path / "gt/labels").rename(tmp_path / "bare")
    (tmp_path / "photos").mkdir()
    for n in range(IMAGES):
        Image.new("L", (WIDTH, HEIGHT)).save(tmp_path / f"photos/{n}.jpg")
    for box_format, shape in (("xywh", lambda *xywh: xywh), ("xyxy", lambda x, y, w, h: (x, y, x + w, y + h))):
        assert de.evaluate(labels, results(shape), box_format=box_format, images=tmp_path / "photos").f1 == 1


def test_x_and_y_swapped_in_boxes_and_in_outlines(truth, results, write):
    assert says(refusal(de.evaluate, truth, results(lambda x, y, w, h: (y, x, h, w))), "pred.json", "x and y swapped")
    rings = [
        {"image_id": n, "category_id": label, "segmentation": [[y, x, y + h, x, y + h, x + w, y, x + w]]}
        for n, label, (x, y, w, h) in OBJECTS
    ]
    assert "x and y swapped" in refusal(de.evaluate, truth, write("rings.json", rings))


def test_boxes_of_resized_images_are_remarked_on(truth, results):
    assert warned(de.evaluate(truth, results(lambda *xywh: [4 * n for n in xywh])), "far outside the image", "resized")


def test_the_cure_for_plain_text_is_its_flag(truth, rows):
    found = rows(lambda label, x, y, w, h: (label, 0.9, x, y, x + w, y + h))
    assert warned(de.evaluate(truth, found, box_format="xywh"), "fits far better", 'Give box_format="xyxy".')
    assert de.evaluate(truth, found, box_format="xyxy").warnings == []


def test_the_cure_for_corners_in_yolo_rows_works(truth, rows, tmp_path):
    found = rows(lambda label, x, y, w, h: (label, x / WIDTH, y / HEIGHT, w / WIDTH, h / HEIGHT, 0.99))
    de.load(truth).save(tmp_path / "gt", "yolo")
    for labels in (truth, (tmp_path / "gt/labels").rename(tmp_path / "bare")):
        message = refusal(de.evaluate, labels, found)
        assert "format yolo --box-format xywh" in message
    assert "convert" in message
    cured = de.evaluate(truth, found, pred_format="yolo", box_format="xywh")
    assert (cured.tp, cured.warnings) == (len(OBJECTS), [])
    de.load(found, format="yolo", box_format="xywh").save(tmp_path / "fixed.csv")
    assert de.evaluate(labels, tmp_path / "fixed.csv").tp == len(OBJECTS)


def test_a_score_in_the_other_place(truth, rows, write):
    second = rows(lambda label, *xywh: (label, 0.6, *centred(*xywh)))
    assert "--box-format cxcywh" in refusal(de.evaluate, truth, second)
    assert de.evaluate(truth, second, box_format="cxcywh").f1 == 1
    last = rows(lambda label, *xywh: (label, *centred(*xywh), 0.9))
    assert "--pred-format yolo" in refusal(de.evaluate, truth, last, box_format="cxcywh")
    one = write("one.json", coco_truth()), write("one/a.txt", "1 .99 .05 .05 .1 .1").parent
    assert "score read as the second column" in refusal(de.evaluate, *one)


@pytest.mark.parametrize(("step", "way"), [(1, "lower"), (-1, "higher")])
def test_class_ids_moved_by_one(step, way, truth, results):
    for names in (None, list("_abcd")):
        message = refusal(de.evaluate, truth, results(step=step), pred_classes=names)
        assert says(message, f"class ids one {way}", "24 would have", f"--class-offset {-step}", "--pred-classes")
        assert de.evaluate(truth, results(step=step), pred_classes=names, class_offset=-step).f1 == 1
        assert de.evaluate(truth, results(step=step), pred_classes=names, class_offset=0).f1 == 0


def test_a_list_of_names_for_a_truth_that_counts_from_1(write, rows):
    found = [
        {"image": str(n), "objects": [{"xywh": xywh, "label": "_abc"[c]} for image, c, xywh in OBJECTS if image == n]}
        for n in range(IMAGES)
    ]
    sides = rows(lambda label, *xywh: (label, *xywh)), write("pred.jsonl", found)
    assert says(refusal(de.evaluate, *sides, box_format="xywh", gt_classes=list("abcd")), "one lower", "--gt-classes")


def test_class_ids_that_fit_only_if_moved_or_are_in_another_order(truth, results, rows):
    assert says(refusal(de.evaluate, truth, results(step=3)), "moved by one", "--class-offset -1")
    shuffled = rows(lambda label, *xywh: ([0, 4, 0][label], *centred(*xywh), 0.99))
    assert warned(de.evaluate(truth, shuffled), "classes ignored", "another order", "pred_classes=")


def test_a_truth_that_was_misread_is_named(write):
    found = [
        {"image": f"{n}.jpg", "objects": [{"xywh": xywh} for image, _, xywh in OBJECTS if image == n]}
        for n in range(IMAGES)
    ]
    labels = [{"file_name": f"{n}.jpg", "bbox": [x, y, x + w, y + h]} for n, _, (x, y, w, h) in OBJECTS]
    message = refusal(de.evaluate, write("gt.json", labels), write("pred.jsonl", found))
    assert "gt.json fits far better with its boxes read as xyxy" in message


def test_the_probe_takes_at_most_200_images(evaluate):
    truth = {str(n): [box(30, 10, 50, 20)] for n in range(500)}
    message = refusal(evaluate, truth, {name: [box(10, 30, 20, 50)] for name in truth})
    assert f"of {MOST_IMAGES} objects tried" in message and MOST_IMAGES == 200


def test_a_shape_that_only_strays_over_the_border_is_not_far_outside(evaluate):
    def is_warned(shape):
        return warned(
            evaluate([{"image": "a", "width": 100, "height": 100, "objects": [shape]}], {"a": []}), "far outside"
        )

    shapes = box(-30, 0, 50, 50), box(95, 0, 108, 9), box(90, 0, 150, 9), box(0, -40, 9, -20)
    assert list(map(is_warned, shapes)) == [False, False, True, True]


def test_duplicated_labels_still_count(evaluate):
    twice = {"a": [box(label="x"), {"xywh": [0, 0, 10, 10], "label": "x"}], "b": [box(label="x"), box(label="y")]}
    result = evaluate(twice, {"a": [box(label="x")] * 3})
    assert counts(result) == (2, 1, 2)
    assert [text[:42] for text in result.warnings if "duplicated" in text] == [
        "1 shape of the truth (in 'a') is duplicate"
    ]


def test_a_class_typed_in_two_ways_is_refused_and_a_space_that_does_not_break_pairs(evaluate):
    truth = {"a b": [box(label=name) for name in ("Dog", "dog", "A", "a")]}
    found = {"a\u00a0b": [box(label="dog")] * 2}
    assert says(refusal(evaluate, truth, found), "count apart: 'Dog', 'dog'.", "--class-map")
    assert counts(evaluate(truth, found, as_written=True)) == (1, 1, 3)
    assert counts(evaluate(truth, found, class_map={"Dog": "dog"})) == (2, 0, 2)


def test_yolo_predictions_that_were_appended_twice(truth, rows):
    found = rows(lambda label, *xywh: (label, *centred(*xywh), 0.99))
    (found / "3.txt").write_text(((found / "3.txt").read_text() + "\n") * 2)
    with pytest.raises(de.InputError, match=r"3\.txt repeats its rows"):
        de.evaluate(truth, found)


def test_image_files_without_labels_or_of_another_size(evaluate, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "b.png", "stray.png"):
        Image.new("RGB", (20, 20)).save(tmp_path / "photos" / name)
    truth = [
        {"image": "a", "width": 40, "height": 40, "objects": [box()]},
        {"image": "b", "objects": [box(50, 0, 60, 9)]},
    ]
    result = evaluate(truth, {"a": [box()]}, images=tmp_path / "photos")
    assert result.inputs["images"] == 2
    assert warned(result, "no labels for 1 image", "stray.png") and warned(result, "another size", "'a'")
    assert warned(result, "far outside", "'b'")


def test_images_beside_the_labels_are_checked_too(write, tmp_path):
    folder = write("gt/a.xml", "<annotation><size><width>40</width><height>40</height></size></annotation>").parent
    Image.new("RGB", (20, 20)).save(folder / "a.png")
    assert warned(de.evaluate(folder, folder), "another size")

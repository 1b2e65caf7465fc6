"""The usual mix-ups get a warning with their cure, and clean input gets none."""

import numpy as np
import pytest
from PIL import Image

import detect_eval as de
from detect_eval.analysis import misreadings

from helpers import box, coco_record, coco_truth, counts, warned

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
    ("shape", "words"),
    [
        (lambda x, y, w, h: (x, y, x + w, y + h), ("predictions' boxes read as xyxy, not xywh", "Write them as xywh")),
        (lambda x, y, w, h: (x + w / 2, y + h / 2, w, h), ("far higher", "24 would be found")),
        (lambda x, y, w, h: (y, x, h, w), ("x and y swapped",)),
        (lambda x, y, w, h: (x / WIDTH, y / HEIGHT, w / WIDTH, h / HEIGHT), ("predictions", "look normalised")),
        (lambda x, y, w, h: (0.7, 0.7, 0.9, 0.9), ("predictions", "look normalised")),
        (lambda x, y, w, h: (4 * x, 4 * y, 4 * w, 4 * h), ("far outside the image", "resized")),
    ],
)
def test_boxes_that_were_misread(shape, words, truth, results):
    assert warned(de.evaluate(truth, results(shape)), *words)


def test_the_cure_for_plain_text_is_its_flag(truth, rows):
    found = rows(lambda label, x, y, w, h: (label, 0.9, x, y, x + w, y + h))
    assert warned(de.evaluate(truth, found, box_format="xywh"), "far higher", "Give --box-format xyxy.")
    assert de.evaluate(truth, found, box_format="xyxy").warnings == []


def test_the_cure_for_corners_in_yolo_rows_works(truth, rows, tmp_path):
    found = rows(lambda label, x, y, w, h: (label, x / WIDTH, y / HEIGHT, w / WIDTH, h / HEIGHT, 0.99))
    assert warned(de.evaluate(truth, found), "Give --pred-format yolo --box-format xywh.")
    cured = de.evaluate(truth, found, pred_format="yolo", box_format="xywh")
    assert (cured.tp, cured.warnings) == (len(OBJECTS), [])

    de.load(truth).save(tmp_path / "gt", "yolo")
    labels = (tmp_path / "gt/labels").rename(tmp_path / "bare")
    assert warned(de.evaluate(labels, found), "both sides", "fixed.csv --format yolo --box-format xywh")
    de.load(found, format="yolo", box_format="xywh").save(tmp_path / "fixed.csv")
    assert de.evaluate(labels, tmp_path / "fixed.csv").tp == len(OBJECTS)


def test_a_score_in_the_other_place(truth, rows):
    second = de.evaluate(truth, rows(lambda label, *xywh: (label, 0.9, *centred(*xywh))))
    assert warned(second, "score read as the second column", "--pred-format text --box-format cxcywh")
    last = de.evaluate(truth, rows(lambda label, *xywh: (label, *centred(*xywh), 0.9)), box_format="cxcywh")
    assert warned(last, "score read as the last column", "--pred-format yolo")


@pytest.mark.parametrize(("step", "way"), [(1, "lower"), (-1, "higher")])
def test_class_ids_moved_by_one(step, way, truth, results):
    for names in (None, list("_abcd")):
        result = de.evaluate(truth, results(step=step), pred_classes=names)
        assert warned(result, f"predictions' class ids one {way}", "24 would be found", "--pred-classes")


def test_class_ids_that_fit_only_if_moved_or_are_in_another_order(truth, results, rows):
    with pytest.raises(de.InputError, match="moved by one"):
        de.evaluate(truth, results(step=3))
    shuffled = rows(lambda label, *xywh: ([0, 4, 0][label], *centred(*xywh), 0.99))
    assert warned(de.evaluate(truth, shuffled), "classes ignored", "another order", "--pred-classes")


def test_a_truth_that_was_misread_is_named(write, rows):
    found = [
        {"image": str(n), "objects": [{"xywh": xywh} for image, _, xywh in OBJECTS if image == n]}
        for n in range(IMAGES)
    ]
    truth = rows(lambda label, x, y, w, h: (label, x, y, x + w, y + h))
    assert warned(de.evaluate(truth, write("pred.jsonl", found), box_format="xywh"), "the truth's boxes read as xyxy")


def test_the_probe_takes_at_most_200_images(evaluate):
    truth = {str(n): [box(30, 10, 50, 20)] for n in range(500)}
    result = evaluate(truth, {name: [box(10, 30, 20, 50)] for name in truth})
    assert warned(result, f"of {misreadings.MOST_IMAGES} objects tried") and misreadings.MOST_IMAGES == 200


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


def test_a_class_typed_in_two_ways_warns_and_a_space_that_does_not_break_pairs(evaluate):
    truth = {"a b": [box(label=name) for name in ("Dog", "dog", "A", "a")]}
    result = evaluate(truth, {"a\u00a0b": [box(label="dog")]})
    assert (counts(result), warned(result, "count apart: 'Dog', 'dog'.")) == ((1, 0, 3), True)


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

"""YOLO: its rows, its names, its folders, and what tells it from plain text."""

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, refusal, run, says, warned

BOX = "0 0.25 0.5 0.25 0.5"  # (25, 25, 75, 75) in an image of 200x100
SIZED = [{"image": "a.jpg", "width": 200, "height": 100, "objects": [box(25, 25, 75, 75, label="cat")]}]


@pytest.fixture
def photo(tmp_path):
    def photo(name, size=(200, 100), orientation=None):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif.update({0x0112: orientation} if orientation else {})
        Image.new("RGB", size).save(tmp_path / name, exif=exif)

    return photo


@pytest.mark.parametrize(
    ("row", "iou", "score", "read_as"),
    [
        (BOX, 1, None, "normalised boxes"),
        (f"{BOX} 0.9", 1, 0.9, "normalised boxes, score last"),
        (f"{BOX} 1", 1, 1, "normalised boxes, score last"),
        (f"{BOX} 0.9 1", 1, 0.9, "normalised boxes, score last, then a tracker's id"),
        (f"{BOX} 0.9 17", 1, 0.9, "normalised boxes, score last, then a tracker's id"),
        (f"{BOX} 17", 1, None, "normalised boxes, then a tracker's id"),
        (f"{BOX} .2 .4 2 0 0 0 .3 .6 2", 1, None, "normalised boxes, keypoints left out"),
        ("0 .125 .25 .375 .25 .125 .75", 0.5, None, "normalised outlines"),
        ("0 .125 .25 .375 .25 .125 .75 .8", 0.5, 0.8, "normalised outlines, score last"),
        ("0 .25 .25 .375 .5 .25 .75 .125 .5", 0.5, None, "normalised quads"),
        ("0 .25 .25 .375 .5 .25 .75 .125 .5 .7", 0.5, 0.7, "normalised quads, score last"),
    ],
)
def test_each_kind_of_row(row, iou, score, read_as, write):
    result = de.evaluate(write("gt.jsonl", SIZED), write("pred/a.txt", row).parent, pred_classes=["cat"])
    assert result.sweep.f1_auc == pytest.approx(iou)
    np.testing.assert_equal(result.matches.predictions["score"], [np.nan if score is None else score])
    assert ", ".join(result.inputs["pred"]["read_as"]) == read_as


def test_keypoints_without_visibility_may_have_their_shape_stated(write):
    truth, found = write("gt.jsonl", SIZED), write("pred/a.txt", "0 .25 .5 .25 .6 .15 .3 .35 .3 .25 .7 .9").parent
    write("pred/data.yaml", "kpt_shape: [3, 2]\nnames: [cat]")
    assert de.evaluate(truth, found).sweep.f1_auc == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (f"{BOX} 0.9", "odd count of numbers, unlike .*line 1"),
        ("0 0.25 0.5 0.25", "too short"),
        ("0 50 50 20 20", "has 50, but .*normalised"),
        ("0 0.25 0.5 -0.25 0.5", "negative width"),
        ("0.5 0.25 0.5 0.25 0.5", "class is '0.5'"),
        ("0 0.25 nan 0.25 0.5", "'nan'"),
    ],
)
def test_a_bad_row_is_named(row, words, write):
    with pytest.raises(de.InputError, match=rf"a\.txt, line 3: .*{words}"):
        de.load(write("gt/a.txt", f"{BOX}\n{BOX}\n{row}").parent)


@pytest.mark.parametrize(
    ("name", "content", "given"),
    [
        ("set/data.yaml", "nc: 2\nnames: ['no', cat]", "set"),
        ("set/data.yaml", "names:\n  1: cat\n  0: no\n", "set/labels/val"),
        ("set/pets.YML", "names:\n- no\n- cat\n", "set/labels"),
        ("set/labels/val/classes.txt", "no\r\ncat\r\n", "set/labels/val"),
        ("set/obj.names", "no\ncat", "set"),
    ],
)
def test_names_are_found_with_the_labels(name, content, given, write, tmp_path):
    write("set/labels/val/a.txt", "1 .5 .5 .1 .1")
    write("set/args.yaml", "name: predict\nodd: !!python/object:a.B {}")
    write(name, content)
    loaded = de.load(tmp_path / given)
    assert (sorted(loaded.classes), loaded.label.tolist(), loaded.warnings) == (["cat", "no"], ["cat"], [])


def test_names_are_found_above_a_split_but_not_above_any_folder(write, tmp_path):
    write("data.yaml", "names: [cat]")
    for folder, names in (("valid", ["cat"]), ("predict", ["0"])):
        write(f"{folder}/labels/a.txt", BOX)
        assert de.load(tmp_path / folder).classes == de.load(tmp_path / folder / "labels").classes == names


def test_names_may_end_in_numbers(write):
    write("gt/classes.txt", "limit 30 50\nstop")
    assert de.load(write("gt/a.txt", BOX).parent).classes == ["limit 30 50", "stop"]


def test_names_that_fall_short_or_disagree(write, tmp_path):
    folder = write("gt/a.txt", "2 .5 .5 .1 .1").parent
    write("gt/classes.txt", "cat\ndog")
    with pytest.raises(de.InputError, match=r"classes\.txt has no name for the class id 2.*gt_classes="):
        de.evaluate(folder, folder)
    write("gt/data.yaml", "names: [dog, cat, owl]")
    with pytest.raises(de.InputError, match="name the classes differently"):
        de.load(folder)
    assert de.load(folder, classes=tmp_path / "gt/data.yaml").label.tolist() == ["owl"]
    assert de.evaluate(folder, folder, gt_classes=list("xyz"), pred_classes=list("xyz")).classes["z"].tp == 1
    with pytest.raises(de.InputError, match="labels/val"):
        de.load(tmp_path / "gt/data.yaml")


def test_the_sides_may_order_their_classes_differently(write, tmp_path):
    for side, names, index in (("gt", "cat\ndog", 0), ("pred", "dog\ncat", 1)):
        write(f"{side}/classes.txt", names)
        write(f"{side}/a.txt", f"{index} .5 .5 .1 .1")
    assert de.evaluate(tmp_path / "gt", tmp_path / "pred").classes["cat"].tp == 1


@pytest.mark.parametrize(
    ("labels", "images", "given"),
    [
        ("labels/val", "images/val", ""),
        ("labels/val", "images/val", "labels/val"),
        ("v/labels", "v/images", "v/labels"),
        ("", "", ""),
    ],
)
def test_the_images_give_sizes_and_backgrounds(labels, images, given, write, photo, tmp_path):
    write(f"set/{labels}/a.txt", BOX)
    for name in (f"set/{images}/a.JPG", f"set/{images}/b.png", "set/plots/labels.png"):
        photo(name)
    found = write("pred.jsonl", [{"image": name, "objects": [box(25, 25, 75, 75)]} for name in ("a.JPG", "b.png")])
    result = de.evaluate(tmp_path / "set" / given, found)
    assert (counts(result), result.inputs["images"]) == ((1, 1, 0), 2)
    assert warned(result, "no label file for 1 image", "b.png")
    with pytest.raises(de.InputError, match="unknown_images="):
        de.evaluate(
            tmp_path / "set" / given, write("more.jsonl", [{"image": name, "objects": [box()]} for name in "az"])
        )


def test_a_darknet_list_names_the_images(write, tmp_path):
    write("gt/obj_train_data/a.txt", BOX)
    write("gt/obj_train_data/train.txt", BOX)
    write("gt/train.txt", "".join(f"data\\obj_train_data\\{name}.jpg\n" for name in ("a", "b", "train")))
    assert sorted(name[20:] for name in de.load(tmp_path / "gt").images) == ["a.jpg", "b.jpg", "train.jpg"]


def test_several_splits_count_only_if_the_predictions_are_of_each(write, tmp_path):
    for split in ("train", "valid"):
        write(f"set/{split}/labels/{split}_1.txt", BOX)
    found = write("pred/valid_1.txt", BOX).parent
    assert says(refusal(de.evaluate, tmp_path / "set", found), "'val' alone", "'train'")
    assert de.evaluate(tmp_path / "set", found, missing_images="miss").recall == 0.5
    write("pred/train_1.txt", BOX)
    assert de.evaluate(tmp_path / "set", found).recall == 1


def test_sizes_are_those_after_exif_rotation_unless_a_side_states_them(write, photo, tmp_path):
    write("gt/a.txt", BOX)
    photo("gt/a.jpg", (100, 200), orientation=6)
    result = de.evaluate(tmp_path / "gt", write("pred.jsonl", [{"image": "a", "objects": [box(25, 25, 75, 75)]}]))
    assert (result.sweep.f1_auc, warned(result, "EXIF")) == (1, True)
    halved = [{"image": "a", "width": 100, "height": 50, "objects": [box(12.5, 12.5, 37.5, 37.5)]}]
    result = de.evaluate(tmp_path / "gt", write("pred.jsonl", halved))
    assert (result.sweep.f1_auc, warned(result, "another size")) == (1, True)


@pytest.mark.parametrize(("box_format", "numbers"), [("xyxy", "25 25 75 75"), ("xywh", "25 25 50 50")])
def test_the_box_format_goes_to_the_side_that_needs_it(box_format, numbers, write, photo, tmp_path):
    photo("photos/a.jpg")
    sides = write("yolo/a.txt", BOX).parent, write("text/a.txt", f"0 .9 {numbers}").parent
    for order in (sides, sides[::-1]):
        options = {"box_format": box_format, "images": tmp_path / "photos", "as_written": order != sides}
        assert de.evaluate(*order, **options).sweep.f1_auc == 1
    runs = de.compare(sides[0], sides[1], sides[1], box_format=box_format, images=tmp_path / "photos")
    assert [result.tp for result in runs.runs.values()] == [1, 1]


def test_flags_say_where_the_score_is(write):
    truth = write("gt.json", coco_truth([coco_record(category_id=0)], categories=[{"id": 0, "name": "a"}]))
    second, last = write("1/a.txt", "0 .99 .05 .05 .1 .1").parent, write("2/a.txt", "0 .05 .05 .1 .1 .99").parent
    assert (de.evaluate(truth, last).warnings, de.evaluate(truth, second, box_format="cxcywh").warnings) == ([], [])
    assert de.evaluate(truth, last, box_format="cxcywh", pred_format="yolo").tp == 1
    assert "read as: normalised cxcywh, score second" in run("eval", truth, second, "--box-format", "cxcywh").output


def test_a_folder_left_empty_means_no_predictions_once_its_format_is_named(write, tmp_path):
    (tmp_path / "labels").mkdir()
    with pytest.raises(de.InputError, match="pred_format="):
        de.evaluate(write("gt.jsonl", SIZED), tmp_path / "labels")
    assert counts(de.evaluate(tmp_path / "gt.jsonl", tmp_path / "labels", pred_format="yolo")) == (0, 0, 1)


def test_a_data_yaml_with_carriage_returns_alone_is_heeded(write):
    write("side/data.yaml", b"# poses\rkpt_shape: [2, 2]\rnames:\r  0: cat\r")
    loaded = de.load(write("side/a.txt", "0 0.5 0.5 0.5 0.25 0.4 0.4 0.6 0.6\n").parent)
    assert (loaded.label.tolist(), loaded.xyxy.tolist()) == (["cat"], [[0.25, 0.375, 0.75, 0.625]])

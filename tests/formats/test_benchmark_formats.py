"""The text formats of benchmarks: DOTA, ICDAR, KITTI, FDDB, WIDER FACE, VOC's results and OpenCV's list."""

import gzip
import io
import math
import sys

import numpy as np
import pytest

import detect_eval as de

from helpers import box, counts, python, run

QUAD = "0 0 10 0 10 10 0 10"
AT_COMMAS = QUAD.replace(" ", ",")
KITTI = "{} 0 0 -1 {} 1 1 1 0 0 0 0"


def test_dota_headers_difficulties_and_empty_results(write, tmp_path):
    write("gt/a.txt", f"imagesource:x\ngsd: 0.1\n{QUAD} small vehicle\n20 0 30 0 30 9 20 9 ship 1\n{QUAD} ship 2")
    write("gt/b.txt", "imagesource:x\ngsd:null")
    write("pred/Task1_ship.txt", "")
    result = de.evaluate(tmp_path / "gt", tmp_path / "pred")
    assert (counts(result), result.inputs["gt"]["ignored"], result.inputs["images"]) == ((0, 0, 1), 2, 2)
    write("pred/Task1_small-vehicle.txt", f"a 0.5 {QUAD}")
    assert counts(de.evaluate(tmp_path / "gt", tmp_path / "pred")) == (1, 0, 0)
    assert de.load(write("c.txt", f"{QUAD} ship 0.5\n{QUAD} ship 1")).score.tolist() == [0.5, 1]


def test_voc_results_take_their_class_from_the_file_name(write, tmp_path):
    write("pred/comp4_9f-3a_det_val_traffic_light.txt", "000001 .5 1 2 3 4")
    write("other/dog.txt", "000001 .5 1 2 3 4")
    for folder, options, label in (("pred", {}, "traffic_light"), ("other", {"format": "voc"}, "dog")):
        loaded = de.load(tmp_path / folder, **options)
        assert (loaded.images, loaded.classes, loaded.xyxy.tolist()) == (["000001"], [label], [[1, 2, 3, 4]])
    with pytest.raises(de.InputError, match='format="voc"'):
        de.load(tmp_path / "other")


def test_icdar_text_is_no_class_and_may_hold_anything(write, tmp_path):
    texts = ["1,000 of 2 3 4 5; #6", "2015", "###"]
    write(
        "gt/gt_img_1.txt",
        "".join(f"{x},0,{x + 9},0,{x + 9},9,{x},9,{t}\n" for x, t in zip((0, 20, 40), texts, strict=True)),
    )
    write("pred/res_img_1.txt", "0,0,9,0,9,9,0,9\n41,1,44,1,44,4,41,4")
    truth = de.load(tmp_path / "gt")
    assert (truth.images, truth.classes, truth.attributes["text"].tolist()) == (["img_1"], [], texts)
    assert counts(de.evaluate(truth, tmp_path / "pred")) == (1, 0, 1)
    assert math.isnan(de.load(write("gt_img_2.txt", f"{AT_COMMAS},0.5")).score[0])


def test_kitti_dont_care_covers_every_class(write, tmp_path):
    write("gt/0.txt", KITTI.format("Car", "0 0 9 9") + "\n" + KITTI.format("DontCare", "20 0 90 90"))
    write("pred/0.txt", KITTI.format("Car", "0 0 9 9") + " .9\n" + KITTI.format("Car", "30 5 40 9") + " .8")
    result = de.evaluate(tmp_path / "gt", tmp_path / "pred")
    assert (counts(result), list(result.classes), result.coco.ap) == ((1, 0, 0), ["Car"], pytest.approx(1))


def test_fddb_ellipses_turn_clockwise(write):
    truth = write("gt.txt", f"x/a\n1\n40 2 {math.pi / 4} 50 50  1\ny/a\n0\n")
    down, up = (de.evaluate(truth, write("pred.txt", f"x/a\n1\n50 {y} 30 30 -2")).sweep.f1_auc for y in (50, 20))
    assert (down > 10 * up, de.load(truth).images) == (True, ["x/a", "y/a"])
    whole = de.evaluate(truth, write("pred.txt", "x/a\n1\n0 0 100 100 1"))
    assert whole.sweep.f1_auc == pytest.approx(math.pi * 80 / 100**2, abs=1e-6)


def test_wider_rows_of_zeros_and_invalid_faces(write, tmp_path):
    zeros = "0 " * 10
    truth = write("gt.txt", f"e/a.jpg\n0\n{zeros}\ne/b.jpg\n2\n0 0 9 9 2 0 0 0 1 0\n20 0 9 9 0 0 0 1 0 0\n")
    write("pred/e/a.txt", "a\n0\n")
    write("pred/e/b.txt", "b\n2\n0 0 9 9 .9\n20 0 9 9 .8")
    result = de.evaluate(truth, tmp_path / "pred")
    assert (counts(result), result.inputs["images"], result.warnings) == ((1, 0, 0), 2, [])
    assert de.load(truth).attributes["blur"].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", f"{QUAD} ship 0\n{QUAD} ship 3", "line 2: .*difficulty of 3"),
        ("a.txt", f"{QUAD} ship 0\n{QUAD}", "line 2: .*no class"),
        ("a.txt", f"{QUAD} ship 0\n{QUAD[2:]} ship 0", "line 2: .*'ship'"),
        ("Task1_a.txt", f"x .5 {QUAD}\nx {QUAD}", "line 2: .*too short"),
        ("comp4_det_test_a.txt", "x .5 1 2 3 4\nx .5 1 2 3 4 5", "line 2: .*a number too many"),
        ("gt_img_1.txt", f"{AT_COMMAS},a\n1,2,3,4,5,6,7", "line 2: .*too short"),
        ("a.txt", KITTI.format("Car", "0 0 9 9") + "\n" + KITTI.format("Car", "0 9 9"), "line 2: .*ends in 13 numbers"),
        ("a.txt", "x/a\n2\n1 2 3 4 5\nx/b\n0", "line 1: .*count of 2, and then 1 whole row"),
        ("a.txt", "x/a\n1\n1 2 3 4 5\n1 2 3 4 5\nx/b\n0", "line 4: .*a row too many"),
        ("a.txt", "x/a\n2\n1 2 3 4 5\n1 2 3 4", "line 4: .*has 4 numbers"),
        ("info.dat", "a.png 1 1 2 3 4\nb.png 2 1 2 3 4", "line 2: .*as many boxes"),
    ],
)
def test_a_bad_row_is_named(name, content, words, write):
    with pytest.raises(de.InputError, match=rf"{name}, {words}"):
        de.load(write(name, content))


def test_images_beside_any_labels_list_the_truth(write, tmp_path):
    write("gt/labelTxt/a.txt", f"{QUAD} ship 0")
    for name in ("images/a.png", "images/more/b.png", "preview/c.png"):
        write(f"gt/{name}", b"")
    assert de.load(tmp_path / "gt").images == ["images/a.png", "images/more/b.png"]
    assert de.load(tmp_path / "gt", side="pred").images == ["images/a.png"]


@pytest.mark.parametrize("stem", ["license_plate_1", "test", "train", "classes", "notes"])
def test_an_image_may_be_called_like_a_companion_file(stem, write):
    write("gt/a.txt", f"{QUAD} ship 0")
    assert (
        len(
            de.load(
                write(
                    f"gt/{stem}.txt", "imagesource:x\n" * (stem not in ("classes", "notes")) * 2 + f"{QUAD} ship 0"
                ).parent
            )
        )
        == 2
    )


@pytest.mark.parametrize(
    "title", ["[run 3] labels", "<draft>", "Test set 2024 05", "Table 1: x, y, w, h of each image"]
)
def test_odd_titles(title, write):
    loaded = de.load(write("gt/a.txt", f"{title}\n{QUAD} ship").parent)
    assert (loaded.images, loaded.classes, loaded.xyxy.tolist()) == (["a"], ["ship"], [[0, 0, 10, 10]])


def test_rows_that_start_like_a_comment_or_a_document_are_rows(write):
    assert de.load(write("info.dat", "a.jpg 0\n#1.jpg 1 1 2 3 4\n# b.jpg 1 1 2 3 4")).images == ["a.jpg", "#1.jpg"]
    assert de.load(write("gt/a.txt", "<unk> 1 2 3 4").parent, box_format="xyxy").classes == ["<unk>"]


def test_icdar_and_dota_without_their_usual_file_names(write):
    assert de.load(write("a.txt", f"{AT_COMMAS},Gate 1")).attributes["text"].tolist() == ["Gate 1"]
    assert de.load(write("ship.txt", f"P1 0.5 {QUAD}")).classes == ["ship"]


def test_a_damaged_gzip_file_is_named(write):
    with pytest.raises(de.InputError, match=r"a\.json\.gz is a damaged gzip"):
        de.load(write("a.json.gz", gzip.compress(b"[]")[:-3]))


def test_a_real_pipe_feeds_eval_and_classify(write):
    truth = write("gt.jsonl", [{"image": "a", "objects": [box()]}])
    done = python("-m", "detect_eval", "eval", truth, "-", "--box-format", "xywh", input="cat 0 0 10 10")
    assert "1 prediction (text: standard input)" in done.stdout
    done = python("-m", "detect_eval", "classify", "-", "--truth", "y", "--pred", "p", input="y;p\n1;1\n0;1")
    assert "2 examples" in done.stdout
    assert "Only one input can be -" in run("eval", "-", "-").output


def test_piped_rows_cannot_say_which_of_several_images_they_are_of(write, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{QUAD} ship 0"))
    with pytest.raises(de.InputError, match="Standard input has no name"):
        de.evaluate(write("gt.jsonl", [{"image": "a"}, {"image": "b"}]), "-")


def test_coco_as_other_tools_export_it(write):
    record = {"image_id": 1, "category_id": 0, "category_name": "cat", "bbox": [0, 0, 4, 4], "confidence": 0.5}
    loaded = de.load(write("a.jsonl", [record, record | {"attributes": {"rotation": 30.0}}]))
    assert (loaded.classes, loaded.xyxy[1, 2]) == (["cat"], pytest.approx(2 + np.sqrt(3) + 1))
    np.testing.assert_equal(loaded.score, [0.5, 0.5])

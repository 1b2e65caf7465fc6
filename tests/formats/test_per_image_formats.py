"""Pascal VOC XML and plain text: folders with one file an image."""

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, read_as, refusal, says, warned


def voc_object(name="bolt", corners=(0, 0, 10, 10), more=""):
    sides = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=False)
    )
    return f"<object>{more}<name>{name}</name><bndbox>{sides}</bndbox></object>"


def voc_file(*objects, name="a.jpg", size="<size><width>100</width><height>50</height><depth/></size>"):
    return f"<annotation><filename>{name}</filename>{size}{''.join(objects)}</annotation>"


def test_voc_objects_parts_and_flags(write, tmp_path):
    part = voc_object("head", (1, 1, 2, 2)).replace("object", "part")
    hard = voc_object("nut", (20.5, 0, 30, 10), "<difficult>1</difficult><pose>Left</pose>")
    write("gt/a.xml", voc_file(voc_object(more=part), hard))
    write("gt/b.XML", voc_file(name="", size="").upper())
    truth = de.load(tmp_path / "gt")
    assert (truth.images, truth.label.tolist()) == (["a.jpg", "b"], ["bolt", "nut"])
    assert truth.xyxy.tolist() == [[0, 0, 10, 10], [20.5, 0, 30, 10]]
    assert truth.attributes["pose"].tolist() == [None, "Left"]

    write("pred/a.xml", voc_file(voc_object(more="<confidence>.5</confidence>")))
    result = de.evaluate(truth, tmp_path / "pred")
    assert (counts(result), result.voc.map, result.inputs["gt"]["ignored"]) == ((1, 0, 0), 1, 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (voc_object(corners=(10, 0, 5, 10)), "negative width"),
        (voc_object(corners=(0, 0, 10)), "'ymax' is missing"),
        (voc_object(corners=(0, 0, "ten", 10)), "'ten'"),
        (voc_object(more="<difficult>maybe</difficult>"), "difficult is 'maybe'"),
        ("<object><name>bolt</name></object>", "one <bndbox>"),
    ],
)
def test_a_bad_voc_object_is_named(content, words, write):
    with pytest.raises(de.InputError, match=rf"a\.xml, object 2: .*{words}"):
        de.load(write("a.xml", voc_file(voc_object(), content)))


def test_voc_objects_in_a_wrapper_are_not_passed_over(write):
    with pytest.raises(de.InputError, match="inside <objects>"):
        de.load(write("a.xml", voc_file(f"<objects>{voc_object()}</objects>")))


def test_voc_files_that_were_renamed_pair_by_either_name(write, tmp_path):
    write("gt/new.xml", voc_file(voc_object(), name="old.jpg"))
    for name, is_second in (("old.png", False), ("new.png", True)):
        result = de.evaluate(tmp_path / "gt", write("pred.jsonl", [{"image": name, "objects": [box()]}]))
        assert (result.tp, "second name" in read_as(result, "pred")) == (1, is_second)
    write("gt/other.xml", voc_file(name="old.jpg"))
    assert de.load(tmp_path / "gt").images == ["new", "other"]
    assert "ambiguous" in refusal(
        de.evaluate, tmp_path / "gt", write("pred.jsonl", [{"image": "old.jpg", "objects": []}])
    )


def test_voc_images_of_one_name_in_two_folders_and_a_rotation_from_cvat(write, tmp_path):
    turn = "<attributes><attribute><name>rotation</name><value>45.0</value></attribute></attributes>"
    write("gt/cam1/a.xml", voc_file(voc_object(more=turn)))
    write("gt/cam2/a.xml", voc_file())
    loaded = de.load(tmp_path / "gt")
    assert loaded.images == ["cam1/a.jpg", "cam2/a.jpg"]
    assert loaded.xyxy[0] == pytest.approx(5 + 50**0.5 * np.array([-1, -1, 1, 1]))


def test_a_header_that_names_the_corners_settles_plain_text(write):
    assert de.load(write("gt/a.txt", "class,xmin,ymin,xmax,ymax\ncat,1,2,3,4").parent).xyxy.tolist() == [[1, 2, 3, 4]]


ROWS = "traffic light .88 5 6.5 30 40\ncar -2 1 2 3 4\n"


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS.encode("utf-16"),
        ROWS.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
        ROWS.replace(" ", "\t"),
        ROWS.replace(" ", ","),
        ROWS.replace(" ", ", "),
        ROWS.replace(".", ","),
        ROWS.replace(" ", ";").replace(".", ","),
        ROWS.replace("traffic light", '"traffic light"').replace("30", "3.0E+01").replace("-", "−"),
        "Run 7\nlabel score x y w h\n# first\n" + ROWS,
    ],
)
def test_text_as_people_save_it(content, write):
    found = de.load(write("a.TXT", content), box_format="xywh")
    assert (found.images, found.label.tolist(), found.score.tolist()) == (["a"], ["traffic light", "car"], [0.88, -2])
    assert found.xyxy.tolist() == [[5, 6.5, 35, 46.5], [1, 2, 4, 6]]


@pytest.mark.parametrize(
    ("box_format", "numbers"),
    [
        ("xyxy", "10 20 50 30"),
        ("xywh", "10 20 40 10"),
        ("cxcywh", "30 25 40 10"),
        ("cxcywh", ".3 .5 .4 .2"),
        ("xyxy", ".1 .4 .5 .6"),
    ],
)
def test_each_box_format_with_class_ids(box_format, numbers, write, tmp_path):
    truth = write("gt/a.xml", voc_file(voc_object("nut", (10, 20, 50, 30))))
    write("pred/a.txt", f"1.0 0.01 {numbers}")
    result = de.evaluate(truth, tmp_path / "pred", box_format=box_format, pred_classes=["bolt", "nut"])
    assert (result.sweep.f1_auc, result.coco.ap_small, result.warnings) == (pytest.approx(1), pytest.approx(1), [])


@pytest.mark.parametrize(
    ("content", "box_format", "words"),
    [
        ("car 1 2 3 4", None, "line 1: .*box_format="),
        ("car 1 2 3 4\ncar 5 5 3 9", "xyxy", "line 2: .*negative width"),
        ("car .9 1 2 3 4\n\ncar .9 1 2 3", "xywh", "line 3: .*ends in 4 numbers.*line 1 ends in 5"),
        ("car 1 2 3 4\ncar .9 1 2 3 4", "xywh", "line 2: .*ends in 5 numbers"),
        ("car 1 2\ncar 1 2 3 4", "xywh", "line 1: .*ends in 2 numbers"),
        ("car\ncar 1 2 3 4", "xywh", "line 1: .*ends in 0 numbers"),
        ("car .9 1", "xywh", "line 1: .*ends in 2 numbers"),
        ("car .5 .5 .1 .1\n" * 2 + "car .5 .5 1.6 .1", "cxcywh", "line 3: .*too large"),
        ("0 1 2 3 4 5 6 7 8", "xywh", "line 1: .*ends in 8 numbers"),
        ("car 1 2 3 4\ncar 1 2 nan 4", "xywh", "line 2: .*'nan'"),
    ],
)
def test_a_bad_row_is_named(content, box_format, words, write, tmp_path):
    write("pred/a.txt", content)
    with pytest.raises(de.InputError, match=rf"a\.txt, {words}"):
        de.load(tmp_path / "pred", box_format=box_format)


@pytest.mark.parametrize("row", ["bolt 5 5 20 20 1.0", "bolt 5 5 20 20 3.7"])
def test_a_score_in_the_last_place_is_refused(row, write):
    with pytest.raises(de.InputError, match=r"a\.txt, line 1 .*score last"):
        de.load(write("a.txt", row), box_format="xywh")
    assert de.load(write("a.txt", row), box_format="xywh", format="text").score.tolist() == [5]


def test_empty_missing_and_stray_text_files(write, tmp_path):
    files = {"gt/a": "x 0 0 9 9\nx 20 0 29 9 difficult", "gt/b": "", "gt/c": "x 0 0 9 9", "gt/to do": "x\n"}
    for name, content in (files | {"pred/a": "x 1 0 0 9 9", "pred/b": "x 1 0 0 9 9", "pred/d": "x 1 0 0 9 9"}).items():
        write(f"{name}.txt", content)
    assert "to do.txt" in refusal(de.evaluate, tmp_path / "gt", tmp_path / "pred", box_format="xyxy")
    options = {"box_format": "xyxy", "gt_format": "text"}
    result = de.evaluate(tmp_path / "gt", tmp_path / "pred", **options)
    assert (counts(result), result.inputs["images"]) == ((1, 2, 1), 4)
    assert says(read_as(result, "gt"), "left out", "to do.txt") and warned(result, "background")
    write("none/a.txt", "\n")
    assert de.evaluate(tmp_path / "gt", tmp_path / "none", missing_images="miss", **options).voc.map == 0


def test_notes_beside_other_labels_are_passed_over_and_rows_are_not(write, tmp_path):
    write("gt/a.xml", voc_file(voc_object()))
    for name, content in {"empty": "", "notes": "[draft] 3 of 4", "old": b"caf\xe9"}.items():
        write(f"gt/{name}.txt", content)
    assert de.load(tmp_path / "gt").images == ["a.jpg"]
    write("gt/b.txt", "bolt 1 2 3 4")
    with pytest.raises(de.InputError, match="mixes formats"):
        de.load(tmp_path / "gt")


def test_digits_among_names_are_names(write):
    sides = write("gt/a.txt", "A 0 0 9 9\n7 0 0 9 9"), write("pred/a.txt", "B 0 0 9 9\n1 0 0 9 9\n7 0 0 9 9")
    assert counts(de.evaluate(*sides, box_format="xyxy")) == (1, 2, 1)


def test_normalised_coordinates_without_sizes(write, tmp_path):
    truth, found = write("gt/a.txt", "x .5 .5 .4 .4"), write("pred/a.txt", "x .9 .5 .5 .4 .1")
    as_written = de.evaluate(truth, found, box_format="cxcywh", iou=0.3)
    assert (as_written.sweep.f1_auc, as_written.voc.map, as_written.coco.ap) == (pytest.approx(0.25), 0, 0)
    assert np.isnan(as_written.coco.ap_small)

    in_pixels = write("gt.json", coco_truth([coco_record(bbox=[60, 45, 80, 10])], [{"id": 1, "file_name": "a.jpg"}]))
    with pytest.raises(de.InputError, match=r"normalised.*images="):
        de.evaluate(in_pixels, found, box_format="cxcywh")
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")
    measured = de.evaluate(in_pixels, found, box_format="cxcywh", images=tmp_path, class_agnostic=True)
    assert measured.sweep.f1_auc == pytest.approx(1)

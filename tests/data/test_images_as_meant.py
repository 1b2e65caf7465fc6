"""Which images are the same, which were never run, and what units their numbers have."""

import warnings

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import FOUND, TRUTH, box, coco_record, coco_truth, counts, native, read_as, refusal, run, says

HERE, THERE = [100, 120, 140, 180], [300, 200, 380, 240]


def voc(name, corners):
    sides = "".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))
    shape = f"<object><name>cat</name><difficult>Unspecified</difficult><bndbox>{sides}</bndbox></object>"
    return f"<annotation><filename>{name}</filename>{shape}</annotation>"


@pytest.mark.parametrize(
    "name", ["5f3a9c1e-pen", "images/5f3a9c1e__pen.jpg", "..\\media\\upload\\4\\12345678-pen.jpg", "/a/b/pen.png"]
)
def test_names_of_the_same_image(name, evaluate):
    assert evaluate({name: [box()]}, {"val/pen.jpg": [box()]}).tp == 1
    assert evaluate({"pen.jpg": [box()]}, {name: [box()]}).tp == 1


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("val/0001.jpg", "train/0001.jpg"),
        ("data/valid/images/1.jpg", "/mnt/train2017/images/1.jpg"),
        ("cam1/0001.jpg", "cam2/0001.jpg"),
        ("hall.mp4/7", "yard.mp4/7"),
        ("20240101-0001.jpg", "0001.jpg"),
        ("5f3a9c1e-pen.jpg", "77aa9c1e-pen.jpg"),
    ],
)
def test_names_of_different_images(ours, theirs, evaluate):
    assert says(refusal(evaluate, {ours: [box()]}, {theirs: [box()]}), "shares no image", "--image-map")
    assert evaluate({ours: [box()]}, {theirs: [box()]}, image_map={theirs: ours}).tp == 1


def test_a_folder_that_the_other_side_has_for_other_images_is_another(evaluate):
    truth, found = {"day/1.jpg": [box()], "night/2.jpg": [box()]}, {"night/1.jpg": [box()], "night/2.jpg": [box()]}
    assert counts(evaluate(truth, found, unknown_images="background")) == (1, 1, 1)


def test_two_uploads_of_one_name_are_ambiguous(evaluate):
    assert "ambiguous" in refusal(evaluate, {"5f3a9c1e-a.jpg": [], "77aa9c1e-a.jpg": []}, {"a.jpg": [box()]})


def test_an_image_map_works_either_way_and_for_a_swap(evaluate):
    truth = {"a.jpg": [box(*HERE)], "b.jpg": [box(*THERE)]}
    assert (
        evaluate(truth, {"b": [box(*HERE)], "a": [box(*THERE)]}, image_map={"a.jpg": "b.jpg", "b.jpg": "a.jpg"}).f1 == 1
    )
    assert evaluate(truth, {"x.jpg": [box(*HERE)], "b.jpg": []}, image_map={"a.jpg": "x.jpg"}).tp == 1
    assert "--image-map names no image" in refusal(evaluate, truth, truth, image_map={"x": "y"})


def test_stale_names_give_way_to_the_files_and_the_images_beside_them(write, tmp_path):
    found = write("pred.jsonl", native({"1.jpg": [box(*HERE)], "2.jpg": [box(*THERE)]}))
    for stated in (("frame.jpg", "frame.jpg"), ("1.jpg", "1.jpg"), ("1.jpg", "old.jpg"), ("2.jpg", "1.jpg")):
        for file, name, corners in zip("12", stated, (HERE, THERE), strict=True):
            write(f"gt/{file}.xml", voc(name, corners))
        if stated[0] != "2.jpg":
            assert de.evaluate(tmp_path / "gt", found).f1 == 1
    assert "--pair-by" in refusal(de.evaluate, tmp_path / "gt", found)
    assert [de.evaluate(tmp_path / "gt", found, pair_by=how).tp for how in ("id", "name")] == [2, 0]
    for file in "12":
        Image.new("L", (640, 480)).save(tmp_path / f"gt/{file}.jpg")
    assert de.evaluate(tmp_path / "gt", found).f1 == 1


def test_second_labels_of_one_image_are_no_other_image(write, tmp_path):
    write("gt/a.xml", voc("a.jpg", HERE))
    write("gt/a_v2.xml", voc("a.jpg", THERE))
    assert "twice" in refusal(de.load, tmp_path / "gt")


def test_ids_that_are_stems_in_another_order(write):
    images = [{"id": 1, "file_name": "0002.jpg"}, {"id": 2, "file_name": "0001.jpg"}]
    boxes = [100, 120, 40, 60], [300, 200, 80, 40]
    truth = write("gt.json", coco_truth([coco_record(image_id=k + 1, bbox=boxes[k]) for k in (0, 1)], images))
    found = write("pred.json", [coco_record(image_id=2 - k, bbox=boxes[k]) for k in (0, 1)])
    assert says(refusal(de.evaluate, truth, found), "pred.json", "'0001.jpg'", "--pair-by name")
    assert [de.evaluate(truth, found, pair_by=how).tp for how in ("name", "id")] == [2, 0]


@pytest.mark.parametrize(
    "header", ["video,frame", "Sequence,frame_id", "filename,frame_number", "clip_id,image", "source,frame"]
)
def test_a_frame_is_of_its_video(header, write):
    def side(name, *boxes):
        rows = [f"{video}.mp4,1,{str(corners)[1:-1]}" for video, corners in zip("ab", boxes, strict=False)]
        return write(name, "\n".join([f"{header},xmin,ymin,xmax,ymax", *rows]))

    truth = side("gt.csv", HERE, THERE)
    swapped = de.evaluate(truth, side("pred.csv", THERE, HERE))
    assert (counts(swapped), swapped.inputs["images"]) == ((0, 2, 2), 2)
    assert counts(de.evaluate(truth, side("pred.csv", HERE))) == (1, 0, 1)


def test_a_row_of_sums_is_no_video(write):
    assert "row of sums" in refusal(de.load, write("a.csv", "video,frame,x1,y1,x2,y2\na,1,0,0,9,9\nTotal,1,0,0,9,9"))


def test_json_sink_with_frames_and_without_any_image(write):
    record = dict(zip(("x_min", "y_min", "x_max", "y_max"), HERE, strict=True)) | {"class_id": "", "confidence": 0.5}
    truth = write("gt.jsonl", native({"000007.jpg": [box(*HERE)]}))
    assert de.evaluate(truth, write("pred.json", [record | {"frame_number": 7}])).coco.ap == pytest.approx(1)
    assert "custom_data" in refusal(de.evaluate, truth, write("pred.json", [record]))


def test_images_that_were_never_run(evaluate):
    stopped = {"a.jpg": FOUND["a.jpg"], "c.jpg": []}
    assert says(refusal(evaluate, TRUTH, stopped), "pred.jsonl", "'b.jpg'", "--missing-images miss")
    assert counts(evaluate(TRUTH, stopped, missing_images="miss")) == (2, 0, 2)
    skipped = evaluate(TRUTH, stopped, missing_images="skip")
    assert (counts(skipped), skipped.inputs["images"], skipped.presence.tn) == ((2, 0, 0), 2, 1)
    assert "no record of 1 image" in read_as(skipped, "pred")
    assert counts(evaluate(TRUTH, {"a.jpg": FOUND["a.jpg"]})) == (2, 0, 2)


def test_against_a_baseline_an_image_with_no_record_is_a_loss(gate):
    stopped = {"a.jpg": FOUND["a.jpg"], "c.jpg": []}
    assert gate(stopped, "--update").exit_code == gate(stopped, "--require=fp<=9", baseline=None).exit_code == 2
    gate(FOUND, "--update")
    done = gate(stopped)
    assert (done.exit_code, [lost["image"] for lost in done.report["lost"]]) == (1, ["b.jpg"])
    assert gate(stopped, "--missing-images=skip").exit_code == 2


def test_a_baseline_of_the_images_that_were_run(gate):
    stopped = {"b.jpg": FOUND["b.jpg"], "c.jpg": []}
    assert gate(stopped, "--missing-images=skip", "--update").exit_code == 0
    assert gate(stopped, "--missing-images=skip", "--tolerance=recall=0").exit_code == 0
    assert gate(stopped | {"b.jpg": []}, "--missing-images=skip").exit_code == 1


def test_what_detect_left_out_is_no_miss_unless_you_say_so(write, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "ab":
        Image.new("L", (20, 20)).save(tmp_path / f"photos/{name}.png")
    de.detect(lambda path: {"a": [box()]}[path.stem], tmp_path / "photos", tmp_path / "found.jsonl")
    truth = write("gt.jsonl", native({"a": [box()], "b": [box()]}))
    assert says(refusal(de.evaluate, truth, tmp_path / "found.jsonl"), "('b')", "--missing-images")


def test_predictions_that_are_mostly_of_other_images(write, tmp_path):
    write("gt/a.xml", voc("a.jpg", HERE))
    sides = tmp_path / "gt", write("pred.jsonl", native({f"{name}.jpg": [box(*HERE)] for name in "abc"}))
    assert says(refusal(de.evaluate, *sides), "lacks 2 of the 3 images", "--unknown-images")
    assert [de.evaluate(*sides, unknown_images=how).fp for how in ("background", "skip")] == [2, 0]


@pytest.mark.parametrize("files", [("train/a.xml", "valid/b.xml"), ("instances_train.json", "instances_val.json")])
def test_splits_that_only_the_label_files_tell(files, write, tmp_path):
    for file, name in zip(files, "ab", strict=True):
        document = coco_truth(images=[{"id": 1, "file_name": f"{name}.jpg"}])
        write(f"gt/{file}", voc(f"{name}.jpg", HERE) if file.endswith("xml") else document)
    found = write("pred.jsonl", native({"b.jpg": [box()]}))
    assert says(refusal(de.evaluate, tmp_path / "gt", found), "'val' alone", "'train'")


def test_two_runs_in_one_folder(write, tmp_path):
    for epoch in (1, 2):
        write(f"runs/epoch{epoch}.json", [coco_record(score=epoch)])
    sides = write("gt.json", coco_truth()), tmp_path / "runs"
    assert says(refusal(de.evaluate, *sides), "epoch1.json", "epoch2.json", "two runs")
    assert counts(de.evaluate(*sides, as_written=True)) == (1, 1, 0)


@pytest.mark.parametrize("times", [2, 3])
def test_a_run_that_was_appended_to_a_list(times, write):
    truth, once = write("gt.json", coco_truth()), [coco_record(score=0.9), coco_record(score=0.4)]
    sheet = "image,x,y,w,h,score\na.jpg,0,0,10,10,0.9\na.jpg,5,5,10,10,0.4\n"
    for found in (write("pred.jsonl", once * times), write("pred.csv", sheet * times)):
        assert f"same 2 records {times} times" in refusal(de.evaluate, truth, found)
    assert de.evaluate(truth, write("pred.json", once[:1] * 2 * times)).fp == 2 * times - 1


def test_the_labels_of_one_split_against_the_images_of_another(write):
    truth = write("labels/val/a.xml", voc("a.jpg", HERE)).parent
    found = [write(f"{split}.jsonl", native({f"images/{split}/a.jpg": [box(*HERE)]})) for split in ("train", "valid")]
    assert says(refusal(de.evaluate, truth, found[0]), "'val'", "images/train/a.jpg")
    assert de.evaluate(truth, found[1]).tp == 1


def test_predictions_that_state_another_size_than_the_file_or_the_truth(evaluate, write, tmp_path):
    Image.new("L", (640, 480)).save(tmp_path / "a.png")
    found = [{"image": "a", "width": 320, "height": 240, "objects": [box()]}]
    assert says(refusal(evaluate, {"a": [box()]}, found, images=tmp_path), "320x240", "640x480")
    sides = write("gt.json", coco_truth()), write("pred.json", [coco_record(image_width=50, image_height=50)])
    assert says(refusal(de.evaluate, *sides), "50x50", "100x100")


def test_sides_that_may_be_swapped(evaluate):
    sides = {"a": [box(score=0.9)]}, {"a": [box(), box(*HERE)]}
    assert "swapped" in refusal(evaluate, *sides)
    assert counts(evaluate(*sides, as_written=True)) == (1, 1, 0)


@pytest.mark.parametrize("sides", ["gt", "pred", "gt pred"])
def test_normalised_numbers_in_coco(sides, write, jit):
    def record(side):
        width, height = (640, 480) if side in sides else (1, 1)
        return coco_record(bbox=[100 / width, 120 / height, 40 / width, 60 / height], area=2400 / width / height)

    truth = coco_truth([record("gt")], [{"id": 1, "file_name": "a.jpg", "width": 640, "height": 480}])
    result = de.evaluate(write("gt.json", truth), write("pred.json", [record("pred") | {"score": 1}]), jit=jit)
    assert (result.sweep.f1_auc, result.coco.ap_medium) == pytest.approx((1, 1))
    assert [side for side in ("gt", "pred") if "normalised" in read_as(result, side)] == sides.split()


def test_normalised_numbers_need_a_size(evaluate, tmp_path):
    sides = {"a": [box(*HERE)]}, {"a": [box(*(np.array(HERE) / [640, 480, 640, 480]))]}
    assert says(refusal(evaluate, *sides), "pred.jsonl has normalised", "--images")
    Image.new("L", (640, 480)).save(tmp_path / "a.png")
    assert evaluate(*sides, images=tmp_path).tp == 1
    evaluator = de.Evaluator()
    evaluator.add("a", sides[0]["a"], sides[1]["a"], width=640, height=480)
    assert evaluator.result().tp == 1


def test_two_normalised_sides_without_sizes_gain_no_pixel(evaluate):
    assert evaluate({"a": [box(0.1, 0.1, 0.2, 0.2)]}, {"a": [box(0.25, 0.1, 0.35, 0.2, score=1)]}).voc.map == 0


def test_yolos_outlines_are_boxes_for_a_model_of_boxes(write):
    truth = write("gt/a.txt", "0 .1 .1 .5 .1 .1 .5").parent
    boxes, outlines = (
        write("boxes/a.txt", "0 .3 .3 .4 .4 .9").parent,
        write("lines/a.txt", "0 .1 .1 .5 .1 .1 .5 .9").parent,
    )
    areas = [de.evaluate(truth, boxes, geometry=geometry).sweep.f1_auc for geometry in ("auto", "polygon")]
    assert areas == pytest.approx([1, 0.5])
    assert "--geometry" in refusal(de.compare, truth, boxes, outlines)


def test_cvats_rotation_turns_clockwise_about_the_centre(write):
    record = coco_record(bbox=[40, 45, 20, 10], attributes={"occluded": False, "rotation": 30})
    (ring,) = de.load(write("gt.json", coco_truth([record]))).outline(0)
    cos, sin = np.cos(np.pi / 6), 0.5
    assert ring[2] == pytest.approx([50 + 10 * cos - 5 * sin, 50 + 10 * sin + 5 * cos])
    record["attributes"]["rotation"] = "n/a"
    assert "rotation has 'n/a'" in refusal(de.load, write("gt.json", coco_truth([record])))


def test_cvats_brush_masks_are_crowds_only_if_you_say_so(write):
    mask = {"size": [100, 100], "counts": [5000, 100, 4900]}
    brush = coco_record(bbox=[50, 0, 1, 100], segmentation=mask, iscrowd=1, attributes={"occluded": False})
    sides = write("gt.json", coco_truth([coco_record(), brush])), write("pred.json", [coco_record()])
    assert says(refusal(de.evaluate, *sides), "gt.json", "--crowd objects")
    assert [de.evaluate(*sides, crowd=crowd).fn for crowd in ("objects", "regions")] == [1, 0]
    assert de.evaluate(de.load(sides[0], as_written=True), sides[1], crowd="objects").fn == 1
    assert run("convert", sides[0], "-", "--to", "csv").exit_code == 2


def test_on_a_large_set_the_warnings_on_shapes_are_raised_when_they_are_read(evaluate, monkeypatch):
    monkeypatch.setattr("detect_eval.api.result._RECORDS_AT_ONCE", 0)
    with pytest.warns(de.DetectEvalWarning, match="only in case") as first:
        result = evaluate({"a": [box(label="cat")] * 2}, {"a": [box(label="CAT")]})
    with pytest.warns(de.DetectEvalWarning, match="duplicated") as later:
        result.to_dict()
        assert len(result.warnings) == 2
    assert (len(first), len(later)) == (1, 1)


def test_python_raises_each_warning_once(write):
    shapes = [{"label": "cat", "shape_type": kind, "points": [[0, 0], [9, 9]]} for kind in ("rectangle", "line")]
    truth, found = write("a.json", {"imagePath": "a.jpg", "shapes": shapes}), [box(label="CAT")]
    file = write("pred.jsonl", native({"a.jpg": found}))

    def raised(function):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            returned = function()
        assert {(each.category, each.filename) for each in caught} == {(de.DetectEvalWarning, __file__)}
        return sorted(str(each.message) for each in caught), sorted(returned.warnings)

    def streamed():
        evaluator = de.Evaluator(truth)
        evaluator.add("a.jpg", found)
        return evaluator.result() and evaluator.result()

    for function in (
        lambda: de.evaluate(truth, file),
        lambda: de.evaluate(de.load(truth), file),
        lambda: de.gate(de.evaluate(truth, file), require="tp>=1"),
        lambda: de.compare(truth, file, file),
        streamed,
    ):
        said, listed = raised(function)
        assert (said, len(said) >= 2) == (listed, True)

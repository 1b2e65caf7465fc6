"""LVIS, Open Images and panoptic truths keep their protocols in memory, and through the writers."""

import json

import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import coco_record, coco_truth, refusal, says, taken

FAR = [50, 50, 10, 10]
# The best two predictions find nothing: one where the class is unchecked, and one where it is unfinished. The third
# is false. So the two finds have a precision of 2/3.
LVIS = coco_truth(
    [coco_record(id=k, image_id=k, area=100) for k in (1, 2)],
    [
        {"id": k, "file_name": f"{k}.jpg", "neg_category_ids": absent, "not_exhaustive_category_ids": unfinished}
        for k, absent, unfinished in ((1, [], [1]), (2, [2], []), (3, [], []), (4, [1], []))
    ],
    [{"id": 1, "name": "bolt", "frequency": "r"}, {"id": 2, "name": "nut", "frequency": "f"}],
)
FOUND = [coco_record(image_id=k, bbox=FAR, score=score) for k, score in ((3, 0.9), (1, 0.8), (4, 0.7))]
FOUND += [coco_record(image_id=k, score=0.5) for k in (1, 2)]


def of_image(image):
    return [record for record in FOUND if record["image_id"] == image]


def test_lvis_up_front_image_by_image_and_as_a_frame():
    truth, up_front, by_image = de.load(LVIS), de.Evaluator(LVIS), de.Evaluator()
    for image in range(1, 5):
        up_front.add(image, of_image(image))
        by_image.add(image, truth[f"{image}.jpg"], of_image(image))
    for result in (up_front.result(), by_image.result(), de.evaluate(truth.to_pandas(), FOUND)):
        assert result.to_dict()["lvis"]["ap_rare"] == pytest.approx(2 / 3)


def test_coco_keeps_the_fields_of_lvis_and_the_others_say_that_they_do_not(tmp_path):
    assert de.load(LVIS).save(tmp_path / "gt.json") == []
    written = json.loads((tmp_path / "gt.json").read_text())
    assert (written["images"], written["categories"]) == (LVIS["images"], LVIS["categories"])
    assert says(" ".join(de.load(LVIS).save(tmp_path / "gt.jsonl")), "lvis.*", "not exhaustive", "frequency")


def test_the_lists_of_lvis_follow_new_class_ids(tmp_path):
    de.load(LVIS, classes=["nut", "washer", "bolt"]).save(tmp_path / "gt.json")
    written = json.loads((tmp_path / "gt.json").read_text())
    ids = {own["name"]: own["id"] for own in written["categories"]}
    assert [image["neg_category_ids"] for image in written["images"]] == [[], [ids["nut"]], [], [ids["bolt"]]]
    assert [own.get("frequency") for own in written["categories"]] == ["f", None, "r"]


def test_open_images_with_an_image_that_only_its_labels_have(write, tmp_path):
    boxes = write("boxes.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/1,0.1,0.5,0.1,0.5,0\n")
    labels = write("labels.csv", "ImageID,LabelName,Confidence\na,/m/1,1\nb,/m/1,0\n")
    run = de.Evaluator(boxes, image_labels=labels, unknown_images="error")
    for name, score in (("a", 0.5), ("b", 0.9)):
        run.add(name, {"boxes": [[10, 10, 50, 50]], "scores": [score], "labels": ["/m/1"]}, width=100, height=100)
    assert run.result().to_dict()["open_images"]["map"] == 0.5
    assert says(" ".join(de.load(boxes).save(tmp_path / "out.csv")), "of Open Images", "image_labels=")


def test_a_panoptic_truth_keeps_its_void(tmp_path):
    """The find covers the object's two pixels and three of void, so its IoU is 1, and would be 0.4 without."""
    ids, segments = np.array([[1, 1, 0, 0, 0]]), [{"id": 1, "category_id": 1, "iscrowd": 0}]
    (tmp_path / "gt").mkdir()
    Image.fromarray((ids[..., None] * [1, 0, 0]).astype(np.uint8)).save(tmp_path / "gt/a.png")
    document = coco_truth(
        [{"image_id": 1, "file_name": "a.png", "segments_info": segments}],
        [{"id": 1, "file_name": "a.jpg"}],
        [{"id": 1, "name": "bolt", "isthing": 1}],
    )
    (tmp_path / "gt.json").write_text(json.dumps(document))
    truth, found = de.load(tmp_path / "gt.json"), {"segmentation": np.ones_like(ids), "segments_info": segments}
    up_front, by_image = de.Evaluator(tmp_path / "gt.json"), de.Evaluator()
    up_front.add(1, found)
    by_image.add(1, truth["a.jpg"], found)
    framed = de.evaluate(truth.to_pandas(), up_front.predictions, metrics="panoptic")
    for result in (up_front.result(), by_image.result(), framed):
        assert result.to_dict()["panoptic"]["things"]["pq"] == 1


def test_an_image_of_ids_becomes_masks():
    ids = np.array([[7, 7, 0], [2, 7, -1]], np.float32)
    segments = [{"id": 2, "label_id": 5, "score": 0.5}, {"id": 7, "label_id": 1, "score": 0.9}]
    found = taken({"segmentation": ids, "segments_info": segments})
    assert (found.area.tolist(), found.label.tolist(), found.score.tolist()) == ([1, 3], ["5", "1"], [0.5, 0.9])
    assert len(taken({"segmentation": ids * 0 - 1, "segments_info": []})) == 0
    assert says(refusal(taken, {"segmentation": ids, "segments_info": segments[:1]}), "id 7", "segments_info")

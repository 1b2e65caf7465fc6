"""``Detections`` as an array: selections, areas, pixels and non-maximum suppression."""

import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from PIL import Image

import detect_eval as de

from helpers import FOUND, TRUTH, box, coco_record, coco_truth, counts, native, refusal, rotated, says
from reference import assert_same_as, block, coco_files, packed, run_reference


@pytest.fixture
def load(write):
    return lambda side, name="found": de.load(write(f"{name}.jsonl", native(side)))


@pytest.fixture
def found(load):
    rows = [box(0, 0, 1 + k, 2, score=k / 10, label="ab"[k % 2], nth=k) for k in range(5)]
    return load({"in/a.jpg": rows[:2], "b.jpg": rows[2:], "c.jpg": []})


@pytest.mark.parametrize(
    "key", [3, -1, np.int32(0), slice(1, None, 2), slice(None, None, -1), [4, 0, 0, -2], [], range(2), np.arange(5) > 2]
)
def test_rows_as_numpy_takes_them(found, key):
    rows, part = np.atleast_1d(np.arange(5)[key]), found[key]
    assert (part.attributes["nth"].tolist(), part.area.tolist()) == (rows.tolist(), (2 + 2 * rows).tolist())
    assert (part.images, part.classes, len(pickle.loads(pickle.dumps(part)))) == (found.images, ["a", "b"], len(rows))


def test_masks_of_other_libraries(found):
    frame = found.to_pandas()
    for key in (frame.score > 0.25, frame.score.convert_dtypes() > 0.25, np.where(found.score > 0.25)):
        assert found[key].score.tolist() == [0.3, 0.4]


def test_images_by_name(found):
    assert [(len(found[key]), found[key].images) for key in ("in/a.jpg", "a", ["c.jpg", "b"], np.array(["c"]))] == [
        (2, ["in/a.jpg"]),
        (2, ["in/a.jpg"]),
        (3, ["b.jpg", "c.jpg"]),
        (0, ["c.jpg"]),
    ]
    assert ("c.jpg" in found, "d.jpg" in found, [row.label[0] for row in found]) == (True, False, list("ababa"))
    assert says(refusal(found.__getitem__, "bb.jpg"), "not among the images", "Did you mean 'b.jpg'?")


@pytest.mark.parametrize(
    ("key", "error"), [(5, IndexError), ([True], IndexError), (0.5, TypeError), ((0, 1), TypeError), (None, TypeError)]
)
def test_bad_keys(found, key, error):
    with pytest.raises(error):
        found[key]


@settings(max_examples=25)
@given(coco_files())
def test_a_filter_gives_the_figures_of_pycocotools_on_the_filtered_list(files):
    truth, results = files
    found, kept = de.load(results), [record for record in results if record["score"] >= 0.5]
    result = de.evaluate(truth, found[found.score >= 0.5], as_written=True)
    assert_same_as(run_reference(truth, kept), result.coco)
    assert result.matches.predictions["position"].tolist() == list(range(len(kept)))


def test_an_image_that_lost_its_rows_was_still_run():
    images = [{"id": number} for number in (1, 2, 3)]
    truth = coco_truth([coco_record(image_id=number) for number in (1, 2, 3)], images)
    found = de.load([coco_record(score=0.9), coco_record(image_id=2, category_id=77, score=0.1)])
    strong = found[found.score > 0.5]
    assert counts(de.evaluate(truth, strong)) == (1, 0, 2)
    assert counts(de.evaluate(truth, strong, missing_images="skip")) == (1, 0, 1)


def test_each_image_by_itself(load):
    truth, found, run = load(TRUTH, "truth"), load(FOUND), de.Evaluator()
    assert [counts(de.evaluate(truth[name], found[name])) for name in truth.images] == [(2, 0, 0), (1, 0, 1), (0, 1, 0)]
    for name in truth.images:
        run.add(name, truth[name], found[name])
    assert counts(run.result()) == (3, 1, 1)


def test_areas():
    records = [
        coco_record(area=7),
        coco_record(),
        coco_record(segmentation=[[0, 0, 4, 0, 0, 3]]),
        coco_record(bbox=[], segmentation=packed(block(1, 1, 3, 5))),
    ]
    assert de.load(records).area.tolist() == [7, 100, 6, 15]


def test_yolo_is_in_pixels_wherever_the_sizes_are_known(write, tmp_path):
    for folder in ("set/labels/val", "alone"):
        for name in "ab":
            write(f"{folder}/{name}.txt", "0 0.5 0.5 0.5 0.25\n")
    for name, size in (("set/images/val/a", (200, 80)), ("set/images/val/b", (40, 40)), ("few/a", (200, 80))):
        Image.new("L", size).save(write(f"{name}.png", b""))
    yaml = write("set/data.yaml", "val: images/val\nnames: [cat]\n")
    pixels, shares = [[50, 30, 150, 50], [10, 15, 30, 25]], [0.25, 0.375, 0.75, 0.625]
    alone = tmp_path / "alone"
    for loaded in (de.load(yaml), de.load(tmp_path / "set/labels/val"), de.load(alone, images=tmp_path / "set/images")):
        assert (loaded.xyxy.tolist(), loaded.area.tolist(), loaded["b"].xyxy.tolist()) == (
            pixels,
            [2000, 200],
            pixels[1:],
        )
        assert (loaded[1].outline(0)[0][0].tolist(), loaded.to_pandas().x2.tolist()) == ([10, 15], [150, 30])
    assert de.load(alone).xyxy.tolist() == [shares] * 2
    some = de.load(alone, images=tmp_path / "few")
    assert (some.xyxy.tolist(), "('b')" in some.warnings[0]) == ([pixels[0], shares], True)


def naive_nms(groups, scores, overlap, least):
    kept = []
    for row in sorted(range(len(scores)), key=lambda row: -scores[row]):
        if not any(groups[other] == groups[row] and overlap(row, other) > least for other in kept):
            kept.append(row)
    return sorted(kept)


@pytest.mark.parametrize("kind", ["box", "polygon", "mask"])
@pytest.mark.parametrize(("least", "class_agnostic"), [(0, False), (0.5, False), (0.3, True), (1, False)])
def test_nms_against_a_naive_twin(kind, least, class_agnostic):
    rng, count = np.random.default_rng(3), 160
    xywh = np.hstack([rng.integers(0, 9, (count, 2)), rng.integers(2, 11, (count, 2))]).tolist()
    images, labels, scores = (rng.integers(0, most, count).tolist() for most in (2, 2, 30))
    rings = [rotated(*own, rng.random() * (kind == "polygon")) + np.array(own[2:]) / 2 for own in xywh]
    shapes = list(map(shapely.Polygon, rings))
    drawn = {
        "box": lambda row: {"bbox": xywh[row]},
        "polygon": lambda row: {"segmentation": [rings[row].ravel()]},
        "mask": lambda row: {"segmentation": packed(block(*xywh[row]))},
    }[kind]
    records = [
        {"image_id": images[row], "category_id": labels[row], "score": scores[row], "row": row, **drawn(row)}
        for row in range(count)
    ]

    def overlap(a, b):
        return (shapes[a] & shapes[b]).area / (shapes[a] | shapes[b]).area

    groups = images if class_agnostic else list(zip(images, labels, strict=True))
    kept = de.load(records).nms(least, class_agnostic=class_agnostic).attributes["row"].tolist()
    assert kept == naive_nms(groups, scores, overlap, least)


def test_nms_of_a_pile_and_without_scores(load, found):
    pile = de.Detections.from_boxes(np.tile([0, 0, 9, 9], (100_000, 1)), "xyxy", scores=np.arange(100_000))
    assert (pile.nms().score.tolist(), len(found[:0].nms())) == ([99_999], 0)
    assert says(refusal(load(TRUTH).nms), "has no score", "nms")
    assert "from 0 to 1" in refusal(found.nms, 50)

"""A few rows say little about themselves. They are read rightly or refused, and never scored as something else."""

import numpy as np
import pytest

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, native, refusal, rotated, says


@pytest.fixture
def sides(write):
    def sides(truth, predictions, name="a.txt"):
        def text(rows):
            return "\n".join(row if isinstance(row, str) else " ".join(map(str, row)) for row in rows)

        return write(f"gt/{name}", text(truth)).parent, write(f"pred/{name}", text(predictions)).parent

    return sides


@pytest.mark.parametrize("objects", [1, 2, 3])
def test_tracked_rotated_boxes_are_no_poses(objects, sides):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        numbers = rng.uniform([0.3, 0.3, 0.05, 0.05, 0], [0.7, 0.7, 0.3, 0.3, 3], (objects, 5))
        quads = [[0, *rotated(*row).round(6).ravel().tolist()] for row in numbers]
        tracked = [[*quad, 0.87, track] for track, quad in enumerate(quads, start=1)]
        assert counts(de.evaluate(*sides(quads, tracked))) == (objects, 0, 0)


@pytest.mark.parametrize("corners", [5, 6, 8, 12])
def test_a_single_convex_outline_is_no_pose(corners, sides):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        turns = np.sort(rng.uniform(0, 2 * np.pi, corners))
        ring = rng.uniform(0.3, 0.7, 2) + rng.uniform(0.1, 0.3, 2) * np.stack([np.cos(turns), np.sin(turns)], axis=1)
        row = [0, *ring.round(6).ravel().tolist()]
        assert de.evaluate(*sides([row], [[*row, 0.9]])).tp == 1


def test_poses_of_one_keypoint_need_their_shape(sides, write):
    boxes = [[0, 0.2 + 0.15 * k, 0.7, 0.1, 0.25] for k in range(5)]
    given = sides(boxes, [[*row, row[1] + 0.02, 0.65, 0.93, 0.8] for row in boxes])
    assert says(refusal(de.evaluate, *given), "keypoints", "kpt_shape")
    assert de.evaluate(*given, pred_classes=write("model.yaml", "kpt_shape: [1, 3]\nnames: ['0']")).f1 == 1


def test_a_tracking_run_appended_to_a_plain_one(sides):
    rows = ["0 .3 .3 .2 .2 .91", "0 .7 .7 .2 .2 .8"]
    assert "repeats its rows" in refusal(
        de.evaluate, *sides(["0 .3 .3 .2 .2"], [*rows, f"{rows[0]} 1", f"{rows[1]} 2"])
    )


def test_a_segmenter_whose_only_mask_was_empty(sides):
    assert counts(de.evaluate(*sides(["0 .1 .1 .5 .1 .1 .5"], ["0"]), pred_format="yolo")) == (0, 0, 1)


def test_visdrone_results_that_count_from_0(sides):
    boxes = [f"{100 * k},100,40,60" for k in range(1, 5)]
    truth, found = (
        [f"{b},{score},{k + first},{end}" for k, b in enumerate(boxes)]
        for score, first, end in ((1, 2, "0,0"), (0.9, 1, "-1,-1"))
    )
    assert "--class-offset 1" in refusal(de.evaluate, *sides(truth, found))
    assert de.evaluate(*sides(truth, found), class_offset=1).f1 == 1
    assert "swapped" in refusal(de.evaluate, *sides(found, truth))


def test_sequences_that_are_swapped_or_without_finds(write):
    truth, found = write("gt.txt", "1,1,100,80,40,90,1,1,1.0"), write("res.txt", "1,1,100,80,40,90,0.9,-1,-1,-1")
    assert "swapped" in refusal(de.evaluate, found, truth)
    assert counts(de.evaluate(truth, write("res.txt", ""), pred_format="mot")) == (0, 0, 1)


def test_dota_with_commas_on_both_sides(sides):
    given = sides(["10,10,60,10,60,30,10,30,plane"], ["10,10,60,10,60,30,10,30,ship"])
    assert "--gt-format dota" in refusal(de.evaluate, *given)
    assert counts(de.evaluate(*given, gt_format="dota", pred_format="dota")) == (0, 1, 1)


def test_metres_against_degrees_of_no_stated_crs(write):
    def collection(x, y, **more):
        geometry = {"type": "Polygon", "coordinates": [[[x, y], [x + 1, y], [x, y + 1]]]}
        return {"type": "FeatureCollection", **more, "features": [{"type": "Feature", "geometry": geometry}]}

    utm = write("a.geojson", collection(500000, 4982950, crs={"type": "name", "properties": {"name": "EPSG:32633"}}))
    assert "crs" in refusal(de.evaluate, utm, write("b.geojson", collection(15, 45)))
    assert de.evaluate(utm, write("b.geojson", collection(500000, 4982950))).tp == 1


def test_a_backwards_rectangle_in_label_studios_other_exports(write, jit):
    found = write("pred.jsonl", [native({"a.jpg": [box(10, 20, 40, 60)]})[0] | {"width": 100, "height": 100}])
    images = [{"id": 1, "file_name": "images/5f3a9c1e-a.jpg"}]
    corners = "<bndbox><xmin>40</xmin><ymin>60</ymin><xmax>10</xmax><ymax>20</ymax></bndbox>"
    for truth in (
        write("result.json", coco_truth([coco_record(bbox=[40, 60, -30, -40])], images)),
        write("yolo/5f3a9c1e-a.txt", "0 .25 .4 -.3 -.4").parent,
        write("voc/5f3a9c1e-a.xml", f"<annotation><object>{corners}</object></annotation>").parent,
    ):
        assert de.evaluate(truth, found, jit=jit).sweep.f1_auc == pytest.approx(1)

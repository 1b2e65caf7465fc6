"""Dicts, lists and frames give the figures of files, and are left as they were."""

import contextlib
import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de

from helpers import FIXTURES, coco_record, coco_truth, counts, figures, refusal, says
from reference import THEIRS, assert_same_as, block, coco_files, indexed, packed, run_reference

ROWS = {"image": ["a.jpg", "b.jpg"], "label": ["cat", "dog"], "x1": [0, 5], "y1": [0, 5], "x2": [9, 25], "y2": [9, 25]}


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    return pytest.importorskip(request.param).DataFrame


def as_a_model_gives_it(record):
    changed = {"category_id": np.int64(record["category_id"]), "score": np.float64(record["score"])}
    if "bbox" in record:
        changed["bbox"] = np.array(record["bbox"])
    if mask := record.get("segmentation"):
        changed["segmentation"] = {"size": tuple(mask["size"]), "counts": mask["counts"].encode()}
    return record | changed


@settings(max_examples=20)
@given(st.data(), st.booleans())
def test_coco_in_memory_is_as_in_pycocotools(data, masks):
    truth, results = data.draw(coco_files(masks=masks))
    reference, options = run_reference(truth, results, "segm" if masks else "bbox"), {"as_written": True}
    options["geometry"] = "mask" if masks else "box"
    sides = truth, list(map(as_a_model_gives_it, results))
    before = pickle.dumps(sides)
    assert_same_as(reference, de.evaluate(*sides, **options).coco)
    assert pickle.dumps(sides) == before
    with contextlib.redirect_stdout(io.StringIO()):
        api = indexed(THEIRS, truth)
        loaded = api.loadRes(copy.deepcopy(results)) if results else []
    assert_same_as(reference, de.evaluate(api, loaded, **options).coco)
    assert_same_as(reference, de.evaluate(truth, pd.DataFrame(sides[1]), **options).coco)


@settings(max_examples=20)
@given(st.data(), st.booleans())
def test_coco_comes_back_from_pandas(data, masks):
    files, kind, geometry = data.draw(coco_files(masks=masks)), *(("segm", "mask") if masks else ("bbox", "box"))
    for record in () if masks else (*files[0]["annotations"], *files[1]):  # corners cannot keep a side's 17th digit
        record["bbox"] = np.round(record["bbox"], 4).tolist()
    frames = [de.load(side, as_written=True).to_pandas() for side in files]
    assert_same_as(run_reference(*files, kind), de.evaluate(*frames, geometry=geometry, as_written=True).coco)


@pytest.mark.parametrize("files", [("faces", "viola_jones_scored"), ("barcodes", "zxing")])
def test_the_fixtures_come_back_from_pandas(files):
    sides = [de.load(FIXTURES / files[0] / f"{name}.jsonl") for name in ("truth", files[1])]
    frames = [side.to_pandas() for side in sides]
    assert list(map(len, frames)) == list(map(len, sides))
    assert figures(de.evaluate(*frames)) == figures(de.evaluate(*sides))
    assert de.load(frames[1]).to_pandas().equals(frames[1])


def test_holes_and_attributes_come_back():
    ring = shapely.box(0, 0, 10, 10) - shapely.box(2, 2, 8, 8)
    attributes = {"type": "x", "area": "north", "text": " 007", "seen": True}
    back = de.load(de.Detections.from_polygons([ring], attributes=attributes).to_pandas())
    assert (back.area.tolist(), {key: own[0] for key, own in back.attributes.items()}) == ([64], attributes)


def test_a_bitmap_comes_back():
    assert de.load(de.Detections.from_masks([block(1, 2, 3, 4)]).to_pandas()).area.tolist() == [12]


def test_a_frame_of_other_images_gets_none_back():
    rows = de.load(FIXTURES / "faces/truth.jsonl").to_pandas()
    assert de.load(rows[rows.image == rows.image[0]]).images == [rows.image[0]]


def test_a_frame_is_read_as_its_csv(frame, write):
    columns = {"filename": ["a.jpg", "b.jpg", "c.jpg"], "class": ["cat", "=dog", None], "conf": [0.5, 0.25, None]}
    columns |= {"left": [0, 5.5, None], "top": [0, 5, None], "w": [9, 20, None], "h": [9, 20.0, float("nan")]}
    given, path = frame({key: [*own] for key, own in columns.items()}, **_lenient(frame)), write("found.csv", "")
    pd.DataFrame(columns).to_csv(path, index=False)
    assert figures(de.evaluate(frame(ROWS), given)) == figures(de.evaluate(frame(ROWS), path))
    assert (de.load(given).images, de.load(given).classes) == (columns["filename"], ["cat", "=dog"])


def _lenient(frame):
    return {} if frame is pd.DataFrame else {"strict": False}


def test_a_truth_of_texts_alone(frame):
    truth = frame({"image": ["a.jpg", "b.jpg", "c.jpg"], "barcode": ["00123", "PK-1007", None]})
    found = de.load(frame({"image": ["a.jpg", "b.jpg"], "text": ["00123", "PK-1001"], "score": [0.9, 0.8]}))
    for sides in ((truth, found), (de.load(truth).to_pandas(), found.to_pandas())):
        result = de.evaluate(*sides)
        assert (result.reading.read, result.inputs["images"], "x1" in result.to_pandas("matches")) == (1, 3, False)
        assert result.to_pandas("misreads")[["expected", "read"]].values.tolist() == [["PK-1007", "PK-1001"]]
    assert (np.isnan(found.area).all(), found.outline(0), result.plot().has_data()) == (True, [], True)
    assert ("no shape" in refusal(found.nms), "needs shapes" in refusal(result.plot, "sweep")) == (True, True)


def test_a_column_of_boxes(frame):
    columns = {"image": ["a.jpg"], "label": ["cat"], "bbox": [[1.0, 1.0, 9.0, 9.0]]}
    assert "--box-format" in refusal(de.load, frame(columns))
    assert de.load(frame(columns), box_format="xywh").xyxy.tolist() == [[1, 1, 10, 10]]
    assert counts(de.evaluate(frame(ROWS), frame(columns), box_format="xyxy")) == (1, 0, 1)
    results = frame([coco_record(bbox=[5, 5, 10, 10])])
    assert [de.load(results, box_format=own).xyxy[0, 2] for own in (None, "xyxy")] == [15, 10]


def test_an_index_of_images_and_no_rows(frame):
    assert counts(de.evaluate(pd.DataFrame(ROWS).set_index("image"), frame(ROWS)[:0])) == (0, 0, 2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"x2": [9, None]}, ["the frame, row 1"]),
        ({"x2": [9, 2]}, ["the frame, row 1"]),
        ({"image": [None, "b"]}, ["row 0", "names no image"]),
        ({"score": [0.5, 0.5], **{key: [1, None] for key in ("x1", "y1", "x2", "y2")}}, ["row 1", "missing or NaN"]),
    ],
)
def test_a_bad_row_is_named(frame, changes, words):
    assert says(refusal(de.load, frame(ROWS | changes)), *words)


def test_what_is_no_side(frame):
    assert says(refusal(de.load, frame({"image": ["a"], "left": [1]})), "no column for a box", "'left'")
    assert "Evaluator" in refusal(de.evaluate, coco_truth(), [[0, 0, 1, 1]])
    assert "Evaluator" in refusal(de.evaluate, coco_truth(), [{"boxes": np.zeros((1, 4))}])
    assert "the detector's list, record 2" in refusal(de.evaluate, coco_truth(), [coco_record(), {"image_id": 1}])
    looped = coco_record()
    looped["self"] = looped
    assert "more than JSON can hold" in refusal(de.load, [looped])


def test_wherever_a_side_is_taken():
    truth, good = coco_truth(), [coco_record(score=0.9, segmentation=packed(block(0, 0, 10, 10, (100, 100))))]
    for runs in ((good, []), ([good, []],), ({"good": good, "none": []},), (pd.DataFrame(good), [])):
        assert [result.tp for result in de.compare(truth, *runs).runs.values()] == [1, 0]
    for side in (truth, de.load(truth).to_pandas()):
        run = de.Evaluator(side)
        run.add("a.jpg", good)
        assert counts(run.result()) == (1, 0, 0)

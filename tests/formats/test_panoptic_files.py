"""COCO's panoptic files: their layouts, their PNGs, and all that can be wrong with them."""

import gzip
import json
import os
import pickle
import shutil
import zlib

import naive_panoptic as naive
import numpy as np
import pytest
from PIL import Image

import detect_eval as de

from helpers import FIXTURES, read_as, refusal, run, says


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "panoptic", tmp_path / "annotations")


@pytest.fixture(scope="module")
def expected():
    return quality(FIXTURES / "panoptic/truth.json", FIXTURES / "panoptic/found.json")


def quality(truth, found, **options):
    return de.evaluate(truth, found, **options).panoptic.to_dict()


def edit(path, change):
    document = json.loads(path.read_text())
    path.write_text(json.dumps(change(document) or document))


def second_segment(document):
    return document["annotations"][1]["segments_info"][1]


def refused(folder, jit="auto", **options):
    return refusal(quality, folder / "truth.json", folder / "found.json", jit=jit, **options)


def test_a_truth_is_loaded_without_its_void_and_keeps_it(folder, expected):
    truth, found = de.load(folder / "truth.json"), de.load(folder / "found.json")
    assert (len(truth), len(found), repr(truth).endswith("(panoptic)>")) == (13, 15, True)
    shutil.rmtree(folder)
    assert quality(pickle.loads(pickle.dumps(truth)), found) == expected
    assert quality(truth, truth)["pq"] == 1
    # The one car in the park lies on void.
    cars = quality(truth[truth.label == "car"], found[found.label == "2"])
    assert cars["classes"]["car"] == expected["classes"]["car"]


@pytest.mark.parametrize("place", ["annotations/truth/truth", "truth", "annotations"])
def test_the_other_places_of_the_pngs(folder, place, expected):
    moved = (folder / "truth").rename(folder.parent / "moved")
    shutil.copytree(moved, folder.parent / place, dirs_exist_ok=True)
    result = de.evaluate(folder / "truth.json", folder / "found.json")
    assert (result.panoptic.to_dict(), "PNGs from" in read_as(result, "gt")) == (expected, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda found, _: found["annotations"][::-1],
        lambda found, truth: truth | found,
        lambda found, truth: found | {"categories": truth["categories"][:1], "images": []},
        lambda found, _: {"annotations": [own | {"image_id": str(own["image_id"])} for own in found["annotations"]]},
        lambda found, _: second_segment(found).update(area=1, iscrowd=1, isthing=True, bbox=[0, 0, 1, 1]),
    ],
    ids=["a bare list", "detectron2", "some categories", "ids as text", "what is not read"],
)
def test_other_layouts_of_predictions(folder, change, expected, jit):
    edit(folder / "found.json", lambda found: change(found, json.loads((folder / "truth.json").read_text())))
    (folder / "found.panoptic.json.gz").write_bytes(gzip.compress((folder / "found.json").read_bytes()))
    (folder / "found").rename(folder / "found.panoptic")
    if jit == "off":  # and so without the scanner
        assert len(de.load(folder / "found.panoptic.json.gz", side="pred")) == 15
    else:
        assert quality(folder / "truth.json", folder / "found.panoptic.json.gz", jit=jit) == expected


def test_a_true_image_without_an_annotation_takes_no_part(folder, expected):
    edit(folder / "truth.json", lambda truth: truth["images"].insert(0, {"id": 9, "file_name": "other.jpg"}))
    result = de.evaluate(folder / "truth.json", folder / "found.json")
    assert (result.panoptic.to_dict(), "left out 1 image without" in read_as(result, "gt")) == (expected, True)


def with_palette(ids, palette):
    image = Image.fromarray(ids.astype(np.uint8))
    image.putpalette(np.asarray(palette, np.uint8).tobytes())
    return naive.saved(image)


@pytest.mark.parametrize(
    ("scale", "encode"),
    [
        (70_001, lambda ids: naive.saved(np.dstack([naive.colours(ids), np.eye(*ids.shape, dtype=np.uint8)]))),
        (70_001, lambda ids: with_palette(3 - ids // 70_001, naive.colours(np.arange(3, -1, -1) * 70_001))),
        (1, lambda ids: with_palette(ids, [0, 0, 0, 128, 0, 0, 0, 128, 0, 9, 9, 9])),
        (1, lambda ids: naive.saved(ids.astype(np.uint8))),
        (0x010101, lambda ids: naive.saved((ids & 255).astype(np.uint8))),
        (1000, lambda ids: naive.saved(ids.astype(np.uint16))),
    ],
    ids=["alpha", "palette of colours", "palette of ids", "grey ids", "grey colours", "16 bits"],
)
def test_other_kinds_of_png(tmp_path, scale, encode):
    ids = np.array([[0, 1, 1, 2], [3, 3, 1, 2], [3, 0, 0, 2]]) * scale
    side = [(ids, [{"id": n * scale, "category_id": 3 * n, "iscrowd": 0} for n in (1, 2, 3)])]
    truth = naive.write_side(tmp_path / "gt.json", side, naive.CATEGORIES)
    assert quality(truth, naive.write_side(tmp_path / "pred.json", side, encode=encode))["pq"] == 1


@pytest.mark.parametrize("side", ["truth", "found"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda own: own["annotations"][1]["segments_info"].pop(1) and None,
            ["street.png", "which segments_info lacks"],
        ),
        (
            lambda own: own["annotations"][1]["segments_info"].append({"id": 5, "category_id": 1}),
            ["no pixel of the segment 5"],
        ),
        (lambda own: own["annotations"][1]["segments_info"].append(second_segment(own)), ["for two segments"]),
        (lambda own: second_segment(own).update(id=2**24), ["segment 2", "id is 16777216"]),
        (lambda own: second_segment(own).update(id=None), ["segment 2", "'id' is missing"]),
        (lambda own: second_segment(own).update(category_id=None), ["segment 2", "'category_id' is missing"]),
        (lambda own: own["annotations"][1].update(segments_info=None), ["'segments_info' is missing"]),
        (lambda own: own["annotations"][1].update(image_id=1), ["has an annotation already"]),
        (lambda own: own["annotations"][1].update(file_name="lost.png"), ["lost.png cannot be read"]),
        *[
            (lambda own, name=name: own["annotations"][1].update(file_name=name), ["within the folder"])
            for name in ("../truth/street.png", "a\\..\\..\\b.png", "/street.png", "C:street.png", "a\0.png", 7)
        ],
    ],
)
def test_faults_of_a_record(folder, side, change, words):
    edit(folder / f"{side}.json", change)
    assert says(refused(folder, "on"), f"{side}.json, annotation 2", *words)


@pytest.mark.parametrize("side", ["truth", "found"])
def test_an_unknown_class(folder, side):
    edit(folder / f"{side}.json", lambda own: second_segment(own).update(category_id=99))
    assert says(refused(folder), f"{side}.json", "99")


def test_a_class_that_only_the_predictions_define(folder):
    categories = [{"id": 99, "name": "ufo"}, *json.loads((folder / "truth.json").read_text())["categories"]]
    edit(
        folder / "found.json",
        lambda own: second_segment(own).update(category_id=99) or own | {"categories": categories},
    )
    assert says(refused(folder), "found.json", "'ufo' is not among the categories")


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: b"text",
        lambda data: data[:-13],
        lambda data: flipped(data, 19),
        lambda data: flipped(data, 200),
        lambda _: flipped(naive.saved(np.zeros((120, 160), np.uint8)), -13),
        lambda _: naive.png_of(zlib.compress(bytes(119 * 481)), 160, 120),
        lambda _: naive.png_of(zlib.compress(b"\5" * 120 * 481), 160, 120),
        lambda _: naive.png_of(zlib.compress(b"\0"), 10_000, 10_000),
        lambda _: naive.png_of(zlib.compress(b"\0"), 0, 1),
    ],
)
def test_a_damaged_png(folder, damage):
    path = folder / "found/street.png"
    path.write_bytes(damage(path.read_bytes()))
    assert says(refused(folder), "found.json, annotation 2", "street.png is damaged")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="the system has no named pipes")
def test_a_pipe_in_place_of_a_png_is_not_waited_for(folder):
    (folder / "found/street.png").unlink()
    os.mkfifo(folder / "found/street.png")
    assert "street.png" in refused(folder)


@pytest.mark.parametrize("side", ["truth", "found"])
def test_a_png_of_another_size(folder, side):
    with Image.open(folder / side / "street.png") as image:
        image.resize((320, 240), Image.Resampling.NEAREST).save(folder / side / "street.png")
    assert says(refused(folder), f"{side}.json", "street.", "320x240", "160x120")


@pytest.mark.parametrize("variable", ["DETECT_EVAL_MAX_PIXELS", "DETECT_EVAL_MAX_RUNS"])
def test_the_limits(folder, monkeypatch, variable):
    monkeypatch.setenv(variable, "200")
    assert says(refused(folder), "truth.json, annotation 1", "park.png", variable)


def test_the_wrong_paths(folder):
    assert "give the truth first" in refusal(de.evaluate, folder / "found.json", folder / "truth.json")
    assert says(refusal(de.evaluate, folder / "truth", folder / "found"), "truth.json", "--gt-format masks")
    assert len(de.load(folder / "truth", format="masks")) == 13


def test_a_missing_folder(folder):
    shutil.rmtree(folder / "found")
    done = run("eval", folder / "truth.json", folder / "found.json")
    assert (done.exit_code, "is missing" in " ".join(done.stderr.split())) == (2, True)
    assert "folder beside" in refusal(
        de.evaluate, json.loads((folder / "truth.json").read_text()), folder / "found.json"
    )


def test_an_image_without_a_prediction(folder):
    edit(folder / "found.json", lambda found: found["annotations"].pop(1) and None)
    assert says(refused(folder), "street.jpg", "--missing-images")
    sides = folder / "truth.json", folder / "found.json"
    assert [quality(*sides, missing_images=way)["classes"]["sky"]["fn"] for way in ("miss", "skip")] == [1, 0]


def test_an_image_that_the_truth_lacks(folder, expected):
    edit(folder / "found.json", lambda found: found["annotations"].append(found["annotations"][0] | {"image_id": 9}))
    assert "--unknown-images" in refused(folder)
    assert quality(folder / "truth.json", folder / "found.json", unknown_images="skip") == expected


def test_the_ids_of_cityscapes(folder, expected):
    for side in ("truth", "found"):
        document = json.loads((folder / f"{side}.json").read_text())
        for own in document["annotations"]:
            own["image_id"] = f"ulm_{own['image_id']:06}_000019"
        for own in document.get("images", ()):
            own |= {
                "id": f"ulm_{own['id']:06}_000019",
                "file_name": f"ulm_{own['id']:06}_000019_gtFine_leftImg8bit.png",
            }
        (folder / f"{side}.json").write_text(json.dumps(document, sort_keys=True, indent=4))
    assert quality(folder / "truth.json", folder / "found.json", jit="on")["pq"] == pytest.approx(
        expected["pq"], abs=1e-12
    )


def test_many_images_wait_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("detect_eval.data.spool.MOST_IN_MEMORY", 100)
    rng = np.random.default_rng(0)
    truth, found = (
        [image for side in sides for image in side]
        for sides in zip(*(naive.scene(rng) for _ in range(40)), strict=True)
    )
    sides = naive.write_scene(tmp_path, truth, found)
    assert quality(*sides, jit="on", threads=3)["pq"] == pytest.approx(naive.figures(truth, found)["pq"], abs=1e-12)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "none"))
    assert "TMPDIR" in refusal(de.load, sides[0])


def test_loaded_sides_that_both_have_the_categories_and_no_iscrowd(tmp_path):
    shutil.copytree(FIXTURES / "panoptic", tmp_path, dirs_exist_ok=True)
    sides = tmp_path / "truth.json", tmp_path / "found.json"
    truth, found = (json.loads(path.read_text().replace("iscrowd", "other")) for path in sides)
    for path, document in zip(sides, (truth, truth | {"annotations": found["annotations"]}), strict=True):
        path.write_text(json.dumps(document))
    loaded, by_path = de.evaluate(*map(de.load, sides)), de.evaluate(*sides)
    assert (loaded.to_dict()["panoptic"], loaded.fp) == (by_path.to_dict()["panoptic"], by_path.fp)

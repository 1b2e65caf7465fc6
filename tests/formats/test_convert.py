"""``convert`` and ``Detections.save``: what is written reads back, and what cannot be held is said."""

import csv
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from scene import png

import detect_eval as de

from helpers import box, coco_record, coco_truth, counts, rotated, run

FORMATS = ("native", "coco", "yolo", "voc", "dota", "csv")
WORDS = st.text(st.sampled_from("abZé猫-_=+@&'()7"), min_size=1, max_size=5)
LABELS = st.one_of(WORDS, st.sampled_from(["no", "a<b>", "x:y", "007", "#1"]))


@st.composite
def sides(draw, to):
    """Native lines with nothing in them that the format cannot hold."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    scored = draw(st.booleans())
    labels = draw(st.lists(WORDS if to == "dota" else LABELS, min_size=1, max_size=3, unique_by=str.casefold))
    labels += [] if to == "dota" else ['two, "words"']
    kinds = {"voc": ["box"], "csv": ["box"], "dota": ["box", "quad"]}.get(to, ["box", "quad", "ring"])
    flags = {"yolo": [], "voc": ["ignore"], "dota": ["ignore"] * (not scored)}.get(to, ["ignore", "crowd"])

    def record():
        kind, corner, size = random.choice(kinds), random.uniform(20, 90, 2), random.uniform(2, 20, 2)
        points = rotated(*corner, *size, random.uniform(0, 7)) if kind == "quad" else random.uniform(2, 120, (5, 2))
        shape = {"xywh": [*corner, *size]} if kind == "box" else {"points": points.tolist()}
        marks = {flag: True for flag in flags if random.random() < 0.2}
        return shape | marks | {"label": str(random.choice(labels))} | ({"score": random.random()} if scored else {})

    names = draw(st.lists(WORDS, min_size=1, max_size=4, unique_by=str.casefold))
    folders = [draw(st.sampled_from(["", "x/", "x/y z/"])) for _ in names]
    return [
        {"image": f"{folder}{name}.jpg", "width": 160, "height": 128, "objects": [record() for _ in range(count)]}
        for folder, name, count in zip(folders, names, [2, *random.integers(0, 4, 3)], strict=False)
    ]


@pytest.mark.parametrize("to", FORMATS)
@given(data=st.data())
def test_round_trip(to, data):
    lines = data.draw(sides(to))
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.jsonl"), Path(folder, "out")
        source.write_text("\n".join(map(json.dumps, lines)), "utf-8")
        de.load(source).save(target, to)
        back = de.load(target)
    assert f"({to})" in repr(back)

    scale = np.array([160, 128] if to == "yolo" else [1, 1])
    table, found = back._table, 0
    for line in lines:
        stem = Path(line["image"]).stem
        rows = [row for row in range(len(back)) if Path(back.image[row]).name.removesuffix(".jpg") == stem]
        assert len(rows) == len(line["objects"])
        for record in line["objects"]:
            x, y, width, height = record.get("xywh", [0] * 4)
            ring = record.get("points", [[x, y], [x + width, y], [x + width, y + height], [x, y + height]])
            (row,) = (row for row in rows if np.allclose(back.outline(row)[0][0] * scale, ring[0], rtol=0, atol=1e-9))
            np.testing.assert_allclose(back.outline(row)[0] * scale, ring, rtol=0, atol=1e-9)
            np.testing.assert_equal(back.score[row], record.get("score", np.nan))
            assert (back.label[row], table.ignore[row], table.crowd[row]) == (
                record["label"],
                "ignore" in record,
                "crowd" in record,
            )
            found += 1
    assert found == len(back)
    if not (to == "dota" and table.has_scores):
        assert len(back.images) == len(lines)
    if to not in ("yolo", "dota"):
        assert sorted(back.images) == sorted(line["image"] for line in lines)
        assert (table.images.sizes == [160, 128]).all()


@pytest.mark.filterwarnings("ignore:.*was repaired")
@pytest.mark.parametrize("to", ["native", "coco", "yolo"])
@given(bitmap=arrays(bool, (7, 9), fill=st.nothing()).filter(np.any))
def test_a_mask_keeps_its_area_with_its_holes_and_parts(to, bitmap):
    packed = coco_mask.encode(np.asfortranarray(bitmap, np.uint8))
    packed["counts"] = packed["counts"].decode()
    images = [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 7}]
    pixels = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for y, x in np.argwhere(bitmap)])
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.json"), Path(folder, "out")
        source.write_text(json.dumps(coco_truth([coco_record(bbox=None, segmentation=packed)], images)))
        de.load(source).save(target, to)
        if to == "coco":
            (record,) = json.loads(target.read_text())["annotations"]
            assert (record["segmentation"], record["area"]) == (packed, bitmap.sum())
        else:
            (ring,) = de.load(target).outline(0)
            corners = np.round(ring * ([9, 7] if to == "yolo" else 1), 9)
            assert de.iou([corners], [pixels])[0, 0] == pytest.approx(1)


EVERYTHING = [
    {
        "image": "a.jpg",
        "width": 100,
        "height": 100,
        "weather": "rain",
        "objects": [
            {"points": [[0, 0], [40, 0], [0, 30]], "label": "big cat", "text": "x", "score": 0.5},
            box(50, 50, 60, 60, label="big cat", ignore=True),
            box(70, 70, 99, 99, crowd=True),
            box(0, 50, 9, 60),
        ],
    }
]


@pytest.mark.parametrize(
    ("to", "losses"),
    [
        ("native", []),
        ("coco", ["once for each class", "as 'object'", "added one to 1 outline", "no ignored objects", "classes="]),
        (
            "yolo",
            [
                "crowds: left out 2",
                "as 'object'",
                "left out 1 score",
                "no image sizes",
                "'text'",
                "'weather'",
                "classes=",
            ],
        ),
        (
            "voc",
            ["1 crowd marked as difficult", "once for each class", "as 'object'", "'text'", "'weather'", "upright"],
        ),
        (
            "dota",
            [
                "crowd",
                "each class",
                "'object'",
                "score",
                "sizes",
                "'text'",
                "'weather'",
                "no boxes",
                "only quads",
                "'big cat'",
            ],
        ),
        ("csv", ["'weather'", "upright boxes: 1 shape"]),
    ],
)
def test_each_loss_is_said(to, losses, write, tmp_path):
    said = de.load(write("a.jsonl", EVERYTHING)).save(tmp_path / "out", to)
    assert len(said) == len(losses)
    assert [words for words, sentence in zip(losses, said, strict=True) if words not in sentence] == []
    if to == "native":
        assert json.loads((tmp_path / "out").read_text()) == EVERYTHING[0]


def test_a_triangle_becomes_the_smallest_rectangle_around_it_and_a_hole_survives_coco(write, tmp_path):
    frame = shapely.box(0, 0, 10, 10).difference(shapely.box(2, 2, 8, 8))
    shapes = shapely.Polygon([(0, 0), (30, 30), (14, 16)]), shapely.MultiPolygon([frame, shapely.box(20, 0, 22, 2)])
    features = [{"type": "Feature", "geometry": shapely.geometry.mapping(shape)} for shape in shapes]
    loaded = de.load(write("a.geojson", {"type": "FeatureCollection", "features": features}))
    loaded.save(tmp_path / "dota", "dota")
    assert shapely.Polygon(de.load(tmp_path / "dota").outline(0)[0]).area == pytest.approx(2 * shapes[0].area)
    loaded.save(tmp_path / "coco.json")
    assert de.evaluate(tmp_path / "coco.json", loaded).sweep.f1_auc == pytest.approx(1)


def test_pycocotools_opens_what_is_written(write, tmp_path):
    lines = [{"image": name, "width": 50, "height": 40, "objects": [box(1, 2, 11, 22, label=name)]} for name in "ba"]
    de.load(write("a.jsonl", lines)).save(tmp_path / "gt.json")
    truth = COCO(tmp_path / "gt.json")
    (record,) = truth.loadAnns(truth.getAnnIds(imgIds=1))
    assert (truth.imgs[1]["file_name"], truth.cats[record["category_id"]]["name"]) == ("a", "a")
    assert (record["bbox"], record["area"], record["iscrowd"]) == ([1, 2, 10, 20], 200, 0)
    results = [coco_record(score=0.5)]
    de.load(write("results.json", results)).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == results
    assert len(truth.loadRes(str(tmp_path / "again.json")).anns) == 1


def test_yolo_takes_the_box_or_the_outline_and_counts_classes_from_zero(write, tmp_path):
    record = coco_record(category_id=2, bbox=[0, 0, 50, 25], segmentation=[[0, 0, 50, 0, 0, 25]])
    source = write("a.json", coco_truth([record]))
    for geometry, row in (("auto", "1 0.25 0.125 0.5 0.25\n"), ("polygon", "1 0.0 0.0 0.5 0.0 0.0 0.25\n")):
        done = run("convert", source, tmp_path / geometry, "--to", "yolo", "--geometry", geometry)
        assert (tmp_path / geometry / "labels/a.txt").read_text() == row
        assert ("--geometry polygon" in done.output) == (geometry == "auto")
        assert de.load(tmp_path / geometry).classes == ["bolt", "nut"]


@pytest.mark.parametrize(("content", "to"), [("0 .25 .5 .25 .5", "voc"), ("25 25 75 25 75 75 25 75 cat", "yolo")])
def test_sizes_come_from_the_images(content, to, write, tmp_path):
    source = write("in/a.txt", content).parent
    done = run("convert", source, tmp_path / "out", "--to", to)
    assert (done.exit_code, "--images" in done.output, (tmp_path / "out").exists()) == (2, True, False)
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")
    assert run("convert", source, tmp_path / "out", "--to", to, "--images", tmp_path).exit_code == 0
    found = write("pred.jsonl", [{"image": "a", "width": 200, "height": 100, "objects": [box(25, 25, 75, 75)]}])
    assert de.evaluate(tmp_path / "out", found).sweep.f1_auc == 1


def test_cells_that_a_spreadsheet_would_run_stay_text(write, tmp_path):
    texts = ["=1+1", "+x", "-x", "@x", "'=x", "＝x"]  # noqa: RUF001
    lines = [{"image": text, "objects": [box(-5, label=text, **{"=key": text})]} for text in texts]
    de.load(write("a.jsonl", lines)).save(tmp_path / "a.csv")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert header[-1] == "'=key"
    assert [[row[0], row[3], row[4], row[-1]] for row in rows] == [[f"'{t}", f"'{t}", "-5", f"'{t}"] for t in texts]
    back = de.load(tmp_path / "a.csv")
    assert (back.images, back.label.tolist(), back.attributes["=key"].tolist()) == (texts, texts, texts)


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize("to", ["yolo", "voc", "dota"])
def test_no_name_leads_outside_the_folder(to, scored, write, tmp_path):
    names = [
        "../../up.jpg",
        f"{tmp_path}/root.jpg",
        "C:\\x\\..\\..\\drive.jpg",
        "..",
        ".hidden.jpg",
        "con.jpg",
        "x" * 300,
    ]
    record = box(label="../../class", **{"score": 1} if scored else {})
    source = write("a.jsonl", [{"image": name, "width": 99, "height": 99, "objects": [record]} for name in names])
    target = tmp_path / "deep/er/out"
    de.load(source).save(target, to)
    assert {path for path in tmp_path.rglob("*") if path.is_file() and not path.is_relative_to(target)} == {source}
    assert len(de.load(target)) == len(names)


@pytest.mark.parametrize("to", ["yolo", "voc", "dota"])
def test_images_never_share_a_file(to, write, tmp_path):
    def side(*names):
        lines = [{"image": n, "width": 99, "height": 99, "objects": [box(k, 0, k + 1, 5)]} for k, n in enumerate(names)]
        return de.load(write("a.jsonl", lines))

    truth = side("a.jpg", "y/a.jpg", "y/b.jpg", "y/b.png", "c.png.jpg", "gt_img_1.jpg")
    truth.save(tmp_path / "out", to)
    assert counts(de.evaluate(truth, tmp_path / "out")) == (6, 0, 0)
    with pytest.raises(de.InputError, match="would share a file"):
        side("a?.jpg", "a*.jpg").save(tmp_path / "other", to)


@pytest.mark.parametrize("to", FORMATS)
def test_nothing_is_overwritten_without_force(to, write, tmp_path):
    source, target = write("a.jsonl", EVERYTHING), tmp_path / "out"
    old = write("out/old.txt" if to in ("yolo", "voc", "dota") else "out", "mine")
    done = run("convert", source, target, "--to", to)
    assert (done.exit_code, "--force" in done.output, old.read_text()) == (2, True, "mine")
    done = run("convert", source, target, "--to", to, "--force")
    assert (done.exit_code, old.read_text() == "mine") == (0, target.is_dir())
    assert de.load(target, as_written=True).xyxy.size
    assert "one of the inputs" in run("convert", target, target, "--to", to, "--force", "--as-written").output


@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_nothing_half_written(exists, write, tmp_path, monkeypatch):
    loaded = de.load(write("a.jsonl", [{"image": name, "objects": [box()]} for name in "abc"]))
    if exists:
        write("out/a.xml", "old")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    write_bytes = Path.write_bytes

    def until_full(path, data):
        if path.name == "c.xml":
            raise OSError(28, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    with pytest.raises(de.DetectEvalError, match="No space left"):
        loaded.save(tmp_path / "out", "voc", force=True)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_files_that_were_read_are_never_written_over(write, tmp_path):
    labels, names = write("set/labels/val/a.txt", "0 .5 .5 .1 .1").parent, write("set/data.yaml", "names: [cat]")
    assert "one of the inputs" in run("convert", labels, tmp_path / "set", "--to", "yolo", "--force").output
    assert "one of the inputs" in run("convert", labels, names, "--to", "csv", "--classes", names, "--force").output
    assert names.read_text() == "names: [cat]"


def test_ids_that_are_made_up_for_predictions_warn_unless_a_list_gives_them(write, tmp_path):
    source = write("a.jsonl", [{"image": "a", "width": 20, "height": 20, "objects": [box(label="dog", score=1)]}])
    for to in ("coco", "yolo"):
        assert any("made up" in text for text in de.load(source).save(tmp_path / to, to))
    said = de.load(source, classes=["cat", "dog"]).save(tmp_path / "out", "yolo")
    assert ((tmp_path / "out/labels/a.txt").read_text()[0], any("made up" in text for text in said)) == ("1", False)


def test_normalised_numbers_are_written_in_the_stated_size(write, tmp_path):
    Image.new("RGB", (40, 20)).save(tmp_path / "a.png")
    source = write("a.jsonl", [{"image": "a", "width": 80, "height": 40, "objects": [box(0.1, 0.1, 0.9, 0.9)]}])
    assert "another size" in " ".join(de.load(source).save(tmp_path / "out", "voc", images=tmp_path))
    assert de.load(tmp_path / "out").xyxy.tolist() == [[8, 4, 72, 36]]


def test_the_command_says_what_it_read_and_takes_pipes_and_gzip(write, tmp_path):
    masks = write("masks/a.png", png([[0, 255], [0, 255]])).parent
    done = run("convert", masks, "-", "--to", "csv")
    assert done.stdout.splitlines() == ["filename,width,height,class,xmin,ymin,xmax,ymax", "a,2,2,,1,0,2,2"]
    assert "Read 1 shape in 1 image" in done.stderr
    assert run("convert", masks, tmp_path / "a.csv.gz").exit_code == 0
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == done.stdout_bytes
    assert "Give --to" in run("convert", masks, tmp_path / "out").output

"""The suspects as a list and as tasks, the writers of those tasks, and the way back."""

import csv
import json
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import detect_eval as de

from helpers import FIXTURES, box, counts, lines_of, run

PRINTS = FIXTURES / "prints/data.yaml", FIXTURES / "prints/runs/detect/val/labels"
TOOLS = pytest.mark.parametrize(("to", "file"), [("cvat", "t.xml"), ("label-studio", "t.json")])
ODD = '=<a & "b">'


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def image(name, *objects):
    return {"image": name, "width": 200, "height": 100, "objects": list(objects)}


@pytest.fixture
def sides(write):
    """The last image has a mistake of each kind, and the others none."""
    good = [box(0, 0, 20, 20, label="cat"), box(0, 50, 20, 70, label=ODD)]
    wrong = [box(40, 0, 60, 20, label="cat"), box(80, 0, 90, 20, label="cat"), box(160, 0, 180, 20, label="cat")]
    right = [box(40, 0, 60, 20, label=ODD), box(80, 0, 100, 20, label="cat"), box(120, 0, 140, 20, label="cat")]
    others = [image(f"d/{k}.jpg", *good) for k in range(9)]
    found = [
        one | {"objects": [own | {"score": 0.9} for own in one["objects"]]}
        for one in (*others, image("d/z.jpg", *right))
    ]
    return write("gt.jsonl", [*others, image("d/z.jpg", *wrong)]), write("pred.jsonl", found)


def test_the_list(sides):
    assert "Wrote 4 suspects to s.csv." in run("eval", *sides, "--metrics", "counts", "--suspects", "s.csv").stdout
    with open("s.csv", newline="") as file:  # noqa: PTH123
        rows = {row["reason"]: list(row.values()) for row in csv.DictReader(file)}
    assert rows["wrong_class"][4:6] == ["cat", f"'{ODD}"]
    assert rows["badly_drawn"][6:] == ["0.9", "0.5", "80.0", "0.0", "90.0", "20.0", "80.0", "0.0", "100.0", "20.0"]
    assert rows["on_nothing"][4:] == ["cat", "", "", "", "160.0", "0.0", "180.0", "20.0", "", "", "", ""]
    assert rows["unlabelled"][:3] == ["d/z.jpg", "unlabelled", "add cat"]


@TOOLS
def test_untouched_tasks_are_the_truth_again(to, file):
    done = run("eval", *PRINTS, "--suspects", file)
    assert f"to {file} ({to})" in done.stdout
    before, after = de.evaluate(*PRINTS), de.evaluate(file, PRINTS[1], pred_classes=PRINTS[0])
    assert (counts(after), after.inputs["images"]) == (counts(before), 28)
    assert after.coco.ap == pytest.approx(before.coco.ap)
    assert "that nobody accepted" in " ".join(after.inputs["gt"]["read_as"])


def test_fixes_that_are_accepted_in_cvat_count(sides):
    run("eval", *sides, "--suspects", "t.xml")
    document = ElementTree.parse("t.xml")
    declared = {label["name"] for label in json.loads(open("t.labels.json").read())}  # noqa: PTH123, SIM115
    assert {shape.get("label") for shape in document.iter("box")} == declared
    for element in document.iter("image"):
        for shape in [shape for shape in element if shape.find("attribute") is not None]:
            if not shape.get("label").startswith("proposed: "):
                element.remove(shape)
            shape.set("label", shape.get("label").removeprefix("proposed: "))
    document.write("fixed.xml")
    fixed = de.evaluate("fixed.xml", sides[1])
    assert (counts(fixed), fixed.suspects) == ((21, 0, 0), ())


def test_label_studio_gets_the_suspects_first_in_percent_and_a_config_that_fits(sides, tmp_path):
    run("eval", *sides, "--suspects", "t.json")
    first, second, *_ = json.loads((tmp_path / "t.json").read_text())
    assert (first["data"]["image"], second["data"]["suspect"]) == ("/data/local-files/?d=d/z.jpg", "")
    assert "unlabelled: add cat" in first["data"]["suspect"]
    results, config = first["annotations"][0]["result"], ElementTree.parse("t.config.xml")
    place = {"x": 60, "y": 0, "width": pytest.approx(10), "height": 20, "rotation": 0}
    assert place | {"rectanglelabels": ["proposed: cat"]} in [result["value"] for result in results]
    for result in results:
        control = config.find(f"*[@name='{result['from_name']}']")
        assert (control.tag.lower(), control.get("toName")) == (result["type"], result["to_name"])
        assert set(result["value"].get("rectanglelabels", ())) <= {label.get("value") for label in control}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--suspects", "s.txt"], "End it in .csv"),
        (["--suspects", "mine.csv"], "mine.csv already exists"),
        (["--suspects", "mine.xml"], "mine.labels.json already exists"),
        (["--suspects", "s.json", "--json", "s.json"], "its own file"),
    ],
)
def test_refusals_write_nothing(arguments, words, sides, write, tmp_path):
    write("mine.csv", "notes"), write("mine.labels.json", "notes")
    before, done = set(tmp_path.iterdir()), run("eval", *sides, *arguments)
    assert (done.exit_code, words in " ".join(done.stderr.split()), set(tmp_path.iterdir())) == (2, True, before)


def test_tasks_that_lack_labels_say_so(sides):
    assert "do not let them" in " ".join(
        run("eval", *sides, "--only-classes", "cat", "--suspects", "t.xml").stderr.split()
    )


@TOOLS
@pytest.mark.parametrize("scored", [{}, {"score": 0.25}])
def test_the_writers_lose_nothing(to, file, scored, write, tmp_path):
    objects = [
        box(10, 25, 50, 75, label=ODD, text="007", **scored),
        {"points": [[0, 0], [50, 0], [25, 50]], "label": "b", "ignore": True, **scored},
        box(100, 0, 200, 50, label="b", crowd=True, **scored),
    ]
    source = write("in.jsonl", [image("a b/é?.jpg", *objects), image("a b/empty.jpg")])
    assert run("convert", source, file, "--to", to).stderr == run("convert", file, "back.jsonl").stderr == ""
    back = {line["image"]: line["objects"] for line in lines_of(tmp_path / "back.jsonl")}
    np.testing.assert_allclose(de.load("back.jsonl").xyxy, de.load(source).xyxy)

    def facts(records):
        return [{key: one[key] for key in one.keys() - {"xyxy", "xywh", "occluded"}} for one in records]

    assert (facts(back.pop("a b/é?.jpg")), back) == (facts(objects), {"a b/empty.jpg": []})


def test_cvat_keeps_masks_parts_and_their_boxes(write):
    bitmaps = np.zeros((3, 12, 9), np.uint8)
    bitmaps[0, 2:9, 3:8], bitmaps[1], bitmaps[2, -1, -1] = np.random.default_rng(0).random((7, 5)) < 0.6, 1, 1
    runs = [coco_mask.encode(np.asfortranarray(bitmap)) for bitmap in bitmaps]
    shapes = [{"size": [12, 9], "counts": own["counts"].decode()} for own in runs]
    shapes.append([[0, 0, 3, 0, 3, 3], [5, 5, 9, 5, 9, 9]])
    records = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 12], "segmentation": shape} for shape in shapes]
    images = [{"id": 1, "file_name": "a.png", "width": 9, "height": 12}]
    source = write("in.json", {"images": images, "categories": [{"id": 1, "name": "a"}], "annotations": records})
    run("convert", source, "t.xml")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert [counts(de.evaluate(source, "t.xml", iou=1, geometry=own)) for own in ("box", "mask")] == [(4, 0, 0)] * 2


def test_label_studio_needs_the_sizes(write):
    done = run("convert", write("in.jsonl", [{"image": "a", "objects": [box()]}]), "t.json", "--to", "label-studio")
    assert (done.exit_code, "--images" in done.stderr) == (2, True)


@TOOLS
def test_a_coco_outline_gets_its_own_area_back(to, file, write):
    images = [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}]
    record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 50, 40], "segmentation": [[0, 0, 50, 0, 0, 40]]}
    categories = [{"id": 1, "name": "a"}]
    truth = write("gt.json", {"images": images, "categories": categories, "annotations": [record | {"area": 1000}]})
    run("convert", truth, file, "--to", to, *["--geometry", "polygon"] * (to != "cvat"))
    run("convert", file, "fixed.json", "--ids-from", truth)
    assert de.load("fixed.json").area.tolist() == pytest.approx([50 * 40 / 2])


@TOOLS
def test_coco_labels_get_their_ids_back(to, file, write):
    images = [{"id": 9 - k, "file_name": f"{k}.jpg", "width": 100, "height": 100} for k in range(2)]
    records = [{"image_id": 9 - k, "category_id": 7 - 4 * k, "bbox": [50 * k, 0, 25, 25]} for k in range(2)]
    categories = [{"id": 7, "name": "a"}, {"id": 5, "name": "unused"}, {"id": 3, "name": "b"}]
    truth = write("gt.json", {"images": images, "categories": categories, "annotations": records})
    results = write("results.json", [record | {"score": 1} for record in records])
    run("eval", truth, results, "--suspects", file)
    assert run("convert", file, "fixed.json", "--ids-from", truth).exit_code == 0
    assert counts(de.evaluate("fixed.json", results)) == (2, 0, 0)
    other = write("other.json", {"images": images[:1], "categories": categories, "annotations": records[:1]})
    assert "has no id for 1 image" in run("convert", file, "lacking.json", "--ids-from", other).stderr


@pytest.mark.parametrize("fields", [{}, {"text": "1"}], ids=["a detector", "a reader"])
def test_tasks_that_lack_a_class_say_so(fields, evaluate, tmp_path):
    side = {"a.jpg": [box(label="qr", **fields), box(20, 0, 30, 10, label="ean13", **fields)]}
    for kept, is_said in (("qr", True), (None, False)):
        losses = evaluate(side, side, only_classes=kept).save_suspects(tmp_path / "tasks.xml", force=True)
        assert any("The tasks lack the classes" in loss for loss in losses) == is_said

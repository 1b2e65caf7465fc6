"""A YOLO data set by its data.yaml: where its splits lie, what is read, and what no output may replace."""

import json
from pathlib import Path

import pytest
from PIL import Image

import detect_eval as de

from helpers import FIXTURES, counts, read_as, refusal, run, says

BOX = "0.25 0.5 0.25 0.5"  # (25, 25, 75, 75) in an image of 200x100
NAMES = "names: [cat, dog]\n"
FOUND = "runs/detect/val/labels"
RIGHT = (1, 1, 1)  # the cat is found, the dog is missed, and the background has a false alarm


@pytest.fixture(autouse=True)
def _in_the_tests_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def photo(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (200, 100), "red").save(name)


@pytest.fixture
def dataset(write):
    def dataset(text="val: images/val", images="set/images/val", labels="set/labels/val", at="set/data.yaml"):
        for stem in ("cat", "dog", "empty"):
            photo(f"{images}/{stem}.jpg")
        write(f"{labels}/cat.txt", f"0 {BOX}")
        write(f"{labels}/dog.txt", f"1 {BOX}")
        write(f"{FOUND}/cat.txt", f"0 {BOX} 0.9")
        write(f"{FOUND}/empty.txt", f"0 {BOX} 0.4")
        write(at, f"{text}\n{NAMES}")
        return at

    return dataset


def test_the_images_of_the_split_give_the_list_and_the_sizes(dataset, write):
    data = dataset("train: images/train\nval: images/val\ntest:  # none")
    write("set/labels/val/gone.txt", f"0 {BOX}")
    write("set/labels/val/classes.txt", "bird\nfish")
    write("set/images/val/cat.npy", b"the cache of Ultralytics")
    result = de.evaluate(data, FOUND)
    assert (counts(result), result.inputs["images"], list(result.classes)) == (RIGHT, 3, ["cat", "dog"])
    assert not result.warnings
    assert result.inputs["gt"]["read_as"] == [
        "split val: images in set/images/val",
        "labels in set/labels/val",
        "normalised boxes",
        "names from data.yaml",
        "1 image without a label file as background",
        "left out 1 label file without an image ('gone.txt')",
    ]
    written = json.loads(run("convert", data, "-", "--to", "coco").stdout)
    assert [record["bbox"] for record in written["annotations"]] == [[25, 25, 50, 50]] * 2


@pytest.mark.parametrize(
    ("text", "root", "is_moved"),
    [
        ("path: .", "set", False),
        ("path: set", "set", False),
        ("path: {here}/far", "far", False),
        ("path: ../far", "far", False),
        ("path:", "set", False),
        ("path: /content/datasets/x", "set", True),
        ("path: /content/datasets/x", "set/x", True),
        ("path: C:\\Users\\ann\\pets", "set", True),
        ("path: ../datasets/coco8", "set", True),
        ("path: ../datasets/coco8", "datasets/coco8", False),
        ("path: coco8", "datasets/coco8", True),
    ],
)
def test_the_path_may_be_of_another_machine(text, root, is_moved, dataset, tmp_path):
    data = dataset(f"{text.format(here=tmp_path)}\nval: images/val", f"{root}/images/val", f"{root}/labels/val")
    result = de.evaluate(data, FOUND)
    assert (counts(result), "not where the file says" in read_as(result, "gt")) == (RIGHT, is_moved)
    assert f"labels in {root}/labels/val" in read_as(result, "gt")


@pytest.mark.parametrize(
    "text",
    [
        "val: valid/images",
        "val: ../valid/images",
        "val: set/valid/images",
        "val: /content/drive/Pets-1/valid/images",
        "val: .\\valid\\images\\",
        "valid: ./valid/images/",
        "Validation: [valid/images, ./valid/images]",
        "val: valid",
    ],
)
def test_the_ways_to_write_a_split(text, dataset):
    assert counts(de.evaluate(dataset(text, "set/valid/images", "set/valid/labels"), FOUND)) == RIGHT


@pytest.mark.parametrize("folder", ["set/val", "set/images/val"])
def test_labels_may_lie_beside_their_images(folder, dataset):
    assert counts(de.evaluate(dataset(f"val: {folder.removeprefix('set/')}", folder, folder), FOUND)) == RIGHT


@pytest.mark.parametrize("labels", ["set/labels/val", "far/labels/all"])
def test_the_images_may_be_behind_a_link(labels, dataset, tmp_path):
    data = dataset(images="far/images/all", labels=labels)
    Path("set/images").mkdir()
    Path("set/images/val").symlink_to(tmp_path / "far/images/all")
    assert counts(de.evaluate(data, FOUND)) == RIGHT


@pytest.mark.parametrize("start", ["./", "", "set/", "data/", "/content/pets/", "{here}/set/", ".\\"])
def test_a_list_chooses_the_images(start, dataset, write, tmp_path):
    data = dataset("val: val.txt", "set/images/all", "set/labels/all")
    write("set/val.txt", "".join(f"{start.format(here=tmp_path)}images/all/{n}.jpg\r\n" for n in ("cat", "empty")))
    result = de.evaluate(data, FOUND)
    assert (counts(result), "left out" in read_as(result, "gt")) == ((1, 1, 0), False)
    assert "images from set/val.txt" in read_as(result, "gt")


def test_a_listed_image_that_is_gone_is_refused(dataset, write):
    data = dataset("val: val.txt")
    write("set/val.txt", "".join(f"./images/val/{stem}.jpg\n" for stem in ("cat", "empty", "gone")))
    assert says(refusal(de.evaluate, data, FOUND), "val.txt", "gone.jpg", "--as-written")
    assert "left out 1 listed image" in read_as(de.evaluate(data, FOUND, as_written=True), "gt")


@pytest.mark.parametrize("split", ["images", "[images/day, images/night]"])
@pytest.mark.parametrize("found", ["night_1.txt", "night/1.txt"])
def test_nested_images_pair_with_the_flattened_names_of_ultralytics(split, found, write):
    for number, folder in enumerate(("day", "night")):
        photo(f"images/{folder}/1.png")
        write(f"labels/{folder}/1.txt", f"{number} {BOX}")
    write(f"{FOUND}/{found}", f"1 {BOX} 0.9")
    result = de.evaluate(write("data.yaml", f"val: {split}\n{NAMES}"), FOUND)
    assert (counts(result), result.classes["dog"].tp) == ((1, 0, 1), 1)


def test_the_json_of_ultralytics_counts_classes_from_one(dataset, write):
    record = {"category_id": 1, "bbox": [25, 25, 50, 50], "score": 0.91234}
    found = [{"image_id": stem, "file_name": f"{stem}.jpg", **record} for stem in ("cat", "empty")]
    result = de.evaluate(dataset(), write("runs/detect/val/predictions.json", found))
    assert (counts(result), result.classes["cat"].tp) == (RIGHT, 1)


@pytest.mark.parametrize(
    ("more", "row", "note"),
    [
        ("kpt_shape: [2, 2]", f"{BOX} .2 .4 .3 .6", "keypoints left out"),
        ("", ".125 .25 .375 .25 .375 .75 .125 .75", "quads"),
        ("", ".125 .25 .25 .25 .375 .25 .375 .75 .125 .75", "outlines"),
    ],
)
def test_poses_turned_boxes_and_outlines(more, row, note, dataset, write):
    data = dataset(f"path: ../set\nval: images/val\n{more}", at="configs/pets.yml")
    write("set/labels/val/cat.txt", f"0 {row}")
    write("set/labels/val/dog.txt", f"1 {row}")
    write(f"{FOUND}/cat.txt", f"0 {row} 0.9")
    write(f"{FOUND}/empty.txt", f"0 {row} 0.4")
    result = de.evaluate(data, FOUND, iou=0.99)
    assert (counts(result), note in read_as(result, "gt"), note in read_as(result, "pred")) == (RIGHT, True, True)


def test_the_names_are_those_of_the_file_that_is_given(dataset, write):
    dataset()
    other = write("set/other.yaml", "val: images/val\nnames:\n  0: no\n  1: yes")
    assert list(de.evaluate(other, FOUND).classes) == ["no", "yes"]
    assert list(de.evaluate(other, FOUND, gt_classes=["a", "b"]).classes) == ["a", "b"]
    Path("set/data.yaml").unlink()
    assert list(de.evaluate(write("set/other.yaml", "val: images/val\nnc: 2"), FOUND).classes) == ["0", "1"]


def test_every_front_takes_the_split(dataset, write):
    data = dataset("val: images/val\ntest: images/test", "set/images/test", "set/labels/test")
    assert counts(de.evaluate(data, FOUND, split="test")) == RIGHT
    assert len(de.load(data, split="test")) == len(de.Evaluator(data, split="test").truth) == 2
    write("other/cat.txt", f"0 {BOX} 0.8")
    de.compare(data, FOUND, "other", split="test")
    table = f'gt = "{data}"\npred = "{FOUND}"\nsplit = "test"\nrequire = ["recall>=0.5"]'
    write("pyproject.toml", f"[tool.detect-eval.gates.pets]\n{table}")
    assert run("gate").exit_code == run("convert", data, "out.json", "--split", "test").exit_code == 0
    assert run("gate", data, FOUND, "--split", "test", "--baseline", "base.json", "--update").exit_code == 0
    assert "split" not in json.loads(Path("base.json").read_text("utf-8"))["settings"]


def test_a_split_is_never_without_effect(dataset):
    loaded = de.load(dataset())
    for call, *sides in (
        (de.evaluate, "set/labels/val", FOUND),
        (de.evaluate, loaded, FOUND),
        (de.load, "set/labels/val"),
        (de.Evaluator, loaded),
        (de.Evaluator,),
    ):
        assert says(refusal(call, *sides, split="val"), "--split", "data.yaml", "Drop it")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("train: images/val\ntest: images/val", {}, ["no split 'val'", "'test', 'train'", "--split"]),
        ("val: images/val\ntest: null", {"split": "test"}, ["no split 'test'", "It has 'val'."]),
        ("val: images/val", {"split": "names"}, ["no split 'names'"]),
        ("val: images/val", {"split": 1}, ["--split is 1"]),
        ("valid: images/val\nvalidation: images", {}, ["'valid', 'validation'"]),
        ("epochs: 3", {}, ["names no split"]),
        ("val: images/valid", {}, ["not found", "'set/images/valid'"]),
        ("val: other/images/val", {}, ["not found"]),
        ("val: /content/valid/images", {}, ["not found"]),
        ('val: "a\\0b"', {}, ["not found"]),
        (f"val: {'a' * 5000}", {}, ["not found"]),
        ("val: [/a/images/val, /b/images/val]", {}, ["two paths"]),
        ("val: https://example.invalid/val.zip", {}, ["nothing is downloaded"]),
        ("val: labels/val", {}, ["has no image"]),
        ("val: data.yaml", {}, ["has no image"]),
        ("val: {a: b}", {}, ["not a path"]),
        ("path: [a]\nval: images/val", {}, ["path is not one folder"]),
        ("val: [", {}, ["not valid YAML"]),
        ("val: images/val\nnc: 3", {}, ["nc is '3'", "--as-written"]),
        ("val: images/val", {"gt_format": "voc"}, ["--gt-format"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_missing_or_unclear_is_refused(text, options, words, dataset):
    assert says(refusal(de.evaluate, dataset(text), FOUND, **options), *words)


def test_two_places_that_fit_are_refused(dataset):
    data = dataset("path: .\nval: images/val")
    photo("images/val/cat.jpg")
    assert says(refusal(de.evaluate, data, FOUND), "'set/images/val' or 'images/val'")


def test_a_split_without_labels_is_refused(dataset):
    data = dataset(labels="set/annotations")
    assert says(refusal(de.evaluate, data, FOUND), "no image of val has a label file in set/labels/val")
    assert counts(de.evaluate(data, FOUND, as_written=True)) == (0, 2, 0)


def test_download_is_never_run(dataset):
    data = dataset("val: absent\ndownload: |\n  open('ran', 'w')")
    assert ("never run" in refusal(de.load, data), Path("ran").exists()) == (True, False)


@pytest.mark.parametrize("target", ["set/labels/all/cat.txt", "set/images/all/cat.jpg", "set/val.txt"])
def test_not_even_force_replaces_what_the_file_leads_to(target, dataset, write):
    data = dataset("val: val.txt", "set/images/all", "set/labels/all")
    write("set/val.txt", "./images/all/cat.jpg\n./images/all/empty.jpg")
    before = Path(target).read_bytes()
    for command in (
        ["eval", data, FOUND, "--json", target],
        ["compare", data, FOUND, FOUND, "--json", target],
        ["gate", data, FOUND, "--require", "recall>=0", "--markdown", target],
        ["gate", data, FOUND, "--update", "--baseline", target],
        ["convert", data, target, "--to", "csv"],
    ):
        done = run(*command, "--force")
        assert (done.exit_code, "one of the inputs" in done.output, Path(target).read_bytes()) == (2, True, before)


@pytest.mark.parametrize("target", ["set", "set/labels", "set/labels/val", "set/labels/val/more"])
def test_convert_keeps_out_of_the_labels(target, dataset):
    data = dataset(at="set/pets.yaml")
    before = {path: path.read_bytes() for path in Path("set").rglob("*.txt")}
    assert run("convert", data, target, "--to", "yolo", "--force").exit_code == 2
    assert {path: path.read_bytes() for path in Path("set").rglob("*.txt")} == before


@pytest.mark.parametrize("row", [f"0 {BOX}", "0 0.5"])
def test_shared_files_hold_no_folder_of_this_machine(row, dataset, write, tmp_path, monkeypatch):
    text = f"path: {tmp_path}/private/pets\nval: images/val"
    dataset(text, "private/pets/images/val", "private/pets/labels/val", at="work/data.yaml")
    write("private/pets/labels/val/cat.txt", row)
    monkeypatch.chdir("work")
    run("gate", "data.yaml", f"../{FOUND}", "--require", "recall>=1", "--json", "a.json", "--markdown", "a.md")
    run("eval", "data.yaml", f"../{FOUND}", "--json", "b.json")
    shared = "".join(path.read_text("utf-8") for path in Path().glob("[ab].*"))
    assert ("labels/val" in shared, "private" in shared) == (True, False)


def test_photos_are_drawn_only_if_their_folder_is_named(dataset):
    data = dataset()
    assert "Add --images" in run("eval", data, FOUND, "--out", "plain").stdout
    assert "data:image/jpeg" not in Path("plain/report.html").read_text("utf-8")
    run("eval", data, FOUND, "--out", "drawn", "--images", "set/images/val")
    assert [len(list(Path(out).glob("overlays/*"))) for out in ("plain", "drawn")] == [0, 3]


def test_the_prints_have_the_ap_of_pycocotools():
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def records(folder):
        for file in sorted((FIXTURES / "prints" / folder).glob("*.txt")):
            for label, x, y, w, h, *score in (map(float, row.split()) for row in file.read_text("utf-8").splitlines()):
                box = [(x - w / 2) * 640, (y - h / 2) * 480, w * 640, h * 480]
                record = {"image_id": int(file.stem[-2:]), "category_id": int(label), "bbox": box, "iscrowd": 0}
                yield record | {"area": box[2] * box[3]} | dict(zip(["score"], score, strict=False))

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(1, 29)],
        "categories": [{"id": number} for number in range(5)],
        "annotations": [record | {"id": number} for number, record in enumerate(records("labels/val"), 1)],
    }
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(list(records(FOUND))), "bbox")
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    ours = de.evaluate(FIXTURES / "prints/data.yaml", FIXTURES / "prints" / FOUND).coco
    assert [ours.ap, ours.ap50, ours.ap75, ours.ap_small] == pytest.approx(theirs.stats[:4])

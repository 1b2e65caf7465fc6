"""A class keeps its name through ``convert``, and has one id in every split."""

import json

import pytest
import yaml

import detect_eval as de

from helpers import box, coco_record, coco_truth, run

ROWS = "0 .25 .25 .5 .5\n1 .75 .75 .5 .5\n"
CVAT = '<annotations><version>1.1</version><image id="0" name="a.jpg" width="100" height="100">{}</image></annotations>'
HEADER = "filename,width,height,class_id,class_name,xmin,ymin,xmax,ymax\n"


def coco(categories, used=None):
    records = [coco_record(category_id=key) for key in used or categories]
    return coco_truth(records, categories=[{"id": key, "name": name} for key, name in categories.items()])


def lines(*labels):
    objects = [box() if label is None else box(label=label) for label in labels]
    return [{"image": "a.jpg", "width": 100, "height": 100, "objects": objects}]


# Each has a cat and then a dog. The first file is the input.
NAMED = {
    "coco": {"a.json": coco({1: "cat", 2: "dog", 3: "unused"}, [1, 2])},
    "coco results": {
        "a.json": [coco_record(file_name="a.jpg", category_id=k, category_name=n) for k, n in enumerate(["cat", "dog"])]
    },
    "native": {"a.jsonl": lines("cat", "dog")},
    "csv": {"a.csv": f"{HEADER}a.jpg,100,100,0,cat,0,0,9,9\na.jpg,100,100,1,dog,0,0,9,9\n"},
    "cvat": {
        "a.xml": CVAT.format("".join(f'<box label="{n}" xtl="0" ytl="0" xbr="9" ybr="9"/>' for n in ("cat", "dog")))
    },
    "yolo with data.yaml": {"set/labels/a.txt": ROWS, "set/data.yaml": "names: [cat, dog]"},
    "yolo with classes.txt": {"set/a.txt": ROWS, "set/classes.txt": "cat\ndog"},
    "mot": {"gt/gt.txt": "1,1,0,0,9,9,1,1,1\n1,2,0,0,9,9,1,2,1\n", "gt/labels.txt": "cat\ndog"},
}
LISTS = ({0: "dog", 1: "bird", 2: "cat"}, {1: "dog", 2: "cat"}, {7: "cat", 0: "bird", 3: "dog"})


def written(target):
    """The id of each shape, and the names by id."""
    if target.is_dir():
        (file,) = (target / "labels").iterdir()
        ids = [int(row.split()[0]) for row in file.read_text().splitlines()]
        return ids, yaml.safe_load((target / "data.yaml").read_text())["names"]
    document = json.loads(target.read_text())
    names = {category["id"]: category["name"] for category in document["categories"]}
    return [record["category_id"] for record in document["annotations"]], names


@pytest.fixture
def photos(tmp_path):
    from PIL import Image

    (tmp_path / "photos").mkdir()
    for name in ("a", "000001"):
        Image.new("L", (100, 100)).save(tmp_path / f"photos/{name}.jpg")
    return tmp_path / "photos"


@pytest.mark.parametrize("names", LISTS, ids=str)
@pytest.mark.parametrize("to", ["yolo", "coco"])
@pytest.mark.parametrize("kind", NAMED)
def test_the_list_gives_ids_to_the_names_of_the_input(kind, to, names, write, photos, tmp_path):
    source, *beside = (write(name, content) for name, content in NAMED[kind].items())
    ids = {name: key for key, name in names.items()}
    expected = [ids["cat"], ids["dog"]], names
    flags = "--to", to, "--classes", write("list.json", names), "--images", photos
    done = run("convert", source, tmp_path / "one", *flags)
    assert done.exit_code == 0, done.output
    loaded = de.load(source.parent if beside else source, classes=names)
    loaded.save(tmp_path / "two", to, images=photos)
    assert (written(tmp_path / "one"), written(tmp_path / "two")) == (expected, expected)
    assert loaded.label.tolist() == de.load(tmp_path / "one").label.tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    ("kind", "names"),
    [(kind, "cat\nDog\nbird") for kind in NAMED] + [(kind, "car\nbus") for kind in NAMED if len(NAMED[kind]) == 1],
)
def test_a_class_that_the_list_lacks(kind, names, write, tmp_path):
    source, *_ = (write(name, content) for name, content in NAMED[kind].items())
    done = run("convert", source, tmp_path / "out.json", "--classes", write("list.txt", names), "--as-written")
    lacking = "dog" if "cat" in names else "cat"
    assert (done.exit_code, f"has no class '{lacking}'" in done.output) == (2, True)
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("content", "names", "labels"),
    [
        (coco({0: "0", 1: "class_1"}), ["cat", "dog"], ["cat", "dog"]),
        (coco({1: "0", 2: "1"}), ["1", "0", "2"], ["0", "1"]),
        (coco({1: "crane", 2: "crane"}), ["-", "crane", "crane"], ["crane", "crane"]),
        (lines("0", "1"), ["cat", "dog"], ["cat", "dog"]),
        (lines("1", "2"), ["2", "1", "3"], ["1", "2"]),
        (lines(1, 2, 50), ["1", "2", "50"], ["1", "2", "50"]),
        (lines(0, "cat"), ["dog", "cat"], ["dog", "cat"]),
    ],
)
def test_numbers_are_ids_or_names_as_the_list_has_them(content, names, labels, write):
    assert de.load(write("a.json", content), classes=names).label.tolist() == labels


def test_a_name_that_the_list_has_twice(write):
    with pytest.raises(de.InputError, match="'crane' under the ids 0 and 1"):
        de.load(write("a.jsonl", lines("crane")), classes=["crane", "crane"])


def test_the_list_completes_names_that_fall_short_but_does_not_swap_them(write):
    folder = write("set/a.txt", ROWS).parent
    write("set/classes.txt", "cat")
    assert de.load(folder, classes=["cat", "dog"]).label.tolist() == ["cat", "dog"]
    with pytest.raises(de.InputError, match=r"is 'cat' in .*classes\.txt, and would become 'dog'"):
        de.load(folder, classes=["dog", "cat"])


@pytest.mark.parametrize("to", ["yolo", "coco"])
def test_a_split_without_objects_has_the_whole_list_and_shapes_without_a_class_move_no_id(to, write, tmp_path):
    de.load(write("a.jsonl", lines()), classes=["dog", "cat"]).save(tmp_path / "empty", to)
    assert written(tmp_path / "empty") == ([], {0: "dog", 1: "cat"})
    source = write("b.jsonl", lines("cat", None))
    with pytest.raises(de.InputError, match="has no 'object'"):
        de.load(source, classes=["dog", "cat"]).save(tmp_path / "out", to)
    de.load(source, classes=["dog", "cat", "object"]).save(tmp_path / "out", to)
    assert written(tmp_path / "out")[0] == [1, 2]


def test_yolo_keeps_the_gaps_in_its_own_ids(write, tmp_path):
    write("set/data.yaml", "names: {0: cat, 4: dog}")
    said = de.load(write("set/labels/a.txt", "4 .5 .5 .1 .1").parent).save(tmp_path / "out", "yolo")
    assert (written(tmp_path / "out"), "gaps" in " ".join(said)) == (([4], {0: "cat", 4: "dog"}), True)


SPLITS = {
    "names": (lines("cat", "dog"), lines("dog")),
    "names that are not shared": (lines("cat", "dog"), lines("fox")),
    "ids of their own": (coco({1: "cat", 2: "dog"}), coco({1: "dog"})),
}
PLACES = [
    ("yolo", "{}"),
    ("yolo", "dataset/{}2017"),
    ("yolo", "dataset/{}/yolo"),
    ("coco", "instances_{}.json"),
    ("coco", "{}.json.gz"),
    ("coco", "dataset/{}/annotations.json"),
    ("coco", "dataset/{0}/labels/{0}.json"),
]


@pytest.mark.parametrize(("to", "place"), PLACES)
@pytest.mark.parametrize("kind", SPLITS)
def test_two_splits_never_get_different_ids(kind, to, place, write, tmp_path):
    train, val = (write(f"in/{name}.json", content) for name, content in zip("ab", SPLITS[kind], strict=True))
    first, second = (tmp_path / place.format(split) for split in ("train", "val"))
    assert run("convert", train, first, "--to", to).exit_code == 0
    done = run("convert", val, second, "--to", to)
    assert (done.exit_code, "--classes" in done.output, second.exists()) == (2, True, False)
    assert run("convert", train, second, "--to", to).exit_code == 0
    assert run("convert", val, second, "--to", to, "--force", "--as-written").exit_code == 0


def test_categories_with_gaps_are_not_renumbered_in_two_ways(write, tmp_path):
    one, other = write("a.json", coco({1: "cat", 5: "dog", 9: "fox"})), write("b.json", coco({1: "cat", 9: "fox"}))
    assert "classes=" in " ".join(de.load(one).save(tmp_path / "day", "yolo"))
    with pytest.raises(de.InputError, match=r"'fox' gets the class id 1, where .* has 2"):
        de.load(other).save(tmp_path / "night", "yolo")
    de.load(other, classes=tmp_path / "day/data.yaml").save(tmp_path / "night", "yolo")
    assert written(tmp_path / "night") == ([0, 2], {0: "cat", 1: "dog", 2: "fox"})


def test_a_list_wins_over_the_other_split_with_a_warning(write, tmp_path):
    source = write("a.jsonl", lines("cat", "dog"))
    de.load(source).save(tmp_path / "train", "yolo")
    assert "Convert that again" in " ".join(de.load(source, classes=["dog", "cat"]).save(tmp_path / "val", "yolo"))


@pytest.mark.parametrize(("to", "suffix"), [("yolo", ""), ("coco", ".json")])
def test_two_data_sets_may_lie_side_by_side(to, suffix, write, tmp_path):
    for name, label in (("pets_train", "cat"), ("cars_val", "van")):
        de.load(write("a.jsonl", lines(label))).save(tmp_path / f"{name}{suffix}", to)
        assert de.load(tmp_path / f"{name}{suffix}").label.tolist() == [label]


def test_a_list_with_no_name_of_a_data_yaml_takes_its_place(write):
    write("set/data.yaml", "names: [cat, dog]")
    labels = write("set/labels/a.txt", "1 0.5 0.5 0.2 0.2\n").parent
    assert de.load(labels, classes=["Katze", "Hund"]).label.tolist() == ["Hund"]
    assert de.load(labels, classes=["dog", "cat"]).label.tolist() == ["dog"]

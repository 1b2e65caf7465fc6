"""A folder is walked once and read once, and its files give together what each gives alone."""

import json
import os
from collections import Counter

import pytest
from PIL import Image

import detect_eval as de
from detect_eval.formats import documents
from detect_eval.formats.parsing import photo_headers
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.photo_headers import header_of

FILES = 30
ODD = 17


def voc(number, more="", name="<name>cat</name>", left=1):
    box = f"<bndbox><xmin>{left}</xmin><ymin>2</ymin><xmax>{number + 5}</xmax><ymax>9</ymax></bndbox>"
    return f"<annotation><filename>{number:02}.jpg</filename><object>{name}{more}{box}</object></annotation>"


def labelme(number, label="cat", **more):
    shape = {"label": label, "points": [[1, 2], [number + 5, 2], [3, 9]], "group_id": 1, **more}
    return json.dumps({"shapes": [shape], "imagePath": f"{number:02}.jpg", "imageWidth": 50, "imageHeight": 50})


def geojson(number, **properties):
    geometry = {"type": "Polygon", "coordinates": [[[1, 2], [number + 5, 2], [3, 9], [1, 2]]]}
    feature = {"type": "Feature", "geometry": geometry, "properties": properties}
    return json.dumps({"type": "FeatureCollection", "features": [feature]})


def fill(folder, suffix, usual, odd=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(FILES):
        (folder / f"{number:02}{suffix}").write_text(odd if odd and number == ODD else usual(number))
    return folder


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **more: calls.append(given) or function(*given, **more))
    return calls


@pytest.mark.parametrize(
    ("suffix", "text", "box_format"),
    [
        (".txt", lambda _: "0 0.5 0.5 0.25 0.25\n", None),
        (".txt", lambda _: "cat 1 2 30 40\n", "xywh"),
        (".xml", voc, None),
        (".json", labelme, None),
    ],
)
def test_a_folder_is_listed_once_and_each_file_opened_once(tmp_path, monkeypatch, suffix, text, box_format):
    folder = fill(tmp_path / "set", suffix, text)
    listed, named, opened = (calls_of(monkeypatch, os, name) for name in ("scandir", "listdir", "open"))
    assert len(de.load(folder, box_format=box_format)) == FILES
    assert [str(call[0]) for call in listed + named].count(str(folder)) == 1
    uses = Counter(str(call[0]) for call in opened)
    assert [uses[str(path)] for path in folder.iterdir()] == [1] * FILES


def test_rows_that_need_a_box_format_are_split_once(tmp_path, monkeypatch):
    splits = calls_of(monkeypatch, Lines, "of")
    loaded = de.load(fill(tmp_path, ".txt", lambda _: "cat 1 2 30 40\n"), box_format="xywh")
    assert loaded.xyxy.tolist() == [[1, 2, 31, 42]] * FILES
    assert [most for _, *most in splits].count([FILES]) == 1


@pytest.mark.parametrize(("suffix", "text"), [(".xml", voc), (".json", labelme), (".geojson", geojson)])
def test_files_that_are_alike_become_one_table(tmp_path, monkeypatch, suffix, text):
    readings = calls_of(monkeypatch, documents, "read_with")
    # A group of LabelMe's is one object only within its file.
    assert len(de.load(fill(tmp_path, suffix, text))) == FILES
    assert [len(sources) for _, sources, _ in readings] == [1, FILES - 1]


@pytest.mark.parametrize(
    ("suffix", "usual", "odd"),
    [
        (".xml", lambda n: voc(n, "<score>0.5</score>"), voc(ODD, "<conf>0.25</conf>", "<name>dog</name>")),
        (".xml", lambda n: voc(n, "<score>0.5</score>"), voc(ODD, "<score>0.25</score>", "<class>dog</class>")),
        (".json", lambda n: labelme(n, score=0.5), labelme(ODD, "dog", confidence=0.25)),
        (".geojson", lambda n: geojson(n, label="cat", score=0.5), geojson(ODD, category="dog", score=0.25)),
    ],
)
def test_each_file_chooses_its_own_fields(tmp_path, suffix, usual, odd):
    loaded = de.load(fill(tmp_path, suffix, usual, odd))
    expected = [("dog", 0.25) if number == ODD else ("cat", 0.5) for number in range(FILES)]
    assert list(zip(loaded.label, loaded.score, strict=True)) == expected


def test_the_first_faulty_file_is_named_with_its_object(tmp_path):
    fill(tmp_path, ".xml", voc, voc(ODD, left="left"))
    (tmp_path / "20.xml").write_text(voc(20).replace("bndbox", "box"))
    (tmp_path / "25.xml").write_text("<annotation>")
    with pytest.raises(de.InputError, match=r"17\.xml, object 1: bndbox has 'left'"):
        de.load(tmp_path)


def test_entities_are_refused_in_any_file_of_a_folder(tmp_path):
    fill(tmp_path, ".xml", voc, '<!DOCTYPE annotation [<!ENTITY a "cat">]>' + voc(ODD, name="<name>&a;</name>"))
    with pytest.raises(de.InputError, match=r"17\.xml defines XML entities"):
        de.load(tmp_path)


@pytest.mark.parametrize(("count", "step"), [(5, 3), (14, 3), (21, 4), (100, 5)])
def test_files_of_another_format_at_even_steps_are_outvoted(tmp_path, count, step):
    for number in range(count):
        row = "1 1 31 1 31 21 1 21 car 0" if number % step else "0 0.5 0.5 0.2 0.2"
        (tmp_path / f"{number:02}.txt").write_text(row)
    with pytest.raises(de.InputError, match=r"00\.txt, line 1: .* is too short"):
        de.load(tmp_path)


def exif(orientation, order="<"):
    tags = Image.Exif()
    tags.endian, tags[0x010F] = order, "a maker"
    if orientation:
        tags[0x0112] = orientation
    return tags.tobytes()


@pytest.mark.parametrize(
    ("suffix", "options", "orientation", "needs_pillow"),
    [
        (".jpg", {}, 1, False),
        (".jpg", {"progressive": True, "icc_profile": bytes(100_000)}, 1, False),
        (".jpg", {"exif": exif(6)}, 6, False),
        (".jpg", {"exif": exif(8, ">")}, 8, False),
        (".jpg", {"exif": exif(None)}, 1, False),
        (".png", {"dpi": (72, 72)}, 1, False),
        (".png", {"exif": exif(3)}, 3, True),
        (".bmp", {}, 1, True),
    ],
)
def test_a_header_gives_what_was_saved(tmp_path, monkeypatch, suffix, options, orientation, needs_pillow):
    path, opened = tmp_path / f"a{suffix}", calls_of(monkeypatch, photo_headers, "opened_image")
    Image.new("RGB", (300, 20)).save(path, **options)
    assert header_of(str(path)) == (300, 20, orientation)
    assert bool(opened) == needs_pillow


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_header_that_is_cut_short_gives_nothing(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.new("RGB", (300, 20)).save(path, exif=exif(6))
    data = path.read_bytes()
    for length in range(0, 60, 3):
        path.write_bytes(data[:length])
        assert header_of(str(path)) is None

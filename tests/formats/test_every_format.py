"""One scene in every layout: read alone, against each other, and saved as people save files."""

import gzip
import io
import re
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image
from scene import HEIGHT, LAYOUTS, NAMES, THINGS, WIDTH, Rows

import detect_eval as de
from detect_eval.formats.registry import FORMATS

from helpers import counts, overwrite


def as_text(content, **options):
    return content.text(**options) if isinstance(content, Rows) else content


def plainly(name, content):
    return name, as_text(content).encode()


@pytest.fixture
def saved(write, tmp_path):
    def saved(layout, saving=plainly, folder="side"):
        paths = []
        for name, content in LAYOUTS[layout][1].items():
            name, data = saving(name, content)
            paths.append(write(f"{folder}/{name}", data))
        return paths[0] if len(paths) == 1 else tmp_path / folder

    return saved


def check(layout, path, truth):
    options = {"box_format": "xyxy"} if layout == "text" else {}
    result = de.evaluate(truth, path, **options)
    assert (counts(result), result.sweep.f1_auc) == ((3, 0, 0), pytest.approx(1))
    assert result.inputs["pred"]["format"] == LAYOUTS[layout][0]
    has_classes = layout.split()[0] not in ("opencv", "icdar", "fddb", "wider")
    assert sorted(result.classes) == ["cat", "dog"] * has_classes
    is_scored = layout.endswith(("results", "scored", "quads", "text"))
    scores = sorted(result.matches.predictions["score"])
    assert scores == [0.7, 0.8, 0.9] if is_scored else np.isnan(scores).all()
    return result


def test_every_format_that_can_hold_the_scene_is_here():
    assert {name for name, _ in LAYOUTS.values()} == set(FORMATS) - {"masks", "panoptic", "mot", "visdrone"}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_truth_pairs_with_any_predictions(layout, saved, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in NAMES:
        Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "photos" / f"{name}.jpg")
    truth = saved(layout, folder="truth")
    for place, other in enumerate(LAYOUTS):
        options = {"box_format": "xyxy"} if "text" in (layout, other) else {}
        options["as_written"] = layout.endswith(("results", "scored", "quads", "text"))  # a truth with scores
        result = de.evaluate(truth, saved(other, folder=str(place)), images=tmp_path / "photos", **options)
        assert (other, counts(result), result.sweep.f1_auc) == (other, (3, 0, 0), pytest.approx(1))
        assert result.inputs["gt"]["format"] == LAYOUTS[layout][0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_insisting_on_the_right_format_changes_nothing(layout, saved):
    options = {"box_format": "xyxy"} if layout == "text" else {}
    path = saved(layout)
    assert de.load(path, format=LAYOUTS[layout][0], **options).xyxy.tolist() == de.load(path, **options).xyxy.tolist()


def of_text(change):
    return lambda name, content: (name, change(as_text(content)))


def of_rows(change=str, **options):
    return lambda name, content: (name, change(content.text(**options)) if isinstance(content, Rows) else content)


def with_suffix(change):
    return lambda name, content: (re.sub(r"\.\w+$", lambda found: change(found[0]), name), as_text(content))


def with_comma(number):
    return str(number).replace(".", ",")


def decomposed(text):
    return unicodedata.normalize("NFD", text)


SAVINGS = {
    "clean": plainly,
    "byte-order mark": of_text(lambda text: text.encode("utf-8-sig")),
    "UTF-16": of_text(lambda text: text.encode("utf-16")),
    "CRLF": of_text(lambda text: text.replace("\n", "\r\n")),
    "blank rows": of_rows(lambda text: "\n" + text.replace("\n", " \n\n")),
    "a title": of_rows(lambda text: f"Labels of the second batch\n\n{text}"),
    "semicolons and decimal commas": of_rows(separator=";", number=with_comma),
    "decimal commas": of_rows(number=with_comma),
    "tabs": of_rows(separator="\t"),
    "a separator at the end": of_rows(lambda text: text.replace("\n", ";\n"), separator=";"),
    "commas": of_rows(separator=","),
    "headers in capitals, with spaces": of_rows(header=lambda name: f" {name.upper().replace('_', ' ')} "),
    "exponents": of_rows(number="{:.6E}".format),
    "numbers in quotes": of_rows(lambda text: re.sub(r"(?<=[ ,])(\d+\.\d+)(?=[ \n]|,\d)", r'"\1"', text)),
    "numbers as JSON strings": of_text(
        lambda text: re.sub(r"(?m)(?<= )(\d+(?:\.\d+)?)(?=,?$)", r'"\1"', text) if text[0] in "[{" else text
    ),
    "decomposed accents": lambda name, content: (decomposed(name), decomposed(as_text(content))),
    "capital extensions": with_suffix(str.upper),
    "gzip": lambda name, content: (f"{name}.gz", gzip.compress(as_text(content).encode())),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_layout_however_it_was_saved(saving, saved, write):
    truth = de.load(saved("coco", folder="truth"))
    for place, layout in enumerate(LAYOUTS):
        # An ICDAR row has its text after the eighth comma, whatever the commas were meant as.
        if not (saving == "decimal commas" and layout.startswith("icdar")):
            for stray in (".DS_Store", "._b.txt", "Thumbs.db", "__MACOSX/b.txt"):
                write(f"{place}/{stray}", b"\0\5\x16\7")
            write(f"{place}/README.txt", "Exported on 3 March.\nThe set has 2 images, resized to 200 100\nEnjoy.\n")
            result = check(layout, saved(layout, SAVINGS[saving], str(place)), truth)
            assert [warning for warning in result.warnings if "luck" not in warning] == [], layout


@pytest.mark.parametrize("layout", [name for name, (_, files) in LAYOUTS.items() if len(files) == 1])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(layout, pack, saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(saved(layout).read_bytes()))))
    check(layout, "-", saved("coco", folder="truth"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_cut_short_or_with_a_cell_lost_never_crashes(layout, saved):
    path = saved(layout)
    file = path if path.is_file() else next(iter(sorted(path.rglob(f"*{NAMES[0]}*")) or sorted(path.iterdir())))
    text = file.read_text("utf-8")
    changes = [text[:end] for end in range(1, len(text), 7)]
    for found in re.finditer(r"[\w.]+", text):
        changes += [text[: found.start()] + other + text[found.end() :] for other in ("", "null", "-1", "[]", "1e99")]
    refused = 0
    for changed in changes:
        overwrite(file, changed.encode())
        try:
            de.load(path, box_format="xyxy")
        except de.InputError as error:
            assert "side" in str(error)
            refused += 1
    assert refused > len(THINGS)

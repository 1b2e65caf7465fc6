"""The tables and the samples of docs/formats.md and docs/limits.md agree with the code."""

import re

import pytest

import detect_eval as de
from detect_eval.data import capacity
from detect_eval.formats.registry import FORMATS, WRITERS, writer_of

from helpers import ROOT

FORMATS_PAGE = (ROOT / "docs" / "formats.md").read_text("utf-8")
LIMITS_PAGE = (ROOT / "docs" / "limits.md").read_text("utf-8")
# After its language, a sample's fence names its format, and its file where that matters.
SAMPLES = re.findall(r"```(?:jsonl?|xml|text) ([\w-]+) ?(\S*)\n(.*?)```", FORMATS_PAGE, re.DOTALL)


def table(page, first_column):
    """The rows of the table whose header starts so, each as a dict from header to cell, without links or code marks."""
    lines = re.search(rf"(?m)^\| {first_column} \|.*\n(\|.*\n)+", page)[0].replace("`", "")
    header, _, *rows = (line[1:-1].split("|") for line in re.sub(r"\[(.*?)\]\(.*?\)", r"\1", lines).splitlines())
    return [{name.strip(): cell.strip() for name, cell in zip(header, row, strict=True)} for row in rows]


@pytest.mark.parametrize(("name", "file", "block"), SAMPLES, ids=[name for name, *_ in SAMPLES])
def test_sample_files(name, file, block, write):
    loaded = de.load(write(file or "sample.txt", block), box_format="xywh" if name == "text" else None)
    assert (len(loaded) > 0, repr(loaded).endswith(f"({name})>"), loaded.warnings) == (True, True, [])


def test_each_format_has_a_row_in_the_table_and_a_sample():
    assert sorted(row["Name"] for row in table(FORMATS_PAGE, "Name")) == FORMATS
    assert {name for name, *_ in SAMPLES} == set(FORMATS) - {"masks", "panoptic"}


def test_the_table_of_writers_says_what_each_holds():
    def listed(words):
        return ", ".join(word for word, is_held in words.items() if is_held)

    def row(name, holds):
        shapes = {
            "boxes": not holds.quads,
            "quads": holds.quads,
            "polygons": holds.rings,
            "parts": holds.parts,
            "masks": holds.masks,
            "keypoints": holds.keypoints or holds.any_keypoints,
            "none": holds.no_shape,
        }
        attributes = {
            "objects": holds.attribute("colour"),
            "images": holds.image_attribute("weather"),
            "VOC's own": holds.attribute("truncated") and not holds.attribute("colour"),
        }
        others = {
            "sizes": holds.sizes,
            "frames": holds.frames,
            "ids": holds.ids,
            "class ids": holds.class_indices,
            "LVIS": "lvis" in holds.protocols,
        }
        return {
            "--to": name,
            "OUT": WRITERS[name] or "folder",
            "Shapes": listed(shapes),
            "Marks": listed({"ignored": holds.ignore, "crowds": holds.ignore and holds.crowd}),
            "Attributes of": listed(attributes),
            "Also keeps": listed(others),
        }

    assert table(FORMATS_PAGE, "`--to`") == [row(name, writer_of(name).HOLDS) for name in WRITERS]


def test_the_table_of_limits_has_each_variable_and_its_default():
    stated = {row["Variable"]: row["At most"].split()[0] for row in table(LIMITS_PAGE, "What")}
    limits = [value for value in vars(capacity).values() if isinstance(value, capacity.Capacity)]
    assert stated == {limit.variable: f"{limit.default:,}" for limit in limits}
    multiples = [(row["Variable"], row["At most"]) for row in table(LIMITS_PAGE, "Work")]
    assert sorted(multiples) == sorted((limit.variable, f"{limit.most:,}") for limit in limits if limit.factor > 1)

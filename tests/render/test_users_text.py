"""Whatever an image, a class or an attribute is called, it stays text in all that is written."""

import csv
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import detect_eval as de

from helpers import box, native, run

NAMES = {
    "html": '</script><marquee onstart="x">&amp;',
    "terminal": "\x1b]0;title\x07\x1b[2J\x9b\u202e[/red][blink]",
    "mathtext": "$\\frac{$ $x_$ {{7*7}} %s",
    "markdown": "[a](javascript:b) | *c* `d`\n# e",
    "path": "../../../escaped",
    "formula": "=SUM(1)",
}


def tags_in(html):
    parser, tags = HTMLParser(), set()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *(name for name, _ in attributes)])
    parser.feed(html)
    return tags


@pytest.fixture
def sides(write, tmp_path, monkeypatch):
    """Each name is that of an image, a class, an attribute and its value. The second run loses every object."""
    found = {f"{name}.jpg": [box(label=name, score=1, **{NAMES["html"]: name})] for name in NAMES.values()}
    moved = {image: [objects[0] | box(20, 20, 30, 30)] for image, objects in found.items()}
    truth = [line | {"width": 40, "height": 40} for line in native(found)]
    paths = write("a/b/c/gt.jsonl", truth), write("a/b/c/$x_$[b].jsonl", native(moved))
    monkeypatch.chdir(paths[0].parent)
    return [path.name for path in paths]


@pytest.mark.usefixtures("few_resamples")
def test_on_the_screen_in_reports_and_in_file_names(sides, tmp_path):
    truth, moved = sides
    reports = "--junit", "gate.xml", "--markdown", "gate.md"
    shutil.copy(truth, "exact.jsonl")
    runs = [
        run("eval", truth, moved, "--by", NAMES["html"], "--out", "eval"),
        run("compare", truth, truth, moved, "--resamples", 100, "--out", "compare"),
        run("gate", truth, "exact.jsonl", "--baseline", "baseline.json", "--update"),
        run(
            "gate",
            truth,
            moved,
            "--baseline",
            "baseline.json",
            "--require",
            "classes.*.f1>=1",
            "--out",
            "gate",
            *reports,
        ),
        run("convert", truth, "yolo", "--to", "yolo"),
    ]
    assert [done.exit_code for done in runs] == [0, 0, 0, 1, 0]
    assert all(line.isprintable() for done in runs for line in done.output.split("\n"))
    assert "[blink]" in runs[3].stdout

    here = tmp_path / "a/b/c"
    assert all(here in path.parents and path.name.isprintable() for path in tmp_path.rglob("*") if path.is_file())
    assert len(list(here.glob("gate/changes/*.png"))) == len(NAMES)
    for page in ("eval", "compare", "gate"):
        html = (here / page / "report.html").read_text("utf-8")
        assert ("marquee" in html, tags_in(html) & {"marquee", "onstart"}) == (True, set())
    rendered = MarkdownIt().enable("table").render((here / "gate.md").read_text("utf-8"))
    assert ("javascript" in rendered, tags_in(rendered) & {"marquee", "a", "em", "h1"}) == (True, set())
    assert any(NAMES["html"] in case.get("name") for case in ElementTree.parse(here / "gate.xml").iter("testcase"))


def test_in_a_classifiers_plots_and_tables(tmp_path):
    names = [NAMES[kind] for kind in ("terminal", "mathtext", "html")]
    with (tmp_path / "pets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("truth", "pred"), *zip(names, names[::-1], strict=True)])
    done = run("classify", tmp_path / "pets.csv", "--truth", "truth", "--pred", "pred", "--out", tmp_path)
    assert (done.exit_code, (tmp_path / "confusion.png").exists()) == (0, True)
    assert all(line.isprintable() for line in done.output.split("\n"))


@pytest.mark.parametrize("formula", ["=SUM(1)", "+cmd|a", "-cmd|a", "@SUM(1)"])
def test_in_csv_no_cell_is_a_formula_and_the_names_come_back(formula, write, tmp_path):
    source = write("gt.jsonl", native({formula: [box(label=formula, **{formula: formula})]}))
    assert run("convert", source, tmp_path / "out.csv").exit_code == 0
    cells = [cell for row in csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines()) for cell in row]
    assert sum(formula in cell for cell in cells) == 4
    assert not any(re.match("[=+@-]", cell) for cell in cells)
    assert de.evaluate(source, tmp_path / "out.csv").classes[formula].tp == 1


def test_in_an_error_of_usage():
    assert "(x\\x1b]0;title\\x07)" in run("eval", "a", "b", "x\x1b]0;title\x07").stderr

"""What a gate writes for CI: JSON, JUnit, Markdown and overlays."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import detect_eval as de

from helpers import FOUND, TRUTH, box, qr, run, strip

LOSES_B = FOUND | {"b.jpg": []}
REPORTS = ("--junit=gate.xml", "--markdown=gate.md")
MARKUP = [
    "<img src=x>",
    "a|b",
    "`tick`",
    "[red]x[bold]",
    "[link](there)",
    "*bold* _x_",
    "&amp;",
    "@someone #12 :tada:",
    "www.example.org",
    "]]>",
]


class Page(HTMLParser):
    """The Markdown as a browser gets it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(Path(path).read_text("utf-8")))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def totals(element):
    return [int(element.get(name)) for name in ("tests", "failures", "errors", "skipped")]


def test_json_on_standard_output_is_alone_and_equals_the_library(gate):
    gate(FOUND, "--update")
    gate(LOSES_B)
    done = run("gate", "gt.jsonl", "pred.jsonl", "--baseline=baseline.json", "--json=-")
    result = de.evaluate("gt.jsonl", "pred.jsonl")
    report, library = json.loads(done.stdout), de.gate(result, baseline="baseline.json").to_dict()
    assert report | {"advice": ""} == library | {"advice": ""}
    assert result.to_dict().items() <= report.items()
    assert (done.exit_code, "b.jpg" in done.stderr) == (1, True)


def test_junit_has_a_case_for_each_check(gate):
    gate(FOUND, "--update")
    gate(LOSES_B, "--require=classes.*.precision>=0.6", *REPORTS)
    root = ElementTree.parse("gate.xml").getroot()
    assert totals(root) == totals(root[0]) == [6, 3, 0, 0]
    failures = {case.get("name"): case[0] for case in root.iter("testcase") if len(case)}
    assert list(failures) == ["classes.qr.precision>=0.6", "no object is lost", "sweep.f1_auc falls by at most 0.005"]
    assert failures["no object is lost"].get("message") == "lost: expected 0, got 1"
    assert "b.jpg" in failures["classes.qr.precision>=0.6"].text


def test_a_gate_that_could_not_be_judged_replaces_the_reports_of_one_that_passed(gate):
    gate(FOUND, "--update", *REPORTS)
    assert totals(ElementTree.parse("gate.xml").getroot())[1:] == [0, 0, 0]
    done = gate("{not json", *REPORTS)
    assert (done.exit_code, done.report["status"], done.report["passed"]) == (2, "not_judged", False)
    assert totals(ElementTree.parse("gate.xml").getroot()) == [1, 0, 1, 0]
    assert "NOT JUDGED" in Page("gate.md").text
    assert "pred.jsonl" in Page("gate.md").text


@pytest.mark.parametrize("name", MARKUP)
def test_names_stay_text_in_every_report(name, gate):
    truth = {f"{name}.jpg": [strip(0, 1, label=name)], "other.jpg": []}
    gate(truth, "--update", truth=truth)
    # The added image and the unknown class bring the name into sentences too.
    found = {"other.jpg": [strip(0, 1, label=f"{name} 2")]}
    done = gate(found, "--require=classes.*.recall>0", *REPORTS, truth=truth | {f"{name} 2.jpg": []})
    page, failure = Page("gate.md"), next(ElementTree.parse("gate.xml").iter("failure"))
    assert page.tags == {"h3", "table", "thead", "tbody", "tr", "th", "td", "code", "p", "strong"}
    for text in (done.stdout, page.text, failure.text):
        for piece in (f"{name}.jpg", f"classes.{name}.recall>0", f"('{name} 2.jpg')"):
            assert piece in text


def test_control_characters_reach_no_report(gate):
    truth = {"a\x1b[2J\x00\n\uffff.jpg": [qr(0, 1)]}
    gate(truth, "--update", truth=truth)
    done = gate("", *REPORTS, truth=truth)
    for text in (done.stdout, Page("gate.md").text, next(ElementTree.parse("gate.xml").iter("failure")).text):
        assert r"a\x1b[2J\x00\n\uffff.jpg" in text


@pytest.mark.parametrize(("length", "rows"), [(1, 50), (2000, 25)])
def test_markdown_fits_a_comment_and_counts_what_it_leaves_out(length, rows, gate):
    truth = {f"{'x' * length}{number}.jpg": [qr(0, 1)] for number in range(60)}
    gate(truth, "--update", truth=truth)
    gate("", *REPORTS, truth=truth)
    text = Path("gate.md").read_text()
    assert (len(text) <= 65_536, text.count(".jpg"), f"And {60 - rows} more" in text) == (True, rows, True)


@pytest.mark.parametrize("flag", ["--json", "--junit", "--markdown"])
@pytest.mark.parametrize("target", ["baseline.json", "gt.jsonl"])
def test_no_report_replaces_an_input(flag, target, gate):
    gate(FOUND, "--update")
    before = Path(target).read_bytes()
    assert (gate(FOUND, flag, target).exit_code, Path(target).read_bytes()) == (2, before)


def test_two_reports_cannot_share_a_file(gate):
    assert (gate(FOUND, "--update", "--junit=both", "--markdown=./both").exit_code, Path("both").exists()) == (2, False)


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="this system has no /dev/stdout")
def test_a_report_on_standard_output_adds_to_the_log_behind_it(gate, write):
    gate(FOUND, "--update")
    with write("log", "earlier\n").open("a") as log:
        command = "-m detect_eval gate gt.jsonl pred.jsonl --baseline=baseline.json --markdown=/dev/stdout"
        subprocess.run([sys.executable, *command.split()], stdout=log, check=True)
    lines = Path("log").read_text().splitlines()
    assert {"earlier", "PASSED", "### detect-eval gate PASSED"} < set(lines)


def test_overlays_are_of_the_images_that_changed_and_go_when_they_are_mended(gate):
    def drawn():
        return sorted(path.name for path in Path("out/changes").iterdir())

    gate(FOUND, "--update")
    gate(LOSES_B | {"c.jpg": [qr(0, 100), qr(200, 300)]}, "--out=out")
    assert drawn() == ["001-b.png", "002-c.png"]
    Path("out/changes/mine.png").touch()
    gate(FOUND, "--out=out")
    assert drawn() == ["mine.png"]


def test_an_overlay_has_the_baseline_on_the_left_and_this_run_on_the_right(evaluate, tmp_path):
    photo, path = (90, 60, 120), tmp_path / "baseline.json"
    Image.new("RGB", (800, 600), photo).save(tmp_path / "a.png")
    truth = {"a.png": [box(10, 10, 50, 50)]}
    de.gate(evaluate(truth, {"a.png": [box(100, 300, 300, 500)]}), baseline=path, update=True)
    judged = de.gate(evaluate(truth, {"a.png": [box(500, 300, 700, 500)]}, images=tmp_path), baseline=path)
    pixels = np.asarray(judged.overlay("a"))
    for panel, edges in zip(np.array_split(pixels, 2, axis=1), [(100, 300), (500, 700)], strict=True):
        marked = (panel[420:480, 20:780] != photo).any(axis=(0, 2))
        assert 20 + np.flatnonzero(marked)[[0, -1]] == pytest.approx(edges, abs=10)
    with pytest.raises(de.InputError, match="no baseline"):
        de.gate(evaluate(TRUTH, FOUND), require="fp<1").overlay("a")

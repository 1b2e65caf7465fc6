"""What keeps a gate quick on a large set: the scanner, and work that is done once."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from detect_eval.analysis import snapshot
from detect_eval.analysis.changes import Change, Changes
from detect_eval.errors import InputError
from detect_eval.formats import loading
from detect_eval.formats.parsing.source import Source
from detect_eval.gating import against_baseline, baseline_reading
from detect_eval.gating.baseline_reading import read_baseline
from detect_eval.gating.baseline_writing import baseline_text

from helpers import FIXTURES, FOUND, ROOT, native, run

BASELINES = [*sorted(ROOT.glob("tests/stored/*/*/baseline.json")), FIXTURES / "baselines/detr.json"]


def read(path, monkeypatch, *, scanned):
    monkeypatch.setattr(baseline_reading, "is_worth_scanning", lambda _: scanned)
    try:
        return baseline_text(read_baseline(path))
    except InputError as error:
        return error.message


@pytest.mark.parametrize("path", BASELINES, ids=lambda path: path.parent.name)
def test_the_scanner_reads_a_whole_baseline_without_the_plain_parser(path, monkeypatch):
    monkeypatch.delattr(Source, "json_values")
    stored = json.loads(path.read_text("utf-8"))
    lines = "tracks" if "tracks" in stored else "records"
    assert json.loads(read(path, monkeypatch, scanned=True))[lines] == stored[lines]


def test_the_scanner_and_the_plain_parser_agree_on_any_damage(tmp_path, monkeypatch):
    text, path = (ROOT / "tests/stored/2/repeats/baseline.json").read_text("utf-8"), tmp_path / "b.json"
    values = re.compile(r'"(\w+)": ("[^"]*"|\[[^\]]*\]+|[\w.]+)').finditer(text, text.index('"image":'))
    for value in {found[1]: found for found in values}.values():
        for other in ("null", "true", "-1", "1e999", '"x"', '"7"', "[]", "{}", "[1, 2, 0, 0]"):
            path.write_text(text[: value.start(2)] + other + text[value.end(2) :], "utf-8")
            assert read(path, monkeypatch, scanned=True) == read(path, monkeypatch, scanned=False), (value[1], other)


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name, title):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: counts.update([title]) or real(*given, **named))

    count(loading, "read_sides", "reading")
    count(against_baseline, "read_baseline", "baseline")
    count(snapshot, "object_ids", "ids")
    count(Changes, "__init__", "comparison")
    count(Change, "__init__", "change")
    return counts


def test_an_update_does_each_step_once(gate, request):
    gate(FOUND, "--update")
    calls = request.getfixturevalue("calls")
    assert gate(FOUND, "--update").exit_code == 0
    assert calls == {"reading": 1, "baseline": 1, "ids": 1, "comparison": 1}


def test_several_runs_share_the_truth_and_the_baseline_even_if_one_is_empty(gate, write, request):
    gate(FOUND, "--update")
    calls, again = request.getfixturevalue("calls"), write("again.jsonl", native(FOUND))
    assert run("gate", "gt.jsonl", "pred.jsonl", again, "--baseline", "baseline.json").exit_code == 0
    assert (calls["reading"], calls["baseline"]) == (1, 1)
    Path("empty.jsonl").touch()
    done = run("gate", "gt.jsonl", "pred.jsonl", "empty.jsonl", again, "--baseline", "baseline.json")
    assert (done.exit_code, "2 of 3 runs passed, and this is run 2" in done.output) == (1, True)


def test_the_reports_for_people_make_no_object_for_a_change(gate, write, request):
    gate(FOUND, "--update")
    calls = request.getfixturevalue("calls")
    alarms = [{"xyxy": [500 + 20 * step, 0, 510 + 20 * step, 10], "label": "qr"} for step in range(70)]
    worse = write("worse.jsonl", native(FOUND | {"a.jpg": alarms}))
    done = run("gate", "gt.jsonl", worse, "--baseline", "baseline.json", "--markdown", "a.md", "--junit", "a.xml")
    assert (done.exit_code, "70 new false alarms" in done.output, calls["change"]) == (1, True, 0)
    assert ("1880, 0, 1890, 10" in done.output, "And 20 more" in Path("a.md").read_text()) == (True, True)

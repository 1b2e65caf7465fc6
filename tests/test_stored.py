"""What a released version stored still opens, whole."""

import json

import pytest

import detect_eval as de
from detect_eval.gating.baseline import BASELINE_VERSION
from detect_eval.gating.baseline_reading import read_baseline
from detect_eval.gating.baseline_writing import baseline_text
from detect_eval.metrics.section import FORMAT_VERSION

from helpers import ROOT, lines_of

STORED = ROOT / "tests" / "stored"


@pytest.fixture(
    params=sorted(path.parent for path in STORED.glob("*/*/baseline.json")),
    ids=lambda folder: f"{folder.parent.name}-{folder.name}",
)
def sample(request):
    return request.param


def evaluated(sample, **options):
    return de.evaluate(*sample.glob("gt.*"), *sample.glob("pred.*"), match="score", **options)


def stored(path):
    return json.loads(path.read_text(encoding="utf-8"))


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {where: leaf for key, item in items for where, leaf in leaves(item, (*path, key)).items()}


@pytest.mark.parametrize(("name", "version"), [("baseline.json", BASELINE_VERSION), ("result.json", FORMAT_VERSION)])
def test_every_version_has_a_sample(name, version):
    assert {stored(path)["format_version"] for path in STORED.glob(f"*/*/{name}")} == set(range(1, version + 1))


def test_a_stored_baseline_passes_its_run_on_every_figure(sample):
    document = stored(sample / "baseline.json")
    figures, varied = document["figures"], document.get("noise", {}).get("figures", {})
    # A figure that varied is held against its mean.
    tolerance = {name: abs(figures[name] - varied[name][0]) * 1.001 if name in varied else 0 for name in figures}
    judged = de.gate(evaluated(sample), baseline=sample / "baseline.json", tolerance=tolerance)
    # The tolerances on the totals of tracks take the place of the checks on each.
    assert (judged.status, judged.advice, len(judged.checks)) == ("passed", "", ("records" in document) + len(figures))
    assert judged.lost + judged.gained + judged.new_false_alarms + judged.gone_false_alarms == ()


def test_a_stored_baseline_names_and_draws_what_a_worse_run_lost(sample, write):
    document = stored(sample / "baseline.json")
    nothing = de.evaluate(*sample.glob("gt.*"), write("pred.json", []), match="score")
    judged = de.gate(nothing, baseline=sample / "baseline.json")
    if "tracks" in document:
        assert {(own.sequence, own.track, own.frame, own.before) for own in judged.worse_tracks} == {
            (line["sequence"], line["track"], line["followed"][0], line["found"])
            for line in document["tracks"]
            if line.get("found")
        }
        return
    records = document["records"]
    assert [(change.image, change.label, list(change.xyxy), change.iou_before) for change in judged.lost] == [
        (record["image"], record["label"], record["at"], record["iou"])
        for record in records
        if record.get("object") == "found"
    ]
    assert judged.overlay(judged.lost[0].image).width > 0


def test_reading_a_stored_baseline_drops_nothing(sample):
    path = sample / "baseline.json"
    assert json.loads(baseline_text(read_baseline(path))) == stored(path) | {
        "format_version": max(stored(path)["format_version"], 2)
    }


@pytest.mark.parametrize(
    "sample", sorted(path.parent for path in STORED.glob("*/*/result.json")), ids=lambda own: own.name
)
def test_each_path_of_a_stored_result_keeps_its_value(sample):
    before = leaves(stored(sample / "result.json"))
    now = leaves(evaluated(sample).to_dict())
    if ("cut", "score") not in before:  # its findings are of every prediction
        now |= leaves({"findings": evaluated(sample, cut="none").to_dict()["findings"]})
    free = ["format_version", "warnings", "left_out"]
    if ("reading", "rate") in now and ("reading", "rate") not in before:  # a wrong read takes a place among them
        free.append("findings")
    kept = {path: value for path, value in before.items() if path[0] not in free}
    assert {path: now[path] for path in kept} == pytest.approx(kept, abs=1e-12)


@pytest.mark.parametrize("path", sorted(STORED.glob("1/attributes/*.jsonl")), ids=lambda path: path.name)
def test_attributes_whose_names_have_gained_a_meaning_are_kept(path, tmp_path):
    assert de.load(path).save(tmp_path / "again.jsonl") == []
    assert lines_of(tmp_path / "again.jsonl") == lines_of(path)

"""Comparisons of runs that have times or texts."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.analysis.trade_off import trade_off
from detect_eval.render.comparison_plot import plot_trade_off

from helpers import box, native, refusal, run, says

IMAGES = [f"{number}.jpg" for number in range(4)]
# How many of the four objects each finds, and its seconds an image.
RUNS = {"slow": (3, 0.02), "twin": (3, 0.01), "best": (4, 0.05), "rough": (1, 0.001), "untimed": (4, None)}


@pytest.fixture
def files(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (found, seconds) in RUNS.items():
        lines = native({image: [box()] * (place < found) for place, image in enumerate(IMAGES)})
        write(f"runs/{name}.jsonl", [line | {"seconds": seconds} for line in lines])
    write("runs/truth.jsonl", native({image: [box()] for image in IMAGES}))
    return lambda *names: [f"runs/{name}.jsonl" for name in ("truth", *names)]


def table_of(comparison):
    header, *rows = (
        re.split(r"\s{2,}", line) for line in str(comparison).split("Ranked by")[1].split("\n\n")[0].splitlines()[1:]
    )
    return {row[0].partition(" ")[2]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def test_of_two_that_tie_in_quality_only_the_faster_is_unbeaten(files):
    comparison = de.compare(*files(*RUNS), resamples=100)
    assert (comparison.trade_off.unbeaten, comparison.trade_off.runs["slow"].beaten_by) == (
        ("rough", "twin", "best"),
        ("twin",),
    )
    assert says(comparison.trade_off.sentence, "rough; twin; best", "no times for untimed")
    marks = {name: (row["speed.median_ms"], row["unbeaten"]) for name, row in table_of(comparison).items()}
    assert (marks["slow"], marks["twin"], marks["untimed"]) == (("20.000", "no"), ("10.000", "yes"), ("-", "-"))


def test_the_command_takes_a_folder_and_marks_the_runs_everywhere(files):
    done = run("compare", *files(), "runs", "--resamples", 100, "--json", "c.json", "--out", "report")
    written, page = json.loads(Path("c.json").read_text())["trade_off"], Path("report/report.html").read_text("utf-8")
    assert (written["unbeaten"], written["sentence"] in done.output) == (["rough", "twin", "best"], True)
    assert written["runs"]["twin"] == {"quality": pytest.approx(6 / 7), "time": 10, "beaten_by": []}
    dots = re.findall(r'<circle cx="(\d+)" cy="(\d+)"[^>]* fill="([^"]*)"><title>(\w+)<', page)
    assert [name for *_, fill, name in dots if fill == "transparent"] == ["slow"]
    assert [name for *_, name in sorted(dots, key=lambda dot: int(dot[0]))] == ["rough", "twin", "slow", "best"]
    assert all(0 <= int(place) <= 1000 for dot in dots for place in dot[:2])
    assert Path("report/speed.png").is_file()
    run("compare", *files("slow", "untimed"), "--resamples", 100, "--out", "report")
    assert not Path("report/speed.png").exists()


def test_the_plot_fills_the_unbeaten(files):
    axes = plot_trade_off(de.compare(*files("slow", "twin"), resamples=100).to_dict()).axes[0]
    dots = [(line.get_label(), *line.get_xydata()[0], line.get_fillstyle()) for line in axes.lines[:2]]
    assert dots == [("1. slow", 20, pytest.approx(6 / 7), "none"), ("2. twin", 10, pytest.approx(6 / 7), "full")]


def test_ranked_by_time_the_fastest_leads_and_quality_is_the_usual_figure(files):
    comparison = de.compare(*files("slow", "twin", "best"), rank_by="speed.p95_ms", resamples=100)
    assert (comparison.ranking, comparison.lead.value) == (("twin", "slow", "best"), pytest.approx(-10))
    assert comparison.lead.verdict == "clear"
    assert (comparison.trade_off.quality, comparison.trade_off.time) == ("sweep.f1_auc", "speed.p95_ms")
    assert says(refusal(de.compare, *files("slow", "untimed"), rank_by="speed.median_ms"), "'untimed'", "seconds")


def test_one_run_with_times_has_nothing_to_beat(files):
    comparison = de.compare(*files("untimed", "slow"), resamples=100)
    assert (comparison.to_dict()["trade_off"], table_of(comparison)["slow"]["speed.median_ms"]) == (None, "20.000")
    assert "Quality against time" not in comparison.to_html()


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=6))
def test_the_unbeaten_are_those_of_a_sweep_from_the_fastest(points):
    """Fewer false alarms are better."""
    front, fewest = set(), 4
    for time, false_alarms in sorted((time, false_alarms) for false_alarms, time in points):
        if false_alarms < fewest:
            front.add((fewest := false_alarms, time))
    found = trade_off("fp", "speed.median_ms", {str(name): point for name, point in enumerate(points)})
    assert set(found.unbeaten) == {str(name) for name, point in enumerate(points) if point in front}


@pytest.mark.parametrize("shape", [box(), {}], ids=["boxes", "texts alone"])
@pytest.mark.parametrize("score", [{}, {"score": 0.9}], ids=["unscored", "scored"])
def test_runs_with_texts_are_ranked_by_their_read_rate(shape, score, write):
    def side(name, texts, **fields):
        objects = {image: [{"text": text, **fields}] for image, text in zip(IMAGES, texts, strict=False)}
        return write(f"{name}.jsonl", native({image: [] for image in IMAGES} | objects))

    truth = side("truth", ["1111", "2222", "3333", "4444"], **shape)
    runs = side("eager", ["1111", "2223", "3334", ""], **box(), **score), side("careful", ["1111", "2222"], **box())
    comparison = de.compare(truth, *runs, side("blind", []), resamples=100)
    assert comparison.settings["rank_by"].removeprefix("cut.") == "reading.rate"
    rows = [(name, row["reading.rate"], row["reading.misread"]) for name, row in table_of(comparison).items()]
    assert rows == [("careful", "0.500", "0"), ("eager", "0.250", "2"), ("blind", "0.000", "0")]
    assert ("nan" in str(comparison), "reading.rate" in comparison.to_html()) == (False, True)


def test_a_run_of_bare_texts_is_not_set_against_one_with_shapes():
    def result(truth, found):
        evaluator = de.Evaluator()
        evaluator.add("a.jpg", truth, found)
        return evaluator.result()

    codes = [box(text="1111"), box(20, 0, 30, 10, text="2222")]
    assert result(["1111", "2222"], (b"1111", "")).reading.rate == 0.5
    assert "texts alone" in refusal(de.compare, result(codes, codes), result(codes, ["1111"]))

"""The detector's time an image: its figures, and what a gate makes of it."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.speed import SPEED

from helpers import box, failed, refusal, run, says, warned

TRUTH = {f"{name}.jpg": [box()] for name in "abcde"}
SECONDS = 0.01, 0.02, 0.03, 0.04, 0.15
# The 95th percentile lies at 3.8 of the places 0 to 4.
FIGURES = {"median_ms": 30, "p95_ms": 40 + 0.8 * 110, "mean_ms": 50}


def timed(seconds=SECONDS, times=1):
    values = [own * times if isinstance(own, float) else own for own in seconds]
    return [{"image": name, "seconds": own, "objects": [box()]} for name, own in zip(TRUTH, values, strict=True)]


def test_the_figures_are_in_milliseconds_whatever_the_order_of_the_lines(evaluate):
    result = evaluate(TRUTH, timed()[::-1])
    assert (result.to_dict()["speed"], warned(result, "seconds")) == (pytest.approx(FIGURES), False)


def test_without_times_there_is_no_section_and_no_word_of_it(evaluate):
    result = evaluate(TRUTH, TRUTH)
    assert "speed" not in {**result.to_dict(), **result.left_out}
    assert says(refusal(evaluate, TRUTH, TRUTH, metrics="speed"), "seconds", "detect")


def test_an_image_that_is_left_out_or_has_no_time_does_not_count(evaluate):
    stray = {"image": "z.jpg", "seconds": 100, "objects": []}
    result = evaluate(TRUTH, [*timed((0.01, None, 0.03, "", "0.05")), stray], unknown_images="skip")
    assert result.speed.mean_ms == pytest.approx(30)
    assert warned(result, "3 of 5 images")


@pytest.mark.parametrize("value", [-1, "fast", True, [1], "inf"], ids=str)
def test_what_is_no_time_is_refused_or_taken_for_an_attribute(value, evaluate):
    lines = timed((0.01, value, 0.03, 0.04, 0.05))
    assert says(refusal(evaluate, TRUTH, lines), "pred.jsonl", "b.jpg", "seconds")
    assert "speed" not in evaluate(TRUTH, lines, as_written=True).to_dict()


@pytest.mark.parametrize("as_saved", [str, lambda text: text.replace(",", ";").replace("0.", "0,")])
def test_a_column_of_csv_times_the_images_without_finds_too(as_saved, write):
    rows = "image,xmin,ymin,xmax,ymax,Seconds\na.jpg,0,0,10,10,0.01\na.jpg,5,5,9,9,0.01\nb.jpg,,,,,0.05\n"
    truth = write("gt.jsonl", [{"image": name, "objects": [box()]} for name in ("a.jpg", "b.jpg")])
    assert de.evaluate(truth, write("pred.csv", as_saved(rows))).speed.mean_ms == pytest.approx(30)


def test_the_summary_has_the_times(write):
    sides = (
        write("gt.jsonl", [{"image": name, "objects": own} for name, own in TRUTH.items()]),
        write("p.jsonl", timed()),
    )
    assert "speed.median_ms 30.000  an image; p95_ms 128.000, mean_ms 50.000" in run("eval", *sides).stdout


def test_a_rule_bounds_the_time(gate):
    assert gate(timed(), "--require", "speed.p95_ms<=130", truth=TRUTH, baseline=None).exit_code == 0
    assert gate(timed(), "--require", "speed.p95_ms<=120", truth=TRUTH, baseline=None).exit_code == 1


def test_a_baseline_checks_the_time_only_when_asked(gate):
    gate(timed(), "--update", truth=TRUTH)
    assert gate(timed(times=10), truth=TRUTH).exit_code == gate(TRUTH, truth=TRUTH).exit_code == 0
    asked = "--tolerance", "speed.median_ms=50%"
    assert gate(timed(times=1.4), *asked, truth=TRUTH).exit_code == 0
    assert list(failed(gate(timed(times=1.6), *asked, truth=TRUTH).report)) == ["speed.median_ms"]


def test_another_time_alone_rewrites_a_baseline_only_if_it_is_checked(gate):
    gate(timed(), "--update", truth=TRUTH)
    before = Path("baseline.json").read_text()
    gate(timed(times=2), "--update", truth=TRUTH)
    assert Path("baseline.json").read_text() == before
    gate(timed(times=2), "--update", "--tolerance", "speed.median_ms=5", truth=TRUTH)
    assert '"speed.median_ms": 60' in Path("baseline.json").read_text()


def test_a_resample_has_the_figures_of_the_images_that_it_drew(evaluate):
    seconds, draws = (0.05, None, 0.01, 0.3, 0.02), np.random.default_rng(0).integers(0, 4, (50, 5), np.int32)
    draws[:, 0] += 1
    figures = SPEED.statistic(behind(evaluate(TRUTH, timed(seconds))), "")(draws)
    drawn = [1000 * np.repeat(np.array(seconds, float), own) for own in draws]
    for name, expected in {"median": np.nanmedian, "p95": partial(np.nanpercentile, q=95), "mean": np.nanmean}.items():
        assert figures[f"speed.{name}_ms"] == pytest.approx(list(map(expected, drawn)))


def test_a_resample_without_a_timed_image_has_no_figures(evaluate):
    statistic = SPEED.statistic(behind(evaluate(TRUTH, timed((0.05, None, 0.01, 0.3, 0.02)))), "")
    assert np.isnan([*statistic(np.array([[0, 5, 0, 0, 0]], np.int32)).values()]).all()

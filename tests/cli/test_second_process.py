"""The process that draws the plots while the report is built."""

import os
import sys
import time
from functools import partial

import pytest
from PIL import Image

from detect_eval.cli.second_process import in_second_process

from helpers import FOUND, TRUTH, native, python


@pytest.mark.parametrize("is_worth_it", [True, False])
def test_the_task_runs_elsewhere_only_if_that_is_worth_it(is_worth_it):
    with in_second_process(os.getpid, is_worth_it=is_worth_it) as answer:
        assert (answer() != os.getpid()) == is_worth_it


def test_the_task_runs_here_if_no_process_starts(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "none"))
    with in_second_process(os.getpid, is_worth_it=True) as answer:
        assert answer() == os.getpid()


def test_the_error_of_the_task_is_raised_here_alone(capfd):
    with in_second_process(partial(int, "one"), is_worth_it=True) as answer, pytest.raises(ValueError, match="one"):
        answer()
    assert capfd.readouterr().err == ""


def test_an_error_in_the_block_does_not_wait_for_the_task():
    with pytest.raises(KeyError), in_second_process(partial(time.sleep, 10**6), is_worth_it=True):
        raise KeyError


def test_the_plots_are_the_same_from_either_process(write, tmp_path):
    scored = {name: [one | {"score": 0.5} for one in found] for name, found in FOUND.items()}
    sides = write("gt.jsonl", native(TRUTH)), write("pred.jsonl", native(scored))
    drawn = []
    for threads in (1, 2):
        out = tmp_path / str(threads)
        done = python("-X", "importtime", "-m", "detect_eval", "eval", *sides, "--out", out, "--threads", threads)
        assert (done.returncode, "matplotlib" in done.stderr) == (0, threads == 1)
        drawn.append({path.name: Image.open(path).tobytes() for path in out.glob("*.png")})
    assert (len(drawn[0]), drawn[0] == drawn[1]) == (7, True)

import contextlib
import inspect
import json
import os
import subprocess
import sys
from functools import reduce
from operator import getitem

import pytest
from click.testing import CliRunner
from PIL import Image

import detect_eval as de
from detect_eval.cli.eval import eval_command
from detect_eval.cli.main import commands

from helpers import FIXTURES, SHARED, box, python, strip

BARCODES = [FIXTURES / "barcodes" / name for name in ("truth.jsonl", "zxing.jsonl")]


def run(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def test_json_on_standard_output_is_alone_and_equals_the_library(tmp_path):
    done = python("-m", "detect_eval", "eval", *BARCODES, "--json", "-", "--iou", "0.7", "--out", tmp_path)
    assert json.loads(done.stdout) == de.evaluate(*BARCODES, iou=0.7).to_dict()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["roc.png", "sweep.png"]


def test_every_keyword_is_a_flag_with_the_same_default():
    keywords = list(inspect.signature(de.evaluate).parameters.values())[2:]
    with eval_command.make_context("eval", ["gt", "pred"]) as context:
        assert {keyword.name: context.params[keyword.name] for keyword in keywords} == {
            keyword.name: keyword.default for keyword in keywords
        }


def test_the_summary_fits_a_screen_with_warnings_first_and_writes_nothing(write, tmp_path, monkeypatch):
    objects = [strip(2 * k, 2 * k + 1, label=f"{'long name ' * 9}{k}") for k in range(90)]
    write("gt.jsonl", [{"image": f"{'folder/' * 20}{k}.jpg", "objects": objects[k::30]} for k in range(30)])
    write("pred.jsonl", [{"image": "0.jpg", "objects": [box(label="stranger")]}])
    monkeypatch.chdir(tmp_path)
    warning, *lines = run("eval", "gt.jsonl", "pred.jsonl").stdout.splitlines()
    assert warning.startswith("Warning: The truth lacks 1 predicted class")
    assert len(lines) <= 28
    assert max(map(len, lines)) <= 80
    assert next(line for line in lines if line.startswith("all")).split()[:5] == ["all", "0", "1", "90", "0.000"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gt.jsonl", "pred.jsonl"]


def test_the_summary_names_the_mode():
    assert "JIT on" in run("eval", *BARCODES, "--jit", "on").stdout
    assert "JIT off" in run("eval", *BARCODES, "--jit", "off").stdout


def test_users_text_stays_text(write, tmp_path):
    lines = [{"image": "[/x]\x1b[2J.jpg", "objects": [box(label="[bold]中:smile:", **{"$\\bad{$": True})]}]
    sides = write("gt.jsonl", [lines[0] | {"objects": lines[0]["objects"] * 2}]), write("pred.jsonl", lines)
    arguments = "eval", *sides, "--roc-label", "$\\bad{$", "--out", tmp_path / "out"
    done = python("-m", "detect_eval", *arguments, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert done.returncode == 0
    assert "[bold]\\u4e2d:smile:" in done.stdout
    assert "[/x]\\x1b[2J.jpg" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere.json", BARCODES[1]], "nowhere.json"),
        ([*BARCODES, "--iou", "50"], "from 0 to 1"),
        ([*BARCODES, "--iou", "nan"], "from 0 to 1"),
        ([*BARCODES, "--min-score", "nan"], "finite"),
        ([*BARCODES, "--images", "nowhere"], "not a folder"),
        ([*BARCODES, "--match", "best"], "optimal"),
        ([*BARCODES, "--json", BARCODES[0] / "x.json"], "cannot be written"),
        ([*BARCODES, "--out", BARCODES[0]], "is a file"),
    ],
)
def test_bad_usage_is_status_2_with_the_cause(arguments, words):
    done = run("eval", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


def test_json_never_overwrites_an_input(write):
    path = write("pred.jsonl", BARCODES[1].read_bytes())
    assert run("eval", BARCODES[0], path, "--json", path).exit_code == 2
    assert path.read_bytes() == BARCODES[1].read_bytes()


def test_a_failed_write_leaves_the_old_file_whole(write, tmp_path, monkeypatch):
    old = write("result.json", "old")

    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(old), "write_bytes", fill_the_disk)
    done = run("eval", *BARCODES, "--json", old)
    assert (done.exit_code, old.read_text(), list(tmp_path.iterdir())) == (2, "old", [old])


def test_the_demo_draws_every_fixture(tmp_path):
    done = run("demo", "--out", tmp_path)
    assert done.stdout.count("sweep.f1_auc") == 3
    assert len(list(tmp_path.glob("*/overlays/*.png"))) == 2 * 32 + 16
    with Image.open(tmp_path / "faces-viola_jones" / "roc.png") as plot:
        assert len(plot.getcolors(1 << 24)) > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_on_a_terminal(tmp_path):
    import pty

    screen, terminal = pty.openpty()
    program = "from detect_eval.cli import main, screen; screen._SECONDS_BEFORE_A_BAR = 0; main.main()"
    arguments = ["eval", *BARCODES, "--images", FIXTURES / "barcodes/images", "--out", tmp_path]
    command = [sys.executable, "-c", program, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a pseudo-terminal with an error
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Drawing overlays" in shown


@pytest.mark.parametrize("folder", ["barcodes-via-mipt", "barcodes-via-tiny", "faces-dlib"])
def test_public_data_gives_its_reference_figures(folder, jit, monkeypatch):
    path = SHARED / "data" / folder
    if not path.is_dir():
        pytest.skip("the public data is not beside this checkout")
    monkeypatch.chdir(path)
    for case in json.loads((path / "case.json").read_text()):
        report = json.loads(run(*case["argv"], "--json", "-", "--jit", jit).stdout)
        for name, expected in case["expect"].items():
            assert reduce(getitem, name.split("."), report) == pytest.approx(expected, abs=1e-9), (case["argv"], name)

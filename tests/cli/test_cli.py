import contextlib
import inspect
import json
import os
import re
import subprocess
import sys
from functools import reduce
from operator import getitem

import pytest
from PIL import Image

import detect_eval as de
from detect_eval.cli.classify import classify_command
from detect_eval.cli.compare import compare_command
from detect_eval.cli.eval import eval_command
from detect_eval.cli.gate import gate_command
from detect_eval.metrics.registry import METRICS

from helpers import FIXTURES, box, public_data, python, run, strip

BARCODES = [FIXTURES / "barcodes" / name for name in ("truth.jsonl", "zxing.jsonl")]
FACES = [FIXTURES / "faces" / name for name in ("truth.jsonl", "viola_jones_scored.jsonl")]


def test_json_on_standard_output_is_alone_and_equals_the_library(tmp_path):
    done = python("-m", "detect_eval", "eval", *BARCODES, "--json", "-", "--iou", "0.7", "--out", tmp_path)
    assert json.loads(done.stdout) == de.evaluate(*BARCODES, iou=0.7).to_dict()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "roc.png", "sweep.png"]


@pytest.mark.parametrize(
    ("function", "command", "arguments", "inputs"),
    [
        (de.evaluate, eval_command, ["gt", "pred"], 2),
        (de.evaluate, gate_command, [], 2),
        (de.evaluate, compare_command, ["gt", "a"], 2),
        (de.compare, compare_command, ["gt", "a"], 1),
        (de.classify, classify_command, ["file", "--truth", "t"], 3),
    ],
)
def test_every_keyword_is_a_flag_with_the_same_default(function, command, arguments, inputs):
    keywords = list(inspect.signature(function).parameters.values())[inputs:]
    keywords = [keyword for keyword in keywords if keyword.kind != keyword.VAR_KEYWORD]
    if command is compare_command:  # it needs the shapes, which stay on a cluster
        keywords = [keyword for keyword in keywords if keyword.name != "scheduler"]
    with command.make_context("command", arguments) as context:
        assert {keyword.name: context.params[keyword.name] for keyword in keywords} == {
            keyword.name: keyword.default for keyword in keywords
        }


@pytest.mark.parametrize("score", [None, 0.12345678901234567])
def test_the_summary_fits_a_screen_with_warnings_first_and_writes_nothing(score, write, tmp_path, monkeypatch):
    objects = [strip(2 * k, 2 * k + 1, label=f"{'long name ' * 9}{k}") for k in range(90)]
    write("gt.jsonl", [{"image": f"{'folder/' * 20}{k}.jpg", "objects": objects[k::30]} for k in range(30)])
    write("pred.jsonl", [{"image": "0.jpg", "objects": [box(label="stranger", score=score)]}])
    monkeypatch.chdir(tmp_path)
    warning, *lines = run("eval", "gt.jsonl", "pred.jsonl").stdout.splitlines()
    assert warning.startswith("Warning: The truth lacks 1 predicted class")
    figures = next(row for row, line in enumerate(lines) if line.startswith("False alarms:")) - 1
    assert figures <= 31
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80
    assert next(line for line in lines if line.startswith("all")).split()[:5] == ["all", "0", "1", "90", "0.000"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gt.jsonl", "pred.jsonl"]


def test_the_summary_shows_what_fits_the_input():
    unscored, scored = run("eval", *BARCODES).stdout, run("eval", *FACES).stdout
    assert "no AP or score curves, as the predictions have no scores" in unscored
    assert ("coco.ap" in unscored, "coco.ap" in scored, "voc.map" in scored) == (False, True, True)
    suggested = re.search(r"every prediction counts; --min-score (\S+)", run("eval", *FACES, "--cut=none").stdout)[1]
    assert de.evaluate(*FACES, min_score=float(suggested)).f1 == de.evaluate(*FACES).confidence.best.f1


@pytest.mark.parametrize("section", ["counts", "sweep", "roc", "presence", "confidence", "coco", "voc"])
def test_metrics_picks_a_section_and_computes_no_other(section, monkeypatch, tmp_path):
    whole = de.evaluate(*FACES).to_dict()
    others = {"sweep", "roc", "presence", "confidence", "coco", "voc"}
    for other in others - {section}:
        monkeypatch.setitem(vars(METRICS[other]), "compute", None)
    done = run("eval", *FACES, "--metrics", section, "--json", tmp_path / "result.json", "--out", tmp_path)
    report = json.loads((tmp_path / "result.json").read_text())
    assert report == {key: whole[key] for key in report}
    picked = "tp" if section == "counts" else section
    assert report.keys() & {"tp", *others} == {picked}
    assert picked in done.stdout


def test_plots_over_the_score_do_not_outlive_their_run(tmp_path):
    run("eval", *FACES, "--out", tmp_path)
    plots = ["afroc", "froc", "miss_rate", "pr", "presence", "report", "roc", "sweep"]
    assert sorted(path.stem for path in tmp_path.iterdir()) == plots
    Image.new("RGB", (1, 1)).save(tmp_path / "pr.png")
    assert "Removed 4 files" in run("eval", *BARCODES, "--out", tmp_path).stdout
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["pr", "report", "roc", "sweep"]


@pytest.mark.parametrize("objects", [[], [box()]])
@pytest.mark.parametrize("found", [[], [box(score=-3)]])
def test_nothing_on_either_side_is_still_summarised_and_drawn(objects, found, write, tmp_path):
    sides = [
        write(f"{name}.jsonl", [{"image": "a", "objects": side}]) for name, side in (("gt", objects), ("p", found))
    ]
    done = run("eval", *sides, "--out", tmp_path / "out", "--json", tmp_path / "result.json")
    assert (done.exit_code, len(list((tmp_path / "out").iterdir()))) == (0, 8)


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
        ([*BARCODES, "--metrics", "coco"], "have no scores"),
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
    assert done.stdout.count("Predictions:") == 5
    assert len(list(tmp_path.glob("*/overlays/*.png"))) == 2 * 32 + 16 + 28 + 50
    with Image.open(tmp_path / "faces-viola_jones" / "roc.png") as plot:
        assert len(plot.getcolors(1 << 24)) > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_on_a_terminal(tmp_path):
    import pty

    screen, terminal = pty.openpty()
    program = "from detect_eval.render import progress_bar; progress_bar._SECONDS_BEFORE_A_BAR = 0"
    program += "; from detect_eval.cli.main import main; main()"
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


@pytest.mark.parametrize("folder", ["barcodes-via-mipt", "barcodes-via-tiny", "faces-dlib", "voc-worked-example"])
def test_public_data_gives_its_reference_figures(folder, jit, monkeypatch):
    path = public_data(folder)
    monkeypatch.chdir(path)
    for case in json.loads((path / "case.json").read_text()):
        report = json.loads(run(*case["argv"], "--json", "-", "--jit", jit).stdout)
        for name, expected in case["expect"].items():
            assert reduce(getitem, name.split("."), report) == pytest.approx(expected, abs=1e-9), (case["argv"], name)


def test_not_even_force_puts_a_report_in_the_place_of_a_photo(tmp_path):
    photo, faces = tmp_path / "faces-01.jpg", FIXTURES / "faces"
    photo.write_bytes(before := (faces / "images" / photo.name).read_bytes())
    done = run("eval", faces / "truth.jsonl", faces / "viola_jones.jsonl", "--json", photo, "--force")
    assert (done.exit_code, photo.read_bytes() == before) == (2, True)

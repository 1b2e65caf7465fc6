"""When the machine fails, what was stored stays whole, and the exit status is neither 0 nor 1."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from helpers import FIXTURES, FOUND, ROOT, TRUTH, native, python, run

BARCODES = FIXTURES / "barcodes" / "truth.jsonl", FIXTURES / "barcodes" / "zxing.jsonl"
STORING = {
    "baseline": ("gate", *BARCODES, "--update", "--baseline"),
    "result": ("eval", *BARCODES, "--force", "--json"),
    "conversion": ("convert", "--force", BARCODES[0]),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits and devices")


def command(*arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-m", "detect_eval", *map(str, arguments)], **streams | options, check=False)


@pytest.fixture
def stored(tmp_path):
    """A baseline of another detector, which any of the commands may replace."""
    return Path(shutil.copy(FIXTURES / "baselines" / "opencv.json", tmp_path / "stored.json"))


def is_whole(stored):
    return stored.read_bytes() == (FIXTURES / "baselines" / "opencv.json").read_bytes()


@posix
@pytest.mark.parametrize("job", STORING)
def test_a_disk_that_fills_up_leaves_the_old_file_and_nothing_else(job, stored):
    import resource

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))

    # Some versions of Python would keep byte-code that was cut short, and every later import would fail on it.
    done = command(*STORING[job], stored, preexec_fn=fill_the_disk, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert (done.returncode, is_whole(stored), list(stored.parent.iterdir())) == (2, True, [stored])
    assert b"stored.json cannot be written" in done.stderr


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_a_signal_in_the_middle_of_writing_leaves_the_old_baseline(name, status, stored):
    program = f"""if True:
        import pathlib, signal
        from detect_eval.cli.main import main
        def write_half(path, data, write=pathlib.Path.write_bytes):
            write(path, data[: len(data) // 2])
            signal.raise_signal(signal.{name})
        pathlib.Path.write_bytes = write_half
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main()"""
    done = python("-c", program, *STORING["baseline"], stored)
    assert (done.returncode, done.stderr, is_whole(stored)) == (status, "", True)
    assert name != signal.SIGINT.name or list(stored.parent.iterdir()) == [stored]


@pytest.mark.parametrize("job", STORING)
def test_a_read_only_file_is_not_replaced(job, stored, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode, **_: mode != os.W_OK)  # permissions would not stop root
    done = run(*STORING[job], stored)
    assert (done.exit_code, is_whole(stored), "read-only" in done.stderr) == (2, True, True)


@posix
def test_a_replaced_file_keeps_its_permissions(stored):
    stored.chmod(0o600)
    assert run(*STORING["result"], stored).exit_code == 0
    assert (is_whole(stored), stored.stat().st_mode & 0o777) == (False, 0o600)


PRINTING = {
    "help": ("--help",),
    "help of a command": ("eval", "--help"),
    "summary": ("eval", *BARCODES),
    "json": ("eval", *BARCODES, "--json", "-"),
    "failed gate": ("gate", *BARCODES, "--require", "f1>=1"),
    "conversion": ("convert", BARCODES[0], "-", "--to", "coco"),
}


@posix
@pytest.mark.parametrize("job", PRINTING)
def test_a_closed_pipe_is_status_2_and_no_message(job):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = command(*PRINTING[job], stdout=pipe)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_or_closed_stream_is_status_2():
    with Path("/dev/full").open("wb") as full:
        done = command(*PRINTING["json"], stdout=full)
        assert (done.returncode, b"No space" in done.stderr, b"Traceback" in done.stderr) == (2, True, False)
        assert command("eval", "nowhere", "nowhere", stderr=full).returncode == 2
        assert command("eval", "--nothing", stderr=full).returncode == 2
    assert command(*PRINTING["json"], preexec_fn=lambda: os.close(1)).returncode == 2
    assert json.loads(command(*PRINTING["json"], preexec_fn=lambda: os.close(2)).stdout)["tp"] == 46


def test_two_first_runs_at_once_and_a_run_without_home_or_cache_give_the_right_figures(tmp_path):
    # Files stand where the folders would be made, as permissions would not stop root.
    compiled = shutil.ignore_patterns("__pycache__", "shipped")
    shutil.copytree(ROOT / "detect_eval", tmp_path / "detect_eval", ignore=compiled)
    (tmp_path / "detect_eval" / "kernels" / "__pycache__").touch()
    program = """if True:
        import os, pathlib, sys
        def no_home():
            raise RuntimeError("Could not determine home directory.")
        pathlib.Path.home = no_home
        import detect_eval as de
        assert de.__file__.startswith(os.getcwd())
        print(de.iou([[0, 0, 2, 1]], [[1, 0, 3, 1]], jit="on").item(), "numba" in sys.modules)"""

    def start(cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": ""}
        return subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, env=environment, stdout=subprocess.PIPE)

    printed = [process.communicate()[0].split() for process in [start("cache"), start("cache"), start("")]]
    assert [float(iou) for iou, _ in printed] == [1 / 3] * 3
    assert start("cache").communicate()[0].split() == [str(1 / 3).encode(), b"False"]
    assert {path.suffix for path in (tmp_path / "cache" / "detect-eval").iterdir()} == {".kernel"}


@pytest.fixture
def drawn(write, tmp_path, few_resamples):
    """Runs a command with --out, and lists that folder."""
    (tmp_path / "photos").mkdir()
    for name in TRUTH:
        Image.new("RGB", (300, 2)).save(tmp_path / "photos" / name)
    sides, out = (write("gt.jsonl", native(TRUTH)), write("pred.jsonl", native(FOUND))), tmp_path / "out"
    jobs = {
        "eval": (*sides, "--images", tmp_path / "photos"),
        "compare": (*sides, sides[0], "--resamples", 100),
        "classify": (write("sick.csv", "truth,pred\n1,1\n0,1\n"), "--truth", "truth", "--pred", "pred"),
    }

    def drawn(job):
        status = run(job, *jobs[job], "--out", out).exit_code
        return status, sorted(path.relative_to(out).as_posix() for path in out.rglob("*.*"))

    return drawn


@pytest.mark.parametrize("name", ["report.html", "roc.png", "overlays/001-b.png"])
def test_out_stops_before_it_replaces_a_file_of_the_users(name, drawn, write):
    mine = write(f"out/{name}", "mine")
    assert (drawn("eval"), mine.read_text()) == ((2, [name]), "mine")


def test_out_holds_one_run_and_the_users_files(drawn, write):
    mine = [write(f"out/{name}", "mine").name for name in ("overlays/009-a.png", "pr.png")]
    others = [f"overlays/{mine[0]}", mine[1]]
    assert "overlays/001-b.png" in drawn("eval")[1]
    assert drawn("compare") == (0, ["compare.png", *others, "report.html"])
    assert drawn("classify") == (0, ["confusion.png", *others])


def test_a_copy_of_an_overlay_is_the_users(drawn, tmp_path):
    drawn("eval")
    shutil.copy(tmp_path / "out/overlays/001-b.png", tmp_path / "out/overlays/001-b for the paper.png")
    assert drawn("classify") == (0, ["confusion.png", "overlays/001-b for the paper.png"])


def test_a_report_may_lie_in_the_folder_of_an_input_but_replaces_no_labels(write):
    labels = write("labels/a.jsonl", native(TRUTH))
    kept, sides = labels.read_bytes(), [labels.parent, write("found.jsonl", native(TRUTH))]
    assert (run("eval", *sides, "--json", labels).exit_code, labels.read_bytes()) == (2, kept)
    reports = "--json", labels.with_name("gate.json"), "--junit", labels.with_name("gate.xml")
    assert [run("gate", *sides, "--require", "f1>=1", *reports).exit_code for _ in range(2)] == [0, 0]

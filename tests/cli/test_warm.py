"""``detect-eval warm``, and what a first run compiles."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from detect_eval.kernels.compiled import cache

from helpers import FIXTURES, ROOT, UNSHIPPED, python

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"
COMMAND = "from detect_eval.cli.main import main; main()"
KERNELS = {
    name
    for path in (ROOT / "detect_eval" / "kernels").rglob("*.py")
    for name in re.findall(r"@Kernel\ndef (\w+)", path.read_text(encoding="utf-8"))
}


def caching_in(folder):
    return os.environ | {"NUMBA_CACHE_DIR": str(folder)}


def cached(folder):
    return {path.name.partition("-")[0] for path in folder.rglob("*.kernel")}


def test_the_kernels_come_compiled_so_it_has_nothing_to_do(tmp_path):
    done = python("-m", "detect_eval", "warm", env=caching_in(tmp_path))
    assert (done.returncode, done.stdout) == (0, f"{len(KERNELS)} kernels ready in {cache.SHIPPED}.\n")
    assert not cached(tmp_path)


def test_it_compiles_those_that_are_missing_so_that_no_later_run_needs_numba(tmp_path):
    shutil.copytree(cache.SHIPPED, tmp_path / "shipped", ignore=shutil.ignore_patterns("measure_boxes-*"))
    lacking = f"{UNSHIPPED}; stored.SHIPPED = stored.Path({str(tmp_path / 'shipped')!r})"
    folder, environment = tmp_path / "detect-eval", caching_in(tmp_path)
    done = python("-c", f"{lacking}; {COMMAND}", "warm", env=environment)
    assert done.stdout == f"{len(KERNELS)} kernels ready in {folder} and {tmp_path / 'shipped'}.\n"
    assert cached(folder) == {"measure_boxes"}

    program = "import sys, detect_eval as de; de.evaluate(*sys.argv[1:]).to_dict(); print('numba' in sys.modules)"
    assert python("-c", f"{lacking}; {program}", *FACES, env=environment).stdout == "False\n"


def test_it_fails_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    done = python("-c", f"{UNSHIPPED}; {COMMAND}", "warm", env=caching_in(tmp_path / "file"))
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot be written to {tmp_path / 'file'}" in done.stderr


def test_a_first_run_compiles_only_what_it_needs_and_says_so_on_a_terminal(tmp_path, write):
    pty = pytest.importorskip("pty")
    boxes = write("boxes.csv", "image,xmin,ymin,xmax,ymax\na.jpg,0,0,5,5\n")
    command = [sys.executable, "-c", f"{UNSHIPPED}; {COMMAND}", "eval", boxes, boxes, "--metrics", "counts"]

    def on_a_terminal():
        screen, terminal = pty.openpty()
        environment, shown = caching_in(tmp_path) | {"TERM": "xterm"}, b""
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment) as process:
            os.close(terminal)
            with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):  # which is how Linux ends it
                while text := output.read(4096):
                    shown += text
        assert process.returncode == 0
        return shown

    assert b"Compiling the kernels" in on_a_terminal()
    assert "find_candidates" in cached(tmp_path)
    assert not {"scan_records", "choose_in_turn", "intersect_masks"} & cached(tmp_path)
    assert b"Compiling" not in on_a_terminal()

"""The command in a shell: its version, completion, colour and locale."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.shell_completion import ShellComplete

from detect_eval.cli.main import commands

from helpers import FIXTURES, box, native, python, run

FACES = FIXTURES / "faces" / "truth.jsonl", FIXTURES / "faces" / "viola_jones_scored.jsonl"
JOBS = {
    "eval": ("eval", *FACES, "--by", "size", "--costs", "--intervals"),
    "gate": ("gate", *FACES, "--require", "f1>=1"),
    "compare": ("compare", *FACES, FIXTURES / "faces" / "viola_jones.jsonl"),
    "classify": ("classify", FIXTURES / "screening.csv", "--truth", "sick", "--score", "risk"),
}


def test_the_version_is_that_of_the_package():
    assert run("--version").stdout == f"detect-eval, version {version('detect-eval')}\n"


def completions(*words):
    found = ShellComplete(commands, {}, "detect-eval", "").get_completions(list(words[:-1]), words[-1])
    return [item.value if item.type == "plain" else item.type for item in found]


def test_commands_flags_choices_and_files_are_completed():
    assert completions("c") == ["classify", "compare", "convert"]
    assert completions("eval", "--min") == ["--min-score"]
    assert completions("eval", "--match", "o") == ["optimal"]
    for words in (["eval"], ["gate", "a"], ["compare", "a", "b"], ["gate", "--baseline"], ["eval", "--images"]):
        assert completions(*words, "") == ["file"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_a_shell_gets_its_script(shell):
    done = python("-m", "detect_eval", env=os.environ | {"_DETECT_EVAL_COMPLETE": f"{shell}_source"})
    assert f"_DETECT_EVAL_COMPLETE={shell}_complete" in done.stdout


@pytest.mark.parametrize("job", JOBS)
def test_piped_output_is_plain_ascii(job):
    printed = run(*JOBS[job]).output
    assert "f1" in printed
    assert all(line.isascii() and line.isprintable() for line in printed.splitlines())


def test_every_help_is_ascii():
    assert all(
        run(*words, "--help").stdout.isascii() for words in [[], *([name] for name in commands.list_commands(None))]
    )


def on_a_terminal(*arguments, **environment):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "NO_COLOR": ""} | environment
    program = [sys.executable, "-m", "detect_eval", *map(str, arguments)]
    with (
        subprocess.Popen(program, stdout=theirs, stderr=subprocess.DEVNULL, env=environment),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while piece := screen.read(4096):
                shown += piece
        except OSError:  # as Linux ends a terminal
            pass
    return shown


def test_no_color_takes_every_escape_off_a_terminal():
    assert b"\x1b[" in on_a_terminal(*JOBS["gate"])
    for job in (JOBS["gate"], ["demo"]):
        shown = on_a_terminal(*job, NO_COLOR="1")
        assert (b"f1" in shown, b"\x1b" in shown) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the names of files are always Unicode")
def test_in_an_ascii_locale_names_are_escaped_or_refused(write, tmp_path):
    labels = write("gt.jsonl", native({"中.jpg": [box(label="é")]}))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    done = python("-m", "detect_eval", "eval", labels, labels, "--images", tmp_path, "--out", tmp_path, env=ascii_only)
    assert (done.returncode, done.stdout.isascii(), "\\u4e2d.jpg" in done.stdout) == (0, True, True)
    assert (tmp_path / "overlays" / "001-_.png").exists()
    done = python("-m", "detect_eval", "convert", labels, tmp_path / "voc", "--to", "voc", env=ascii_only)
    assert (done.returncode, "PYTHONUTF8=1" in done.stderr, (tmp_path / "voc").exists()) == (2, True, False)

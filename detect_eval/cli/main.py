"""The ``detect-eval`` command, and its exit status."""

import ctypes
import gc
import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from detect_eval import __version__
from detect_eval.errors import DetectEvalError

_BAD_INPUT, _INTERRUPTED = 2, 130
_ARENA_MAX = -8  # a parameter of mallopt
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# Each has a module of its name, which is imported only when it is needed.
_COMMANDS = ("classify", "compare", "convert", "demo", "detect", "eval", "gate", "warm")


def _fail(message: str) -> NoReturn:
    from detect_eval.cli.screen import show_error

    with suppress(OSError):
        show_error(message)
    _leave(_BAD_INPUT)


def _leave(status: int) -> NoReturn:
    """A stream that is at fault must not be flushed again on the way out, which would change the status."""
    for name in ("stdout", "stderr"):
        try:
            getattr(sys, name).flush()
        except (OSError, AttributeError):
            setattr(sys, name, io.StringIO())
    sys.exit(status)


@contextmanager
def _with_exit_status() -> Iterator[None]:
    """Click would end most of these with status 1, which is kept for a detector that is judged and fails."""
    try:
        yield
    except DetectEvalError as error:
        _fail(error.message)
    except click.UsageError as error:
        from detect_eval.text import inert, printable

        lines = error.format_message().split("\n")
        if (safe := [inert(printable(line)) for line in lines]) == lines:
            raise
        raise click.UsageError("\n".join(safe), error.ctx) from None  # it quotes an argument
    except (KeyboardInterrupt, click.Abort):
        _leave(_INTERRUPTED)
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)
        _fail("out of memory. Evaluate fewer images at a time, or fewer sections with --metrics.")
    except BrokenPipeError:  # as after "| head", which needs no message
        _leave(_BAD_INPUT)
    except OSError as error:
        _fail(str(error))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is not among them, Click looks through the others to suggest one.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.add_command(getattr(import_module(f"{__package__}.{name}"), f"{name}_command"))
        return self.commands.get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _with_exit_status():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _with_exit_status():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="detect-eval")
def commands() -> None:
    """Evaluate an object detector: how good is it, where does it fail, and did it get worse?

    \b
    Examples:
      detect-eval demo --out demo-out
      detect-eval detect my_model:find photos found.jsonl
      detect-eval eval labels.json found.jsonl
      detect-eval gate labels.json found.jsonl --baseline baseline.json
      detect-eval compare labels.json old.jsonl new.jsonl
      detect-eval classify results.csv --truth sick --score risk
      detect-eval convert annotations.xml labels.json --to coco

    Exit status: 0 done or passed, 1 a gate failed, 2 bad input or usage.
    """


def _tune_the_process() -> None:
    # OpenBLAS's threads would spin for a tenth of a second after NumPy's import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # glibc would keep what a thread frees for that thread alone, and get the others new pages from the system.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_ARENA_MAX, 1)


def main() -> None:
    sys.stderr = sys.stderr or io.StringIO()
    if sys.stdout is None:  # Click would print nothing, and report success
        _fail("standard output is closed. To see nothing, send it to the null device.")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names may have letters that the terminal lacks
    # Most objects are those of the modules, which live to the end. Searching them for cycles would slow the start.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.argv[1:2] != ["detect"]:  # which times the user's own code
        _tune_the_process()
    try:
        with _with_exit_status():
            commands.main(prog_name="detect-eval")
    except Exception:
        # Python would end with status 1, and CI would take our fault for the detector's.
        sys.excepthook(*sys.exc_info())
        _fail("this is a fault in detect-eval. Please report it, with the lines above.")
    finally:
        gc.freeze()

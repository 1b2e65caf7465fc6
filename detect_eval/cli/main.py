"""The ``detect-eval`` command, and its exit status."""

import gc
import io
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from detect_eval import __version__
from detect_eval.errors import DetectEvalError

_BAD_INPUT, _INTERRUPTED = 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# Each has a module of its name, which is imported only when it is needed.
_COMMANDS = ("classify", "compare", "convert", "demo", "detect", "eval", "gate", "warm")


def _fail(message: str) -> NoReturn:
    from detect_eval.cli.screen import show_error

    show_error(message)
    sys.exit(_BAD_INPUT)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is not among them, Click looks through the others to suggest one.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.add_command(getattr(import_module(f"{__package__}.{name}"), f"{name}_command"))
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        """Click would end most of these with status 1, which is kept for a detector that is judged and fails."""
        try:
            return super().invoke(ctx)
        except DetectEvalError as error:
            _fail(str(error))
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except MemoryError:
            _fail("out of memory. Evaluate fewer images at a time.")
        except OSError as error:
            # If standard output is at fault, Python must not try to flush it again on the way out.
            sys.stdout = io.StringIO()
            if isinstance(error, BrokenPipeError):  # as after "| head", which needs no message
                sys.exit(_BAD_INPUT)
            _fail(str(error))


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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names may have letters that the terminal lacks
    # Most objects are those of the modules, which live to the end. Searching them for cycles would slow the start.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        commands.main(prog_name="detect-eval")
    except Exception:
        # Python would end with status 1, and CI would take our fault for the detector's.
        sys.excepthook(*sys.exc_info())
        _fail("this is a fault in detect-eval. Please report it, with the lines above.")
    finally:
        gc.freeze()

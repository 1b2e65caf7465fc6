"""Writes the tables of flags in ``command.md`` from the commands' own help. Run it after you change an option.

A table stands between ``<!-- COMMAND FIRST_FLAG LAST_FLAG -->`` and ``<!-- end -->``, and has the flags from the
first to the last, in the order of ``--help``.
"""

import re
from pathlib import Path

import click

from detect_eval.cli.main import commands

PAGE = Path(__file__).with_name("command.md")
_TABLE = re.compile(r"(<!-- (\w+) (--[\w-]+) (--[\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
# A flag, a figure's path, a quoted rule or NAME=VALUE.
_CODE = re.compile(r"--[a-z-]+|'\S+'|[\w.*]+=[\w.,%]*[\w%]|\b[a-z]+\.(?:\*|\w+)|(?<=\()\.\w+")


def current(text: str) -> str:
    return _TABLE.sub(lambda found: found[1] + table(*found.group(2, 3, 4)) + found[5], text)


def table(command: str, first: str, last: str) -> str:
    own = commands.get_command(click.Context(commands), command)
    options = [each for each in own.params if isinstance(each, click.Option)]
    flags = [option.opts[0] for option in options]
    rows = [_cells(option, click.Context(own)) for option in options[flags.index(first) : flags.index(last) + 1]]
    lines = (
        " | ".join(cell.replace("|", r"\|") for cell in row) for row in [("Flag", "Meaning"), ("---", "---"), *rows]
    )
    return "".join(f"| {line} |\n" for line in lines)


def _cells(option: click.Option, context: click.Context) -> tuple[str, str]:
    usage = option.get_help_record(context)[0].replace("[", "").replace("]", "")
    meaning, _, in_words = option.help.partition("  [default: ")
    text = _CODE.sub(r"`\g<0>`", meaning + (f" Default: {in_words.removesuffix(']')}." if in_words else ""))
    if default := option.get_help_extra(context).get("default"):
        text += f" Default: `{default}`."
    if option.envvar:
        text += f" Also read from `{option.envvar}`."
    return f"`{usage}`", text + " Required." * option.required


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text("utf-8")), "utf-8")

"""The lists of classes that lie with a folder of rows, set against another list."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from detect_eval.data.table import Table
from detect_eval.errors import InputError, option, quote
from detect_eval.formats.class_files import read_class_names
from detect_eval.formats.class_search import name_files
from detect_eval.formats.parsing.source import Source


def lists_at(path: Path, encoding: str | None = None) -> dict[str, dict[str, str]]:
    """Each file that names the classes of the labels there, with its names by id."""
    lists = {}
    with suppress(InputError, OSError):
        labels = Source(path / "any", path, encoding=encoding) if path.is_dir() else Source(path, encoding=encoding)
        for file in name_files(labels) if path.is_dir() or path.is_file() else ():
            with suppress(InputError):
                lists[file.name] = read_class_names(file.path, option("classes"), encoding)
    return lists


def doubted_renaming(table: Table, names: Mapping[str, str], encoding: str | None) -> Iterator[str]:
    """Where the labels' own lists fall short or disagree, the user's names the ids. It must not swap their names."""
    ids = [ref.text for ref in table.used_classes if ref.name is None and table.format in ("yolo", "text")]
    lists = lists_at(Path(table.source), encoding) if ids else {}
    if any(all(own[key] == names.get(key) for key in ids if key in own) for own in lists.values()):
        return
    for file, own in lists.items():
        for key in (key for key in ids if key in names and own.get(key) in set(names.values()) - {names[key]}):
            yield (
                f"{table.source}: the class {key} is {quote(own[key])} in {file}, and would become {quote(names[key])} "
                f"under {option('classes')}. Leave one file beside the labels that names all their ids, and "
                f"{option('classes')} gives those names new ids."
            )

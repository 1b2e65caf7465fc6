"""Reads a file, or a folder of them, in whichever format it has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from detect_eval import progress
from detect_eval.data.merging import merge
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.table import Table
from detect_eval.errors import EmptyInputError, InputError, check_choice, counted, examples, quote
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.parsing.records import keys_of
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.registry import FORMATS, RowFormat


@dataclass(frozen=True)
class Reading:
    """What the user said about one side."""

    format: str | None
    format_flag: str
    box_format: str | None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice(self.format_flag, self.format, list(FORMATS))
        if self.box_format is not None:
            check_choice("--box-format", self.box_format, BOX_FORMATS)


def read_path(path: Path, reading: Reading) -> Table:
    with paused_gc():
        tables = _read_folder(path, reading) if path.is_dir() else [_read_file(path, reading)]
    return merge(tables, str(path))


def _recognise(source: Source, candidates: Iterable[str] = FORMATS) -> str | None:
    if not source.first_character:
        raise EmptyInputError(
            f"{source.name} is empty. If the detector found nothing, write [] or list each image with "
            '"objects": []; otherwise write the file again.',
            source.name,
        )
    return next((name for name in candidates if FORMATS[name].recognise(source)), None)


def _read(sources: Sequence[Source], name: str, reading: Reading) -> Table:
    chosen = FORMATS[name]
    table = (
        chosen.read_together(sources, reading.box_format) if isinstance(chosen, RowFormat) else chosen.read(*sources)
    )
    return replace(table, format=name)


def _read_file(path: Path, reading: Reading) -> Table:
    progress.report(f"Reading {path.name}")
    source = Source(path)
    recognised = _recognise(source)
    chosen = reading.format or recognised
    if chosen is None:
        raise InputError(f"{source.name} is in none of the formats {', '.join(FORMATS)}: {_describe(source)}.")
    try:
        return _read([source], chosen, reading)
    except InputError as error:
        if recognised in (None, chosen):
            raise
        raise InputError(f"{error} It was read as {chosen}, but looks like {recognised}.") from None


def _describe(source: Source) -> str:
    if source.is_xml:
        return f"it is XML with the root <{source.xml.tag}>"
    if not source.is_json:
        return f"it is neither JSON nor XML, and starts with {quote(source.text.strip()[:40])}"
    first = source.first_json
    record = first[0] if isinstance(first, list) else first
    return f"it is JSON with the keys {examples(keys_of(record), most=6)}"


def _read_folder(folder: Path, reading: Reading) -> list[Table]:
    # Files of other kinds, such as the images, are passed over unread.
    paths = files_in(folder, _suffixes(FORMATS))
    row_formats = [name for name, candidate in FORMATS.items() if isinstance(candidate, RowFormat)]
    row_suffixes = _suffixes(row_formats)
    texts = [Source(path, folder) for path in paths if path.suffix.lower() in row_suffixes]
    documents = [path for path in paths if path.suffix.lower() not in row_suffixes]
    tables, passed_over = _read_documents(folder, documents, reading)

    wanted = [name for name in row_formats if reading.format in (None, name)]
    kinds = [_recognise_rows(source, wanted, may_be_notes=bool(tables)) for source in texts if wanted]
    by_format = {table.format: table.source for table in tables}
    by_format |= {kind: source.name for kind, source in zip(kinds, texts, strict=False) if kind}
    if len(by_format) > 1:
        found = ", ".join(f"{source} is {name}" for name, source in by_format.items())
        raise InputError(f"{folder} mixes formats: {found}. Give one file, or choose with {reading.format_flag}.")
    if not tables and kinds:
        strays = {source for kind, source in zip(kinds, texts, strict=True) if not kind and source.first_character}
        passed_over += [source.path for source in strays]
        sources = [source for source in texts if source not in strays]
        tables = [_read(sources, next(iter(by_format), wanted[-1]), reading)] if sources else []

    names = [path.relative_to(folder).as_posix() for path in (passed_over if tables else paths)]
    if not tables:
        problem = (
            f"{folder} holds no file in the format {reading.format or ' or '.join(FORMATS)} (looked at "
            f"{', '.join(_suffixes(FORMATS))} files, and found {examples(names)}). Check the path; or if the detector "
            "found nothing, put an empty .txt file there, named after an image."
        )
        is_empty = all(path.name.startswith(".") for path in folder.iterdir())
        raise EmptyInputError(problem, str(folder)) if is_empty else InputError(problem)
    if names:
        warning = f"{folder}: left out {counted(len(names), 'file')} in another format ({examples(names)})."
        tables[0] = replace(tables[0], warnings=(*tables[0].warnings, warning))
    return tables


def _suffixes(formats: Iterable[str]) -> list[str]:
    return sorted({suffix for name in formats for suffix in FORMATS[name].SUFFIXES})


def _read_documents(folder: Path, paths: list[Path], reading: Reading) -> tuple[list[Table], list[Path]]:
    """The tables, and the files in no format or an unwanted one. Each is let go before the next is parsed."""
    tables, passed_over = [], []
    for path in progress.track(f"Reading {folder.name}", paths):
        source = Source(path, folder)
        recognised = _recognise(source)
        if recognised is None or reading.format not in (None, recognised):
            passed_over.append(path)
        else:
            tables.append(_read([source], recognised, reading))
    return tables, passed_over


def _recognise_rows(source: Source, candidates: list[str], *, may_be_notes: bool) -> str | None:
    """Text beside labels of another format need not even be readable."""
    try:
        return _recognise(source, candidates) if source.first_character else None
    except InputError:
        if may_be_notes:
            return None
        raise

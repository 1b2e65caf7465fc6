"""Reads a file, or a folder of them, in whichever format it has."""

from dataclasses import replace
from pathlib import Path

from detect_eval import progress
from detect_eval.data.merging import merge
from detect_eval.data.table import Table
from detect_eval.errors import InputError, check_choice, counted, examples, quote
from detect_eval.formats.folders import files_in
from detect_eval.formats.records import keys_of
from detect_eval.formats.registry import FORMATS
from detect_eval.formats.source import Source, paused_gc


def read_path(path: Path, format_name: str | None, format_flag: str) -> Table:
    if format_name is not None:
        check_choice(format_flag, format_name, list(FORMATS))
    with paused_gc():
        tables = _read_folder(path, format_name, format_flag) if path.is_dir() else [_read_file(path, format_name)]
    return merge(tables, str(path))


def _recognise(source: Source) -> str | None:
    if not source.first_character:
        raise InputError(
            f"{source.name} is empty. If the detector found nothing, write [] or list each image with "
            '"objects": []; otherwise write the file again.'
        )
    return next((name for name, candidate in FORMATS.items() if candidate.recognise(source)), None)


def _read(source: Source, format_name: str) -> Table:
    return replace(FORMATS[format_name].read(source), format=format_name)


def _read_file(path: Path, format_name: str | None) -> Table:
    progress.report(f"Reading {path.name}")
    source = Source(path)
    recognised = _recognise(source)
    chosen = format_name or recognised
    if chosen is None:
        raise InputError(f"{source.name} is in none of the formats {', '.join(FORMATS)}: {_describe(source)}.")
    try:
        return _read(source, chosen)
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


def _read_folder(folder: Path, format_name: str | None, format_flag: str) -> list[Table]:
    # Files of other kinds, such as the images, are passed over unread.
    suffixes = sorted({suffix for candidate in FORMATS.values() for suffix in candidate.SUFFIXES})
    tables, passed_over = [], []
    for path in progress.track(f"Reading {folder.name}", files_in(folder, suffixes)):
        source = Source(path)
        recognised = _recognise(source)
        if recognised is None or format_name not in (None, recognised):
            passed_over.append(path.relative_to(folder).as_posix())
        else:
            tables.append(_read(source, recognised))
    if not tables:
        raise InputError(
            f"{folder} holds no file in the format {format_name or ' or '.join(FORMATS)} (looked at "
            f"{', '.join(suffixes)} files, and found {examples(passed_over)}). Check the path."
        )
    by_format = {table.format: table.source for table in tables}
    if len(by_format) > 1:
        found = ", ".join(f"{source} is {name}" for name, source in by_format.items())
        raise InputError(f"{folder} mixes formats: {found}. Give one file, or choose with {format_flag}.")
    if passed_over:
        warning = f"{folder}: left out {counted(len(passed_over), 'file')} in another format ({examples(passed_over)})."
        tables[0] = replace(tables[0], warnings=(*tables[0].warnings, warning))
    return tables

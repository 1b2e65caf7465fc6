"""Tells which reader a file needs, and calls it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from detect_eval.data.labels import may_have_usual_classes, with_usual_classes
from detect_eval.data.repeats import doubted_appending
from detect_eval.data.table import Table
from detect_eval.errors import EmptyInputError, InputError, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.batches import UnalikeError
from detect_eval.formats.parsing.records import keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.registry import FORMATS, IMAGE, JSON, READERS, ROWS, SHEET, SUFFIXES, XML, Reader

# The first few settle it if they agree. They are drawn by lot, as files of two kinds often take turns.
_FIRST_VOTERS, _VOTERS = 7, 100


def readers_of(format: str | None, kinds: Sequence[str] = tuple(SUFFIXES)) -> list[Reader]:
    return [reader for reader in READERS if format in (None, reader.format) and reader.kind in kinds]


def kinds_of(source: Source) -> list[str]:
    """What the file could be, whatever it is called."""
    if source.suffix in SUFFIXES[IMAGE] or (source.piped or b"").startswith(b"\x89PNG"):
        return [IMAGE]
    if not source.first_character:
        raise EmptyInputError(
            f"{source.name} is empty. Check the path, or write the file again. If it is the predictions, and the "
            'detector found nothing, write [] or list each image with "objects": [].',
            source.name,
        )
    return [JSON] if source.is_json else [XML] if source.is_xml else [SHEET, ROWS]


def recognise(source: Source, readers: Sequence[Reader] = READERS) -> Reader | None:
    kinds = kinds_of(source)
    for reader in readers:
        if reader.kind in kinds and reader.module.recognise(source.excerpt if reader.kind == ROWS else source):
            return _best_fits(reader, [source], readers)[0]
    return None


def recognise_together(sources: Sequence[Source], readers: Sequence[Reader]) -> Reader | None:
    """The reader that most of the files need. It then names the rows that do not fit."""
    voters = sources[:: len(sources) // _VOTERS + 1]
    drawn = sorted(Random(0).sample(range(len(voters)), min(len(voters), _FIRST_VOTERS)))
    first = {voters[place]: recognise(voters[place], readers) for place in drawn}
    is_settled = len(set(first.values())) == 1 and None not in first.values()
    rest = [] if is_settled else [recognise(source, readers) for source in voters if source not in first]
    votes = Counter(filter(None, [*first.values(), *rest]))
    chosen = max(votes, key=lambda reader: (votes[reader], -readers.index(reader)), default=None)
    return chosen and _best_fits(chosen, sources, readers)[0]


def _best_fits(reader: Reader, sources: Sequence[Source], readers: Sequence[Reader]) -> list[Reader]:
    """The reader, or for rows of bare numbers all those that fit them best."""
    if not reader.bare_numbers:
        return [reader]
    written = [source for source in sources if source.has_lines] or sources
    rivals = [other for other in readers if other.bare_numbers]
    fits = [other.module.fit(written) for other in rivals]
    return [other for other, fit in zip(rivals, fits, strict=True) if fit == max(fits) > 0] or [reader]


def _refuse_if_two_fit(reader: Reader, sources: Sequence[Source], reading: Reading) -> None:
    formats = list(dict.fromkeys(other.format for other in _best_fits(reader, sources, readers_of(reading.format))))
    for source in (source for source in sources if len(formats) > 1 and source.has_lines):
        cures = " or ".join(reading.option("format", name) for name in formats)
        example = quote(source.lines[-1].text)
        raise InputError(f"{source.name}: rows such as {example} fit {' and '.join(formats)} alike. Give {cures}.")


def read_with(reader: Reader, sources: Sequence[Source], reading: Reading) -> Table:
    """There are several files only for a reader that takes them together."""
    _refuse_if_two_fit(reader, sources, reading)
    table: Table = reader.module.read(sources if reader.takes_several else sources[0], reading)
    table = replace(table, format=reader.format, layout=replace(table.layout, is_named=reading.format is not None))
    if reading.is_truth is False and reader.kind != ROWS and not table.holds_whole_images:
        table = table.doubting(*doubted_appending(table))
    if table.label_files and may_have_usual_classes(table):
        raise UnalikeError
    return with_usual_classes(table).with_crowds_as(reading.crowd)


def unrecognised(source: Source) -> InputError:
    return InputError(f"{source.name} is in none of the formats: {_describe(source)}. These are {', '.join(FORMATS)}.")


def _describe(source: Source) -> str:
    if source.is_xml:
        return f"it is XML with the root <{source.xml.tag}>"
    if not source.is_json:
        return f"it is neither JSON nor XML, and starts with {quote(source.text.strip()[:40])}"
    return f"it is JSON with the keys {examples(keys_of(source.first_record), most=6)}"

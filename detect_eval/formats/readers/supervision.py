"""supervision's JSONSink: flat records whose keys are the columns of a CSV file."""

from itertools import chain
from typing import TYPE_CHECKING, Any

from detect_eval.data.table import Table
from detect_eval.errors import InputError, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source

if TYPE_CHECKING:
    from detect_eval.formats.readers.csv_columns import Columns


def _columns(keys: list[str]) -> "Columns":
    """Every JSON file is shown to this reader first, so what CSV needs is imported late."""
    from detect_eval.formats.parsing.delimited import Header
    from detect_eval.formats.readers.csv_columns import named_columns

    return named_columns(Header(",", 0, keys))


def recognise(source: Source) -> bool:
    keys = keys_of(source.first_record)
    # A box takes at least four keys.
    is_flat = len(keys) >= 4 and not keys & {"bbox", "segmentation", "objects"}
    return is_flat and len(_columns(sorted(keys)).shape) > 1


def read(source: Source, reading: Reading) -> Table:
    from detect_eval.formats.parsing.delimited import Sheet
    from detect_eval.formats.parsing.words import Cells
    from detect_eval.formats.readers.csv import table_of

    records = Records.listed_in(source)
    fields = records.attributes()
    columns = _columns(list(fields))
    if len(records) and not columns.shape:
        raise InputError(f"{source.name} has no keys for a box, such as x_min. It has {examples(fields, most=12)}.")
    if len(records) and "image" not in columns.roles and source.folder is None:
        raise InputError(
            f"{source.name}: no key names the image or the frame. It has {examples(fields, most=12)}. Append each "
            'image with custom_data={"image": name}.'
        )
    if not len(records):
        return Table.empty(source.name)
    every, count = Cells.of(map(_cell, chain.from_iterable(fields.values()))), len(records)
    cells = {key: every.take(slice(place * count, (place + 1) * count)) for place, key in enumerate(fields)}
    return table_of(source, Sheet(cells, records.convert, at_semicolons=False), columns, reading)


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()

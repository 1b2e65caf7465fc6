"""DOTA: STEM.txt, or with scores Task1_CLASS.txt."""

import re

from detect_eval.data import ragged
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.file_names import safe_name
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, by_image, check_distinct, file_stems, plain

_SEPARATORS = re.compile(r'[\s,;|"\x00-\x1f\ufeff]+')

HOLDS = Holds(quads=True, crowd=False, some_scores=False, no_class=False, bare_ids=False, sizes=False)


def write(table: Table) -> Output:
    stems, losses = file_stems(table.images.names)
    given = [ref.text for ref in table.classes]
    names = [_SEPARATORS.sub("-", safe_name(name) if table.has_scores else name) for name in given]
    if changed := [name for name, written in zip(given, names, strict=True) if name != written]:
        classes = counted(len(changed), "class", "classes")
        losses.append(f"dota has no spaces or marks in a class name: replaced them in {classes} ({examples(changed)}).")
    if len(set(names)) < len(set(given)):
        check_distinct(names, given, "classes")
    quads = [" ".join(map(str, quad)) for quad in plain(table.shapes.as_outlines().vertices.reshape(-1, 8))]
    if table.has_scores:
        losses += ["dota's results have no ignored objects: the marks were left out."] * bool(table.ignore.any())
        return Output(_results(table, stems, names, quads), losses)

    # Rows of nothing but numbers would not be recognised without it.
    header = "imagesource:\ngsd:\n" * any(map(is_number, names))
    rows = [
        f"{quad} {names[label]} {int(hard)}\n"
        for quad, label, hard in zip(quads, table.label, table.ignore, strict=True)
    ]
    texts = (header + "".join(found) for found in by_image(table, rows))
    return Output({f"{stem}.txt": text for stem, text in zip(stems, texts, strict=True)}, losses)


def _results(table: Table, stems: list[str], names: list[str], quads: list[str]) -> dict[str, str]:
    distinct = list(dict.fromkeys(names))
    check_distinct(distinct, distinct, "classes")
    for stem in (stem for stem in stems if _SEPARATORS.sub(" ", stem).strip() != stem or stem.startswith(("#", "```"))):
        raise InputError(
            f"A row of dota's results cannot name the image {quote(stem)}. Rename it, or choose another format."
        )
    files = dict.fromkeys((f"Task1_{name}.txt" for name in distinct), "")
    scores = table.score.tolist()
    for name, rows in zip(names, ragged.groups(table.label, len(names)), strict=True):
        files[f"Task1_{name}.txt"] += "".join(
            f"{stems[table.image[row]]} {scores[row]!r} {quads[row]}\n" for row in rows
        )
    return files

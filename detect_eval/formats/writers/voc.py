"""Pascal VOC: STEM.xml."""

import math
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import escape

from detect_eval.data.table import Table
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, by_image, check_xml, file_stems, plain, present, size_of

HOLDS = Holds(crowd=False, no_class=False, bare_ids=False, attribute=("pose", "truncated", "occluded").__contains__)


def write(table: Table) -> Output:
    stems, _ = file_stems(table.images.names)  # a changed name loses nothing, as <filename> has the true one
    boxes, labels, scores = plain(table.shapes.envelopes()), table.label_column(), table.score.tolist()

    def one_object(row: int) -> str:
        fields = {"name": labels[row], **present(table.attributes, row), "difficult": bool(table.ignore[row])}
        fields |= {} if math.isnan(scores[row]) else {"score": scores[row]}
        corners = _elements(dict(zip(("xmin", "ymin", "xmax", "ymax"), boxes[row], strict=True)))
        return f"  <object>{_elements(fields)}<bndbox>{corners}</bndbox></object>\n"

    files = {}
    for image, (name, rows) in enumerate(zip(table.images.names, by_image(table, range(len(table))), strict=True)):
        size = f"  <size>{_elements(sides)}</size>\n" if (sides := size_of(table, image)) else ""
        contents = f"  {_elements({'filename': name})}\n{size}{''.join(map(one_object, rows))}"
        files[f"{stems[image]}.xml"] = f"<annotation>\n{contents}</annotation>\n"
    return Output(files)


def _elements(fields: Mapping[str, Any]) -> str:
    check_xml(*fields.values())
    texts = {tag: str(int(value) if isinstance(value, bool) else value) for tag, value in fields.items()}
    return "".join(f"<{tag}>{escape(text, {chr(13): '&#13;'})}</{tag}>" for tag, text in texts.items())

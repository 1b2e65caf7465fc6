"""What the writers for CVAT and Label Studio share."""

import colorsys
import zlib
from xml.etree.ElementTree import Element, indent, tostring

from detect_eval.data.table import Table
from detect_eval.formats.parsing.review_marks import PROPOSED
from detect_eval.formats.writers.output import as_json, check_xml

KINDS = "object", "ignore", "crowd"


def kind_of(table: Table, row: int) -> str:
    return KINDS[2 if table.crowd[row] else int(table.ignore[row])]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else as_json(value)


def colour_of(name: str) -> str:
    """Magenta is kept for what is only proposed."""
    hue = 5 / 6 if name.startswith(PROPOSED) else zlib.crc32(name.encode(errors="replace")) / 2**32 * 0.65
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hsv_to_rgb(hue, 0.9, 0.95))


def xml_document(root: Element) -> str:
    for element in root.iter():
        check_xml(element.text, *element.attrib.values())
    indent(root)
    # A parser would read a bare carriage return as a line feed.
    return tostring(root, encoding="unicode").replace("\r", "&#13;") + "\n"

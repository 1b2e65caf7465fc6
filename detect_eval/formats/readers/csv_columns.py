"""Finds the header of a CSV file, and what each of its columns is."""

import re
from collections.abc import Sequence
from dataclasses import replace

from detect_eval.data.frames import FRAME_KEYS, VIDEO_KEYS
from detect_eval.data.labels import CLASS_KEYS, ID_KEYS, NAME_KEYS
from detect_eval.data.paths import is_image_name
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.texts import TEXT
from detect_eval.data.values import letters_of
from detect_eval.formats.parsing.cells import as_number, looks_like_a_row
from detect_eval.formats.parsing.delimited import Delimited, Header
from detect_eval.formats.parsing.records import SCORE_FIELDS
from detect_eval.formats.parsing.rows import are_numbers
from detect_eval.frozen import frozen

QUAD = "quads"
# Names are in letters and digits alone. Of two that a header has, the earlier counts.
IMAGE_IDS = ("imageid", "imgid")
_ROLES = {
    "image": (
        *("filename", "filepath", "imagename", "imagepath", "imagefile", "imagefilename", "imgname", "imgpath"),
        *("image", "img", "file", "path", "fname", "photo", "picture", *IMAGE_IDS),
    ),
    "class": (
        *(*NAME_KEYS, *CLASS_KEYS),
        *("annotationtag", "objecttype", "type", "object", "objectname"),
    ),
    "class_id": ID_KEYS,
    "frame": FRAME_KEYS,
    "video": VIDEO_KEYS,
    "score": (*SCORE_FIELDS, "scores", "confidencescore", "detectionscore", "predscore"),
    "ignore": ("ignore", "difficult"),
    "crowd": ("crowd", "iscrowd", "isgroupof"),
    "width": ("imagewidth", "imgwidth", "imagew", "imgw", "width"),
    "height": ("imageheight", "imgheight", "imageh", "imgh", "height"),
}
_AFFIXES = re.compile(r"^(?:boundingbox|bbox|box|bb|object|obj|roi|rect|pred)|(?:px|norm|normali[sz]ed)$")
# pandas calls a second width "width.1".
_SIZES = (("w", "h"), ("bw", "bh"), ("width1", "height1"), ("width", "height"))
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("minx", "miny", "maxx", "maxy"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
    ("xtl", "ytl", "xbr", "ybr"),
)
_CENTRES = [pair for c in ("c", "center", "centre") for pair in ((f"{c}x", f"{c}y"), (f"x{c}", f"y{c}"))]
# Each with what its numbers are, or None where the names do not say.
_SHAPES: list[tuple[tuple[str, ...], str | None]] = [
    *((tuple(f"{axis}{corner}" for corner in corners for axis in "xy"), QUAD) for corners in ("1234", "0123")),
    *((corners, "xyxy") for corners in _CORNERS),
    *(((*centre, *size), "cxcywh") for size in _SIZES for centre in _CENTRES),
    *(((*corner[:2], *size), "xywh") for size in _SIZES for corner in (*_CORNERS, ("x", "y"))),
    *(((name,), name) for name in BOX_FORMATS),
    *(((name,), None) for name in ("bbox", "box", "boundingbox", "bboxes", "boxes")),
]
# Where there is no shape, these are columns too.
_OF_TEXTS = {
    TEXT: (
        *("barcode", "code", "value", "content", "data", "payload", "transcription", "ean", "gtin", "plate"),
        *("expected", "expectedtext", "decodedtext", "barcodetext", "barcodevalue", "truth", "groundtruth", "gt"),
    ),
    "class": ("symbology", "format", "barcodeformat", "barcodetype"),
}
_BARE_BOX = ("the 2nd cell", "the 3rd", "the 4th", "the 5th")


@frozen
class Columns:
    """Each by the header's own spelling."""

    header: Header
    roles: dict[str, str]
    shape: tuple[str, ...] = ()  # one column with all the numbers, or one for each
    shape_format: str | None = None
    open_to: tuple[str, ...] = ()  # the values of ``box_format`` that may overrule it
    is_bare: bool = False  # the file has no header, and this one stands in

    @property
    def others(self) -> list[str]:
        used = {*self.shape, *(name for role, name in self.roles.items() if role not in ("frame", "video")), ""}
        return [cell for cell in self.header.cells if cell not in used and self.header.cells.count(cell) == 1]

    @property
    def has_class_names(self) -> bool:
        """Whether the header says so, for then digits are names too."""
        return letters_of(self.roles.get("class", "")).endswith("name")

    @property
    def has_frames_for_images(self) -> bool:
        return letters_of(self.roles.get("image", "")) in FRAME_KEYS

    @property
    def is_open_images(self) -> bool:
        return {"imageid", "labelname"} <= set(map(letters_of, self.roles.values()))

    @property
    def has_groups(self) -> bool:
        return self.is_open_images and letters_of(self.roles.get("crowd", "")) == "isgroupof"


def find_columns(file: Delimited, *, is_csv: bool) -> Columns:
    """They have no shape if none can be found. ``is_csv`` is whether the file's suffix says so."""

    def fit(cells: list[str]) -> int:
        # A title may name the columns in a sentence.
        if len(cells) < 2 or looks_like_a_row(cells) or any(cell.endswith((",", ":")) for cell in cells[:-1]):
            return 0
        columns = named_columns(Header(",", 0, cells))
        return 100 * bool(columns.shape) + len(columns.roles)

    columns = named_columns(file.best_row(fit))
    if not fit(columns.header.cells):
        columns = Columns(columns.header, {})
    if columns.shape or TEXT in columns.roles:
        return columns
    if "image" in columns.roles and columns.header.separator != " " and len(columns.header.cells) > 4:
        return replace(columns, shape=tuple(columns.others)) if len(columns.others) == 4 else columns
    return _bare(file, is_csv=is_csv) or _bare_texts(file, is_csv=is_csv) or columns


def _of_texts(columns: Columns) -> Columns:
    """A column that is not called text holds the texts only if no other could."""
    free, roles = {letters_of(cell): cell for cell in columns.others}, dict(columns.roles)
    for role, names in _OF_TEXTS.items():
        found = [free[role]] if role in free else [free[name] for name in names if name in free]
        if len(found) == 1:
            roles.setdefault(role, found[0])
    return replace(columns, roles=roles) if {"image", TEXT} <= roles.keys() else columns


def _bare_texts(file: Delimited, *, is_csv: bool) -> Columns | None:
    """A path and a text, with no header."""

    def fits(cells: Sequence[str]) -> bool:
        return len(cells) == 2 and is_image_name(cells[0])

    first = file.best_row(fits)
    top = file.top_rows(first.separator)
    if not fits(first.cells) or first.separator == " " or not (is_csv or all(fits(row.cells) for row in top)):
        return None
    if not any(row.cells[1] for row in top if fits(row.cells)):
        return None  # a list of images, with a separator after each
    if any(len(row.cells) > 1 and all(row.cells) for row in top if row.line < first.line):
        return None  # a header after all, whose names are not known
    header = Header(first.separator, first.line - 1, ["image", TEXT])
    return Columns(header, {role: role for role in header.cells}, is_bare=True)


def has_a_meaning(name: str) -> bool:
    """Whether a column of this name could be taken for more than an attribute."""
    known = {name for names in (*_ROLES.values(), *(names for names, _ in _SHAPES)) for name in names}
    return bool({letters_of(name), _AFFIXES.sub("", letters_of(name))} & {*known, "name", ""})


def named_columns(header: Header) -> Columns:
    plain = {letters_of(cell): cell for cell in reversed(header.cells)}
    # bbox_width beats width, which is then the image's.
    cells = plain | {_AFFIXES.sub("", key): cell for key, cell in plain.items() if _AFFIXES.search(key)}
    names, shape_format = next((shape for shape in _SHAPES if all(name in cells for name in shape[0])), ((), None))
    shape = tuple(cells[name] for name in names)
    free = {key: cell for key, cell in plain.items() if cell not in shape}
    roles = {role: free[found[0]] for role, keys in _ROLES.items() if (found := [k for k in keys if k in free])}
    if "frame" in roles and "image" not in roles:
        roles["image"] = roles.pop("frame")
    if "name" in free:
        _place_name(roles, free["name"], is_scored="score" in roles)
    # A plain x and y are mostly the corner, but some tools mean the centre.
    columns = Columns(header, roles, shape, shape_format, ("cxcywh",) if names[:1] == ("x",) else ())
    return columns if shape else _of_texts(columns)


def _place_name(roles: dict[str, str], name: str, *, is_scored: bool) -> None:
    """YOLOv5 and Ultralytics write the class's id under class, and its name under name."""
    if is_scored and letters_of(roles.get("class", "")) == "class" and letters_of(roles["score"]) == "confidence":
        roles["class"], roles["class_id"] = name, roles["class"]
    elif "image" not in roles:
        roles["image"] = name
    elif letters_of(roles.get("class", "type")) == "type":
        roles["class"] = name


def _bare(file: Delimited, *, is_csv: bool) -> Columns | None:
    """A path and four numbers, and then perhaps a class and a score. With the class, they are RetinaNet's corners."""

    def fits(cells: Sequence[str]) -> bool:
        return 5 <= len(cells) <= 7 and (is_csv or is_image_name(cells[0])) and are_numbers(cells[1:5], 4)

    def is_background(cells: Sequence[str]) -> bool:
        return len(cells) == 6 and is_image_name(cells[0]) and not any(cells[1:])

    model = file.best_row(lambda cells: 2 * fits(cells) + is_background(cells))
    if model.separator == " " or not (fits(model.cells) or is_background(model.cells)):
        return None
    top = file.top_rows(model.separator)
    above = [row for row in top if row.line < model.line]
    start = next((row for row in above if is_image_name(row.cells[0]) or looks_like_a_row(row.cells)), model)
    if any(sum(map(bool, row.cells)) >= len(model.cells) for row in above if row.line < start.line):
        return None  # a header after all, whose names are not known
    rest = model.cells[5:]
    score_is_first = any(as_number(cell) % 1 > 0 for row in top if fits(row.cells) for cell in row.cells[5:6])
    roles = ["image", *(["score", "class"] if score_is_first else ["class", "score"])[: len(rest)]]
    header = Header(model.separator, start.line - 1, [roles[0], *_BARE_BOX, *roles[1:]])
    shape_format = "xyxy" if roles[1:2] == ["class"] else None
    return Columns(header, {role: role for role in roles}, _BARE_BOX, shape_format, BOX_FORMATS, is_bare=True)

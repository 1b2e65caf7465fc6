"""Results that come as a list with an item for each object. The first item tells their kind."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from detect_eval.adapters import opencv, shapes
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import Packed
from detect_eval.adapters.records import native_objects
from detect_eval.adapters.values import BY_OBJECT, kind_of

Items = Sequence[Any]


class _Kind(NamedTuple):
    fits: Callable[[Any], bool]
    read: Callable[[Items], Packed]


def is_an_object(item: Any) -> bool:
    return any(kind.fits(item) for kind in _KINDS)


def from_items(items: Items) -> Packed | None:
    """None where the first is of no known kind."""
    kind = next((kind for kind in _KINDS if kind.fits(items[0])), None)
    if kind is None:
        return None
    check_are_alike(items, kind.fits)
    return kind.read(items)


def check_are_alike(items: Items, fits: Callable[[Any], bool]) -> None:
    for row, item in enumerate(items):
        if not fits(item):
            BY_OBJECT.fail(row, f"got {kind_of(item)} that is not like the first object. Give all in one form.")


def dlib_run(value: tuple[Any, ...]) -> Packed | None:
    """The rectangles, scores and sub-detectors of a dlib detector's ``run``."""
    if len(value) == 3 and type(value[0]).__name__ == "rectangles":
        return _dlib(list(value[0]), value[1])
    return None


def _having(*names: str) -> Callable[[Any], bool]:
    return lambda item: all(hasattr(item, name) for name in names)


def _keyed(*keys: str) -> Callable[[Any], bool]:
    return lambda item: isinstance(item, Mapping) and all(key in item for key in keys)


def _decoded(rings: Items, texts: Items, decoded: Items, formats: Items) -> Packed:
    """The symbology is no class, as each library spells it in its own way. ``label_key="format"`` makes it one."""
    return described(shapes.polygons(rings), attributes={"text": texts, "decoded": decoded, "format": formats})


def _zxing(codes: Items) -> Packed:
    corners = ("top_left", "top_right", "bottom_right", "bottom_left")
    quads = [[(point.x, point.y) for point in (getattr(code.position, name) for name in corners)] for code in codes]
    texts = [code.text if code.valid else "" for code in codes]  # one that fails its checksum has a garbled text
    return _decoded(quads, texts, [code.valid for code in codes], [code.format.name for code in codes])


def _pyzbar(codes: Items) -> Packed:
    rings = [code.polygon or [code.rect[:2]] for code in codes]
    return _decoded(rings, *zip(*((opencv.code_text(code.data), True, code.type) for code in codes), strict=True))


def _dlib(rectangles: Items, scores: Any = None) -> Packed:
    """Right and bottom are inclusive, which the width and height allow for."""
    numbers = [(item.left(), item.top(), item.width(), item.height()) for item in rectangles]
    return described(shapes.boxes(numbers, "xywh"), scores=scores)


def _dlib_cnn(items: Items) -> Packed:
    return _dlib([item.rect for item in items], [item.confidence for item in items])


def _scikit_image(items: Items) -> Packed:
    return described(shapes.boxes([[item[key] for key in ("c", "r", "width", "height")] for item in items], "xywh"))


def _is_of_a_pipeline(item: Any) -> bool:
    return _keyed("box", "score", "label")(item) and _keyed("xmin", "ymin", "xmax", "ymax")(item["box"])


def _pipeline(items: Items) -> Packed:
    numbers = [[item["box"][key] for key in ("xmin", "ymin", "xmax", "ymax")] for item in items]
    scores, labels = ([item[key] for item in items] for key in ("score", "label"))
    return described(shapes.boxes(numbers, "xyxy"), scores=scores, labels=labels)


# The first that fits reads the list.
_KINDS = (
    _Kind(_keyed("r", "c", "width", "height"), _scikit_image),
    _Kind(_is_of_a_pipeline, _pipeline),
    _Kind(_keyed(), native_objects),
    _Kind(_having("position", "valid", "text"), _zxing),
    _Kind(_having("polygon", "rect", "data"), _pyzbar),
    _Kind(_having("rect", "confidence"), _dlib_cnn),
    _Kind(_having("left", "top", "right", "bottom", "dcenter"), _dlib),
    _Kind(opencv.is_rotated_rectangle, opencv.rotated_if_sure),
)

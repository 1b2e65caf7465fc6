"""The measures that ``geometry`` can name."""

from importlib import import_module
from typing import Any

from detect_eval.data.plan import Paired
from detect_eval.data.texts import TEXT
from detect_eval.similarity.measure import Similarity

# Each file holds its measure under its own name in capitals.
_FILES = [
    "boxes",
    "polygons",
    "masks",
    "boundary",
    "texts",
    "keypoints",
]

_MEASURES: list[Similarity[Any]] = [getattr(import_module(f"{__package__}.{file}"), file.upper()) for file in _FILES]
SIMILARITIES = {measure.name: measure for measure in _MEASURES}
GEOMETRIES = ("auto", *SIMILARITIES)


def form_for(geometry: str) -> str:
    """In which the shapes are to be compared."""
    return geometry if geometry == "auto" else SIMILARITIES[geometry].form


def similarity_for(geometry: str, paired: Paired) -> Similarity[Any]:
    """A plain IoU goes by what the tables turn out to hold: polygons may all be boxes, or have masks among them."""
    return SIMILARITIES[paired.form if geometry == form_for(geometry) != TEXT else geometry].under(paired)

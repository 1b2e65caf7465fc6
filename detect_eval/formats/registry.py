"""The table of formats. A module is imported only when a file could be of its kind."""

from functools import cached_property
from importlib import import_module
from types import ModuleType

from detect_eval.frozen import frozen

# What a file is, and its usual suffixes.
JSON, XML, SHEET, ROWS, IMAGE = "json", "xml", "sheet", "rows", "image"
_USUAL_SUFFIXES = {
    JSON: (".json", ".jsonl", ".ndjson"),
    XML: (".xml",),
    SHEET: (".csv", ".tsv"),
    ROWS: (".txt",),
    IMAGE: (".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".pbm", ".webp", ".jpg", ".jpeg"),
}


@frozen
class Reader:
    """Its module has ``recognise(source)``, and ``read(source, reading)``, which gives a table.

    For ``ROWS`` and ``IMAGE`` it is ``read(sources, reading)``: only all the files show what their numbers are.
    So it is for JSON and XML with a file an image, which come in batches, as ``parsing/batches.py`` describes.
    """

    format: str
    kind: str
    module_name: str
    suffixes: tuple[str, ...] = ()  # beside the usual ones of its kind
    file_an_image: bool = False  # so the image files beside the labels list the images
    can_scan: bool = False  # it also takes a ``ScannedSource``
    bare_numbers: bool = False  # its rows may fit others too, so it has ``fit(sources)``, and the best fit reads them

    @property
    def takes_several(self) -> bool:
        return self.kind in (ROWS, IMAGE) or self.file_an_image

    @cached_property
    def module(self) -> ModuleType:
        return import_module(f"{__package__}.readers.{self.module_name}")


# The first to recognise a file reads it.
READERS = [
    Reader("supervision", JSON, "supervision"),
    Reader("native", JSON, "native", can_scan=True),
    Reader("panoptic", JSON, "panoptic", can_scan=True),
    Reader("coco", JSON, "coco", can_scan=True),
    Reader("via", JSON, "via"),
    Reader("labelme", JSON, "labelme", file_an_image=True),
    Reader("label-studio", JSON, "label_studio"),
    Reader("geojson", JSON, "geojson", (".geojson",), file_an_image=True),
    Reader("voc", XML, "voc", file_an_image=True),
    Reader("dlib", XML, "dlib"),
    Reader("cvat", XML, "cvat_video"),
    Reader("cvat", XML, "cvat"),
    Reader("opencv", ROWS, "opencv", (".dat", ".lst")),
    Reader("via", SHEET, "via_csv"),
    Reader("csv", SHEET, "csv"),
    Reader("wider", ROWS, "wider"),
    Reader("fddb", ROWS, "fddb"),
    Reader("kitti", ROWS, "kitti", file_an_image=True),
    Reader("mot", ROWS, "mot", bare_numbers=True),
    Reader("visdrone", ROWS, "visdrone", file_an_image=True, bare_numbers=True),
    Reader("visdrone", ROWS, "visdrone_video", bare_numbers=True),
    Reader("yolo", ROWS, "yolo", file_an_image=True),
    Reader("icdar", ROWS, "icdar", file_an_image=True, bare_numbers=True),
    Reader("dota", ROWS, "dota", file_an_image=True),
    Reader("dota", ROWS, "dota_results"),
    Reader("voc", ROWS, "voc_results"),
    Reader("text", ROWS, "text", file_an_image=True),
    Reader("masks", IMAGE, "masks"),
]
FORMATS = sorted({reader.format for reader in READERS})
# Of the files that are worth opening in a folder.
SUFFIXES = {
    kind: (*usual, *(suffix for reader in READERS if reader.kind == kind for suffix in reader.suffixes))
    for kind, usual in _USUAL_SUFFIXES.items()
}
ALL_SUFFIXES = frozenset(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)

# Each with the suffix of its one file, or None if it is a folder. A suffix stands for the first that has it.
WRITERS = {
    "native": ".jsonl",
    "coco": ".json",
    "yolo": None,
    "voc": None,
    "dota": None,
    "csv": ".csv",
    "cvat": ".xml",
    "label-studio": ".json",
}
# The suffix of the file that goes beside the one of a labelling tool, and sets the tool up for it.
SETUPS = {"cvat": ".labels.json", "label-studio": ".config.xml"}
SAVED_GEOMETRIES = ("auto", "box", "polygon")


def writer_of(name: str) -> ModuleType:
    return import_module(f"{__package__}.writers.{name.replace('-', '_')}")

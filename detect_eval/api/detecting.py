"""``detect``: runs a detector over a folder of images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from detect_eval.adapters.detecting import Detected, ImageFiles, run_detector
from detect_eval.adapters.detectors import Detector, runs_of
from detect_eval.adapters.packed import PREDICTIONS
from detect_eval.adapters.recognition import packed
from detect_eval.api.detections import Detections
from detect_eval.data.merging import merge
from detect_eval.errors import InputError, counted, quote, warn
from detect_eval.formats.class_files import PathLike


def detect(
    function: Detector,
    images: ImageFiles,
    out: PathLike | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    image_as: str = "path",
    box_format: str | None = None,
    warm_up: bool = False,
    resume: bool = False,
    force: bool = False,
    **settings: Any,
) -> Any:
    """Run a detector on each image of a folder or a list, time it, and return its ``Detections``.

    The detector is "zxing", "zbar", "opencv-qr", "opencv-barcode", a cascade's .xml file, or a function that returns
    what ``Evaluator.add`` takes. A function gets a ``Path``, or by ``image_as`` a "pillow" image or an "rgb", "bgr" or
    "grey" array. Each image is written to ``out`` at once, as native JSON Lines; ``resume`` goes on from there. An
    image on which the detector raises is left out, and is named in the result's ``warnings``.

    Its settings come in ``set``, or as further keywords. A list gives a run for each value, and the result is then a
    dict of ``Detections`` by the runs' names, which ``compare`` takes.

    >>> import tempfile
    >>> from PIL import Image
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (64, 48)).save(f"{folder}/a.png")
    ...     found = de.detect(lambda photo: [[0, 0, *photo.size]], folder, image_as="pillow", box_format="xywh")
    ...     runs = de.detect(lambda _, side: [{"xywh": [0, 0, side, side]}], folder, set={"side": [10, 20]})
    >>> found.images, found.xyxy.tolist(), list(runs)
    (['a.png'], [[0.0, 0.0, 64.0, 48.0]], ['side=10', 'side=20'])
    """
    from detect_eval.render.progress_bar import progress_bar

    if not isinstance(set, Mapping | None):
        raise InputError(f"set is {quote(set)}. Give a dict from each setting's name to its value.")
    for name in settings.keys() & (set or {}):
        raise InputError(f"The setting {name} is both in set and a keyword. Give it once.")
    detector = runs_of(function, {**(set or {}), **settings}, packed, image_as, box_format)
    with progress_bar():
        runs = run_detector(detector, images, out, warm_up=warm_up, resume=resume, force=force)
    found = {}
    for run in runs:
        found[run.run.name], remarks = _detections(run)
        warn(remarks)
    return found if detector.are_several else found[runs[0].run.name]


def _detections(run: Detected) -> tuple[Detections, list[str]]:
    """And what to warn of."""
    table = run.table_of(run.images)
    if run.earlier is not None:
        table = replace(merge([run.earlier, table], PREDICTIONS), format=table.format)
    left_out = f". Left out {counted(len(run.failures), 'image')} in all."
    failures = [run.warnings[0].rstrip(".") + left_out] if run.failures else []
    return Detections(replace(table, lists_runs=True).warning(*run.warnings)), [*failures, *table.warnings, *run.losses]

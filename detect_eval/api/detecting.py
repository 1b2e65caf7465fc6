"""``detect``: runs a detector over a folder of images."""

from dataclasses import replace

from detect_eval.adapters.detecting import Detector, ImageFiles, run_detector
from detect_eval.adapters.packed import PREDICTIONS, table_of
from detect_eval.api.detections import Detections
from detect_eval.api.evaluator import packed
from detect_eval.data.merging import merge
from detect_eval.data.refs import Ref
from detect_eval.errors import counted, warn
from detect_eval.formats.class_files import PathLike


def detect(
    function: Detector,
    images: ImageFiles,
    out: PathLike | None = None,
    *,
    image_as: str = "path",
    box_format: str | None = None,
    resume: bool = False,
    force: bool = False,
) -> Detections:
    """Call the function on each image of a folder or a list, and take what it returns as ``Evaluator.add`` would.

    It gets a ``Path``, or by ``image_as`` a "pillow" image or an "rgb", "bgr" or "grey" array. Each image is written
    to ``out`` at once, as native JSON Lines; ``resume`` goes on from there. An image on which the function raises is
    left out, and is named in the result's ``warnings``.

    >>> import tempfile
    >>> from PIL import Image
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (64, 48)).save(f"{folder}/a.png")
    ...     found = de.detect(lambda photo: [[0, 0, *photo.size]], folder, image_as="pillow", box_format="xywh")
    >>> found.images, found.xyxy.tolist()
    (['a.png'], [[0.0, 0.0, 64.0, 48.0]])
    """
    from detect_eval.render.progress_bar import progress_bar

    with progress_bar():
        run = run_detector(
            function, images, out, packed, image_as=image_as, box_format=box_format, resume=resume, force=force
        )
    if run.failures:
        warn([f"{run.warnings[0].rstrip('.')}. Left out {counted(len(run.failures), 'image')} in all."])
    table = table_of(PREDICTIONS, list(map(Ref, run.images)), list(run.images.values()))
    if run.earlier is not None:
        table = replace(merge([run.earlier, table], PREDICTIONS), format=table.format)
    warn([*table.warnings, *run.losses])
    return Detections(replace(table, lists_runs=True).warning(*run.warnings))

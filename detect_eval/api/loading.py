"""``load``: reads labels or predictions."""

from detect_eval.api.detections import Detections
from detect_eval.errors import warn
from detect_eval.formats.class_files import ClassNames, PathLike
from detect_eval.formats.loading import read_table


def load(
    path: PathLike,
    *,
    format: str | None = None,
    label_key: str | None = None,
    box_format: str | None = None,
    classes: ClassNames | None = None,
    side: str | None = None,
    crowd: str | None = None,
    encoding: str | None = None,
    as_written: bool = False,
) -> Detections:
    """Read a file or a folder. The format is recognised from the content, unless ``format`` names it.

    ``label_key`` names the attribute that holds the class, ``box_format`` the four numbers of plain text, and
    ``classes`` bare class ids; to classes that have names it gives ids. ``side``, "gt" or "pred", chooses from a file
    that holds both, as Label Studio's does.

    >>> import pathlib, tempfile
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "truth.jsonl")
    ...     _ = path.write_text('{"image": "a.jpg", "objects": [{"xyxy": [0, 0, 10, 10], "label": "cat"}]}')
    ...     de.load(path)
    <Detections: 1 shape in 1 image, 1 class, no scores (native)>
    """
    loaded = Detections(read_table(path, format, label_key, box_format, classes, side, crowd, encoding, as_written))
    loaded._has_given_ids = classes is not None
    warn(loaded.warnings)
    return loaded

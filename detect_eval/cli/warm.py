"""``detect-eval warm``."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from detect_eval.api.evaluation import evaluation_of
from detect_eval.api.pairwise import iou
from detect_eval.cli.screen import show
from detect_eval.data.geometry.components import regions_of
from detect_eval.data.table import Table
from detect_eval.errors import OutputError, counted
from detect_eval.evaluation.report import report_of
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.reading import read_file
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.runtime import Runtime
from detect_eval.render.progress_bar import progress_bar

_BOX = [0, 0, 3, 3]
_SEGMENTATIONS = ([[0, 0, 3, 0, 1, 3]], {"size": [3, 3], "counts": [0, 9]}, {"size": [3, 3], "counts": "09"})


@click.command("warm", short_help="Compile the kernels now, for later runs.")
def warm_command() -> None:
    """Compile every kernel into the cache, so that no later run waits for that.

    Run it when you build a container image, or before CI saves its cache. NUMBA_CACHE_DIR chooses the folder. For an
    image that will run on other processors, set NUMBA_CPU_NAME=generic, both now and then.

    \b
    Example:
      detect-eval warm
    """
    with progress_bar():
        count, folders = _warm()
    show(f"{counted(count, 'kernel')} ready in {' and '.join(map(str, folders)) or 'no cache'}.")


def _warm() -> tuple[int, list[Path]]:
    """Runs a tiny job of every kind compiled. Gives how many kernels are in the cache now, and in which folders."""
    with Runtime("on").in_use():
        regions_of(np.ones((1, 1), bool))
        _folders()  # to fail before the long part
        records = [{"image_id": 1, "bbox": _BOX, "segmentation": shape, "score": 1} for shape in _SEGMENTATIONS]
        for geometry, chosen in (("box", records), ("polygon", records[:1]), ("mask", records)):
            side = _loaded(chosen)
            report_of(evaluation_of(side, side, geometry=geometry, match="optimal", jit="on"))
        iou([_BOX], [_BOX], jit="on")
    return len(cache.places), _folders()


def _folders() -> list[Path]:
    if None in cache.places.values():
        tried = " or ".join(map(str, cache.folders()))
        raise OutputError(f"The kernels cannot be written to {tried}. Set NUMBA_CACHE_DIR to a folder that takes them.")
    return sorted(set(filter(None, cache.places.values())))


def _loaded(records: list[dict[str, Any]]) -> Table:
    return read_file(Source(Path("sample.json"), piped=json.dumps(records).encode()), Reading())

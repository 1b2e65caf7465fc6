"""Class ids that are made up or renumbered differ between two splits of one data set."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from detect_eval.data.paths import split_suffix
from detect_eval.errors import InputError, option, quote
from detect_eval.formats.class_files import read_class_names
from detect_eval.formats.writers.yolo import SETTINGS

_OUR_COCO = b'{"info": {}, "images"'
_SPLIT = re.compile(r"(?<![a-z])(?:train|val|test)(?:ing|id|idation)?(?![a-z])\d*", re.IGNORECASE)
_DEEPEST_SPLIT = 3  # how many folders above an output may name its split


def clashes(names: Mapping[str, str], target: Path, to: str, *, splits_only: bool) -> Iterator[str]:
    """Where earlier outputs have other ids than ``names``, which leads from id to name.

    Outputs that merely lie side by side may be of two data sets, so only a name that they share counts. Between two
    splits, as their paths tell, an id that they share counts too.
    """
    own = target.resolve() / SETTINGS if to == "yolo" else target.resolve()
    ids = {name: key for key, name in names.items()}
    for path in _around(own, to) if names else ():
        is_a_split = _without_splits(path) == _without_splits(own)
        if path == own or not (is_a_split or (not splits_only and (to == "yolo" or _is_our_coco(path)))):
            continue
        with suppress(InputError):
            for key, name in read_class_names(path, option("classes")).items():
                if name in ids and names.get(key) != name:
                    yield f"{target}: {quote(name)} gets the class id {ids[name]}, where {path} has {key}."
                elif is_a_split and names.get(key, name) != name:
                    yield f"{target}: {quote(names[key])} gets the class id {key}, which is {quote(name)} in {path}."


def _around(own: Path, to: str) -> list[Path]:
    """What could hold the classes of an output beside this one, or at its place in the folder of another split."""
    home = own.parent
    homes = {home, home.parent, *_listed(home.parent)} if to == "yolo" else {home}
    for above in own.parents[:_DEEPEST_SPLIT]:
        splits = (path for path in _listed(above.parent) if _without_splits(path) == _without_splits(above))
        homes |= {split / home.relative_to(above) for split in splits}
    if to == "yolo":
        found = [folder / SETTINGS for folder in homes]
    else:
        found = [path for folder in homes for path in _listed(folder) if split_suffix(path.name)[1] == ".json"]
    return sorted(filter(os.path.isfile, found))


def _listed(folder: Path) -> list[Path]:
    """Without what is hidden, such as the draft of a run that was killed."""
    with suppress(OSError):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    return []


def _without_splits(path: Path) -> str:
    return _SPLIT.sub("*", str(path).removesuffix(".gz"))


def _is_our_coco(path: Path) -> bool:
    with suppress(OSError, EOFError, zlib.error), (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return bool(file.read(len(_OUR_COCO)) == _OUR_COCO)
    return False

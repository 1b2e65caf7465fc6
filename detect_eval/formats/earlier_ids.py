"""Class ids that are made up from the names differ between two splits of one data set."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from detect_eval.errors import InputError, quote
from detect_eval.formats.class_files import read_class_names

_OUR_COCO = b'{"info": {}, "images"'


def doubted_ids(made_up: Mapping[str, str], target: Path, to: str) -> Iterator[str]:
    """Against what an earlier conversion left at the target or beside it. ``made_up`` leads from id to name."""
    ids = {name: key for key, name in made_up.items()}
    for path in _earlier(target, to) if made_up else ():
        with suppress(InputError):
            for key, name in read_class_names(path, "--classes").items():
                if ids.get(name, key) != key:
                    yield (
                        f"{target}: class ids would be made up from the names, and {quote(name)} would be {ids[name]}, "
                        f"where {path} has {key}. Give --classes FILE, such as that one."
                    )


def _earlier(target: Path, to: str) -> Iterator[Path]:
    with suppress(OSError):
        if to == "yolo":
            yield from sorted([*target.parent.glob("data.yaml"), *target.parent.glob("*/data.yaml")])
        for path in sorted(filter(Path.is_file, target.parent.glob("*.json"))) if to == "coco" else ():
            with path.open("rb") as file:
                is_ours = file.read(len(_OUR_COCO)) == _OUR_COCO
            yield from [path] * is_ours

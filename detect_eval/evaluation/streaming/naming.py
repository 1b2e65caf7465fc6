"""How an evaluator knows an image: by its name or its id, by its sequence and frame, or not at all."""

import os
from collections.abc import Mapping
from typing import Any

from detect_eval.adapters.packed import Frame, StatedFrame
from detect_eval.adapters.values import kind_of, plain
from detect_eval.data.frames import frame_name, frame_number, sequence_name
from detect_eval.data.paths import VIDEO_SUFFIX, is_video_name, parts
from detect_eval.data.refs import Ref
from detect_eval.data.values import as_id
from detect_eval.data.video import UNNAMED as UNNAMED_VIDEO
from detect_eval.data.video import video_of
from detect_eval.errors import InputError, quote
from detect_eval.formats.held import Loaded

# Of an image that was given no name. It gets one when the tables are made.
UNNAMED = Ref("")

Identity = tuple[str, Ref, Frame | None]  # with the key under which an evaluator holds the image


def named(name: Any) -> tuple[str, Ref]:
    """A key that is the same however a path is spelled. Text is a name, and a whole number is an id."""
    given = os.fspath(name) if isinstance(name, os.PathLike) else name
    if type(given) not in (str, int) and (isinstance(given, str | int | float | bytes) or hasattr(given, "shape")):
        given = plain(given)
        given = given[0] if isinstance(given, list) and len(given) == 1 else given  # torchvision's image_id
    known = as_id(given)
    if isinstance(known, int):
        return str(known), Ref(None, known)
    if not known:
        raise InputError(f"The image's name is {quote(name)}. Give its path or a whole number, first.")
    return "/".join(parts(known)), Ref(known)


def identity(name: Any, sequence: Any, number: Any, stated: Frame | None) -> Identity:
    """A frame is known by its sequence and its number, whatever its image is called."""
    if number is None and stated is None:
        if sequence is not None:
            raise InputError(f"The sequence {quote(sequence)} came without a frame. Give its number too, as frame=.")
        return *named(name), None
    key, ref = ("", UNNAMED) if name is None else named(name)
    sequence = _sequence_called(stated.sequence if sequence is None and stated else sequence)
    if is_video_name(key):  # the path that Ultralytics gives to every frame
        key, ref, sequence = "", UNNAMED, sequence or VIDEO_SUFFIX.sub("", parts(key)[-1])
    frame = (
        StatedFrame(sequence, stated.number) if number is None and stated else Frame(sequence, _frame_number(number))
    )
    if number is not None or not key:
        # Frames in different folders are of different sequences.
        key = f"{sequence or key.rpartition('/')[0] or UNNAMED_VIDEO}\0{frame.number}"
    elif sequence:  # two cameras may share a frame
        key = f"{sequence}\0{frame.number}\0{key}"
    return key, Ref(frame_name(*frame)) if ref == UNNAMED else ref, frame


def _sequence_called(given: Any) -> str | None:
    known = as_id(os.fspath(given) if isinstance(given, os.PathLike) else plain(given))
    if known is None and given is not None:
        raise InputError(f"The sequence is {quote(given)}. Give its name, or a whole number.")
    return sequence_name(known)


def _frame_number(given: Any) -> int:
    simple = plain(given)
    number = frame_number(simple[0] if isinstance(simple, list) and len(simple) == 1 else simple)
    if number is None:
        shown = quote(simple) if is_a_name(given) else kind_of(given)
        raise InputError(f"The frame is {shown}. Give its number, which is whole and not negative.")
    return number


def _frame_of_line(line: Mapping[str, Any]) -> Frame | None:
    """As in a file, a frame that is no number, or a sequence that is no name, is only an attribute."""
    number = frame_number(plain(line["frame"]))
    return None if number is None else Frame(sequence_name(plain(line.get("sequence"))), number)


def is_a_name(value: Any) -> bool:
    """Rather than the shapes of an image."""
    if hasattr(value, "shape"):
        return tuple(value.shape) in ((), (1,))
    return isinstance(value, str | bytes | int | float | os.PathLike)


def stated_name(*sides: Any) -> Any:
    """What one image's target or prediction calls it: a dict of torchvision's, COCO's records, or a native line."""
    for side in sides:
        record = side[0] if isinstance(side, list | tuple) and side else side
        if isinstance(record, Mapping):
            name = record.get("image_id", record.get("image") if "objects" in record else None)
            if name is not None:
                return name
    return None


def stated_frame(*sides: Any) -> Frame | None:
    """That of a native line, or of the one image of loaded detections."""
    for side in sides:
        if type(side) is dict and "frame" in side and "objects" in side:
            return _frame_of_line(side)
        if isinstance(side, Loaded) and side._packed is None:
            images = side._table.images
            if len(images) == 1 and (video := video_of(images)):
                return Frame(images.sequence_names[0], video.frame.item())
    return None


def unnamed() -> tuple[str, Ref]:
    """A key that no other image has, even in a copy of the evaluator in another process."""
    return f"\0{os.urandom(12).hex()}", UNNAMED

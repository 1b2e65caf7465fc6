"""What is fuzzed, and what must hold.

For every input: nothing is raised but a DetectEvalError that names the file, NumPy warns of nothing, and what is read
is finite. Where there is a second implementation, the two agree.
"""

import io
import json
import struct
import tempfile
import warnings
from collections.abc import Callable
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import naive_text
import numpy as np
import seeds
from formats.test_plain_xml import is_scanned
from formats.test_scanner import contents, plain
from mutation import OPTION_BYTES
from naive_panoptic import bitmaps_of, check_stream, chunk
from PIL import Image
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval.cli.gate_runs import Gates
from detect_eval.cli.json_text import json_text
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.texts import text_key
from detect_eval.errors import DetectEvalError
from detect_eval.formats import scanned_reading
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.id_maps import Tracer, stream_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.registry import FORMATS
from detect_eval.formats.scanning import document, parallel, records
from detect_eval.integrations.pycocotools import mask as our_mask
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.edits import Texts, count_edits
from detect_eval.kernels.id_maps import TRACED
from detect_eval.kernels.runtime import Runtime, current_runtime
from detect_eval.kernels.scanner.numbers import FAILED, number_at
from detect_eval.kernels.scanner.syntax import PADDING, past_value
from detect_eval.render.gating.terminal import gate_text

from helpers import run

# The COCO API walks along each side, and decoding makes every pixel.
_FARTHEST_COMPARED, _MOST_PIXELS_DECODED = 10_000, 1_000_000
_MOST_PIXELS_TRACED, _PLACES = 10_000, [1, 1 << 8, 1 << 16]


class Target(NamedTuple):
    """``check`` takes the text and the two bytes of options, and returns whether the text was accepted."""

    check: Callable
    seeds: Callable
    jit: str = "off"

    def run(self, data):
        with warnings.catch_warnings(), Runtime(self.jit, 1).in_use():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")
            return bool(self.check(data[OPTION_BYTES:], *data[:OPTION_BYTES].ljust(OPTION_BYTES, b"\0")))


def _pick(choices, number):
    return choices[number % len(choices)]


@contextmanager
def _folder_of(files, *excuses):
    """Ends quietly at an error that names the folder or a file in it, or that has one of the excuses."""
    with tempfile.TemporaryDirectory() as top:
        # Deep enough that the search for class names and images stays within it.
        folder = Path(top, "a", "b", "side")
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        try:
            yield folder
        except DetectEvalError as error:
            assert any(said in str(error) for said in (str(folder), *excuses)), f"the message names no file: {error}"


def scanner(text, piece, options):
    """Pieces, windows and tables are made small, so that a small file meets their edges."""
    with (
        patch.object(parallel, "PIECE_BYTES", _pick([1 << 16, 16, 64, 150, 300, 1000], piece + options // 3)),
        patch.object(document, "_WINDOW", _pick([1 << 12, 3, 8, 21, 50], options)),
        patch.object(records, "_FIRST_ROOM", 2),
        patch.object(scanned_reading, "is_worth_scanning", lambda _: True),
        Runtime(current_runtime().jit, 1 + options % 3).in_use(),
    ):
        found = scanned_reading.scanned(Source(Path("file.json"), piped=text), Reading())
    # Whatever the scanner leaves goes to the plain reader, so the two cannot differ on it.
    if found:
        assert contents(found[1]) == contents(plain(text))
    return found


def _no_constant(name):
    raise ValueError(name)


def values(text, *_):
    padded = np.frombuffer(text + bytes(PADDING), np.uint8)
    end, number = number_at(padded, 0)
    if end != FAILED:
        assert struct.pack("d", number) == struct.pack("d", float(json.loads(text[:end])))
    end = past_value(padded, 0)
    if end != FAILED:
        json.loads(text[:end].decode("latin-1"), parse_constant=_no_constant)
    return end != FAILED


def cells(text, separator, _):
    """The same text as two files of bare rows, and as CSV."""
    try:
        written = text.decode()
    except UnicodeError:
        return False
    naive_text.check_lines([written, written[len(written) // 2 :]])
    naive_text.check_grid(written, _pick(",;\t| ", separator))
    return True


@cache
def _scene():
    with _folder_of(seeds.SIDES["coco"]) as folder:
        return de.load(folder / "a.json")


def readers(text, file, options, then=lambda side: True):
    """One file of a side is changed. A few of the options insist on a format, or give a file for its folder."""
    layout, name = _pick(seeds.FILES, file)
    files, how = seeds.SIDES[layout] | {name: text}, options // 8
    box_format = _pick(BOX_FORMATS, how) if layout == "text" or how in (20, 21, 22) else None
    with _folder_of(files) as folder:
        path = folder / name if (len(files) == 1) != (how in (23, 24)) else folder
        side = de.load(path, box_format=box_format, format=_pick(FORMATS, file + len(text)) if how > 29 else None)
        table = side._table
        # In a file of texts an object may lack a shape, and even a text, as a code that was not read does.
        needs_shape = table.shapes.has_any | (text_key(table) is None)
        assert np.isfinite(side.xyxy[needs_shape]).all() and np.isfinite(table.shapes.outlines.vertices).all()
        assert not np.isinf(table.score).any() and not np.isinf(table.images.sizes).any()
        return then(side)


def evaluation(text, file, options):
    """What the readers accept, against itself or against the scene."""

    def evaluate(side):
        sides = _pick([(side, side), (side, side), (_scene(), side), (side, _scene())], options)
        geometry = _pick(["auto", "box", "polygon", "mask"], options // 8) if options & 4 else "auto"
        # Sound files may not pair.
        with suppress(DetectEvalError):
            json_text(de.evaluate(*sides, geometry=geometry, jit="off").to_dict())
        return True

    return readers(text, file, options, evaluate)


def parsed(text):
    with suppress(ValueError, RecursionError):
        return json.loads(text)


def _check_masks(masks):
    """They are sound, as ours has taken them. The COCO API does not check."""
    assert our_mask.area(masks).tolist() == coco_mask.area(masks).tolist()
    assert [our_mask.area(mask) for mask in masks] == coco_mask.area(masks).tolist()
    boxes = our_mask.toBbox(masks)
    if max(np.prod(mask["size"]) for mask in masks) > _MOST_PIXELS_DECODED:
        return
    pixels = our_mask.decode(masks).astype(bool)
    assert np.array_equal(pixels, coco_mask.decode(masks))
    assert np.array_equal(boxes, coco_mask.toBbox(coco_mask.encode(np.asfortranarray(pixels, np.uint8))))
    assert np.array_equal(our_mask.decode(our_mask.merge(masks)), pixels.any(axis=2))
    assert np.array_equal(our_mask.decode(our_mask.merge(masks, intersect=1)), pixels.all(axis=2))
    first = pixels[:, :, :1]
    ious = (pixels & first).sum(axis=(0, 1)) / np.maximum((pixels | first).sum(axis=(0, 1)), 1)
    assert np.array_equal(our_mask.iou(masks, masks[:1], [0])[:, 0], ious)


def masks(text, height, width):
    """A JSON list of run-length masks, or of rings to draw."""
    given = parsed(text)
    if not isinstance(given, list) or not given:
        return False
    with suppress(DetectEvalError):
        our_mask.area(given[0])
    with suppress(DetectEvalError):
        drawn = our_mask.frPyObjects(given, height, width)
        if all(type(ring) is list and len(ring) > 4 and all(map(_is_near, ring)) for ring in given):
            assert drawn == coco_mask.frPyObjects(given, height, width)
        _check_masks(drawn)
        return True


def _is_near(value):
    return type(value) in (int, float) and abs(value) < _FARTHEST_COMPARED


def deflate(data, width, height):
    """The packed rows of a panoptic PNG. In a whole file, the checksums would keep the changes from the kernel."""
    return check_stream(data, 1 + width % 128, 1 + height % 32, 3 + width // 128)


def _with_sound_checksums(data):
    mended, place = data[:8], 8
    while place + 12 <= len(data):
        end = place + 8 + int.from_bytes(data[place : place + 4], "big")
        mended, place = mended + chunk(data[place + 4 : place + 8], data[place + 8 : end]), end + 4
    return mended


def pngs(data, *_):
    """A whole panoptic PNG. If it has colours and Pillow takes it too, both see the same pixels."""
    data, ids = _with_sound_checksums(data), np.array([0, 1, 7, 200])
    try:
        with patch.dict("os.environ", DETECT_EVAL_MAX_PIXELS=str(_MOST_PIXELS_TRACED)):
            stream = stream_of(data, "a.png", ids, _MOST_PIXELS_TRACED)
    except DetectEvalError as error:
        assert "a.png" in str(error), f"the message names no file: {error}"
        return False
    traced, (outcome,) = Tracer().trace([stream], ids, np.array([0, len(ids)]))
    if outcome == TRACED:
        with suppress(OSError, SyntaxError, ValueError), Image.open(io.BytesIO(data)) as image:
            if image.mode in ("RGB", "RGBA"):
                assert np.array_equal(bitmaps_of(traced), np.asarray(image)[..., :3] @ _PLACES == ids[:, None, None])
    return outcome == TRACED


def markup(text, *_):
    """XML files with a zero byte between them. The kernel gives what ElementTree gives, or leaves them to it."""
    with suppress(UnicodeError), patch.object(Source, "text", property(lambda source: source.piped.decode())):
        return is_scanned(text.decode().split("\0"))


def edits(text, most, _):
    """Two texts with a space between them, against the whole table of the textbook."""
    a, space, b = text[:200].decode(errors="replace").partition(" ")
    table = np.add.outer(range(len(a) + 1), range(len(b) + 1))
    for i, j in np.ndindex(len(a), len(b)):
        table[i + 1, j + 1] = min(table[i, j] + (a[i] != b[j]), table[i, j + 1] + 1, table[i + 1, j] + 1)
    texts = Texts(np.array([*map(ord, a + b)], np.uint32), np.array([0, len(a), len(a + b)]))
    found, room = np.full(2, most), np.empty(max(len(a), len(b)) + 1, np.int64)
    count_edits(texts, Pairs(np.array([0, 1]), np.array([1, 0])), room, found)
    assert (np.minimum(found, most + 1) == min(table[-1, -1], most + 1)).all()
    return bool(space)


def protocol(name, text, file, _):
    """One file of a run is changed, which may be a side, a hierarchy or a ``seqinfo.ini``."""
    line, files, changed = _pick(seeds.protocol_files(name), file)
    with _folder_of(files | {changed: text}) as folder:
        arguments = [folder / word if (folder / word).exists() else word for word in line.split()]
        done = run("eval", *arguments, "--jit", current_runtime().jit, "--json", "-")
        assert done.exit_code in (0, 2)
        # A sound file may not suit the flags.
        is_named = any(word in done.stderr for word in (str(folder), "--", "the truth", "the predictions"))
        assert done.exit_code == 0 or is_named, f"the message names no file: {done.stderr}"
        return done.exit_code == 0


def classes(text, file, _):
    name = _pick(list(seeds.CLASS_FILES), file)
    # A sound map may not suit the sides.
    with _folder_of({name: text, "ids.json": seeds.BARE_IDS}, "class_map= names no class") as folder:
        option = "class_map" if name == "map.json" else "pred_classes"
        result = de.evaluate(_scene(), folder / "ids.json", jit="off", **{option: folder / name})
        return json_text(result.to_dict())


def classifier(text, columns, _):
    with _folder_of({"a.csv": text}) as folder:
        flags = _pick(seeds.CLASSIFIER_FLAGS, columns).split()
        done = run("classify", folder / "a.csv", "--truth", "truth", *flags, "--json", "-")
        assert done.exit_code in (0, 2)
        # A sound file may not suit the flags.
        is_named = any(word in done.stderr for word in ("a.csv", "--positive", "--score"))
        assert done.exit_code == 0 or is_named, f"the message names no file: {done.stderr}"
        return done.exit_code == 0


def baselines(text, which, _):
    with _folder_of({"baseline.json": text}) as folder:
        judged = de.gate(_pick(seeds.gated_runs(), which), baseline=folder / "baseline.json")
        return json_text(judged.to_dict()), str(judged)


def gates(text, *_):
    with _folder_of(seeds.gated_files() | {"pyproject.toml": text}) as folder:
        named = Gates.named(folder / "pyproject.toml", (), {})
        # A mutated gate must reach no host, and read nothing outside its folder.
        options = named.options.values()
        paths = [*named.files(force=False), *(gate["images"] for gate in options if "images" in gate)]
        if any("scheduler" in gate for gate in options) or any(
            ".." in path or not Path(path).is_relative_to(folder) for path in paths
        ):
            return False
        results = Gates({name: {**gate, "jit": "off"} for name, gate in named.options.items()}).run(update=False)
        for judged in results.values():
            json_text(judged.report()), gate_text(judged.shareable)
        return not any(judged.judgement.not_judged for judged in results.values())


# Compiled kernels have every index checked, and are quick. Uncompiled ones show the fuzzer which branches it took.
TARGETS = {
    "scanner-compiled": Target(scanner, seeds.scanner, "on"),
    "scanner": Target(scanner, seeds.scanner),
    "values": Target(values, seeds.values),
    "cells-compiled": Target(cells, seeds.cells, "on"),
    "cells": Target(cells, seeds.cells),
    "readers": Target(readers, seeds.readers),
    "evaluation": Target(evaluation, seeds.readers),
    "masks-compiled": Target(masks, seeds.masks, "on"),
    "masks": Target(masks, seeds.masks),
    "deflate-compiled": Target(deflate, seeds.deflate, "on"),
    "deflate": Target(deflate, seeds.deflate),
    "png-compiled": Target(pngs, seeds.pngs, "on"),
    "png": Target(pngs, seeds.pngs),
    "markup-compiled": Target(markup, seeds.markup, "on"),
    "markup": Target(markup, seeds.markup),
    "edits-compiled": Target(edits, seeds.edits, "on"),
    **{name: Target(partial(protocol, name), partial(seeds.protocol, name)) for name in seeds.PROTOCOLS},
    "classes": Target(classes, seeds.classes),
    "classifier": Target(classifier, seeds.classifier),
    "baselines": Target(baselines, seeds.baselines),
    "gates": Target(gates, seeds.gates),
}

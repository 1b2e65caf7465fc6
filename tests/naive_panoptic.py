"""Panoptic quality on whole bitmaps, PNGs by the letter of their standard, and scenes for both."""

import io
import json
import struct
import zlib
from collections import Counter, defaultdict

import numpy as np
from PIL import Image

from detect_eval.formats.parsing.id_maps import Stream, Tracer
from detect_eval.kernels.id_maps import DAMAGED, TRACED

CATEGORIES = [{"id": 3 * n, "name": name, "isthing": int(n < 2)} for n, name in enumerate(["cat", "dog", "sky", "sea"])]


def colours(ids):
    return np.stack([ids >> shift & 255 for shift in (0, 8, 16)], axis=-1).astype(np.uint8)


def saved(image, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), "PNG", **options)
    return file.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_of(data, width, height, channels=3, piece=1 << 20):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2 if channels == 3 else 6, 0, 0, 0))
    pieces = b"".join(chunk(b"IDAT", data[start : start + piece]) for start in range(0, len(data), piece))
    return b"\x89PNG\r\n\x1a\n" + header + pieces + chunk(b"IEND", b"")


def filtered(pixels, kinds):
    """The rows of an image of several channels, each under its own filter."""
    padded = np.pad(pixels.astype(int), [(1, 0), (1, 0), (0, 0)])
    left, above, corner = padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]
    near = np.stack([left, above, corner])
    paeth = np.choose(np.abs(left + above - corner - near).argmin(axis=0), near)
    guesses = [0 * left, left, above, (left + above) // 2, paeth]
    rows = (bytes([kind]) + (pixels[y] - guesses[kind][y]).astype(np.uint8).tobytes() for y, kind in enumerate(kinds))
    return b"".join(rows)


def bitmaps_of(masks):
    found = np.zeros((len(masks.sizes), masks.sizes[0].prod()), bool)
    for row, own in enumerate(found):
        for start, stop in masks.stretches(row):
            own[start:stop] = True
    return found.reshape(-1, *masks.sizes[0]).transpose(0, 2, 1)


def check_stream(data, width, height, channels):
    """Whether zlib and Pillow take the deflate stream. Ours must do as they do, and be fit for the next image."""
    unpacker, size, ids = zlib.decompressobj(-15), height * (width * channels + 1), np.zeros((1, 1), int)
    try:
        rows = unpacker.decompress(data, size + 1)
        is_sound = unpacker.eof and len(rows) == size and max(rows[:: size // height]) < 5
    except zlib.error:
        is_sound = False
    if is_sound:
        with Image.open(io.BytesIO(png_of(zlib.compress(rows), width, height, channels))) as image:
            ids = np.asarray(image)[..., :3] @ [1, 256, 65536]
    listed, blank = np.unique(ids), Stream(zlib.compress(bytes(size))[2:-4], width, height, channels)
    streams, starts = [Stream(data, width, height, channels), blank], np.array([0, len(listed), len(listed) + 1])
    masks, outcomes = Tracer().trace(streams, np.append(listed, 0), starts)
    assert outcomes.tolist() == [TRACED if is_sound else DAMAGED, TRACED]
    assert not is_sound or np.array_equal(bitmaps_of(masks)[:-1], ids == listed[:, None, None])
    return is_sound


def patches(rng, width, height, values):
    """Rectangles and specks, so that IoUs of exactly a half are common in a small image."""
    ids = np.full((height, width), rng.choice(values))
    for value in values:
        (left, right), (top, bottom) = (np.sort(rng.integers(0, side + 1, 2)) for side in (width, height))
        ids[top : bottom + 1, left : right + 1] = value
    ids[rng.random(ids.shape) < rng.choice([0, 0, 0.05])] = rng.choice(values)
    return ids


def scene(rng):
    """For each side, each image's ids and segments."""
    truth, predictions = [], []
    for _ in range(rng.integers(1, 6)):
        width, height = rng.integers(1, 9, 2)
        values = [*rng.choice(2**24 - 1, rng.integers(0, 7), replace=False) + 1, 0]
        label = {value: int(rng.choice([0, 0, 0, 3, 6, 9])) for value in values}
        ours = patches(rng, width, height, rng.permutation(values))
        theirs = (
            np.roll(ours, rng.integers(0, 2, 2), (0, 1)) if rng.random() < 0.6 else patches(rng, width, height, values)
        )
        theirs = np.where(theirs == 0, rng.choice([0, 77]), theirs)
        listed = [rng.permutation(np.unique(own[own > 0])).tolist() for own in (ours, theirs)]
        facts = [{"iscrowd": int(rng.random() < 0.3), "area": int((ours == id).sum())} for id in listed[0]]
        truth.append(
            (ours, [{"id": id, "category_id": label[id], **own} for id, own in zip(listed[0], facts, strict=True)])
        )
        predictions.append(
            (theirs, [{"id": id, "category_id": label.get(id, 0) if rng.random() < 0.9 else 3} for id in listed[1]])
        )
    return truth, predictions


def write_side(path, side, categories=None, encode=lambda ids: saved(colours(ids))):
    path.with_suffix("").mkdir(parents=True, exist_ok=True)
    document = {"annotations": []}
    for image, (ids, segments) in enumerate(side):
        (path.with_suffix("") / f"{image}.png").write_bytes(encode(ids))
        document["annotations"].append({"image_id": image, "file_name": f"{image}.png", "segments_info": segments})
    if categories:
        sizes = [dict(zip(("height", "width"), ids.shape, strict=True)) for ids, _ in side]
        images = [{"id": image, "file_name": f"{image}.jpg", **size} for image, size in enumerate(sizes)]
        document |= {"images": images, "categories": categories}
    path.write_text(json.dumps(document))
    return path


def write_scene(folder, truth, predictions, categories=CATEGORIES):
    return write_side(folder / "gt.json", truth, categories), write_side(folder / "pred.json", predictions)


def tallies(truth, predictions):
    by_class = defaultdict(Counter)
    for (ours, objects), (theirs, found) in zip(truth, predictions, strict=True):
        crowds = {own["category_id"]: own["id"] for own in objects if own["iscrowd"]}
        objects, hit = [own for own in objects if not own["iscrowd"]], set()
        for segment in found:
            label, mask, ious = segment["category_id"], theirs == segment["id"], {}
            for own in (own for own in objects if own["category_id"] == label):
                shared = (mask & (ours == own["id"])).sum()
                ious[own["id"]] = shared / ((mask & (ours != 0)).sum() + own["area"] - shared)
            hits = {id: iou for id, iou in ious.items() if iou > 0.5}
            hit |= hits.keys()
            is_false = not hits and np.isin(ours[mask], [0, crowds.get(label, 0)]).mean() <= 0.5
            by_class[label].update(tp=len(hits), iou=sum(hits.values()), fp=int(is_false))
        for own in objects:
            by_class[own["category_id"]].update(fn=int(own["id"] not in hit))
    return by_class


def figures(truth, predictions, categories=CATEGORIES):
    """By their paths, with NaN where there is none."""
    by_class, found = tallies(truth, predictions), {}
    for category in categories:
        own = by_class[category["id"]]
        weight = own["tp"] + own["fp"] / 2 + own["fn"] / 2 or np.nan
        ratios = {
            "pq": own["iou"] / weight,
            "sq": own["iou"] / max(own["tp"], 1) + 0 * weight,
            "rq": own["tp"] / weight,
        }
        counts = {name: own[name] for name in ("tp", "fp", "fn")}
        found |= {f"classes.{category['name']}.{name}": value for name, value in (ratios | counts).items()}
    for group, kinds in (("", (0, 1)), ("things.", (1,)), ("stuff.", (0,))):
        for name in ("pq", "sq", "rq"):
            values = [found[f"classes.{own['name']}.{name}"] for own in categories if own["isthing"] in kinds]
            found[group + name] = np.nanmean(values) if np.isfinite(values).any() else np.nan
    return found

"""Writes a seeded workload of panoptic segments: two JSON files and their PNGs, saved with Pillow's defaults.

Usage: python benchmarks/panoptic.py FOLDER SEED IMAGES
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

THINGS, STUFF = 80, 53
SIZES = [(640, 480)] * 5 + [(640, 427), (480, 640), (640, 512), (612, 612)]


def _wavy(rng, points, roughness):
    """A closed curve about 0, with lobes and a ragged edge."""
    waves = np.arange(1, points // 2 + 2)
    return np.fft.irfft(rng.normal(size=(len(waves), 2)) @ [1, 1j] * waves**-1.25, points) * points * roughness


def _scene(rng, width, height):
    """Bands of stuff and then things, from the back to the front, each as a class, an outline and whether a crowd."""
    bands, shapes = rng.integers(2, 7), []
    levels = [-height, *np.sort(rng.uniform(0.1, 0.9, bands - 1)) * height]
    for label, level in zip(THINGS + 1 + rng.choice(STUFF, bands, replace=False), levels, strict=True):
        x = np.linspace(-20, width + 20, 100)
        edge = np.column_stack([x, level + rng.normal(0, 0.15) * (x - width / 2) + _wavy(rng, 100, 6)])
        shapes.append((label, np.vstack([edge, [[width + 20, 2 * height], [-20, 2 * height]]]), False))
    for radius in np.sort(np.exp(rng.uniform(2.2, 5, rng.geometric(1 / 7.5))))[::-1]:
        turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        ring = np.column_stack([np.cos(turn), np.sin(turn)]) * (radius * np.exp(_wavy(rng, 64, 0.07)))[:, None]
        label = 1 if rng.random() < 0.3 else rng.integers(1, THINGS + 1)
        ring = ring * rng.uniform(0.6, 1.3, 2) + rng.random(2) * [width, height]
        # One crowd at most, as vernier has a rule of its own for several.
        shapes.append((label, ring, rng.random() < 0.02 and not any(is_crowd for *_, is_crowd in shapes)))
    return shapes


def _predicted(rng, shapes):
    for label, outline, _ in shapes:
        if rng.random() > 0.08:
            noise = [_wavy(rng, len(outline), 0.8) + rng.normal(0, 3) for _ in "xy"]
            is_misnamed = label <= THINGS and rng.random() < 0.1
            yield (
                (rng.integers(1, THINGS + 1) if is_misnamed else label),
                outline + list(zip(*noise, strict=True)),
                False,
            )


def _annotation(rng, folder, image, size, shapes, *, is_truth):
    canvas = Image.new("P", size)
    for place, (_, outline, _) in enumerate(shapes := list(shapes)[:255], 1):
        # People leave some pixels between segments unlabelled.
        rim = 0 if is_truth and rng.random() < 0.25 else None
        ImageDraw.Draw(canvas).polygon(outline.ravel().tolist(), place, rim, width=2)
    ids, areas = [0, *(1 + rng.choice(2**24 - 1, len(shapes), replace=False)).tolist()], canvas.histogram()
    canvas.putpalette(np.array(ids, "<u4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
    canvas.convert("RGB").save(folder / f"{image:012}.png")
    segments = []
    for place, (label, _, is_crowd) in enumerate(shapes, 1):
        if areas[place]:
            segments.append({"id": ids[place], "category_id": int(label)})
            if is_truth:
                x, y, right, bottom = canvas.point([own == place for own in range(256)]).getbbox()
                segments[-1] |= {"iscrowd": int(is_crowd), "bbox": [x, y, right - x, bottom - y], "area": areas[place]}
    return {"segments_info": segments, "file_name": f"{image:012}.png", "image_id": image}


def write(folder, seed, count):
    rng, images, sides = np.random.default_rng(seed), [], {"gt": [], "pred": []}
    for side in sides:
        (folder / side).mkdir(parents=True, exist_ok=True)
    for image in range(1, count + 1):
        size = SIZES[rng.integers(len(SIZES))]
        shapes = _scene(rng, *size)
        images.append({"id": image, "file_name": f"{image:012}.jpg", "width": size[0], "height": size[1]})
        for side, own in (("gt", shapes), ("pred", _predicted(rng, shapes))):
            sides[side].append(_annotation(rng, folder / side, image, size, own, is_truth=side == "gt"))
    labels = range(1, THINGS + STUFF + 1)
    categories = [{"id": label, "name": f"class {label}", "isthing": int(label <= THINGS)} for label in labels]
    (folder / "gt.json").write_text(
        json.dumps({"images": images, "annotations": sides["gt"], "categories": categories})
    )
    (folder / "pred.json").write_text(json.dumps({"annotations": sides["pred"]}))


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))

"""Writes a photo of coloured noise for each image of a COCO truth."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

GRAIN = 5

if __name__ == "__main__":
    truth, folder = map(Path, sys.argv[1:])
    draft, rng = folder.with_suffix(".draft"), np.random.default_rng(0)
    draft.mkdir(exist_ok=True)
    for image in json.loads(truth.read_bytes())["images"]:
        size = image["width"], image["height"]
        noise = rng.integers(64, 192, (size[1] // GRAIN, size[0] // GRAIN, 3), np.uint8)
        Image.fromarray(noise).resize(size, Image.Resampling.BILINEAR).save(draft / image["file_name"], quality=60)
    draft.rename(folder)

"""Times one reader. With a count in place of its name, writes so many images in every layout of the tests' scene."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import detect_eval as de

OBJECTS_AN_IMAGE = 8


def write_layouts(images, folder):
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    from scene import CLASSES, Rows, Thing, layouts

    rng = np.random.default_rng(0)

    def thing(name):
        x, y, width, height = rng.integers(2, 50, 4).tolist()
        return Thing(name, CLASSES[x % 2], round(rng.random(), 4), x + 0.5, y, x + width, y + height)

    names = [f"photo{number}" for number in range(images)]
    scene = {name: [thing(name) for _ in range(OBJECTS_AN_IMAGE)] for name in names}
    for layout, (_, files) in layouts(scene).items():
        for name, content in files.items():
            path = folder / layout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content.text() if isinstance(content, Rows) else content, "utf-8")


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    if name.isdecimal():
        write_layouts(int(name), folder)
    else:
        for path in (folder / name).rglob("*"):
            if path.is_file():
                path.read_bytes()  # so that the disk is not timed
        load, start = de.load, time.perf_counter()
        objects = len(load(folder / name, box_format="xyxy" if name == "text" else None))
        print(json.dumps({"total": time.perf_counter() - start, "objects": objects}))

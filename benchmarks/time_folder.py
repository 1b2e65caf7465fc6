"""Times the loading of one folder, or its floor. Also writes a workload as such folders.

Usage: python benchmarks/time_folder.py detect-eval|bytes|xml|json FOLDER
       python benchmarks/time_folder.py write WORKLOAD FOLDER
"""

import io
import json
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

import detect_eval as de

from harness import OURS, RUNS_IN_A_PROCESS

FLOORS = {"bytes": Path.read_bytes, "xml": ElementTree.parse, "json": lambda path: json.loads(path.read_bytes())}
VOC = """<annotation>
\t<folder>images</folder>
\t<filename>{file_name}</filename>
\t<source>\n\t\t<database>Unknown</database>\n\t</source>
\t<size>\n\t\t<width>{width}</width>\n\t\t<height>{height}</height>\n\t\t<depth>3</depth>\n\t</size>
\t<segmented>0</segmented>
{objects}</annotation>
"""
VOC_OBJECT = """\t<object>
\t\t<name>{}</name>\n\t\t<pose>Unspecified</pose>\n\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>
\t\t<bndbox>\n\t\t\t<xmin>{}</xmin>\n\t\t\t<ymin>{}</ymin>\n\t\t\t<xmax>{}</xmax>\n\t\t\t<ymax>{}</ymax>\n\t\t</bndbox>
\t</object>
"""


def yolo(image, records):
    """As Ultralytics writes them."""

    def row(record):
        (x, y, width, height), across, down = record["bbox"], image["width"], image["height"]
        box = (x + width / 2) / across, (y + height / 2) / down, width / across, height / down
        numbers = (record["category_id"] - 1, *box, *[record.get("score")] * ("score" in record))
        return " ".join(f"{number:g}" for number in numbers) + "\n"

    return "".join(map(row, records))


def voc(image, records):
    def element(record):
        x, y, width, height = record["bbox"]
        return VOC_OBJECT.format(f"class{record['category_id']}", *map(round, (x, y, x + width, y + height)))

    return VOC.format(**image, objects="".join(map(element, records)))


def labelme(image, records):
    def shape(record):
        x, y, width, height = record["bbox"]
        drawn = {"points": [[x, y], [x + width, y + height]], "shape_type": "rectangle"}
        if record["id"] % 2:
            drawn = {"points": points(record), "shape_type": "polygon"}
        return {"label": f"class{record['category_id']}", **drawn, "group_id": None, "description": "", "flags": {}}

    sizes = {"imageHeight": image["height"], "imageWidth": image["width"]}
    shapes = list(map(shape, records))
    return json.dumps({"version": "5.5.0", "flags": {}, "shapes": shapes, "imagePath": image["file_name"], **sizes})


def points(record):
    (ring,) = record["segmentation"]
    return list(zip(ring[::2], ring[1::2], strict=True))


def write(workload, folder):
    """Crowds are objects like any other, as only COCO can mark them."""
    truth, predictions = (json.loads((workload / name).read_bytes()) for name in ("gt.json", "pred.json"))
    layouts = [
        *((name, ".txt", yolo, truth["annotations"]) for name in ("yolo", "data-set/labels/val")),
        ("yolo-scored", ".txt", yolo, predictions),
        ("voc", ".xml", voc, truth["annotations"]),
        ("labelme", ".json", labelme, truth["annotations"]),
    ]
    for name, suffix, text, records in layouts:
        by_image = {image["id"]: [] for image in truth["images"]}
        for record in records:
            by_image[record["image_id"]].append(record)
        (folder / name).mkdir(parents=True, exist_ok=True)
        for image in truth["images"]:
            (folder / name / image["file_name"]).with_suffix(suffix).write_text(text(image, by_image[image["id"]]))

    photo, photos = io.BytesIO(), folder / "data-set/images/val"
    Image.new("RGB", (truth["images"][0]["width"], truth["images"][0]["height"])).save(photo, "JPEG")
    photos.mkdir(parents=True, exist_ok=True)
    for image in truth["images"]:
        (photos / image["file_name"]).write_bytes(photo.getvalue())
    names = [category["name"] for category in truth["categories"]]
    (folder / "data-set/data.yaml").write_text(f"val: images/val\nnames: {names}\n")


def timed(work):
    """The best of a few runs, the first of which also imports what it needs."""
    times = []
    for _ in range(RUNS_IN_A_PROCESS):
        start = time.perf_counter()
        done = work()
        times.append(time.perf_counter() - start)
    return {"total": min(times), "count": done}


if __name__ == "__main__":
    name, *folders = sys.argv[1], *map(Path, sys.argv[2:])
    if name == "write":
        write(*folders)
    elif name == OURS:
        print(json.dumps(timed(lambda: len(de.load(*folders)))))
    else:
        paths = sorted(folders[0].iterdir())
        print(json.dumps(timed(lambda: sum(FLOORS[name](path) is not None for path in paths))))

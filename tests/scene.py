"""One scene in every format, written by hand from each format's description.

The first image, of 200x100, has a cat at (10, 20, 50, 60) and a dog at (100, 12.5, 150, 87.5). The second has a dog at
(20, 10, 120, 60). As predictions the three score 0.9, 0.8 and 0.7.
"""

import io
import json
from typing import NamedTuple

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 200, 100
NAMES = ("café 1", "b")
CLASSES = ("cat", "dog")


class Thing(NamedTuple):
    image: str
    label: str
    score: float
    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def xyxy(self):
        return [self.x1, self.y1, self.x2, self.y2]

    @property
    def xywh(self):
        return [self.x1, self.y1, self.x2 - self.x1, self.y2 - self.y1]

    @property
    def quad(self):
        return [self.x1, self.y1, self.x2, self.y1, self.x2, self.y2, self.x1, self.y2]

    @property
    def centred(self):
        x, y, width, height = self.xywh
        return [x + width / 2, y + height / 2, width, height]

    @property
    def index(self):
        return CLASSES.index(self.label)


THINGS = [
    Thing(NAMES[0], "cat", 0.9, 10, 20, 50, 60),
    Thing(NAMES[0], "dog", 0.8, 100, 12.5, 150, 87.5),
    Thing(NAMES[1], "dog", 0.7, 20, 10, 120, 60),
]


def shares(numbers):
    return [number / (WIDTH, HEIGHT)[place % 2] for place, number in enumerate(numbers)]


def pairs(numbers):
    return [numbers[place : place + 2] for place in range(0, len(numbers), 2)]


def png(pixels):
    data = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(data, "PNG")
    return data.getvalue()


class Rows(NamedTuple):
    """A text file as cells, so that a test can choose how it is saved."""

    rows: list
    separator: str = " "
    header: list | None = None

    def text(self, separator=None, number=str, header=str):
        def cell(value):
            text = str(value) if isinstance(value, str | int) else number(value)
            needs_quotes = self.separator == "," and ('"' in text or (separator or ",") in text)
            return '"{}"'.format(text.replace('"', '""')) if needs_quotes else text

        lines = [list(map(header, self.header))] * bool(self.header) if self.header else []
        return "".join((separator or self.separator).join(map(cell, row)) + "\n" for row in lines + self.rows)


def things_in(scene):
    """A scene has the things of each image, by its name."""
    return [thing for things in scene.values() for thing in things]


def by_image(scene, row, name="{}.txt", **options):
    return {name.format(image): Rows(list(map(row, things)), **options) for image, things in scene.items()}


def by_class(scene, name, shape):
    rows = {label: [[t.image, t.score, *shape(t)] for t in things_in(scene) if t.label == label] for label in CLASSES}
    return {name.format(label): Rows(found) for label, found in rows.items()}


def blocks(scene, row, suffix=""):
    return [line for name, found in scene.items() for line in ([f"x/{name}{suffix}"], [len(found)], *map(row, found))]


def as_json(value):
    return json.dumps(value, ensure_ascii=False, indent=1)


def _coco(scene):
    ids = {name: n for n, name in enumerate(scene)}
    return {
        "images": [{"id": n, "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT} for name, n in ids.items()],
        "categories": [{"id": n, "name": name} for n, name in enumerate(CLASSES)],
        "annotations": [{"image_id": ids[t.image], "category_id": t.index, "bbox": t.xywh} for t in things_in(scene)],
    }


def _voc(name, things):
    objects = "".join(
        f"<object>\n<name>{t.label}</name>\n<bndbox><xmin>{t.x1}</xmin><ymin>{t.y1}</ymin><xmax>{t.x2}</xmax>"
        f"<ymax>{t.y2}</ymax></bndbox>\n</object>\n"
        for t in things
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>{name}.jpg</filename>\n{size}\n{objects}</annotation>\n"


def _xml_images(scene, image, box):
    return "".join(image.format(name) + "".join(map(box, things)) + "</image>\n" for name, things in scene.items())


def _via_shape(thing):
    return {"name": "rect", **dict(zip(("x", "y", "width", "height"), thing.xywh, strict=True))}


def _labelme(name, things):
    shapes = [{"label": t.label, "points": pairs(t.xyxy), "shape_type": "rectangle", "group_id": None} for t in things]
    return {
        "shapes": shapes,
        "imagePath": f"..\\{name}.jpg",
        "imageData": None,
        "imageWidth": WIDTH,
        "imageHeight": HEIGHT,
    }


def studio_result(value, kind="rectanglelabels", label="cat", **fields):
    value = value | {kind: [label]} if kind.endswith("labels") else value
    return {"type": kind, "original_width": WIDTH, "original_height": HEIGHT, "value": value, **fields}


def _studio(name, things):
    def result(thing):
        percent = [100 * share for share in shares(thing.xywh)]
        return studio_result(dict(zip(("x", "y", "width", "height"), percent, strict=True)), label=thing.label)

    versions = [{"result": list(map(result, things))}]
    return {"data": {"image": f"{name}.jpg"}, "annotations": versions, "predictions": versions}


def _geojson(name, things):
    features = [
        {
            "type": "Feature",
            "properties": {"class": t.label},
            "geometry": {"type": "Polygon", "coordinates": [pairs(t.quad + t.quad[:2])]},
        }
        for t in things
    ]
    return {"type": "FeatureCollection", "features": features}


_NAMES_FILE = {"data.yaml": "names: [cat, dog]\n"}
_VIA_HEADER = "filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes"


def layouts(scene):
    """The format's name and the files of each. A single file is given by itself, and several as their folder."""
    return {
        "native": (
            "native",
            {
                "a.jsonl": "\n".join(
                    as_json({"image": f"{name}.jpg", "objects": [{"xyxy": t.xyxy, "label": t.label} for t in things]})
                    for name, things in scene.items()
                )
            },
        ),
        "coco": ("coco", {"a.json": as_json(_coco(scene))}),
        "voc": ("voc", {f"{name}.xml": _voc(name, things) for name, things in scene.items()}),
        "voc results": ("voc", by_class(scene, "comp4_det_test_{}.txt", lambda t: t.xyxy)),
        "yolo": ("yolo", by_image(scene, lambda t: [t.index, *shares(t.centred)]) | _NAMES_FILE),
        "yolo scored": (
            "yolo",
            by_image(scene, lambda t: [t.index, *shares(t.centred), t.score]) | {"classes.txt": "cat\ndog\n"},
        ),
        "yolo quads": (
            "yolo",
            by_image(scene, lambda t: [t.index, *shares(t.quad), t.score], "labels/{}.txt") | _NAMES_FILE,
        ),
        "text": ("text", by_image(scene, lambda t: [t.label, t.score, *t.xyxy])),
        "csv": (
            "csv",
            {
                "a.csv": Rows(
                    [[f"{t.image}.jpg", WIDTH, HEIGHT, t.label, *t.xyxy] for t in things_in(scene)],
                    ",",
                    ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"],
                )
            },
        ),
        "supervision scored": (
            "supervision",
            {
                "a.json": json.dumps(
                    [
                        dict(zip(("x_min", "y_min", "x_max", "y_max"), t.xyxy, strict=True))
                        | {"class_id": t.index, "confidence": t.score, "tracker_id": "", "class_name": t.label}
                        | {"path": f"/content/{t.image}.jpg"}
                        for t in things_in(scene)
                    ]
                )
            },
        ),
        "retinanet": (
            "csv",
            {"a.csv": Rows([[f"C:\\data\\{t.image}.jpg", *t.xyxy, t.label] for t in things_in(scene)], ",")},
        ),
        "open images": (
            "csv",
            {
                "a.csv": Rows(
                    [
                        [t.image, t.label, 1, t.x1 / WIDTH, t.x2 / WIDTH, t.y1 / HEIGHT, t.y2 / HEIGHT, 0]
                        for t in things_in(scene)
                    ],
                    ",",
                    ["ImageID", "LabelName", "Confidence", "XMin", "XMax", "YMin", "YMax", "IsGroupOf"],
                )
            },
        ),
        "labelme": ("labelme", {f"{name}.json": as_json(_labelme(name, things)) for name, things in scene.items()}),
        "via": (
            "via",
            {
                "a.json": as_json(
                    {
                        name: {
                            "filename": f"{name}.jpg",
                            "regions": [
                                {"shape_attributes": _via_shape(t), "region_attributes": {"pet": t.label}}
                                for t in things
                            ],
                        }
                        for name, things in scene.items()
                    }
                )
            },
        ),
        "via csv": (
            "via",
            {
                "a.csv": Rows(
                    [
                        [f"{t.image}.jpg", 9, "{}", 1, 0, json.dumps(_via_shape(t)), json.dumps({"pet": t.label})]
                        for t in things_in(scene)
                    ],
                    ",",
                    _VIA_HEADER.split(","),
                )
            },
        ),
        "cvat": (
            "cvat",
            {
                "a.xml": "<annotations>\n<version>1.1</version>\n"
                + _xml_images(
                    scene,
                    f'<image name="{{}}.jpg" width="{WIDTH}" height="{HEIGHT}">\n',
                    lambda t: f'<box label="{t.label}" xtl="{t.x1}" ytl="{t.y1}" xbr="{t.x2}" ybr="{t.y2}"/>\n',
                )
                + "</annotations>\n"
            },
        ),
        "label studio": ("label-studio", {"a.json": as_json(list(map(_studio, scene, scene.values())))}),
        "geojson": ("geojson", {f"{name}.geojson": as_json(_geojson(name, things)) for name, things in scene.items()}),
        "dlib": (
            "dlib",
            {
                "a.xml": "<dataset><images>\n"
                + _xml_images(
                    scene,
                    "<image file='{}.jpg'>\n",
                    lambda t: (
                        "<box left='{}' top='{}' width='{}' height='{}'>".format(*t.xywh)
                        + f"<label>{t.label}</label></box>\n"
                    ),
                )
                + "</images></dataset>\n"
            },
        ),
        "opencv": (
            "opencv",
            {
                "info.dat": Rows(
                    [[f"img\\{name}.jpg", len(ts), *(n for t in ts for n in t.xywh)] for name, ts in scene.items()]
                )
            },
        ),
        "dota": ("dota", by_image(scene, lambda t: [*t.quad, t.label, 0])),
        "dota results": ("dota", by_class(scene, "Task1_{}.txt", lambda t: t.quad)),
        "icdar": ("icdar", by_image(scene, lambda t: [*t.quad, t.label.upper()], "gt_{}.txt", separator=",")),
        "icdar results": ("icdar", by_image(scene, lambda t: [*t.quad, t.score], "res_{}.txt", separator=",")),
        "icdar 2013": ("icdar", by_image(scene, lambda t: [*t.xyxy, f'"{t.label.upper()}"'], "gt_{}.txt")),
        "icdar mlt": (
            "icdar",
            by_image(scene, lambda t: [*t.quad, "Latin", t.label.upper()], "gt_{}.txt", separator=","),
        ),
        "kitti": (
            "kitti",
            by_image(scene, lambda t: [t.label, 0.0, 0, -1.5, *t.xyxy, 1.5, 1.6, 4.0, -5.0, 1.7, 20.0, -1.5]),
        ),
        "fddb results": ("fddb", {"a.txt": Rows(blocks(scene, lambda t: [*t.xywh, t.score]))}),
        "wider": ("wider", {"a.txt": Rows(blocks(scene, lambda t: [*t.xywh, 0, 0, 0, 0, 0, 0], ".jpg"))}),
        "wider results": (
            "wider",
            {
                f"x/{name}.txt": Rows([[name], [len(ts)], *([*t.xywh, t.score] for t in ts)])
                for name, ts in scene.items()
            },
        ),
    }


LAYOUTS = layouts({name: [thing for thing in THINGS if thing.image == name] for name in NAMES})

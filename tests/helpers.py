"""Small builders and generators that the tests share."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.cli.main import commands
from detect_eval.errors import as_flags

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures"
SHARED = ROOT.parent / "shared"
# For a short program that compiles, much of whose time would go to finding cycles and to Numba's import of SciPy.
QUICK_START = "import atexit, gc, sys; gc.disable(); atexit.register(gc.freeze); sys.modules['scipy'] = None"
# As on a platform that the package has no code for.
UNSHIPPED = "import detect_eval.kernels.compiled.cache as stored; stored.SHIPPED /= 'none'"


def box(x1=0, y1=0, x2=10, y2=10, **fields):
    return {"xyxy": [x1, y1, x2, y2], **fields}


def strip(left, right, **fields):
    """A box of height 1, so that IoUs can be worked out on a line."""
    return box(left, 0, right, 1, **fields)


def native(side):
    """The lines of a native file, from a dict of each image's objects. Anything else is left as it is."""
    return [{"image": name, "objects": found} for name, found in side.items()] if isinstance(side, dict) else side


def qr(left, right, **fields):
    return strip(left, right, label="qr", **fields)


def ean(left, right, **fields):
    return strip(left, right, label="ean", **fields)


# The IoUs are 1, 0.8 and 0.6, the last ean is missed, and c.jpg has a false alarm: sweep.f1_auc is 2 * 2.4 / 8.
TRUTH = {"a.jpg": [qr(0, 100), ean(200, 300)], "b.jpg": [qr(0, 100), ean(200, 300)], "c.jpg": []}
FOUND = {"a.jpg": [qr(0, 100), ean(200, 280)], "b.jpg": [qr(0, 60)], "c.jpg": [qr(0, 100)]}


def failed(report):
    return [check["figure"] for check in report["checks"] if check["status"] == "failed"]


def public_data(name):
    folder = SHARED / "data" / name
    if not folder.is_dir():
        pytest.skip("the public data is not beside this checkout")
    return folder


def counts(result):
    return result.tp, result.fp, result.fn


def figures(result):
    """All of the JSON that does not name the inputs."""
    report = result.to_dict()
    inputs = {side: report["inputs"][side]["objects"] for side in ("gt", "pred")}
    return report | {"inputs": inputs, "warnings": len(report["warnings"])}


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def overwrite(path, data):
    """As ``write_bytes``, which first empties the file, whereupon ext4 makes it wait for the disk."""
    with path.open("r+b" if path.is_file() else "wb") as file:
        file.write(data)
        file.truncate()


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result.warnings)


def refusal(function, *arguments, **options):
    """The message as the command words it. In Python it must name no flag."""
    with pytest.raises(de.InputError) as raised:
        function(*arguments, **options)
    in_python = str(raised.value).partition("detect-eval ")[0]  # a whole command keeps its flags
    assert not re.search(r"\0|(?<![\w'-])--[a-z]", in_python), in_python
    return as_flags(raised.value.message)


def says(message, *words):
    return [word for word in words if word not in message] == []


def read_as(result, side):
    return "; ".join(result.inputs[side]["read_as"])


def added(truth, predictions, **options):
    run = de.Evaluator(**options)
    run.add("a.jpg", truth, predictions)
    return run


def taken(value, box_format=None):
    return added(None, value, box_format=box_format).predictions


def ious(truth, predictions, **options):
    """Each prediction's matched IoU, in the order given."""
    matches = added(truth, predictions, **options).result().matches.predictions
    return matches["iou"][np.argsort(matches["position"])].tolist()


def rotated(x, y, width, height, angle):
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, height / 2]
    cos, sin = math.cos(angle), math.sin(angle)
    return corners @ np.array([[cos, sin], [-sin, cos]]) + [x, y]


def coco_truth(annotations=None, images=None, categories=None):
    return {
        "images": images or [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}],
        "categories": categories or [{"id": 1, "name": "bolt"}, {"id": 2, "name": "nut"}],
        "annotations": [coco_record()] if annotations is None else annotations,
    }


def coco_record(**fields):
    return {"image_id": 1, "category_id": 1, "bbox": [0, 0, 10, 10], **fields}


def run(*arguments):
    done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert not re.search(r"(\0|\\x00|\\u0000)[\w-]+\1", done.output), "an option was not spelled"
    return done


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


@st.composite
def scenes(draw, *, polygons=False, regions=True):
    """Truth and predictions. Boxes lie on a small grid, so ties and IoUs exactly at a threshold are common."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    labels = draw(st.sampled_from([["a"], ["a", "b"]]))
    sized = draw(st.booleans())

    def shape():
        if polygons and rng.random() < 0.7:
            # Points in no order: convex, concave and self-crossing rings alike.
            return {"points": rng.uniform(0, 8, (rng.integers(3, 7), 2)).tolist()}
        x, y, width, height = (*rng.integers(0, 4, 2).tolist(), *rng.integers(1, 5, 2).tolist())
        return {"xywh": [x, y, width, height]} if rng.random() < 0.5 else box(x, y, x + width, y + height)

    def labelled():
        return shape() | {"label": str(rng.choice(labels))}

    def flags():
        return {str(rng.choice(["ignore", "crowd"])): True} if regions and rng.random() < 0.2 else {}

    truth, predictions = [], []
    for name in rng.permutation(30)[: draw(st.integers(1, 12))]:
        # Powers of two, by which division is exact.
        size = {"width": int(rng.choice([8, 16])), "height": int(rng.choice([8, 16]))} if sized else {}
        objects = [labelled() | flags() for _ in range(rng.integers(0, 5))]
        found = [labelled() | {"score": int(rng.integers(-1, 2))} for _ in range(rng.integers(0, 6))]
        truth.append({"image": f"{name}.jpg", **size, "objects": objects})
        predictions.append({"image": f"{name}.jpg", "objects": found})
    return truth, predictions


TAUS = st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.75, 1])
# For scenes.
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "iou": st.sampled_from([0.1, 0.75]),
        "strict": st.just(True),
        "match": st.sampled_from(["score", "optimal"]),
        "min_score": st.just(0),
        "class_agnostic": st.just(True),
        "class_map": st.just({"a": "b"}),
        "geometry": st.just("box"),
        "max_dets": st.just(2),
    },
)

"""torchmetrics itself, on pycocotools and on the stand-in. Each runs in a process of its own, from this file."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

KINDS = {"bbox": ("bbox",), "segm": ("segm",), "both": ("bbox", "segm")}
FULL = {"class_metrics": True, "extended_summary": True}
# The scene, and the options of the metric.
CASES = {
    "defaults": ("mixed", {}),
    "per class": ("mixed", FULL),
    "thresholds": ("mixed", FULL | {"iou_thresholds": [0.3, 0.5, 0.62, 0.75], "rec_thresholds": [0, 0.2, 0.6, 1]}),
    "caps": ("mixed", FULL | {"max_detection_thresholds": [2, 100, 300]}),
    "micro": ("mixed", FULL | {"average": "micro"}),
    "no predictions": ("blind", FULL),
    "no objects": ("background", FULL),
    "nothing at all": ("empty", FULL),
}
LOW_CAPS = "mixed", FULL | {"max_detection_thresholds": [1, 2, 4]}
SIDE = 160


def images_of(scene):
    """All three sizes, crowds, stated areas, tied scores, and in the mixed scene images with either side empty."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((SIDE, SIDE)) + 0.5

    def shapes(boxes):
        x1, y1, x2, y2 = boxes.T[:, :, None, None]
        masks = ((2 * columns - x1 - x2) / (x2 - x1)) ** 2 + ((2 * rows - y1 - y2) / (y2 - y1)) ** 2 <= 1
        return {"boxes": boxes.astype(np.float32), "masks": masks}

    for image in range(12):
        sides = np.exp(rng.uniform(np.log(12), np.log(140), (6, 1))) * rng.uniform(0.9, 1.1, (6, 2))
        corners = rng.uniform(0, SIDE - sides)
        boxes, labels = np.hstack([corners, corners + sides]), rng.choice([0, 3, 7], 6)
        truth = shapes(boxes) | {"labels": labels, "iscrowd": (rng.random(6) < 0.15).astype(int)}
        truth["area"] = rng.choice([0.0, 0.0, 32**2], 6)
        near = rng.integers(0, 6, 15)
        found = shapes(boxes[near] + rng.uniform(-0.2, 0.2, (15, 4)) * np.tile(sides[near], 2))
        found |= {"labels": np.where(rng.random(15) < 0.8, labels[near], 9), "scores": rng.random(15).round(1)}
        no_results = scene in ("blind", "empty") or image % 6 in (0, 2)
        no_objects = scene in ("background", "empty") or image % 6 in (0, 4)
        yield [
            {field: values[:0] if is_empty else values for field, values in side.items()}
            for side, is_empty in ((found, no_results), (truth, no_objects))
        ]


def measure(backend, path):
    """Writes the figures of every case, and the packages whose code gave them."""
    import importlib.util

    was_installed = importlib.util.find_spec("pycocotools") is not None
    if backend == "stand-in":
        from detect_eval.integrations.pycocotools import install

        install()

    import torch
    from torchmetrics.detection import MeanAveragePrecision

    torch.set_num_threads(1)
    called = set()

    def watch(frame, event, _):
        caller = frame.f_back.f_globals.get("__name__", "") if event == "call" and frame.f_back else ""
        if caller.startswith("torchmetrics") and "pycocotools" in frame.f_globals.get("__name__", ""):
            called.add((frame.f_globals["__name__"].partition(".")[0], frame.f_code.co_name))

    def as_arrays(value):
        if isinstance(value, dict):
            return {key: as_arrays(item) for key, item in value.items()}
        return value.numpy() if torch.is_tensor(value) else value

    def figures(kind, scene, options):
        metric = MeanAveragePrecision(iou_type=KINDS[kind], backend="pycocotools", **options)
        for sides in images_of(scene):
            metric.update(*([{field: torch.from_numpy(each) for field, each in side.items()}] for side in sides))
        return as_arrays(metric.compute())

    cases = CASES | {"low caps": LOW_CAPS}
    answers = {(kind, name): figures(kind, *case) for kind in KINDS for name, case in cases.items()}
    sys.setprofile(watch)
    figures("both", *CASES["defaults"])
    sys.setprofile(None)
    loaded = {module.__name__ for name, module in sys.modules.items() if name.startswith("pycocotools")}
    Path(path).write_bytes(pickle.dumps(answers | {"called": called, "loaded": loaded, "installed": was_installed}))


if __name__ == "__main__":
    sys.exit(measure(*sys.argv[1:]))

# Not at the top: the processes above must not import the real pycocotools, and reference does.
from helpers import python  # noqa: E402
from reference import assert_equal, python_without_pycocotools  # noqa: E402


def answers_of(backend, folder, *, absent=False):
    arguments = __file__, backend, folder / "answers.pickle"
    done = python_without_pycocotools(folder, *arguments) if absent else python(*arguments)
    assert done.returncode == 0, done.stderr
    answers = pickle.loads(arguments[-1].read_bytes())
    assert answers["installed"] != absent
    return answers


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return answers_of("original", tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module", params=["beside pycocotools", "without pycocotools"])
def ours(request, tmp_path_factory):
    return answers_of("stand-in", tmp_path_factory.mktemp("stand-in"), absent=request.param.startswith("without"))


def test_torchmetrics_called_the_one_and_never_the_other(ours, theirs):
    steps = {"encode", "area", "createIndex", "evaluate", "accumulate", "summarize"}
    for answers, package in ((ours, "detect_eval"), (theirs, "pycocotools")):
        assert answers["called"] >= {(package, step) for step in steps}
        assert {name for name, _ in answers["called"]} == {package}
        assert {name.partition(".")[0] for name in answers["loaded"]} == {package}


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_the_scene_leaves_no_figure_trivial(theirs, kind):
    figures = {name: value for name, value in theirs[kind, "defaults"].items() if "class" not in name}
    assert len(figures) == 12
    assert all(0 < value < 1 for value in figures.values()), figures


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", KINDS)
def test_torchmetrics_gives_the_same_figures(ours, theirs, kind, case):
    assert_equal(ours[kind, case], theirs[kind, case])


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_cap_of_100_only_the_missing_map_differs(ours, theirs, kind):
    figures, expected = dict(ours[kind, "low caps"]), dict(theirs[kind, "low caps"])
    for prefix in ("bbox_", "segm_") if kind == "both" else ("",):
        precision = np.ma.masked_equal(expected[f"{prefix}precision"][..., 0, -1], -1)
        means = {"map": precision.mean(), "map_per_class": precision.mean(axis=(0, 1)).filled(-1)}
        for name, mean in means.items():
            assert (expected.pop(prefix + name) == -1).all()
            assert figures.pop(prefix + name) == pytest.approx(mean, rel=1e-6)
    assert_equal(figures, expected)

"""The first command after ``pip install``, with an empty home and cache, which is how a CI runner starts."""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import HERE, OURS, RUST_PEERS, agreeing, measure, row


class Install:
    """A wheel of this checkout, and an environment that has its dependencies."""

    def __init__(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        measure([sys.executable, "-m", "venv", folder])
        self._scripts, self._pip = folder / "bin", [folder / "bin" / "python", "-m", "pip", "--quiet"]
        measure([*self._pip, "wheel", "--no-deps", "--wheel-dir", folder, HERE.parent])
        (self._wheel,) = folder.glob("*.whl")
        measure([*self._pip, "install", self._wheel])

    def first_and_second(self, workload, *flags):
        measure([*self._pip, "install", "--no-deps", "--force-reinstall", self._wheel])
        command = [self._scripts / "detect-eval", "eval", workload / "gt.json", workload / "pred.json", *flags]
        with tempfile.TemporaryDirectory() as home:
            empty = {"HOME": home, "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": str(Path(home, "numba")), "PYTHONPATH": ""}
            return measure(command, **empty), measure(command, **empty)


def first_runs(bench):
    install, runs = Install(bench.folder / "installed"), {name: [] for name in (OURS, *RUST_PEERS)}
    for _ in range(bench.rounds):
        runs[OURS].append(install.first_and_second(bench.workload("coco"), "--metrics", "coco", "--json", "-")[0])
        for name in RUST_PEERS:
            runs[name].append(measure(bench.evaluator(name, "coco", runs=1)))
    yield row("First command after `pip install`, `coco`", agreeing(runs), "wall", faster=1.5)
    yield row("Peak memory of that", runs, "peak", at_most=1)
    for workload, title in (("masks-100", "100 images of masks"), ("4571-boxes", "4,571 boxes")):
        first, second = zip(
            *(install.first_and_second(bench.workload(workload)) for _ in range(bench.rounds)), strict=True
        )
        yield row(f"First default `eval`, {title}", {OURS: first, "our second": second}, "wall", at_most=1.5)

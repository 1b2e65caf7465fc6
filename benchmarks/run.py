"""Measures detect-eval against its peers, and prints each ratio with its spread.

Every run is a process of its own, and the contestants take turns, so that a change in the machine's load hits all
alike. The exit status is 1 if a target is missed, and 2 if any figures disagree.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detect_eval.kernels.cores import usable_cores

HERE = Path(__file__).resolve().parent
RUST_PEERS = ("hotcoco", "ultrafast-pycocotools")
OURS = "detect-eval"
TOLERANCE = 1e-12
RUNS_IN_A_PROCESS = 3
UNITS = {"total": "s", "evaluate": "s", "wall": "s", "peak": "MB"}


@dataclass(frozen=True)
class Bench:
    peers: str  # their Python
    folder: Path
    seed: int
    rounds: int

    def workload(self, name):
        folder = self.folder / f"{name}-{self.seed}"
        if not (folder / "pred.json").exists():
            print(f"(writing the workload {name})", file=sys.stderr)
            subprocess.run([self.peers, HERE / "workloads.py", name, folder, str(self.seed)], check=True)
        return folder

    def script(self, script, name, *arguments):
        return [sys.executable if name in (OURS, "everything") else self.peers, HERE / script, name, *arguments]

    def evaluator(self, name, workload, runs=RUNS_IN_A_PROCESS):
        geometry = "segm" if workload == "masks" else "bbox"
        return self.script("time_evaluator.py", name, self.workload(workload), geometry, str(runs))

    def command(self, workload, *flags):
        folder = self.workload(workload)
        return [sys.executable, "-m", "detect_eval", "eval", folder / "gt.json", folder / "pred.json", *flags]

    def in_turns(self, commands):
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(self.rounds)]
        return {name: [measured[name] for measured in rounds] for name in commands}


def measure(command, **variables):
    """What the process printed, with its time from start to end and its peak memory."""
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | variables
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            errors.seek(0)
            fail(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    measured = json.loads(printed) if printed.startswith("{") else {}
    peak = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return measured | {"wall": wall, "peak": peak, "stats": measured.get("coco", measured).get("stats")}


def fail(message):
    print(message, file=sys.stderr)
    sys.exit(2)


def check_agreement(figures):
    (first, expected), *others = figures
    for name, found in others:
        if np.shape(found) != np.shape(expected) or not np.abs(np.subtract(found, expected)).max() <= TOLERANCE:
            fail(f"{first} and {name} disagree:\n{expected}\n{found}")


def agreeing(runs):
    check_agreement([(name, run["stats"]) for name in runs for run in runs[name]])
    return runs


def row(title, runs, key, *, faster=None, at_most=None):
    """Prints the first contestant against the best of the others, round by round. Returns whether the target holds."""
    (_, ours), *others = ((name, [run[key] for run in measured]) for name, measured in runs.items())
    best, theirs = min(others, key=lambda other: statistics.median(other[1]))
    ratios = np.divide(ours, theirs) if at_most or key == "peak" else np.divide(theirs, ours)
    ratio = statistics.median(ratios)
    holds = ratio <= at_most if at_most else faster is None or ratio >= faster
    target = f"at most {at_most:.3g}" if at_most else f"{faster:g}× as fast" if faster else "none"
    amounts = [f"{statistics.median(values):.{0 if key == 'peak' else 3}f} {UNITS[key]}" for values in (ours, theirs)]
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    cells = title, amounts[0], f"{amounts[1]}, {best}", f"{ratio:.2f}{spread}", target + ("" if holds else ": MISSED")
    print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def boxes(bench, workload):
    runs = agreeing(bench.in_turns({name: bench.evaluator(name, workload) for name in (OURS, *RUST_PEERS)}))
    yield row(f"Files to twelve figures, `{workload}`", runs, "total", faster=2)
    yield row(f"The evaluate step, `{workload}`", runs, "evaluate", faster=3)
    yield row(f"Peak memory, `{workload}`", runs, "peak", at_most=2 / 3 if workload == "o365" else 1.25)


def commands(bench):
    for workload, faster in (("coco", 1), ("o365", 2.5)):
        peers = {name: bench.evaluator(name, workload, runs=1) for name in RUST_PEERS}
        runs = bench.in_turns({OURS: bench.command(workload, "--metrics", "coco", "--json", "-"), **peers})
        yield row(f"Whole command, `{workload}`", agreeing(runs), "wall", faster=faster)
    only_coco = bench.command("coco", "--metrics", "coco", "--json", "-")
    runs = bench.in_turns({OURS: bench.command("coco"), "our `--metrics coco`": only_coco})
    yield row("Whole default `eval`, `coco`", runs, "wall", at_most=2)


def masks(bench):
    runs = agreeing(bench.in_turns({name: bench.evaluator(name, "masks") for name in (OURS, *RUST_PEERS)}))
    yield row("Files to twelve figures, `masks`", runs, "total", faster=1.5)
    yield row("Peak memory, `masks`", runs, "peak")


def iou(bench):
    for title, shapes, peer, faster in (
        ("2000 × 2000 boxes", "boxes", "powerboxes", 2),
        ("300 × 300 rotated quads", "quads", "shapely", 100),
    ):
        paths = {name: bench.folder / f"{name}.npy" for name in (OURS, peer)}
        runs = bench.in_turns({name: bench.script("time_iou.py", name, shapes, path) for name, path in paths.items()})
        check_agreement([(name, np.load(path)) for name, path in paths.items()])
        yield row(f"`de.iou`, {title}", runs, "total", faster=faster)


def scale(bench):
    for workload, more in (("coco", "images"), ("dense", "objects")):
        for name, figures in ((OURS, "twelve figures"), ("everything", "every figure")):
            sizes = {OURS: f"{workload}-10x-{more}", f"our `{workload}`": workload}
            runs = bench.in_turns({title: bench.evaluator(name, size) for title, size in sizes.items()})
            yield row(f"Ten times the {more}, {figures}: time", runs, "total", at_most=12)
            yield row(f"Ten times the {more}, {figures}: memory", runs, "peak", at_most=12)


def for_scale(bench):
    ours = [measure(bench.evaluator(OURS, "coco"))]
    for name in ("faster-coco-eval", "pycocotools"):
        runs = agreeing({OURS: ours, name: [measure(bench.evaluator(name, "coco", runs=1))]})
        yield row("Files to twelve figures, `coco`, once", runs, "total")


def cold(bench):
    """With an empty cache, which is how a CI runner starts."""
    only_coco, cache = bench.command("coco", "--metrics", "coco", "--json", "-"), bench.folder / "cold"
    peers = {name: [measure(bench.evaluator(name, "coco", runs=1))] for name in RUST_PEERS}
    for title, command in (("Whole command", only_coco), ("Whole default `eval`", bench.command("coco"))):
        shutil.rmtree(cache, ignore_errors=True)
        runs = {OURS: [measure(command, NUMBA_CACHE_DIR=str(cache))], **peers}
        yield row(f"{title}, `coco`, empty cache, once", runs, "wall")
    yield row("Peak memory of that", runs, "peak")


def gate(bench):
    """On the public barcodes if they are there, and else on the fixtures."""
    public, ours = HERE.parent.parent / "shared/data/barcodes-via-mipt", HERE.parent / "fixtures/barcodes"
    files = [public / "gt/via_project.json", public / "pred/zxing.jsonl"]
    files = files if public.exists() else [ours / "truth.jsonl", ours / "zxing.jsonl"]
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", "detect_eval", "gate", *files, "--baseline", Path(empty, "baseline.json")]
        imports = [sys.executable, "-c", "import numpy, shapely"]
        measure([*command, "--update"])
        rounds = [(measure(command, NUMBA_CACHE_DIR=empty), measure(imports)) for _ in range(4 * bench.rounds + 1)]
    runs = dict(zip((OURS, "`import numpy, shapely`"), zip(*rounds, strict=True), strict=True))
    yield row("A small gate, empty cache", runs, "wall", at_most=4)


ROWS = {
    **{name: lambda bench, name=name: boxes(bench, name) for name in ("coco", "dense", "o365")},
    **{rows.__name__: rows for rows in (commands, masks, iou, scale, for_scale, cold, gate)},
}


def describe(bench):
    processor = Path("/proc/cpuinfo")
    lines = processor.read_text().splitlines() if processor.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    print(f"{name}, {usable_cores()} cores, {platform.system()}, Python {platform.python_version()}")
    program = "import sys, importlib.metadata as m; print(*(f'{n} {m.version(n)}' for n in sys.argv[1:]), sep=', ')"
    subprocess.run([sys.executable, "-c", program, OURS, "numba", "numpy"], check=True)
    subprocess.run([bench.peers, "-c", program, *(HERE / "peers.txt").read_text().split()], check=True)
    print(f"Medians of {bench.rounds} rounds, with the least and the greatest ratio; seed {bench.seed}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROWS", help=f"any of: {', '.join(ROWS)}; by default all")
    parser.add_argument("--peers", required=True, help="a Python that has the packages of peers.txt")
    parser.add_argument("--folder", required=True, type=Path, help="keeps the workloads, about 2 GB")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such rows: {', '.join(sorted(unknown))}")
    sys.stdout.reconfigure(line_buffering=True)
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.peers, options.folder, options.seed, options.rounds)
    describe(bench)
    measure([sys.executable, "-m", "detect_eval", "warm"])
    print("| Work | detect-eval | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    held = [holds for name in options.rows or ROWS for holds in ROWS[name](bench)]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())

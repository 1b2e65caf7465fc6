"""What the benchmarks share: runs in turns, and a row for each ratio with its spread.

Every run is a process of its own, and the contestants take turns, so that a change in the machine's load hits all
alike. The exit status is 1 if a target is missed, and 2 if any figures disagree.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detect_eval.kernels.cores import usable_cores

HERE = Path(__file__).resolve().parent
OURS = "detect-eval"
RUST_PEERS = ("hotcoco", "ultrafast-pycocotools")
TOLERANCE = 1e-12
RUNS_IN_A_PROCESS = 3
UNITS = {"total": "s", "evaluate": "s", "wall": "s", "cpu": "s", "peak": "MB"}


@dataclass(frozen=True)
class Bench:
    peers: str  # their Python
    folder: Path
    seed: int
    rounds: int

    def workload(self, name):
        folder = self.folder / f"{name}-{self.seed}"
        if not any((folder / name).exists() for name in ("pred.json", "pred")):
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


def measure(command, *, expected=0, **variables):
    """What the process printed, with its time from start to end, its CPU time and its peak memory."""
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | variables
    with tempfile.NamedTemporaryFile("r") as file:
        counted = [sys.executable, "-S", HERE / "costs.py", file.name, *command]
        process = subprocess.run(counted, capture_output=True, text=True, env=environment, check=False)
        status, costs = (None, {}) if process.returncode else json.load(file)
    if status != expected:
        fail(f"{' '.join(map(str, command))} failed:\n{process.stderr}")
    measured = json.loads(process.stdout) if process.stdout.startswith("{") else {}
    return measured | costs | {"stats": measured.get("coco", measured).get("stats")}


def fail(message):
    print(message, file=sys.stderr)
    sys.exit(2)


def check_agreement(figures, tolerance=TOLERANCE):
    (first, expected), *others = figures
    for name, found in others:
        if np.shape(found) != np.shape(expected) or not np.abs(np.subtract(found, expected)).max() <= tolerance:
            fail(f"{first} and {name} disagree:\n{expected}\n{found}")


def agreeing(runs, tolerance=TOLERANCE):
    check_agreement([(name, run["stats"]) for name in runs for run in runs[name]], tolerance)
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
    return printed_row(title, amounts[0], f"{amounts[1]}, {best}", f"{ratio:.2f}{spread}", target, holds=holds)


def printed_row(*cells, holds):
    print(f"| {' | '.join(cells)}{'' if holds else ': MISSED'} |", flush=True)
    return holds


def describe(bench, peers):
    processor = Path("/proc/cpuinfo")
    lines = processor.read_text().splitlines() if processor.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    print(f"{name}, {usable_cores()} cores, {platform.system()}, Python {platform.python_version()}")
    program = "import sys, importlib.metadata as m; print(*(f'{n} {m.version(n)}' for n in sys.argv[1:]), sep=', ')"
    subprocess.run([sys.executable, "-c", program, OURS, "numba", "numpy"], check=True)
    subprocess.run([bench.peers, "-c", program, *peers], check=True)
    print(f"Medians of {bench.rounds} rounds, with the least and the greatest ratio; seed {bench.seed}\n")


def main(rows, peers, on_request=()):
    """``rows`` has functions by name, each of which prints some rows. ``peers`` are the names of packages."""
    usual, rows = list(rows), rows | dict(on_request)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROWS", help=f"any of: {', '.join(rows)}; by default {', '.join(usual)}"
    )
    parser.add_argument("--peers", default=sys.executable, help=f"a Python that has {', '.join(peers)}")
    parser.add_argument("--folder", required=True, type=Path, help="keeps the workloads, some gigabytes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such rows: {', '.join(sorted(unknown))}")
    sys.stdout.reconfigure(line_buffering=True)
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.peers, options.folder, options.seed, options.rounds)
    describe(bench, peers)
    print("| Work | detect-eval | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    held = [holds for name in options.rows or usual for holds in rows[name](bench)]
    return int(not all(held))

"""Fuzzes the parsers with atheris, one target after another. Exits with 1 if any has a find.

Each target keeps its corpus, its log and its finds in .fuzz/TARGET, and a later run goes on from that corpus. A
compiled target shares the corpus of its uncompiled twin.
"""

import argparse
import hashlib
import os
import random
import re
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".fuzz"
HANG_SECONDS, MOST_MEGABYTES, MOST_BYTES = 25, 3000, 16_384

os.environ["NUMBA_BOUNDSCHECK"] = "1"
sys.path[1:1] = [str(ROOT), str(ROOT / "tests")]


def fuzz(name, seconds):
    """Runs in a process of its own, which libFuzzer ends."""
    import atheris
    from mutation import mutated

    # Numba cannot compile a function that atheris has instrumented.
    kernels = (ROOT / "detect_eval" / "kernels").rglob("*.py") if name.endswith("-compiled") else ()
    exclude = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in kernels]
    with atheris.instrument_imports(include=["detect_eval"], exclude=exclude):
        from targets import TARGETS

        target, places = TARGETS[name], set()
        corpus, finds = FOLDER / name.removesuffix("-compiled") / "corpus", FOLDER / name / "finds"
        corpus.mkdir(parents=True, exist_ok=True)

        def attempt(data):
            """Goes on after a find, and keeps the first input for each place that raises."""
            try:
                target.run(data)
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = type(error), *[(at.filename, at.lineno) for at in frames if str(ROOT) in at.filename][-2:]
                if place not in places:
                    places.add(place)
                    path = saved(data, finds)
                    print(f"FIND {path}\n{traceback.format_exc()}", file=sys.stderr, flush=True)

        # Running the seeds here keeps compiling out of the time allowed.
        for seed in target.seeds():
            saved(seed, corpus)
            target.run(seed)
        flags = {
            "max_total_time": seconds,
            "timeout": HANG_SECONDS,
            "rss_limit_mb": MOST_MEGABYTES,
            "max_len": MOST_BYTES,
            "artifact_prefix": f"{finds}{os.sep}",
            "mutate_depth": 2,  # few inputs are well formed after more
            "entropic_scale_per_exec_time": 1,
            "print_final_stats": 1,
        }
        atheris.Setup(
            [sys.argv[0], str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())],
            attempt,
            custom_mutator=lambda data, most, seed: mutated(data, random.Random(seed), atheris.Mutate)[:most],
        )
        atheris.Fuzz()


def saved(data, folder):
    path = folder / hashlib.sha1(data).hexdigest()
    path.write_bytes(data)
    return path


def is_clean(name, seconds):
    (FOLDER / name / "finds").mkdir(parents=True, exist_ok=True)
    log = FOLDER / name / "log"
    with log.open("wb") as output:
        command = [sys.executable, __file__, "--seconds", str(seconds), "--in-this-process", name]
        status = subprocess.run(command, stdout=output, stderr=output, check=False).returncode
    text = log.read_text("utf-8", "replace")
    finds = re.findall(r"(?:^FIND|Test unit written to) (.+)", text, re.MULTILINE)
    runs, spent = "?", "?"
    with suppress(IndexError):
        runs = re.findall(r"stat::number_of_executed_units: *(\d+)", text)[-1]
        spent = re.findall(r"Done \d+ runs in (\d+) second", text)[-1]
    print(f"{name:<18}{runs:>10} runs{spent:>7} s{len(finds):>4} finds", *finds, sep="\n  ", flush=True)
    if finds or status:
        print(f"  See {log}. To run an input again: python fuzz/run.py {name} --replay FILE", flush=True)
    return not finds and not status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="all, if none is named")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one input, without atheris")
    parser.add_argument("--in-this-process", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.in_this_process:
        fuzz(given.in_this_process, given.seconds)

    from targets import TARGETS

    if not set(given.targets) <= set(TARGETS):
        parser.error(f"the targets are {', '.join(TARGETS)}")
    if given.seconds < 1:
        parser.error("--seconds must be 1 or more")
    if given.replay:
        if len(given.targets) != 1:
            parser.error("--replay needs one target")
        TARGETS[given.targets[0]].run(given.replay.read_bytes())
        return 0
    failed = [name for name in given.targets or TARGETS if not is_clean(name, given.seconds)]
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

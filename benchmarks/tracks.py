"""HOTA, MOTA and IDF1 on a million boxes, against TrackEval and motrics."""

import sys

from harness import HERE, OURS, check_agreement, measure, row

FIGURES = "hota", "mota", "idf1"


def _written(bench, scale):
    folder = bench.folder / f"tracks-{scale}x-{bench.seed}"
    if not (folder / "gt/crowd-04/seqinfo.ini").exists():
        print(f"(writing the workload {folder.name})", file=sys.stderr)
        measure([sys.executable, HERE / "make_tracks.py", folder, "--scale", str(scale), "--seed", str(bench.seed)])
    return folder


def _command(folder, *flags):
    return [sys.executable, "-m", "detect_eval", "eval", folder / "gt", folder / "pred", *flags]


def tracks(bench):
    """A peer takes most of a minute, so it runs once. Its time leaves out its start and its imports; ours does not."""
    folder, flags = _written(bench, 1), ("--metrics", "tracks")
    peers = {name: measure([bench.peers, HERE / "time_tracks.py", folder, name]) for name in ("trackeval", "motrics")}
    commands = {OURS: _command(folder, *flags, "--json", "-"), "default": _command(folder)}
    ours = bench.in_turns(commands)
    # Those of motrics are not exact.
    figures = [("trackeval", peers["trackeval"]), *((OURS, run["tracks"]) for run in ours[OURS])]
    check_agreement([(name, [own[figure] for figure in FIGURES]) for name, own in figures])
    theirs = {name: [run | {"wall": run["seconds"]}] * bench.rounds for name, run in peers.items()}
    yield row("Whole command, `tracks`", {OURS: ours[OURS], **theirs}, "wall", faster=10)
    yield row("Peak memory, `tracks`", {OURS: ours[OURS], **theirs}, "peak", at_most=1)
    yield row("Whole default `eval`, `tracks`", {OURS: ours["default"], **theirs}, "wall")
    runs = bench.in_turns({OURS: _command(_written(bench, 10), *flags), "our `tracks`": _command(folder, *flags)})
    yield row("Ten times the frames, `tracks`: time", runs, "wall", at_most=12)
    yield row("Ten times the frames, `tracks`: memory", runs, "peak", at_most=12)

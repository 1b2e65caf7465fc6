"""Evaluates partitioned files on a Dask cluster. For a running one, give its address as the scheduler.

Needs: pip install 'dask[distributed]'
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster

import detect_eval as de

FACES = Path(__file__).resolve().parent.parent / "fixtures/faces"


def in_parts(file: Path, folder: Path, parts: int) -> Path:
    """As a job on several machines would leave them. The two sides need not be cut alike."""
    lines = file.read_text("utf-8").splitlines(keepends=True)
    folder.mkdir()
    for part in range(parts):
        (folder / f"part-{part}.jsonl").write_text("".join(lines[part::parts]), "utf-8")
    return folder


if __name__ == "__main__":
    with TemporaryDirectory() as shared, LocalCluster(n_workers=2, dashboard_address=None) as cluster:
        truth = in_parts(FACES / "truth.jsonl", Path(shared, "truth"), 2)
        found = in_parts(FACES / "viola_jones_scored.jsonl", Path(shared, "found"), 5)
        result = de.evaluate(truth, found, scheduler=cluster.scheduler_address)
    print(f"f1 {result.f1:.3f}, coco.ap {result.coco.ap:.3f}, roc.auc {result.roc.auc:.3f}")

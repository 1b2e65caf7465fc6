"""How often the default gate fails an unchanged detector that is noisy, and whether it catches real faults.

python benchmarks/gate_noise.py [--baselines N] [--shared FOLDER]

Noise of sigma is Gaussian: sigma pixels on each corner, and sigma / 10 on each score's logit. All is seeded.
"""

import argparse
import difflib
import json
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import detect_eval as de

ROOT = Path(__file__).resolve().parent.parent
# Each is a sigma, and how many runs the baseline is made from.
CONDITIONS = ((0.05, 1), (1.5, 5))
RERUNS = 20


@dataclass(frozen=True)
class Run:
    truth: de.Detections
    image: np.ndarray
    label: np.ndarray
    xyxy: np.ndarray
    score: np.ndarray

    @staticmethod
    def read(truth, predictions, **options):
        """Through a result, so that the predictions are in pixels and have the truth's names."""
        rows = de.evaluate(truth, predictions, **options).to_pandas("matches")
        ours, theirs = rows[rows.side == "gt"], rows[rows.side == "pred"]
        corners = ["x1", "y1", "x2", "y2"]
        labels = {
            image: de.Detections.from_boxes(
                own[corners].to_numpy(),
                "xyxy",
                labels=list(own.label.fillna("object")),
                ignore=list(own.outcome == "ignored"),
            )
            for image, own in ours.groupby("image")
        }
        labels = {image: labels.get(image, []) for image in rows.image.unique()}
        columns = theirs.image, theirs.label.fillna("object"), theirs[corners], theirs.score
        return Run(labels, *(column.to_numpy() for column in columns))

    def result(self):
        run = de.Evaluator(box_format="xyxy", metrics="counts,coco,cut", as_written=True)
        for name, labels in self.truth.items():
            own = self.where(self.image == name)
            run.add(
                name,
                labels,
                de.Detections.from_boxes(own.xyxy, scores=own.score, labels=list(own.label), box_format="xyxy"),
            )
        return run.result()

    def where(self, keep):
        return Run(self.truth, self.image[keep], self.label[keep], self.xyxy[keep], self.score[keep])

    def noisy(self, sigma, rng):
        corners = (self.xyxy + rng.normal(0, sigma, self.xyxy.shape)).reshape(-1, 2, 2)
        score, noise = self.score, rng.normal(0, sigma / 10, len(self.score))
        if ((score >= 0) & (score <= 1)).all():
            odds = score * np.exp(noise)
            score = odds / (odds + 1 - score)
        else:
            score = score + noise
        return replace(self, xyxy=np.sort(corners, axis=1).reshape(-1, 4), score=score)


def faults(run, finds, cut, rng):
    """``finds`` has the image and the class of each object that the baseline found. An image keeps its weak boxes."""
    images, labels = (sorted(set(column)) for column in zip(*finds, strict=True))
    centres = np.tile((run.xyxy[:, :2] + run.xyxy[:, 2:]) / 2, 2)
    for label in rng.permutation(labels)[:5]:
        yield "class gone", run.where(run.label != label)
    yield "scrambled", replace(run, score=rng.permutation(run.score))
    yield "halved", replace(run, score=run.score / 2)
    for image in rng.permutation(images)[:10]:
        yield "image gone", run.where((run.image != image) | (run.score < cut))
    yield "12% smaller", replace(run, xyxy=centres + 0.88 * (run.xyxy - centres))


def measure(run, sigma, runs, seed, folder):
    rng, path = np.random.default_rng(seed), Path(folder, f"{sigma}-{seed}.json")
    path.unlink(missing_ok=True)
    # With one run, the baseline is of the detector's own output.
    results = [run.result()] if runs == 1 else [run.noisy(sigma, rng).result() for _ in range(runs)]
    de.gate(results, baseline=path, update=True)
    tally = Counter()
    tally["reruns"] = RERUNS
    tally["false alarms"] = sum(not de.gate(run.noisy(sigma, rng).result(), baseline=path) for _ in range(RERUNS))
    nothing = run.where(np.zeros(len(run.score), bool)).result()
    finds = [(lost.image, lost.label) for lost in de.gate(nothing, baseline=path).lost]
    for name, faulty in faults(run.noisy(sigma, rng), finds, json.loads(path.read_text("utf-8"))["cut"], rng):
        tally[name] += 1
        tally[f"{name}, caught"] += not de.gate(faulty.result(), baseline=path)
    before = path.read_text("utf-8").splitlines()
    de.gate([run.noisy(sigma, rng).result() for _ in range(runs)], baseline=path, update=True)
    changes = list(difflib.unified_diff(before, path.read_text("utf-8").splitlines(), n=0))[2:]
    return tally, len(before), max(sum(line.startswith(sign) for line in changes) for sign in "+-")


def datasets(shared):
    fixtures = ROOT / "fixtures"
    yield "faces, Viola-Jones", fixtures / "faces/truth.jsonl", fixtures / "faces/viola_jones_scored.jsonl"
    for settings in sorted(fixtures.glob("*/data.yaml")):
        yield f"{settings.parent.name}, DETR", settings, settings.parent / "runs/detect/val/labels"
    for name, truth, predictions in (
        ("voc-73-detr", "gt.jsonl", "pred.jsonl"),
        ("coco-val2014-100", "gt.json", "pred_bbox.json"),
    ):
        if (shared / name).is_dir():
            yield name, shared / name / truth, shared / name / predictions


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baselines", type=int, default=10, help="how many for each condition, with seeds from 0")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared/data", help="the public data, if any")
    given = parser.parse_args()
    warnings.simplefilter("ignore", de.DetectEvalWarning)
    names = "class gone", "scrambled", "halved", "image gone", "12% smaller"
    print(f"| Data | Sigma | Runs | False alarms | Most in {RERUNS} | {' | '.join(names)} | Lines | Most changed |")
    print("| --- " * (len(names) + 7) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for title, truth, predictions in datasets(given.shared):
            run = Run.read(truth, predictions)
            for sigma, runs in CONDITIONS:
                measured = [measure(run, sigma, runs, seed, folder) for seed in range(given.baselines)]
                tallies, lines, changed = zip(*measured, strict=True)
                total, worst = sum(tallies, Counter()), max(tally["false alarms"] for tally in tallies)
                caught = (f"{total[f'{name}, caught']}/{total[name]}" for name in names)
                cells = title, sigma, runs, f"{total['false alarms']}/{total['reruns']}", worst, *caught
                print(f"| {' | '.join(map(str, (*cells, max(lines), max(changed))))} |", flush=True)


if __name__ == "__main__":
    main()

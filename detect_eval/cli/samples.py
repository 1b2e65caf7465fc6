"""The fixtures that the demo evaluates."""

from dataclasses import dataclass
from pathlib import Path

from detect_eval.api.evaluation import evaluation_of
from detect_eval.evaluation.evaluation import Evaluation

_PACKAGE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Sample:
    title: str
    dataset: str
    detector: str

    @property
    def name(self) -> str:
        return f"{self.dataset}-{self.detector}"

    @property
    def files(self) -> tuple[str, str]:
        return f"{self.dataset}/truth.jsonl", f"{self.dataset}/{self.detector}.jsonl"

    def evaluate(self) -> Evaluation:
        # A wheel carries the fixtures inside the package; a checkout has them beside it.
        root = _PACKAGE / "demo_data" if (_PACKAGE / "demo_data").is_dir() else _PACKAGE.parent / "fixtures"
        truth, predictions = self.files
        return evaluation_of(root / truth, root / predictions, images=root / self.dataset / "images")


SAMPLES = (
    Sample("Barcodes, read by zxing-cpp", "barcodes", "zxing"),
    Sample("Barcodes, found by OpenCV's barcode detector", "barcodes", "opencv"),
    Sample("Faces, found by OpenCV's Viola-Jones cascade", "faces", "viola_jones"),
)

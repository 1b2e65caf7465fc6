"""Two barcode readers on the same photos, and whether a tighter quad means that OpenCV reads the code.

Needs: pip install zxing-cpp opencv-python-headless
"""

from pathlib import Path

import cv2
import zxingcpp

import detect_eval as de

BARCODES = Path(__file__).resolve().parent.parent / "fixtures/barcodes"

readers = {"zxing": zxingcpp.read_barcodes, "opencv": cv2.barcode.BarcodeDetector().detectAndDecodeWithType}
found = {name: de.detect(reader, BARCODES / "images", image_as="grey") for name, reader in readers.items()}
truth = de.load(BARCODES / "truth.jsonl")

for name, codes in found.items():
    result = de.evaluate(truth, codes)
    decoded = sum(codes.attributes["decoded"])
    print(f"{name}: located {result.tp} of {len(truth)} codes, with {result.fp} false alarms, and decoded {decoded}")

roc = de.evaluate(truth, found["opencv"], roc_label="decoded").roc
print(f"opencv: IoU tells the decoded quads from the others with an AUC of {roc.auc:.2f}")

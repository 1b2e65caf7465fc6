"""Which minNeighbors suits a Viola-Jones cascade? It gives no scores, so each value is a run of its own.

Needs OpenCV 4, or a contrib build of 5: pip install 'opencv-python-headless<5'
"""

from pathlib import Path

import cv2

import detect_eval as de

FACES = Path(__file__).resolve().parent.parent / "fixtures/faces"

cascade = cv2.CascadeClassifier(str(Path(cv2.data.haarcascades, "haarcascade_frontalface_default.xml")))
photos = {path.name: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(FACES.glob("images/*.jpg"))}
truth = de.load(FACES / "truth.jsonl")

print("minNeighbors  precision  recall  sweep.f1_auc")
for neighbours in (1, 3, 6, 12):
    run = de.Evaluator(truth, box_format="xywh")
    for name, grey in photos.items():
        run.add(name, cascade.detectMultiScale(grey, 1.1, neighbours))
    result = run.result()
    print(f"{neighbours:12}  {result.precision:9.3f}  {result.recall:6.3f}  {result.sweep.f1_auc:12.3f}")

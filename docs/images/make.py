"""Makes the pictures of the docs from the fixtures: python docs/images/make.py [NAME ...]

It needs Playwright, and Chromium on the PATH.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
BARCODES = "fixtures/barcodes/truth.jsonl fixtures/barcodes/zxing.jsonl --images fixtures/barcodes/images"
PRINTS = "fixtures/prints/data.yaml fixtures/prints/runs/detect/val/labels --images fixtures/prints/images/val"
FACES = "fixtures/faces/truth.jsonl fixtures/faces/viola_jones_scored.jsonl --images fixtures/faces/images"
TRACKS = "fixtures/tracks/gt fixtures/tracks/pred --images fixtures/tracks/gt --metrics tracks"
POSES = "fixtures/poses/truth.json fixtures/poses/found.json"
SPOIL = "sed -i '1s/^1/2/; 3d' fixtures/prints/labels/val/prints-02.txt"

# Each picture's command, what it shows of the folder "out", and for a page the size of the window.
PICTURES = {
    "report.jpg": (f"detect-eval eval {PRINTS}", "report.html", (1400, 800)),
    "overlay.jpg": (f"detect-eval eval {FACES}", "overlays/001-*", None),
    "yolo.jpg": (f"detect-eval eval {PRINTS}", "overlays/003-*", None),
    "barcodes.jpg": (f"detect-eval eval {BARCODES}", "overlays/001-*", None),
    "cut.png": (f"detect-eval eval {PRINTS}", "pr.png", None),
    "gallery.jpg": (f"detect-eval eval {FACES}", "report.html#kind=fp.background&at=gallery", (1200, 560)),
    "suspects.jpg": (f"{SPOIL} && detect-eval eval {PRINTS}", "overlays/*prints-02*", None),
    "poses.jpg": (f"detect-eval eval {POSES}", "report.html#at=gallery", (1200, 560)),
    "tracks.jpg": (f"detect-eval eval {TRACKS}", "report.html#at=timelines", (1200, 665)),
    "switch.jpg": (f"detect-eval eval {TRACKS}", "report.html#track=belt/2&frame=24", (1200, 700)),
}


def photograph(address: str, size: tuple[int, int], file: Path) -> Path:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.goto(address)
        page.wait_for_timeout(1000)
        page.screenshot(path=file)
    return file


def make(name: str, folder: Path) -> None:
    command, shown, size = PICTURES[name]
    shutil.copytree(HERE.parents[1] / "fixtures", folder / "fixtures")
    subprocess.run(f"{command} --out out", shell=True, cwd=folder, stdout=subprocess.DEVNULL, check=False)
    out = folder / "out"
    file = photograph(f"{out.as_uri()}/{shown}", size, folder / "page.png") if size else next(out.glob(shown))
    picture = Image.open(file).convert("RGB")
    (picture.quantize(64) if name.endswith(".png") else picture).save(HERE / name, quality=75, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        with TemporaryDirectory() as folder:
            make(name, Path(folder))

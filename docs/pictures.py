"""Draws the README's pictures, with Chromium, and the gallery's figures from the examples.

python docs/pictures.py
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pypdfium2
from PIL import Image
from playwright.sync_api import sync_playwright

import reportgen

DOCS = Path(__file__).parent
GALLERY = re.findall(r"gallery/([\w-]+)\.png", (DOCS / "gallery.md").read_text("utf-8"))
DOSE = "data:\n  path: dose.csv\n  stack: {Viability: [Rep1, Rep2, Rep3]}\nx: Dose\ny: Viability\nmodel: logistic4\n"
WIDTH = 640  # pixels


def shrunk(image: Image.Image, width: int, path: Path) -> None:
    size = width, round(image.height * width / image.width)
    image.convert("RGB").resize(size, Image.Resampling.LANCZOS).quantize(256, Image.Quantize.FASTOCTREE).save(
        path, optimize=True
    )


def editor_shot(scratch: Path) -> Image.Image:
    shutil.copy(DOCS.parent / "configs" / "data" / "dose.csv", scratch)
    (scratch / "dose.yaml").write_text(DOSE, "utf-8")
    command = [sys.executable, "-m", "reportgen", "edit", "--no-open", "dose.yaml"]
    with (
        subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as driver,
    ):
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1300, "height": 900})
            page.goto(server.stdout.readline().strip())
            page.frame_locator("#report").locator("#figure-fit").wait_for()
            return Image.open(io.BytesIO(page.screenshot()))
        finally:
            server.terminate()


if __name__ == "__main__":
    os.environ.setdefault("SOURCE_DATE_EPOCH", "1798761600")
    (DOCS / "gallery").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in GALLERY:
            drawn = reportgen.analyze(DOCS.parent / "configs" / f"{name}.yaml").save(Path(scratch) / f"{name}.png")
            shrunk(Image.open(drawn), WIDTH, DOCS / "gallery" / f"{name}.png")
        shrunk(editor_shot(Path(scratch)), 1300, DOCS / "editor.png")
        report = reportgen.analyze(DOCS.parent / "configs" / "cherry.yaml").save(Path(scratch) / "cherry.pdf")
        shrunk(pypdfium2.PdfDocument(report.read_bytes())[0].render(scale=3).to_pil(), 900, DOCS / "page-one.png")

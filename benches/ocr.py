#!/usr/bin/env python3
"""ocr.py YMEM DETECTOR RECOGNIZER: character errors of both OCR engines, on pages that are drawn and degraded here.

Needs Pillow, tesseract, and Debian's fonts-noto-cjk, debian-reference-en and debian-reference-zh-cn.
"""

import gzip
import io
import re
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from random import Random

from documents import serving
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

FONT = "/usr/share/fonts/opentype/noto/NotoSerifCJK-Regular.ttc"
SIMPLIFIED_FACE = 2
# A4 at 200 dpi, with text of 10.5 points.
PAGE = (1654, 2339)
MARGIN = 170
TEXT_PIXELS = 29
LINES = 30


def prose(language: str) -> str:
    """The paragraphs of Debian's reference manual that are sentences, and not commands or tables."""
    book = gzip.decompress(Path(f"/usr/share/debian-reference/debian-reference.{language}.txt.gz").read_bytes())
    glue = " " if language == "en" else ""
    paragraphs = [glue.join(line.strip() for line in own.split("\n")) for own in book.decode().split("\n\n")[200:]]
    sentences = [own for own in paragraphs if len(own) > 80 and own[-1] in ".。" and not re.search(r"[|/*\[]", own)]
    return glue.join(own for own in sentences if own.isascii() == (language == "en"))


def draw(text: str) -> tuple[Image.Image, str]:
    """A page that is filled from `text`, and what of it is on the page."""
    font = ImageFont.truetype(FONT, TEXT_PIXELS, index=SIMPLIFIED_FACE)
    lines = [""]
    for word in re.findall(r"[!-~]+ ?|.", text):
        if font.getlength(lines[-1] + word) > PAGE[0] - 2 * MARGIN:
            if len(lines) == LINES:
                break
            lines.append("")
        lines[-1] += word
    page = Image.new("L", PAGE, 255)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((MARGIN, MARGIN + number * TEXT_PIXELS * 1.7), line, font=font, fill=0)
    return page, "".join(lines)


def degraded(page: Image.Image) -> Image.Image:
    """As from a poor scanner: askew, at 150 dpi, blurred, grainy and a JPEG of low quality."""
    page = page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=255).resize((1240, 1754))
    grain = Image.frombytes("L", page.size, Random(1).randbytes(page.width * page.height)).point(lambda own: own // 4)
    saved = io.BytesIO()
    ImageChops.subtract(page.filter(ImageFilter.GaussianBlur(0.7)), grain).save(saved, "JPEG", quality=35)
    return Image.open(saved)


def error_rate(wanted: str, read: str) -> float:
    """The edit distance for each character, without white space and Markdown's signs, and with widths folded."""
    wanted, read = (re.sub(r"[\s#\\]", "", unicodedata.normalize("NFKC", own)) for own in (wanted, read))
    distances = list(range(len(read) + 1))
    for row, char in enumerate(wanted, 1):
        above, distances = distances, [row]
        for column, other in enumerate(read):
            distances.append(min(above[column] + (char != other), above[column + 1] + 1, distances[-1] + 1))
    return distances[-1] / len(wanted)


def main(ymem: str, detector: str, recognizer: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        wanted = {}
        for language in ("zh-cn", "en"):
            page, text = draw(prose(language))
            forms = {f"turned {angle}": page.rotate(angle, expand=True) for angle in (0, 90, 180, 270)}
            for name, picture in {**forms, "degraded": degraded(page)}.items():
                picture.save(Path(folder, f"{language} {name}.png"))
                wanted[f"{language} {name}"] = text
        print(f"| Engine | {' | '.join(wanted)} | Seconds a page |\n" + "|---" * (len(wanted) + 2) + "|")
        for engine in ("models", "tesseract"):
            ocr = {"engine": engine, "detector": detector, "recognizer": recognizer}
            started = time.monotonic()
            with serving(ymem, Path(folder), ocr=ocr) as document:
                seconds = (time.monotonic() - started) / len(wanted)
                rates = [error_rate(text, document(f"{name}.png")["content"]) for name, text in wanted.items()]
            print(f"| {engine} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])

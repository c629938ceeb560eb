#!/usr/bin/env python3
"""documents.py YMEM FOLDER [CACHE]: compares ymem's text of the files in FOLDER with that of independent readers.

Needs pdftotext and LibreOffice. CACHE is a folder that keeps their texts for the next run.
"""

import csv
import email
import email.policy
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unicodedata
import urllib.parse
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from socket import socket
from statistics import mean

WRITER = "txt:Text (encoded):UTF8"
# UTF-8, cells as they are shown, and a file for each sheet.
CALC = "csv:Text - txt - csv (StarCalc):9,34,76,1,,0,false,true,true,false,false,-1"
CONVERSIONS = {
    WRITER: ["doc", "docx", "odt", "rtf"],
    CALC: ["xls", "xlsx", "xlsm", "xlsb", "ods"],
    "pdf": ["ppt", "pptx", "odp", "vsdx"],
}
HAN = "\u3040-\u30ff\u3400-\u9fff"


class VisibleText(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.text = ""
        self.feed(re.sub(r"(?is)<(script|style|head|noscript|template)\b.*?</\1>", "", page))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in ("a", "b", "i", "u", "em", "strong", "span", "font", "sub", "wbr"):
            self.text += " "

    def handle_data(self, data: str) -> None:
        self.text += data


def pdftotext(file: Path, *options: str) -> str:
    return subprocess.run(["pdftotext", *options, file, "-"], capture_output=True, check=False).stdout.decode()


def mail_text(file: Path) -> str:
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    body = message.get_body(("html", "plain"))
    if body is None:
        return str(message["subject"] or "")
    text = VisibleText(body.get_content()).text if body.get_content_subtype() == "html" else body.get_content()
    return f"{message['subject'] or ''} {text}"


def convert(files: list[Path], cache: Path) -> None:
    """Has LibreOffice convert the files that the cache lacks. Each gets a number as its name."""
    for target, extensions in CONVERSIONS.items():
        copies = []
        for number, file in enumerate(files):
            copy = cache / "in" / f"{number}_{file.suffix}"
            if file.suffix[1:].lower() in extensions and not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                copies.append(shutil.copy(file, copy))
        profile = f"-env:UserInstallation={(cache / 'profile').as_uri()}"
        # Small batches, since LibreOffice hangs or ends on some files.
        for start in range(0, len(copies), 12):
            command = ["soffice", profile, "--headless", "--convert-to", target, "--outdir", str(cache)]
            batch = map(str, copies[start : start + 12])
            subprocess.run(["timeout", "120", *command, *batch], capture_output=True, check=False)


def reference(number: int, file: Path, cache: Path) -> str:
    """The independent reader's text. It is empty if there is no such reader, or if that fails."""
    try:
        match file.suffix.lower():
            case ".pdf":
                return pdftotext(file)
            case ".eml" | ".mhtml":
                return mail_text(file)
            case ".html":
                return VisibleText(file.read_text()).text
            case ".csv":
                with file.open(newline="") as rows:
                    dialect = csv.Sniffer().sniff(file.read_text()[:4096], ",;|\t")
                    return " ".join(" ".join(row) for row in csv.reader(rows, dialect))
    except (LookupError, ValueError, csv.Error):
        return ""
    outputs = cache.glob(f"{number}_*")
    return " ".join(pdftotext(own) if own.suffix == ".pdf" else own.read_text(errors="replace") for own in outputs)


def plain(text: str) -> str:
    """Without ymem's marks for struck and raised text, which the other readers run together."""
    text = re.sub(r"~~|\^|\\|(?<=\d)_(?=\d)|\u00ad|<!-- (page|slide|row) \d+ -->", "", text)
    return unicodedata.normalize("NFKC", text).lower()


def words(text: str) -> set[str]:
    return set(re.findall(rf"[{HAN}]|[^\W\d_{HAN}]{{2,}}", plain(text)))


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[.,]\d+)*", plain(text)))


def table_rows(file: Path, text: str) -> tuple[int, int, int]:
    """How many table rows `pdftotext -layout` has on a line, and how many of them `text` has on one line too: whole,
    and without their first cell, which on a page of two columns may be a line of the other column.

    A row has three or more cells, of which two or more are numbers, and none is a line of running text."""
    lines = [re.sub(r"\W", "", line) for line in plain(text).split("\n")]
    total = kept = kept_after_first = 0
    for line in plain(pdftotext(file, "-layout")).split("\n"):
        cells = re.split(r" {2,}", line.strip())
        amounts = [cell for cell in cells if re.fullmatch(r"[\W\d]*\d[\W\d]*", cell)]
        if len(cells) >= 3 and len(amounts) >= 2 and max(map(len, cells)) <= 60:
            wanted = [re.sub(r"\W", "", cell) for cell in cells]
            total += 1
            kept += any(all(cell in own for cell in wanted) for own in lines)
            kept_after_first += any(all(cell in own for cell in wanted[1:]) for own in lines)
    return total, kept, kept_after_first


def compare(folder: Path, cache: Path, read: Callable[[str], tuple[str, bool]]) -> None:
    """`read` gives ymem's text of a path, and whether ymem says that the text is garbled or needs a password."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    convert(files, cache)
    recalls: dict[tuple[str, str], list[float]] = defaultdict(list)
    worst = []
    rows = []
    kept_after_first = 0
    for number, file in enumerate(files):
        path = file.relative_to(folder).as_posix()
        theirs = reference(number, file, cache)
        ours, is_left_out = read(path)
        if is_left_out:
            print(f"left out on purpose: {path}")
            continue
        for tokens in (words, numbers):
            if wanted := tokens(theirs):
                missing = wanted - tokens(ours)
                recall = 1 - len(missing) / len(wanted)
                recalls[file.suffix[1:].lower(), tokens.__name__].append(recall)
                worst.append((recall, path, f"of {len(wanted)} {tokens.__name__}, lacks {sorted(missing)[:8]}"))
        if file.suffix.lower() == ".pdf":
            total, kept, after_first = table_rows(file, ours)
            kept_after_first += after_first
            rows.append((total - kept, total, path))
    print("| Format | Files | Words | Numbers |\n|---|---|---|---|")
    for kind in sorted({kind for kind, _ in recalls}):
        means = [f"{mean(own):.3f}" if (own := recalls[kind, name]) else "" for name in ("words", "numbers")]
        print(f"| {kind} | {len(recalls[kind, 'words'])} | {means[0]} | {means[1]} |")
    split, total = sum(row[0] for row in rows), sum(row[1] for row in rows)
    print(f"Table rows on one line: {total - split} of {total}. Most split:", sorted(rows, reverse=True)[:8])
    print(f"Without their first cell: {kept_after_first} of {total}.")
    for recall, path, detail in sorted(worst):
        if recall < 0.98:
            print(f"{recall:.3f} {path} {detail}")


@contextmanager
def serving(ymem: str, folder: Path, **config: object) -> Iterator[Callable[[str], dict[str, str]]]:
    """Serves `folder`, and gives a function that gets one of its documents when all are read."""
    with socket() as probe, tempfile.TemporaryDirectory() as home:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        source = {"name": "files", "dir": str(folder.resolve()), "writable": False, "ocr": "ocr" in config}
        settings = {"port": port, "max_doc_chars": 1_000_000, "sources": [source], **config}
        Path(home, "config.json").write_text(json.dumps(settings))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def get(route: str, **query: str) -> dict[str, str]:
            try:
                return dict(json.load(direct.open(f"http://127.0.0.1:{port}/{route}?{urllib.parse.urlencode(query)}")))
            except OSError:
                return {}

        def is_busy() -> bool:
            health = get("health")
            return (
                not health
                or bool(health["rebuilding"] or health["verifying"])
                or re.search(r"'ocr_pending': [1-9]", str(health)) is not None
            )

        server = subprocess.Popen(
            [ymem, "serve", "--config", Path(home, "config.json")], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            while server.poll() is None and is_busy():
                time.sleep(0.2)
            yield lambda path: get("document", source="files", path=path)
        finally:
            server.terminate()
            server.wait()


def main(ymem: str, folder: str, cache: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(ymem, Path(folder)) as document:

        def read(path: str) -> tuple[str, bool]:
            own = document(path)
            return own.get("content", ""), bool(re.search("garbled|password", own.get("unread", "")))

        compare(Path(folder), Path(cache or scratch).resolve(), read)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])

"""sums.py FOLDER: prints, for each workbook, the sums of its second and third columns by the name in its first."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import openpyxl

sums = {}
for file in Path(sys.argv[1]).glob("*.xlsx"):
    own = sums[file.name] = defaultdict(lambda: [0, 0])
    _header, *rows, _total = openpyxl.load_workbook(file).active.values
    for name, *numbers in rows:
        own[name] = [so_far + (number or 0) for so_far, number in zip(own[name], numbers, strict=True)]
print(json.dumps(sums))

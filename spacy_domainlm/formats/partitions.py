"""Columns that Spark, Hive and Arrow keep in the names of folders, as in `year=2024/part-0.parquet`."""

import re
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_of(path: Path) -> dict[str, object]:
    """From the outermost such folder inwards. A whole number is a number, but "007" stays text."""
    folders = takewhile(lambda name: re.fullmatch("[^=]+=[^=]*", name), reversed(path.parent.parts))
    found: dict[str, object] = {}
    for name, value in (map(unquote, folder.split("=")) for folder in reversed(list(folders))):
        found[name] = None if value == _NULL else int(value) if re.fullmatch("0|-?[1-9][0-9]{0,17}", value) else value
    return found

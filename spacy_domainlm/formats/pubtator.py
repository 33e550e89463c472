"""PubTator: a title and an abstract, then a line for each mention, with its offsets, its type and its concept."""

import re
from collections import Counter
from pathlib import Path

from .records import LabelledDocument, LinkedEntity, TextRecord
from .text import KEEP_BAD_BYTES, read_lines

_TEXT = re.compile(r"([^|\s]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"[^|\s]+\t(\d+)\t(\d+)\t([^\t]*)\t([^\t\n]+)\t?([^\t\n]*)")


def looks_like_pubtator(path: Path, encoding: str | None = None) -> bool:
    return bool(_TEXT.match(next(filter(str.strip, read_lines(path, encoding, KEEP_BAD_BYTES)), "")))


def read_pubtator(path: Path, counts: Counter, encoding: str | None = None) -> list[LabelledDocument]:
    """`counts` gets what is left out."""
    records: list[TextRecord] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if match := _TEXT.match(line):
            if match[2] == "t" or not records:
                records.append({"id": f"{path}:{number}", "text": match[3], "entities": []})
            else:
                records[-1]["text"] += f" {match[3]}"
        elif match := _MENTION.match(line):
            entity: LinkedEntity = {"start": int(match[1]), "end": int(match[2]), "label": match[4]}
            if (key := match[5].strip()) not in ("", "-", "-1"):
                entity["kb_id"] = key
            if records[-1]["text"][entity["start"] : entity["end"]] == match[3]:
                records[-1]["entities"].append(entity)
            else:
                counts["offsets_that_miss_their_text"] += 1
        elif line.strip():
            counts["relations"] += 1
    return [LabelledDocument(record["id"], [[record]]) for record in records]

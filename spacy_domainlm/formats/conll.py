"""Entities in CoNLL's columns: a token a line, its BIO tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path

from ..errors import DomainLMError
from .labels import Record
from .text import read_lines

CONLL_FILES = (".conll", ".bio", ".iob", ".iob2")
_TAG = re.compile(r"O|([BIESLU])(?:-(\S+))?")


def read_conll(path: Path, encoding: str | None = None) -> Iterator[Record]:
    """A record for each sentence, with spaces between its tokens. IOB1, IOB2, BIOES and BILOU tags all work."""
    lines = ((number, line.split()) for number, line in enumerate(read_lines(path, encoding), 1))
    for filled, group in groupby(lines, lambda line: bool(line[1]) and line[1][0] != "-DOCSTART-"):
        if filled:
            yield _record(path, list(group))


def _record(path: Path, lines: list[tuple[int, list[str]]]) -> Record:
    words = [columns[0] for _, columns in lines]
    entities: list[Record] = []
    open_label = None
    for (number, columns), start in zip(lines, accumulate((len(w) + 1 for w in words), initial=0), strict=False):
        if len(columns) < 2 or not (tag := _TAG.fullmatch(columns[-1])):
            raise DomainLMError(f"{path}:{number}: a line needs a token, and last a tag such as O, B-PER or I-PER.")
        place, label, end = tag[1], tag[2] or "ENTITY", start + len(columns[0])
        if place in ("I", "E", "L") and label == open_label:
            entities[-1]["end"] = end
        elif place:
            entities.append({"start": start, "end": end, "label": label})
        open_label = label if place in ("B", "I") else None
    return {"id": f"{path}:{lines[0][0]}", "text": " ".join(words), "words": words, "entities": entities}

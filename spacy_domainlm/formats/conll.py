"""Entities in CoNLL's columns: a token a line, its BIO tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path

from ..errors import DomainLMError
from .records import LabelledDocument, LabelledSpan, TextRecord
from .text import KEEP_BAD_BYTES, read_lines

CONLL_FILES = (".conll", ".bio", ".iob", ".iob2")
_TAG = re.compile(r"O|([BIESLU])(?:-(\S.*))?")
_NEW_DOCUMENT = re.compile(r"-DOCSTART-|#\s*newdoc")
_STRETCH = 20  # sentences that count as one document, in a file that marks none

Lines = list[tuple[int, list[str]]]  # each line's number and columns


def read_conll(path: Path, encoding: str | None = None) -> Iterator[TextRecord]:
    """A record for each sentence, with spaces between its tokens. IOB1, IOB2, BIOES and BILOU tags all work."""
    return (record for document in read_conll_documents(path, encoding) for record in document.sentences)


def read_conll_documents(path: Path, encoding: str | None = None) -> list[LabelledDocument]:
    """A document's text has a sentence a line."""
    marked: list[list[Lines]] = [[[]]]
    for number, line in enumerate(read_lines(path, encoding), 1):
        if _NEW_DOCUMENT.match(line):
            marked.append([[]])
        elif not line.strip():
            marked[-1].append([])
        elif not _is_comment(line):
            marked[-1][-1].append((number, _columns(line)))
    documents = [sentences for document in marked if (sentences := list(filter(None, document)))]
    column = int(all(_is_numbered(lines) for document in documents for lines in document))
    if len(documents) == 1:
        documents = [documents[0][n : n + _STRETCH] for n in range(0, len(documents[0]), _STRETCH)]
    found = [[_record(path, lines, column) for lines in document] for document in documents]
    for record in (record for records in found for record in records[1:]):
        record["gap"] = "\n"
    return [LabelledDocument(records[0]["id"], [records]) for records in found]


def looks_like_conll(path: Path) -> bool:
    """For a `.tsv` or a `.txt`: whether its first lines end in tags."""
    lines = (line for line in read_lines(path, None, KEEP_BAD_BYTES) if line.strip() and not _is_comment(line))
    rows = [_columns(line) for line in islice(lines, 10) if not _NEW_DOCUMENT.match(line)]
    return bool(rows) and all(len(row) > 1 and _TAG.fullmatch(row[-1]) for row in rows)


def _columns(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None) if cell.strip()]


def _is_comment(line: str) -> bool:
    return line.startswith("#") and bool(re.match(r"#\s*\w+\s*=", line) or not _TAG.fullmatch(_columns(line)[-1]))


def _is_numbered(lines: Lines) -> bool:
    numbers = [int(columns[0]) for _, columns in lines if len(columns) > 2 and columns[0].isdecimal()]
    return bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(lines)))


def _record(path: Path, lines: Lines, column: int) -> TextRecord:
    words = [columns[column] for _, columns in lines]
    entities: list[LabelledSpan] = []
    open_label = None
    for (number, columns), start in zip(lines, accumulate((len(w) + 1 for w in words), initial=0), strict=False):
        if len(columns) < 2 or not (tag := _TAG.fullmatch(columns[-1])):
            raise DomainLMError(f"{path}:{number}: a line needs a token, and last a tag such as O, B-PER or I-PER.")
        place, label, end = tag[1], tag[2] or "ENTITY", start + len(columns[column])
        if place in ("I", "E", "L") and label == open_label:
            entities[-1]["end"] = end
        elif place:
            entities.append({"start": start, "end": end, "label": label})
        open_label = label if place in ("B", "I") else None
    return {"id": f"{path}:{lines[0][0]}", "text": " ".join(words), "words": words, "entities": entities}

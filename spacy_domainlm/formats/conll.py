"""Entities in CoNLL's columns: a token a line, its BIO tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from pathlib import Path

from ..errors import DomainLMError
from ..text.spelling import UNSPACED
from .records import LabelledDocument, LinkedEntity, TextRecord
from .text import KEEP_BAD_BYTES, read_lines

CONLL_FILES = (".conll", ".bio", ".iob", ".iob2")
_TAG = re.compile(r"O|([BIESLU])(?:-(\S.*))?")
_NEW_DOCUMENT = re.compile(r"-DOCSTART-|#\s*newdoc")
_STRETCH = 20  # sentences that count as one document, in a file that marks none

Lines = list[tuple[int, list[str]]]  # each line's number and columns


def read_conll(path: Path, encoding: str | None = None) -> Iterator[TextRecord]:
    """A record for each sentence, with spaces between its tokens. IOB1, IOB2, BIOES and BILOU tags all work."""
    return (record for document in read_conll_documents(path, encoding) for record in document.sentences)


def read_conll_documents(path: Path, encoding: str | None = None, whole: bool = False) -> list[LabelledDocument]:
    """A document's text has a sentence a line. A file that marks no documents is cut up, unless kept `whole`."""
    marked: list[list[Lines]] = [[[]]]
    for number, line in enumerate(read_lines(path, encoding), 1):
        if _NEW_DOCUMENT.match(line):
            marked.append([[]])
        elif not line.strip():
            marked[-1].append([])
        elif not _is_passed_over(line):
            marked[-1][-1].append((number, _columns(line)))
    documents = [sentences for document in marked if (sentences := list(filter(None, document)))]
    column = int(all(_is_numbered(lines) for document in documents for lines in document))
    if documents and len(marked) == 1 and not whole:
        documents = [documents[0][n : n + _STRETCH] for n in range(0, len(documents[0]), _STRETCH)]
    found = [[_record(path, lines, column) for lines in document] for document in documents]
    for record in (record for records in found for record in records[1:]):
        record["gap"] = "\n"
    return [LabelledDocument(records[0]["id"], [records]) for records in found]


def looks_like_conll(path: Path, encoding: str | None = None) -> bool:
    """For a `.tsv` or a `.txt`: whether its first lines end in tags."""
    lines = (line for line in read_lines(path, encoding, KEEP_BAD_BYTES) if line.strip() and not _is_passed_over(line))
    rows = [_columns(line) for line in islice(lines, 10) if not _NEW_DOCUMENT.match(line)]
    return bool(rows) and all(len(row) > 1 and _TAG.fullmatch(row[-1]) for row in rows)


def _columns(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None) if cell.strip()]


def _is_passed_over(line: str) -> bool:
    """A comment, or a token that is white space."""
    if line[0].isspace() and _TAG.fullmatch(line.strip()):
        return True
    return line.startswith("#") and bool(re.match(r"#\s*\w+\s*=", line) or not _TAG.fullmatch(_columns(line)[-1]))


def _is_numbered(lines: Lines) -> bool:
    numbers = [int(columns[0]) for _, columns in lines if len(columns) > 2 and columns[0].isdecimal()]
    return bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(lines)))


def _record(path: Path, lines: Lines, column: int) -> TextRecord:
    words = [columns[column] for _, columns in lines]
    entities: list[LinkedEntity] = []
    open_label = None
    spaced = _with_spaces(words)
    for (number, columns), start in zip(lines, accumulate(map(len, spaced), initial=0), strict=False):
        if len(columns) < 2 or not (tag := _TAG.fullmatch(columns[-1])):
            raise DomainLMError(f"{path}:{number}: a line needs a token, and last a tag such as O, B-PER or I-PER.")
        place, label, end = tag[1], tag[2] or "ENTITY", start + len(columns[column])
        if place in ("I", "E", "L") and label == open_label:
            entities[-1]["end"] = end
        elif place:
            entities.append({"start": start, "end": end, "label": label})
        open_label = label if place in ("B", "I") else None
    return {"id": f"{path}:{lines[0][0]}", "text": "".join(spaced), "words": words, "entities": entities}


def _with_spaces(words: list[str]) -> list[str]:
    """In a script without spaces, only two Latin words get one between them."""
    unspaced = 2 * sum(bool(re.search(f"[{UNSPACED}]", word)) for word in words) > len(words)
    apart = [not unspaced or all(len(word) > 1 and word.isascii() for word in pair) for pair in pairwise(words)]
    return [word + " " * space for word, space in zip(words, [*apart, False], strict=True)]

"""Semantic roles in columns: CoNLL-2012, and the PropBank project's skeleton files, whose words are in CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from ..errors import DomainLMError
from .records import Bounds, FrameRecord, LabelledSpan, TextRecord
from .text import read_lines

ROLE_FILES = (".gold_skel", ".gold_conll", ".v4_gold_conll", ".v4_auto_conll", ".v9_gold_conll", ".conll")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "/.": ".", "/?": "?"}

Words = list[tuple[str, bool]]  # each with whether a space follows


def document_name(path: str | Path) -> str:
    """What a document is called in every kind of file, and in the lists of the official splits."""
    return re.sub(r"(\.xml)?(\.(conllu|conll|\w*gold_\w+))?$", "", Path(path).name.strip())


def read_roles(path: Path, conllu: Mapping[str, Path], counts: Counter) -> Iterator[TextRecord]:
    """A record for each sentence. `conllu` has the files with the words, by document, where those are left out."""
    sentences: list[Words] | None = None
    for number, rows in _blocks(path):
        if min(map(len, rows)) < 8 or len(set(map(len, rows))) > 1:
            raise DomainLMError(f"{path}:{number}: a sentence's lines must all have the same 8 or more columns.")
        words = [(_BRACKETS.get(row[3], row[3]), True) for row in rows]
        if rows[0][3] == "[WORD]":
            if sentences is None:
                name = document_name(path)
                sentences = list(_read_conllu(conllu[name])) if name in conllu else []
            index = int(rows[0][1]) if rows[0][1].isdecimal() else len(sentences)
            words = sentences[index] if index < len(sentences) else []
        if len(words) != len(rows):
            counts["sentences_with_other_words" if words else "sentences_without_words"] += 1
        else:
            yield _record(f"{path}:{number}", words, rows, counts)


def _blocks(path: Path, separator: str | None = None) -> Iterator[tuple[int, list[list[str]]]]:
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), 1) if not line.startswith("#"))
    for filled, group in groupby(lines, lambda line: bool(line[1])):
        if filled:
            block = list(group)
            yield block[0][0], [line.split(separator) for _, line in block]


def _read_conllu(path: Path) -> Iterator[Words]:
    for _, rows in _blocks(path, "\t"):
        words: Words = []
        joined_until, joined_space = 0, True  # "don't" has a line of its own, before those of "do" and "n't"
        for row in rows:
            space = "SpaceAfter=No" not in row[-1]
            if re.fullmatch(r"\d+-\d+", row[0]):
                joined_until, joined_space = int(row[0].partition("-")[2]), space
            elif row[0].isdecimal() and len(row) > 1:
                number = int(row[0])
                words.append((row[1], space if number > joined_until else joined_space and number == joined_until))
        yield words


def _record(place: str, words: Words, rows: list[list[str]], counts: Counter) -> TextRecord:
    starts = list(accumulate((len(word) + space for word, space in words), initial=0))

    def span(first: int, last: int) -> Bounds:
        return {"start": starts[first], "end": starts[last] + len(words[last][0])}

    is_2012 = len(rows[0]) >= 12 and "*" not in rows[0][8]  # it has senses, speakers, entities and coreference too
    columns = list(zip(*(row[11:-1] if is_2012 else row[8:] for row in rows), strict=True))
    predicates = [(i, f"{row[6]}.{row[7]}" if is_2012 else row[7]) for i, row in enumerate(rows) if row[7] != "-"]
    text = "".join(word + " " * space for word, space in words).rstrip(" ")
    record: TextRecord = {"id": place, "text": text, "words": [word for word, _ in words], "general": True}
    if len(predicates) != len(columns):
        counts["sentences_with_unmatched_predicates"] += 1
        return record
    frames: list[FrameRecord] = []
    for (index, roleset), column in zip(predicates, columns, strict=True):
        spans = [(a, b, role) for a, b, role in _spans(column) if role not in ("V", "C-V")]
        arguments: list[LabelledSpan] = [{**span(a, b), "label": role} for a, b, role in spans if not a <= index <= b]
        counts.update(arguments=len(arguments), arguments_around_their_predicate=len(spans) - len(arguments))
        frames.append({**span(index, index), "roleset": roleset, "arguments": arguments})
    counts["predicates"] += len(frames)
    return {**record, "frames": frames}


def _spans(column: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """The outermost brackets of a column such as `(ARG1*`, `*`, `*)`."""
    depth, start, role = 0, 0, ""
    for i, cell in enumerate(column):
        if not depth and (opened := re.match(r"\(([^(*]+)", cell)):
            start, role = i, opened[1]
        depth += cell.count("(") - cell.count(")")
        if not depth and ")" in cell:
            yield start, i, role

"""A document as the patterns read it, however it was wrapped, spaced or encoded."""

import re
from array import array
from dataclasses import dataclass

from ...text.conventions import Conventions
from ...text.sentences import sentence_bounds
from ...text.spelling import plain
from .found import Found

_LETTER = re.compile(r".[\u0300-\u036f]{0,8}")
_WRAPPED = 60  # characters in a line
_GOES_ON = re.compile(r"[^\W\d_]{2,40},? [a-z]")
_DASHES = str.maketrans("‐‑‒’", "---'")


@dataclass(frozen=True)
class Layout:
    """Words are one space apart. A line break stays only where it ends a sentence."""

    text: str
    sentences: list[tuple[int, int]]
    _starts: array  # of each character, in the document
    _ends: array

    @classmethod
    def of(cls, document: str, conventions: Conventions) -> "Layout":
        parts: list[str] = []
        sentences, starts, ends = [], array("i"), array("i")
        done = 0
        for start, end in sentence_bounds(document, conventions):
            first = None
            for word in re.compile(r"\S+").finditer(document, start, end):
                if parts and word.start() > done:
                    parts.append("\n" if first is None and _ends_line(document, done, word.start()) else " ")
                    starts.append(done)
                    ends.append(word.start())
                first, done = len(starts) if first is None else first, word.end()
                if word[0].isascii():
                    parts.append(word[0])
                    starts.extend(range(word.start(), done))
                    ends.extend(range(word.start() + 1, done + 1))
                    continue
                for letter in _LETTER.finditer(document, *word.span()):
                    parts.append(spelling := plain(letter[0]).translate(_DASHES))
                    starts.extend([letter.start()] * len(spelling))
                    ends.extend([letter.end()] * len(spelling))
            if first is not None:
                sentences.append((first, len(starts)))
        return cls("".join(parts), sentences, starts, ends)

    def in_document(self, span: Found) -> Found:
        return Found(self._starts[span.start], self._ends[span.end - 1], span.label)


def _ends_line(document: str, end: int, start: int) -> bool:
    """Whether a line ends between these offsets, unless it is prose that may be wrapped within a name."""
    if not (breaks := len(re.findall("\r\n?|\n", document[end:start]))):
        return False
    line = re.split("[\r\n]", document[max(0, end - _WRAPPED) : end])[-1]
    return not (breaks == 1 and len(line) == _WRAPPED and line[-1].islower() and _GOES_ON.match(document, start))

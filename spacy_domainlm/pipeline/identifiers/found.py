"""What has been found, by its characters, and how it is replaced."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

LABELS = ("PERSON", "GPE", "DATE", "PHONE", "EMAIL", "ID", "AGE")
KINDS = LABELS[:2]  # of names
_JOINS = {"PERSON": re.compile(" ?"), "GPE": re.compile(",? ?")}


class Found(NamedTuple):
    start: int
    end: int
    label: str


def merge(text: str, spans: Iterable[Found]) -> list[Found]:
    """In order. Spans that overlap become one, with the label of the first, and so do the parts of a name."""
    merged: list[Found] = []
    for span in sorted(spans, key=lambda span: span.start):
        last = merged[-1] if merged else None
        joins = last and last.label == span.label and _JOINS.get(span.label)
        if last and (span.start < last.end or (joins and joins.fullmatch(text, last.end, span.start))):
            merged[-1] = last._replace(end=max(last.end, span.end))
        else:
            merged.append(span)
    return merged


def replaced(text: str, spans: Sequence[Found]) -> str:
    """The text with each of the merged spans replaced by its label."""
    parts, done = [], 0
    for start, end, label in spans:
        parts += [text[done:start], label]
        done = end
    return "".join(parts) + text[done:]

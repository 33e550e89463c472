"""Cut a report or a book into sections under their headings, and those into stretches for the pipeline."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .conventions import ENGLISH, Conventions
from .sentences import NAMED_HEADING, sentence_bounds

_HEADING = re.compile(NAMED_HEADING, re.DOTALL)
_LONGEST_STRETCH = 20_000  # characters, unless one sentence is longer
LONGEST_WHOLE = 100_000  # no more than this goes through a pipeline as one doc


@dataclass
class Stretch:
    """Whole sentences of one section. The stretches of a text cover it exactly."""

    section: int
    heading: str
    start: int
    end: int


def stretches(text: str, conventions: Conventions = ENGLISH) -> Iterator[Stretch]:
    for stretch in _of_sentences(text, conventions):
        start = stretch.start
        while stretch.end - start > LONGEST_WHOLE:  # no prose, then: cut it after a space, if there is any
            end = text.rfind(" ", start + LONGEST_WHOLE // 2, start + LONGEST_WHOLE) + 1 or start + LONGEST_WHOLE
            yield replace(stretch, start=start, end=end)
            start = end
        yield replace(stretch, start=start)


def _of_sentences(text: str, conventions: Conventions) -> Iterator[Stretch]:
    current = Stretch(1, "", 0, len(text))
    for number, (start, end) in enumerate(sentence_bounds(text, conventions)):
        heading = _heading(text, start, end)
        if number and (heading or end - current.start > _LONGEST_STRETCH):
            yield Stretch(current.section, current.heading, current.start, start)
            current = Stretch(current.section + bool(heading), current.heading, start, len(text))
        current.heading = heading or current.heading
    yield current


def _heading(text: str, start: int, end: int) -> str | None:
    """A Markdown heading, a chapter's, a label in capitals, or a short line of its own that is no sentence."""
    sentence = " ".join(text[start:end].split())
    starts_line = not text[max(0, start - 20) : start].rpartition("\n")[2].strip()
    alone = starts_line and not text[end : end + 20].partition("\n")[0].strip()
    short = len(sentence) <= 80 and sentence[0].isalpha() and sum(map(str.isalpha, sentence)) > 2
    label = sentence.rstrip(",").endswith(":") and (sentence.isupper() or alone)
    if (starts_line and _HEADING.fullmatch(sentence)) or (short and (label or (alone and sentence.isupper()))):
        return sentence.lstrip("# ").rstrip(":,")
    return None

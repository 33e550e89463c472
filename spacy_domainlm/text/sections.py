"""The sections of a report or a book and their kinds, its lists, and its stretches for the pipeline."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from .conventions import ENGLISH, Conventions, kind_of
from .sentences import NAMED_HEADING, list_marker, sentence_bounds

OTHER = "other"  # the kind of a section whose heading is not known
_HEADING = re.compile(NAMED_HEADING, re.DOTALL)
_LABEL = re.compile(r"(?:\W{1,3}|[\dIVX]{1,4}\. )?([^\W\d_][^:.,;?]{0,60}):(?!\d)")
BEFORE_THE_OPERATION = ("consent", "history", "indications", "past_history", "family_history", "social_history")
_LONGEST_LABEL = 6  # words
_WIDEST_WRAP, _LONGEST_LINE = 110, 2000  # characters
_DEEPEST_LISTS, _LONGEST_DEEP_LIST = 8, 50  # a list inside that many others has at most so many sentences
_LONGEST_STRETCH = 20_000  # characters, unless one sentence is longer
LONGEST_WHOLE = 100_000  # no more than this goes through a pipeline as one doc

Bounds = Sequence[tuple[int, int]]  # of sentences


class _Heading(NamedTuple):
    """What a sentence heads. "Port placement:" has a title but no kind, and the field "Drains: none" the reverse."""

    kind: str | None
    title: str | None
    alone: bool  # the title is the whole sentence


class Part(NamedTuple):
    """Whole sentences, by their numbers: a section with its heading, or the items of a list."""

    kind: str
    first: int
    after: int


def sections_of(text: str, bounds: Bounds, conventions: Conventions = ENGLISH) -> list[Part]:
    """A section lasts until the next. A field, such as "Drains: none", takes only its line out of the one around it."""
    return _outline(text, bounds, conventions)[0]


def _outline(text: str, bounds: Bounds, conventions: Conventions) -> tuple[list[Part], dict[int, str]]:
    """The sections, and the titles by their sentence. What looks like a title within the history is part of it."""
    parts: list[Part] = []
    titles = {}
    found = [_heading(text, start, end, conventions) for start, end in bounds]
    headings = [heading.kind for heading in found]
    last_procedure = max((n for n, kind in enumerate(headings) if kind == "procedure"), default=0)
    kind, field_end = None, 0
    for number, ((start, end), own) in enumerate(zip(bounds, headings, strict=True)):
        if own:
            told_first = own in BEFORE_THE_OPERATION and number < last_procedure
            field_end = 0 if told_first else _end_of_field(text, start, end, own, conventions)
            kind = kind if field_end else own
        elif kind in (*BEFORE_THE_OPERATION, "plan", "goals") and _is_other_label(text, start, end, conventions):
            kind = own = OTHER
        elif kind in BEFORE_THE_OPERATION and number > last_procedure:  # the operation may follow with no heading
            prose = len(text[start:end].split()) > _LONGEST_LABEL and not list_marker(text[start:end])
            ended = prose and _starts_paragraph(text, start) and not found[number - 1].alone
            own = kind_of(text[start:end], conventions.turns)
            kind = own or (None if ended else kind)
        current = own or (parts[-1].kind if start < field_end else kind)
        if (title := found[number].title) and (own or current not in BEFORE_THE_OPERATION):
            titles[number] = title
        if current and (own or current != parts[-1].kind):
            parts.append(Part(current, number, number + 1))
        elif current:
            parts[-1] = parts[-1]._replace(after=number + 1)
    return parts, titles


def lists_of(text: str, bounds: Bounds, conventions: Conventions = ENGLISH) -> Iterator[Part]:
    """The items under each line that denies them, or makes them a condition or a possibility."""
    ends: list[int] = []  # of the lists that are open
    for number, (start, end) in enumerate(bounds[:-1]):
        if kind := _kind_of_list(text[start:end], text[slice(*bounds[number + 1])], conventions):
            ends = [after for after in ends if after > number]
            limit = len(bounds) if len(ends) < _DEEPEST_LISTS else min(len(bounds), number + 1 + _LONGEST_DEEP_LIST)
            if (after := _end_of_list(text, bounds, number, limit, conventions)) > number + 1:
                ends.append(after)
                yield Part(kind, number + 1, after)


def _kind_of_list(line: str, item: str, conventions: Conventions) -> str | None:
    """A denial must open or close the line. Without a colon, any cue must open it, and the items need bullets."""
    if not (line.endswith(":") or (line[-1] not in ".?!" and list_marker(item) and not list_marker(line))):
        return None
    words = re.sub(r"\(.{0,80}?\)|(?i:no)\. ?\d", "", line[-300:]).split()
    kind = kind_of(" ".join(words), conventions.lists)
    edges = words[:2] if not line.endswith(":") else [*words[:3], *words[-4:]] if kind == "denial" else words
    return kind if kind != OTHER and kind == kind_of(" ".join(edges), conventions.lists) else None


def _end_of_list(text: str, bounds: Bounds, opening: int, limit: int, conventions: Conventions) -> int:
    """Items are marked and indented alike. A list with no bullets ends with its paragraph."""

    def look(number: int) -> tuple[int, str | None]:
        start, end = bounds[number]
        indent = len(_before_on_line(text, start).expandtabs())
        return indent // 2, list_marker(text[start:end])  # " 9." and "10." are alike

    indent, marker = look(opening + 1)
    if marker and (indent, marker) == look(opening):
        return opening + 1
    below = "\n" in text[bounds[opening][1] : bounds[opening + 1][1]]
    for number in range(opening + 2, limit):
        start, end = bounds[number]
        if not (breaks := text.count("\n", bounds[number - 1][1], start)):
            if marker or below:
                continue
            return number
        below = True
        own_indent, own_marker = look(number)
        if own_indent > indent:
            continue
        if (own_indent, own_marker) != (indent, marker) or text[end - 1] == ":":
            return number
        if not marker and (breaks > 1 or _heading(text, start, end, conventions).kind):
            return number
    return limit


def _heading(text: str, start: int, end: int, conventions: Conventions) -> _Heading:
    kinds, sentence = conventions.sections + conventions.fields, " ".join(text[start:end][:200].split())
    label, title = _LABEL.match(sentence), _title(text, start, end)
    nothing = _Heading(None, title, bool(title))
    if sentence.split()[0].lower() in conventions.openers and len(sentence.split()) > 3:
        return nothing  # "After consent was obtained:"
    short = label and len(label[1].split()) <= _LONGEST_LABEL
    if label and short and (label[1].isupper() or (_starts_line(text, start) and not list_marker(sentence))):
        is_field = kind_of(label[1], conventions.fields)
        if sentence[label.end() :].strip(" .").lower() in conventions.answers and not is_field:
            return nothing  # an item of a form: "Consent signed: yes"
        if kind := kind_of(label[1], kinds):
            return _Heading(kind, title or (None if kind == is_field else label[1]), bool(title))
    if title and (title.isupper() or not sentence.endswith(":")):
        return _Heading(kind_of(title, kinds) or OTHER, title, True)
    if title:
        return _Heading(kind_of(title, kinds) if len(title.split()) <= _LONGEST_LABEL else None, title, True)
    alone = _starts_line(text, start) and _ends_line(text, end)
    kind = next((kind for phrase, kind in kinds if phrase.strip() == sentence.lower()), None) if alone else None
    return _Heading(kind, sentence if kind else None, False)


def _is_other_label(text: str, start: int, end: int, conventions: Conventions) -> bool:
    """A short label that stands alone and introduces no list, or that the language knows as a heading."""
    label, colon, value = text[start:end].partition(":")
    alone = not value and _starts_line(text, start) and _ends_line(text, end) and len(label.split()) <= 3
    return bool(colon) and (label.lower() in conventions.headings or (alone and not kind_of(label, conventions.lists)))


def _end_of_field(text: str, start: int, end: int, kind: str, conventions: Conventions) -> int:
    """Where the line ends, if it is a heading with all of its value: no list, wrapped prose or paragraph follows."""
    line, newline, rest = text[start : start + _LONGEST_LINE].partition("\n")
    value, following = line.partition(":")[2].strip(" \t\r*_"), rest.partition("\n")[0].strip()
    if conventions.telegraphic and value and not list_marker(value):
        return end
    if not (newline and value) or list_marker(value):
        return 0
    if kind.endswith("_history") and value.endswith(".") and following and ":" not in following:
        return 0
    if len(line) > _WIDEST_WRAP:
        whole = kind in BEFORE_THE_OPERATION and following and not list_marker(following)
    else:
        whole = len(line) < _WIDEST_WRAP / 2 or not following or (value.endswith(".") or not following[0].islower())
    return start + len(line) if whole else 0


def _before_on_line(text: str, start: int) -> str:
    return text[max(0, start - 20) : start].rpartition("\n")[2]


def _starts_line(text: str, start: int) -> bool:
    return not _before_on_line(text, start).strip()


def _starts_paragraph(text: str, start: int) -> bool:
    before = text[max(0, start - 40) : start]
    return not before.strip() or before[len(before.rstrip()) :].count("\n") > 1


def _ends_line(text: str, end: int) -> bool:
    return not text[end : end + 20].partition("\n")[0].strip()


class Extent(NamedTuple):
    """A section or a list, by its offsets in the text."""

    kind: str
    start: int
    end: int


@dataclass
class Stretch:
    """Whole sentences under one title. The stretches of a text cover it exactly.

    It has the starts of its sentences, and the sections and lists that it touches, as found in the whole text.
    """

    section: int
    heading: str
    start: int
    end: int
    starts: Sequence[int] = ()
    sections: Sequence[Extent] = ()
    lists: Sequence[Extent] = ()


def stretches(text: str, conventions: Conventions = ENGLISH) -> Iterator[Stretch]:
    bounds = sentence_bounds(text, conventions)
    sections, titles = _outline(text, bounds, conventions)
    found = list(_cut(text, bounds, titles))
    starts, edges = [start for start, _ in bounds], [stretch.end for stretch in found]
    for stretch in found:
        stretch.starts = starts[bisect_left(starts, stretch.start) : bisect_left(starts, stretch.end)]
    for name, parts in (("sections", sections), ("lists", lists_of(text, bounds, conventions))):
        for part in parts:
            extent = Extent(part.kind, bounds[part.first][0], bounds[part.after - 1][1])
            for stretch in found[bisect_left(edges, extent.start + 1) : bisect_left(edges, extent.end) + 1]:
                setattr(stretch, name, (*getattr(stretch, name), extent))
    return iter(found)


def _cut(text: str, bounds: Bounds, titles: dict[int, str]) -> Iterator[Stretch]:
    cuts = [(1, titles.get(0, ""), 0)]
    for number, (start, end) in enumerate(bounds[1:], 1):
        section, title, before = cuts[-1]
        if number in titles or end - before > _LONGEST_STRETCH:
            cuts.append((section + (number in titles), titles.get(number, title), start))
    for (section, title, start), (*_, after) in pairwise([*cuts, (0, "", len(text))]):
        while after - start > LONGEST_WHOLE:  # no prose, then: cut it after a space, if there is any
            end = text.rfind(" ", start + LONGEST_WHOLE // 2, start + LONGEST_WHOLE) + 1 or start + LONGEST_WHOLE
            yield Stretch(section, title, start, end)
            start = end
        yield Stretch(section, title, start, after)


def _title(text: str, start: int, end: int) -> str | None:
    """A Markdown heading, a chapter's, a label in capitals, or a short line of its own that is no sentence."""
    sentence = " ".join(text[start:end].split())
    starts_line = _starts_line(text, start)
    alone = starts_line and _ends_line(text, end)
    short = len(sentence) <= 80 and sentence[0].isalpha() and sum(map(str.isalpha, sentence)) > 2
    label = sentence.rstrip(",").endswith(":") and (sentence.isupper() or alone)
    # In a note that is all in capitals, they mark nothing.
    stands_out = sentence.isupper() and not re.search(r"[.:]", sentence) and not _all_capitals(text, start, end)
    # And "COPD" in a list is no heading.
    stands_out = stands_out and (_starts_paragraph(text, start) or text[max(0, start - 4) : start].rstrip()[-1:] == ".")
    if (starts_line and _HEADING.fullmatch(sentence)) or (short and (label or (alone and stands_out))):
        return sentence.lstrip("# ").rstrip(":,")
    return None


def _all_capitals(text: str, start: int, end: int) -> bool:
    return text[max(0, start - 200) : end + 200].isupper()

"""What a book prints beside its prose: running headers, page numbers and reference lists."""

import re
from collections.abc import Iterator, Sequence
from statistics import median

from .layout import Line, rows_of

_PAGE_NUMBER = re.compile(r"\W*(page|pagina|p\.)? ?(#|[ivxl]{1,6})( ?(of|van|/) ?#)?\W*")
_REFERENCES = re.compile(
    r"([\d.]+ )?((selected |key )?references|bibliography|(literature|works) cited|(further|suggested) readings?"
    r"|literatuur(lijst)?|referenties):?",
    re.IGNORECASE,
)
_CITATION = re.compile(r"\b(1[89]|20)\d\d[a-z]?([).;,:]|$)|\bet al\b|\bdoi\b|https?://", re.IGNORECASE)
_CHAPTER = re.compile(r"(chapter|section|part|appendix|hoofdstuk) [\dA-Z]+\b", re.IGNORECASE)
_LONGEST_ENTRY = 6  # lines


def without_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop rows in the margins that stand apart, in no large type, and are a page number or recur on a page nearby."""
    heights = [line.height for page in pages for line in page]
    largest = 1.3 * median(heights) if heights else 0
    edges = [[row for row in _edge_rows(page) if row[0].height <= largest] for page in pages]
    marks = [{mark for row in rows for mark in _marks(row)} for rows in edges]
    kept = []
    for number, (page, rows) in enumerate(zip(pages, edges, strict=True)):
        nearby = set().union(*marks[max(0, number - 2) : number], *marks[number + 1 : number + 3])
        running = {line for row in rows if _PAGE_NUMBER.fullmatch(_key(row)) or _marks(row) & nearby for line in row}
        kept.append([line for line in page if line not in running])
    return kept


def _key(row: Sequence[Line]) -> str:
    return re.sub(r"\d+", "#", " ".join(line.text for line in row).casefold())


def _marks(row: Sequence[Line]) -> set[str | int]:
    """What a header shares with its neighbours: its words, or a number at either end that keeps step with the pages."""
    words = " ".join(line.text for line in row).split()
    return {_key(row), *(int(word) - row[0].page for word in (words[0], words[-1]) if re.fullmatch(r"\d{1,5}", word))}


def _edge_rows(page: Sequence[Line]) -> Iterator[list[Line]]:
    """The rows at the top and the bottom that more than an empty line parts from the rest."""
    downwards = rows_of(page)
    for rows in (downwards, downwards[::-1]):
        for count, row in enumerate(rows[:3], 1):
            if not row[0].in_margin:
                break
            if count == len(rows) or abs(rows[count][0].top - row[0].top) > 2 * row[0].height:
                yield from rows[:count]
                break


def without_references(lines: list[Line]) -> list[Line]:
    """Drop each heading such as "References", with the citations that follow it."""
    kept, at = [], 0
    while at < len(lines):
        end = _end_of_citations(lines, at + 1) if _REFERENCES.fullmatch(lines[at].text) else None
        if end is None:
            kept.append(lines[at])
        at = end or at + 1
    return kept


def _end_of_citations(lines: list[Line], start: int) -> int | None:
    end = None
    for at in range(start, len(lines)):
        line = lines[at]
        heading = line.height > 1.15 * lines[start].height or _CHAPTER.match(line.text)
        if heading or at - (end or start) >= _LONGEST_ENTRY:
            break
        rest_of_entry = at == end and not lines[at - 1].text.endswith(".") and line.left > lines[start].left + 1
        if _CITATION.search(line.text) or rest_of_entry:
            end = at + 1
    return end

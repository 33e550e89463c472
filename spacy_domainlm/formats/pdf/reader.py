"""A PDF's characters, gathered into pieces of lines."""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from ...errors import DomainLMError, warn_once
from ...extras import require
from .. import text
from ..typography import in_font, superscript, unreadable
from .answers import answers_on
from .layout import Line

MAX_PAGES = 20_000
_MARGIN = 0.13  # of the page's height
_WIDEST_SPACE = 0.8  # of a line's height; a wider gap may be a gutter
_HYPHENS = "\x02\xad\u2010\ufffe"  # PDFium marks one at the end of a line


def read_pages(path: Path) -> list[list[Line]]:
    pdfium = require("pypdfium2", "pdf", f"Reading {path.name}")
    pages, size = [], 0
    try:
        with closing(pdfium.PdfDocument(path)) as document:
            _open_forms(pdfium.raw, document, path)
            if len(document) > MAX_PAGES:
                raise DomainLMError(f"{path} has more than {MAX_PAGES:,} pages: split it.")
            for number in range(len(document)):
                with closing(document[number]) as page, closing(page.get_textpage()) as characters:
                    if (size := size + characters.count_chars()) > text.MAX_CHARACTERS:
                        raise DomainLMError(f"{path}: {text.too_long()}")
                    pages.append(_page(pdfium.raw, page, characters, number, path))
    except pdfium.PdfiumError:
        raise DomainLMError(f"{path} is not a whole PDF, or it has a password: save it again.") from None
    return pages


def _open_forms(raw: Any, document: Any, path: Path) -> None:
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise DomainLMError(f"{path} is an XFA form, whose answers cannot be read: print it to a new PDF.")
    if document.get_formtype() == raw.FORMTYPE_XFA_FOREGROUND:
        warn_once(f"{path} is partly an XFA form, so answers may be missing: print it to a new PDF.")
    document.init_forms()


def _page(raw: Any, page: Any, characters: Any, number: int, path: Path) -> list[Line]:
    """Text that runs in another direction than most of the page, such as a stamp in the margin, is left out."""
    found = ((i, _letter(raw, characters, i, path)) for i in range(characters.count_chars()))
    letters = {i: letter for i, letter in found if not letter.isspace()}
    turns = {i: round(raw.FPDFText_GetCharAngle(characters, i) * 2 / math.pi) % 4 for i in letters}
    ((turn, _),) = Counter(turns.values() or [0]).most_common(1)
    upright = {i: letter for i, letter in letters.items() if turns[i] == turn}
    lines = list(_pieces(page, characters, upright, turn, number)) if upright else []
    return lines + [_answer(text, _upright(box, turn), lines, number) for text, box in answers_on(raw, page)]


def _answer(text: str, box: tuple[float, ...], lines: list[Line], number: int) -> Line:
    """It is put level with the first line of text beside its box, since boxes are taller than their questions."""
    left, right, top, bottom = box
    beside = [line for line in lines if top < (line.top + line.bottom) / 2 < bottom]
    if question := min(beside, key=lambda line: (line.left > left, line.top), default=None):
        top, bottom = question.top, question.bottom
    else:
        bottom = min(bottom, top + median([line.height for line in lines] or [bottom - top]))
    return Line(text, number, left, right, top, bottom, has_answer=True)


def _letter(raw: Any, characters: Any, index: int, path: Path) -> str:
    code = raw.FPDFText_GetUnicode(characters, index)
    if 0xF020 <= code <= 0xF0FF:
        raw.FPDFText_GetFontInfo(characters, index, font := ctypes.create_string_buffer(256), len(font), None)
        return in_font(chr(code), font.value.decode("latin-1"), path)
    if not code:
        return unreadable("symbols of a font that is not known", path)
    if chr(code) in _HYPHENS:
        return "-"
    return unicodedata.normalize("NFKC", chr(code)) if 0xFB00 <= code <= 0xFB06 else chr(code)  # ligatures


def _pieces(page: Any, characters: Any, letters: dict[int, str], turn: int, number: int) -> Iterator[Line]:
    _, _, page_top, page_bottom = _upright(page.get_bbox(), turn)
    margin = _MARGIN * (page_bottom - page_top)

    def line(parts: list[str], boxes: list[tuple[float, ...]]) -> Line:
        _, _, top, bottom = sorted(boxes, key=lambda box: box[3] - box[2])[len(boxes) // 2]
        in_margin = bottom < page_top + margin or top > page_bottom - margin
        spelt = "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Line(spelt, number, boxes[0][0], boxes[-1][1], top, bottom, in_margin)

    parts: list[str] = []
    boxes: list[tuple[float, ...]] = []
    base: tuple[float, ...] = ()  # the last letter that stands on the line
    for i, letter in letters.items():
        left, _, top, bottom = box = _upright(characters.get_charbox(i, loose=True), turn)
        if boxes:
            last = boxes[-1]
            height = max(bottom - top, last[3] - last[2])
            level = min(bottom, last[3]) - max(top, last[2]) > 0.4 * min(bottom - top, last[3] - last[2])
            if not level or not last[0] - height < left < last[1] + _WIDEST_SPACE * height:
                yield line(parts, boxes)
                parts, boxes = [], []
            elif i - 1 not in letters and not _touch_across_sizes(last, box):
                parts.append(" ")
        if boxes and _is_raised(box, base):
            parts.append(superscript(letter) if not letter.isalpha() else letter)
        else:
            parts.append(letter)
            base = box
        boxes.append(box)
    yield line(parts, boxes)


def _is_raised(box: tuple[float, ...], base: tuple[float, ...]) -> bool:
    height = base[3] - base[2]
    return box[3] - box[2] < 0.85 * height and box[3] < base[3] - 0.25 * height


def _touch_across_sizes(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """PDFium makes up a space beside a superscript or a subscript."""
    small, large = sorted(box[3] - box[2] for box in (first, second))
    return small < 0.85 * large and second[0] - first[1] < 0.1 * small


def _upright(box: tuple[float, ...], turn: int) -> tuple[float, ...]:
    """Left, right, top and bottom, as a reader sees them who has turned the page to suit its text."""
    left, low, right, high = box
    for _ in range(turn):
        left, low, right, high = -high, left, -low, right
    return left, right, -high, -low

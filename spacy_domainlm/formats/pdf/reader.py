"""A PDF's characters, gathered into pieces of lines."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from ...errors import DomainLMError
from ...extras import require
from .. import text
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
            if len(document) > MAX_PAGES:
                raise DomainLMError(f"{path} has more than {MAX_PAGES:,} pages: split it.")
            for number in range(len(document)):
                with closing(document[number]) as page, closing(page.get_textpage()) as characters:
                    if (size := size + characters.count_chars()) > text.MAX_CHARACTERS:
                        raise DomainLMError(f"{path}: {text.too_long()}")
                    pages.append(list(_pieces(pdfium.raw, page, characters, number)))
    except pdfium.PdfiumError:
        raise DomainLMError(f"{path} is not a whole PDF, or it has a password: save it again.") from None
    return pages


def _pieces(raw: Any, page: Any, characters: Any, number: int) -> Iterator[Line]:
    """Text that runs in another direction than most of the page, such as a stamp in the margin, is left out."""
    codes = [raw.FPDFText_GetUnicode(characters, i) for i in range(characters.count_chars())]
    letters = {i: chr(code) for i, code in enumerate(codes) if code and not chr(code).isspace()}
    turns = {i: round(raw.FPDFText_GetCharAngle(characters, i) * 2 / math.pi) % 4 for i in letters}
    if not turns:
        return
    ((turn, _),) = Counter(turns.values()).most_common(1)
    _, _, page_top, page_bottom = _upright(page.get_bbox(), turn)
    margin = _MARGIN * (page_bottom - page_top)

    def line(parts: list[str], boxes: list[tuple[float, ...]]) -> Line:
        _, _, top, bottom = sorted(boxes, key=lambda box: box[3] - box[2])[len(boxes) // 2]
        in_margin = bottom < page_top + margin or top > page_bottom - margin
        spelt = "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Line(spelt, number, boxes[0][0], boxes[-1][1], top, bottom, in_margin)

    parts: list[str] = []
    boxes: list[tuple[float, ...]] = []
    for i in (i for i in letters if turns[i] == turn):
        left, _, top, bottom = box = _upright(characters.get_charbox(i, loose=True), turn)
        if boxes:
            last = boxes[-1]
            height = max(bottom - top, last[3] - last[2])
            level = min(bottom, last[3]) - max(top, last[2]) > 0.4 * min(bottom - top, last[3] - last[2])
            if not level or not last[0] - height < left < last[1] + _WIDEST_SPACE * height:
                yield line(parts, boxes)
                parts, boxes = [], []
            elif i - 1 not in letters:
                parts.append(" ")
        parts.append(_spelling(letters[i]))
        boxes.append(box)
    yield line(parts, boxes)


def _upright(box: tuple[float, ...], turn: int) -> tuple[float, ...]:
    """Left, right, top and bottom, as a reader sees them who has turned the page to suit its text."""
    left, low, right, high = box
    for _ in range(turn):
        left, low, right, high = -high, left, -low, right
    return left, right, -high, -low


def _spelling(letter: str) -> str:
    if letter in _HYPHENS:
        return "-"
    return unicodedata.normalize("NFKC", letter) if "\ufb00" <= letter <= "\ufb06" else letter  # ligatures

"""Put the pieces of text on a page in the order of reading, whatever the order in which they were drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

_GUTTER_PLACES = [step / 200 for step in range(50, 151)]  # as a share of the width of the text
_COLUMN_WORDS = 3  # a column of prose has lines of more words than a column of a form


@dataclass(frozen=True, slots=True)
class Line:
    """Text on one baseline. `top` and `bottom` count down from the top of the page, in points."""

    text: str
    page: int
    left: float
    right: float
    top: float
    bottom: float
    in_margin: bool = False
    column_left: float = 0.0
    column_right: float = 0.0
    has_answer: bool = False  # to a question of a form

    @property
    def height(self) -> float:
        return self.bottom - self.top


def rows_of(pieces: Sequence[Line]) -> list[list[Line]]:
    """The pieces that stand side by side, from the top down and from the left."""
    rows: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if rows and (piece.top + piece.bottom) / 2 < rows[-1][0].bottom:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def reading_order(pieces: Sequence[Line]) -> list[Line]:
    """Whole lines. What runs across the gutter, such as a title, cuts the page into bands that are read in turn."""
    if not pieces:
        return []
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    gutter = min(
        (left + share * (right - left) for share in _GUTTER_PLACES),
        key=lambda x: (sum(p.left < x < p.right for p in pieces), abs(2 * x - left - right)),
    )
    lines = []
    for across, group in groupby(rows_of(pieces), lambda row: any(p.left < gutter < p.right for p in row)):
        band = list(group)
        first = [piece for row in band for piece in row if piece.right <= gutter]
        second = [piece for row in band for piece in row if piece.right > gutter]
        is_form = any(piece.has_answer for piece in (*first, *second))
        if not (across or is_form) and first and second and _is_prose(first, gutter - left):
            lines += reading_order(first) + reading_order(second)
        else:
            lines += [replace(_joined(row), column_left=left, column_right=right) for row in band]
    return lines


def _is_prose(column: Sequence[Line], width: float) -> bool:
    full = [p for p in column if p.right - p.left > 0.6 * width and len(p.text.split()) >= _COLUMN_WORDS]
    return len(full) >= 2


def _joined(row: Sequence[Line]) -> Line:
    main = max(row, key=lambda piece: len(piece.text))
    right = max(piece.right for piece in row)
    text, has_answer = " ".join(piece.text for piece in row), any(piece.has_answer for piece in row)
    return replace(main, text=text, left=row[0].left, right=right, has_answer=has_answer)

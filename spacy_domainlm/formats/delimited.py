"""CSV and TSV. The header is the first row that has the wanted columns, and it shows the separator."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace

from ..errors import DomainLMError, warn_once
from . import text
from .archives import unpacked
from .columns import HEADER_WITHIN, Reject, Row, find_column, is_header, no_header
from .text import BAD_BYTE, KEEP_BAD_BYTES, UNDECODABLE, pieces, too_long

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"  # for a single column, in which programs quote only their own separator
_LONGEST_HEADER = 2**20  # characters


def read_delimited(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    csv.field_size_limit(max(csv.field_size_limit(), text.MAX_CHARACTERS, _LONGEST_HEADER))
    lines, top = pieces(unpacked(path), path, encoding, KEEP_BAD_BYTES), []
    for line in islice(lines, HEADER_WITHIN):
        top.append(line)
        if len(line) > _LONGEST_HEADER:
            break
    if not any(map(str.strip, top)):
        return
    at, separator, header = _find_header(path, top, required, _separators(separator))
    first_wanted = find_column(header, required[0], str(path)) if required else None
    rows = _Rows(path, chain(top[at + 1 :], lines), at + 1, separator, len(header))
    for place, cells in rows.read(spaced=separator + " " in top[at]):
        if isinstance(cells, str):
            yield Reject(place, cells)
            continue
        quoted_empty = cells == [""] and len(header) == 1  # how programs write an empty note in a single column
        if not (any(cell.strip() for cell in cells) or quoted_empty) or cells == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]) or len(cells) <= (first_wanted or 0):
            reason = f"{len(cells)} cells under {len(header)} columns"
            yield Reject(place, f"{reason}; a text with {separator!r} or a line break must be in double quotes.")
        elif any(map(BAD_BYTE.search, cells)):
            yield Reject(place, UNDECODABLE)
        else:
            yield Row(place, header, (cells + [""] * len(header))[: len(header)])


class _TooLong(Exception):
    pass


class _Rows:
    """The rows under a header. It keeps the lines of the row in hand, so as to go on after one that is no CSV."""

    def __init__(self, path: Path, lines: Iterator[str], number: int, separator: str, width: int) -> None:
        self.path, self.lines, self.number, self.separator, self.width = path, lines, number, separator, width
        self.taken: list[str] = []
        self.put_back: deque[str] = deque()

    def read(self, spaced: bool) -> Iterator[tuple[str, list[str] | str]]:
        """Each row's place, and its cells or the reason why it has none."""
        while True:
            place, self.taken = f"{self.path}:{self.number + 1}", []
            reader = csv.reader(self._take(), delimiter=self.separator, strict=True, skipinitialspace=spaced)
            try:
                cells: list[str] | str | None = next(reader, None)
            except (csv.Error, _TooLong) as error:
                cells = self._unquoted() or self._reason(error, place)
            if cells is None:
                return
            if len(self.taken) > 1 and self._are_rows(self.taken):
                warn_once(f"{self.path} has lines that look like rows, but lie between one cell's double quotes.")
            self.number += len(self.taken)
            yield place, cells

    def _next_line(self) -> str:
        return self.put_back.popleft() if self.put_back else next(self.lines, "")

    def _take(self) -> Iterator[str]:
        size = 0
        while line := self._next_line():
            self.taken.append(line)
            if (size := size + len(line)) > text.MAX_CHARACTERS:
                raise _TooLong
            yield line

    def _are_rows(self, lines: Sequence[str]) -> bool:
        return self.separator == "\t" and all(line.count("\t") + 1 == self.width for line in lines if line != "\n")

    def _unquoted(self) -> list[str] | None:
        """Databases write tab-separated text with no quoting, so that a note may start with a quote of its own."""
        first, *rest = self.taken
        if len(first) > text.MAX_CHARACTERS or first.count(self.separator) + 1 != self.width:
            return None
        if not (self._are_rows(self.taken) or (not rest and first.count('"') % 2 == 0)):
            return None
        self.put_back.extendleft(reversed(rest))
        self.taken = [first]
        cells = first.removesuffix("\n").split(self.separator)
        return [cell[1:-1] if re.fullmatch('"[^"]*"', cell) else cell for cell in cells]

    def _reason(self, error: Exception, place: str) -> str:
        """Having gone past the row. If there is no telling where it ends, the rest of the table is lost too."""
        reason = "the row cannot be read; check its double quotes."
        if isinstance(error, csv.Error):
            if len(self.taken) > 1:
                raise DomainLMError(f"{place}: {reason}") from None
            return reason
        opening, quoted, quotes = re.compile(f'(?:^|{re.escape(self.separator)}) *"'), False, 0
        self.put_back.extendleft(reversed(self.taken))
        self.taken = []
        while line := self._next_line():
            quoted, quotes = quoted or bool('"' in line and opening.search(line)), quotes + line.count('"')
            self.number += line.endswith("\n")
            if line.endswith("\n") and not (quoted and quotes % 2):
                break
        if quoted and quotes % 2:
            raise DomainLMError(f"{place}: {reason}") from None
        return too_long()


def looks_like_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))


def write_delimited(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]], separator: str) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        # The writer quotes only the line breaks that its own line ending has, so it is given both kinds.
        lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
        csv.writer(lines, delimiter=separator).writerows(chain([names], rows))


def _separators(given: str | None) -> str:
    separator = "\t" if given in ("\\t", "tab") else given
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise DomainLMError(f"The separator is {given!r}; it must be one character, such as ';', or 'tab'.")
    return separator or _SEPARATORS


def _find_header(path: Path, top: list[str], required: Sequence[str], separators: str) -> tuple[int, str, list[str]]:
    rows = [
        (at, separator, next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator)))
        for at, line in enumerate(top)
        if line.strip()
        for separator in separators
    ]
    headers = [row for row in rows if is_header(row[2], required, str(path))]
    if not headers:
        raise no_header(str(path), [cells for _, _, cells in rows], required)
    at, separator, header = max(headers, key=lambda row: (sum(map(bool, row[2])) > 1, -row[0], len(row[2])))
    return at, separator if len(header) > 1 else _NO_SEPARATOR, header

"""CSV and TSV. The header is the first row that has the wanted columns, and it shows the separator."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace

from ..errors import DomainLMError
from .columns import HEADER_WITHIN, Reject, Row, find_column, is_header, no_header
from .text import BAD_BYTE, KEEP_BAD_BYTES, MAX_CHARACTERS, UNDECODABLE, read_lines

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"  # for a single column, in which programs quote only their own separator


def read_delimited(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    lines = read_lines(path, encoding, KEEP_BAD_BYTES)
    top = list(islice(lines, HEADER_WITHIN))
    if not "".join(top).strip():
        return
    at, separator, header = _find_header(path, top, required, _separators(separator))
    spaced = separator + " " in top[at]
    reader = csv.reader(chain(top[at + 1 :], lines), delimiter=separator, strict=True, skipinitialspace=spaced)
    first_wanted = find_column(header, required[0], str(path)) if required else None
    while True:
        before = reader.line_num
        place = f"{path}:{at + 2 + before}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            reason = f"the row cannot be read ({error}); check its double quotes."
            if reader.line_num > before + 1:  # there is no telling where the rows after it start
                raise DomainLMError(f"{place}: {reason}") from None
            yield Reject(place, reason)
            continue
        if cells is None:
            return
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
        (at, separator, next(csv.reader([line], delimiter=separator)))
        for at, line in enumerate(top)
        if line.strip()
        for separator in separators
    ]
    headers = [row for row in rows if is_header(row[2], required, str(path))]
    if not headers:
        raise no_header(str(path), [cells for _, _, cells in rows], required)
    at, separator, header = max(headers, key=lambda row: (sum(map(bool, row[2])) > 1, -row[0], len(row[2])))
    return at, separator if len(header) > 1 else _NO_SEPARATOR, header

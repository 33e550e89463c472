"""CSV and TSV. The header is the first row that has the wanted columns, and it shows the separator."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from ..errors import DomainLMError
from .columns import Row, find_column, missing_column
from .text import MAX_CHARACTERS, read_lines

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\uffff"  # for a single column, in which programs quote only their own separator
_HEADER_WITHIN = 30


def read_delimited(path: Path, required: Sequence[str], optional: Sequence[str], encoding: str | None) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    lines = read_lines(path, encoding)
    top = list(islice(lines, _HEADER_WITHIN))
    if not "".join(top).strip():
        return
    at, separator, header = _find_header(path, top, required)
    found = {name: find_column(header, name, str(path)) for name in (*required, *optional)}
    columns = {name: index for name, index in found.items() if index is not None}
    spaced = separator + " " in top[at]
    reader = csv.reader(chain(top[at + 1 :], lines), delimiter=separator, strict=True, skipinitialspace=spaced)
    number = at + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise DomainLMError(
                    f"{path}:{number}: {len(cells)} cells under {len(header)} columns; "
                    f"a text that holds {separator!r} must be in double quotes."
                )
            if any(cell.strip() for cell in cells) and cells != header:
                yield number, {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}
            number = at + 2 + reader.line_num
    except csv.Error as error:
        raise DomainLMError(f"{path}:{number}: the row cannot be read ({error}); check its double quotes.") from None


def _find_header(path: Path, top: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    rows = [
        (at, separator, next(csv.reader([line], delimiter=separator)))
        for at, line in enumerate(top)
        if line.strip()
        for separator in _SEPARATORS
    ]
    headers = [row for row in rows if all(find_column(row[2], name, str(path)) is not None for name in required)]
    if not headers:
        names = next((cells for _, _, cells in rows if sum(map(bool, cells)) > 1), rows[0][2])
        missing = next(name for name in required if find_column(names, name, str(path)) is None)
        raise missing_column(str(path), missing, names)
    at, separator, header = max(headers, key=lambda row: (sum(map(bool, row[2])) > 1, -row[0], len(row[2])))
    return at, separator if len(header) > 1 else _NO_SEPARATOR, header

"""Excel workbooks. Every visible sheet that has the wanted columns is read, and each cell as text."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import DomainLMError, warn_once
from .archives import check_zip
from .columns import HEADER_WITHIN, Row, is_header, no_header, plain_value

_MAX_ROWS, _MAX_NUMBER = 1_048_576, 10**15  # Excel's own
# A cell holds 32,767 characters. A longer text is cut short of that, and never inside an escape such as _x000D_.
_CELL = re.compile(r".{1,32767}\Z|.{32000}[^_]{0,6}_?(?:x[0-9A-F]{4}_)?", re.DOTALL)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_xlsx(path: Path, required: Sequence[str], encoding: str | None, separator: str | None) -> Iterator[Row]:
    others: list[list[str]] = []
    found, skipped = False, []
    with closing(_open(path)) as workbook:
        for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs state a wrong size, which would cut the rows short
            rows = enumerate(([_text(cell) for cell in row] for row in sheet.iter_rows()), 1)
            top = list(islice(rows, HEADER_WITHIN))
            headers = [(number, cells) for number, cells in top if is_header(cells, required, str(path))]
            if not headers:
                others += (filled := [cells for _, cells in top if any(cells)])
                skipped += [sheet.title] if filled else []
                continue
            found = True
            at, header = max(headers, key=lambda row: sum(map(bool, row[1])) > 1)
            for number, cells in chain(top[at:], rows):
                if any(map(str.strip, cells)) and cells != header:
                    yield Row(f"{path}:{sheet.title}:{number}", header, (cells + [""] * len(header))[: len(header)])
    if others and not found:
        raise no_header(str(path), others, required)
    if skipped:
        warn_once(
            f"{path}: these sheets lack {' or '.join(map(repr, required))}, and are not read: {', '.join(skipped)}."
        )


def write_xlsx(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text is stored as text, so none of it is taken for a formula or a number. Reads `rows` twice.

    What an Excel cell cannot hold goes on in "name (2)" and so on, at the right; what a sheet cannot, on the next.
    """
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    widths = [1] * len(names)
    for row in rows:
        widths = [max(width, len(_parts(cell))) for width, cell in zip(widths, row, strict=True)]
    places = [(n, 0) for n in range(len(names))] + [(n, part) for n, w in enumerate(widths) for part in range(1, w)]
    header = [f"{names[n]} ({part + 1})" if part else names[n] for n, part in places]
    workbook = Workbook(write_only=True)

    def stored(value: object, sheet: Any) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    remaining = iter(rows)
    for first in chain([list(islice(remaining, 1))], ([row] for row in remaining)):
        with closing(workbook.create_sheet()) as sheet:
            sheet.append([stored(_parts(name)[0], sheet) for name in header])
            for row in chain(first, islice(remaining, _MAX_ROWS - 2)):
                cells = list(map(_parts, row))
                sheet.append([stored(cells[n][part], sheet) if part < len(cells[n]) else None for n, part in places])
    workbook.save(path)


def _parts(value: object) -> list[object]:
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < _MAX_NUMBER):
        return [value]
    return [*_CELL.findall(_NOT_IN_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", str(value)))] or [""]


def _open(path: Path) -> Any:
    from openpyxl import load_workbook  # slow to import, and most runs read no workbook

    try:
        check_zip(path)
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions, which are not read
            return load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise DomainLMError(f"{path} is not an .xlsx workbook, or it has a password: save it again.") from None


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):  # an identifier with leading zeros
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(plain_value(value))

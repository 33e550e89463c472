"""Excel workbooks. Every visible sheet that has the wanted columns is read, and each cell as text."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from .columns import HEADER_WITHIN, Row, is_header, no_header

MAX_EXPANSION = 200  # times the file's size; real workbooks stay under 30
_ALWAYS_ALLOWED = 50 * 2**20
_MAX_ROWS, _MAX_CELL = 1_048_576, 32_767  # Excel's own
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def read_xlsx(path: Path, required: Sequence[str], encoding: str | None, separator: str | None) -> Iterator[Row]:
    others: list[list[str]] = []
    found = False
    with closing(_open(path)) as workbook:
        for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs state a wrong size, which would cut the rows short
            rows = enumerate(([_text(cell) for cell in row] for row in sheet.iter_rows()), 1)
            top = list(islice(rows, HEADER_WITHIN))
            headers = [(number, cells) for number, cells in top if is_header(cells, required, str(path))]
            if not headers:
                others += [cells for _, cells in top if any(cells)]
                continue
            found = True
            at, header = max(headers, key=lambda row: sum(map(bool, row[1])) > 1)
            for number, cells in chain(top[at:], rows):
                if any(map(str.strip, cells)) and cells != header:
                    yield Row(f"{path}:{sheet.title}:{number}", header, (cells + [""] * len(header))[: len(header)])
    if others and not found:
        raise no_header(str(path), others, required)


def write_xlsx(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text is stored as text, so none of it is taken for a formula or a number."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def stored(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        text = _NOT_IN_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", str(value))
        if len(text) > _MAX_CELL:
            raise DomainLMError(f"A text has more than the {_MAX_CELL:,} characters of an Excel cell: write CSV.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    with closing(sheet):
        for number, row in enumerate(chain([names], rows)):
            if number == _MAX_ROWS:
                raise DomainLMError(f"There are more than the {_MAX_ROWS:,} rows of an Excel sheet: write CSV.")
            sheet.append(list(map(stored, row)))
    workbook.save(path)


def _open(path: Path) -> Any:
    from openpyxl import load_workbook  # slow to import, and most runs read no workbook

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > max(_ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size):
            raise DomainLMError(f"{path} unpacks to more than {MAX_EXPANSION} times its size: save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions, which are not read
            return load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise DomainLMError(f"{path} is not an .xlsx workbook, or it has a password: save it again.") from None


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):  # an identifier with leading zeros
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)

"""Excel workbooks. Every visible sheet that has the wanted columns is read, and each cell as text."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ..errors import DomainLMError, warn_once
from .archives import office_file
from .columns import HEADER_WITHIN, Reject, Row, find_column, is_header, no_header, plain_value
from .typography import Look, as_shown, is_symbolic, with_superscripts

_MAX_ROWS, _MAX_COLUMNS, _MAX_NUMBER = 1_048_576, 16_384, 10**15  # Excel's own
# A cell holds 32,767 characters. A longer text is cut short of that, and never inside an escape such as _x000D_.
_CELL = re.compile(r".{1,32767}\Z|.{32000}[^_]{0,6}_?(?:x[0-9A-F]{4}_)?", re.DOTALL)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NO_VALUE = "a formula with no stored value: open the workbook in Excel, and save it again."


def read_xlsx(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    others: list[list[str]] = []
    found, skipped = False, []
    with closing(_open(path, data_only=True)) as workbook:
        for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
            rows = ((number, [_text(cell, path) for cell in row], row) for number, row in enumerate(_rows(sheet), 1))
            top = list(islice(rows, HEADER_WITHIN))
            headers = [(number, cells) for number, cells, _ in top if is_header(cells, required, str(path))]
            if not headers:
                others += (filled := [cells for _, cells, _ in top if any(cells)])
                skipped += [sheet.title] if filled else []
                continue
            found = True
            at, header = max(headers, key=lambda row: sum(map(bool, row[1])) > 1)
            wanted = [find_column(header, name, str(path)) for name in required]
            formulas = cache(partial(_formulas, path, sheet.title))
            for number, cells, row in chain(top[at:], rows):
                place = f"{path}:{sheet.title}:{number}"
                # Programs that cannot compute a formula store nothing for it, or 0.
                bare = [n for n, cell in enumerate(row) if _is_bare(cell) or (cell.value == 0 and n in wanted[:1])]
                lost = {n for n in bare if (number, n) in formulas()}
                if lost.intersection(wanted):
                    yield Reject(place, f"the cell is {_NO_VALUE}")
                    continue
                if lost:
                    warn_once(f"{path} has cells that are read as empty, since each is {_NO_VALUE}")
                if any(map(str.strip, cells)) and cells != header:
                    yield Row(place, header, (cells + [""] * len(header))[: len(header)])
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
    if len(places) > _MAX_COLUMNS:
        raise DomainLMError(
            f"Excel holds {_MAX_COLUMNS:,} columns, and this table has {len(places):,}: write CSV or Parquet."
        )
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


def _open(path: Path, data_only: bool) -> Any:
    from openpyxl import load_workbook  # slow to import, and most runs read no workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions, which are not read
            file = office_file(path, path)
            # Excel keeps a cell's fonts with the shared strings. Others openpyxl reads only with the whole workbook.
            return load_workbook(file, read_only=not _sheets_hold(file, b"<rPr>"), data_only=data_only, rich_text=True)
    except (zipfile.BadZipFile, KeyError):
        raise DomainLMError(f"{path} is not an .xlsx workbook, or it has a password: save it again.") from None


def _sheets_hold(file: Path | str | IO[bytes], pattern: bytes) -> bool:
    with zipfile.ZipFile(file) as archive:
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                while chunk := sheet.read(2**20):
                    if re.search(pattern, chunk + sheet.peek(8)):  # type: ignore[attr-defined]
                        return True
    return False


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut the rows short
    rows = sheet.iter_rows()
    while True:
        with warnings.catch_warnings(action="ignore"):  # one of them quotes the cell
            batch = list(islice(rows, 100))
        if not batch:
            return
        yield from batch


def _is_bare(cell: Any) -> bool:
    """It is stored, but with no value: it has just a style, or just a formula."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "row")


def _formulas(path: Path, title: str) -> set[tuple[int, int]]:
    """Their rows, from 1, and columns, from 0. openpyxl gives either formulas or values, so this reads all again."""
    if not _sheets_hold(path, b"[/:]f>"):
        return set()
    with closing(_open(path, data_only=False)) as workbook:
        rows = enumerate(_rows(workbook[title]), 1)
        return {(number, n) for number, row in rows for n, cell in enumerate(row) if cell.data_type == "f"}


def _text(cell: Any, path: Path) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, list):  # parts, of which some have a font of their own
        value = with_superscripts("".join(_shown(part, path) for part in value))
    elif isinstance(value, str):
        look = Look(cell.font.name or "", struck=bool(cell.font.strike))
        value = as_shown(value, look, path) if look.struck or is_symbolic(look.font) else value
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):  # an identifier with leading zeros
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(plain_value(value))


def _shown(part: Any, path: Path) -> str:
    if isinstance(part, str):
        return part
    font = part.font
    return as_shown(part.text, Look(font.rFont or "", font.vertAlign == "superscript", struck=bool(font.strike)), path)

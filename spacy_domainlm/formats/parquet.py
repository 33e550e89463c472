"""Parquet tables, read and written a few rows at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from .archives import check_expansion
from .columns import Reject, Row, find_column, plain_value
from .text import UNDECODABLE, codec_for

_ROWS_READ, _ROWS_WRITTEN = 32, 1000


def read_parquet(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    import pyarrow.parquet  # slow to import

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_expansion(path, sum(group.total_byte_size for group in groups))
            names = table.schema_arrow.names
            batches = table.iter_batches(_ROWS_READ, use_threads=False)
            rows = (cells for batch in batches for cells in zip(*batch.columns, strict=True))
            wanted = find_column(names, required[0], str(path)) if required else None
            for number, cells in enumerate(rows, 1):
                yield _row(f"{path}:{number}", names, [cell.as_py() for cell in cells], wanted, encoding)
    except (pyarrow.ArrowException, UnicodeError):
        raise DomainLMError(f"{path} is not a whole Parquet file: save or copy it again.") from None


def _row(place: str, names: Sequence[str], cells: list[Any], wanted: int | None, encoding: str | None) -> Row | Reject:
    """Hive and Impala store text as bytes."""
    if wanted is not None and isinstance(cells[wanted], bytes):
        try:
            cells[wanted] = cells[wanted].decode(codec_for(encoding or "utf-8"))
        except UnicodeError:
            return Reject(place, UNDECODABLE)
    return Row(place, names, list(map(plain_value, cells)))


def write_parquet(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]], types: Mapping[str, Any]) -> None:
    """Reads `rows` twice. A column that is not in `types` has the type of all its values, or else is text."""
    import pyarrow.parquet

    seen: list[set[type]] = [set() for _ in names]
    for row in rows:
        for kinds, cell in zip(seen, row, strict=True):
            if cell is not None:
                kinds.add(str if type(cell) is int and abs(cell) >= 2**63 else type(cell))
    known = {frozenset(k): t for k, t in (([bool], "bool"), ([int], "int64"), ([float], "f8"), ([int, float], "f8"))}
    schema = pyarrow.schema(
        (name, types.get(name) or known.get(frozenset(kinds), "string"))
        for name, kinds in zip(names, seen, strict=True)
    )
    remaining = iter(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(remaining, _ROWS_WRITTEN)):
            columns = [
                list(map(_text, cells)) if field.type == "string" else cells
                for field, cells in zip(schema, zip(*batch, strict=True), strict=True)
            ]
            writer.write_batch(pyarrow.record_batch(columns, schema=schema))


def _text(cell: object) -> bytes | None:
    return None if cell is None else (cell if isinstance(cell, str) else json.dumps(cell)).encode(errors="replace")

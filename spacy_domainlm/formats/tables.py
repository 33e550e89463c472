"""Write a table in the format that its name says, whole or not at all."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..files import replacing
from .delimited import looks_like_formula, write_delimited
from .jsonl import write_jsonl
from .parquet import write_parquet
from .xlsx import write_xlsx

DELIMITED = (".csv", ".tsv")
TABLE_OUTPUTS = (*DELIMITED, ".xlsx", ".jsonl", ".parquet")
Item = TypeVar("Item")


@dataclass
class Rereadable(Generic[Item]):
    """Items that can be read more than once, without being kept."""

    make: Callable[[], Iterable[Item]]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.make())


def write_table(
    path: Path,
    names: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    separator: str = ",",
    verbatim: bool = False,
    types: Mapping[str, Any] | None = None,
) -> None:
    """In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe first, unless `verbatim`.

    There and in XLSX, a list or a mapping is written as JSON. `types` has the Arrow types of columns, for Parquet.
    """
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        write_jsonl(path, (dict(zip(names, row, strict=True)) for row in rows))
        return
    kept = list(rows) if isinstance(rows, Iterator) and suffix not in DELIMITED else rows  # these are read twice
    flat = Rereadable(lambda: (list(map(_flat, row)) for row in kept))
    with replacing(path) as new:
        if suffix == ".parquet":
            write_parquet(new, names, kept, types or {})
        elif suffix == ".xlsx":
            write_xlsx(new, names, flat)
        else:
            guard: Callable[[Sequence[Any]], list[Any]] = list if verbatim else _guarded
            write_delimited(new, guard(names), map(guard, flat), "\t" if suffix == ".tsv" else separator)


def _guarded(cells: Sequence[object]) -> list[object]:
    return [f"'{cell}" if looks_like_formula(cell) else cell for cell in cells]


def _flat(cell: object) -> object:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell

"""Write a table in the format that its name says, whole or not at all."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..files import replacing
from .delimited import looks_like_formula, write_delimited
from .jsonl import write_jsonl
from .xlsx import write_xlsx

TABLE_OUTPUTS = (".csv", ".tsv", ".xlsx", ".jsonl")


def write_table(
    path: Path, names: Sequence[str], rows: Iterable[Sequence[object]], *, separator: str = ",", verbatim: bool = False
) -> None:
    """In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe first, unless `verbatim`."""
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        write_jsonl(path, (dict(zip(names, row, strict=True)) for row in rows))
        return
    with replacing(path) as new:
        if suffix == ".xlsx":
            write_xlsx(new, names, rows)
        else:
            guarded = ([f"'{cell}" if looks_like_formula(cell) else cell for cell in row] for row in rows)
            write_delimited(new, names, rows if verbatim else guarded, "\t" if suffix == ".tsv" else separator)

"""Annotate users' files."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..formats.delimited import looks_like_formula
from ..formats.jsonl import write_jsonl
from ..formats.records import shifted
from ..formats.tables import DELIMITED, Rereadable, write_table
from .journal import Entry
from .processing import Work, annotations
from .runner import OUTPUTS, Job, Settings, run


def annotate_files(
    pipeline: str | Path | Language, inputs: Sequence[Path], output: Path, **settings: Any
) -> dict[str, Any]:
    """Write one result for each record, in order. `settings` are those of `runner.Settings`. Returns the counts."""
    return run(_Annotate(Path(output)), pipeline, inputs, Settings(**settings))


def annotate(pipeline: str | Path | Language, inputs: Sequence[Path], output: Path, **settings: Any) -> int:
    """As `annotate_files`, but returns just the number of records that were written."""
    counts = annotate_files(pipeline, inputs, output, **settings)
    return counts["records"] - counts.get("rejects", 0)


class _Annotate(Job):
    work = Work(annotations)

    def __init__(self, output: Path) -> None:
        self.outputs = [(output, OUTPUTS)]

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        if path.suffix.lower() == ".jsonl":
            write_jsonl(path, map(_record, entries))
            return
        from .schema import PAGES, annotation_types

        types = {**annotation_types(), "pages": PAGES}
        # An empty note has entities by any pipeline, which is no reason for a column.
        used = {name for record in map(_record, entries) if record["text"].strip() for name in record}
        names = ["id", "text", *(name for name in types if name in used)]
        shown = _guarded if path.suffix.lower() in DELIMITED else _record
        write_table(path, names, Rereadable(lambda: (list(map(shown(e).get, names)) for e in entries)), types=types)


def _record(entry: Entry) -> dict[str, Any]:
    record = {"id": entry["id"], **entry["result"]}
    if entry["pages"]:
        bounds = pairwise([*entry["pages"], len(record["text"])])
        record["pages"] = [{"page": page, "start": start, "end": end} for page, (start, end) in enumerate(bounds, 1)]
    return record


def _guarded(entry: Entry) -> dict[str, Any]:
    """A text that would be a formula gets an apostrophe first, and its offsets count that."""
    record = _record(entry)
    if not looks_like_formula(record["text"]):
        return record
    return {**shifted(record, 1), "id": record["id"], "text": "'" + record["text"]}

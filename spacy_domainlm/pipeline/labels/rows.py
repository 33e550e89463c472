"""Labels in the rows of a table or of JSON Lines: our own fields, Prodigy's, and columns of classes and scores."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from ...formats import prodigy
from ...formats.columns import Row
from ...formats.documents import cell_text, kind_of, read_any_of
from ...formats.label_tables import TEXT_COLUMNS, add_table_labels, group_of
from ...formats.records import Bounds, LabelError, LabelledDocument, TextRecord
from ...validation import demand
from ..annotations import registered

_READING_FIELDS = {"unknown": list[Bounds], "marked": list[str], "general": bool, "words": list[str]}
_adapter = cache(TypeAdapter)


def read_rows(path: Path, counts: Counter) -> list[LabelledDocument]:
    """A document for each row, or for each patient or note if a column names those."""
    rows = list(read_any_of(path, [TEXT_COLUMNS]))
    is_json = kind_of(path) in (".jsonl", ".ndjson")
    marks_spans = any("spans" in row.names for row, _ in rows)
    found: list[tuple[Row, TextRecord]] = []
    mistakes = []
    for row, (column,) in rows:
        text = row.pick([column])[column]
        cells = {name: cell for name, cell in zip(row.names, row.cells, strict=True) if cell not in (None, "")}
        if is_json and cells.keys() & prodigy.FIELDS:
            if (task := prodigy.from_prodigy(cells, marks_spans, counts)) is None:
                continue
            cells, row = task, Row(row.place, list(task), list(task.values()))
        fields = dict(_own_fields(cells))
        mistakes += [f"{row.place}: {mistake}" for mistake in _mistakes(fields)][:1]
        # Offsets count the text as it stands.
        content = text if isinstance(text, str) and (is_json or fields) else cell_text(text)
        found.append((row, cast(TextRecord, {**fields, "id": row.place, "text": content})))
    if mistakes:
        raise LabelError(mistakes)
    add_table_labels(found, counts)
    documents: dict[str, LabelledDocument] = {}
    for row, record in found:
        title = group_of(row) or row.place
        documents.setdefault(title, LabelledDocument(title)).paragraphs[0].append(record)
    return list(documents.values())


def _types() -> list[tuple[str, Any]]:
    return [*(field for annotation in registered() for field in annotation.fields.items()), *_READING_FIELDS.items()]


def _own_fields(cells: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """In the tables that `annotate` writes, a cell holds JSON."""
    for name in dict.fromkeys(name for name, _ in _types() if name in cells):
        value = cells[name]
        if isinstance(value, str):
            with suppress(ValueError):
                value = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        if name != "levels" or isinstance(value, dict):  # or it is a table's list, beside a list of classes
            yield name, value


def _mistakes(fields: dict[str, Any]) -> Iterator[str]:
    sentences = fields.get("sentences")
    for holder in (fields, *(sentences if isinstance(sentences, list) else ())):
        if isinstance(holder, dict) and isinstance(cats := holder.get("cats"), dict):
            cats |= {name: float(value) for name, value in cats.items() if isinstance(value, bool)}
    for name, kind in _types():
        try:
            if name in fields:
                _adapter(kind).validate_python(fields[name], strict=True)
        except ValidationError as errors:
            error = errors.errors()[0]
            yield f"'{'.'.join(map(str, (name, *error['loc'])))}' {demand(error)}"

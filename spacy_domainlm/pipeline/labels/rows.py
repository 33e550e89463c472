"""Labels in the rows of a table or of JSON Lines: our own fields, Prodigy's, and columns of classes and scores."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from ...errors import DomainLMError
from ...formats import prodigy
from ...formats.columns import Row
from ...formats.documents import kind_of, read_any_of
from ...formats.label_studio import refuse_flat_export
from ...formats.label_tables import TEXT_COLUMNS, add_table_labels, group_of, is_total, text_of, without_stray_columns
from ...formats.markup import without_markup
from ...formats.records import Bounds, LabelError, LabelledDocument, TextRecord
from ...validation import demand
from ..annotations import registered

JSON_LINES = (".jsonl", ".ndjson", ".json")
_READING_FIELDS = {"unknown": list[Bounds], "marked": list[str], "general": bool, "words": list[str]}
_adapter = cache(TypeAdapter)


def read_rows(path: Path, counts: Counter, encoding: str | None = None) -> list[LabelledDocument]:
    """A document for each row, or for each patient or note if a column names those."""
    rows = [row for row, _ in read_any_of(path, [TEXT_COLUMNS], encoding)]
    refuse_flat_export(rows)
    if rows and kind_of(path) not in JSON_LINES and is_total(rows[-1]):
        counts["rows_of_totals"] += 1
        rows.pop()
    marks_spans = any("spans" in row.names for row in rows)
    found: list[tuple[Row, TextRecord]] = []
    mistakes = []
    for row in rows:
        cells = {name: cell for name, cell in zip(row.names, row.cells, strict=True) if cell not in (None, "")}
        if kind_of(path) not in JSON_LINES:
            if any(str(cells.get(name)).startswith("[{") for name, _ in _types()):
                raise DomainLMError(f"{path} has spans in its cells. To train on what `annotate` finds, write .jsonl.")
            found.append((row, {"id": row.place, "text": without_markup(text_of(row), path)}))
            continue
        task = prodigy.from_prodigy(cells, marks_spans, counts) if cells.keys() & prodigy.FIELDS else cells
        if task is None:
            continue
        # `levels` may also be a table's list, beside a list of classes.
        fields = {
            name: task[name]
            for name, _ in _types()
            if name in task and (name != "levels" or isinstance(task[name], dict))
        }
        _make_offsets_whole(fields)
        mistakes += [f"{row.place}: {mistake}" for mistake in _mistakes(fields)][:1]
        text = cells.get("text") if fields else None  # offsets count it as it stands
        if not isinstance(text, str):
            text = text_of(row) if fields else without_markup(text_of(row), path)
        record = cast(TextRecord, {**fields, "id": row.place, "text": text})
        if task is not cells:
            row = Row(row.place, list(task), list(task.values()))
        elif fields:
            row = without_stray_columns(row, counts)
        found.append((row, record))
    if mistakes:
        raise LabelError(mistakes)
    add_table_labels(found, counts)
    documents: dict[str, LabelledDocument] = {}
    for row, record in found:
        title, is_patient = group_of(row)
        new = LabelledDocument(title, patient=title if is_patient else None)
        documents.setdefault(title, new).paragraphs[0].append(record)
    return list(documents.values())


def _types() -> list[tuple[str, Any]]:
    return [*(field for annotation in registered() for field in annotation.fields.items()), *_READING_FIELDS.items()]


def _make_offsets_whole(value: object) -> None:
    """In place. Tables of numbers with gaps, as pandas and R have them, write 8 as 8.0."""
    if isinstance(value, dict) and {"start", "end"} <= value.keys():
        value |= {
            key: int(value[key]) for key in ("start", "end") if type(value[key]) is float and value[key].is_integer()
        }
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _make_offsets_whole(item)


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
            path = (name, *error["loc"])  # the keys of `cats` and `levels` are the user's own words
            own = [isinstance(before, str) and before.endswith(("cats", "levels")) for before in ("", *path)]
            steps = ("NAME" if is_own else str(step) for step, is_own in zip(path, own, strict=False))
            yield f"'{'.'.join(steps)}' {demand(error)}"

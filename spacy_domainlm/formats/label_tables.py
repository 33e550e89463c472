"""Tables of texts with their classes, and with scores on scales. docs/labels.md names the columns."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..errors import DomainLMError
from .columns import Row, named, normal
from .documents import cell_text
from .records import LabelError, TextRecord, assertion_from

TEXT_COLUMNS = ("text", "sentence")
_ONE_CLASS = ("label", "class", "category")
_CODES = ("domains", "domain")  # these have no spaces in them
_CLASSES = ("labels", "classes", "categories", *_ONE_CLASS, *_CODES)
_LEVELS = ("levels", "level")
_SCALE = re.compile(r"(?i)(.+?)[\s_-]+(?:score|level|lvl)|(score|rating|level)")
_PATIENTS = ("patient", "patient id")
_GROUPS = (*_PATIENTS, "note", "note id", "document", "document id", "doc id", "report id")
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "totaal", "gemiddelde")
_NO_CLASS = ("none", "geen", "-")
_NO_LEVEL = ("", "?", "-", "none", "null", "nan", "na", "n/a")


def text_of(row: Row) -> str:
    """Beside a `text`, a `sentence` is the part of it that is labelled, unless it is that part's number."""
    found = {name: cell_text(value) for name, value in row.pick([], TEXT_COLUMNS).items()} or row.pick(["text"])
    sentence = str(found.get("sentence", ""))
    return str(found["text"]) if "text" in found and not re.search(r"[^\W\d].*\s", sentence) else sentence


def group_of(row: Row) -> tuple[str, bool]:
    """What the row stays with when labels are split, and whether that is a patient."""
    column, value = _cell(row, _GROUPS) or ("", None)
    name = re.sub(r"^(\d+)[.,]0$", r"\1", _name(value))  # as pandas saves a column of numbers with a gap
    return (name, column in _PATIENTS) if name else (row.place, False)


def is_total(row: Row) -> bool:
    """Whether it is the sum that people put under a column of scores."""
    return text_of(row).rstrip(":").casefold() in _TOTALS and not cell_text((_cell(row, _CLASSES) or ("", ""))[1])


def without_stray_columns(row: Row, counts: Counter) -> Row:
    """Beside labels in fields of their own, a `category` or a `score` is more likely a fact about the record."""
    kept = {}
    for name, cell in zip(row.names, row.cells, strict=True):
        scale = _SCALE.fullmatch(name)
        if (normal(name) in _CLASSES or scale) and cell is not None:
            meant = type(cell) in (int, float) and scale[1] if scale else normal(name) in ("label", "labels")
            if not meant or "procedural" in row.names:
                counts[f"field_{name}"] += 1
                continue
        kept[name] = cell
    return Row(row.place, list(kept), list(kept.values()))


def add_table_labels(rows: Sequence[tuple[Row, TextRecord]], counts: Counter) -> None:
    """Give each record the classes and scores of its row. How a cell is split depends on the whole column."""
    cells = [(_cell(row, _LEVELS) and _cell(row, _CODES)) or _cell(row, _CLASSES) for row, _ in rows]
    _check_not_swapped(rows, cells)
    whole = {_name(value).casefold() for _, value in filter(None, cells)}
    commas = any(part.strip() in whole for cell in whole if "," in cell for part in cell.split(","))
    lists = [_classes(*cell, commas) if cell else None for cell in cells]
    several = any(len(names or ()) > 1 for names in lists)
    mistakes = []
    for (row, record), cell, names in zip(rows, cells, lists, strict=True):
        try:
            paired = _cell(row, _LEVELS) if cell else None
            if cell and names is not None:
                if several or paired or cell[0] not in _ONE_CLASS:
                    record["classes"] = [name for name in names if name.casefold() not in _NO_CLASS]
                elif names or len(whole - {""}) == 1:  # with one class, a row that lacks it is its opposite
                    record["classes"] = names
                else:
                    counts["rows_without_a_label"] += 1
            if cell and (paired or cell[0] in _CODES):
                what = "domains" if cell[0] in _CODES else "labels"
                record["levels"] = _levels(record["classes"], cell_text(paired[1]) if paired else "", what)
            if not (cell and cell[0] in _CODES) and (scores := dict(_scores(row, bool(paired)))):
                record["levels"] = {**record.get("levels", {}), **scores}
            if (words := _cell(row, ("assertion",))) and "levels" in record and (said := _items(cell_text(words[1]))):
                record["assertion"] = assertion_from(said)
        except DomainLMError as error:
            mistakes.append(f"{row.place}: {error}")
    if mistakes:
        raise LabelError(mistakes)


def _check_not_swapped(rows: Sequence[tuple[Row, TextRecord]], cells: Sequence[tuple[str, object] | None]) -> None:
    """Notes that became names of classes would be printed, and go into the package."""
    sizes = [
        (len(cell[1].split()), len(record["text"].split()))
        for (_, record), cell in zip(rows, cells, strict=True)
        if cell and cell[0] in _ONE_CLASS and isinstance(cell[1], str)
    ]
    if 2 * sum(label > max(3, text) for label, text in sizes) > len(sizes):
        raise LabelError([f"{rows[0][0].place}: most labels are longer than their texts. Are the columns swapped?"])


def _cell(row: Row, names: Sequence[str]) -> tuple[str, object] | None:
    """The first of these columns that the row has, and its value."""
    cells = {normal(name): cell for name, cell in zip(row.names, row.cells, strict=True) if not isinstance(cell, dict)}
    return next(((name, cells[name]) for name in names if name in cells), None)


def _name(value: object) -> str:
    return cell_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _classes(column: str, value: object, commas: bool) -> list[str]:
    if column in _CODES:
        return _items(cell_text(value))
    if isinstance(value, str) and value.strip().startswith("["):
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(value.strip())
    if not isinstance(value, list):
        value = re.split("[;|,]" if commas or column not in _ONE_CLASS else "[;|]", _name(value))
    if any(isinstance(item, list | dict) for item in value):
        raise DomainLMError(f"'{column}' must hold names of classes. Spans go in 'entities': see docs/labels.md.")
    return [name for item in value if (name := _name(item))]


def _items(cell: str, separators: str = ",;|/") -> list[str]:
    """The items of a list as people type it, or as Python prints it."""
    return re.findall(rf"[^\s\[\]'\"{separators}]+", cell)


def _levels(names: list[str], cell: str, what: str) -> dict[str, float | None]:
    values = _items(cell) if cell.casefold() not in _NO_LEVEL else []
    if len(values) > len(names):  # then its commas are decimal ones
        values = _items(cell, ";|/")
    if all(value.casefold() in _NO_LEVEL for value in values):
        values = ["?"] * len(names)
    if len(values) != len(names):
        raise DomainLMError(f"{len(values)} levels for {len(names)} {what}; write ? for a level that is unknown")
    if len({name.casefold() for name in names}) < len(names):
        raise DomainLMError(f"one of the {what} is repeated")
    return {name: _number(value, "a level") for name, value in zip(names, values, strict=True)}


def _scores(row: Row, paired: bool) -> Iterator[tuple[str, float]]:
    for name, cell in zip(row.names, row.cells, strict=True):
        if (match := _SCALE.fullmatch(str(name).strip())) and not (paired and normal(name) in _LEVELS):
            if (score := _number(cell_text(cell), named(str(name).strip().replace(" ", "_")))) is not None:
                yield match[1] or match[2], score


def _number(value: str, what: str) -> float | None:
    if value.casefold() in _NO_LEVEL:
        return None
    if not re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", value := value.replace("−", "-")):
        raise DomainLMError(f"{what} must be a number, or ? if it is unknown")
    return float(value.replace(",", "."))

"""Find columns by name as people type them: case and surrounding space do not matter."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple, TypeVar

from ..errors import DomainLMError

HEADER_WITHIN = 30  # rows; those above the header are taken for a title
Readable = TypeVar("Readable")


class MissingColumn(DomainLMError):
    column = ""


class Reject(NamedTuple):
    """A record that cannot be processed. The reason has none of its text."""

    place: str
    reason: str
    id: object = None

    @classmethod
    def of(cls, place: str, error: Exception) -> "Reject":
        return cls(place, str(error).removeprefix(f"{place}: ").replace(f"{place} ", "the file ", 1))

    def shown(self, with_id: bool) -> dict[str, object]:
        return self._asdict() if with_id else {"place": self.place, "reason": self.reason}


def strictly(records: Iterable[Readable | Reject], advice: str = "") -> Iterator[Readable]:
    for record in records:
        if isinstance(record, Reject):
            raise DomainLMError(f"{record.place}: {record.reason}{advice}")
        yield record


def plain_value(value: object) -> object:
    """A cell as JSON can hold it. Dates, decimals and the like become text."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, dict):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | int | float | None) else str(value)


class Row(NamedTuple):
    """A row of a table, with a cell for each of its columns' names."""

    place: str  # the file and the line
    names: Sequence[str]
    cells: Sequence[object]

    def has(self, names: Sequence[str]) -> bool:
        return is_header(self.names, names, self.place)

    def pick(self, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, object]:
        """The values under these names. An optional column that the table lacks is left out."""
        found = {name: find_column(self.names, name, self.place) for name in (*required, *optional)}
        if missing := [name for name in required if found[name] is None]:
            raise missing_column(self.place, missing[0], self.names)
        return {name: self.cells[index] for name, index in found.items() if index is not None}


@lru_cache(maxsize=1024)
def normal(name: object) -> str:
    return re.sub(r"[\s_-]+", " ", str(name).strip().strip('"').casefold())


def find_column(names: Sequence[object], wanted: str, where: str) -> int | None:
    exact = [i for i, name in enumerate(names) if name == wanted]
    found = exact or [i for i, name in enumerate(names) if normal(name) == normal(wanted)]
    if len(found) > 1:
        raise DomainLMError(f"{where} has {len(found)} columns called {wanted!r}: rename all but one.")
    return found[0] if found else None


def is_header(cells: Sequence[object], required: Sequence[str], where: str) -> bool:
    return all(find_column(cells, name, where) is not None for name in required)


def no_header(where: str, rows: Sequence[Sequence[object]], required: Sequence[str]) -> DomainLMError:
    """The error for a table whose first `rows` lack a column. It lists the row that is most like a header."""
    names = max(rows, key=lambda r: (sum(is_header(r, [name], where) for name in required), sum(map(bool, r)) > 1))
    return missing_column(where, next(name for name in required if not is_header(names, [name], where)), names)


def missing_column(where: str, wanted: str, names: Iterable[object]) -> DomainLMError:
    """In a file with no header the names would be a patient's data. So only those of everyday words are shown."""
    cells = [cell for name in names if (cell := str(name).strip())]
    is_data = any(len(cell.split()) > 3 or re.fullmatch(r"\W*\d[\d\W]*", cell) for cell in cells)
    shown = [] if is_data else list(filter(_is_everyday, cells))[:40]
    found = f"it has: {', '.join(shown)}"
    if not shown:
        found = "its header may be missing, and what looks like data is not shown"
    elif len(shown) < len(cells):
        found += f", and {len(cells) - len(shown)} more, not shown since they may be data"
    error = MissingColumn(f"{where} has no column {wanted!r}; {found}.")
    error.column = wanted
    return error


def _is_everyday(name: str) -> bool:
    words = re.split(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])", re.sub(r"(?<=[A-Za-z])\d$", "", name))
    return all(word.casefold() in _column_words() for word in words)


@cache
def _column_words() -> frozenset[str]:
    return frozenset(re.sub("#.*", "", files(__package__).joinpath("column_words.txt").read_text("utf-8")).split())


def named(label: object, text: str = "") -> str:
    """A label for a message. One that may be words of the `text`, or a shifted cell, is not shown."""
    is_name = re.fullmatch(r"[^\W\d][\w.-]{0,29}", name := str(label)) and not re.search(r"\d{4}", name)
    return repr(name) if is_name and name.casefold() not in text.casefold() else "(not shown)"

"""Tables of ICF labels: a sentence, the domains that it mentions, and their levels. See docs/dutch.md."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import DomainLMError
from .columns import Row
from .documents import TABLES, cell_text, find_files, read_any_of
from .labels import LabelError, LabelledDocument, Record

Scales = Mapping[str, Sequence[float]]

_NO_DOMAIN = ("none", "geen", "-")
_NO_LEVEL = ("?", "-", "none", "null", "nan", "na")


def read_icf_labels(inputs: Iterable[Path], scales: Scales) -> list[LabelledDocument]:
    """A document for each note, or for each row that names none; or else a `LabelError` with all mistakes."""
    notes: dict[object, LabelledDocument] = {}
    mistakes = []
    for path in (files := find_files(inputs, TABLES)):
        for row, columns in read_any_of(path, [("sentence", "text"), ("domains", "domain")]):
            try:
                record = _record(row, columns, scales)
            except DomainLMError as error:
                mistakes.append(f"{row.place}: {error}")
                continue
            note = cell_text(row.pick([], ["note"]).get("note")) or row.place
            notes.setdefault((path, note), LabelledDocument(note)).paragraphs[0].append(record)
    if mistakes:
        raise LabelError(mistakes)
    if not notes:
        raise DomainLMError(f"There are no labelled sentences in {', '.join(map(str, files))}.")
    return list(notes.values())


def _record(row: Row, columns: Sequence[str], scales: Scales) -> Record:
    text, given = map(cell_text, row.pick(columns).values())
    if not text:
        raise DomainLMError("the sentence is empty")
    codes = {code.casefold(): code for code in scales}
    domains = [word.casefold() for word in _items(given) if word.casefold() not in _NO_DOMAIN]
    if len(set(domains) & codes.keys()) < len(domains):  # not shown: in a shifted row it would be patient text
        raise DomainLMError(f"a domain is repeated, or is not one of {', '.join(scales)}")
    cell = next(iter(row.pick([], ["levels", "level"]).values()), None)
    levels = dict(_levels([codes[domain] for domain in domains], cell_text(cell), scales))
    return {
        "id": row.place,
        "text": text,
        "cats": {code: float(code in levels) for code in scales},
        "icf_levels": levels,
    }


def _items(cell: str, separators: str = ",;|/") -> list[str]:
    """The items of a list as people type it, or as Python prints it."""
    return re.findall(rf"[^\s\[\]'\"{separators}]+", cell)


def _levels(domains: list[str], cell: str, scales: Scales) -> Iterator[tuple[str, float | None]]:
    values = _items(cell)
    if len(values) > len(domains):  # then its commas are decimal ones
        values = [value.replace(",", ".") for value in _items(cell, ";|/")]
    if all(value.casefold() in _NO_LEVEL for value in values):
        values = ["?"] * len(domains)
    if len(values) != len(domains):
        raise DomainLMError(f"{len(values)} levels for {len(domains)} domains; write ? for a level that is unknown")
    for domain, value in zip(domains, values, strict=True):
        low, high = scales[domain]
        if value.casefold() in _NO_LEVEL:
            yield domain, None
        elif re.fullmatch(r"-?\d+(\.\d+)?", value) and low <= float(value) <= high:
            yield domain, float(value)
        else:
            raise DomainLMError(f"the level of {domain} must be a number from {low:g} to {high:g}, or ?")

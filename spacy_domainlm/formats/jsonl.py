"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..files import replacing
from . import text
from .archives import unpacked
from .columns import Reject, Row, strictly
from .text import BAD_BYTE, KEEP_BAD_BYTES, UNDECODABLE, pieces, too_long


def read_objects(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, after the number of its line."""
    return strictly(_parse(path, encoding))


def read_jsonl(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    for item in _parse(path, encoding):
        yield item if isinstance(item, Reject) else Row(f"{path}:{item[0]}", list(item[1]), list(item[1].values()))


def read_lines_that_fit(path: Path, encoding: str | None, errors: str) -> Iterator[str | None]:
    """The lines, with None for one that is past the limit."""
    lines = pieces(unpacked(path), path, encoding, errors)
    for line in lines:
        fits = len(line) <= text.MAX_CHARACTERS
        yield line if fits else None
        while not (fits or line.endswith("\n")):
            line = next(lines, "\n")


def _parse(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]] | Reject]:
    for number, line in enumerate(read_lines_that_fit(path, encoding, KEEP_BAD_BYTES), 1):
        place = f"{path}:{number}"
        if line is None:
            yield Reject(place, too_long())
        elif BAD_BYTE.search(line):
            yield Reject(place, UNDECODABLE)
        elif number == 1 and line.strip() == "[":
            raise DomainLMError(f"{path} is a JSON array, not JSON Lines: give it the ending .json.")
        elif line.strip():
            try:
                record = json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                yield Reject(place, f"not valid JSON ({getattr(error, 'msg', 'too large or too deep')}).")
                continue
            yield (number, record) if isinstance(record, dict) else Reject(place, "a line must hold one JSON object.")


def write_jsonl(path: Path, records: Iterable[dict[str, Any]]) -> int:
    """Write the records, and count them. The file appears only once it is complete."""
    count = 0
    with replacing(path) as new, new.open("w", encoding="utf-8", newline="\n") as file:
        for count, record in enumerate(records, 1):  # noqa: B007
            file.write(json.dumps(record) + "\n")
    return count

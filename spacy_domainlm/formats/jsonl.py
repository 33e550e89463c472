"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..files import replacing
from .columns import Row
from .text import read_lines


def read_objects(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.strip():
            try:
                record = json.loads(line, strict=False)
            except json.JSONDecodeError as error:
                raise DomainLMError(f"{path}:{number}: not valid JSON ({error.msg}).") from None
            if not isinstance(record, dict):
                raise DomainLMError(f"{path}:{number}: a line must hold one JSON object.")
            yield number, record


def read_jsonl(path: Path, required: Sequence[str], encoding: str | None, separator: str | None) -> Iterator[Row]:
    for number, record in read_objects(path, encoding):
        yield Row(f"{path}:{number}", list(record), list(record.values()))


def write_jsonl(path: Path, records: Iterable[dict[str, Any]]) -> int:
    """Write the records, and count them. The file appears only once it is complete."""
    count = 0
    with replacing(path) as new, new.open("w", encoding="utf-8", newline="\n") as file:
        for count, record in enumerate(records, 1):  # noqa: B007
            file.write(json.dumps(record) + "\n")
    return count

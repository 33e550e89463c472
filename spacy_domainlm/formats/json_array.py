"""JSON files of records: an array of objects, a single object, or JSON Lines under this ending."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..errors import DomainLMError
from . import text
from .archives import unpacked
from .columns import Reject, Row, is_header, missing_column
from .jsonl import read_jsonl


def read_json_array(
    path: Path, required: Sequence[str], encoding: str | None, separator: str | None
) -> Iterator[Row | Reject]:
    """An array is read whole. A record's place is its number in it."""
    top = list(islice(filter(str.strip, text.pieces(unpacked(path), path, encoding, text.KEEP_BAD_BYTES)), 2))
    if not top or (len(top) == 2 and all(line.startswith("{") for line in top)):
        yield from read_jsonl(path, required, encoding, separator)
        return
    source = next(text.pieces(unpacked(path), path, encoding, lines=False))
    if len(source) > text.MAX_CHARACTERS:
        raise DomainLMError(f"{path} has more than {text.MAX_CHARACTERS:,} characters: save it as JSON Lines.")
    try:
        records = _records(json.loads(source, strict=False), required, str(path))
    except json.JSONDecodeError as error:
        raise DomainLMError(f"{path}:{error.lineno}: not valid JSON ({error.msg}).") from None
    if required and records and not any(isinstance(record, dict) for record in records):
        raise missing_column(str(path), required[0], [])
    for number, record in enumerate(records, 1):
        place = f"{path}:{number}"
        if isinstance(record, dict):
            yield Row(place, list(record), list(record.values()))
        else:
            yield Reject(place, "a record must be a JSON object.")


def _records(content: object, required: Sequence[str], where: str) -> list:
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    columns = list(content.values())
    if not is_header(list(content), required, where):  # {"notes": [...]}
        arrays = [value for value in columns if isinstance(value, list) and value and isinstance(value[0], dict)]
        fitting = [array for array in arrays if is_header(list(array[0]), required, where)]
        return [record for array in fitting for record in array] or [content]
    is_table = all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns)
    if is_table and (len(columns) != 1 or all(map(str.isdecimal, columns[0]))):  # as pandas saves
        return [{name: column[key] for name, column in content.items()} for key in (columns or [{}])[0]]
    return [content]

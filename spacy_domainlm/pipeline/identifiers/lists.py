"""What the user knows: lists of names, and the columns of a record."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import spacy
from spacy.language import Language

from ...errors import DomainLMError
from ...formats.documents import TABLES, Document, cell_text, kind_of, read_rows, without_leaks
from ...formats.text import MAX_CHARACTERS, read_text
from ...text.conventions import language_defaults
from .component import Identifiers


def blank_with_identifiers(lang: str, finder: str, **lists: Path | None) -> tuple[Language, Identifiers]:
    """`lists` has the files for the pipe's settings `people`, `places` and `keep`."""
    language_defaults(lang)
    nlp = spacy.blank(lang)
    nlp.max_length = MAX_CHARACTERS
    pipe = cast(Identifiers, nlp.add_pipe("domainlm_identifiers", config={"finder": finder}))
    pipe.settings |= {name: read_names(path) for name, path in lists.items()}  # a config would expand "${" in a name
    return nlp, pipe


def read_names(path: Path | None) -> list[str]:
    """A text file has a name a line, and a table has the column `name`."""
    if path is None:
        return []
    if kind_of(path := Path(path)) in TABLES:
        names = [cell_text(row["name"]) for _, row in read_rows(path, ["name"])]
    else:
        with without_leaks(path):
            names = [line.strip() for line in read_text(path).splitlines()]
    return [name for name in names if name]


def values_of(record: Document, columns: Sequence[str]) -> list[object]:
    if not columns:
        return []
    if record.row is None:
        raise DomainLMError(f"{record.file} is no table, so it has no column {columns[0]!r}.")
    values = record.row.pick(columns)
    return [values[name] for name in columns]

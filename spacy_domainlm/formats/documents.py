"""One way in for all formats: files and folders become documents, and tables become rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from pathlib import Path

from ..errors import DomainLMError
from .columns import MissingColumn, Row
from .delimited import read_delimited
from .jsonl import read_jsonl
from .labels import parse_labels
from .markdown import markdown_to_text
from .text import read_text
from .xlsx import read_xlsx

TABLES = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_xlsx,
}
TEXTS: dict[str, Callable[[str, Path], Iterable[str]]] = {
    ".txt": lambda content, _: [content],
    ".md": lambda content, _: [markdown_to_text(content)],
    ".markdown": lambda content, _: [markdown_to_text(content)],
    ".labels": lambda content, path: [document.text for document in parse_labels(content, path, None)],
}


@dataclass(frozen=True)
class Document:
    id: object  # the record's own `id`, or else its file and position
    text: str


def find_files(inputs: Iterable[Path], suffixes: Collection[str] = (*TEXTS, *TABLES)) -> list[Path]:
    """The files named, and those in the folders named that have one of `suffixes` and are not hidden."""
    files, kinds = [], ", ".join(suffixes)
    for path in map(Path, inputs):
        if path.is_dir():
            inside = (p for p in sorted(path.rglob("*")) if p.suffix.lower() in suffixes and p.is_file())
            found = [p for p in inside if not any(part.startswith((".", "~$")) for part in p.relative_to(path).parts)]
            if not found:
                raise DomainLMError(f"The folder {path} is empty of files that can be read ({kinds}).")
            files += found
        elif not path.exists():
            raise DomainLMError(f"There is no file or folder {path}.")
        elif path.suffix.lower() not in suffixes:
            raise DomainLMError(f"{path} is not a kind of file that can be read here ({kinds}).")
        else:
            files.append(path)
    return files


def read_table(
    path: Path, required: Sequence[str], encoding: str | None = None, separator: str | None = None
) -> Iterator[Row]:
    """The rows of a table, or of a folder of tables. The `required` names show which row is the header."""
    for file in find_files([path], TABLES):
        yield from TABLES[file.suffix.lower()](file, required, encoding, separator)


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> Iterator[tuple[str, dict[str, object]]]:
    """Each row's place, as `file:line`, and its values under these names."""
    return ((row.place, row.pick(required, optional)) for row in read_table(path, required, encoding))


def read_any_of(path: Path, columns: Sequence[Sequence[str]]) -> Iterator[tuple[Row, Sequence[str]]]:
    """The rows of a table whose columns each go by several names, and the names that it uses."""
    errors: list[tuple[int, int, MissingColumn]] = []
    for names in product(*columns):
        rows = read_table(path, names)
        try:
            first = list(islice(rows, 1))
            for row in first:
                row.pick(names)
        except MissingColumn as error:
            errors.append((-names.index(error.column), len(errors), error))
            continue
        return ((row, names) for row in chain(first, rows))
    raise min(errors)[2]  # of the names that came nearest


def cell_text(value: object) -> str:
    return "" if value is None else str(value).strip()


def read_documents(inputs: Iterable[Path], text_col: str = "text", encoding: str | None = None) -> Iterator[Document]:
    """A document for each text file, and for each row of a table."""
    for path in find_files(inputs):
        if path.suffix.lower() in TEXTS:
            for number, text in enumerate(TEXTS[path.suffix.lower()](read_text(path, encoding), path), 1):
                yield Document(f"{path}:{number}", text)
            continue
        for place, row in read_rows(path, [text_col], ["id"], encoding):
            value = row[text_col]
            if not isinstance(value, str | None):
                raise DomainLMError(f"{place}: {text_col!r} holds a {type(value).__name__}, not text.")
            yield Document(row.get("id", place), value or "")

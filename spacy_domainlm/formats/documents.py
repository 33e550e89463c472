"""One way in for all formats: files and folders become documents, and tables become rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, product
from pathlib import Path

from ..errors import DomainLMError, warn_once
from ..extras import MissingExtra
from . import text
from .columns import HEADER_WITHIN, MissingColumn, Readable, Reject, Row, find_column, strictly
from .delimited import read_delimited
from .docx import read_docx
from .html import read_html
from .json_array import read_json_array
from .jsonl import read_jsonl
from .labels import parse_labels
from .markdown import markdown_to_text
from .markup import without_markup
from .parquet import read_parquet
from .partitions import partition_of
from .pdf import read_pdf
from .rtf import read_rtf
from .text import codec_for, read_text
from .xlsx import read_xlsx

Paged = tuple[str, Sequence[int]]  # a text, and the offset at which each of its pages starts

TABLES: dict[str, Callable[[Path, Sequence[str], str | None, str | None], Iterator[Row | Reject]]] = {
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".json": read_json_array,
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_xlsx,
    ".parquet": read_parquet,
}
TEXTS: dict[str, Callable[[Path, str | None], list[Paged]]] = {
    ".txt": lambda path, encoding: [(without_markup(read_text(path, encoding), path), ())],
    ".md": lambda path, encoding: [(markdown_to_text(read_text(path, encoding)), ())],
    ".markdown": lambda path, encoding: TEXTS[".md"](path, encoding),
    ".labels": lambda path, encoding: [(d.text, ()) for d in parse_labels(read_text(path, encoding), path, None)],
    ".docx": lambda path, _: [(read_docx(path), ())],
    ".rtf": lambda path, encoding: [(read_rtf(_bytes(path), path, encoding), ())],
    ".html": lambda path, encoding: [(read_html(_bytes(path), path, encoding), ())],
    ".htm": lambda path, encoding: TEXTS[".html"](path, encoding),
    ".pdf": lambda path, _: [read_pdf(path)],
}
_EXCEL_ERRORS = "#NAME? #NAAM? #VALUE! #WAARDE! #REF! #VERW! #N/A #N/B #DIV/0! #NUM! #NULL! #SPILL! #CALC!".split()
_SPARKS_OWN = ("_temporary", "_delta_log", "_spark_metadata")  # folders of half-written parts, and of logs
_MAX_MARKUP = 50_000_000  # bytes
_GZIPPED = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt", ".md", ".markdown")


@dataclass(frozen=True)
class Document:
    id: object  # the record's own `id`, or else its place
    text: str
    place: str = ""  # the file, and the line or the number in it
    file: Path = Path()
    pages: Sequence[int] = ()  # the offset at which each starts
    row: Row | None = None


def kind_of(path: Path) -> str:
    """The ending that says a file's format: `.csv`, of `notes.CSV.gz` too."""
    inner = Path(path.stem).suffix.lower()
    return inner if path.suffix.lower() == ".gz" and inner in _GZIPPED else path.suffix.lower()


def find_files(inputs: Iterable[Path], suffixes: Collection[str] = (*TEXTS, *TABLES)) -> list[Path]:
    """The files named, and those in the folders named that have one of `suffixes` and are not hidden."""
    files, kinds = [], ", ".join(suffixes)
    for path in map(Path, inputs):
        if path.is_dir():
            found = [file for file in visible_files(path) if kind_of(file) in suffixes]
            if not found:
                raise DomainLMError(f"The folder {path} is empty of files that can be read ({kinds}).")
            files += found
        elif not path.exists():
            raise DomainLMError(f"There is no file or folder {path}.")
        elif kind_of(path) not in suffixes:
            raise DomainLMError(f"{path} is not a kind of file that can be read here ({kinds}).")
        else:
            files.append(path)
    return files


def visible_files(folder: Path) -> list[Path]:
    """Linked folders are followed, and one that may not be read is an error: `rglob` passes over both in silence."""
    files = []
    for path in sorted(folder.iterdir()):
        if path.name == "_delta_log":
            warn_once(f"{folder} is a Delta table, whose files may hold deleted rows too: export it as Parquet.")
        if path.name.startswith((".", "~$")) or path.name in _SPARKS_OWN:
            continue
        if not path.is_dir():
            files += [path] if path.is_file() else []
        elif not any(map(path.samefile, path.absolute().parents)):  # a link back up would never end
            files += visible_files(path)
    return files


def read_table(
    path: Path, required: Sequence[str], encoding: str | None = None, separator: str | None = None
) -> Iterator[Row]:
    """The rows of a table, or of a folder of tables. The `required` names show which row is the header."""
    yield from strictly(_of_each(find_files([path], TABLES), lambda file: _rows(file, required, encoding, separator)))


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), encoding: str | None = None
) -> Iterator[tuple[str, dict[str, object]]]:
    """Each row's place, as `file:line`, and its values under these names."""
    return ((row.place, row.pick(required, optional)) for row in read_table(path, required, encoding))


def read_any_of(
    path: Path, columns: Sequence[Sequence[str]], encoding: str | None = None
) -> Iterator[tuple[Row, Sequence[str]]]:
    """The rows of a table whose columns each go by several names, and the names that it uses."""
    errors: list[tuple[int, int, MissingColumn]] = []
    for names in product(*columns):
        rows = read_table(path, names, encoding)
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
    """A document for each text file, and for each row of a table. The first that cannot be read is an error."""
    return strictly(read_records(inputs, text_col, encoding))


def read_records(
    inputs: Iterable[Path],
    text_col: str = "text",
    encoding: str | None = None,
    separator: str | None = None,
    other_cols: Sequence[str] = (),
) -> Iterator[Document | Reject]:
    """As `read_documents`, but a bad record is passed on. Only what spoils a whole table is an error."""
    codec_for(encoding or "utf-8")
    required = [text_col, *other_cols]

    def read(path: Path) -> Iterator[Document | Reject]:
        if kind_of(path) in TEXTS:
            return _text_records(path, encoding)
        rows = _rows(path, required, encoding, separator)
        return (row if isinstance(row, Reject) else _record(path, row, required) for row in rows)

    try:
        for record in _of_each(find_files(inputs), read):
            fits = isinstance(record, Reject) or len(record.text) <= text.MAX_CHARACTERS
            yield record if fits else Reject(record.place, text.too_long())
    except MissingColumn as error:
        if error.column == "text":
            error.args = (f"{error} Name the text's column with --text-col (in the workflow: --vars.text_col).",)
        raise


def _of_each(files: Sequence[Path], read: Callable[[Path], Iterator[Readable]]) -> Iterator[Readable]:
    """A `.json` file that lacks the column is passed over beside others, since settings are saved under that name."""
    passed_over = 0
    for path in files:
        try:
            with without_leaks(path):
                yield from read(path)
        except MissingColumn as error:
            if kind_of(path) != ".json" or (passed_over := passed_over + 1) == len(files):
                raise
            warn_once(f"{path} has no records with {error.column!r}, and is passed over.")


@contextmanager
def without_leaks(path: Path) -> Iterator[None]:
    """While `path` is read, any error becomes one of ours."""
    try:
        yield
    except Exception as error:
        raise _plain_error(error, path) from None


def _plain_error(error: Exception, path: Path) -> DomainLMError:
    """What a library says of a damaged file may quote its text."""
    if isinstance(error, DomainLMError):
        return error
    return DomainLMError(f"{path} cannot be read ({getattr(error, 'strerror', None) or type(error).__name__}).")


def _text_records(path: Path, encoding: str | None) -> Iterator[Document | Reject]:
    try:
        texts = TEXTS[kind_of(path)](path, encoding)
    except MissingExtra:
        raise
    except Exception as error:
        yield Reject.of(str(path), _plain_error(error, path))
        return
    for number, (content, pages) in enumerate(texts, 1):
        yield Document(f"{path}:{number}", content, f"{path}:{number}", path, pages)


def _bytes(path: Path) -> bytes:
    if path.stat().st_size > _MAX_MARKUP:
        raise DomainLMError(f"{path} is larger than {_MAX_MARKUP // 10**6} MB: split it, or remove its pictures.")
    return path.read_bytes()


def _rows(path: Path, required: Sequence[str], encoding: str | None, separator: str | None) -> Iterator[Row | Reject]:
    partition = partition_of(path)
    own = [name for name in required if find_column(list(partition), name, str(path)) is None]
    rows = TABLES[kind_of(path)](path, own or required, encoding, separator)
    if partition:
        rows = (row if isinstance(row, Reject) else _with_columns(row, partition) for row in rows)
    top = list(islice(rows, HEADER_WITHIN))
    readable = [row for row in top if isinstance(row, Row)]
    if readable and not any(row.has(required) for row in readable):
        readable[0].pick(required)  # the table lacks the column, and not just some records
    return chain(top, rows)


def _with_columns(row: Row, columns: dict[str, object]) -> Row:
    new = {name: value for name, value in columns.items() if not row.has([name])}
    return Row(row.place, [*row.names, *new], [*row.cells, *new.values()])


def _record(path: Path, row: Row, required: Sequence[str]) -> Document | Reject:
    try:
        values = row.pick(required, ["id"])
    except MissingColumn as error:
        return Reject(row.place, f"the record has no {error.column!r}.")
    content = values[required[0]]
    if not isinstance(content, str | None):
        return Reject(row.place, f"{required[0]!r} holds a {type(content).__name__}, not text.", values.get("id"))
    if content in _EXCEL_ERRORS:
        return Reject(row.place, "Excel left the error of a formula in place of the note.", values.get("id"))
    try:
        content = without_markup(content or "", path)
    except Exception as error:
        return Reject.of(str(path), _plain_error(error, path))._replace(place=row.place, id=values.get("id"))
    return Document(values.get("id", row.place), content, row.place, path, row=row)

"""Files and folders of labels become documents, whatever their format."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ...errors import DomainLMError
from ...formats.brat import read_standoff
from ...formats.conll import CONLL_FILES, looks_like_conll, read_conll_documents
from ...formats.documents import TABLES, find_files, kind_of, read_any_of
from ...formats.label_tables import TEXT_COLUMNS
from ...formats.labels import parse_labels
from ...formats.records import LabelError, LabelledDocument
from ...formats.text import read_text
from .docbins import read_docbin
from .rows import read_rows
from .tidying import has_labels, tidy

LABEL_FILES = (".ann", *CONLL_FILES, ".labels", *TABLES, ".spacy", ".txt")
_SIDES = {"train": "train|training", "dev": "dev|devel|development|val|valid|validation", "test": "test|testing"}


def read_labelled(
    inputs: Iterable[Path],
    entity_labels: Collection[str] | None = None,
    *,
    names: Collection[str] = (),
    not_learnt: Counter | None = None,
    dev: Path | None = None,
) -> list[LabelledDocument]:
    """All documents, or else a `LabelError` with the mistakes of all files.

    With `entity_labels`, any other is a mistake. A label that differs from one of `names` only in case is that label.
    `not_learnt` counts what the files hold that is no label of ours. All that is in `dev` is on that side.
    """
    inputs = list(map(Path, inputs))
    counts = Counter[str]() if not_learnt is None else not_learnt
    documents, mistakes, events = [], [], []
    files = {file.resolve(): (file, side) for root in inputs for file, side in _with_sides(root)}
    files |= {file.resolve(): (file, "dev") for file in find_files([dev] if dev else [], LABEL_FILES)}
    for path, side in files.values():
        try:
            found = _read(path, entity_labels, counts)
        except LabelError as error:
            mistakes += error.mistakes
            continue
        for document in found:
            document.side = side
        documents += found
        events += found[0].sentences if kind_of(path) == ".ann" else []
    if not any(record["frames"] for record in events):  # a brat corpus without events says nothing of frames
        for record in events:
            del record["frames"]
    usable = any(has_labels(r) and r["text"].strip() for document in documents for r in document.sentences)
    if mistakes := mistakes + tidy(documents, entity_labels, names, counts):
        raise LabelError(mistakes)
    if not usable:
        for table in (path for path, _ in files.values() if kind_of(path) in (".csv", ".xlsx", ".parquet")):
            for row, _ in islice(read_any_of(table, [TEXT_COLUMNS]), 1):
                row.pick(["label"])  # its error lists the columns that there are
        lost = "".join(f" Not learnt: {count} {kind.replace('_', ' ')}." for kind, count in (+counts).items())
        raise DomainLMError(
            f"There are no labelled sentences in {', '.join(map(str, inputs))}.{lost} A table needs a column `label` "
            "or `score`, and JSON Lines a field such as `entities`, `spans` or `cats`."
        )
    return [document for document in documents if document.sentences]


def _read(path: Path, entity_labels: Collection[str] | None, counts: Counter) -> list[LabelledDocument]:
    kind = kind_of(path)
    if kind == ".ann":
        return [LabelledDocument(path.stem, [[read_standoff(path, counts)]])]
    if kind == ".txt" and path.with_suffix(".ann").exists():
        return []
    if kind in CONLL_FILES or (kind in (".tsv", ".txt") and looks_like_conll(path)):
        documents = read_conll_documents(path)
    elif kind == ".labels":
        documents = parse_labels(read_text(path), path, entity_labels)
    elif kind == ".spacy":
        documents = read_docbin(path)
    else:
        documents = read_rows(path, counts) if kind in TABLES else []
    if kind not in CONLL_FILES and not any(has_labels(r) for document in documents for r in document.sentences):
        counts["files_without_labels"] += 1
    return documents


def _with_sides(root: Path) -> Iterator[tuple[Path, str | None]]:
    """By a folder's name, such as `dev`. A file's, or a word of a longer name, counts if another says `train`."""

    def side(names: Iterable[str]) -> str | None:
        return next((s for name in names for s, words in _SIDES.items() if re.fullmatch(words, name.lower())), None)

    files = find_files([root], LABEL_FILES)
    places = [file.relative_to(root) if root.is_dir() else Path() for file in files]
    names = [place.parent if place.suffix == ".ann" else place for place in places]
    by_word = [side(re.findall(r"[^\W\d_]+", str(name))) for name in names]
    by_folder = [side(place.parent.parts) for place in places]
    for file, folder, word in zip(files, by_folder, by_word, strict=True):
        yield file, folder or (word if "train" in by_word else None)

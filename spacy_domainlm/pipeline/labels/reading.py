"""Files and folders of labels become documents, whatever their format."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...errors import DomainLMError
from ...formats.brat import beside, read_origin, read_standoff
from ...formats.columns import MissingColumn
from ...formats.conll import CONLL_FILES, looks_like_conll, read_conll_documents
from ...formats.documents import TABLES, find_files, kind_of, read_any_of, without_leaks
from ...formats.label_studio import read_export, tasks_in
from ...formats.label_tables import TEXT_COLUMNS
from ...formats.labels import parse_labels
from ...formats.pubtator import looks_like_pubtator, read_pubtator
from ...formats.records import LabelError, LabelledDocument, assertion_from
from ...formats.tasks import complete
from ...formats.text import read_text
from ..records import label_fields
from .docbins import read_docbin
from .rows import JSON_LINES, read_rows
from .sides import sides_of
from .tidying import has_labels, tidy

LABEL_FILES = (".ann", *CONLL_FILES, ".labels", *TABLES, ".spacy", ".txt")
_WHAT_IS_NEEDED = "A table needs a column `label` or `score`, and JSON Lines a field such as `entities` or `cats`."
_MANY_FILES = 10  # among so many, a CoNLL file is one document

log = logging.getLogger(__name__)


def read_labelled(
    inputs: Iterable[Path],
    entity_labels: Collection[str] | None = None,
    *,
    names: Collection[str] = (),
    not_learnt: Counter | None = None,
    dev: Path | None = None,
    encoding: str | None = None,
    may_be_empty: bool = False,
) -> list[LabelledDocument]:
    """All documents, or else a `LabelError` with the mistakes of all files.

    With `entity_labels`, any other is a mistake. A label that differs from one of `names` only in case is that label.
    `not_learnt` counts what the files hold that is no label of ours. All that is in `dev` is on that side.
    """
    inputs, counts = list(map(Path, inputs)), Counter[str]() if not_learnt is None else not_learnt
    files: dict[Path, tuple[Path, str | None]] = {}
    for root in inputs:
        own = find_files([root], LABEL_FILES)
        files |= {file.resolve(): (file, side) for file, side in zip(own, sides_of(own, root), strict=True)}
    files |= {file.resolve(): (file, "dev") for file in find_files([dev] if dev else [], LABEL_FILES)}
    documents, mistakes = _Reader(entity_labels, encoding, counts, len(files)).read_all(files.values())
    usable = any(has_labels(r) and r["text"].strip() for document in documents for r in document.sentences)
    if mistakes := mistakes + tidy(documents, entity_labels, names, counts):
        raise LabelError(mistakes)
    if not (usable or may_be_empty):
        lost = "".join(f" Not learnt: {count} {kind.replace('_', ' ')}." for kind, count in (+counts).items())
        raise DomainLMError(f"There are no labelled sentences in {', '.join(map(str, inputs))}.{lost}")
    return [document for document in documents if document.sentences]


@dataclass
class _Reader:
    entity_labels: Collection[str] | None
    encoding: str | None
    counts: Counter
    files: int

    def read_all(self, files: Iterable[tuple[Path, str | None]]) -> tuple[list[LabelledDocument], list[str]]:
        """The documents and the mistakes. A patient's rows are one document, whichever files they are in."""
        documents: dict[object, LabelledDocument] = {}
        mistakes, events, others = [], [], []
        for path, side in files:
            try:
                with without_leaks(path):
                    found = self._read(path)
            except LabelError as error:
                mistakes += error.mistakes
                continue
            others += [path] if found is None else []
            events += found[0].sentences if found and kind_of(path) == ".ann" and not found[0].patient else []
            for document in found or ():
                document.side = side
                first = documents.setdefault((document.patient, side) if document.patient else len(documents), document)
                first.paragraphs += document.paragraphs if first is not document else []
        if others:
            self.counts["files_without_labels"] += len(others)
            log.warning("%d files hold no labels and were passed over, such as %s.", len(others), others[0])
        if not any(record.get("frames") for record in events):  # a brat corpus without events says nothing of frames
            for record in events:
                record.pop("frames", None)
        entities = [entity for record in events for entity in record["entities"]]
        judged = {entity["label"] for entity in entities if "assertion" in entity}
        for entity in (entity for entity in entities if entity["label"] in judged):  # brat marks only the exceptions
            entity.setdefault("assertion", assertion_from(()))
        return list(documents.values()), mistakes

    def _read_brat(self, path: Path) -> list[LabelledDocument]:
        """A sentence of `review` is left out whole if its text was changed, since its spans no longer fit."""
        before = self.counts.copy()
        record, origin = read_standoff(path, self.counts, self.encoding), read_origin(path)
        lost = self.counts - before
        if (origin and lost["offsets_that_miss_their_text"]) or (
            lost["unreviewed"] and (origin or not record["text"].strip())
        ):
            return []
        if origin:
            record["text"] = record["text"].rstrip()
            complete(record, origin)
        elif not record.get("levels"):
            record.pop("levels", None)
        return [LabelledDocument(path.stem, [[record]], patient=origin["note"] if origin else None)]

    def _read(self, path: Path) -> list[LabelledDocument] | None:
        """None for a file that merely lies beside the labels."""
        kind = kind_of(path)
        if kind == ".ann":
            return self._read_brat(path)
        if kind == ".txt" and beside(path, ".ann"):
            return []
        if kind == ".txt" and looks_like_pubtator(path, self.encoding):
            return read_pubtator(path, self.counts, self.encoding)
        if kind in CONLL_FILES or (kind in (".tsv", ".txt") and looks_like_conll(path, self.encoding)):
            return read_conll_documents(path, self.encoding, whole=self.files >= _MANY_FILES)
        if kind == ".txt":
            return None
        if kind == ".labels":
            return parse_labels(read_text(path, self.encoding), path, self.entity_labels)
        if tasks := tasks_in(path, self.encoding):
            return read_export(tasks, self.counts)
        try:
            documents = (
                read_docbin(path, self.counts) if kind == ".spacy" else read_rows(path, self.counts, self.encoding)
            )
        except MissingColumn as error:
            if self.files > 1 and kind not in (".jsonl", ".ndjson"):
                return None
            raise DomainLMError(f"{error} Labelled text must be under `text` or `sentence`.") from None
        records = [record for document in documents for record in document.sentences]
        if records and not any(has_labels(record) or label_fields(record).keys() - {"sentences"} for record in records):
            if self.files > 1 and kind == ".json":
                return None
            if kind not in (*JSON_LINES, ".spacy"):
                for row, _ in islice(read_any_of(path, [TEXT_COLUMNS], self.encoding), 1):
                    row.pick(["label"])  # its error lists the columns that there are
            raise DomainLMError(f"There are no labelled sentences in {path}. {_WHAT_IS_NEEDED}")
        return documents

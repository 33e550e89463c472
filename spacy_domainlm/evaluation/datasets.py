"""Labelled sets for the downstream evaluations, as spaCy docs."""

import re
from collections.abc import Callable
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..errors import DomainLMError
from ..formats.conll import CONLL_FILES, read_conll
from ..formats.documents import TABLES, cell_text, find_files, read_any_of
from ..formats.jsonl import read_objects
from ..formats.labelled import read_labelled
from ..pipeline.records import record_to_doc
from ..pipeline.tokenizer import blank

LABELLED_FILES = (".spacy", ".labels", *TABLES, *CONLL_FILES)


def read_docs(path: Path, what: str, has_labels: Callable[[Doc], bool]) -> list[Doc]:
    """The docs of a file or a folder that have any text, and labels of the kind that `what` names."""
    nlp = blank("en")
    docs = [doc for file in find_files([path], LABELLED_FILES) for doc in _read(nlp, file) if doc.text.strip()]
    if not (labelled := list(filter(has_labels, docs))):
        raise DomainLMError(f"{path} has no sentences that are labelled with {what}.")
    return labelled


def class_of(doc: Doc) -> str:
    return class_name(max(doc.cats, key=doc.cats.__getitem__))


def class_name(label: str) -> str:
    """One name for "NON-PROCEDURAL", "non procedural" and "NON_PROCEDURAL"."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", label.strip().upper())


def _read(nlp: Language, file: Path) -> list[Doc]:
    suffix = file.suffix.lower()
    if suffix == ".spacy":
        return list(DocBin().from_disk(file).get_docs(nlp.vocab))
    if suffix in CONLL_FILES:
        return [record_to_doc(nlp, record) for record in read_conll(file)]
    if suffix == ".labels" or (suffix == ".jsonl" and _has_offsets(file)):
        return [record_to_doc(nlp, record) for document in read_labelled([file], None) for record in document.sentences]
    return _read_classes(nlp, file)


def _has_offsets(file: Path) -> bool:
    return any(record.keys() & {"procedural", "entities", "frames"} for _, record in read_objects(file))


def _read_classes(nlp: Language, file: Path) -> list[Doc]:
    docs = []
    for row, columns in read_any_of(file, [("sentence", "text"), ("label",)]):
        text, label = map(cell_text, row.pick(columns).values())
        if text and not label:
            raise DomainLMError(f"{row.place}: the sentence has no label.")
        docs.append(nlp.make_doc(text))
        docs[-1].cats = {label: 1.0}
    return docs

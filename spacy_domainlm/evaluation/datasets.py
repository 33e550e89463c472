"""Labelled sets for the downstream evaluations, as spaCy docs."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from spacy.tokens import Doc

from ..errors import DomainLMError
from ..pipeline.labels import LABEL_FILES, read_labelled
from ..pipeline.labels.counting import training_passages
from ..pipeline.records import record_to_doc
from ..text.tokenizer import blank

LABELLED_FILES = LABEL_FILES


def read_docs(path: Path, what: str, has_labels: Callable[[Doc], bool]) -> list[Doc]:
    """The docs of a file or a folder that have any text, and labels of the kind that `what` names."""
    nlp, counts = blank("en"), Counter[str]()
    passages = [part for parts in training_passages(nlp, read_labelled([path]), counts) for part in parts]
    bare = [passage for passage in passages if not any(passage.get("cats", {}).values())]
    if what == "a class" and 0 < len(bare) < len(passages):
        raise DomainLMError(f"{bare[0]['id']}: the sentence has no label.")
    docs = [record_to_doc(nlp, passage) for passage in passages]
    if not (labelled := list(filter(has_labels, docs))):
        raise DomainLMError(f"{path} has no sentences that are labelled with {what}.")
    return labelled


def class_of(doc: Doc) -> str:
    return class_name(max(doc.cats, key=doc.cats.__getitem__))


def class_name(label: str) -> str:
    """One name for "NON-PROCEDURAL", "non procedural" and "NON_PROCEDURAL"."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", label.strip().upper())

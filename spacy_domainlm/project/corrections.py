"""Corrections: labels that add to a project's own and weigh more. Some are held out, to show what the rest taught."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..formats.records import LabelledDocument, TextRecord, spans_in, text_key

HELD_OUT_FILE = "corrections.spacy"
_HELD_OUT_SHARE = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corrections:
    learnt: list[LabelledDocument]
    held_out: list[LabelledDocument]
    weight: int  # how often training sees each sentence, for once that it sees any other
    not_learnt: Counter


def divide(documents: Sequence[LabelledDocument], weight: int, not_learnt: Counter) -> Corrections:
    """A note stays on its side in every round, so neither the old pipeline nor the new has learnt what scores them."""
    corrections = Corrections([], [], weight, not_learnt)
    for document in _latest(documents):
        digest = hashlib.sha256((document.patient or document.text).encode(errors="replace")).digest()
        is_held_out = document.side != "train" if document.side else digest[0] < 256 * _HELD_OUT_SHARE
        (corrections.held_out if is_held_out else corrections.learnt).append(document)
    if not corrections.learnt:
        log.warning("All the corrections are held out, so none is learnt: add more, or put some in a folder `train`.")
    return corrections


def names_in(documents: Sequence[LabelledDocument]) -> list[str]:
    """The names of their labels, so that the corrections are spelt the same."""
    records = [record for document in documents for record in document.sentences]
    spans = (span.get("label") or span.get("roleset") for span in spans_in(records))
    others = (name for record in records for name in (*record.get("cats", ()), *record.get("levels", ())))
    return sorted({str(name) for name in (*spans, *others) if name})


def _latest(documents: Sequence[LabelledDocument]) -> list[LabelledDocument]:
    """An export repeats the tasks of the one before it. Of a reviewed sentence, the one in the last file holds."""
    reviewed = (record for document in documents for record in document.sentences if "context" in record)
    last = {text_key(record["text"]): record for record in reviewed}

    def holds(record: TextRecord) -> bool:
        return "context" not in record or last[text_key(record["text"])] is record

    kept = (replace(d, paragraphs=[list(filter(holds, records)) for records in d.paragraphs]) for d in documents)
    return [document for document in kept if document.sentences]

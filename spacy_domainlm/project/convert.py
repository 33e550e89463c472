"""Split labels by document, and convert them to the DocBins that `spacy train` reads."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..errors import DomainLMError
from ..files import check_replaceable, replacing, write_json
from ..formats.records import LabelledDocument, TextRecord, text_key
from ..pipeline.labels import read_labelled
from ..pipeline.labels.counting import check_learnt, losses, training_passages
from ..pipeline.labels.docbins import write_training_docs
from ..text.tokenizer import blank
from .corrections import HELD_OUT_FILE, Corrections

SUMMARY = "labels.json"


def convert_labels(
    inputs: Sequence[Path],
    output_dir: Path,
    *,
    dev: float = 0.08,
    entity_labels: Collection[str] | None = None,
    lang: str = "en",
    encoding: str | None = None,
    corrections: Corrections | None = None,
) -> dict[str, Any]:
    """Write `train.spacy` and `dev.spacy`, and `test.spacy` if the labels have a test folder. Returns the counts."""
    nlp, counts = blank(lang), Counter[str]()
    documents = read_labelled(inputs, entity_labels, not_learnt=counts, encoding=encoding)
    return write_sides(nlp, split(nlp, documents, dev), Path(output_dir), counts, corrections)


def split(nlp: Language, documents: Sequence[LabelledDocument], dev: float) -> dict[str, list[LabelledDocument]]:
    """A document's own side holds. Without any in dev, the share `dev` is drawn. A lone document is cut up."""
    if not 0 <= dev <= 1:
        raise DomainLMError(f"The development share is {dev}; it must be from 0 to 1.")
    if dev in (0, 1):
        return {"train": [], "dev": [], "dev" if dev else "train": sorted(documents, key=_place_in_draw)}
    sides: dict[str, list[LabelledDocument]] = {"train": [], "dev": []}
    for document in sorted(documents, key=_place_in_draw):
        sides.setdefault(document.side or "train", []).append(document)
    if not (train := sides["train"]):
        raise DomainLMError("All the labels are in folders named dev or test, so there are none to train on.")
    if not sides["dev"]:
        if len(train) == 1:
            (passages,) = training_passages(nlp, train, Counter())
            train = sorted((LabelledDocument(part["id"], [[part]]) for part in passages), key=_place_in_draw)
        if len(train) == 1:
            raise DomainLMError("There is one labelled sentence, and both training and development need some.")
        cut = min(max(round(dev * len(train)), 1), len(train) - 1)
        sides |= {"train": train[cut:], "dev": train[:cut]}
    return sides


def write_sides(
    nlp: Language,
    sides: dict[str, list[LabelledDocument]],
    output_dir: Path,
    not_learnt: Counter,
    corrections: Corrections | None = None,
) -> dict[str, Any]:
    check_replaceable(output_dir, SUMMARY)
    counts = Counter(not_learnt)
    passages = {name: training_passages(nlp, documents, counts) for name, documents in sides.items()}
    check_learnt((part for side in passages.values() for parts in side for part in parts), counts)
    summary: dict[str, Any] = {}
    with replacing(output_dir) as folder:
        folder.mkdir()
        if corrections:
            counts += corrections.not_learnt
            learnt, held_out = (
                training_passages(nlp, own, counts) for own in (corrections.learnt, corrections.held_out)
            )
            # The copies stay within their document, so that they do not count as more notes that have a word.
            copies = [parts * corrections.weight for parts in learnt]
            passages["train"] = _without(passages["train"], learnt + held_out) + copies
            summary["corrections"] = {
                "learnt": sum(map(len, learnt)),
                "held_out": write_training_docs(nlp, held_out, folder / HELD_OUT_FILE),
                "weight": corrections.weight,
            }
        for name, side in passages.items():
            summary[name] = {
                "documents": len(side),
                "sentences": write_training_docs(nlp, side, folder / f"{name}.spacy"),
            }
        if lost := losses(counts):
            summary["not_learnt"] = lost
        write_json(folder / SUMMARY, summary)
    return summary


def _without(documents: list[list[TextRecord]], corrected: list[list[TextRecord]]) -> list[list[TextRecord]]:
    """A correction takes the place of a labelled sentence with the same words."""
    keys = {text_key(passage["text"]) for passages in corrected for passage in passages}
    return [[passage for passage in passages if text_key(passage["text"]) not in keys] for passages in documents]


def _place_in_draw(document: LabelledDocument) -> bytes:
    """By its text alone, so that mending a label or adding a file moves few documents to the other side."""
    return hashlib.sha256(document.text.encode(errors="replace")).digest()

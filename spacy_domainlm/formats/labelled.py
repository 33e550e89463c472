"""Read labelled sentences from `.labels` files, and from JSON Lines with offsets."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from .documents import find_files
from .jsonl import read_objects
from .labels import ENTITY_LABELS, ROLES, STATUSES, LabelError, LabelledDocument, Record, parse_labels
from .text import read_text

LABEL_FILES = (".labels", ".jsonl")


def read_labelled(
    inputs: Iterable[Path], entity_labels: Collection[str] | None = ENTITY_LABELS
) -> list[LabelledDocument]:
    """All documents, or else a `LabelError` with the mistakes of all files. With None, any entity label will do."""
    documents, mistakes = [], []
    files = find_files(inputs, LABEL_FILES)
    for path in files:
        try:
            if path.suffix.lower() == ".labels":
                documents += parse_labels(read_text(path), path, entity_labels)
            else:
                documents += _read_records(path, entity_labels)
        except LabelError as error:
            mistakes += error.mistakes
    if mistakes:
        raise LabelError(mistakes)
    if not documents:
        raise DomainLMError(f"There are no labelled sentences in {', '.join(map(str, files))}.")
    return documents


def _read_records(path: Path, entity_labels: Collection[str] | None) -> list[LabelledDocument]:
    documents, mistakes = [], []
    for number, record in read_objects(path):
        try:
            mistakes += [f"{path}:{number}: {mistake}" for mistake in _mistakes(record, entity_labels)]
        except (KeyError, TypeError, AttributeError) as error:
            mistakes.append(f"{path}:{number}: a field is missing or of the wrong type ({error})")
        documents.append(LabelledDocument(f"{path}:{number}", [[{**record, "id": f"{path}:{number}"}]]))
    if mistakes:
        raise LabelError(mistakes)
    return documents


def _mistakes(record: Record, entity_labels: Collection[str] | None) -> Iterator[str]:
    text = record["text"]
    if not text.strip():
        yield "the text is empty"
    if not isinstance(record.get("procedural", False), bool):
        yield "'procedural' must be true or false"
    entities = record.get("entities", [])
    groups: list[tuple[list[Any], Collection[str]]] = [(entities, entity_labels or {e["label"] for e in entities})]
    for frame in record.get("frames", []):
        groups.append((frame["arguments"], ROLES))
        if "." not in frame["roleset"]:
            yield f"the roleset {frame['roleset']!r} has no sense, as in divide.02"
        if (frame.get("status") or STATUSES[0]) not in STATUSES:
            yield f"unknown status {frame['status']!r}; use one of {', '.join(STATUSES)}"
    for spans, allowed in groups:
        yield from (
            f"unknown label {s['label']!r}; use one of {', '.join(allowed)}" for s in spans if s["label"] not in allowed
        )
        if any(a["end"] > b["start"] for a, b in pairwise(sorted(spans, key=lambda span: span["start"]))):
            yield "two entities, or two arguments of one frame, overlap"
    for span in [*record.get("frames", []), *(span for spans, _ in groups for span in spans)]:
        words = text[span["start"] : span["end"]]
        if not 0 <= span["start"] < span["end"] <= len(text) or words != words.strip():
            yield f"the span {span['start']}-{span['end']} is empty, outside the text, or has a space at its edge"


def count_labels(documents: list[LabelledDocument]) -> dict[str, int]:
    sentences = [sentence for document in documents for sentence in document.sentences]
    frames = [frame for sentence in sentences for frame in sentence.get("frames", ())]
    return {
        "documents": len(documents),
        "sentences": len(sentences),
        "non_procedural": sum(sentence.get("procedural") is False for sentence in sentences),
        "words": sum(len(sentence["text"].split()) for sentence in sentences),
        "entities": sum(len(sentence.get("entities", ())) for sentence in sentences),
        "frames": len(frames),
        "rolesets": len({frame["roleset"] for frame in frames}),
        **{status: sum(frame.get("status") == status for frame in frames) for status in STATUSES[1:]},
    }

"""What labelled documents hold that a pipeline can learn."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language

from ...errors import DomainLMError
from ...formats.labels import STATUSES
from ...formats.records import LabelledDocument, TextRecord
from ...text.tokenizer import blank
from ..annotations.assertions import judged_in
from ..assertions import Assertion
from .passages import learnable, with_context
from .tidying import has_labels

_LEARNT = ("entities", "frames", "arguments")
_WORTH_FINE_TOKENS = 0.004  # of the spans


def training_passages(nlp: Language, documents: Iterable[LabelledDocument], counts: Counter) -> list[list[TextRecord]]:
    """Each document's. `counts` is as in `learnable`."""
    return [
        with_context(nlp, [part for record in document.sentences for part in learnable(nlp, record, counts)])
        for document in documents
    ]


def losses(counts: Counter) -> dict[str, int]:
    return {
        kind: count for kind, count in sorted(counts.items()) if count > 0 and kind.partition(":")[0] not in _LEARNT
    }


def check_learnt(passages: Iterable[TextRecord], counts: Counter) -> None:
    others = (has_labels({**passage, "entities": [], "frames": []}) for passage in passages)
    if not (counts["entities"] or counts["frames"] or any(others)):
        lost = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in losses(counts).items())
        raise DomainLMError(f"None of the labels can be learnt ({lost}).")


def tokenizer_for(lang: str, documents: Sequence[LabelledDocument]) -> Language:
    """A blank pipeline, with `fine` tokens if many spans begin or end inside an ordinary one, as in "5ml"."""
    nlp, ordinary, fine = blank(lang), Counter[str](), Counter[str]()
    training_passages(nlp, documents, ordinary)
    enough = _WORTH_FINE_TOKENS * sum(ordinary[kind] for kind in _LEARNT)
    if ordinary["misaligned"] <= enough:
        return nlp
    training_passages(finer := blank(lang, fine=True), documents, fine)
    return finer if ordinary["misaligned"] - fine["misaligned"] > enough else nlp


def count_labels(
    documents: list[LabelledDocument], nlp: Language | None = None, not_learnt: Counter | None = None
) -> dict[str, Any]:
    """With the tokens and sentences of `nlp`, by default English. `not_learnt` is what reading left out."""
    counts = Counter(not_learnt)
    passages = [part for parts in training_passages(nlp or blank("en"), documents, counts) for part in parts]
    check_learnt(passages, counts)
    frames = [frame for passage in passages for frame in passage.get("frames", ())]
    classes = Counter(name for passage in passages for name, value in passage.get("cats", {}).items() if value)
    names = {
        "entity_labels": _by_label(counts, "entities"),
        "roles": _by_label(counts, "arguments"),
        "classes": classes,
        "scales": Counter(name for p in passages for name, level in p.get("levels", {}).items() if level is not None),
        "assertions": Counter(
            str(Assertion(**e["assertion"])) for p in passages for e in judged_in(p) if e.get("assertion")
        ),
        "not_learnt": losses(counts),
    }
    return {
        "documents": len(documents),
        "sentences": len(passages),
        "non_procedural": classes["NON_PROCEDURAL"],
        "words": sum(len(passage["text"].split()) for passage in passages),
        **{kind: counts[kind] for kind in _LEARNT},
        "rolesets": len({frame["roleset"] for frame in frames}),
        **{status: sum(frame.get("status") == status for frame in frames) for status in STATUSES[1:]},
        **{title: dict(sorted(found.items())) for title, found in names.items() if found},
    }


def _by_label(counts: Counter, kind: str) -> dict[str, int]:
    return {key.partition(":")[2]: count for key, count in counts.items() if key.startswith(f"{kind}:")}

"""Assertions, which ride on the entities and the evidence that other annotations have put in a record."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...formats.records import TextRecord, edges
from ..assertion import MARKED, answer_scores
from ..assertions import KEY, Assertion, set_assertions
from ..retokenizing import Stored
from .base import Annotation, Components, Tally, has_factory, head_block, macro_f, registered, span_at

Answers = dict[tuple[int, int], set[str]]


class Assertions(Annotation[TextRecord]):
    figures = {"assertion_f": "Assertion macro F1"}
    late = True

    def write(self, doc: Doc, record: TextRecord) -> None:
        stored = reversed(Stored(doc, KEY))  # of entities that were merged, the first holds
        known = {(span.start_char, span.end_char): span.label_.split() for span in stored}
        for item in judged_in(record) if known else ():
            if answers := known.get(edges(item)):
                item["assertion"] = Assertion(*answers).to_record()

    def read(self, record: TextRecord, doc: Doc) -> None:
        if judged := [item for item in judged_in(record) if item.get("assertion")]:
            set_assertions(doc, [(span_at(doc, item), Assertion(**item["assertion"])) for item in judged])

    def items(self, record: TextRecord) -> Mapping[str, Set[Hashable]]:
        return {"assertions": {(place, answer) for place, own in _answers(record).items() for answer in own}}

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        """On the spans that both have."""
        return (tally for pair in _pairs(gold, found) for tally in macro_f("assertion_f", *pair))

    def details(self, pairs: Sequence[tuple[TextRecord, TextRecord]]) -> dict[str, Any]:
        return {"assertions": answer_scores(pair for records in pairs for pair in _pairs(*records))}

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        if any(own for record in records for own in _answers(record).values()):
            groups = {
                a.judged_spans for a in registered() if a.judged_spans for r in records if _has_answers(a.judged(r))
            }
            sizes = {"width": 128, "depth": 1, "dropout": 0.2}
            block = head_block("domainlm_assertion", "domainlm.ContextTagger.v1", sizes, spans_keys=sorted(groups))
            components["assertion"] = block

    def is_given_by(self, nlp: Language) -> bool:
        return has_factory(nlp, "domainlm_assertion")

    def is_in(self, record: TextRecord) -> bool:
        return _has_answers(judged_in(record))


def _has_answers(items: Iterable[Any]) -> bool:
    return any(item.get("assertion") for item in items)


def judged_in(record: TextRecord) -> list[Any]:
    return [item for annotation in registered() for item in annotation.judged(record)]


def _answers(record: TextRecord) -> Answers:
    """Those that are not the usual ones."""
    return {
        edges(item): set(item["assertion"].values()) & MARKED.keys()
        for item in judged_in(record)
        if item.get("assertion")
    }


def _pairs(gold: TextRecord, found: TextRecord) -> Iterator[tuple[set[str], set[str]]]:
    given = _answers(found)
    return ((wanted, given[place]) for place, wanted in _answers(gold).items() if place in given)

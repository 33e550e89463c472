"""Entities."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import groupby
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span

from ...formats.records import EntityRecord, LinkedEntity, TextRecord, edges
from ..assertions import remark
from ..ner import MARKED
from .base import Annotation, Components, Tally, bounds_of, head_block, labelled, matches, span_at

Entity = tuple[int, int, str]


class Entities(Annotation[TextRecord]):
    fields = {"entities": list[LinkedEntity]}
    figures = {"ents_f": "Entity F1"}

    def write(self, doc: Doc, record: TextRecord) -> None:
        if doc.has_annotation("ENT_IOB"):
            record["entities"] = [{**labelled(e), "kb_id": e.kb_id_} if e.kb_id else {**labelled(e)} for e in doc.ents]

    def write_gold(self, doc: Doc, record: TextRecord) -> None:
        self.write(doc, record)
        if "entities" in record:
            runs = (list(run) for known, run in groupby(doc, lambda t: bool(t.ent_iob or t.is_space)) if not known)
            record["unknown"] = [bounds_of(doc[run[0].i : run[-1].i + 1]) for run in runs]
        if MARKED in doc.spans:
            record["marked"] = [span.label_ for span in doc.spans[MARKED]]

    def read(self, record: TextRecord, doc: Doc) -> None:
        if "entities" in record:
            entities = [span_at(doc, entity) for entity in record["entities"]]
            for span, entity in zip(entities, record["entities"], strict=True):
                span.kb_id_ = entity.get("kb_id") or ""
            unknown = {token.i for bounds in record.get("unknown", ()) for token in span_at(doc, bounds)}
            unknown -= {token.i for entity in entities for token in entity}
            doc.set_ents(entities, missing=[doc[i : i + 1] for i in unknown])
        if "marked" in record:
            doc.spans[MARKED] = [Span(doc, 0, len(doc), label) for label in record["marked"]]

    def items(self, record: TextRecord) -> Mapping[str, Set[Hashable]]:
        return {"entities": _entities(record)}

    def judged(self, record: TextRecord) -> Sequence[EntityRecord]:
        return record.get("entities", ())

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        return matches("ents", _entities(gold), _judged(gold, found))

    def details(self, pairs: Sequence[tuple[TextRecord, TextRecord]]) -> dict[str, Any]:
        scores: dict[str, PRFScore] = defaultdict(PRFScore)
        for gold, found in pairs:
            sides = _judged(gold, found), _entities(gold)
            for label in {label for side in sides for *_, label in side}:
                scores[label].score_set(*({entity for entity in side if entity[2] == label} for side in sides))
        return {"entity_labels": {label: scores[label].to_dict() for label in sorted(scores)}}

    def describe(self, doc: Doc) -> Iterable[str]:
        return (f"{entity.label_}: {entity.text}{remark(entity)}" for entity in doc.ents)

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        if any(record.get("entities") for record in records):
            sizes = {"width": 256, "depth": 2, "dropout": 0.25}
            components["ner"] = head_block("domainlm_ner", "domainlm.WordTagger.v1", sizes, whole_spans=True)


def _entities(record: TextRecord) -> set[Entity]:
    return {(*edges(entity), entity["label"]) for entity in record.get("entities", ())}


def _judged(gold: TextRecord, found: TextRecord) -> set[Entity]:
    """The entities found, but for those of which the gold record cannot say whether they are right."""
    unknown = {offset for bounds in gold.get("unknown", ()) for offset in range(*edges(bounds))}
    return (_entities(found) & _entities(gold)) | {
        (start, end, label)
        for start, end, label in _entities(found)
        if label in gold.get("marked", [label]) and unknown.isdisjoint(range(start, end))
    }

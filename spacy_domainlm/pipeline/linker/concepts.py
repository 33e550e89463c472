"""The concepts that fit an entity. They are stored in `doc.spans["concepts"]`, best first.

There a span has the entity's extent, the concept's id as its `kb_id_`, its name as its label, and its score as `id_`.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Span

from ..extensions import offer
from ..retokenizing import stored_at

KEY = "concepts"


class Concept(NamedTuple):
    id: str
    name: str
    score: float  # from 0 to 1, which is a name in the same words


def set_concepts(doc: Doc, items: Iterable[tuple[Span, Sequence[Concept]]]) -> None:
    """Replace the doc's concepts, and link each entity to its first. The entities are in the order of the text."""
    spans = []
    for entity, concepts in items:
        spans += [Span(doc, entity.start, entity.end, c.name, kb_id=c.id, span_id=str(c.score)) for c in concepts]
        for token in entity:
            token.ent_kb_id_ = concepts[0].id if concepts else ""
    doc.spans[KEY] = spans


def concepts_of(span: Span) -> list[Concept]:
    """Empty for a span that is not linked. A score is NaN after `Doc.to_json`, which drops it."""
    return [Concept(own.kb_id_, own.label_, float(own.id_ or "nan")) for own in stored_at(span, KEY)]


offer("concepts", Span, getter=concepts_of)

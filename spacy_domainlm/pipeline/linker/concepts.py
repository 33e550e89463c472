"""The concepts that fit an entity. They are stored in `doc.spans["concepts"]`, best first.

There a span has the entity's extent, the concept's id as its `kb_id_`, its name as its label, and its score as `id_`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Span

from ..extensions import offer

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
    group, extent = span.doc.spans.get(KEY, ()), (span.start_char, span.end_char)
    first, after = (
        find(range(len(group)), extent, key=lambda i: (group[i].start_char, group[i].end_char))
        for find in (bisect_left, bisect_right)
    )
    return [Concept(group[i].kb_id_, group[i].label_, float(group[i].id_ or "nan")) for i in range(first, after)]


offer("concepts", Span, getter=concepts_of)

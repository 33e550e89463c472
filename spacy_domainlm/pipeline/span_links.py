"""Store spans that belong together, such as a predicate and its arguments, in one of `doc.spans`.

A group holds each head followed by its parts. A span's `id_` is the distance in tokens from its start to its
head's, and HEAD for the head itself. So two heads can share a part, each under its own label, and the links
survive wherever `doc.spans` does.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from spacy.tokens import Doc, Span, SpanGroup

HEAD = "head"


def link(doc: Doc, key: str, items: Iterable[tuple[Span, Sequence[Span]]]) -> SpanGroup:
    """Store (head, parts) pairs, in the order of their heads in the text."""
    spans = []
    for head, parts in items:
        spans.append(Span(doc, head.start, head.end, head.label_, kb_id=head.kb_id_, span_id=HEAD))
        spans += [Span(doc, p.start, p.end, p.label_, span_id=f"{head.start - p.start:+d}") for p in parts]
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans)
    return doc.spans[key]


def linked(within: Doc | Span, key: str) -> Iterator[tuple[int, Span, list[Span]]]:
    """The place in the group, the head and the parts of each item whose head starts in `within`."""
    extent = within[:]
    group = extent.doc.spans[key]

    def anchor(index: int) -> int:
        span = group[index]
        return span.start if span.id_ == HEAD else span.start + int(span.id_)

    indices = range(len(group))
    first, last = (bisect_left(indices, limit, key=anchor) for limit in (extent.start, extent.end))
    heads = [i for i in range(first, last) if group[i].id_ == HEAD]
    for start, end in zip(heads, [*heads[1:], last], strict=False):
        yield start, group[start], [group[i] for i in range(start + 1, end)]

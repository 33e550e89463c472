"""Store spans that belong together, such as a predicate and its arguments, in one of `doc.spans`.

A group holds each head followed by its parts. A span's `id_` is the distance in tokens from its start to its
head's, and HEAD for the head itself. So two heads can share a part, each under its own label, and the links
survive wherever `doc.spans` does. `Doc.to_json` alone drops the ids, and then the heads are known by their labels.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import DomainLMError
from .retokenizing import HEAD, Stored, distance


def link(doc: Doc, key: str, items: Iterable[tuple[Span, Sequence[Span]]]) -> SpanGroup:
    """Store (head, parts) pairs, in the order of their heads in the text."""
    spans = []
    for head, parts in items:
        spans.append(Span(doc, head.start, head.end, head.label_, kb_id=head.kb_id_, span_id=HEAD))
        spans += [Span(doc, p.start, p.end, p.label_, span_id=distance(head, p)) for p in parts]
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans)
    return doc.spans[key]


def _link_again(doc: Doc, key: str, is_head: Callable[[str], bool]) -> None:
    items: list[tuple[Span, list[Span]]] = []
    for span in Stored(doc, key):
        if is_head(span.label_):
            items.append((span, []))
        elif items:
            items[-1][1].append(span)
        else:
            raise DomainLMError(
                f"The doc's {key} have lost their links, as they do in `Doc.to_json`. Store docs in a DocBin instead."
            )
    link(doc, key, items)


def linked(
    within: Doc | Span, key: str, is_head: Callable[[str], bool] = lambda label: False
) -> Iterator[tuple[int, Span, list[Span]]]:
    """The place in the group, the head and the parts of each item whose head starts in `within`."""
    extent = within[:]
    if (group := Stored(extent.doc, key)) and not group[0].id:
        _link_again(extent.doc, key, is_head)
        group = Stored(extent.doc, key)

    def anchor(index: int) -> int:
        while (span := group[index]).id_ != HEAD:
            index -= 1
        return span.start

    indices = range(len(group))
    first, last = (bisect_left(indices, limit, key=anchor) for limit in (extent.start, extent.end))
    heads = [i for i in range(first, last) if group[i].id_ == HEAD]
    for start, end in zip(heads, [*heads[1:], last], strict=False):
        yield start, group[start], [group[i] for i in range(start + 1, end)]

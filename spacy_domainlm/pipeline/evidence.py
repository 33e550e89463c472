"""The sentences behind each ICF level, stored in `doc.spans["icf"]`, and the levels that follow from them.

A span's label is its domain, and its `id_` its level, so levels survive wherever `doc.spans` does.
"""

from bisect import bisect_left
from collections.abc import Iterable
from statistics import fmean

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import DomainLMError
from .extensions import offer

KEY = "icf"
_NO_LEVEL = "?"


def set_evidence(doc: Doc, items: Iterable[tuple[Span, str, float | None, float | None]]) -> None:
    """Replace the doc's evidence with these spans, domains, probabilities and levels. An unknown level is None."""
    ordered = sorted(items, key=lambda item: (item[0].start, item[1]))
    spans = [
        Span(doc, span.start, span.end, domain, span_id=_NO_LEVEL if level is None else f"{level:.3f}")
        for span, domain, _, level in ordered
    ]
    doc.spans[KEY] = SpanGroup(doc, name=KEY, spans=spans, attrs={"scores": [item[2] for item in ordered]})


def _overlapping(within: Doc | Span) -> tuple[SpanGroup, list[int]]:
    extent = within[:]
    if KEY not in extent.doc.spans:
        raise DomainLMError("The doc has no ICF levels: it has not been through a 'levels' component.")
    group = extent.doc.spans[KEY]
    first = bisect_left(range(len(group)), extent.start + 1, key=lambda i: group[i].end)
    return group, list(range(first, bisect_left(range(len(group)), extent.end, key=lambda i: group[i].start)))


def get_evidence(within: Doc | Span) -> list[Span]:
    """A span for each sentence that `within` touches, and each domain that the sentence mentions."""
    group, indices = _overlapping(within)
    return [group[i] for i in indices]


def get_levels(within: Doc | Span) -> dict[str, float]:
    """Each domain's mean level over the sentences that mention it."""
    levels: dict[str, list[float]] = {}
    for span in get_evidence(within):
        if span.id_ != _NO_LEVEL:
            levels.setdefault(span.label_, []).append(float(span.id_))
    return {domain: round(fmean(levels[domain]), 9) for domain in sorted(levels)}


def level_of(span: Span) -> float | None:
    """None for a span that is no evidence."""
    own = next((other for other in get_evidence(span) if other.label == span.label), None)
    return None if own is None or own.id_ == _NO_LEVEL else float(own.id_)


def probability_of(span: Span) -> float | None:
    group, indices = _overlapping(span)
    scores = group.attrs.get("scores", ())
    aligned = len(scores) == len(group)  # not so after Doc.from_docs
    return next((scores[i] for i in indices if aligned and group[i].label == span.label), None)


offer("icf_levels", Doc, Span, getter=get_levels)
offer("icf_evidence", Doc, Span, getter=get_evidence)
offer("icf_level", Span, getter=level_of)
offer("icf_probability", Span, getter=probability_of)

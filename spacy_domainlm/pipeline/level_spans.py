"""The sentences behind each level, stored in one of `doc.spans`, and the levels that follow from them.

A span's label is its scale, and its `id_` its level, so levels survive wherever `doc.spans` does.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import DomainLMError
from .assertions import COUNT_ALL, is_affirmed
from .extensions import offer

_NO_LEVEL = "?"


@dataclass(frozen=True)
class LevelSpans:
    key: str
    if_missing: str  # the message

    def set(self, doc: Doc, items: Iterable[tuple[Span, str, float | None, float | None]]) -> None:
        """Replace the doc's evidence with these spans, scales, probabilities and levels. An unknown level is None."""
        ordered = sorted(items, key=lambda item: (item[0].start, item[1]))
        spans = [
            Span(doc, span.start, span.end, scale, span_id=_NO_LEVEL if level is None else f"{level:.3f}")
            for span, scale, _, level in ordered
        ]
        doc.spans[self.key] = SpanGroup(doc, name=self.key, spans=spans, attrs={"scores": [i[2] for i in ordered]})

    def evidence(self, within: Doc | Span) -> list[Span]:
        """A span for each sentence that `within` touches, and each scale that applies to the sentence."""
        group, indices = self._overlapping(within)
        return [group[i] for i in indices]

    def means(self, within: Doc | Span) -> dict[str, float]:
        """Each scale's mean level over the sentences that it applies to, less those that are not affirmed."""
        levels: dict[str, list[float]] = {}
        evidence = self.evidence(within)
        count_all = within[:].doc.spans[self.key].attrs.get(COUNT_ALL)
        for span in evidence:
            if span.id_ != _NO_LEVEL and (count_all or is_affirmed(span)):
                levels.setdefault(span.label_, []).append(float(span.id_))
        return {scale: round(fmean(levels[scale]), 9) for scale in sorted(levels)}

    def level_of(self, span: Span) -> float | None:
        """None for a span that is no evidence."""
        own = next((other for other in self.evidence(span) if other.label == span.label), None)
        return None if own is None or own.id_ == _NO_LEVEL else float(own.id_)

    def probability_of(self, span: Span) -> float | None:
        group, indices = self._overlapping(span)
        scores = group.attrs.get("scores", ())
        aligned = len(scores) == len(group)  # not so after Doc.from_docs
        return next((scores[i] for i in indices if aligned and group[i].label == span.label), None)

    def _overlapping(self, within: Doc | Span) -> tuple[SpanGroup, range]:
        extent = within[:]
        if self.key not in extent.doc.spans:
            raise DomainLMError(self.if_missing)
        group = extent.doc.spans[self.key]
        first = bisect_left(range(len(group)), extent.start + 1, key=lambda i: group[i].end)
        return group, range(first, bisect_left(range(len(group)), extent.end, key=lambda i: group[i].start))


LEVELS = LevelSpans("levels", "The doc has no levels: it has not been through a 'scales' component.")

offer("levels", Doc, Span, getter=LEVELS.means)
offer("level_evidence", Doc, Span, getter=LEVELS.evidence)
offer("level", Span, getter=LEVELS.level_of)

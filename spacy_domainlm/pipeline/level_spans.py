"""The sentences behind each level, stored in one of `doc.spans`, and the levels that follow from them.

A span's label is its scale, and its `id_` its level, so levels survive wherever `doc.spans` does. The level is also
its `kb_id_`, since `Doc.to_json` drops the ids.
"""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import DomainLMError
from .assertions import COUNT_ALL, is_affirmed
from .extensions import offer
from .retokenizing import Stored

_NO_LEVEL = "?"


@dataclass(frozen=True)
class LevelSpans:
    key: str
    if_missing: str  # the message

    def set(self, doc: Doc, items: Iterable[tuple[Span, str, float | None, float | None]]) -> None:
        """Replace the doc's evidence with these spans, scales, probabilities and levels. An unknown level is None."""
        ordered = sorted(items, key=lambda item: (item[0].start, item[1]))
        written = ((span, scale, _NO_LEVEL if level is None else f"{level:.3f}") for span, scale, _, level in ordered)
        spans = [Span(doc, s.start, s.end, scale, kb_id=level, span_id=level) for s, scale, level in written]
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
            if (level := _level(span)) is not None and (count_all or is_affirmed(span)):
                levels.setdefault(span.label_, []).append(level)
        return {scale: round(fmean(levels[scale]), 9) for scale in sorted(levels)}

    def level_of(self, span: Span) -> float | None:
        """None for a span that is no evidence."""
        own = next((other for other in self.evidence(span) if other.label == span.label), None)
        return None if own is None else _level(own)

    def probability_of(self, span: Span) -> float | None:
        group, indices = self._overlapping(span)
        scores = span.doc.spans[self.key].attrs.get("scores", ())
        aligned = len(scores) == len(group)  # not so after Doc.from_docs
        return next((scores[i] for i in indices if aligned and group[i].label == span.label), None)

    def _overlapping(self, within: Doc | Span) -> tuple[Stored, range]:
        extent = within[:]
        if self.key not in extent.doc.spans:
            raise DomainLMError(self.if_missing)
        group = Stored(extent.doc, self.key)
        first = bisect_left(group, extent.start + 1, key=lambda span: span.end)
        return group, range(first, bisect_left(group, extent.end, key=lambda span: span.start))


def _level(evidence: Span) -> float | None:
    if not (written := evidence.id_ or evidence.kb_id_):
        raise DomainLMError(
            "The doc has lost its levels, as when version 0.1.0 wrote it with to_json: "
            "run the pipeline on the text again."
        )
    return None if written == _NO_LEVEL else float(written)


LEVELS = LevelSpans("levels", "The doc has no levels: it has not been through a 'scales' component.")

offer("levels", Doc, Span, getter=LEVELS.means)
offer("level_evidence", Doc, Span, getter=LEVELS.evidence)
offer("level", Span, getter=LEVELS.level_of)

"""Replace the identifiers of a corpus's documents, while each is still whole."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spacy.util import minibatch

from ..formats.documents import Document
from ..pipeline.identifiers.found import LABELS, Found, merge, replaced
from ..pipeline.identifiers.lists import blank_with_identifiers, values_of
from ..text.sentences import sentence_bounds
from .exclusions import Exclusions


class Replacer:
    """`lists` has the files for the settings `people`, `places` and `keep` of `domainlm_identifiers`."""

    def __init__(self, finder: str, lang: str, value_cols: Sequence[str], **lists: Path | None) -> None:
        _, pipe = blank_with_identifiers(lang, finder, **lists)
        self.search, self.lang, self.value_cols = pipe.search, lang, value_cols
        self.counts = Counter(dict.fromkeys(LABELS, 0))

    def __call__(self, documents: Iterable[Document], excluded: Exclusions) -> Iterator[str]:
        for batch in minibatch(documents, 16):
            for document, found in zip(batch, self.search([document.text for document in batch]), strict=True):
                spans = self.search.with_values(document.text, found, values_of(document, self.value_cols))
                self.counts.update(span.label for span in spans)
                cuts = list(self._excluded(document.text, spans, excluded)) if excluded.digests else []
                excluded.count += len(cuts)
                yield replaced(document.text, merge(document.text, [*cuts, *spans]))

    def _excluded(self, text: str, spans: Sequence[Found], excluded: Exclusions) -> Iterator[Found]:
        """The sentences to keep out that could not be told once their identifiers are gone."""
        ends = [span.end for span in spans]
        for start, end in sentence_bounds(text, self.search.conventions):
            following = spans[(first := bisect_right(ends, start)) : first + 1]
            if following and following[0].start < end and excluded.covers(text[start:end], self.lang):
                yield Found(start, end, "")

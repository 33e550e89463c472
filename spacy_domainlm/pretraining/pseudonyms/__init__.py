"""Pseudonymising as the first release offered it, by the sentence."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

from ...pipeline.identifiers.eponyms import Eponyms
from ...pipeline.identifiers.finders import load_finder
from ...pipeline.identifiers.found import LABELS, Found, replaced
from ...pipeline.identifiers.patterns import find_forms
from ...pipeline.identifiers.people import find_titled_names
from ...pipeline.identifiers.places import find_places
from ...pipeline.identifiers.search import Search

__all__ = ["LABELS", "Eponyms", "Found", "Pseudonymiser", "find_patterns", "find_titled_names", "load_finder"]


def find_patterns(sentence: str) -> Iterator[Found]:
    return chain(find_forms(sentence), find_places(sentence))


class Pseudonymiser:
    """Works on the sentences of one document at a time."""

    def __init__(self, finder: str, keep_names: Iterable[str] = ()) -> None:
        self._search = Search(load_finder(finder), keep=keep_names)
        self.finder, self.eponyms = self._search.finder, self._search.eponyms
        self.counts = Counter(dict.fromkeys(LABELS, 0))

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        found = self.find(sentences)
        self.counts.update(span.label for spans in found for span in spans)
        return list(map(replaced, sentences, found))

    def find(self, sentences: Sequence[str]) -> list[list[Found]]:
        """What to replace in each sentence, in order and without overlap."""
        starts = list(accumulate((len(sentence) + 2 for sentence in sentences), initial=0))
        found: list[list[Found]] = [[] for _ in sentences]
        for start, end, label in self._search(["\n\n".join(sentences)])[0]:
            for n in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
                found[n].append(Found(max(start - starts[n], 0), min(end - starts[n], len(sentences[n])), label))
        return found

"""Replace names, places, dates, phone numbers, e-mail addresses and record numbers with their kind."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .eponyms import Eponyms
from .finders import load_finder
from .patterns import Found, find_patterns, find_titled_names

LABELS = ("PERSON", "GPE", "DATE", "PHONE", "EMAIL", "ID")
_NAME_WORD = re.compile(r"[^\W\d_]{3,}")
_PARTICLES = frozenset("van von der den del het ten ter the bin".split())


class Pseudonymiser:
    """Works on the sentences of one document at a time, because a name found once is sought in all of them."""

    def __init__(self, finder: str, keep_names: Iterable[str] = ()) -> None:
        self.finder = load_finder(finder)
        self.eponyms = Eponyms(keep_names)
        self.counts = Counter(dict.fromkeys(LABELS, 0))

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        replaced = []
        for sentence, spans in zip(sentences, self.find(sentences), strict=True):
            self.counts.update(span.label for span in spans)
            for start, end, label in reversed(spans):
                sentence = sentence[:start] + label + sentence[end:]
            replaced.append(sentence)
        return replaced

    def find(self, sentences: Sequence[str]) -> list[list[Found]]:
        """What to replace in each sentence, in order and without overlap."""
        titled = [list(find_titled_names(sentence)) for sentence in sentences]
        common = {word for sentence in sentences for word in sentence.split() if word.islower()}
        guessed = [
            [span for span in spans if not (self.eponyms.covers(sentence, span) or _is_common(sentence, span, common))]
            for sentence, spans in zip(sentences, self.finder(sentences), strict=True)
        ]
        names = {
            word.casefold()
            for sentence, sure, likely in zip(sentences, titled, guessed, strict=True)
            for start, end, label in (*sure, *(span for span in likely if " " in sentence[span.start : span.end]))
            if label == "PERSON"
            for word in _NAME_WORD.findall(sentence, start, end)
        } - _PARTICLES
        return [
            _merge([*find_patterns(sentence), *sure, *likely, *self._mentions(sentence, names)])
            for sentence, sure, likely in zip(sentences, titled, guessed, strict=True)
        ]

    def _mentions(self, sentence: str, names: set[str]) -> Iterator[Found]:
        for word in _NAME_WORD.finditer(sentence):
            if word[0][0].isupper() and word[0].casefold() in names:
                span = Found(*word.span(), "PERSON")
                if not self.eponyms.is_in_term(sentence, span):
                    yield span


def _is_common(sentence: str, span: Found, common: set[str]) -> bool:
    """Whether a find is a sentence's first word, which the document has in lower case too."""
    word = sentence[span.start : span.end]
    return span.start == 0 and not word.islower() and word.lower() in common


def _merge(spans: list[Found]) -> list[Found]:
    """Spans that overlap become one, with the label of the first, and so do the words of a name."""
    merged: list[Found] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end + 2 * (span.label == merged[-1].label == "PERSON"):
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged

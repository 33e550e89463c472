"""Seek what is known to be an identifier throughout a text: what was found once, and what the user lists."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from .eponyms import Eponyms
from .found import KINDS, Found
from .patterns import find_forms
from .words import NO_NAMES

_PIECE = re.compile(r"[^\W\d_]+|\d+")
_LONGEST = 12  # pieces in a phrase
_LONGEST_GAP = 3  # characters between them
_SHORTEST_CODE = 4
_ARTICLE = re.compile(r"\b(?:a|an|the|een|het) \Z", re.IGNORECASE)


class Mentions:
    """Case, accents, and the marks between words and numbers do not matter."""

    def __init__(self, eponyms: Eponyms) -> None:
        self.eponyms = eponyms
        self._labels: dict[str, str] = {}
        self._beginnings: set[str] = set()
        self._any_case: set[str] = set()

    def add(self, name: str, label: str, any_case: bool = False) -> None:
        """Each word of a person's name is sought alone too. A word in lower case counts only with `any_case`."""
        pieces = [_fold(piece) for piece in _PIECE.findall(name)][:_LONGEST]
        words = [piece for piece in pieces if len(piece) > 1 and piece not in NO_NAMES]
        alone = [[word] for word in words if word.isalpha()] if label == "PERSON" else []
        long_enough = label in KINDS or len("".join(pieces)) >= _SHORTEST_CODE
        for phrase in (pieces, *alone) if long_enough and (words or len(pieces) > 3) else ():
            self._labels.setdefault(key := "".join(phrase), label)
            self._beginnings.update(key[:end] for end in range(1, min(len(key), 80)))
            if any_case or len(phrase) > 1:
                self._any_case.add(key)

    def add_value(self, value: object) -> None:
        """A cell of a table, which is labelled by its form."""
        text = str(int(value) if isinstance(value, float) and value.is_integer() else "" if value is None else value)
        whole = (span.label for span in find_forms(text) if span.end - span.start == len(text.strip()))
        digits = max(re.findall(r"\d+", text), key=len, default="")
        is_address = digits and re.search(r"\s", text.strip()) and re.search(r"[a-z]{3}", text)
        self.add(text, label := next(whole, "GPE" if is_address else "ID" if digits else "PERSON"), any_case=True)
        if label == "ID":  # a spreadsheet drops zeros, and a note a prefix
            self.add(digits.lstrip("0"), "ID")

    def find(self, text: str) -> Iterator[Found]:
        pieces = list(_PIECE.finditer(text)) if self._labels else []
        folded = [_fold(piece[0]) for piece in pieces]
        for first, piece in enumerate(pieces):
            key = ""
            for last in range(first, min(first + _LONGEST, len(pieces))):
                if last > first and pieces[last].start() - pieces[last - 1].end() > _LONGEST_GAP:
                    break
                key += folded[last]
                known = key if key in self._labels else key.lstrip("0")
                if label := self._labels.get(known):
                    span = Found(piece.start(), pieces[last].end(), label)
                    if label not in KINDS or self._is_name(text, span, known, last > first):
                        yield span
                if key not in self._beginnings and key.lstrip("0") not in self._beginnings:
                    break

    def _is_name(self, text: str, span: Found, key: str, several: bool) -> bool:
        word = text[span.start : span.end]
        if several:
            return key in self._any_case
        if word.islower() and key not in self._any_case:
            return False
        if (word.islower() or key in self.eponyms.known) and _ARTICLE.search(text, max(0, span.start - 5), span.start):
            return False
        return (len(word) > 2 or word.istitle()) and not self.eponyms.is_in_term(text, span, strictly=True)


def listed(eponyms: Eponyms, people: Iterable[str], places: Iterable[str]) -> Mentions:
    mentions = Mentions(eponyms)
    for label, names in (("GPE", places), ("PERSON", people)):
        for name in names:
            mentions.add(name, label)
    return mentions


def _fold(piece: str) -> str:
    letters = piece if piece.isascii() else unicodedata.normalize("NFKD", piece)
    return "".join(letter for letter in letters.casefold() if not unicodedata.combining(letter))

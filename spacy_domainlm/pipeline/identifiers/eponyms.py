"""Tell a name in a medical term, which must stay, from a person's or a place's."""

import re
from collections.abc import Iterable
from importlib.resources import files

from .found import Found

_WORD = re.compile(r"[^\W\d_]+")
_NEXT_WORDS = re.compile(r"(?P<possessive>['’]s?)?(?P<words>(?:[ -][\w#./]+){1,3})", re.IGNORECASE)
_PREVIOUS_WORD = re.compile(r"(\w+?)s? (?:of|van) \Z", re.IGNORECASE)
_INDEFINITE = re.compile(r"\b(?:a|an|een) \Z", re.IGNORECASE)
_MEDICAL_WORD = re.compile(r"\w{3,}(?:itis|osis|stasis|tomy|stomy|plasty|scopy|megaly|pathy|emia|ology|caine|mycin)")
_FUNCTION_WORDS = frozenset(
    "a an the and or of to in on at by for with from is was were has had will his her their no de het een en van met"
    " op heeft kreeg".split()
)


def _read_lists() -> dict[str, frozenset[str]]:
    _, *parts = re.split(r"^\[(\w+)\]$", files(__package__).joinpath("eponyms.txt").read_text("utf-8"), flags=re.M)
    uncommented = (re.sub(r"#.*", "", words) for words in parts[1::2])
    return {name: frozenset(words.casefold().split()) for name, words in zip(parts[::2], uncommented, strict=True)}


class Eponyms:
    def __init__(self, extra: Iterable[str] = ()) -> None:
        lists = _read_lists()
        self.alone = (
            lists["alone"] | lists["hospital"] | {word.casefold() for name in extra for word in _WORD.findall(name)}
        )
        self.known = self.alone | lists["in_terms"]
        self.things, self.parts = lists["things"], lists["parts"]

    def covers(self, sentence: str, span: Found) -> bool:
        """Whether a model's find is medical vocabulary."""
        words = self._words(sentence, span)
        plain = [word for word in words if word in self.alone or word in self.things or _MEDICAL_WORD.fullmatch(word)]
        if plain and all(word in self.known or word in plain for word in words):
            return True
        return self.is_in_term(sentence, span)

    def is_in_term(self, sentence: str, span: Found, strictly: bool = False) -> bool:
        """As in "Foley catheter", "Hartmann's pouch" or "pouch of Douglas", but not "Jones's catheter was removed".

        `strictly` is for a name that is known to be somebody's, which stays only if it is a listed eponym too.
        """
        known = all(word in self.known for word in self._words(sentence, span))
        if strictly and not known:
            return False
        before = _PREVIOUS_WORD.search(sentence[max(0, span.start - 30) : span.start])
        if before and before[1].casefold() in self.parts and known:
            return True
        if not (after := _NEXT_WORDS.match(sentence, span.end)):
            return False
        words = [word.casefold().rstrip(".") for word in re.split("[ -]", after["words"])[1:]]
        is_a_thing = _INDEFINITE.search(sentence, max(0, span.start - 4), span.start)
        if not (known or is_a_thing):  # a name that no list has must be one word, right before its noun
            words = [] if after["possessive"] or " " in sentence[span.start : span.end] else words[:1]
        for word in words:
            if word in self.things or word.removesuffix("s") in self.things:
                return True
            if word in _FUNCTION_WORDS or word.endswith("ed"):
                break
        return False

    def _words(self, sentence: str, span: Found) -> list[str]:
        words = _WORD.findall(sentence[span.start : span.end].casefold())
        words = [word[:-1] if word.endswith("s") and word[:-1] in self.alone else word for word in words]
        return [word for word in words if word not in ("s", "de", "van", "von", "en", "of")]

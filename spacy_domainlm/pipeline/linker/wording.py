"""The words of a name or a mention, in one spelling. What is known of each language is data, in `languages/`."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile, permutations, takewhile
from os.path import commonprefix
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ...errors import DomainLMError
from ...formats.text import read_text
from ...text.spelling import UNSPACED, plain

_LANGUAGES = Path(__file__).with_name("languages")
_INDIC = r"\u0900-\u0963\u0971-\u0dff"  # whose vowel signs are no letters to `re`
_WORD = re.compile(rf"[a-z]\d+|\d+(?:[.,]\d+)?|(?=\w)[{UNSPACED}]|(?:[^\W\d_{UNSPACED}]|[{_INDIC}])+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_SHORTEST_STEM = 3

DERIVED, MISSPELT = 0.9, 0.9  # how alike two such words are


class Rules(BaseModel, extra="forbid"):
    """A file in `languages/`. Words have white space between them."""

    fillers: str = ""  # these are left out
    conjunctions: str = ""  # these join two mentions in one
    optional: str = ""  # side and size: a name need not have these
    units: str = ""  # after a number, these make it a size
    sizes: list[str] = []  # patterns for other sizes
    denials: str = ""  # a name and a mention must both have one of these, or neither
    numbers: str = ""  # the words for 1, 2 and so on, with commas between the numbers
    contrasts: str = ""  # groups, with commas between, of words or parts of words that never stand for each other
    endings: str = ""  # words that differ only in these are nearly the same. With none, any two letters will do
    links: str = ""  # these may stand between the parts of a compound
    head: Literal["first", "last", ""] = ""  # the word of a phrase that says what kind of thing it is
    spellings: dict[str, str] = {}  # patterns, and what to write in their place
    plurals: dict[str, str] = {}  # endings, and the singular's. The first that fits is used


def rules_for(lang: str | None, path: Path | None = None) -> Rules:
    """Those of any language, with those of `path` or else of this language."""
    own = Path(path or _LANGUAGES / f"{lang}.toml")
    try:
        rules = Rules(**tomllib.loads(read_text(_LANGUAGES / "any.toml"))).model_dump()
        for name, value in Rules(**tomllib.loads(read_text(own))) if path or own.is_file() else ():
            joint = {"contrasts": ", ", "head": ""}.get(name, " ") if isinstance(value, str) else []
            rules[name] = value | rules[name] if isinstance(value, dict) else rules[name] + joint + value
        return Wording(Rules(**rules)).rules
    except ValidationError as error:
        raise DomainLMError(f"{own}: '{error.errors()[0]['loc'][0]}' is no field, or is of another type.") from None
    except (tomllib.TOMLDecodeError, re.error) as error:
        raise DomainLMError(f"{own} cannot be read ({error}).") from None


class Wording:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._spellings = [(re.compile(pattern), new) for pattern, new in rules.spellings.items()]
        self.spelt = lru_cache(2**12)(self._spelling_of)
        self._singular = lru_cache(2**16)(self._singular_of)
        numbers = enumerate(self.spelt(rules.numbers).split(","), 1)
        self._numbers = {word: str(number) for number, words in numbers for word in words.split()}
        self._fillers = set(self.spelt(f"{rules.fillers} {rules.conjunctions}").split())
        self._denials, self._optional = set(self.words(rules.denials)), set(self.words(rules.optional))
        self._links = ["", *rules.links.split()]
        self._endings = {"", *rules.endings.split()}
        groups = [self.spelt(group).split() for group in rules.contrasts.split(",")]
        self._contrasts = [pair for group in groups for pair in permutations(group, 2)]
        self._opposites = lru_cache(2**14)(self._opposites_of)
        units = "|".join(map(re.escape, _folded(rules.units).split()))
        measure = rf"(?<![\w.,])\d+(?:[.,/]\d+)?(?:\s*[x×-]\s*\d+(?:[.,]\d+)?){{0,2}}[\s-]*(?:{units})(?!\w)"
        self._size = re.compile("|".join([measure, *rules.sizes]))
        self._joint = re.compile("|".join([",", "/", *(rf"\s{word}\b" for word in rules.conjunctions.split())]), re.I)

    def _spelling_of(self, text: str) -> str:
        text = _folded(text)
        for pattern, new in self._spellings:
            text = pattern.sub(new, text)
        return text

    def words(self, text: str) -> list[str]:
        words = _WORD.findall(self.spelt(text))
        return [self._singular(word) for word in [word for word in words if word not in self._fillers] or words]

    def head(self, text: str) -> str | None:
        """As "fossa" is of "gallbladder fossa" and of "the fossa of the gallbladder"."""
        words = dropwhile(self._fillers.__contains__, _WORD.findall(self.spelt(re.split("[,(]", text)[0])))
        phrase = map(self._singular, takewhile(lambda word: word not in self._fillers, words))
        nouns = [word for word in phrase if not self.is_detail(word)]
        return nouns[0 if self.rules.head == "first" else -1] if nouns and self.rules.head else None

    def compounds(self, parts: Sequence[str]) -> list[str]:
        """How these may be written as one word."""
        words = [self.words(link.join(parts)) for link in self._links]
        return [own[0] for own in words if len(own) == 1 and not parts[0].isdigit()]

    def halves(self, word: str) -> list[list[str]]:
        """The pairs of words that this may be a compound of."""
        if word[-1].isdigit():
            return [[word[0], word[1:]]] if word[0].isalpha() else []
        cuts = [(word[:n], word[n:]) for n in range(_SHORTEST_STEM, min(len(word) - _SHORTEST_STEM + 1, 30))]
        return [[one.removesuffix(link), other] for one, other in cuts for link in self._links if one.endswith(link)]

    def optional(self, text: str) -> set[str]:
        """The words of side and size."""
        return set(self.words(text)) - (set(self.words(self._size.sub(" ", _folded(text)))) - self._optional)

    def conjuncts(self, text: str) -> list[str]:
        """What "breast and ovarian cancer" or "cystic duct and artery" may stand for."""
        parts = [part.split() for part in self._joint.split(text) if part.strip()]
        if not 1 < len(parts) < 6:
            return []
        first, last = parts[0], parts[-1]
        found = [part + last[n:] for part in parts[:-1] for n in range(1, len(last))]
        found += [first[:n] + part for part in parts[1:] for n in range(1, len(first))]
        return [" ".join(words) for words in (*found, *(part for part in parts if len(part) == max(map(len, parts))))]

    def is_marker(self, word: str) -> bool:
        """Whether it tells one kind from another, as numbers and single letters do."""
        return word[-1].isdigit() or (len(word) == 1 and word.isascii()) or word in self._denials

    def is_detail(self, word: str) -> bool:
        return word in self._optional or self.is_marker(word)

    def are_opposed(self, one: str, other: str) -> bool:
        return other in self._opposites(one) or (self.is_marker(one) and self.is_marker(other))

    def contradict(self, some: list[str], others: list[str]) -> bool:
        """Of the words in which two phrases differ: whether one is a denial, or two are opposed."""
        denials = sum(word in self._denials for word in some + others)
        return denials == 1 or any(self.are_opposed(word, other) for word in some for other in others)

    def likeness(self, one: str, other: str, may_be_misspelt: bool) -> float:
        """Of two different words, by their letters alone."""
        if one[:1] != other[:1]:
            return 0.0
        shared = len(commonprefix([one, other]))
        if any(one[n:] in self._endings and other[n:] in self._endings for n in range(4, shared + 1)):
            return DERIVED
        if len(self._endings) == 1 and shared >= max(len(one) - 2, len(other) - 2, 4):
            return DERIVED
        shorter = min(len(one), len(other))
        slips = 0 if shorter < 5 or not may_be_misspelt else 1 if shorter < 12 else 2
        if not _within(one, other, slips) or any(_swaps(one, other, *pair) for pair in self._contrasts):
            return 0.0
        return MISSPELT if _within(one, other, 1) else MISSPELT**2

    def _opposites_of(self, word: str) -> set[str]:
        found = {self._singular(other) for part, other in self._contrasts if self._singular(part) == word}
        found |= {other + word.removeprefix(part) for part, other in self._contrasts if word.startswith(part)}
        return found | {word.removesuffix(part) + other for part, other in self._contrasts if word.endswith(part)}

    def _singular_of(self, word: str) -> str:
        if word in self._numbers:
            return self._numbers[word]
        for ending, singular in self.rules.plurals.items():
            if word.endswith(ending) and len(word) > _SHORTEST_STEM:
                stem = word.removesuffix(ending) + singular
                return stem if len(stem) >= _SHORTEST_STEM else word
        return word


def _folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", plain(text))).casefold()


def _swaps(one: str, other: str, part: str, opposite: str) -> bool:
    """Whether the words start or end with these two parts."""
    return (one.startswith(part) and other.startswith(opposite)) or (one.endswith(part) and other.endswith(opposite))


def _within(one: str, other: str, slips: int) -> bool:
    """A slip is a letter more, less or changed, or two that changed places."""
    if one == other or not slips or abs(len(one) - len(other)) > slips:
        return one == other
    shared = len(commonprefix([one, other]))
    one, other = one[shared:], other[shared:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:]), (one[1:2] + one[:1] + one[2:], other)]
    return any(_within(*rest, slips - 1) for rest in rests)

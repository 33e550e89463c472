"""The words of a name or a mention, in one spelling. What is known of each language is data, in `languages/`."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from itertools import permutations
from os.path import commonprefix
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...errors import DomainLMError
from ...formats.text import read_text
from ...text.spelling import plain

_LANGUAGES = Path(__file__).with_name("languages")
_WORD = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d_]+")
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
    markers: str = ""  # as with numbers and letters, a name must agree with the mention in these
    contrasts: str = ""  # groups, with commas between, of words or parts of words that never stand for each other
    endings: str = ""  # words that differ only in these are nearly the same
    spellings: dict[str, str] = {}  # patterns, and what to write in their place
    plurals: dict[str, str] = {}  # endings, and the singular's. The first that fits is used


def rules_for(lang: str | None, path: Path | None = None) -> Rules:
    """Those of any language, with those of `path` or else of this language."""
    own = Path(path or _LANGUAGES / f"{lang}.toml")
    try:
        rules = Rules(**tomllib.loads(read_text(_LANGUAGES / "any.toml"))).model_dump()
        for name, value in Rules(**tomllib.loads(read_text(own))) if path or own.is_file() else ():
            joint = ", " if name == "contrasts" else " " if isinstance(value, str) else []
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
        self._singular = lru_cache(2**16)(self._singular_of)
        self._fillers = set(self.spelt(f"{rules.fillers} {rules.conjunctions}").split())
        self._markers, self._optional = set(self.words(rules.markers)), set(self.words(rules.optional))
        self._endings = {"", *rules.endings.split()}
        groups = [self.spelt(group).split() for group in rules.contrasts.split(",")]
        self._contrasts = [pair for group in groups for pair in permutations(group, 2)]
        self._opposites = {(self._singular(one), self._singular(other)) for one, other in self._contrasts}
        units = "|".join(map(re.escape, _folded(rules.units).split()))
        measure = rf"(?<![\w.,])\d+(?:[.,/]\d+)?(?:\s*[x×-]\s*\d+(?:[.,]\d+)?){{0,2}}[\s-]*(?:{units})(?!\w)"
        self._size = re.compile("|".join([measure, *rules.sizes]))
        self._joint = re.compile("|".join([",", "/", *(rf"\s{word}\b" for word in rules.conjunctions.split())]), re.I)

    def spelt(self, text: str) -> str:
        text = _folded(text)
        for pattern, new in self._spellings:
            text = pattern.sub(new, text)
        return text

    def words(self, text: str) -> list[str]:
        words = _WORD.findall(self.spelt(text))
        return [self._singular(word) for word in [word for word in words if word not in self._fillers] or words]

    def joined(self, text: str) -> str:
        """The text as one word, in which "gall bladder" and "Hem-o-lok" are "gallbladder" and "hemolok"."""
        return "".join(self.words(re.sub(r"(?<=[^\W\d])[\W_]+(?=[^\W\d])", "", text)))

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
        return word[0].isdigit() or (len(word) == 1 and word.isascii()) or word in self._markers

    def is_denial(self, word: str) -> bool:
        return word in self._markers

    def are_opposed(self, one: str, other: str) -> bool:
        return (one, other) in self._opposites or (self.is_marker(one) and self.is_marker(other))

    def likeness(self, one: str, other: str) -> float:
        """Of two different words, by their letters alone."""
        shared = len(commonprefix([one, other]))
        if any(one[n:] in self._endings and other[n:] in self._endings for n in range(4, shared + 1)):
            return DERIVED
        shorter = min(len(one), len(other))
        slips = 0 if shorter < 5 or not shared else 1 if shorter < 10 else 2
        if not _within(one, other, slips) or any(_swaps(one, other, *pair) for pair in self._contrasts):
            return 0.0
        return MISSPELT if _within(one, other, 1) else MISSPELT**2

    def _singular_of(self, word: str) -> str:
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

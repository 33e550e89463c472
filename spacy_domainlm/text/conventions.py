"""What the sentence splitter knows of each language: its file in `languages/`, and what spaCy knows."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from .spelling import plain

_LANGUAGES = Path(__file__).with_name("languages")

Kinds = tuple[tuple[str, str], ...]  # phrases, each with its kind


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Conventions:
    """What the splitter knows of a language. All entries are in lower case, without a final full stop."""

    titles: frozenset[str] = frozenset()  # never end a sentence
    references: frozenset[str] = frozenset()  # do not end one before a number
    abbreviations: frozenset[str] = frozenset()  # end one only before a capital
    openers: frozenset[str] = frozenset()  # with a capital, these start a sentence rather than a name
    connectives: frozenset[str] = frozenset()  # a line that ends in one goes on
    honorifics: frozenset[str] = frozenset()  # may stand before a name or a noun, so end one only before an opener
    headings: frozenset[str] = frozenset()  # with a colon, these start a sentence even within a line
    telegraphic: bool = False  # a line is as a rule a sentence, and a heading is part of the one that follows
    ordinals: bool = False  # a number with a full stop is read as an honorific is: "3. Rippe"
    standalone: bool = True  # the lists are full enough to need nothing of spaCy's, nor a capital after a full stop
    lettered: frozenset[str] = frozenset()  # a capital after one of these is no initial: "vitamin K."
    answers: frozenset[str] = frozenset()  # these stay with the question before them
    fillers: frozenset[str] = frozenset()  # brief notes leave these out
    sections: Kinds = ()  # the headings of each kind of section
    fields: Kinds = ()  # the same, for those whose short value stays in their sentence
    lists: Kinds = ()  # the words that make a list a denial, a condition or a possibility
    turns: Kinds = ()  # words that start a section in a report that has no heading for it

    def with_abbreviations(self, abbreviations: Iterable[str]) -> "Conventions":
        """A user's own end a sentence only before an opener."""
        return replace(self, honorifics=self.honorifics | _stems(abbreviations))

    def with_sections(self, headings: Mapping[str, Iterable[str]]) -> "Conventions":
        """A user's own headings, by kind, come first."""
        return replace(self, sections=_kinds(headings) + self.sections)


def kind_of(text: str, kinds: Kinds) -> str | None:
    """That of the phrase with the most words in `text`; of several, the first."""
    words = _spaced(text)
    found = [(phrase.count(" "), -n, kind) for n, (phrase, kind) in enumerate(kinds) if phrase in words]
    return max(found)[2] if found else None


def _kinds(table: Mapping[str, Iterable[str]]) -> Kinds:
    return tuple((_spaced(phrase), kind) for kind, phrases in table.items() for phrase in phrases)


def _spaced(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"\w+", plain(text).lower())))


def language_defaults(lang: str) -> Any:
    from spacy.util import get_lang_class  # slow to import

    try:
        return get_lang_class(lang).Defaults
    except ImportError:
        raise DomainLMError(f"spaCy has no language {lang!r}. Give a code such as es or de, or xx for any.") from None


@cache
def conventions_for(lang: str | None) -> Conventions:
    """Unless a language's file stands alone, spaCy's abbreviations are honorifics, and its stop words openers."""
    own = _read(lang or "en")
    if own.standalone:
        return own
    defaults, common = language_defaults(lang or ""), _read("any")
    abbreviations = own.abbreviations | common.abbreviations
    known = _stems(text for text in defaults.tokenizer_exceptions if text.endswith(".") and text[0].isalpha())
    return replace(
        own,
        titles=own.titles | common.titles,
        abbreviations=abbreviations,
        honorifics=own.honorifics | (known - abbreviations),
        openers=own.openers | {word for word in defaults.stop_words if word not in known or len(word) == 1},
    )


def _stems(abbreviations: Iterable[str]) -> frozenset[str]:
    return frozenset(part.lower().rstrip(".") for text in abbreviations for part in text.split())


def _read(lang: str) -> Conventions:
    path = _LANGUAGES / f"{lang}.toml"
    data = {"standalone": False, **(tomllib.loads(path.read_text(encoding="utf-8")) if path.is_file() else {})}
    return Conventions(**{name: _value(value) for name, value in data.items()})


def _value(written: Any) -> Any:
    if isinstance(written, dict):
        return _kinds({kind: phrases.split(",") for kind, phrases in written.items()})
    return word_set(written) if isinstance(written, str) else written


ENGLISH, DUTCH = conventions_for("en"), conventions_for("nl")

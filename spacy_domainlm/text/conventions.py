"""What the sentence splitter knows of each language: its file in `languages/`, and what spaCy knows."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import DomainLMError

_LANGUAGES = Path(__file__).with_name("languages")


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

    def with_abbreviations(self, abbreviations: Iterable[str]) -> "Conventions":
        """A user's own end a sentence only before an opener."""
        return replace(self, honorifics=self.honorifics | _stems(abbreviations))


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
    fields: dict[str, Any] = {name: word_set(v) if isinstance(v, str) else v for name, v in data.items()}
    return Conventions(**fields)


ENGLISH, DUTCH = conventions_for("en"), conventions_for("nl")

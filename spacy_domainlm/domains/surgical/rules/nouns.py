"""What kind of thing a noun names (words.toml), and how well it suits a verb (objects.toml)."""

import tomllib
from functools import lru_cache
from pathlib import Path

from spacy.tokens import Token

from ....text.conventions import word_set
from .parts import lower

_WORDS, _OBJECTS = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8")) for name in ("words.toml", "objects.toml")
)
PARTS = word_set(_WORDS["parts"])
VERB_KINDS = {verb: kind for kind, verbs in _WORDS["verbs"].items() for verb in verbs.split()}
_KINDS = {noun: kind for kind, nouns in _WORDS["nouns"].items() for noun in nouns.split()}
_ENDINGS = sorted((noun for noun in _KINDS if noun.startswith("-")), key=len, reverse=True)
_CLASSES = {kind: name for name, kinds in _WORDS["classes"].items() for kind in kinds.split()}
_TAKES = {verb: [*map(word_set, things.split(";"))] for verbs, things in _OBJECTS.items() for verb in verbs.split()}


@lru_cache(maxsize=4096)
def listed(word: str) -> str | None:
    """The word as words.toml has it."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    endings = (ending for ending in _ENDINGS for form in forms if form.endswith(ending[1:]))
    return next((form for form in forms if form in _KINDS), None) or next(endings, None)


def noun_of(token: Token) -> str:
    return listed(lower(token)) or token.ent_type_ or "other"


def kind_of(noun: str) -> str:
    return _KINDS.get(noun, noun)


def class_of(noun: str) -> str:
    return _CLASSES.get(kind_of(noun), kind_of(noun))


def suits(verb: str, noun: str) -> int:
    """2 for a usual object of the verb, 1 for a possible one, -1 for any other, and 0 if either word is unknown."""
    takes = _TAKES.get(verb) or _TAKES.get(verb.partition("+")[0])
    if takes is None or noun == "other":
        return 0
    usual, possible = takes
    names = {noun, kind_of(noun), class_of(noun)}
    if noun not in _KINDS:  # only its entity label is known
        return 1 if class_of(noun) in map(class_of, usual | possible) else -1
    return 2 if names & usual else 1 if names & possible else -1

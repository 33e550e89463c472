"""A step's verb in its dictionary form, and the verb that a noun such as "incision" hides."""

import re

from spacy.tokens import Span, Token

from ....pipeline.frames import Frame
from ....text.verbs import VerbLexicon, is_sense, lemma_of
from .lexicon import TABLES, WORDS, singular
from .things import word

_ONWARD = ("to", "into", "through", "onto", "over", "on", "around", "away", "toward", "towards")
_LEMMAS = VerbLexicon((), {})


def verb_of(frame: Frame, target: Span | None) -> str:
    """With its particle."""
    lemma = lemma_of(frame.roleset) if is_sense(frame.roleset) else _LEMMAS.lemma(frame.predicate[0].text)
    lemma = re.sub(r"^(re|de|pre|un|over)-", r"\1", lemma)
    lemma = TABLES["spellings"].get(lemma, lemma)
    if lemma.endswith("ion") and (named := action_named(lemma)):  # the model has taken a noun for the verb
        return named[0]
    if particle := _particle(frame, target, lemma):
        return f"{lemma} {word(particle)}"
    return " ".join([lemma, *frame.roleset.rpartition(".")[0].split("_")[1:]])


def _particle(frame: Frame, target: Span | None, lemma: str) -> Token | None:
    """It follows the verb or, as in "we took it down", the target."""
    doc, after = frame.predicate.doc, frame.predicate.start + 1
    for start in (after, *([target.end] if target and target.start == after else [])):
        tokens = [token for token in doc[start : start + 4] if not token.is_space and not word(token).endswith("ly")]
        if not tokens or (own := word(tokens[0])) not in WORDS["particles"] or tokens[0].ent_type:
            continue
        following = word(tokens[1]) if tokens[1:] else "."
        bare = not following[:1].isalnum() or following in ("and", "with", "using")
        if own in WORDS["leading_particles"]:
            is_particle = bare or bool(target and target.start == tokens[0].i + 1 and lemma in WORDS["general"])
        else:
            goes_on = own in ("down", "up", "back") and following in _ONWARD
            is_particle = not goes_on or lemma in WORDS["general"]
        if is_particle:
            return tokens[0]
    return None


def action_named(noun: str) -> tuple[str, str] | None:
    """The verb, and the object if the noun tells it: "insufflate" and "abdomen" for "pneumoperitoneum"."""
    noun = singular(noun)
    if noun in TABLES["actions"]:
        verb, _, thing = TABLES["actions"][noun].partition(", ")
        return verb, thing
    if noun in WORDS["no_actions"]:
        return None
    verbs = (
        noun.removesuffix(old) + new for old, new in TABLES["endings"].items() if noun.endswith(old) and noun != old
    )
    return next(((verb, "") for verb in verbs), None)

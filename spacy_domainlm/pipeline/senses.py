"""Which rolesets a predicate can have, as columns of the role labeller's scores."""

from typing import Any

from numpy.typing import NDArray
from spacy.tokens import Token

from ..models.networks import Predicate
from ..text.spelling import plain
from ..text.verbs import GENERIC_SENSE, VerbLexicon, are_senses
from .head import Sentence

REACH = 100  # arguments lie within this many tokens of their predicate, so that cost is linear in any sentence


class Senses:
    """Column 0 is the predicate score, and stands for a new roleset.

    A verb has only the senses of its own lemma, but any word can have any type of event.
    """

    def __init__(self, cfg: dict[str, Any], english: bool) -> None:
        self.rolesets = cfg["rolesets"]
        self.by_lemma = are_senses(self.rolesets) or not self.rolesets
        self.lexicon = VerbLexicon([*self.rolesets, *cfg.get("untrained", ())], cfg["forms"], english)
        self.column = {roleset: n for n, roleset in enumerate(cfg["rolesets"], 1)}

    def candidates(self, verb: Token) -> list[str]:
        if not self.by_lemma:
            return self.rolesets
        return self.lexicon.candidates(verb.text, [plain(token.lower_) for token in verb.doc[verb.i + 1 : verb.i + 7]])

    def columns(self, verb: Token) -> list[int]:
        return [self.column[roleset] for roleset in self.candidates(verb) if roleset in self.column]

    def choose(self, verb: Token, scores: NDArray) -> str:
        candidates = self.candidates(verb)
        return candidates[0] if len(candidates) == 1 else max(candidates, key=lambda r: scores[self.column[r]])

    def predicate(self, sentence: Sentence, position: int, roleset: str) -> Predicate:
        start, end = max(0, position - REACH), min(len(sentence.tokens), position + REACH + 1)
        context = range(sentence.first_row + start, sentence.first_row + end)
        return Predicate(context, position - start, self.column.get(roleset, 0), roleset.endswith(GENERIC_SENSE))

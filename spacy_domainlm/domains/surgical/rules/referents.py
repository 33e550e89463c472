"""What a pronoun stands for. Each phrase before it is weighed, and the best wins only if it is well ahead.

The weights are in referents.toml. benchmarks/fit_referents.py writes them.
"""

import math
import tomllib
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from spacy.tokens import Span

from ....pipeline.frames import Frame
from ....text.conventions import word_set
from ....text.verbs import lemma_of
from .order import Sentences
from .parts import contains, governor, target_of, words
from .phrases import Phrase, phrases_of

WEIGHTS = Path(__file__).with_suffix(".toml")
SURE_ENOUGH = 0.55
_REACH = 150  # tokens
_PLURAL = {"it": False, "this": False, "that": False, "they": True, "them": True, "these": True, "those": True}
_PLURAL |= {"both": True, "each": True}
_WORDS = tomllib.loads(WEIGHTS.with_name("words.toml").read_text(encoding="utf-8"))
_ABSTRACT = word_set(_WORDS["abstract"])
_VERB_KINDS = {verb: kind for kind, verbs in _WORDS["verbs"].items() for verb in verbs.split()}
_PROMINENT = {"subject", "target", "brought up", "turned to"}

Candidate = tuple[Phrase | None, list[str]]  # None is the choice that the pronoun stands for no phrase


def referent_of(frame: Frame, context: Sentences, tool_label: str) -> Span | None:
    """`context` is the frame's sentence and a few before it, each with its actions."""
    odds: dict[str | None, float] = defaultdict(float)  # by head noun: mentions of one thing add up
    nearest: dict[str | None, Span | None] = {}
    for phrase, signs in candidates(frame, context, tool_label):
        head = phrase.head if phrase else None
        odds[head] += math.exp(sum(_weights().get(sign, 0) for sign in signs))
        nearest.setdefault(head, (phrase.extent or phrase.span) if phrase else None)
    return next((nearest[head] for head, own in odds.items() if own >= SURE_ENOUGH * sum(odds.values())), None)


def candidates(frame: Frame, context: Sentences, tool_label: str) -> list[Candidate]:
    """The phrases that agree with the pronoun in number, nearest first, each with the signs for and against it."""
    pronoun = target_of(frame)
    word = words(pronoun).removesuffix(" of them") if pronoun else ""
    if pronoun is None or word not in _PLURAL:
        return []
    verb = _VERB_KINDS.get(lemma_of(frame.roleset), "acts on")
    side = "a subject" if pronoun.start < frame.predicate.start else "an object"
    pointing = "'this'" if word.startswith("th") and word not in ("they", "them") else "'it'"
    found: list[tuple[int, Phrase]] = []
    for distance, (sentence, frames) in enumerate(reversed(context)):
        if distance and (sentence.text.rstrip().endswith(":") or sentence[-1].text.count("\n") > 1):
            break  # a heading, or the end of another paragraph
        before = sentence.doc[max(sentence.start, pronoun.start - _REACH) : min(sentence.end, pronoun.start)]
        near = [other for other in frames if before.start <= other.predicate.start < before.end + 20]
        own = phrases_of(before, near, tool_label)
        # "Before dividing it, encircle the vein."
        main = None if distance else governor(frame, near, "ARGM-TMP", "ARGM-PRP")
        if main and (target := target_of(main)) and target.start > pronoun.start and not contains(target, pronoun):
            own += [Phrase(later.span, {"told later"}) for later in phrases_of(target, [], tool_label)[:1]]
        found += [(distance, phrase) for phrase in reversed(own) if phrase.plural == _PLURAL[word]]
    mentions = Counter(phrase.head for _, phrase in found)
    choices: list[Candidate] = [(None, ["nothing", f"nothing, and the verb {verb}", f"nothing, for {pointing}"])]
    standing_out = {phrase.head for distance, phrase in found if phrase.parts & _PROMINENT and distance < 2}
    rivals: list[Phrase] = []
    for place, (distance, phrase) in enumerate(found):
        kind = "abstract" if phrase.head in _ABSTRACT else phrase.label or "other"
        nearer = sum(rival.head != phrase.head for rival in rivals)
        alike = sum(
            rival.head != phrase.head and (rival.label == tool_label) == (kind == tool_label) for rival in rivals
        )
        signs = [*phrase.parts, *(f"{part}, for {pointing}" for part in phrase.parts), kind, f"the verb {verb} {kind}"]
        signs += [
            f"{distance} sentences back",
            f"{min(nearer, 3)} nearer rivals",
            f"{min(alike, 2)} nearer of its kind",
        ]
        signs += [f"{min(nearer, 2)} nearer rivals, for {pointing}"]
        signs += ["the nearest"] * (not place) + ["named twice"] * (mentions[phrase.head] > 1)
        signs += [f"where a tool went, and the verb {verb}"] * ("where a tool went" in phrase.parts)
        signs += [f"{part}, for {side}" for part in phrase.parts & _PROMINENT]
        signs += [f"{part}, {min(distance, 2)} sentences back" for part in phrase.parts & _PROMINENT]
        signs += [f"the nearest that stands out, {min(distance, 2)} back"] * bool(
            phrase.parts & _PROMINENT and not nearer
        )
        signs += ["the only one that stands out"] * (standing_out == {phrase.head})
        signs += [f"placed somewhere, and the verb {verb}"] * ("placed somewhere" in phrase.parts)
        choices.append((phrase, signs))
        rivals += [phrase] if phrase.parts & _PROMINENT and kind != "abstract" and "made" not in phrase.parts else []
    return choices


@cache
def _weights() -> dict[str, float]:
    return tomllib.loads(WEIGHTS.read_text(encoding="utf-8"))

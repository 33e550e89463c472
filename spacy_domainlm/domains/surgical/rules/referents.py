"""What a pronoun stands for. Each phrase before it is weighed, and the best wins only if it is well ahead.

The weights are in referents.toml. benchmarks/fit_referents.py writes them.
"""

import math
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from spacy.tokens import Span

from ....pipeline.frames import Frame
from .nouns import VERB_KINDS, kind_of, suits
from .order import Sentences
from .parts import contains, governor, lower, target_of
from .phrases import Phrase, is_pronoun, phrase_at, phrases_of

WEIGHTS = Path(__file__).with_suffix(".toml")
SURE_ENOUGH = 0.6
_FITS = {2: "a usual object", 1: "a possible object", -1: "an unlikely object"}
_REACH = 150  # tokens
_PROMINENT = {"subject", "target", "brought up", "turned to", "reached", "where a tie went", "a pronoun"}
_OPENERS = {"and": "after 'and'"} | dict.fromkeys(("once", "after", "when"), "after 'once'")

Weights = Mapping[str, float]
Candidate = tuple[Phrase | None, dict[str, float]]  # None is the choice that the pronoun stands for no phrase


def referent_of(frame: Frame, context: Sentences, tool_label: str) -> Span | None:
    """`context` is the frame's sentence and a few before it, each with its actions."""
    phrase, share = _best(candidates(frame, context, tool_label, _weights()), _weights())
    return phrase.extent if phrase and share >= SURE_ENOUGH else None


def candidates(frame: Frame, context: Sentences, tool_label: str, weights: Weights) -> list[Candidate]:
    """The phrases before the pronoun, nearest first, each with the signs for and against it.

    An earlier pronoun counts as a mention of what `weights` take it to stand for.
    """
    target = target_of(frame)
    if target is None or not is_pronoun(target):
        return []
    sentences = list(_within_reach(context, target.start))[::-1]
    starts = [sentence.start for sentence, _ in sentences]
    mentions: list[Phrase] = []
    for sentence, frames in sentences:
        for phrase in phrases_of(sentence, frames, tool_label):
            if not is_pronoun(phrase.span):
                mentions.append(phrase)
                continue
            meant, share = _best(_weighed(phrase, mentions, starts), weights)
            if meant:
                parts = {"a pronoun" if share >= SURE_ENOUGH else "a doubtful pronoun"}
                mentions.append(replace(meant, parts=parts, verbs=phrase.verbs, at=phrase.at, plural=phrase.plural))
    frames = sentences[-1][1]
    # "Before dividing it, encircle the vein."
    main = governor(frame, frames, "ARGM-TMP", "ARGM-PRP")
    if main and (later := target_of(main)) and later.start > target.start and not contains(later, target):
        named = [phrase for phrase in phrases_of(later, [], tool_label) if not is_pronoun(phrase.span)]
        mentions += [replace(phrase, parts={"told later"}) for phrase in named[:1]]
    return _weighed(phrase_at(target, set(), frames), mentions, starts)


def _within_reach(context: Sentences, end: int) -> Iterator[tuple[Span, Sequence[Frame]]]:
    for distance, (sentence, frames) in enumerate(reversed(context)):
        if distance and (sentence.text.rstrip().endswith(":") or sentence[-1].text.count("\n") > 1):
            break  # a heading, or the end of another paragraph
        before = sentence.doc[max(sentence.start, end - _REACH) : min(sentence.end, end)]
        yield before, [frame for frame in frames if before.start <= frame.predicate.start < before.end + 40]


def _weighed(pronoun: Phrase, mentions: Sequence[Phrase], starts: Sequence[int]) -> list[Candidate]:
    word = "'this'" if lower(pronoun.head) in ("this", "that", "these", "those") else "'it'"
    verb = _kind_of_verb(pronoun.verbs[:1])
    place = _place_of(pronoun, starts)
    nothing = ["nothing", f"nothing, and the verb {verb}", f"nothing, for {word}", f"nothing, {place}"]
    choices: list[Candidate] = [(None, dict.fromkeys(nothing, 1.0))]
    named = Counter(map(_thing, mentions))
    latest = next((phrase for phrase in reversed(mentions) if phrase.verbs), None)
    rivals: dict[str, float] = {}  # the nearer things that stand out, and how well each suits the verbs
    for phrase in reversed(mentions):
        fits = [suits(own, phrase.noun) for own in pronoun.verbs] or [0]
        fit, agrees = sum(fits) / len(fits), phrase.plural == pronoun.plural
        distance = sum(phrase.at < start <= pronoun.at for start in starts)
        others = [own for thing, own in rivals.items() if thing != _thing(phrase)]
        signs = [*phrase.parts, *(f"{part}, for {word}" for part in phrase.parts), kind_of(phrase.noun)]
        signs += [f"{part}, and the verb {verb}" for part in phrase.parts if part.startswith(("where", "placed"))]
        signs += [f"{distance} sentences back", f"{min(distance, 2)} sentences back, {place}"]
        signs += [f"{min(len(others), 2)} nearer rivals, for {word}"]
        signs += [f"{min(sum(own >= fit for own in others), 2)} nearer rivals suit as well"]
        signs += [f"the latest target, {place}"] * (phrase is latest)
        last = _kind_of_verb(phrase.verbs[-1:])
        signs += [f"its last verb {last}", f"its last verb {last}, and the verb {verb}"]
        values = dict.fromkeys(signs, 1.0) | {name: fits.count(grade) / len(fits) for grade, name in _FITS.items()}
        values["named twice"] = named[_thing(phrase)] > 1
        values["the other number"] = not agrees
        values["had this done already"] = bool(set(phrase.verbs) & set(pronoun.verbs[:1]))
        values["log of the tokens between"] = math.log1p(max(0, pronoun.at - phrase.at) / 5)
        choices.append((phrase, values))
        if agrees and phrase.parts & _PROMINENT and "used" not in phrase.parts and kind_of(phrase.noun) != "abstract":
            rivals[_thing(phrase)] = fit
    return choices


def _place_of(pronoun: Phrase, starts: Sequence[int]) -> str:
    if pronoun.at in starts:
        return "first"
    before = [lower(token) for token in pronoun.span.doc[max(0, pronoun.at - 2) : pronoun.at]] or [""]
    return _OPENERS.get(before[-1], "as in 'and tied it'" if before[0] == "and" and before[-1] != "then" else "within")


def _best(choices: Sequence[Candidate], weights: Weights) -> tuple[Phrase | None, float]:
    """The likeliest thing, by its nearest mention, and its share of the odds. Mentions of one thing add up."""
    odds: dict[str | None, float] = defaultdict(float)
    nearest: dict[str | None, Phrase | None] = {}
    for phrase, signs in choices:
        thing = _thing(phrase) if phrase and not signs["the other number"] else None
        odds[thing] += math.exp(sum(weights.get(sign, 0) * value for sign, value in signs.items()))
        nearest.setdefault(thing, phrase)
    if not odds:
        return None, 1.0
    best = max(odds, key=odds.__getitem__)
    return nearest[best], odds[best] / sum(odds.values())


def _thing(phrase: Phrase) -> str:
    return lower(phrase.head)


def _kind_of_verb(verbs: Sequence[str]) -> str:
    return VERB_KINDS.get(verbs[0].partition("+")[0], "acts on") if verbs else "is missing"


@cache
def _weights() -> dict[str, float]:
    return tomllib.loads(WEIGHTS.read_text(encoding="utf-8"))

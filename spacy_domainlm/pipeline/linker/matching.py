"""How well each concept fits a mention: the share of their words' weight that a name and the mention have in common."""

from collections.abc import Iterator
from typing import NamedTuple

from .index import Index

_NAMES_TRIED = 25
_MOST_WORDS = 30
# Powers of the two shares. A name that says more than the mention is worse than one that says less.
_OF_MENTION, _OF_NAME = 0.6, 0.9
_OPTIONAL = 0.02  # what is left of the weight of a side or a size
_ELSEWHERE = 0.7  # what a word counts for if only another name of the concept has it
_FAMILIAR = 0.6  # how far the examples of a concept can raise its score
# What is left of a score if the name...
_OPPOSED = 0.5  # has another side or number, or an opposite
_NARROWER = 0.8  # has a side, a number or a letter more
_OTHER_KIND = 0.9  # lacks the mention's head, as "gallbladder" does for "gallbladder fossa"
_PART = 0.9  # is one of several things that the mention lists


class Match(NamedTuple):
    """Of two that score the same, the later fields decide."""

    score: float
    recency: int
    uses_of_name: int
    is_verbatim: bool
    uses_of_concept: int
    is_preferred: bool
    synonyms: int
    concept: int


class _Reading(NamedTuple):
    """One way to read a mention."""

    weights: dict[str, float]
    related: dict[str, dict[int, float]]
    head: str | None


def matches(index: Index, text: str, label: str | None) -> list[Match]:
    """The best match of each concept that comes near, best first."""
    found: dict[int, Match] = {}
    for factor, reading in _readings(index, text):
        for name in index.nearest(reading.weights, label, _NAMES_TRIED):
            concept = int(index.concept_of[name])
            first, after = index.data["first_names"][concept : concept + 2].tolist()
            uses, age = index.data["uses"][first:after].tolist(), int(index.data["ages"][concept])
            score = factor * _score(index, reading, index.words_of(name), set(index.words_of(first, after)), sum(uses))
            ties = uses[name - first], index.has_verbatim(concept, text), sum(uses), name == first, after - first
            match = Match(round(score, 3), -age, *ties, concept)
            found[concept] = max(match, found.get(concept, match))
        if any(match.score == 1 and not match.recency for match in found.values()):
            break
    return sorted(found.values(), reverse=True)


def _readings(index: Index, text: str) -> Iterator[tuple[float, _Reading]]:
    """Of the whole, and then of each thing that it lists."""
    if len(index.wording.words(text)) > _MOST_WORDS:
        return
    for factor, part in [(1.0, text), *((_PART, part) for part in index.wording.conjuncts(text))]:
        optional, head = index.wording.optional(part), index.wording.head(part)
        own = index.wording.words(part)
        own[1:] = sorted(own[1:], key=optional.__contains__)  # so that no side stands between the parts of a compound
        for words in _divisions(index, own):
            weights = {word: index.weight(word) * (_OPTIONAL if word in optional else 1) for word in words}
            yield factor, _Reading(weights, {word: index.related(word) for word in words}, head)


def _divisions(index: Index, words: list[str]) -> Iterator[list[str]]:
    """The words as they stand; then with two or three as one word, or with an unknown one as two."""
    yield words
    for n, word in enumerate(words):
        pair, triple = words[n : n + 2], words[n : n + 3]
        for parts in [pair, pair[::-1]] * (len(pair) == 2) + [triple] * (len(triple) == 3):
            for joined in index.wording.compounds(parts):
                if joined in index.numbers and joined not in words:
                    yield [*words[:n], joined, *words[n + len(parts) :]]
        for parts in () if word in index.numbers and word.isalpha() else index.wording.halves(word):
            if all(part in index.numbers for part in parts):
                yield [*words[:n], *parts, *words[n + 1 :]]


def _score(index: Index, reading: _Reading, name: list[int], concept: set[int], uses: int) -> float:
    """`concept` has the words of all of its names."""
    weights, related, head = reading
    pairs = [(related[word][n], word, n) for word in weights for n in name if n in related[word]]
    of_mention: dict[str, float] = {}
    of_name: dict[int, float] = {}
    for likeness, word, number in sorted(pairs, reverse=True):
        if word not in of_mention and number not in of_name:
            of_mention[word] = of_name[number] = likeness
    lacking = [word for word in weights if word not in of_mention]
    for word in lacking:
        of_mention[word] = _ELSEWHERE * max((alike for n, alike in related[word].items() if n in concept), default=0)
    score = (sum(weights[word] * of_mention[word] for word in weights) / sum(weights.values())) ** _OF_MENTION
    score *= (sum(index.weights[n] * of_name[n] for n in of_name) / sum(index.weights[n] for n in name)) ** _OF_NAME
    score *= _OTHER_KIND if head in lacking and not of_mention[head] else 1
    score += _FAMILIAR * score * (1 - score) * uses / (uses + 3)
    extra = [index.words[number] for number in name if number not in of_name]
    if index.wording.contradict(lacking, extra):
        return score * _OPPOSED
    return score * _NARROWER if any(map(index.wording.is_detail, extra)) else score

"""How well each concept fits a mention: the share of their words' weight that a name and the mention have in common."""

from collections.abc import Iterator
from typing import NamedTuple

from .index import Index

_NAMES_TRIED = 25
_MOST_WORDS = 30
P = {"r": 0.6, "p": 0.8, "elsewhere": 0.7, "opposed": 0.5, "part": 0.9, "optional": 0.02, "marker": 0.8, "head": 1.0}


class Match(NamedTuple):
    """Of two that score the same, the later fields decide."""

    score: float
    recency: int
    uses: int
    is_preferred: bool
    synonyms: int
    concept: int


def matches(index: Index, text: str, label: str | None) -> list[Match]:
    """The best match of each concept that comes near, best first."""
    found: dict[int, Match] = {}
    for part in (text, *index.wording.conjuncts(text)):
        optional = index.wording.optional(part)
        for words in _readings(index, part):
            for match in _matches(index, words, optional, label, 1.0 if part is text else P["part"]):
                found[match.concept] = max(match, found.get(match.concept, match))
            if any(match.score == 1 for match in found.values()):
                return sorted(found.values(), reverse=True)
    return sorted(found.values(), reverse=True)


def _readings(index: Index, text: str) -> Iterator[list[str]]:
    """The words as they stand; then with two or three as one word, or with an unknown one as two."""
    words = index.wording.words(text)
    if not 0 < len(words) <= _MOST_WORDS:
        return
    yield words
    for n, word in enumerate(words):
        for after in range(n + 2, min(n + 3, len(words)) + 1):
            for joined in index.wording.words("".join(words[n:after]))[:1]:
                if joined in index.numbers and joined not in words:
                    yield [*words[:n], joined, *words[after:]]
        for cut in range(3, len(word) - 2) if word not in index.numbers else ():
            if word[:cut] in index.numbers and word[cut:] in index.numbers:
                yield [*words[:n], word[:cut], word[cut:], *words[n + 1 :]]


def _matches(index: Index, words: list[str], optional: set[str], label: str | None, factor: float) -> Iterator[Match]:
    weights = {word: index.weight(word) for word in words}
    weights[words[-1]] *= P["head"]
    needed = {word: weight * (P["optional"] if word in optional else 1) for word, weight in weights.items()}
    related = {word: index.related(word) for word in words}
    starts = index.data["first_names"]
    for name in index.nearest(needed, label, _NAMES_TRIED):
        concept = int(index.concept_of[name])
        first, after = starts[concept : concept + 2].tolist()
        score = _score(index, needed, related, index.words_of(name), set(index.words_of(first, after)), optional)
        recency, uses = -int(index.data["ages"][concept]), int(index.data["uses"][name])
        yield Match(round(factor * score, 3), recency, uses, name == first, after - first, concept)


def _score(
    index: Index,
    needed: dict[str, float],
    related: dict[str, dict[int, float]],
    name: list[int],
    concept: set[int],
    optional: set[str],
) -> float:
    pairs = [(related[word][n], word, n) for word in needed for n in name if n in related[word]]
    of_mention: dict[str, float] = {}
    of_name: dict[int, float] = {}
    for likeness, word, number in sorted(pairs, reverse=True):
        if word not in of_mention and number not in of_name:
            of_mention[word] = of_name[number] = likeness
    lacking = [word for word in needed if word not in of_mention]
    extra = [index.words[number] for number in name if number not in of_name]
    factor = 1.0
    if (
        any(index.wording.are_opposed(word, other) for word in lacking for other in extra)
        or sum(map(index.wording.is_denial, lacking + extra)) == 1
    ):
        factor = P["opposed"]
    elif any(map(index.wording.is_marker, extra)):
        factor = P["marker"]
    for word in lacking:
        of_mention[word] = P["elsewhere"] * max(
            (alike for n, alike in related[word].items() if n in concept), default=0
        )
    recall = sum(needed[word] * of_mention[word] for word in needed) / sum(needed.values())
    precision = sum(index.weights[n] * of_name.get(n, 0) for n in name) / sum(index.weights[n] for n in name)
    return factor * recall ** P["r"] * precision ** P["p"]

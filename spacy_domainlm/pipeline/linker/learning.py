"""What a terminology's synonyms show about words: which matter little, and which stand for each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations

import numpy
from numpy.typing import NDArray

Name = tuple[int, ...]  # the numbers of its words, in rising order

_LARGEST_GROUP = 8  # more names than this that differ in one word are a list of kinds, and no synonyms
_FEWEST_CONCEPTS = 3
_DOUBT_OF_DROPS, _DOUBT_OF_SWAPS = 3, 5  # concepts that are taken to speak against, so that a few prove little
_LEAST_LIKENESS = 0.5


def learn_words(concepts: Sequence[Iterable[Name]], size: int) -> tuple[NDArray, list[tuple[int, int, float]]]:
    """The weight of each word and, last, of an unknown one. Then pairs of words, with how alike they are.

    A word weighs more if few concepts have it, and less if they also go by the same name without it.
    """
    having, dropping, swapping = Counter[int](), Counter[int](), Counter[tuple[int, int]]()
    for concept in concepts:
        names = set(concept)
        rests: dict[Name, list[int]] = defaultdict(list)
        for name in names:
            for n, word in enumerate(name):
                rests[name[:n] + name[n + 1 :]].append(word)
        having.update({word for name in names for word in name})
        dropping.update({word for rest in names & rests.keys() for word in rests[rest]})
        groups = (words for rest, words in rests.items() if rest and len(words) <= _LARGEST_GROUP)
        swapping.update({pair for words in groups for pair in permutations(words, 2)})
    have, drop = (numpy.array([counts[word] for word in range(size + 1)]) for counts in (having, dropping))
    weights = numpy.log((len(concepts) + 100) / (have + 2)) * (1 - drop / (have + _DOUBT_OF_DROPS))
    pairs = [
        (one, other, (count / (having[one] + _DOUBT_OF_SWAPS)) ** 0.3)
        for (one, other), count in sorted(swapping.items())
        if count >= _FEWEST_CONCEPTS
    ]
    return weights.astype("float32"), [pair for pair in pairs if pair[2] >= _LEAST_LIKENESS]

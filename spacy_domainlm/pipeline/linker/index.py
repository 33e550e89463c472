"""A terminology's names as sparse matrices, in which the names that share a mention's words are found at once."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any
from zlib import crc32

import numpy
import srsly
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...errors import DomainLMError
from .learning import Name, learn_words
from .terms import Entry, Terms, label_key
from .wording import Rules, Wording

_TRIGRAMS = 2**18
_SPELLINGS_TRIED = 30
_NAMES_OF_A_REAL_WORD = 3  # one that so many have is no misspelling: "fatal" is not "fetal"


def build(terms: Terms, rules: Rules) -> dict[str, Any]:
    """What an `Index` is made from, and what is saved: lists, texts and arrays."""
    wording = Wording(rules)
    numbers: dict[str, int] = {}
    concepts: list[dict[Name, int]] = []  # each one's names, with how many examples have them
    compounds: list[set[Name]] = []
    verbatim: list[int] = []

    def numbered(words: Iterable[str]) -> Name:
        return tuple(sorted({numbers.setdefault(word, len(numbers)) for word in words}))

    for number, entry in enumerate(terms.values()):
        names: dict[Name, int] = {}
        concepts.append(names)
        compounds.append(joined := set())
        for text in dict.fromkeys([*entry.names, *entry.examples]):
            verbatim.append(_key(number, text))
            if name := numbered(wording.words(text)):
                names[name] = names.get(name, 0) + entry.examples.get(text, 0)
            if "-" in text:
                joined.add(numbered(wording.words(text.replace("-", ""))))
    if not numbers:
        raise DomainLMError("The terms cannot be used: no name has a word or a number.")
    weights, pairs = learn_words(concepts, len(numbers))
    for names, joined in zip(concepts, compounds, strict=True):
        names.update({name: 0 for name in sorted(joined) if name and name not in names})
    return {
        "rules": rules.model_dump(),
        "ids": list(terms),
        "preferred": [entry.names[0] for entry in terms.values()],
        "labels": ["\t".join(entry.labels) for entry in terms.values()],
        "ages": numpy.array([entry.age for entry in terms.values()], "int32"),
        "entries": srsly.msgpack_dumps([vars(entry) for entry in terms.values()]),  # only read to add terms to
        "words": list(numbers),
        "weights": weights,
        "pairs": pairs,
        "first_names": _starts(concepts),
        "first_words": _starts(chain(*concepts)),
        "name_words": numpy.fromiter((word for name in chain(*concepts) for word in name), "int32"),
        "verbatim": numpy.unique(numpy.array(verbatim, "uint64")),
        "uses": numpy.fromiter((count for names in concepts for count in names.values()), "int32"),
    }


def _key(concept: int, text: str) -> int:
    return concept << 32 | crc32(text.casefold().encode(errors="replace"))


def _starts(groups: Iterable[Any]) -> NDArray:
    return numpy.fromiter(accumulate(map(len, groups), initial=0), "int32")


class Index:
    """Words, names and concepts are known by their numbers. A concept's names follow each other."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data, self.wording = data, Wording(Rules(**data["rules"]))
        self.words: list[str] = data["words"]
        self.numbers = {word: number for number, word in enumerate(self.words)}
        self.weights: list[float] = data["weights"].tolist()
        sizes = numpy.diff(data["first_names"])
        self.concept_of = numpy.repeat(numpy.arange(len(sizes), dtype="int32"), sizes)
        shape = len(self.concept_of), len(self.words)
        names = csr_array((data["weights"][data["name_words"]], data["name_words"], data["first_words"]), shape)
        names.data /= numpy.repeat(names.sum(axis=1), numpy.diff(names.indptr))
        self._shares = names.T.tocsr()  # for each word, its part in the weight of each name
        self._letters = _trigrams(self.words or [""]).T.tocsr()
        self._swaps: dict[int, dict[int, float]] = {}
        for one, other, likeness in data["pairs"]:
            if not self.wording.are_opposed(self.words[one], self.words[other]):
                self._swaps.setdefault(one, {})[other] = likeness
        self.related = lru_cache(20_000)(self._related)
        self._allowed = lru_cache(100)(self._allowed_for)

    def terms(self) -> Terms:
        entries = srsly.msgpack_loads(self.data["entries"])
        return {key: Entry(**entry) for key, entry in zip(self.data["ids"], entries, strict=True)}

    def words_of(self, name: int, after: int | None = None) -> list[int]:
        """Of one name, or of all from that one up to `after`."""
        starts = self.data["first_words"]
        return self.data["name_words"][starts[name] : starts[after or name + 1]].tolist()

    def has_verbatim(self, concept: int, text: str) -> bool:
        """Whether the concept has a name with these very characters, in any case."""
        keys, key = self.data["verbatim"], numpy.uint64(_key(concept, text))
        return bool(keys[min(keys.searchsorted(key), len(keys) - 1)] == key)

    def weight(self, word: str) -> float:
        """That of the word, or of the one that it is a form of."""
        related = self.related(word)
        return self.weights[max(related, key=related.__getitem__, default=-1)]

    def nearest(self, weights: dict[str, float], label: str | None, count: int) -> Sequence[int]:
        """The names that have most of these words' weight, and little else."""
        related = [(n, likeness, weights[word]) for word in weights for n, likeness in self.related(word).items()]
        if not related:
            return []
        numbers, likeness, weight = map(numpy.array, zip(*related, strict=True))
        (having, shares, lengths), size = _rows(self._shares, numbers), len(self.concept_of)
        of_mention = numpy.bincount(having, numpy.repeat(likeness * weight, lengths), size)
        of_name = numpy.bincount(having, numpy.repeat(likeness, lengths) * shares, size)
        names = numpy.flatnonzero(of_name > 0.4)
        names = names if label is None else names[self._allowed(label_key(label))[self.concept_of[names]]]
        scores = numpy.minimum(of_mention[names], sum(weights.values())) * numpy.minimum(of_name[names], 1)
        return names[_best(scores, count)].tolist()

    def _allowed_for(self, label: str) -> NDArray:
        return numpy.array([not own or label in own.split("\t") for own in self.data["labels"]])

    def _related(self, word: str) -> dict[int, float]:
        """The terminology's words that may stand for this one, with how alike they are."""
        own, found = self.numbers.get(word), {}
        if len(word) > 3 and not word[-1].isdigit():
            is_rare = own is None or self._shares.indptr[own + 1] - self._shares.indptr[own] < _NAMES_OF_A_REAL_WORD
            cosines = numpy.bincount(*_rows(self._letters, _trigrams_of(word))[:2])  # times a constant
            near = numpy.flatnonzero(cosines)
            for number in near[_best(cosines[near], _SPELLINGS_TRIED)].tolist():
                if number != own and (likeness := self.wording.likeness(word, self.words[number], is_rare)):
                    found[number] = likeness
        if own is not None:
            found[own] = 1.0
        for number, likeness in list(found.items()):
            for other, swap in self._swaps.get(number, {}).items():
                found[other] = max(found.get(other, 0), likeness * swap)
        return found


def _trigrams(words: Sequence[str]) -> csr_array:
    """A row of length 1 for each word. scikit-learn's vectorizer would import pandas into every application."""
    own = list(map(_trigrams_of, words))
    sizes = numpy.diff(starts := _starts(own))
    values = numpy.repeat(numpy.maximum(sizes, 1) ** -0.5, sizes).astype("float32")
    return csr_array((values, numpy.fromiter(chain(*own), "int32"), starts), (len(words), _TRIGRAMS))


def _trigrams_of(word: str) -> set[int]:
    return {crc32(f" {word} "[n : n + 3].encode(errors="replace")) % _TRIGRAMS for n in range(len(word))}


def _rows(matrix: csr_array, numbers: Iterable[int]) -> tuple[NDArray, NDArray, list[int]]:
    """Their columns and values, end to end, and their lengths. For a few rows, SciPy's checks take longer than this."""
    rows = [slice(matrix.indptr[number], matrix.indptr[number + 1]) for number in numbers]
    columns, values = (numpy.concatenate([own[row] for row in rows]) for own in (matrix.indices, matrix.data))
    return columns, values, [row.stop - row.start for row in rows]


def _best(scores: NDArray, count: int) -> NDArray:
    return numpy.argpartition(-scores, count)[:count] if len(scores) > count else numpy.arange(len(scores))

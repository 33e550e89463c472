"""Which sentences are most worth a person's time: short ones, with doubts that many other sentences raise too."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Token

from ...pipeline.cleaner import cleaners_of
from ...pipeline.head import Batch, Head

Doubts = Mapping[str, float]  # of a sentence, by word
DOUBTS = "domainlm_doubts"  # in a doc's user data: a number for each token
_LEAST = 0.002  # even a word that raises no doubt is worth seeing once
_AGAIN = 0.2  # what a word's doubt still counts after each picked sentence that has the word
_OVERHEAD = 2  # opening a sentence takes as long as reading so many words


def select(nlp: Language, sentences: Sequence[str], count: int) -> list[int]:
    """The indices of the `count` sentences most worth labelling, best first."""
    batches = (list(map(nlp.make_doc, sentences[n : n + 256])) for n in range(0, len(sentences), 256))
    return choose([doubts_of(doc) for batch in batches for doc in with_doubts(nlp, batch)], count)


def with_doubts(nlp: Language, docs: list[Doc]) -> list[Doc]:
    """Annotate the docs, and ask each head how sure it is before the encoder's output is dropped."""
    cleaners = cleaners_of(nlp)
    docs = list(nlp.pipe(docs, batch_size=len(docs), disable=cleaners))
    for doc in docs:
        doc.user_data[DOUBTS] = numpy.zeros(len(doc))
    heads = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Head)]
    if heads and (batch := Batch(docs)).sentences:
        doubts = numpy.sum([head.doubts(batch) for head in heads], axis=0)
        for sentence in batch.sentences:
            docs[sentence.doc_index].user_data[DOUBTS][sentence.tokens] = doubts[sentence.rows]
    for name in cleaners:
        docs = list(map(nlp.get_pipe(name), docs))
    return docs


def doubts_of(tokens: Iterable[Token]) -> dict[str, float]:
    """Words that differ only in case or in their digits are one."""
    doubts: dict[str, float] = {}
    for token in (token for token in tokens if not token.is_space):
        word = re.sub(r"\d+", "0", token.lower_)
        doubts[word] = round(doubts.get(word, _LEAST) + float(token.doc.user_data[DOUBTS][token.i]), 4)
    return doubts


def worth(doubts: Doubts, weights: Mapping[str, float] | None = None) -> float:
    total = sum(doubt * (weights[word] if weights else 1) for word, doubt in doubts.items())
    return total / (len(doubts) + _OVERHEAD)


def choose(sentences: Sequence[Doubts], count: int) -> list[int]:
    """A word weighs as much as all its doubts together, since a label for it may settle them all.

    A sentence's worth can only fall, so only the one on top needs working out again.
    """
    weights, chosen = defaultdict[str, float](float), list[int]()
    for word, doubt in (pair for doubts in sentences for pair in doubts.items()):
        weights[word] += doubt
    waiting = sorted((-worth(doubts, weights), n) for n, doubts in enumerate(sentences))
    while waiting and len(chosen) < count:
        _, n = heapq.heappop(waiting)
        if waiting and (now := (-worth(sentences[n], weights), n)) > waiting[0]:
            heapq.heappush(waiting, now)
        else:
            chosen.append(n)
            weights.update({word: _AGAIN * weights[word] for word in sentences[n]})
    return chosen

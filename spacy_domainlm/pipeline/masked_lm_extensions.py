"""The extensions that `masked_lm` backs. Each sentence is scored on first use, and the result kept on the doc."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Protocol
from weakref import WeakKeyDictionary, WeakSet

from spacy.tokens import Doc, Span, Token

from ..errors import DomainLMError
from ..models.masked_scoring import Candidate, MaskedScorer
from ..text.spelling import MASK, plain
from .extensions import offer
from .sentencizer import sentence_starts

_FINGERPRINT = "masked_lm_fingerprint"
_SCORES = "masked_lm_scores"


class Owner(Protocol):
    fingerprint: str

    @property
    def scorer(self) -> MaskedScorer: ...


_loaded: WeakSet[Owner] = WeakSet()
_owners: WeakKeyDictionary[Doc, Owner] = WeakKeyDictionary()  # a doc keeps its model alive
_limits: WeakKeyDictionary[Doc, list[int]] = WeakKeyDictionary()  # the offsets of unmarked sentences


def register(owner: Owner) -> None:
    """Let restored docs with this model's fingerprint find it."""
    _loaded.add(owner)


def claim(doc: Doc, owner: Owner) -> None:
    """Make `owner` the model that scores `doc`."""
    doc._.set(_FINGERPRINT, owner.fingerprint)
    _owners[doc] = owner


def _fingerprint(doc: Doc) -> str:
    if doc._.get(_FINGERPRINT) is None:
        raise DomainLMError(
            "The doc has not been through a 'masked_lm' component, or was stored without user data. "
            "A small pipeline has no language model: score with the one that it was distilled from."
        )
    return doc._.get(_FINGERPRINT)


def _scorer(doc: Doc) -> MaskedScorer:
    wanted = _fingerprint(doc)
    if (own := _owners.get(doc)) is not None and own.fingerprint == wanted:
        return own.scorer
    for owner in list(_loaded):
        if owner.fingerprint == wanted:
            return owner.scorer
    raise DomainLMError(f"The doc belongs to the language model {wanted}: load the pipeline that made it.")


def _sentences(extent: Span) -> list[Span]:
    """The whole sentences that `extent` touches. A doc without boundaries is split here, and left as it is."""
    doc = extent.doc
    if not len(extent):
        return []
    if len(doc) > 1 and not doc.has_annotation("SENT_START"):
        if doc not in _limits:
            _limits[doc] = [*(doc[i].idx for i in sentence_starts(doc)), len(doc.text)]
        edges = _limits[doc]
        edges = edges[bisect_right(edges, extent.start_char) - 1 : bisect_left(edges, extent.end_char) + 1]
        limits = sorted({bisect_left(range(len(doc)), edge, key=lambda i: doc[i].idx) for edge in edges})
    else:
        first = next(i for i in range(extent.start, -1, -1) if not i or doc[i].is_sent_start)
        last = next((i for i in range(extent.end, len(doc)) if doc[i].is_sent_start), len(doc))
        limits = [first, *(i for i in range(first + 1, last) if doc[i].is_sent_start), last]
    return [doc[start:end] for start, end in pairwise(limits)]


def _key(sentence: Span, word_l2r: bool) -> str:
    return _fingerprint(sentence.doc) + (":word-l2r" if word_l2r else "")


def _fill(sentences: Iterable[Span], word_l2r: bool) -> None:
    """Store on each sentence, per piece, the offset in it of the piece's token and the piece's log probability."""
    todo = [s for s in sentences if _key(s, word_l2r) not in (s._.get(_SCORES) or {})]
    if todo:
        scorer = _scorer(todo[0].doc)
        aligned = scorer.windower.align(todo)
        all_scores = scorer.piece_scores([pieces for pieces, _ in aligned], word_l2r)
        for sentence, (_, owners), scores in zip(todo, aligned, all_scores, strict=True):
            offsets = (sentence.doc[tokens[0]].idx - sentence.start_char for tokens in owners)
            stored = [(offset, score) for offset, score in zip(offsets, scores, strict=True) if score is not None]
            sentence._.set(_SCORES, {**(sentence._.get(_SCORES) or {}), _key(sentence, word_l2r): stored})


def compute(docs: Sequence[Doc]) -> None:
    """Score all sentences of one model's docs now, so that the docs can be stored and read without the model."""
    _fill([sentence for doc in docs for sentence in _sentences(doc[:])], word_l2r=False)


def _piece_scores(within: Doc | Span, word_l2r: bool) -> list[float]:
    extent = within[:]
    _fingerprint(extent.doc)
    sentences = _sentences(extent)
    _fill(sentences, word_l2r)
    return [
        score
        for sentence in sentences
        for offset, score in sentence._.get(_SCORES)[_key(sentence, word_l2r)]
        if extent.start_char <= sentence.start_char + offset < extent.end_char
    ]


def pseudo_log_likelihood(within: Doc | Span, word_l2r: bool = False) -> float | None:
    scores = _piece_scores(within, word_l2r)
    return math.fsum(scores) if scores else None


def pseudo_perplexity(within: Doc | Span, word_l2r: bool = False) -> float | None:
    scores = _piece_scores(within, word_l2r)
    return math.exp(-math.fsum(scores) / len(scores)) if scores else None


def surprisal(token: Token, word_l2r: bool = False) -> float | None:
    """In nats. A piece that spells several tokens counts for the first, and leaves the others 0."""
    score = pseudo_log_likelihood(token.doc[token.i : token.i + 1], word_l2r)
    if score is None:
        return None if token.text == MASK or not plain(token.text).strip() else 0.0
    return -score


def _masked_sentences(doc: Doc) -> list[str]:
    return [" ".join(plain(s.text).split()) for s in _sentences(doc[:]) if MASK in s.text]


def _first_masked(doc: Doc) -> str:
    if not (sentences := _masked_sentences(doc)):
        raise DomainLMError(f"The text has no {MASK} to fill.")
    return sentences[0]


def mask_candidates(doc: Doc, k: int = 5) -> list[list[Candidate]]:
    """For each mask, the `k` likeliest entries of the vocabulary."""
    scorer = _scorer(doc)
    return [scorer.top_words(text, k, mask) for text in _masked_sentences(doc) for mask in range(text.count(MASK))]


def mask_rank(doc: Doc, word: str) -> int:
    """The word's rank at the first mask, from 1, over the whole vocabulary."""
    return _scorer(doc).word_rank(_first_masked(doc), word)


def rank_words(doc: Doc, words: Iterable[str]) -> list[Candidate]:
    """The words with their probabilities at the first mask, best first."""
    listed = [words] if isinstance(words, str) else list(words)
    scores = _scorer(doc).word_scores(_first_masked(doc), listed)
    ranked = sorted(zip(listed, scores, strict=True), key=lambda pair: -pair[1])
    return [Candidate(word, math.exp(score)) for word, score in ranked]


offer(_FINGERPRINT, Doc, default=None)
offer(_SCORES, Span, default=None)
for _suffix, _word_l2r in (("", False), ("_word_l2r", True)):
    offer(f"pseudo_log_likelihood{_suffix}", Doc, Span, getter=partial(pseudo_log_likelihood, word_l2r=_word_l2r))
    offer(f"pseudo_perplexity{_suffix}", Doc, Span, getter=partial(pseudo_perplexity, word_l2r=_word_l2r))
    offer(f"surprisal{_suffix}", Token, getter=partial(surprisal, word_l2r=_word_l2r))
offer("mask_candidates", Doc, method=mask_candidates)
offer("mask_rank", Doc, method=mask_rank)
offer("rank_words", Doc, method=rank_words)

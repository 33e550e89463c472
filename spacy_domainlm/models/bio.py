"""Spans as BIO tags: the loss, which allows for unknown tags, and decoding, which gives only valid spans.

Tag 0 is O; label `n` has B at `2n + 1` and I at `2n + 2`.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp, softmax

UNKNOWN = -1
IMPOSSIBLE = -1e9


def encode(length: int, spans: Iterable[tuple[int, int, int]]) -> NDArray:
    """Tags for (start, end, label) spans. A span whose label is UNKNOWN makes its tokens unknown."""
    tags = numpy.zeros(length, dtype="i")
    for start, end, label in spans:
        tags[start:end] = UNKNOWN if label == UNKNOWN else 2 * label + 2
        if label != UNKNOWN:
            tags[start] -= 1
    return tags


def cross_entropy(
    scores: NDArray, truths: NDArray, unmarked: NDArray | None = None, lengths: Sequence[int] | None = None
) -> tuple[float, NDArray]:
    """The summed loss and its gradient, over the rows whose truth is known.

    `unmarked` says for each row and label that its corpus does not mark that label. An O there may be any of those.
    With the `lengths` of the sequences, it is the loss of each whole sequence among all valid ones, as in a CRF.
    """
    right = (truths[:, None] == numpy.arange(scores.shape[1])) | (truths == UNKNOWN)[:, None]
    if unmarked is not None:
        right[:, 1:] |= unmarked.repeat(2, axis=1) & (truths == 0)[:, None]
    if lengths is not None:
        weights = numpy.exp(log_softmax(scores.astype("d"), axis=1)) + 1e-30
        both = numpy.concatenate([weights, numpy.where(right, weights, 1e-100)])
        totals, shares = _marginals(both, [*lengths, *lengths])
        loss = totals[: len(lengths)].sum() - totals[len(lengths) :].sum()
        return float(loss), shares[: len(scores)] - shares[len(scores) :]
    log_probs = log_softmax(scores, axis=1)
    allowed = numpy.where(right, log_probs, -numpy.inf)
    total = logsumexp(allowed, axis=1, keepdims=True)
    gradient = (numpy.exp(log_probs) - numpy.exp(allowed - total)) * (truths != UNKNOWN)[:, None]
    return float(-total[truths != UNKNOWN].sum()), gradient


def chances(scores: NDArray, lengths: Sequence[int]) -> NDArray:
    """For each row, the chance of each tag among all valid taggings of its sequence."""
    return _marginals(numpy.exp(log_softmax(scores.astype("d"), axis=1)) + 1e-30, lengths)[1]


def doubts(scores: NDArray, lengths: Sequence[int]) -> NDArray:
    """For each row, the chance that its likeliest tag is wrong."""
    return 1 - chances(scores, lengths).max(1)


def label_share(scores: NDArray, label: int) -> float:
    """Given that these rows are a span, the chance of this label at the row where that is least."""
    shares = softmax(scores[:, 1:].astype("d"), axis=1)
    return float(shares[:, 2 * label : 2 * label + 2].sum(1).min())


def _marginals(weights: NDArray, lengths: Sequence[int]) -> tuple[NDArray, NDArray]:
    """Each sequence's log of the summed weight of its valid taggings, and each tag's share of that at each token."""
    size = weights.shape[1]
    follows = numpy.ones((size, size))
    follows[:, 2::2] = (numpy.arange(size)[:, None] + 1) // 2 == numpy.arange(1, size // 2 + 1)
    real = numpy.arange(max(lengths)) < numpy.array(lengths)[:, None]
    steps = numpy.tile(numpy.eye(size)[0], (*real.shape, 1))  # padding is a sure O
    steps[real] = weights
    shares, totals = numpy.empty_like(steps), numpy.zeros(len(lengths))
    before, after = numpy.eye(size)[:1], numpy.ones((1, size))
    for t in range(real.shape[1]):
        before = (before @ follows) * steps[:, t]
        totals += numpy.log(sums := before.sum(1))
        shares[:, t] = before = before / sums[:, None]
    for t in reversed(range(real.shape[1])):
        shares[:, t] *= after
        after = (after * steps[:, t]) @ follows.T
        after /= after.sum(1, keepdims=True)
    return totals, shares[real] / shares[real].sum(1, keepdims=True)


def tags_of(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{place}-{label}" for label in labels for place in "BI")]


def decode(scores: NDArray, outside: Iterable[int] = ()) -> list[tuple[int, int, int]]:
    """The best (start, end, label) spans, by Viterbi. The tokens in `outside` belong to none."""
    return decode_all(scores, [len(scores)], outside)[0]


def decode_all(
    scores: NDArray, lengths: Sequence[int], outside: Iterable[int] = ()
) -> list[list[tuple[int, int, int]]]:
    """The same for sequences that are laid end to end. `outside` counts through them all, and a span within its own."""
    scores = scores.copy()
    scores[list(outside), 1:] = IMPOSSIBLE
    tags, found = _best_valid_tags(scores, numpy.array(lengths)).tolist(), []
    for first, after in pairwise(accumulate(lengths, initial=0)):
        spans: list[tuple[int, int, int]] = []
        for i, tag in enumerate(tags[first:after]):
            if tag:
                spans.append((i if tag % 2 else spans.pop()[0], i + 1, (tag - 1) // 2))
        found.append(spans)
    return found


def _best_valid_tags(scores: NDArray, lengths: NDArray) -> NDArray:
    """All sequences take each step together. The longest come first, so those that have not ended are a slice."""
    order = numpy.argsort(-lengths)
    starts = (lengths.cumsum() - lengths)[order]
    going = numpy.searchsorted(-lengths[order], -numpy.arange(lengths.max()))
    best = numpy.full((len(lengths), scores.shape[1]), IMPOSSIBLE)
    best[:, 0] = 0.0
    insides, came_from = numpy.arange(2, scores.shape[1], 2), numpy.empty(scores.shape, dtype="i")
    for step, count in enumerate(going):
        rows, own = starts[:count] + step, best[:count]
        begun, inside = own[:, 1::2], own[:, 2::2]
        came_from[rows] = own.argmax(1)[:, None]
        came_from[rows, 2::2] = insides - (begun >= inside)
        own[:] = numpy.take_along_axis(own, came_from[rows], 1) + scores[rows]
    tags, last = numpy.empty(len(scores), dtype="i"), best.argmax(1)
    for step, count in reversed(list(enumerate(going))):
        tags[starts[:count] + step] = last[:count]
        last[:count] = came_from[starts[:count] + step, last[:count]]
    return tags

"""Spans as BIO tags: the loss, which allows for unknown tags, and decoding, which gives only valid spans.

Tag 0 is O; label `n` has B at `2n + 1` and I at `2n + 2`.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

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
    scores = scores.copy()
    scores[list(outside), 1:] = IMPOSSIBLE
    tags = scores.argmax(1).tolist()
    if any(tag and not tag % 2 and tag - before not in (0, 1) for before, tag in pairwise([0, *tags])):
        tags = _best_valid_tags(scores)  # as a rule, each token's own best tag is valid already
    spans: list[tuple[int, int, int]] = []
    for i, tag in enumerate(tags):
        if tag:
            spans.append((i if tag % 2 else spans.pop()[0], i + 1, (tag - 1) // 2))
    return spans


def _best_valid_tags(scores: NDArray) -> list[int]:
    insides = numpy.arange(2, scores.shape[1], 2)
    best = numpy.full(scores.shape[1], IMPOSSIBLE)
    best[0] = 0.0
    came_from = numpy.empty(scores.shape, dtype="i")
    for i, row in enumerate(scores):
        came_from[i] = best.argmax()
        came_from[i, insides] = insides - (best[insides - 1] >= best[insides])
        best = best[came_from[i]] + row
    tags = [int(best.argmax())]
    for earlier in came_from[:0:-1]:
        tags.append(int(earlier[tags[-1]]))
    return tags[::-1]

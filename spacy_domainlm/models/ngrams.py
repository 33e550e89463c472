"""A sentence classifier that adds a linear model over character n-grams to the one over the encoder's vectors."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn

from .networks import Classifier
from .sentences import plain

_BUCKETS = 2**16
_GAIN = 40  # a weight is seldom updated, so it has to move this much faster than the network's
_LONGEST_WORD = 40


@lru_cache(maxsize=50_000)
def _buckets(token: str) -> tuple[int, ...]:
    """The hashes of each word, and of its runs of three to five characters. No word itself is stored."""
    words = (f"<{word}>" for word in re.findall(r"\w+", plain(token).lower()))
    grams = {gram for w in words for gram in (w, *(w[i : i + n] for n in (3, 4, 5) for i in range(len(w) - n + 1)))}
    return tuple(zlib.crc32(gram.encode()) % _BUCKETS for gram in grams)


class NgramClassifier(nn.Module):
    def __init__(self, n_inputs: int, n_outputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.network = Classifier(n_inputs, n_outputs, width, depth, dropout)
        self.ngrams = nn.EmbeddingBag.from_pretrained(torch.zeros(_BUCKETS, n_outputs), freeze=False, mode="sum")

    def forward(self, vectors: Tensor, sentences: Sequence[Sequence[int]], tokens: Sequence[str]) -> tuple[Tensor, ...]:
        bags = [sorted({b for row in rows for b in _buckets(tokens[row][:_LONGEST_WORD])}) for rows in sentences]
        buckets = torch.tensor([bucket for bag in bags for bucket in bag], dtype=torch.long, device=vectors.device)
        sizes = torch.tensor([len(bag) for bag in bags], device=vectors.device)
        linear = self.ngrams(buckets, sizes.cumsum(0) - sizes) * sizes.clamp(min=1).rsqrt()[:, None]
        return (self.network(vectors, sentences)[0] + _GAIN * linear,)

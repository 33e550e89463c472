"""Networks that read the spelling of the words beside the encoder's vectors. They keep hashes, and no word."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy
import torch
from torch import Tensor, nn

from ..text.spelling import plain
from .networks import Classifier, Tagger, gather

_BUCKETS = 2**16
_GAIN = 40  # a weight is seldom updated, so it has to move this much faster than the network's
_LONGEST_WORD = 40
_NAME_BUCKETS, _NAME_GAIN = 2**12, 20
_WORD_BUCKETS, _WORD_WIDTH, _WORD_DROPOUT = 2**14, 32, 0.3


@lru_cache(maxsize=50_000)
def _buckets(token: str) -> tuple[int, ...]:
    """The hashes of each word, and of its runs of three to five characters."""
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
        sums, sizes = _summed(self.ngrams, bags)
        linear = sums * sizes.clamp(min=1).rsqrt()[:, None]
        return (self.network(vectors, sentences)[0] + _GAIN * linear,)


@lru_cache(maxsize=50_000)
def _word_buckets(token: str) -> tuple[int, ...]:
    """The hashes of the word, its first three and five characters, its last three, and its shape."""
    written = re.sub(r"\d", "0", plain(token))
    word = f"<{written.lower()}>"
    shape = re.sub(r"(.)\1+", r"\1\1", "".join("X" if c.isupper() else "x" if c.isalpha() else c for c in written))
    parts = (word, word[:4], word[:6], word[-4:], f"#{shape}")
    return tuple(zlib.crc32(part.encode()) % _WORD_BUCKETS for part in parts)


class WordTagger(Tagger):
    def __init__(self, n_inputs: int, n_outputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__(n_inputs, n_outputs, width, depth, dropout)
        self.words = nn.EmbeddingBag.from_pretrained(torch.zeros(_WORD_BUCKETS, _WORD_WIDTH), freeze=False, mode="sum")
        self.widen = nn.Linear(_WORD_WIDTH, width)

    def forward(
        self, vectors: Tensor, sentences: Sequence[Sequence[int]], tokens: Sequence[str] = ()
    ) -> tuple[Tensor, ...]:
        return (self.output(self.context(self.read(vectors, sentences, tokens), list(map(len, sentences)))),)

    def read(self, vectors: Tensor, sentences: Sequence[Sequence[int]], tokens: Sequence[str]) -> Tensor:
        rows = [row for sentence in sentences for row in sentence]
        buckets = numpy.array([_word_buckets(tokens[row][:_LONGEST_WORD]) for row in rows], dtype="int64")
        words = self.words(torch.from_numpy(buckets).to(vectors.device))
        if self.training:  # whole words, so that it learns to do without those that it has never seen
            words = words * (torch.rand(len(rows), 1, device=vectors.device) > _WORD_DROPOUT) / (1 - _WORD_DROPOUT)
        return self.reader(gather(vectors, sentences)[0]) + self.widen(words)


class ContextTagger(nn.Module):
    """Scores for each token from the cues around it, and from names of what its sentence stands under."""

    def __init__(self, n_inputs: int, n_outputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.tagger = WordTagger(n_inputs, n_outputs, width, depth, dropout)
        self.cues = nn.Linear(width, width // 2)
        self.reach = nn.Parameter(torch.linspace(-4, 0, width // 2))
        self.scope = nn.Linear(width, width)
        self.names = nn.EmbeddingBag.from_pretrained(torch.zeros(_NAME_BUCKETS, n_outputs), freeze=False, mode="sum")

    def forward(
        self, vectors: Tensor, sentences: Sequence[Sequence[int]], names: Sequence[Sequence[str]], tokens: Sequence[str]
    ) -> tuple[Tensor, ...]:
        lengths = list(map(len, sentences))
        states = self.tagger.read(vectors, sentences, tokens)
        states = states + self.scope(self._strongest_cues(states, lengths))
        bags = [sorted({zlib.crc32(name.encode()) % _NAME_BUCKETS for name in own}) for own in names]
        shifts = _summed(self.names, bags)[0].repeat_interleave(torch.tensor(lengths, device=vectors.device), 0)
        return (self.tagger.output(self.tagger.context(states, lengths)) + _NAME_GAIN * shifts,)

    def _strongest_cues(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """For each token, each cue's strongest showing before it and after it, fading with distance."""
        found, fadings = [], torch.arange(max(lengths), device=states.device)[:, None] * self.reach.exp() / 2
        for cues in self.cues(states).split(list(lengths)):
            fading = fadings[: len(cues)]
            before = (cues + fading).cummax(0).values - fading
            after = (cues - fading).flip(0).cummax(0).values.flip(0) + fading
            found.append(torch.cat([before, after], 1))
        return torch.cat(found).relu()


def _summed(table: nn.EmbeddingBag, bags: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """The sum of each bag's rows, and its size."""
    buckets = torch.tensor([bucket for bag in bags for bucket in bag], dtype=torch.long, device=table.weight.device)
    sizes = torch.tensor([len(bag) for bag in bags], device=buckets.device)
    return table(buckets, sizes.cumsum(0) - sizes), sizes

"""Masked scoring: pseudo-log-likelihood and mask filling, for any Hugging Face masked language model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..errors import DomainLMError
from ..text.spelling import MASK
from .checkpoints import load_masked_lm, load_tokenizer
from .fast.masked_head import head_of as head_of
from .fast.masked_head import masked_logits
from .fast.onednn import fast_products
from .windows import Pieces, Windower, batches_by_length


class Candidate(NamedTuple):
    """A word for a mask, and the model's probability of it there."""

    word: str
    probability: float


@dataclass
class Query:
    """Asks for the distribution at `position` of a wrapped window, with `hidden` pieces masked from there on."""

    window: Sequence[int]
    position: int
    hidden: int = 1


class MaskedScorer:
    """A masked language model with its tokenizer. All scores are natural logarithms."""

    def __init__(self, model: Any, tokenizer: Any, batch_pieces: int = 2048) -> None:
        if tokenizer.mask_token_id is None or tokenizer.mask_token_id >= model.config.vocab_size:
            raise DomainLMError("The model's vocabulary has no mask token, so it cannot score or fill in text.")
        self.model = model
        self.tokenizer = tokenizer
        self.batch_pieces = batch_pieces
        self.windower = Windower(tokenizer, model.base_model)
        self.mask_id: int = tokenizer.mask_token_id

    @classmethod
    def load(cls, name: str | Path, device: str | torch.device = "cpu") -> "MaskedScorer":
        return cls(load_masked_lm(name).to(device), load_tokenizer(name))

    def log_probs(self, windows: Sequence[Sequence[int]], rows: Sequence[int], columns: Sequence[int]) -> Tensor:
        """Distributions at some positions of one batch of wrapped windows."""
        self.model.eval()  # a shared encoder may have been left in training mode
        starts = list(accumulate(map(len, windows), initial=0))
        wanted = [starts[row] + column for row, column in zip(rows, columns, strict=True)]
        with torch.no_grad(), fast_products():
            indices = torch.tensor(wanted, device=self.model.base_model.device, dtype=torch.long)
            return masked_logits(self.model, windows, indices).log_softmax(-1).cpu()

    def _answer(self, queries: Sequence[Query]) -> Iterator[tuple[int, Tensor]]:
        """Each query's index and distribution. The masked copies exist for one batch at a time."""
        for batch in batches_by_length([len(query.window) for query in queries], self.batch_pieces):
            windows = []
            for query in (queries[i] for i in batch):
                windows.append(list(query.window))
                windows[-1][query.position : query.position + query.hidden] = [self.mask_id] * query.hidden
            columns = [queries[i].position for i in batch]
            yield from zip(batch, self.log_probs(windows, range(len(batch)), columns), strict=True)

    def _truths(self, queries: Sequence[Query]) -> list[float]:
        scores = [0.0] * len(queries)
        for i, distribution in self._answer(queries):
            scores[i] = float(distribution[queries[i].window[queries[i].position]])
        return scores

    def piece_scores(self, texts: Sequence[Pieces], word_l2r: bool = False) -> list[list[float | None]]:
        """Each piece's log probability when it is masked; with `word_l2r`, so is the rest of its word.

        A mask in the text has no true piece, and so no score.
        """
        queries = []
        for pieces in texts:
            for stretch in self.windower.windows(pieces):
                window, words = self.windower.wrap(pieces.ids[stretch]), pieces.words[stretch]
                for i, piece in enumerate(pieces.ids[stretch]):
                    if piece != self.mask_id:
                        hidden = words[i:].count(words[i]) if word_l2r else 1
                        queries.append(Query(window, len(self.windower.prefix) + i, hidden))
        scores = iter(self._truths(queries))
        return [[None if piece == self.mask_id else next(scores) for piece in pieces.ids] for pieces in texts]

    def mask_distribution(self, text: str, mask: int = 0) -> Tensor:
        """Log probabilities over the vocabulary for one of the text's masks."""
        (pieces,) = self.windower.split([self.windower.with_model_mask(text)])
        position = [i for i, piece in enumerate(pieces.ids) if piece == self.mask_id][mask]
        ((_, distribution),) = self._answer([self._around(pieces.ids, position, 1)])
        return distribution

    def top_words(self, text: str, k: int, mask: int = 0) -> list[Candidate]:
        """The `k` likeliest pieces for one of the text's masks."""
        if k < 1:
            raise DomainLMError(f"k is {k}; it must be 1 or more.")
        distribution = self.mask_distribution(text, mask)[: len(self.tokenizer)]
        best = distribution.topk(min(k, len(distribution)))
        return [
            Candidate(self.tokenizer.decode([piece]).strip(), math.exp(score))
            for score, piece in zip(best.values.tolist(), best.indices.tolist(), strict=True)
        ]

    def word_scores(self, text: str, words: Sequence[str]) -> list[float]:
        """Each word's log probability at the text's first mask: its pieces are filled in from left to right."""
        chains = [self._chain(text, word) for word in words]
        scores = iter(self._truths([query for chain in chains for query in chain]))
        return [sum(next(scores) for _ in chain) for chain in chains]

    def word_rank(self, text: str, word: str) -> int:
        """One more than the number of vocabulary entries that are likelier than `word` at the first mask."""
        chain = self._chain(text, word)
        distribution = self.mask_distribution(text)
        first = chain[0].window[chain[0].position]
        score = distribution[first] if len(chain) == 1 else sum(self._truths(chain))
        return int((distribution > score).sum()) + 1

    def _chain(self, text: str, word: str) -> list[Query]:
        word = " ".join(word.split())
        if not word or MASK in word:
            raise DomainLMError("A word to rank is empty, or is itself a mask.")
        before = text.partition(MASK)[0]
        # The word is split as it stands in the text, but apart from what follows, which could merge with it.
        filled, masked = self.windower.split([before + word, self.windower.with_model_mask(text)])
        own = [piece for piece, (_, end) in zip(filled.ids, filled.offsets, strict=True) if end > len(before)]
        if not 0 < len(own) <= self.windower.capacity:
            raise DomainLMError(f"A word to rank has {len(own)} pieces; it needs 1 to {self.windower.capacity}.")
        head, tail = filled.ids[: -len(own)], masked.ids[masked.ids.index(self.mask_id) + 1 :]
        query = self._around([*head, *own, *tail], len(head), len(own))
        return [Query(query.window, query.position + i, len(own) - i) for i in range(len(own))]

    def _around(self, ids: list[int], position: int, length: int) -> Query:
        """A query on the window that is centred on `length` pieces at `position`."""
        capacity = self.windower.capacity
        start = max(0, min(position - (capacity - length) // 2, len(ids) - capacity))
        return Query(self.windower.wrap(ids[start : start + capacity]), len(self.windower.prefix) + position - start)

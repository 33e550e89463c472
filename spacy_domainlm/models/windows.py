"""Turn sentences into windows of word pieces that fit the model, and windows into batches."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from numpy.typing import NDArray
from spacy.tokens import Doc, Span, Token

from ..text.spelling import MASK, plain


@dataclass
class Pieces:
    """A text's word pieces, without special ones. The lists run in parallel."""

    ids: list[int]
    words: list[int]  # the tokenizer's own word number
    offsets: list[tuple[int, int]]


def visibility(doc: Doc) -> list[bool]:
    """For each token, whether models see it: all do but white space and invisible characters."""
    words = doc.to_array("ORTH").tolist()
    seen = {word: bool(plain(doc.vocab.strings[word]).strip()) for word in set(words)}
    return [seen[word] for word in words]


def words_of(doc: Doc) -> list[str]:
    """Each token's text, several times sooner than through the tokens."""
    return list(map(doc.vocab.strings.__getitem__, doc.to_array("ORTH").tolist()))


def visible_tokens(sentence: Span) -> list[Token]:
    return [token for token in sentence if plain(token.text).strip()]


def token_bounds(doc: Doc) -> NDArray:
    """A row for each token, with its start and end offset."""
    return doc.to_array(["IDX", "LENGTH"]).cumsum(1).astype("i")


class Windower:
    """A tokenizer, with the model's limit on the length of its input."""

    def __init__(self, tokenizer: Any, encoder: Any, max_length: int | None = None) -> None:
        self.tokenizer = tokenizer
        sample = tokenizer("a", return_special_tokens_mask=True)
        special = sample["special_tokens_mask"]
        self.prefix: list[int] = sample["input_ids"][: special.index(0)]
        self.suffix: list[int] = sample["input_ids"][len(special) - special[::-1].index(0) :]
        longest = _longest_input(tokenizer, encoder)
        self.max_length = min(max_length or longest, longest)
        self.capacity = self.max_length - len(self.prefix) - len(self.suffix)

    def split(self, texts: Sequence[str]) -> list[Pieces]:
        """Each text's pieces. None is dropped, however long the text."""
        if not texts:
            return []
        encoded = self.tokenizer(list(texts), add_special_tokens=False, truncation=False, verbose=False)
        return [Pieces(e.ids, e.word_ids, e.offsets) for e in encoded.encodings]

    def with_model_mask(self, text: str) -> str:
        return text.replace(MASK, self.tokenizer.mask_token or MASK)

    def align(
        self, sentences: Sequence[Span], respelled: Mapping[int, str] | None = None
    ) -> list[tuple[Pieces, list[list[int]]]]:
        """Each sentence's pieces, and for each piece the indices in the doc of the tokens that it spells.

        Every run of white space is read as one space, so that hard-wrapped text gives the same pieces.
        `respelled` has the tokens to read otherwise, by their index.
        """
        layouts = [self._lay_out(sentence, respelled or {}) for sentence in sentences]
        aligned = []
        for pieces, (_, indices, starts, ends) in zip(self.split([text for text, *_ in layouts]), layouts, strict=True):
            owners = []
            for start, end in pieces.offsets:
                first = min(bisect_right(ends, start), len(indices) - 1)
                owners.append(indices[first : max(bisect_left(starts, end), first + 1)])
            aligned.append((pieces, owners))
        return aligned

    def _lay_out(self, sentence: Span, respelled: Mapping[int, str]) -> tuple[str, list[int], list[int], list[int]]:
        parts: list[str] = []
        indices, starts, ends = [], [], []
        length, spaced = 0, False
        for index, token in enumerate(sentence, sentence.start):
            word = respelled.get(index) or token.text
            if not (word.isascii() and word.isalnum()):
                word = " ".join(plain(word).split())
            if word:
                gap = " " if spaced and parts else ""
                parts.append(gap + word)
                indices.append(index)
                starts.append(length + len(gap))
                length += len(parts[-1])
                ends.append(length)
                spaced = False
            spaced = spaced or bool(token.whitespace_) or token.is_space
        text = "".join(parts)
        if MASK in text:  # the model's own mask has another length, and a tokenizer may have split ours
            growth = len(self.with_model_mask(MASK)) - len(MASK)
            masks = [match.end() for match in re.finditer(re.escape(MASK), text)]
            starts, ends = ([edge + growth * bisect_right(masks, edge) for edge in own] for own in (starts, ends))
        return self.with_model_mask(text), indices, starts, ends

    def windows(self, pieces: Pieces) -> list[slice]:
        """Cut the pieces into stretches of even length that fit, between words where there are any."""
        cuts, total = [0], len(pieces.ids)
        while (left := total - cuts[-1]) > self.capacity:
            end = cuts[-1] + math.ceil(left / math.ceil(left / self.capacity))
            between_words = (i for i in range(end, (cuts[-1] + end) // 2, -1) if pieces.words[i] != pieces.words[i - 1])
            cuts.append(next(between_words, end))
        return [slice(start, end) for start, end in pairwise([*cuts, total]) if end > start]

    def wrap(self, ids: Sequence[int]) -> list[int]:
        return [*self.prefix, *ids, *self.suffix]

    def first_windows(self, texts: Sequence[str]) -> list[list[int]]:
        """The start of each text, wrapped."""
        return [self.wrap(pieces.ids[: self.capacity]) for pieces in self.split(texts)]

    def pad(self, rows: Sequence[Sequence[int]], device: torch.device) -> dict[str, torch.Tensor]:
        return pad(rows, self.tokenizer.pad_token_id, device)


def pad(rows: Sequence[Sequence[int]], filler: int | None, device: torch.device) -> dict[str, torch.Tensor]:
    """A model's keyword arguments for a batch of wrapped windows."""
    width = max(map(len, rows))
    ids = torch.tensor([[*row, *[filler or 0] * (width - len(row))] for row in rows], device=device)
    lengths = torch.tensor([len(row) for row in rows], device=device)
    return {"input_ids": ids, "attention_mask": (torch.arange(width, device=device) < lengths[:, None]).long()}


def batches_by_length(lengths: Sequence[int], budget: int, waste: float = 0.1) -> Iterator[list[int]]:
    """Group indices so that a padded batch holds at most `budget` items, or else one sequence.

    Once a batch is a quarter full, it also ends where padding would pass the share `waste`.
    """
    batch: list[int] = []
    used = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = lengths[index] * (len(batch) + 1)
        if batch and (padded > budget or (used >= budget / 4 and used + lengths[index] < (1 - waste) * padded)):
            yield batch
            batch, used = [], 0
        batch.append(index)
        used += lengths[index]
    if batch:
        yield batch


def _longest_input(tokenizer: Any, encoder: Any) -> int:
    positions = getattr(encoder.config, "max_position_embeddings", 512)
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    if getattr(table, "padding_idx", None) is not None:  # RoBERTa counts positions from after its padding index
        positions -= table.padding_idx + 1  # type: ignore[union-attr]
    return min(positions, tokenizer.model_max_length)

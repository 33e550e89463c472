"""Packing sentences into blocks, and RoBERTa's dynamic masking, for training and for measuring loss."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy
import torch
from tqdm import tqdm

from .masked_scoring import MaskedScorer
from .windows import Windower, batches_by_length

IGNORED = -100


@dataclass
class Block:
    """Pieces that the model reads together, without the special ones around them."""

    ids: list[int]
    starts_word: list[bool]


def pack(sentences: Sequence[str], windower: Windower, together: bool = True) -> Iterator[Block]:
    """Fill blocks with whole sentences of one text. Only a sentence that is longer than a block is cut."""
    block = Block([], [])
    openings = windower.split(sentences)
    sequels = windower.split([" " + sentence for sentence in sentences]) if together else openings
    for pieces, sequel in zip(openings, sequels, strict=True):
        if block.ids and together and len(block.ids) + len(sequel.ids) <= windower.capacity:
            block.ids += sequel.ids
            block.starts_word += _word_starts(sequel.words)
            continue
        for stretch in windower.windows(pieces):
            if block.ids:
                yield block
            block = Block(pieces.ids[stretch], _word_starts(pieces.words[stretch]))
    if block.ids:
        yield block


def _word_starts(words: list[int]) -> list[bool]:
    return [not i or word != words[i - 1] for i, word in enumerate(words)]


class Masker:
    """Picks a share of a block's pieces, and at least one: 80% become the mask, 10% another piece, 10% stay."""

    def __init__(self, windower: Windower, rate: float = 0.15, whole_words: bool = False) -> None:
        self.windower = windower
        self.rate = rate
        self.whole_words = whole_words
        tokenizer = windower.tokenizer
        self.ordinary = numpy.setdiff1d(numpy.arange(len(tokenizer)), tokenizer.all_special_ids)

    def __call__(self, block: Block, seed: Sequence[int]) -> tuple[list[int], list[int]]:
        """The wrapped input, and beside it the true piece wherever one is to be predicted."""
        random = numpy.random.default_rng(seed)
        ids = numpy.array(block.ids)
        units = numpy.cumsum(block.starts_word) - 1 if self.whole_words else numpy.arange(len(ids))
        draws, fates = random.random((2, units[-1] + 1))
        picked = ((draws < self.rate) | (draws == draws.min()))[units]
        replacements = numpy.where(
            fates[units] < 0.8, self.windower.tokenizer.mask_token_id, random.choice(self.ordinary, len(ids))
        )
        inputs = numpy.where(picked & (fates[units] < 0.9), replacements, ids)
        before, after = ([IGNORED] * len(special) for special in (self.windower.prefix, self.windower.suffix))
        return self.windower.wrap(inputs.tolist()), [*before, *numpy.where(picked, ids, IGNORED).tolist(), *after]


def masked_losses(scorer: MaskedScorer, blocks: Iterable[Block], seed: int = 0) -> numpy.ndarray:
    """For each block: its summed loss, its right guesses and its masked pieces.

    The masks depend on the seed and the blocks alone, so models with one vocabulary are scored under the same masks.
    """
    masker = Masker(scorer.windower)
    guesses = guess(scorer, [masker(block, (seed, number)) for number, block in enumerate(blocks)])
    return numpy.array([[*rows.sum(0), len(rows)] for rows in guesses]).reshape(-1, 3)


def guess(scorer: MaskedScorer, masked: Sequence[tuple[list[int], list[int]]]) -> list[numpy.ndarray]:
    """For each input and its labels, a row for each piece to predict: the loss, and whether the guess is right."""
    results = [numpy.zeros((0, 2))] * len(masked)
    batches = list(batches_by_length([len(inputs) for inputs, _ in masked], scorer.batch_pieces))
    for batch in tqdm(batches, "Measuring loss", delay=10, mininterval=2, leave=False):
        asked = [
            (row, column, truth)
            for row, i in enumerate(batch)
            for column, truth in enumerate(masked[i][1])
            if truth != IGNORED
        ]
        rows, columns, truths = zip(*asked, strict=True)
        log_probs = scorer.log_probs([masked[i][0] for i in batch], rows, columns)
        wanted = torch.tensor(truths)
        found = numpy.column_stack([-log_probs.gather(1, wanted[:, None]).double(), log_probs.argmax(1) == wanted])
        for row, i in enumerate(batch):
            results[i] = found[numpy.equal(rows, row)]
    return results

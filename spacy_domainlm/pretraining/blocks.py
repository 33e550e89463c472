"""Training data: blocks of pieces in an Arrow file on disk, shuffled and masked as they are read."""

import random
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import datasets
import srsly
import torch
from datasets.arrow_writer import ArrowWriter
from tqdm import tqdm

from ..files import replacing
from ..formats.documents import read_documents
from ..models.random_masks import IGNORED, Block, Masker, pack
from ..models.windows import Windower

_FEATURES = datasets.Features(
    {"ids": datasets.Sequence(datasets.Value("int32")), "starts_word": datasets.Sequence(datasets.Value("bool"))}
)


def read_sentences(path: Path) -> Iterator[list[str]]:
    """The sentences of each text in one side of a corpus."""
    for document in read_documents([path], encoding="utf-8"):
        yield [line for line in document.text.split("\n") if line]


def read_whole_documents(path: Path) -> Iterator[str]:
    """The text of each document in one side of a corpus, with its sections joined again. The mix is one document."""
    records: Any = srsly.read_jsonl(path)
    for _, sections in groupby(records, lambda record: record.get("document", record.get("id", record["text"]))):
        yield " ".join(word for section in sections for word in section["text"].split())


def tells_documents(path: Path) -> bool:
    """A corpus of version 0.1.0 does not say which texts are sections of one document."""
    return all("document" in record for record in islice(srsly.read_jsonl(path), 1))


def load_blocks(text: Path, cache: Path, windower: Windower, together: bool) -> datasets.Dataset:
    """The text's blocks, memory-mapped from `cache`, which is written first if it is not there."""
    if not cache.exists():
        with replacing(cache) as new, ArrowWriter(features=_FEATURES, path=str(new), writer_batch_size=500) as writer:
            for sentences in tqdm(read_sentences(text), "Tokenizing", unit=" texts", delay=2, mininterval=2):
                for block in pack(sentences, windower, together):
                    writer.write(vars(block))
            writer.finalize()
    return datasets.Dataset.from_file(str(cache))


class MaskedBlocks(torch.utils.data.Dataset):
    """A run's examples, in the order of training, over as many epochs as it takes.

    Each depends only on the seed and its position. So a resumed run, and a run on any number of processes, sees
    the same batches, and a block gets new masks in each epoch.
    """

    def __init__(self, blocks: datasets.Dataset, masker: Masker, seed: int, positions: range) -> None:
        self.blocks = blocks
        self.masker = masker
        self.seed = seed
        self.positions = positions

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: int) -> tuple[list[int], list[int]]:
        position = self.positions[index]
        epoch, turn = divmod(position, len(self.blocks))
        block = self.blocks[shuffled(turn, len(self.blocks), f"{self.seed} {epoch}")]
        return self.masker(Block(**block), (self.seed, position))

    def collate(self, examples: list[tuple[list[int], list[int]]]) -> dict[str, Any]:
        batch = self.masker.windower.pad([inputs for inputs, _ in examples], torch.device("cpu"))
        width = batch["input_ids"].shape[1]
        return {**batch, "labels": torch.tensor([row + [IGNORED] * (width - len(row)) for _, row in examples])}


def shuffled(index: int, size: int, key: str) -> int:
    """Where a random permutation of `size` items sends `index`. A Feistel network needs no table in memory."""
    bits = (size.bit_length() + 1) // 2
    while True:
        left, right = divmod(index, 1 << bits)
        for turn in range(4):
            left, right = right, left ^ random.Random(f"{key} {turn} {right}").getrandbits(bits)
        if (index := (left << bits) | right) < size:
            return index

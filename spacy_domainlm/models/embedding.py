"""Sentence embeddings as the Dutch paper has them: the mean of the last layer over all pieces, special ones too."""

from collections.abc import Sequence
from pathlib import Path

import numpy
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from .checkpoints import load_encoder, load_tokenizer
from .fast.unpadded import last_layer_at
from .runtime import best_device
from .windows import Windower, batches_by_length


def embed(name: str | Path, texts: Sequence[str]) -> NDArray:
    """A row for each text. One that is too long for the model is read in several windows."""
    encoder = load_encoder(name).to(best_device())
    windower = Windower(load_tokenizer(name), encoder)
    split = windower.split([windower.with_model_mask(text) for text in texts])
    windows = [
        (number, windower.wrap(pieces.ids[stretch]))
        for number, pieces in enumerate(split)
        for stretch in windower.windows(pieces) or [slice(0)]
    ]
    sums, counts = numpy.zeros((len(texts), encoder.config.hidden_size)), numpy.zeros((len(texts), 1))
    batches = list(batches_by_length([len(window) for _, window in windows], 1024))
    for batch in tqdm(batches, "Embedding", delay=10, mininterval=2, leave=False):
        numbers, rows = zip(*(windows[i] for i in batch), strict=True)
        lengths = list(map(len, rows))
        with torch.no_grad():
            states = last_layer_at(encoder, rows, torch.arange(sum(lengths), device=encoder.device))
        numpy.add.at(sums, list(numbers), torch.stack([own.sum(0) for own in states.split(lengths)]).cpu().numpy())
        numpy.add.at(counts[:, 0], list(numbers), lengths)
    return sums / counts

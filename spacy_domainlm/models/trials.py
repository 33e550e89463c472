"""Try a model of an unusual architecture on a few pieces, so that one which cannot run is refused before any work."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..errors import DomainLMError
from .fast.int8 import has_bert_layout
from .fast.masked_head import masked_logits
from .fast.unpadded import last_layer_at, mean_of_top_layers
from .hub import first_line

_WINDOW = list(range(5, 21))


def try_out(trial: Callable[[Any], None], model: Any, name: str | Path, job: str) -> None:
    if has_bert_layout(model):
        return
    try:
        with torch.no_grad():
            trial(model)
    except Exception as error:
        kind, cause = model.config.model_type, first_line(error).rstrip(".")
        raise DomainLMError(f"The model '{name}' is of the type {kind}, which cannot {job} here ({cause}).") from error


def last_layer(encoder: Any) -> None:
    last_layer_at(encoder, [_WINDOW], torch.arange(len(_WINDOW)))


def top_layers(encoder: Any) -> None:
    if encoder.config.is_encoder_decoder:
        raise ValueError("it has a decoder")
    if mean_of_top_layers(encoder, [_WINDOW], 2).shape != (len(_WINDOW), encoder.config.hidden_size):
        raise ValueError("its layers do not give a vector for each piece")


def masked_head(model: Any) -> None:
    wanted = torch.tensor([9, 2])
    own = model(input_ids=torch.tensor([_WINDOW])).logits[0, wanted]
    if not torch.allclose(masked_logits(model, [_WINDOW], wanted), own, rtol=1e-3, atol=1e-2):
        raise ValueError("its head reads more than the last layer")


def new_vocabulary(model: Any) -> None:
    resized = copy.deepcopy(model)
    resized.resize_token_embeddings(model.config.vocab_size + 1, mean_resizing=False)
    masked_head(resized)

"""The weights of an encoder with BERT's layout, under Transformers' names but without its classes.

Importing those takes longer than all the rest of loading a pipeline, and `unpadded` needs none of them.
"""

from typing import Any

import torch
from torch import nn

from .int8 import gives_bert_layout


def can_be_bare(config: Any) -> bool:
    return gives_bert_layout(config) and config.hidden_act == "gelu"


class BareEncoder(nn.Module):
    """It has no `forward`, and its weights are still to be filled."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, width = config, config.hidden_size
        padding = None if config.model_type == "bert" else config.pad_token_id
        self.embeddings = _group(
            word_embeddings=_table(config.vocab_size, width),
            position_embeddings=_table(config.max_position_embeddings, width, padding),
            token_type_embeddings=_table(config.type_vocab_size, width),
            LayerNorm=nn.LayerNorm(width, config.layer_norm_eps),
            dropout=nn.Dropout(config.hidden_dropout_prob),
        )
        self.encoder = _group(layer=nn.ModuleList(_layer(config) for _ in range(config.num_hidden_layers)))
        self.pooler = _group(dense=_Linear(width, width))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, table: nn.Module) -> None:
        self.embeddings.word_embeddings = table


def _layer(config: Any) -> nn.Module:
    width, wide = config.hidden_size, config.intermediate_size

    def output(n_inputs: int) -> nn.Module:
        norm, dropout = nn.LayerNorm(width, config.layer_norm_eps), nn.Dropout(config.hidden_dropout_prob)
        return _group(dense=_Linear(n_inputs, width), LayerNorm=norm, dropout=dropout)

    attention = _group(
        **{name: _Linear(width, width) for name in ("query", "key", "value")},
        dropout=nn.Dropout(config.attention_probs_dropout_prob),
        num_attention_heads=config.num_attention_heads,
    )
    return _group(
        attention=_group(self=attention, output=output(width)),
        intermediate=_group(dense=_Linear(width, wide), intermediate_act_fn=nn.GELU()),
        output=output(wide),
    )


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Drawing random weights would take as long as reading the real ones."""


def _table(count: int, width: int, padding: int | None = None) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(count, width), freeze=False, padding_idx=padding)


def _group(**parts: Any) -> Any:
    module = nn.Module()
    for name, part in parts.items():
        setattr(module, name, part)
    return module

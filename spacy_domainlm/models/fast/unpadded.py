"""Run an encoder on windows laid end to end, so that no padding is multiplied.

Encoders with BERT's layout run their own modules on the packed pieces; any other gets ordinary batches.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ..windows import pad
from .int8 import has_bert_layout, is_int8

Rows = Sequence[Sequence[int]]
# In others, such as ConvBERT and FNet, the attention mask does not keep padding from the real pieces.
_BLIND_TO_PADDING = "albert deberta deberta-v2 distilbert electra eurobert longformer modernbert mpnet".split()


def mean_of_top_layers(encoder: Any, rows: Rows, count: int, and_last: bool = False) -> Tensor:
    """A vector for each piece of the wrapped windows, in their order. With `and_last`, the last layer's follows it."""
    if has_bert_layout(encoder):
        return _mean(_top_layers(encoder, rows, count), and_last)
    means = []
    for inputs in _batches(encoder, rows):
        real, states = inputs["attention_mask"].bool(), encoder(**inputs, output_hidden_states=True).hidden_states
        layers = [layer for layer in states[1:] if layer.shape[1] == real.shape[1]]  # Funnel's middle is shorter
        means.append(_mean((layer[real].float() for layer in layers[-count:]), and_last))
    return torch.cat(means)


def _mean(layers: Iterator[Tensor], and_last: bool) -> Tensor:
    total, count = torch.zeros(()), 0
    for layer in layers:
        total, count = total + layer, count + 1
    return torch.cat([total / count, layer], 1) if and_last else total / count


def last_layer_at(encoder: Any, rows: Rows, wanted: Tensor) -> Tensor:
    """The last layer's vectors of the `wanted` pieces, which are counted through all the windows."""
    if not has_bert_layout(encoder):
        states = [encoder(**inputs)[0][inputs["attention_mask"].bool()] for inputs in _batches(encoder, rows)]
        return torch.cat(states)[wanted]
    return next(_top_layers(encoder, rows, 1, wanted))


def _batches(encoder: Any, rows: Rows) -> Iterator[dict[str, Tensor]]:
    """Only windows of one length go together, unless padding is known to leave the encoder's result alone."""
    groups = [rows] if encoder.config.model_type in _BLIND_TO_PADDING else [list(run) for _, run in groupby(rows, len)]
    return (pad(group, encoder.config.pad_token_id, encoder.device) for group in groups)


def _positions(rows: Rows, padding_index: int | None) -> list[int]:
    """Each piece's position. RoBERTa counts from after its padding index, and does not count a padding piece."""
    if padding_index is None:
        return [position for row in rows for position in range(len(row))]
    positions = []
    for row in rows:
        position = padding_index
        for piece in row:
            position += piece != padding_index
            positions.append(padding_index if piece == padding_index else position)
    return positions


def embedded(encoder: Any, rows: Rows) -> Tensor:
    """What the first layer reads."""
    tables = encoder.embeddings
    positions = _positions(rows, tables.position_embeddings.padding_idx)
    ids, places = torch.tensor([list(chain.from_iterable(rows)), positions], device=encoder.device)
    states = tables.word_embeddings(ids) + tables.token_type_embeddings.weight[0] + tables.position_embeddings(places)
    return tables.dropout(tables.LayerNorm(states))


def _top_layers(encoder: Any, rows: Rows, count: int, wanted: Tensor | None = None) -> Iterator[Tensor]:
    states, lengths = embedded(encoder, rows), list(map(len, rows))
    if is_int8(encoder):
        return iter(encoder.encoder(states, lengths, count, wanted))
    layers = encoder.encoder.layer
    return islice(through_layers(layers, states, lengths, wanted), max(len(layers) - count, 0), None)


def through_layers(
    layers: Any, states: Tensor, lengths: Sequence[int], wanted: Tensor | None = None
) -> Iterator[Tensor]:
    """Each layer's output. Of the last, only the `wanted` rows, if there are such."""
    runs = [(len(list(run)), length) for length, run in groupby(lengths)]
    for number, layer in enumerate(layers, 1):
        context = _attend(layer.attention.self, states, runs)
        if wanted is not None and number == len(layers):
            context, states = context[wanted], states[wanted]
        states, widen = _residual(layer.attention.output, context, states), layer.intermediate
        states = _residual(layer.output, widen.intermediate_act_fn(widen.dense(states)), states)
        yield states


def _residual(block: Any, inputs: Tensor, skipped: Tensor) -> Tensor:
    return block.LayerNorm(block.dropout(block.dense(inputs)) + skipped)


def _attend(attention: Any, states: Tensor, runs: list[tuple[int, int]]) -> Tensor:
    """Attention within each window. Neighbours of one length, a run of (count, length), go together."""
    sizes = [count * length for count, length in runs]
    parts = [project(states).split(sizes) for project in (attention.query, attention.key, attention.value)]
    dropout = attention.dropout.p if attention.training else 0.0
    contexts = []
    for (count, length), *inputs in zip(runs, *parts, strict=True):
        query, key, value = (x.view(count, length, attention.num_attention_heads, -1).transpose(1, 2) for x in inputs)
        if query.is_cpu and query.dtype == torch.bfloat16:  # the fused kernel is three times as slow there
            context = attention.dropout((query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1)) @ value
        else:
            context = scaled_dot_product_attention(query, key, value, dropout_p=dropout)
        contexts.append(context.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(contexts) if len(contexts) > 1 else contexts[0]

"""Run an encoder on windows laid end to end, so that no padding is multiplied.

Encoders with BERT's layout run their own modules on the packed pieces; any other gets an ordinary padded batch.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ..windows import pad
from .int8 import has_bert_layout, is_int8

Rows = Sequence[Sequence[int]]


def mean_of_top_layers(encoder: Any, rows: Rows, count: int) -> Tensor:
    """A vector for each piece of the wrapped windows, in their order."""
    if not has_bert_layout(encoder):
        inputs = _padded(encoder, rows)
        states = encoder(**inputs, output_hidden_states=True).hidden_states
        return torch.stack(states[1:][-count:]).float().mean(0)[inputs["attention_mask"].bool()]
    return sum(_top_layers(encoder, rows, count), torch.zeros(())) / min(count, encoder.config.num_hidden_layers)


def last_layer_at(encoder: Any, rows: Rows, wanted: Tensor) -> Tensor:
    """The last layer's vectors of the `wanted` pieces, which are counted through all the windows."""
    if not has_bert_layout(encoder):
        inputs = _padded(encoder, rows)
        return encoder(**inputs)[0][inputs["attention_mask"].bool()][wanted]
    return next(_top_layers(encoder, rows, 1, wanted))


def _padded(encoder: Any, rows: Rows) -> dict[str, Tensor]:
    return pad(rows, encoder.config.pad_token_id, encoder.device)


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


def _top_layers(encoder: Any, rows: Rows, count: int, wanted: Tensor | None = None) -> Iterator[Tensor]:
    positions = _positions(rows, encoder.embeddings.position_embeddings.padding_idx)
    ids, places = torch.tensor([[list(chain.from_iterable(rows))], [positions]], device=encoder.device)
    states = encoder.embeddings(input_ids=ids, position_ids=places, token_type_ids=torch.zeros_like(ids))[0]
    if is_int8(encoder):
        yield from encoder.encoder(states, list(map(len, rows)), count, wanted)
        return
    runs = [(len(list(run)), length) for length, run in groupby(map(len, rows))]
    depth = len(encoder.encoder.layer)
    for number, layer in enumerate(encoder.encoder.layer, 1):
        context = _attend(layer.attention.self, states, runs)
        if wanted is not None and number == depth:
            context, states = context[wanted], states[wanted]
        states = layer.feed_forward_chunk(layer.attention.output(context, states))
        if number > depth - count:
            yield states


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

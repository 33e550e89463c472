"""Tune an encoder's top layers. What the layers below them give never changes, so it is computed once."""

from typing import Any

import torch
from torch import Tensor, nn

from .._compat import with_submodule
from ..errors import DomainLMError
from .fast.int8 import BERT_LAYOUT, gives_bert_layout
from .fast.unpadded import Rows, embedded, through_layers


def check_tunable(config: Any, count: int) -> None:
    if not gives_bert_layout(config):
        kinds = ", ".join(BERT_LAYOUT)
        raise DomainLMError(f"The encoder is a {config.model_type}; top layers can be tuned in {kinds}.")
    if count > config.num_hidden_layers:
        raise DomainLMError(f"tuned_layers is {count}, but the encoder has {config.num_hidden_layers} layers.")


def top_layers_of(encoder: Any, count: int) -> nn.ModuleList:
    return encoder.encoder.layer[len(encoder.encoder.layer) - count :]


def with_top_layers(encoder: Any, layers: nn.ModuleList) -> Any:
    """A view of the encoder that has these layers on top, and shares all the rest."""
    stack = nn.ModuleList([*encoder.encoder.layer[: -len(layers)], *layers])
    return with_submodule(encoder, "encoder", with_submodule(encoder.encoder, "layer", stack))


def keep_lowest_layers(encoder: Any, count: int) -> None:
    """For a student. It sees each sentence only a few times, so it needs no dropout."""
    encoder.encoder.layer = encoder.encoder.layer[:count]
    encoder.config.update({"num_hidden_layers": count, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0})
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0


class TunedTop:
    """An encoder in two parts. Together they give the mean of its top `read` layers, as the whole does."""

    def __init__(self, encoder: Any, tuned: int, read: int) -> None:
        self.encoder = encoder
        self.layers = top_layers_of(encoder, tuned)
        self.read = min(read, len(encoder.encoder.layer))
        self._optimizer: torch.optim.Optimizer | None = None

    @torch.no_grad()
    def below(self, rows: Rows) -> Tensor:
        """For each piece, the input of the tuned layers and, if lower ones are read too, their share of the mean."""
        self.encoder.eval()
        lower = self.encoder.encoder.layer[: -len(self.layers)]
        states = [embedded(self.encoder, rows)]
        states += through_layers(lower, states[0], list(map(len, rows)))
        also_read = states[len(states) + len(self.layers) - self.read :]
        return torch.cat([states[-1], torch.stack(also_read).sum(0) / self.read], 1) if also_read else states[-1]

    def above(self, below: Tensor, lengths: list[int], is_train: bool, and_last: bool) -> Tensor:
        """With `and_last`, the last layer's vector follows the mean."""
        states, *shares = below.split(self.encoder.config.hidden_size, 1)
        outputs = list(through_layers(self.layers.train(is_train), states, lengths))
        mean = torch.stack(outputs[-self.read :]).sum(0) / self.read + sum(shares)
        return torch.cat([mean, outputs[-1]], 1) if and_last else mean

    def step(self, rate: float) -> None:
        """Thinc's Adam would take as long as the forward pass, so this is torch's."""
        if self._optimizer is None:
            self._optimizer = torch.optim.AdamW(self.layers.parameters(), betas=(0.9, 0.98), eps=1e-6, fused=True)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()

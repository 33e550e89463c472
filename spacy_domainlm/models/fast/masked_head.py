"""Apply a masked language model's head to some pieces only."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from ..._compat import with_submodule
from .unpadded import Rows, last_layer_at


@dataclass
class States(BaseModelOutput):
    """Any encoder's output, with the last layer alone. Heads hand on fields such as Longformer's global attentions."""

    def __getattr__(self, name: str) -> None:
        if name.startswith("_"):
            raise AttributeError(name)


class _Passthrough(nn.Module):
    """Stands in for the encoder, so that a model's own `forward` applies just its head."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.__dict__["embeddings"] = getattr(encoder, "embeddings", None)  # DeBERTa's head reads them

    def forward(self, *_: Any, inputs_embeds: Any, **__: Any) -> States:
        return States(last_hidden_state=inputs_embeds)


def head_of(model: Any) -> Any:
    """A view of a masked language model that has the head's weights only."""
    return with_submodule(model, model.base_model_prefix, _Passthrough(model.base_model))


def masked_logits(model: Any, windows: Rows, wanted: Tensor) -> Tensor:
    """Logits of the `wanted` pieces. No other goes through the last feed-forward or the vocabulary projection."""
    states = last_layer_at(model.base_model, windows, wanted)
    return head_of(model)(inputs_embeds=states[None]).logits[0]

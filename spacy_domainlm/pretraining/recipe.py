"""The settings of a pre-training run: defaults, overridden by a recipe file, overridden by flags."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field
from pydantic.dataclasses import dataclass
from thinc.api import Config, ConfigValidationError

from ..errors import DomainLMError
from ..validation import plain_errors

Strategy = Literal["continue", "extend", "scratch"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]
STRATEGIES, PRECISIONS = get_args(Strategy), get_args(Precision)
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1, description="from 0 to 1")]
BelowOne = Annotated[float, Field(ge=0, lt=1)]


@plain_errors
@dataclass(frozen=True, config={"strict": True, "extra": "forbid"})
class Recipe:
    """docs/pretraining.md explains each setting."""

    base: str = "FacebookAI/roberta-base"
    strategy: Strategy = "continue"
    seed: Count = 0
    # The budget: the run ends at whichever comes first. 0 is no limit.
    max_steps: Count = 200
    epochs: Amount = 0.0
    max_minutes: Amount = 0.0
    # A new vocabulary: extend and scratch
    vocab_size: Annotated[int, Field(ge=261)] = 8000  # at least the bytes and the special pieces
    min_frequency: Size = 2
    # extend
    start_from_pieces: bool = True
    embeddings_first: Share = 0.5
    # scratch
    layers: Size = 4
    width: Size = 256
    heads: Size = 4
    # Batches
    batch_size: Size = 8
    device_batch_size: Size = 8
    max_length: Annotated[int, Field(ge=8)] = 128
    pack_sentences: bool = True
    mask_rate: Share = 0.15
    whole_words: bool = False
    # AdamW, with linear warm-up and decay
    learn_rate: Amount = 1e-4
    warmup: Share = 0.1
    lower_rate_after: Count = 0
    lower_rate_scale: Share = 1.0
    beta1: BelowOne = 0.9
    beta2: BelowOne = 0.98
    weight_decay: Amount = 0.01
    dropout: BelowOne | None = None
    frozen_layers: Count = 0
    bias_rate_scale: Amount = 1.0
    keep_base: Share = 0.0
    precision: Precision = "auto"
    save_steps: Size = 500
    snapshot_steps: Count = 0
    min_documents: Size = 5  # that a word must be in, to have a part in a new vocabulary

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise DomainLMError(f"width is {self.width}; it must be a multiple of heads, which is {self.heads}.")
        if not self.max_steps and not self.epochs:
            raise DomainLMError("max_steps and epochs are both 0: set one, so that the learning rate has a schedule.")

    @classmethod
    def load(cls, path: Path | None = None, **overrides: Any) -> "Recipe":
        """Read the `[pretrain]` section of a config file. An override of None leaves the setting as it is."""
        settings: dict[str, Any] = {}
        if path is not None:
            try:
                settings = dict(Config().from_disk(path)["pretrain"])
            except (KeyError, ConfigValidationError):
                raise DomainLMError(f"{path} is not a recipe: it needs a [pretrain] section of settings.") from None
        settings |= {name: value for name, value in overrides.items() if value is not None}
        names = [field.name for field in fields(cls)]
        if unknown := sorted(settings.keys() - names):
            raise DomainLMError(f"A recipe has no setting {unknown[0]!r}; it has {', '.join(names)}.")
        return cls(**settings)

    def total_steps(self, blocks: int) -> int:
        by_epochs = math.ceil(self.epochs * blocks / self.batch_size)
        return min(limit for limit in (self.max_steps, by_epochs) if limit)

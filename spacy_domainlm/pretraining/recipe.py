"""The settings of a pre-training run: defaults, overridden by a recipe file, overridden by flags."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints

from thinc.api import Config, ConfigValidationError

from ..errors import DomainLMError

STRATEGIES = ("continue", "extend", "scratch")
PRECISIONS = ("auto", "fp32", "bf16", "fp16")


@dataclass(frozen=True)
class Recipe:
    """docs/pretraining.md explains each setting."""

    base: str = "FacebookAI/roberta-base"
    strategy: str = "continue"
    seed: int = 0
    # The budget: the run ends at whichever comes first. 0 is no limit.
    max_steps: int = 200
    epochs: float = 0.0
    max_minutes: float = 0.0
    # A new vocabulary: extend and scratch
    vocab_size: int = 8000
    min_frequency: int = 2
    # extend
    start_from_pieces: bool = True
    embeddings_first: float = 0.5
    # scratch
    layers: int = 4
    width: int = 256
    heads: int = 4
    # Batches
    batch_size: int = 8
    device_batch_size: int = 8
    max_length: int = 128
    pack_sentences: bool = True
    mask_rate: float = 0.15
    whole_words: bool = False
    # AdamW, with linear warm-up and decay
    learn_rate: float = 1e-4
    warmup: float = 0.1
    lower_rate_after: int = 0
    lower_rate_scale: float = 1.0
    beta1: float = 0.9
    beta2: float = 0.98
    weight_decay: float = 0.01
    dropout: float | None = None
    frozen_layers: int = 0
    bias_rate_scale: float = 1.0
    keep_base: float = 0.0
    precision: str = "auto"
    save_steps: int = 500
    snapshot_steps: int = 0

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Recipe).items():
            value = getattr(self, name)
            if type(value) is int and isinstance(0.0, kind):
                object.__setattr__(self, name, float(value))
            elif not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
                raise DomainLMError(f"{name} is {value!r}; it must be of type {getattr(kind, '__name__', kind)}.")
        for name, choices in (("strategy", STRATEGIES), ("precision", PRECISIONS)):
            if getattr(self, name) not in choices:
                raise DomainLMError(f"{name} is {getattr(self, name)!r}; it must be one of {', '.join(choices)}.")
        for names, low, high in _RANGES:
            for name in names.split():
                if (value := getattr(self, name)) is not None and not low <= value <= high:
                    limit = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                    raise DomainLMError(f"{name} is {value}; it must be {limit}.")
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


_RANGES = [
    ("seed lower_rate_after frozen_layers max_steps snapshot_steps", 0, math.inf),
    ("epochs max_minutes learn_rate bias_rate_scale weight_decay", 0, math.inf),
    ("batch_size device_batch_size save_steps min_frequency layers width heads", 1, math.inf),
    ("vocab_size", 261, math.inf),  # the bytes and the special pieces
    ("max_length", 8, math.inf),
    ("mask_rate warmup keep_base embeddings_first lower_rate_scale", 0, 1),
    ("beta1 beta2 dropout", 0, 0.9999),
]

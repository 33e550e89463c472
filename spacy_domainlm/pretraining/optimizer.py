"""AdamW and its schedule."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.lr_scheduler import LambdaLR

from .recipe import Recipe


def build_optimizer(model: Any, recipe: Recipe, steps: int) -> tuple[torch.optim.Optimizer, LambdaLR]:
    tables = (model.get_input_embeddings().weight, model.get_output_embeddings().weight)
    groups: dict[tuple[bool, bool], list[torch.Tensor]] = {}
    for weights in model.parameters():
        if weights.requires_grad:
            per_piece = weights.shape == (model.config.vocab_size,) or any(weights is table for table in tables)
            groups.setdefault((per_piece, weights.dim() > 1), []).append(weights)
    settings = [
        {
            "params": members,
            "weight_decay": recipe.weight_decay if matrix else 0.0,
            # The vocabulary's bias holds word frequencies, which differ between domains by whole nats.
            "lr": recipe.learn_rate * (recipe.bias_rate_scale if per_piece and not matrix else 1),
        }
        for (per_piece, matrix), members in groups.items()
    ]
    optimizer = torch.optim.AdamW(settings, betas=(recipe.beta1, recipe.beta2), eps=1e-6, fused=True)

    def schedule(per_piece: bool) -> Callable[[int], float]:  # a `partial` would be pickled into the checkpoints
        return lambda step: rate_share(step, recipe, steps, per_piece)

    return optimizer, LambdaLR(optimizer, [schedule(per_piece) for per_piece, _ in groups])


def rate_share(step: int, recipe: Recipe, steps: int, per_piece: bool) -> float:
    """The share of the peak rate at a step. Each phase warms up and then falls linearly to 0.

    `extend` has two phases, and in the first only the weights that have a row for each piece learn.
    """
    first = int(recipe.embeddings_first * steps) if recipe.strategy == "extend" else 0
    if step < first and not per_piece:
        return 0.0
    done, length = (step, first) if step < first else (step - first, steps - first)
    warmup = int(recipe.warmup * length)
    share = done / warmup if done < warmup else (length - done) / max(1, length - warmup)
    lowered = recipe.lower_rate_after and done >= recipe.lower_rate_after
    return share * (recipe.lower_rate_scale if lowered else 1)

"""Train a config as `spacy train` does, with the changes that a workflow's variables ask for."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import ConfigValidationError

from ..errors import DomainLMError
from ..models.side_by_side import Lane, side_by_side
from ..pipeline.head import Head
from ..pipeline.loading import use_gpu

ENCODER = "transformer"
_TUNED_RATE = 0.04  # of the heads' rate


def tune_top_layers(config: Any, count: int) -> None:
    """Change a config of heads on a frozen encoder, so that its top `count` layers learn with them."""
    model = config["components"].get(ENCODER, {}).get("model", {})
    if model.get("@architectures") != "domainlm.SentenceEncoder.v1":
        raise DomainLMError(f"To tune layers, the config's '{ENCODER}' must be a domainlm.SentenceEncoder.v1.")
    model["tuned_layers"] = count
    model.setdefault("learn_rate_scale", _TUNED_RATE)
    for role in ("frozen_components", "annotating_components"):
        config["training"][role] = [name for name in config["training"].get(role, ()) if name != ENCODER]
    for block in _blocks(config["components"]):
        if "grad_factor" in block:
            block["grad_factor"] = block["grad_factor"] or 1.0
        if block.get("factory") == "domainlm_masked_lm" and block.get("model_name") == model["name"]:
            block["share"] = ENCODER


def _blocks(block: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield block
    for value in block.values():
        yield from _blocks(value) if isinstance(value, dict) else ()


def initialized(config: Any, gpu_id: int) -> Language:
    use_gpu(gpu_id)
    try:
        return init_nlp(config, use_gpu=gpu_id)
    except ConfigValidationError as error:
        raise DomainLMError(f"The training config is not valid:\n{str(error).strip()}") from None


def run_training(nlp: Language, output: Path, gpu_id: int) -> None:
    lanes = _lanes(nlp) if gpu_id < 0 and torch.get_num_threads() > 1 else []
    with side_by_side(lanes) if len(lanes) > 1 else nullcontext():
        train(nlp, output, use_gpu=gpu_id, stdout=sys.stdout, stderr=sys.stderr)


def _lanes(nlp: Language) -> list[Lane]:
    """Those of the heads that learn, unless the encoder still has work, which needs all the cores."""
    frozen, encoder = nlp.config["training"]["frozen_components"], dict(nlp.pipeline).get(ENCODER)
    cache = getattr(getattr(encoder, "model", None), "cache", None)
    if ENCODER not in frozen or cache is None or cache.is_full:
        return []
    shims = (
        shim
        for name, pipe in nlp.pipeline
        if name not in frozen and isinstance(pipe, Head)
        for shim in pipe.model.shims
    )
    return [shim.lane for shim in shims if hasattr(shim, "lane")]

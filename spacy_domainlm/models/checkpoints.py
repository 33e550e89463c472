"""Load Hugging Face checkpoints quietly, and refuse those that would give random results."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import AddedToken
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging

from .._compat import has_masked_lm_class
from ..errors import DomainLMError
from ..files import read_json
from . import trials
from .hub import note_origin, why_not_loaded
from .runtime import prepare_process

REPORT = "pretraining.json"


class NoMaskedLMHead(DomainLMError):
    pass


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Transformers' load reports and bars. The loaders here check what those would say."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def from_pretrained(auto_class: Any, name: str | Path, **settings: Any) -> Any:
    """`auto_class.from_pretrained`, running no code from the hub and failing in one line."""
    prepare_process()
    try:
        with quiet():
            return auto_class.from_pretrained(str(name), trust_remote_code=False, **settings)
    except Exception as error:  # each reader of weights and of vocabularies has its own for a damaged file
        raise DomainLMError(f"Cannot load the model '{name}': {why_not_loaded(name, error)}") from error


def load_config(name: str | Path) -> Any:
    config = from_pretrained(AutoConfig, name)
    if str(getattr(config, "position_embedding_type", "")).startswith("relative_key"):
        raise DomainLMError(f"The model '{name}' has relative positions, which Transformers 5 would drop in silence.")
    return config


def load_tokenizer(name: str | Path) -> Any:
    load_config(name)
    tokenizer = from_pretrained(AutoTokenizer, name)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise DomainLMError(f"The model '{name}' has no tokenizer that gives offsets: its tokenizer.json is missing.")
    fit_mask(tokenizer)
    return tokenizer


def fit_mask(tokenizer: Any) -> None:
    """Make the mask stand for a word with the space before it, as in training.

    Transformers 5 does so only if the tokenizer's files say it. With `vocab.json` and `merges.txt` alone, the space
    would be a piece of its own.
    """
    if mask := tokenizer.mask_token:
        one, two, masked = tokenizer(["a", "a a", f"a {mask} a"], add_special_tokens=False)["input_ids"]
        if masked != [*one, tokenizer.mask_token_id, *two[len(one) :]]:
            tokenizer.add_special_tokens({"mask_token": AddedToken(mask, lstrip=True, special=True)})


def load_encoder(name: str | Path) -> Any:
    """The encoder without any head, in fp32."""
    model, report = from_pretrained(AutoModel, name, output_loading_info=True, dtype=torch.float32)
    for key in sorted(report["missing_keys"]):
        if not key.startswith("pooler."):
            raise DomainLMError(f"The model '{name}' is incomplete: it has no weights for {key}.")
        model.get_parameter(key).data.zero_()  # unused, but saved: keep it the same in every build
    with quiet():
        trials.try_out(trials.last_layer, model, name, "encode text")
    note_origin(model.config, name)
    return model


def load_masked_lm(name: str | Path, **settings: Any) -> Any:
    """The encoder with its masked-LM head, in fp32."""
    refusal = f"The model '{name}' has no masked-LM head, so it cannot score or fill in text."
    if not has_masked_lm_class(config := load_config(name)) or config.is_encoder_decoder:
        raise NoMaskedLMHead(refusal)
    model, report = from_pretrained(
        AutoModelForMaskedLM, name, output_loading_info=True, dtype=torch.float32, **settings
    )
    if report["missing_keys"]:
        raise NoMaskedLMHead(refusal)
    try:
        with quiet():
            trials.try_out(trials.masked_head, model, name, "score or fill in text")
    except DomainLMError as error:
        raise NoMaskedLMHead(str(error)) from error
    note_origin(model.config, name)
    return model


def has_masked_lm(name: str | Path) -> bool:
    try:
        load_masked_lm(name)
    except NoMaskedLMHead:
        return False
    return True


def pretraining_report(model: str | Path) -> dict[str, Any] | None:
    """What `domainlm pretrain` wrote about a model, if it made that."""
    return read_json(path) if (path := Path(model, REPORT)).is_file() else None


def learnt_vocabulary(report: dict[str, Any] | None) -> dict[str, int | None] | None:
    """If the model's pieces were learnt from a corpus: the `min_documents` that each is known to be in, if any."""
    if report and "vocabulary" not in report and report["recipe"]["strategy"] != "continue":
        return {"min_documents": None}
    return report.get("vocabulary") if report else None


def snapshot_folder(model_dir: Path, step: int) -> Path:
    return model_dir / "snapshots" / f"step-{step}"


def find_snapshots(model_dir: Path) -> dict[int, Path]:
    """The models that pre-training kept along the way, by step."""
    steps = (int(folder.name.removeprefix("step-")) for folder in model_dir.glob("snapshots/step-*"))
    return {step: snapshot_folder(model_dir, step) for step in sorted(steps)}


def tokenizer_fingerprint(tokenizer: Any) -> str:
    """Equal for tokenizers that split every text into the same pieces, with the same numbers."""
    state = json.loads(tokenizer.backend_tokenizer.to_str())
    parts = [state[name] for name in ("normalizer", "pre_tokenizer", "model")]
    added = [(token["id"], token["content"]) for token in state["added_tokens"]]
    return hashlib.sha256(json.dumps([parts, added], sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(*modules: torch.nn.Module) -> str:
    """A digest of the modules' weights. The pooler, which nothing here uses, does not count."""
    digest = hashlib.sha256()
    for module in modules:
        for name, weights in sorted(module.named_parameters()):
            if not name.startswith("pooler."):
                digest.update(weights.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:16]

"""The steps of the workflow that are no command of their own: its settings, the Dutch encoder, and the results."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy

from ..errors import DomainLMError
from ..evaluation.pipeline import SCORES
from ..files import read_json, replacing
from ..formats.documents import TABLES, find_files
from ..formats.labelled import LABEL_FILES
from ..models.checkpoints import NoMaskedLMHead, load_masked_lm, load_tokenizer
from ..pretraining.corpus import build_corpus
from ..pretraining.recipe import Recipe
from .package import check_name

_MASKED_LM_LAYERS = 10  # its last layer alone is too much given to guessing pieces
_NO_TEXT = "none"  # weasel reads an empty path as the project's folder


def check_settings(settings: dict[str, Any]) -> None:
    """Fail now on what would otherwise fail minutes into the run."""
    if settings.get("rejects", "skip") not in ("refuse", "skip"):
        raise DomainLMError(f"rejects is {settings['rejects']!r}; it must be refuse or skip.")
    if "nl_name" in settings:
        return _check_dutch_settings(settings)
    find_files([settings["text"]])
    find_files([settings["labels"]], LABEL_FILES)
    find_files([settings["config"], settings["recipe"]], [".cfg"])
    check_name(settings["name"], settings["version"])
    load_tokenizer(settings["base"])


def _check_dutch_settings(settings: dict[str, Any]) -> None:
    find_files([settings["nl_labels"]], TABLES)
    find_files([settings["nl_config"], settings["nl_recipe"]], [".cfg"])
    check_name(settings["nl_name"], settings["version"])
    if not re.fullmatch(r"auto|[1-9]\d*", settings["nl_layers"]):
        raise DomainLMError(f"nl_layers is {settings['nl_layers']!r}; it must be auto, or 1 or more.")
    if not settings["nl_text"]:
        raise DomainLMError(f"nl_text is empty: give a path, or '{_NO_TEXT}'.")
    if settings["nl_text"] == _NO_TEXT:
        load_tokenizer(settings["nl_encoder"])
        return
    find_files([settings["nl_text"]])
    if _dutch_recipe(settings).strategy != "scratch":
        load_masked_lm(settings["nl_base"])


def _dutch_recipe(settings: dict[str, Any]) -> Recipe:
    steps = settings["nl_max_steps"]
    return Recipe.load(
        settings["nl_recipe"], base=settings["nl_base"], max_steps=(int(steps) or None) if steps.isdigit() else steps
    )


def prepare_dutch_encoder(settings: dict[str, Any], corpus_dir: Path, model_dir: Path, output: Path) -> None:
    """Write the training config. It gets `masked_lm` if its encoder has a masked-LM head."""
    encoder = settings["nl_encoder"]
    if settings["nl_text"] != _NO_TEXT:
        from ..pretraining.run import pretrain  # slow to import

        build_corpus(
            [settings["nl_text"]],
            corpus_dir,
            text_col=settings["nl_text_col"],
            lang="nl",
            encoding=settings.get("encoding"),
            separator=settings.get("sep"),
            skip_rejects=settings.get("rejects") == "skip",
        )
        pretrain(corpus_dir, model_dir, _dutch_recipe(settings))
        encoder = model_dir.as_posix()
    config = spacy.util.load_config(settings["nl_config"], overrides={"paths.encoder": encoder})
    has_head = _has_masked_lm(encoder)
    if settings["nl_layers"] != "auto" or has_head:
        layers = _MASKED_LM_LAYERS if settings["nl_layers"] == "auto" else int(settings["nl_layers"])
        config["components"]["transformer"]["model"]["layers"] = layers
    if has_head and "masked_lm" not in config["components"]:
        share = "transformer" if "transformer" in config["training"]["frozen_components"] else None
        config["nlp"]["pipeline"].append("masked_lm")
        config["components"]["masked_lm"] = {"factory": "domainlm_masked_lm", "model_name": encoder, "share": share}
    with replacing(output) as new:
        config.to_disk(new, interpolate=False)


def _has_masked_lm(model: str) -> bool:
    try:
        load_masked_lm(model)
    except NoMaskedLMHead:
        return False
    return True


def summarize(metrics: Sequence[Path], packages_dir: Path) -> str:
    lines = []
    for path in metrics:
        results = read_json(path)
        lines.append(f"{path.stem.capitalize()} pipeline: scores on {results['docs']} held-out labelled sentences")
        lines += [f"  {SCORES[name]:<22}{value:.3f}" for name, value in results["scores"].items()]
        before, after = results.get("heldout_losses") or (None, None)
        if after is not None:
            lines.append(f"  {'Language model loss':<22}{after:.3f} (from {before:.3f})")
        lines += ["", "Example", *(f"  {line}" for line in results["example"]), ""]
    wheels = " ".join(map(str, sorted(packages_dir.glob("*.whl"))))
    return "\n".join([*lines, "To install", f"  pip install {wheels}"])

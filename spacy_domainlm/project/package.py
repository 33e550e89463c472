"""Package a trained pipeline with its model card, and without the strings and paths that training left in it."""

import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import srsly
from jinja2 import Environment, PackageLoader, StrictUndefined
from packaging.version import InvalidVersion, Version
from spacy.cli.package import package as lay_out_package
from spacy.language import Language
from spacy.strings import StringStore

from ..errors import DomainLMError
from ..evaluation.pipeline import encoder_report
from ..evaluation.score_lines import score_lines
from ..files import read_json
from ..models.checkpoints import learnt_vocabulary
from ..models.encoder import SentenceEncoder
from ..models.hub import origin_of
from ..models.runtime import release_memory
from ..pipeline.loading import load_pipeline
from .optimize import library_requirements, package_name
from .wheels import build_library_wheel, build_pipeline_wheel, publish

_VOCABULARY = "domainlm_vocabulary"  # in the pipeline's meta


def check_name(name: str, version: str) -> None:
    if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name) or not name.isidentifier():
        raise DomainLMError(
            f"The name {name!r} must be lower-case letters and digits, with single underscores between."
        )
    try:
        Version(version)
    except InvalidVersion:
        raise DomainLMError(f"The version {version!r} is not one that pip accepts, such as 1.0.0.") from None


def package_pipeline(
    pipeline: str | Path,
    packages_dir: Path,
    *,
    name: str | None = None,
    version: str = "0.1.0",
    card: Path | None = None,
    metrics: Path | None = None,
    pretraining: Path | None = None,
    sources: Path | None = None,
) -> list[Path]:
    """Write the pipeline's wheel and this library's. The time of the build is added to `version`.

    The model card is made from `card` (YAML: description, licence, sources, limits), `metrics` (from
    `domainlm evaluate`) and `pretraining` (a pretraining.json; by default that of the pipeline's encoder, if any).
    `sources`, from `domainlm fetch`, adds the public corpora to those of the card. A pipeline that has been packaged
    before keeps its name and its card's facts, unless others are given.
    """
    check_name("pipeline" if name is None else name, version)
    given_facts = _read_card(card) if card else None
    scores = read_json(metrics) if metrics else None
    nlp = load_pipeline(pipeline)
    release_memory()
    facts, name = dict(nlp.meta) if given_facts is None else given_facts, name or package_name(nlp)
    encoder = nlp.config["paths"].get("encoder")
    report = read_json(pretraining) if pretraining else encoder_report(nlp)
    given = Version(version)
    stamp = ".".join(filter(None, [given.local, f"{datetime.now(UTC):%Y%m%d%H%M%S}"]))
    nlp.meta.update(
        name=name.removeprefix(f"{nlp.lang}_"),
        version=f"{given.public}+{stamp}",
        description=facts.get("description", ""),
        license=facts.get("license", ""),
        sources=[*facts.get("sources", []), *(read_json(sources) if sources else [])],
        limits=facts.get("limits", []),
        requirements=library_requirements(nlp),
        performance=scores["scores"] if scores else nlp.meta.get("performance", {}),
    )
    if report:  # a pipeline that is packaged again has lost the way to its report
        nlp.meta[_VOCABULARY] = learnt_vocabulary(report)
    base = encoder if not report else None if report["recipe"]["strategy"] == "scratch" else report["recipe"]["base"]
    templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    readme = templates.get_template("card.md.jinja").render(
        meta=nlp.meta,
        base_licenses=facts.get("base_licenses", {}),
        metrics=scores,
        scores=list(score_lines(scores)) if scores else [],
        pretraining=report,
        base=_without_path(base),
        origin=_origin(nlp),
        vocabulary=nlp.meta.get(_VOCABULARY),
        has_linker=any(nlp.get_pipe_meta(name).factory == "domainlm_linker" for name in nlp.component_names),
    )
    packages_dir = Path(packages_dir)
    packages_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".build-", dir=packages_dir.parent) as scratch:
        data, layout = Path(scratch, "data").resolve(), Path(scratch, "layout").resolve()
        _save_without_training_data(nlp, data)
        del nlp
        release_memory()
        (data / "README.md").write_text(readme, encoding="utf-8")
        layout.mkdir()
        lay_out_package(data, layout, create_sdist=False)
        wheels = [build_pipeline_wheel(next(layout.iterdir())), build_library_wheel(Path(scratch))]
        return [publish(wheel, packages_dir) for wheel in wheels]


def _read_card(path: Path) -> dict[str, Any]:
    try:
        facts = srsly.read_yaml(path)
    except ValueError as error:
        raise DomainLMError(f"The model card's facts in {path} cannot be read: {str(error).splitlines()[0]}") from None
    if not isinstance(facts, dict):
        raise DomainLMError(f"{path} must be YAML with a description, a license, sources and limits.")
    return facts


def _origin(nlp: Language) -> dict[str, str] | None:
    models = (getattr(pipe, "model", None) for _, pipe in nlp.components)
    return next((origin_of(model.network.config) for model in models if isinstance(model, SentenceEncoder)), None)


def _without_path(model: str | None) -> str | None:
    if model and re.fullmatch(r"models/[^/]+/[^/]+", model):  # where a bundle keeps a model of the hub
        return model.removeprefix("models/")
    return "a local model" if model and (Path(model).exists() or Path(model).is_absolute()) else model


def _save_without_training_data(nlp: Language, folder: Path) -> None:
    """spaCy saves every string that it has seen, and the config has the paths of the machine that trained."""
    nlp.config["paths"] = dict.fromkeys(nlp.config["paths"])
    for settings in nlp.config["initialize"]["components"].values():
        settings.update(dict.fromkeys(settings.keys() & {"start_from", "rolesets"}))
    for name in nlp.component_names:
        config = nlp.get_pipe_config(name)
        if "model_name" in config:
            config["model_name"] = None
        if "name" in config.get("model", {}):
            config["model"]["name"] = ""
    nlp.to_disk(folder)
    StringStore().to_disk(folder / "vocab" / "strings.json")

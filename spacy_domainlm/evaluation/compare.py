"""Run several models on several evaluations, and test each against the first."""

import logging
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..files import write_json
from ..models.checkpoints import (
    find_snapshots,
    fingerprint,
    load_encoder,
    load_masked_lm,
    load_tokenizer,
    pretraining_report,
    tokenizer_fingerprint,
)
from ..models.encoder import check_encoder
from .downstream import ClassEvaluation, CrossValidation, EntityEvaluation, RoleEvaluation
from .learner import Training
from .measures import Evaluation, Outcome
from .perplexity import TextEvaluation
from .probes import ProbeEvaluation
from .report import write_report
from .significance import ALPHA, RESAMPLES, TEST_NAMES, compare_measures
from .triples import TripleEvaluation

FORMAT_VERSION = 1
_LIBRARIES = ("spacy_domainlm", "spacy", "transformers", "torch", "scipy", "scikit-learn")

log = logging.getLogger(__name__)


def compare(
    models: Sequence[str | Path],
    output: Path | None = None,
    *,
    text: Path | None = None,
    text_col: str = "text",
    encoding: str | None = None,
    sample: int = 50,
    probes: Path | Sequence[Path] = (),
    triples: Path | Sequence[Path] = (),
    sentences: Path | None = None,
    folds: int = 10,
    roles: tuple[Path, Path] | None = None,
    classes: tuple[Path, Path] | None = None,
    entities: tuple[Path, Path] | None = None,
    seeds: int = 8,
    keep_none: float = 1.0,
    none_label: str = "none",
    fine_tune: bool = False,
    epochs: float = 4,
    curves: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Returns the figures. `output` gets them as an HTML page, and the same name with `.json` as JSON.

    The first model is the baseline. `roles`, `classes` and `entities` are each a training and a test set.
    """
    names = list(map(str, models))
    if not names:
        raise DomainLMError("Name one or more models to compare.")
    if output is not None:
        _check_output(Path(output))
    training, all_seeds = Training(fine_tune, epochs), range(seed, seed + seeds)
    evaluations: list[Evaluation] = [*map(ProbeEvaluation, _each(probes)), *map(TripleEvaluation, _each(triples))]
    if sentences:
        evaluations.append(CrossValidation(sentences, training, folds, seed))
    if roles:
        evaluations.append(RoleEvaluation(*roles, training, seed))
    if classes:
        evaluations.append(ClassEvaluation(*classes, training, all_seeds, keep_none, none_label))
    if entities:
        evaluations.append(EntityEvaluation(*entities, training, all_seeds, keep_none))
    if text:
        per_word = len({tokenizer_fingerprint(load_tokenizer(name)) for name in names}) > 1
        evaluations.insert(
            0, TextEvaluation(text, text_col=text_col, encoding=encoding, sample=sample, seed=seed, per_word=per_word)
        )
    if not evaluations:
        raise DomainLMError(
            "There is nothing to compare on: give --text, --probes, --triples, --sentences, --roles, --classes or "
            "--entities."
        )
    if curves and not any(find_snapshots(Path(name)) for name in names):
        raise DomainLMError("No model has snapshots to draw curves from: pre-train with --set snapshot_steps=N.")
    needs_head = any(evaluation.needs_masked_lm for evaluation in evaluations)
    described = [_describe(name, label, needs_head) for name, label in zip(names, _labels(names), strict=True)]
    if sentences or roles or classes or entities:
        for name in names:
            check_encoder(name)
    outcomes = [_run(evaluations, name) for name in names]
    summaries = [_summarize(evaluation, same, seed) for evaluation, *same in zip(evaluations, *outcomes, strict=True)]
    if curves:
        lines = (_curves(evaluations, n, d.get("steps"), o) for n, d, o in zip(names, described, outcomes, strict=True))
        for summary, *of_models in zip(summaries, *lines, strict=True):
            summary["curves"] = of_models
    results = {
        "format_version": FORMAT_VERSION,
        "date": date.today().isoformat(),
        "seed": seed,
        "alpha": ALPHA,
        "resamples": RESAMPLES,
        "versions": {library: version(library) for library in _LIBRARIES},
        "models": described,
        "evaluations": summaries,
    }
    if output is not None:
        write_json(Path(output).with_suffix(".json"), results)
        write_report(Path(output), results)
    return results


def _each(files: Path | Sequence[Path]) -> Sequence[Path]:
    return [files] if isinstance(files, str | Path) else files


def _check_output(output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise DomainLMError(f"The output {output} must be a file whose name ends in .html.")
    figures = output.with_suffix(".json")
    if figures.exists() and b'"resamples"' not in figures.read_bytes():
        raise DomainLMError(f"{figures} would be overwritten, and is no earlier comparison: name another output.")
    output.parent.mkdir(parents=True, exist_ok=True)


def _labels(names: Sequence[str]) -> list[str]:
    """Short names that differ. A folder's path may say whose machine it was, so a report shows only its end."""
    short = [Path(name).resolve().name if Path(name).is_dir() else name for name in names]
    return [f"{name} ({short[: n + 1].count(name)})" if short.count(name) > 1 else name for n, name in enumerate(short)]


def _describe(name: str, label: str, needs_head: bool) -> dict[str, Any]:
    model = load_masked_lm(name).base_model if needs_head else load_encoder(name)
    description = {
        "name": label,
        "fingerprint": fingerprint(model),
        "parameters": model.num_parameters(),
        "vocabulary": len(load_tokenizer(name)),
    }
    if report := pretraining_report(name):
        description |= {"steps": report["steps"], "strategy": report["recipe"]["strategy"]}
    return description


def _run(evaluations: Sequence[Evaluation], model: str | Path) -> list[Outcome]:
    outcomes = []
    for evaluation in evaluations:
        log.info("%s: %s", model, evaluation.title)
        outcomes.append(evaluation.run(str(model)))
    return outcomes


def _curves(evaluations: Sequence[Evaluation], model: str, steps: int | None, final: list[Outcome]) -> list[list[dict]]:
    """For each evaluation, the figures of the model's snapshots and, after them, its own."""
    by_step = {step: _run(evaluations, folder) for step, folder in find_snapshots(Path(model)).items()}
    if by_step and steps:
        by_step[steps] = final
    return [
        [{"step": step, "values": {m.name: m.value for m in found[n].measures}} for step, found in by_step.items()]
        for n in range(len(evaluations))
    ]


def _summarize(evaluation: Evaluation, outcomes: Sequence[Outcome], seed: int) -> dict[str, Any]:
    rows = [
        {
            "name": same[0].name,
            "lower_is_better": same[0].lower_is_better,
            "test": TEST_NAMES[same[0].test],
            "items": same[0].items,
            "size": len(same[0].counts),
            "models": compare_measures(same, seed),
        }
        for same in zip(*(outcome.measures for outcome in outcomes), strict=True)
    ]
    result = {name: getattr(evaluation, name) for name in ("kind", "title", "method", "data")}
    return {**result, "rows": rows, "details": [outcome.details for outcome in outcomes]}

"""The steps that every workflow has, from text and labels to a wheel. Each imports what it needs once it runs."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..evaluation.score_lines import change_lines, score_lines
from ..files import read_json, replacing, write_json
from ..formats.documents import find_files
from ..formats.records import LabelledDocument
from ..permissions import made_from, restricted_folder
from .corrections import HELD_OUT_FILE, Corrections, divide
from .steps import Steps

PACKAGES = Path("packages")
_WEIGHT = 3


class Build(Steps):
    """A subclass says where its results go, checks its settings, and adds `labels` and `train`."""

    always = ("bundle",)
    text_dir: Path
    labels_dir: Path
    lm_dir: Path
    pipeline_dir: Path
    metrics_file: Path
    wheels_dir: Path
    card_file: Path
    name_variable = "name"
    variable_prefix = ""  # of `labels`, `text` and `corrections`
    shown: Sequence[str] = ()  # the variables that `settings` prints; by default all

    def check(self) -> None:
        """Fail now on what would otherwise fail minutes into the run."""

    def settings(self) -> None:
        values = {name: self[name] for name in self.shown or self if name in self}
        self.show({"Settings in force": values})
        sys.stdout.flush()
        check_rejects(self)
        self.check()
        self._check_corrections()
        write_json(self.writes(f"metrics/{self.prefix}settings.json"), values)

    def corpus(self, **settings: Any) -> None:
        from ..pretraining.corpus import build_corpus

        text, output = self.reads(self["text"]), self.writes(self.text_dir)
        self.show(build_corpus([text], output, text_col=self["text_col"], **reading_settings(self), **settings))

    def pretrain(self) -> None:
        budget = {"max_steps": self.number("max_steps"), "max_minutes": self.number("max_minutes", float)}
        self._pretrain(self["recipe"], budget)

    def _pretrain(self, recipe_file: str, budget: Mapping[str, Any]) -> None:
        from ..pretraining.recipe import Recipe
        from ..pretraining.run import pretrain

        recipe = Recipe.load(self.reads(recipe_file), base=self.model(self["base"]), **budget)
        report = pretrain(self.reads(self.text_dir), self.writes(self.lm_dir), recipe)
        self.show({name: report[name] for name in ("steps", "epochs", "heldout_loss_before", "heldout_loss")})

    def _train(self, config: str | Path, model: Path, settings: Mapping[str, Any]) -> None:
        """`spacy train`, into the folder above `model`."""
        from spacy.cli.train import train

        if model == self.pipeline_dir:
            self._keep_old_pipeline()
        config, output = self.reads(config), restricted_folder(self.writes(model).parent)
        train(config, output, use_gpu=self.number("gpu_id"), overrides=dict(settings))

    def evaluate(self) -> None:
        from ..evaluation.pipeline import evaluate_pipeline

        results = evaluate_pipeline(self.reads(self.pipeline_dir), self.reads(self.labels_dir / "dev.spacy"))
        self._write_metrics(results)

    def _write_metrics(self, results: dict[str, Any]) -> None:
        from ..evaluation.change import measure_change

        if self._corrections_path:
            old, labels = self.reads(self._old_pipeline), self.reads(self.labels_dir / HELD_OUT_FILE)
            results["corrections"] = measure_change(old if old.is_dir() else None, self.pipeline_dir, labels)
        write_json(self.writes(self.metrics_file), results)
        self.show(results["scores"])

    @property
    def _corrections_path(self) -> str:
        return self.get(f"{self.variable_prefix}corrections", "")

    @property
    def _old_pipeline(self) -> Path:
        return self.pipeline_dir.with_name("model-before")

    def _check_corrections(self) -> None:
        from ..pipeline.labels import LABEL_FILES

        if not (path := self._corrections_path):
            return
        find_files([Path(path)], LABEL_FILES)
        self._corrections_weight()
        for name in (f"{self.variable_prefix}labels", f"{self.variable_prefix}text", "dev"):
            if not self.get(name) or not Path(self[name]).exists():
                continue
            own, other = Path(path).resolve(), Path(self[name]).resolve()
            if own.is_relative_to(other) or other.is_relative_to(own):
                raise DomainLMError(f"The corrections in {path} would be read as {name} too: keep the two apart.")

    def _corrections_weight(self) -> int:
        """A project from before there were corrections lacks the variable."""
        weight = self.number("corrections_weight") if "corrections_weight" in self else _WEIGHT
        if weight < 1:
            raise DomainLMError(f"corrections_weight is {weight}; it must be 1 or more.")
        return weight

    def _corrections(self, read: Callable[..., list[LabelledDocument]]) -> Corrections | None:
        """`read` is the build's own reader of labels, which takes paths and `not_learnt`."""
        if not (path := self._corrections_path):
            return None
        counts = Counter[str]()
        return divide(read([self.reads(path)], not_learnt=counts), self._corrections_weight(), counts)

    def _keep_old_pipeline(self) -> None:
        """Before training replaces it. What an interrupted training left is not the old pipeline."""
        if self._corrections_path and self.is_whole(self.pipeline_dir):
            with made_from([self.pipeline_dir]), replacing(self._old_pipeline) as new:
                shutil.copytree(self.pipeline_dir, new)

    def package(self, sources: Path | None = None) -> None:
        from .package import package_pipeline

        wheels = package_pipeline(
            self.reads(self.pipeline_dir),
            self.writes(self.wheels_dir),
            name=self[self.name_variable],
            version=self["version"],
            card=self.reads(self.card_file),
            metrics=self.reads(self.metrics_file),
            sources=sources,
        )
        print(*wheels, sep="\n")

    def summary(self, *more_metrics: Path) -> None:
        metrics = [self.reads(path) for path in (self.metrics_file, *more_metrics)]
        write_summary(metrics, self.reads(PACKAGES), self.writes("metrics/summary.txt"))

    def bundle(self, *more_models: str, project: Path | None = None) -> None:
        from .bundle import write_bundle

        models = {variable: self[variable] for variable in ("base", *more_models)}
        finder = self.get("pseudonymise", "patterns") or "auto"
        self.show(write_bundle(Path("bundle"), models, listed(self["bundle_extras"]), project=project, finder=finder))


def listed(value: str) -> list[str]:
    return value.replace(",", " ").split()


def check_rejects(settings: Mapping[str, str]) -> None:
    if settings.get("rejects", "skip") not in ("refuse", "skip"):
        raise DomainLMError(f"rejects is {settings['rejects']!r}; it must be refuse or skip.")


def check_inputs(settings: Mapping[str, str]) -> None:
    """The labels, the configs, the name and the base model."""
    from ..models.encoder import check_encoder
    from ..pipeline.labels import LABEL_FILES
    from .package import check_name

    find_files([Path(settings["labels"])], LABEL_FILES)
    find_files([Path(settings["config"]), Path(settings["recipe"])], [".cfg"])
    check_name(settings["name"], settings["version"])
    check_encoder(settings["base"])


def reading_settings(settings: Mapping[str, str]) -> dict[str, Any]:
    skip = settings.get("rejects") == "skip"
    own = {"separator": settings.get("sep"), "skip_rejects": skip}
    return {"encoding": settings.get("encoding"), "pseudonymise": settings.get("pseudonymise"), **own}


def add_masked_lm(config: Any, encoder: str) -> None:
    """Give a training config the `masked_lm` component, unless it has one."""
    if "masked_lm" not in config["components"]:
        share = "transformer" if "transformer" in config["training"]["frozen_components"] else None
        config["nlp"]["pipeline"].append("masked_lm")
        config["components"]["masked_lm"] = {"factory": "domainlm_masked_lm", "model_name": encoder, "share": share}


def write_summary(metrics: Sequence[Path], packages_dir: Path, output: Path) -> None:
    """Of those pipelines that have been scored."""
    text = summarize([path for path in metrics if path.exists()], packages_dir)
    with replacing(output) as new:
        new.write_text(text + "\n", encoding="utf-8")
    print(text)


def summarize(metrics: Sequence[Path], packages_dir: Path) -> str:
    lines = []
    for path in metrics:
        results = read_json(path)
        size = (
            f"{results['documents']} held-out documents" if "documents" in results else f"{results['docs']} sentences"
        )
        lines.append(f"{results.get('name') or path.stem.capitalize() + ' pipeline'}: scores on {size}")
        lines += [f"  {title:<22}{value}" + f" ({ends})" * bool(ends) for title, value, ends in score_lines(results)]
        before, after = results.get("heldout_losses") or (None, None)
        if after is not None:
            lines.append(f"  {'Language model loss':<22}{after:.3f} (from {before:.3f})")
        lines += ["", "Example", *(f"  {line}" for line in results["example"]), ""] if results["example"] else [""]
        lines += [*change_lines(results["corrections"]), ""] if "corrections" in results else []
    wheels = " ".join(map(str, sorted(packages_dir.glob("*.whl"))))
    return "\n".join([*lines, "To install", f"  pip install {wheels}"])

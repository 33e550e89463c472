"""The steps that every workflow has, from text and labels to a wheel. Each imports what it needs once it runs."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..evaluation.score_lines import score_lines
from ..files import read_json, replacing, write_json
from ..formats.documents import find_files
from ..permissions import restricted_folder
from .steps import Steps

PACKAGES = Path("packages")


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
    shown: Sequence[str] = ()  # the variables that `settings` prints; by default all

    def check(self) -> None:
        """Fail now on what would otherwise fail minutes into the run."""

    def settings(self) -> None:
        values = {name: self[name] for name in self.shown or self if name in self}
        self.show({"Settings in force": values})
        sys.stdout.flush()
        check_rejects(self)
        self.check()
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

        config, output = self.reads(config), restricted_folder(self.writes(model).parent)
        train(config, output, use_gpu=self.number("gpu_id"), overrides=dict(settings))

    def evaluate(self) -> None:
        from ..evaluation.pipeline import evaluate_pipeline

        results = evaluate_pipeline(self.reads(self.pipeline_dir), self.reads(self.labels_dir / "dev.spacy"))
        write_json(self.writes(self.metrics_file), results)
        self.show(results["scores"])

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
    wheels = " ".join(map(str, sorted(packages_dir.glob("*.whl"))))
    return "\n".join([*lines, "To install", f"  pip install {wheels}"])

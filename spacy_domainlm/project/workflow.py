"""The steps that every workflow has, from text and labels to a wheel. Each imports what it needs once it runs."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import DomainLMError
from ..evaluation.score_lines import change_lines, score_lines
from ..files import read_json, replacing, write_json
from ..formats.documents import find_files
from ..formats.records import LabelledDocument
from ..permissions import made_from, restricted_folder
from .corrections import HELD_OUT_FILE, Corrections, divide
from .steps import Steps
from .variables import PROJECT_FILE, read_project

if TYPE_CHECKING:
    from spacy.language import Language

PACKAGES = Path("packages")
_SMALL = Path("training/small")
_WEIGHT = 3


class Build(Steps):
    """A subclass says where its results go, checks its settings, and adds `labels` and `_training_config`."""

    always = ("bundle",)
    text_dir: Path
    labels_dir: Path
    lm_dir: Path
    pipeline_dir: Path
    metrics_file: Path
    wheels_dir: Path
    card_file: Path
    name_variable = "name"
    variable_prefix = ""  # of `labels`, `text`, `corrections`, `tuned_layers` and `self_train`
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
        self._check_tuned_layers()
        self._check_self_training()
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

    def train(self) -> None:
        from .self_training import check_labels

        config, is_first = self._tuned_config(), bool(self._amount("self_train"))
        if is_first:
            check_labels(self.labels_dir, config["nlp"]["lang"])
        self._train(config, self._first_pipeline if is_first else self.pipeline_dir)

    def self_train(self) -> None:
        if not (count := self._amount("self_train")):
            print(f"{self.variable_prefix}self_train is 0, so there is no self-training.")
            return
        from ..pipeline.loading import load_pipeline
        from .self_training import STEPS_FACTOR, add_guesses
        from .training import initialized

        config, first = self._tuned_config(), self.reads(self._first_pipeline)
        for name in {"max_steps", "eval_frequency"} & config["training"].keys():
            config["training"][name] = STEPS_FACTOR * config.interpolate()["training"][name]
        nlp, text = initialized(config, self.number("gpu_id")), self.reads(self.text_dir)
        guesses = self.writes(first.with_name("guesses.spacy"))
        self.show(add_guesses(nlp, load_pipeline(first), text, self.labels_dir, count, guesses))
        self._run_training(nlp, self.pipeline_dir)

    @property
    def _first_pipeline(self) -> Path:
        """The one that labels the text for self-training."""
        folder = self.pipeline_dir.parent
        return folder.with_name(f"{folder.name}-first") / self.pipeline_dir.name

    def _check_self_training(self) -> None:
        prefix, step = self.variable_prefix, f"{self.prefix}self-train"
        if not self._amount("self_train"):
            return
        if self[f"{prefix}text"] in ("", "none"):
            raise DomainLMError(f"{prefix}self_train needs unlabelled notes: name them in {prefix}text.")
        if not any(step in steps for steps in read_project(Path()).get("workflows", {}).values()):
            raise DomainLMError(f"{PROJECT_FILE} lacks the step '{step}': take it from that of a new project.")

    def _training_config(self) -> Any:
        raise NotImplementedError

    def _base(self) -> str | None:
        """The model whose layers the encoder has, if there is one before pre-training."""
        return self["base"]

    def _amount(self, name: str) -> int:
        """A variable that is off at 0. A project from before it existed lacks it."""
        name = self.variable_prefix + name
        if (amount := self.number(name) if name in self else 0) < 0:
            raise DomainLMError(f"{name} is {amount}; it must be 0 or more.")
        return amount

    def _check_tuned_layers(self) -> None:
        from ..models.checkpoints import load_config
        from ..models.tuning import check_tunable

        if (count := self._amount("tuned_layers")) and (base := self._base()):
            check_tunable(load_config(base), count)

    def _tuned_config(self) -> Any:
        from .training import tune_top_layers

        config = self._training_config()
        if count := self._amount("tuned_layers"):
            tune_top_layers(config, count)
        return config

    def _read_config(self, path: str | Path, settings: Mapping[str, Any] | None = None) -> Any:
        from spacy.util import load_config

        config = load_config(self.reads(path), overrides=dict(settings or {}))
        if terms := config.get("paths", {}).get("terms"):
            self.reads(terms)
        return config

    def _train(self, config: Any, model: Path) -> None:
        from .training import initialized

        self._run_training(initialized(config, self.number("gpu_id")), model)

    def _run_training(self, nlp: "Language", model: Path) -> None:
        """Into the folder above `model`."""
        from .training import run_training

        if model == self.pipeline_dir:
            self._keep_old_pipeline()
        run_training(nlp, restricted_folder(self.writes(model).parent), self.number("gpu_id"))

    def evaluate(self) -> None:
        from ..evaluation.pipeline import evaluate_pipeline

        results = evaluate_pipeline(self.reads(self.pipeline_dir), self.reads(self.labels_dir / "dev.spacy"))
        self._write_metrics(results)

    def _write_metrics(self, results: dict[str, Any]) -> None:
        from ..evaluation.change import measure_change

        if self._corrections_path and self.pipeline_dir != _SMALL:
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
            name=self[self.name_variable] + "_small" * (self.pipeline_dir == _SMALL),
            version=self["version"],
            card=self.reads(self.card_file),
            metrics=self.reads(self.metrics_file),
            sources=sources,
        )
        print(*wheels, sep="\n")

    def distil(self) -> None:
        from .distil import distil_pipeline

        if not self["text"]:
            raise DomainLMError("The small pipeline learns from unlabelled notes: name them in text.")
        text, labels = self.reads(self.text_dir / "train.jsonl"), self.reads(self.labels_dir / "train.spacy")
        base, minutes = self["small_base"] and self.model(self["small_base"]), self.number("small_minutes", float)
        teacher, output = self.reads(self.pipeline_dir), self.writes(_SMALL)
        self.show(distil_pipeline(teacher, text, output, labels=labels, max_minutes=minutes, base=base))

    def small_package(self) -> None:
        """Scored as the large one is, so that the two compare."""
        self.pipeline_dir, self.metrics_file = _SMALL, Path("metrics/small.json")
        self.wheels_dir = self.wheels_dir if self.wheels_dir == PACKAGES else self.wheels_dir.with_name("small")
        self.evaluate()
        self.package()

    def summary(self, *more_metrics: Path) -> None:
        metrics = [self.reads(path) for path in (self.metrics_file, *more_metrics)]
        write_summary(metrics, self.reads(PACKAGES), self.writes("metrics/summary.txt"))

    def bundle(self, *more_models: str, project: Path | None = None) -> None:
        from .bundle import write_bundle

        small = ["small_base"] if self.get("small_base") else []
        models = {variable: self[variable] for variable in ("base", *more_models, *small)}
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

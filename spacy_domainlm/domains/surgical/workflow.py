"""The workflows of the surgical pipeline: the quick one, and `full`, which adds public corpora."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...formats.documents import find_files
from ...project.workflow import PACKAGES, Build, check_inputs, listed

_SOURCES = Path("corpus/sources")
_ROLES, _ENTITIES = Path("training/roles/model-last"), Path("training/entities/model-last")
_EWT, _ROLESETS, _PUBLIC_ENTITIES = (
    Path("corpus/ewt"),
    Path("corpus/rolesets.json"),
    Path("corpus/public-entities.spacy"),
)


def check_surgical_settings(settings: Mapping[str, str]) -> None:
    find_files([Path(settings["text"])])
    check_inputs(settings)


class SurgicalBuild(Build):
    text_dir, labels_dir = Path("corpus/surgical-text"), Path("corpus/surgical-labels")
    lm_dir, pipeline_dir = Path("training/surgical-lm"), Path("training/surgical/model-last")
    metrics_file, wheels_dir = Path("metrics/surgical.json"), Path("training/wheels/surgical")
    card_file = Path("configs/surgical-card.yml")
    shown = (
        "text text_col labels corrections entity_labels encoding sep rejects pseudonymise base recipe max_steps "
        "max_minutes config train_steps tuned_layers self_train gpu_id name version"
    ).split()

    def check(self) -> None:
        check_surgical_settings(self)

    def labels(self, *more: str) -> None:
        from ...pipeline.labels import read_labelled
        from ...project.convert import convert_labels

        inputs, allowed = list(map(self.reads, (self["labels"], *more))), listed(self["entity_labels"])
        corrections = self._corrections(partial(read_labelled, entity_labels=allowed or None))
        output = self.writes(self.labels_dir)
        self.show(convert_labels(inputs, output, entity_labels=allowed or None, corrections=corrections))

    def _training_config(self, settings: Mapping[str, str] | None = None) -> Any:
        self.reads(self.labels_dir)
        return self._config_on_lm(self["config"], "train_steps", settings)

    def _config_on_lm(self, config: str, steps: str, settings: Mapping[str, str] | None = None) -> Any:
        self.reads(self.lm_dir)
        return self._read_config(config, {"training.max_steps": self.number(steps), **(settings or {})})

    def publish(self) -> None:
        from ...project.wheels import publish_all

        publish_all(self.reads(self.wheels_dir.parent), self.writes(PACKAGES))

    def summary(self, *more_metrics: Path) -> None:
        super().summary(Path("metrics/dutch.json"))

    def bundle(self, *more_models: str, project: Path | None = None) -> None:
        super().bundle("nl_encoder")

    def compare(self) -> None:
        from ...errors import DomainLMError
        from ...evaluation.compare import compare
        from ...evaluation.report import verdict_lines

        if self["compare_encoder"] not in ("frozen", "fine-tune"):
            raise DomainLMError(f"compare_encoder is {self['compare_encoder']!r}; it must be frozen or fine-tune.")
        labels, probes, page = self.reads(self.labels_dir), self.reads("assets/probes"), Path("metrics/comparison.html")
        self.writes(page.with_suffix(".json"))
        results = compare(
            [self.model(self["base"]), self.model(self.lm_dir)],
            self.writes(page),
            text=self.reads(self.text_dir / "heldout.jsonl"),
            probes=[probes / "anatomy.jsonl", probes / "terminology.jsonl"],
            sentences=labels / "dev.spacy",
            roles=(labels / "train.spacy", labels / "dev.spacy"),
            folds=self.number("folds"),
            fine_tune=self["compare_encoder"] == "fine-tune",
        )
        print(*verdict_lines(results), f"Wrote {page} and {page.with_suffix('.json')}.", sep="\n")

    def finetune(self) -> None:
        self.pipeline_dir = Path("training/surgical-finetuned/model-last")
        self.metrics_file = Path("metrics/surgical-finetuned.json")
        self.reads(self.labels_dir)
        self.reads(self.lm_dir)
        self._train(self._read_config("configs/surgical-finetune.cfg"), self.pipeline_dir)
        self.evaluate()

    def fetch(self) -> None:
        from ...project.sources import fetch_sources

        mirror, optional = Path(self["mirror"]) if self["mirror"] else None, listed(self["opt_in"])
        for source in fetch_sources(self.reads("project.yml"), self.writes(_SOURCES), mirror=mirror, opt_in=optional):
            print(f"{source['name']}: {source['license']}")


class FullBuild(SurgicalBuild):
    prefix = "full-"
    text_dir, labels_dir = Path("corpus/full-text"), Path("corpus/full-labels")
    card_file = Path("configs/full-card.yml")

    def labels(self, *more: str) -> None:
        from ...project.corpora import convert_entities, convert_frames, convert_roles, parse_map

        sources = self.reads(_SOURCES)
        for side in ("train", "dev", "test"):
            output, documents = (
                self.writes(_EWT / f"{side}.spacy"),
                sources / f"ewt-roles/docs/evaluation/ewt.{side}.txt",
            )
            self.show(convert_roles([sources / "ewt-roles"], output, words=sources / "ewt-words", documents=documents))
        self.show(convert_frames([sources / "frames"], self.writes(_ROLESETS)))
        super().labels("assets/full/labelled")
        mapping = parse_map(self["entity_map"])
        self.show(convert_entities([sources / "medical"], self.writes(_PUBLIC_ENTITIES), labels=mapping))

    def corpus(self, **settings: Any) -> None:
        mix = [self.reads(path) for path in ("assets/surgical/prose", "assets/full/prose", _SOURCES / "medical")]
        super().corpus(mix=mix, exclude=[self.reads("assets/probes")])

    def pretrain(self) -> None:
        self._pretrain(self["full_recipe"], {})

    def roles(self) -> None:
        self.reads(_EWT)
        self._train(self._config_on_lm("configs/roles.cfg", "roles_steps"), _ROLES)

    def entities(self) -> None:
        self.reads(_PUBLIC_ENTITIES)
        self.reads(self.labels_dir)
        self._train(self._config_on_lm("configs/entities.cfg", "entities_steps"), _ENTITIES)

    def _training_config(self, settings: Mapping[str, str] | None = None) -> Any:
        paths = {
            "paths.train": self.labels_dir / "train.spacy",
            "paths.dev": self.labels_dir / "dev.spacy",
            "initialize.components.ner.start_from": self.reads(_ENTITIES),
            "initialize.components.srl.start_from": self.reads(_ROLES),
            "initialize.components.srl.rolesets": self.reads(_ROLESETS),
        }
        return super()._training_config({name: path.as_posix() for name, path in paths.items()})

    def package(self, sources: Path | None = None) -> None:
        self.evaluate()
        super().package(self.reads(_SOURCES / "sources.json"))

"""The workflow of a project that `init` wrote for the user's own labels."""

import logging
import math
import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import DomainLMError
from ...formats.documents import find_files
from ...formats.records import LabelledDocument
from ..corrections import names_in
from ..variables import PROJECT_FILE
from ..workflow import PACKAGES, Build, add_masked_lm, check_inputs

if TYPE_CHECKING:
    from spacy.language import Language

FILES = (PROJECT_FILE, "config.cfg", "card.yml", "pretrain.cfg")
STEPS = {
    "settings": "Print and check the variables",
    "labels": "Split and convert the labels",
    "corpus": "Clean and split the text",
    "pretrain": "Adapt the encoder to the text",
    "train": "Train the heads",
    "self-train": "Train again with guessed labels of the text",
    "evaluate": "Score on whole held-out documents",
    "package": "Build the wheels",
    "summary": "Print the scores",
    "distil": "Teach a small pipeline on the text",
    "small-package": "Score it and build its wheel",
    "bundle": "Pack for a server with no internet",
}
_CHECKPOINTS = 4
_HELD_OUT = {
    "dev": "They were held out of training, but chose among its checkpoints.",
    "test": "They are the test set, and had no part in training.",
}

log = logging.getLogger(__name__)


def is_own_project(folder: Path) -> bool:
    return (folder / PROJECT_FILE).is_file() and b"step own " in (folder / PROJECT_FILE).read_bytes()


def steps_for(tokens: int, frames: bool = False, tuned: bool = False) -> int:
    """More labels get more steps but fewer passes. With frames or tuned layers, each step takes much longer."""
    return max(200, round((2.5 if tuned else 3.5 if frames else 5) * math.sqrt(tokens)))


class OwnBuild(Build):
    text_dir, labels_dir = Path("corpus/text"), Path("corpus/labels")
    lm_dir, pipeline_dir = Path("training/lm"), Path("training/pipeline/model-best")
    metrics_file, wheels_dir, card_file = Path("metrics/scores.json"), PACKAGES, Path("card.yml")

    def check(self) -> None:
        from ...models.checkpoints import has_masked_lm

        check_inputs(self)
        if not re.fullmatch(r"auto|[1-9]\d*", self["train_steps"]):
            raise DomainLMError(f"train_steps is {self['train_steps']!r}; it must be auto, or 1 or more.")
        if self["text"]:
            find_files([Path(self["text"])])
            if not has_masked_lm(self["base"]):
                raise DomainLMError(
                    f"The model '{self['base']}' has no masked-LM head, so it cannot be pre-trained: "
                    'name another base, or set text to "".'
                )

    def labels(self) -> None:
        from ...pipeline.labels import read_labelled
        from ...pipeline.labels.counting import training_passages
        from ..convert import write_sides
        from .new import heads_for

        nlp, counts = self._blank(), Counter[str]()
        sides = self._sides(nlp, counts)
        corrections = self._corrections(
            partial(read_labelled, names=names_in(sides["train"]), encoding=self["encoding"])
        )
        self.show(write_sides(nlp, sides, self.writes(self.labels_dir), counts, corrections))
        learnt = sides["train"] + (corrections.learnt if corrections else [])
        passages = [part for parts in training_passages(nlp, learnt, Counter()) for part in parts]
        factories = {block.get("factory") for block in self._config()["components"].values()}
        for name, block in heads_for(passages, nlp).items():
            if block["factory"] not in factories:
                log.warning(
                    "The labels call for a '%s', which %s lacks. `init` writes its block.", name, self["config"]
                )

    def corpus(self, **settings: Any) -> None:
        if self._has_text():
            super().corpus(lang=self._config()["nlp"]["lang"])

    def pretrain(self) -> None:
        if self._has_text():
            super().pretrain()

    def _training_config(self) -> Any:
        from spacy.tokens import DocBin

        from ...models.checkpoints import has_masked_lm

        config, encoder = self._config(), self.model(self.lm_dir if self["text"] else self["base"])
        tokens = sum(map(len, DocBin().from_disk(self.reads(self.labels_dir) / "train.spacy").tokens))
        auto = steps_for(tokens, frames="srl" in config["nlp"]["pipeline"], tuned=bool(self._amount("tuned_layers")))
        steps = auto if self["train_steps"] == "auto" else self.number("train_steps")
        between = max(1, math.ceil(steps / _CHECKPOINTS))
        config["paths"]["encoder"] = encoder
        config["training"] |= {"max_steps": between * min(steps, _CHECKPOINTS), "eval_frequency": between}
        if self["text"] or has_masked_lm(encoder):
            add_masked_lm(config, encoder)
        self.show({"tokens": tokens, "steps": config["training"]["max_steps"]})
        return config

    def _run_training(self, nlp: "Language", model: Path) -> None:
        nlp.meta["name"] = self["name"]
        super()._run_training(nlp, model)

    def evaluate(self) -> None:
        """From the labels as they were written, so that those which cannot be learnt count too."""
        from ...evaluation.pipeline import evaluate_documents
        from ...pipeline.loading import load_pipeline, use_gpu

        use_gpu(self.number("gpu_id"))
        nlp = load_pipeline(self.reads(self.pipeline_dir))
        sides = self._sides(nlp, Counter())
        side = "test" if "test" in sides else "dev"
        results = {"name": f"{nlp.lang}_{self['name']}", **evaluate_documents(nlp, sides[side])}
        del nlp  # the old and the new pipeline may be loaded next
        self._write_metrics({**results, "held_out": _HELD_OUT[side]})

    def bundle(self, *more_models: str, project: Path | None = None) -> None:
        super().bundle(project=Path())

    def _has_text(self) -> bool:
        if not self["text"]:
            print("There is no text, so the encoder is not pre-trained.")
        return bool(self["text"])

    def _config(self) -> Any:
        return self._read_config(self["config"])

    def _blank(self) -> "Language":
        """The tokenizer and the splitter of the config."""
        import spacy

        config = self._config().interpolate()
        nlp = spacy.blank(config["nlp"]["lang"], config={"nlp": {"tokenizer": config["nlp"]["tokenizer"]}})
        splitter = dict(config["components"]["sentencizer"])
        nlp.add_pipe(splitter.pop("factory"), config=splitter)
        return nlp

    def _sides(self, nlp: "Language", not_learnt: Counter) -> dict[str, list[LabelledDocument]]:
        from ...pipeline.labels import read_labelled
        from ..convert import split

        read = partial(read_labelled, [self.reads(self["labels"])], not_learnt=not_learnt, encoding=self["encoding"])
        if re.fullmatch(r"[\d.]+", self["dev"]) and not Path(self["dev"]).exists():
            if not 0 < (share := self.number("dev", float)) < 1:
                raise DomainLMError(f"dev is {self['dev']}; it must be between 0 and 1, or a file or a folder.")
            return split(nlp, read(), share)
        return split(nlp, read(dev=self.reads(self["dev"])), 0.1)

"""The workflow of the Dutch pipeline."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import DomainLMError
from ...files import replacing
from ...formats.documents import find_files
from ...project.workflow import Build, add_masked_lm, reading_settings

if TYPE_CHECKING:
    from ...pretraining.recipe import Recipe

_MASKED_LM_LAYERS = 10  # its last layer alone is too much given to guessing pieces
_NO_TEXT = "none"
_CONFIG = Path("training/dutch.cfg")


class DutchBuild(Build):
    prefix, variable_prefix, name_variable = "nl-", "nl_", "nl_name"
    text_dir, labels_dir = Path("corpus/dutch-text"), Path("corpus/dutch-labels")
    lm_dir, pipeline_dir = Path("training/dutch-lm"), Path("training/dutch/model-last")
    metrics_file, wheels_dir = Path("metrics/dutch.json"), Path("training/wheels/dutch")
    card_file = Path("configs/dutch-card.yml")
    shown = (
        "nl_labels nl_encoder nl_text nl_text_col nl_base nl_recipe nl_max_steps nl_config nl_train_steps nl_layers "
        "nl_corrections nl_tuned_layers nl_self_train gpu_id nl_name version encoding sep rejects"
    ).split()

    def check(self) -> None:
        check_dutch_settings(self)

    def labels(self) -> None:
        from .labels import convert_icf, read_icf_labels, scales_in

        labels, config = self.reads(self["nl_labels"]), self.reads(self["nl_config"])
        corrections = self._corrections(partial(read_icf_labels, scales=scales_in(config)))
        self.show(convert_icf([labels], self.writes(self.labels_dir), config, corrections=corrections))

    def encoder(self) -> None:
        for name in (
            "nl_config",
            *(["nl_encoder"] if self["nl_text"] == _NO_TEXT else ["nl_text", "nl_base", "nl_recipe"]),
        ):
            self.reads(self[name])
        prepare_dutch_encoder(self, self.writes(self.text_dir), self.writes(self.lm_dir), self.writes(_CONFIG))

    def _base(self) -> str | None:
        if self["nl_text"] == _NO_TEXT:
            return self["nl_encoder"]
        return None if _recipe(self).strategy == "scratch" else self["nl_base"]

    def _training_config(self) -> Any:
        self.reads(self.labels_dir)
        self.reads(self["nl_encoder"] if self["nl_text"] == _NO_TEXT else self.lm_dir)
        return self._read_config(_CONFIG, {"training.max_steps": self.number("nl_train_steps")})


def check_dutch_settings(settings: Mapping[str, str]) -> None:
    from ...models.checkpoints import load_masked_lm
    from ...models.encoder import check_encoder
    from ...pipeline.labels import LABEL_FILES
    from ...project.package import check_name

    find_files([Path(settings["nl_labels"])], LABEL_FILES)
    find_files([Path(settings["nl_config"]), Path(settings["nl_recipe"])], [".cfg"])
    check_name(settings["nl_name"], settings["version"])
    if not re.fullmatch(r"auto|[1-9]\d*", settings["nl_layers"]):
        raise DomainLMError(f"nl_layers is {settings['nl_layers']!r}; it must be auto, or 1 or more.")
    if not settings["nl_text"]:
        raise DomainLMError(f"nl_text is empty: give a path, or '{_NO_TEXT}'.")
    if settings["nl_text"] == _NO_TEXT:
        check_encoder(settings["nl_encoder"])
        return
    find_files([Path(settings["nl_text"])])
    if _recipe(settings).strategy != "scratch":
        load_masked_lm(settings["nl_base"])


def _recipe(settings: Mapping[str, str]) -> "Recipe":
    from ...pretraining.recipe import Recipe

    steps = settings["nl_max_steps"]
    budget = (int(steps) or None) if steps.isdigit() else steps
    return Recipe.load(Path(settings["nl_recipe"]), base=settings["nl_base"], max_steps=budget)


def prepare_dutch_encoder(settings: Mapping[str, str], corpus_dir: Path, model_dir: Path, output: Path) -> None:
    """Pre-train if there is a text, and write the training config. It gets `masked_lm` if its encoder has that head."""
    from spacy.util import load_config

    from ...models.checkpoints import has_masked_lm

    if settings["nl_text"] == _NO_TEXT:
        encoder = settings["nl_encoder"]
    else:
        from ...pretraining.corpus import build_corpus
        from ...pretraining.run import pretrain

        text, column = Path(settings["nl_text"]), settings["nl_text_col"]
        build_corpus([text], corpus_dir, text_col=column, lang="nl", **reading_settings(settings))
        pretrain(corpus_dir, model_dir, _recipe(settings))
        encoder = model_dir.as_posix()
    config = load_config(settings["nl_config"], overrides={"paths.encoder": encoder})
    has_head = has_masked_lm(encoder)
    if settings["nl_layers"] != "auto" or has_head:
        layers = _MASKED_LM_LAYERS if settings["nl_layers"] == "auto" else int(settings["nl_layers"])
        config["components"]["transformer"]["model"]["layers"] = layers
    if has_head:
        config["components"]["transformer"]["model"]["keep_last_layer"] = False
        add_masked_lm(config, encoder)
    with replacing(output) as new:
        config.to_disk(new, interpolate=False)

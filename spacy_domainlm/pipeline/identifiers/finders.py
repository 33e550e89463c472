"""What finds people and places that nothing in their form gives away."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import spacy
import torch

from ...errors import DomainLMError
from ...models.checkpoints import from_pretrained, load_config, load_tokenizer
from ...models.runtime import best_device
from ...models.windows import Windower
from ..loading import is_pipeline
from .found import KINDS, Found
from .scores import calm, names_in, read_words
from .taught import TaughtFinder

Finder = Callable[[Sequence[str]], list[list[Found]]]

BUNDLED = Path("models")  # where a bundle has the hub's models
_ENCODERS = {"en": "FacebookAI/roberta-base"}
_MULTILINGUAL = "FacebookAI/xlm-roberta-base"
_KINDS = {
    **dict.fromkeys("PER PERSON PERS NAME PATIENT DOCTOR STAFF".split(), "PERSON"),
    **dict.fromkeys("GPE LOC LOCATION CITY COUNTRY STREET ADDRESS HOSPITAL FAC".split(), "GPE"),
    **{label: label for label in ("DATE", "PHONE", "EMAIL", "ID", "AGE")},
}


def model_of(name: str, lang: str = "en") -> str | None:
    """The model that a finder needs. "auto" is the library's own finder, and "auto:ENCODER" that on another encoder."""
    if name == "auto":
        return _ENCODERS.get(lang, _MULTILINGUAL)
    return None if name == "patterns" else name.removeprefix("auto:")


def load_finder(name: str, lang: str = "en") -> Finder:
    if not (model := model_of(name, lang)):
        return lambda sentences: [[] for _ in sentences]
    if not Path(model).exists() and (BUNDLED / model).is_dir():
        model = str(BUNDLED / model)
    try:
        if name.partition(":")[0] == "auto":
            return TaughtFinder(model, lang)
        return _SpacyFinder(model) if is_pipeline(model) else _TransformerFinder(model)
    except DomainLMError as error:
        raise DomainLMError(f"{str(error).rstrip('.')}. Without the finder's model, names would stay.") from None


def _check_labels(name: str, labels: Sequence[str]) -> None:
    if not any(_kind(label) in KINDS for label in labels):
        raise DomainLMError(f"'{name}' has no label for people or places, such as PER, PERSON, LOC or GPE.")


def _kind(label: str) -> str | None:
    return _KINDS.get(re.sub(r"^[BIESLU]-", "", label.upper()))


class _SpacyFinder:
    """One that was trained with the kit also gives its dates and numbers. To spaCy's own, "two days" is a date."""

    def __init__(self, name: str) -> None:
        self.nlp = spacy.load(name)
        _check_labels(name, [label for labels in self.nlp.pipe_labels.values() for label in labels])
        self.own = "domainlm_ner" in self.nlp.pipe_factories.values()

    def __call__(self, sentences: Sequence[str]) -> list[list[Found]]:
        with self.nlp.memory_zone():  # or else the vocabulary grows with the corpus
            return [
                [
                    Found(e.start_char, e.end_char, kind)
                    for e in doc.ents
                    if (kind := _kind(e.label_)) and (self.own or kind in KINDS)
                ]
                for doc in self.nlp.pipe(sentences if self.own else map(calm, sentences))
            ]


class _TransformerFinder:
    """A word is a name if its first piece says so."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForTokenClassification

        labels = load_config(name).id2label
        _check_labels(name, list(labels.values()))
        self.model: Any = from_pretrained(AutoModelForTokenClassification, name, dtype=torch.float32).to(best_device())
        self.windower = Windower(load_tokenizer(name), self.model.base_model)
        self.columns = torch.tensor([[float(_kind(labels[n]) == kind) for kind in KINDS] for n in range(len(labels))])

    def __call__(self, sentences: Sequence[str]) -> list[list[Found]]:
        read = read_words(list(map(calm, sentences)), self.windower, self._score)
        return [
            names_in(sentence, [(word, scores[0].tolist()) for word, scores in words])
            for sentence, words in zip(sentences, read, strict=True)
        ]

    def _score(self, rows: list[list[int]]) -> Sequence[torch.Tensor]:
        return list(self.model(**self.windower.pad(rows, self.model.device)).logits.softmax(-1).cpu() @ self.columns)

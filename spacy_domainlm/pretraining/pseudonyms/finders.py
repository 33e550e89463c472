"""Find people and places with a model that the user names."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import spacy
import torch
from transformers import AutoModelForTokenClassification

from ...errors import DomainLMError
from ...models.checkpoints import from_pretrained, load_config, load_tokenizer
from ...models.runtime import best_device
from ...models.windows import Pieces, Windower, batches_by_length
from ...pipeline.loading import is_pipeline
from .patterns import Found

Finder = Callable[[Sequence[str]], list[list[Found]]]

_KINDS = {
    **dict.fromkeys("PER PERSON PERS NAME PATIENT DOCTOR STAFF".split(), "PERSON"),
    **dict.fromkeys("GPE LOC LOCATION CITY COUNTRY STREET ADDRESS".split(), "GPE"),
}
_THRESHOLD = 0.3  # below a half, because a missed name costs more than a lost word
_SHOUTED = re.compile(r"\b[A-Z]{4,}\b")
_WORD = re.compile(r"[^\W_]+(?:(?:-|['’](?![sS]\b))[^\W\d_]+)*")


def load_finder(name: str) -> Finder:
    if name == "patterns":
        return lambda sentences: [[] for _ in sentences]
    if is_pipeline(name):
        return _SpacyFinder(name)
    return _TransformerFinder(name)


def _check_labels(name: str, labels: Sequence[str]) -> None:
    if not any(map(_kind, labels)):
        raise DomainLMError(f"'{name}' has no label for people or places, such as PER, PERSON, LOC or GPE.")


def _kind(label: str) -> str | None:
    return _KINDS.get(re.sub(r"^[BIESLU]-", "", label.upper()))


def _calm(sentence: str) -> str:
    """Models that learnt from news miss names in capitals. The offsets stay as they are."""
    return _SHOUTED.sub(lambda word: word[0].capitalize(), sentence)


class _SpacyFinder:
    def __init__(self, name: str) -> None:
        self.nlp = spacy.load(name)
        _check_labels(name, [label for labels in self.nlp.pipe_labels.values() for label in labels])

    def __call__(self, sentences: Sequence[str]) -> list[list[Found]]:
        with self.nlp.memory_zone():  # or else the vocabulary grows with the corpus
            return [
                [Found(e.start_char, e.end_char, kind) for e in doc.ents if (kind := _kind(e.label_))]
                for doc in self.nlp.pipe(map(_calm, sentences))
            ]


class _TransformerFinder:
    """Reads every sentence whole, however long, and gives whole words."""

    def __init__(self, name: str) -> None:
        labels = load_config(name).id2label
        _check_labels(name, list(labels.values()))
        self.model: Any = from_pretrained(AutoModelForTokenClassification, name, dtype=torch.float32).to(best_device())
        self.windower = Windower(load_tokenizer(name), self.model.base_model)
        self.columns = torch.tensor(
            [[float(_kind(labels[n]) == kind) for kind in ("PERSON", "GPE")] for n in range(len(labels))]
        )

    def __call__(self, sentences: Sequence[str]) -> list[list[Found]]:
        split = self.windower.split(list(map(_calm, sentences)))
        windows = [(n, stretch) for n, pieces in enumerate(split) for stretch in self.windower.windows(pieces)]
        rows = [self.windower.wrap(split[n].ids[stretch]) for n, stretch in windows]
        scores = [torch.zeros(len(pieces.ids), 2) for pieces in split]
        for batch in batches_by_length(list(map(len, rows)), 1024):
            with torch.no_grad():
                logits = self.model(**self.windower.pad([rows[i] for i in batch], self.model.device)).logits
            for i, row in zip(batch, logits.softmax(-1).cpu() @ self.columns, strict=True):
                number, stretch = windows[i]
                scores[number][stretch] = row[len(self.windower.prefix) :][: stretch.stop - stretch.start]
        return [_spans(*parts) for parts in zip(sentences, split, scores, strict=True)]


def _spans(sentence: str, pieces: Pieces, scores: torch.Tensor) -> list[Found]:
    """A word is a name if its first piece says so. Neighbouring words of one kind make one span."""
    by_character: dict[int, Sequence[float]] = {}
    for (start, end), row in zip(pieces.offsets, scores.tolist(), strict=True):
        by_character |= dict.fromkeys(range(start, end), row)
    spans: list[Found] = []
    for word in _WORD.finditer(sentence):
        person, place = by_character.get(word.start(), (0, 0))
        if person + place >= _THRESHOLD:
            label = "PERSON" if person >= place else "GPE"
            joins = spans and spans[-1].label == label and sentence[spans[-1].end : word.start()] in (" ", ". ")
            spans.append(Found(spans.pop().start if joins else word.start(), word.end(), label))
    return spans

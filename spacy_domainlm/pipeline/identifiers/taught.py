"""The library's own finder: a frozen encoder, and a linear model that learns from the sentences beside this file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
import torch
from numpy.typing import NDArray

from ...formats.labels import parse_labels
from ...models.checkpoints import load_encoder, load_tokenizer
from ...models.fast.int8 import has_bert_layout
from ...models.fast.onednn import fast_products
from ...models.fast.unpadded import mean_of_top_layers
from ...models.runtime import best_device
from ...models.windows import Windower
from .found import KINDS, Found
from .scores import Word, calm, names_in, read_words

_DEPTH, _LAYERS = 8, 5  # the layers above these know less of a word's kind, and would take half as long again
_STRENGTH = 0.02


class TaughtFinder:
    def __init__(self, encoder: str, lang: str) -> None:
        from sklearn.linear_model import LogisticRegression  # slow to import

        self.encoder = load_encoder(encoder).to(best_device())
        if has_bert_layout(self.encoder):
            del self.encoder.encoder.layer[_DEPTH:]
            self.encoder.config.num_hidden_layers = len(self.encoder.encoder.layer)
        self.windower = Windower(load_tokenizer(encoder), self.encoder)
        lessons = list(_lessons(lang))
        rows, kinds = [], []
        for (_, spans), words in zip(lessons, self._features([text for text, _ in lessons]), strict=True):
            rows += [row for _, row in words]
            kinds += [next((s.label for s in spans if s.start <= start < s.end), "") for (start, _), _ in words]
        table = numpy.stack(rows)
        self.mean, self.scale = table.mean(0), table.std(0) + 1e-6
        self.model = LogisticRegression(C=_STRENGTH, max_iter=300).fit((table - self.mean) / self.scale, kinds)

    def __call__(self, sentences: Sequence[str]) -> list[list[Found]]:
        features = list(self._features(sentences))
        if not (rows := [row for words in features for _, row in words]):
            return [[] for _ in sentences]
        columns = [list(self.model.classes_).index(kind) for kind in KINDS]
        scores = iter(self.model.predict_proba((numpy.stack(rows) - self.mean) / self.scale)[:, columns].tolist())
        return [
            names_in(sentence, [(word, next(scores)) for word, _ in words])
            for sentence, words in zip(sentences, features, strict=True)
        ]

    def _features(self, sentences: Sequence[str]) -> Iterator[list[tuple[Word, NDArray]]]:
        texts = list(map(_as_read, sentences))
        for text, words in zip(texts, read_words(texts, self.windower, self._encode), strict=True):
            cased = not text[1:].islower()
            shapes = [(text[start].isupper(), cased and text[start].islower()) for (start, _), _ in words]
            yield [
                (word, numpy.append(vectors.mean(0).numpy(), shape))
                for (word, vectors), shape in zip(words, shapes, strict=True)
            ]

    def _encode(self, rows: list[list[int]]) -> Sequence[torch.Tensor]:
        with fast_products():
            return mean_of_top_layers(self.encoder, rows, _LAYERS).split(list(map(len, rows)))


def _as_read(sentence: str) -> str:
    """Where capitals say nothing, there are none."""
    return "".join(letter.lower()[0] for letter in sentence) if sentence.isupper() else calm(sentence)


def _lessons(lang: str) -> Iterator[tuple[str, list[Found]]]:
    """A language that has no sentences of its own learns from all. Every other one comes in lower case too."""
    own = Path(__file__).with_name(f"{lang}.labels")
    for path in [own] if own.is_file() else sorted(own.parent.glob("*.labels")):
        (document,) = parse_labels(path.read_text(encoding="utf-8"), path)
        records: list[Any] = [record for paragraph in document.paragraphs for record in paragraph]
        for number, record in enumerate(records):
            spans = [Found(entity["start"], entity["end"], entity["label"]) for entity in record["entities"]]
            yield record["text"], spans
            if number % 2:
                yield _as_read(record["text"].upper()), spans

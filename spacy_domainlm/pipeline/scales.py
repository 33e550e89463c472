"""A level on each of some scales, for each sentence or for the whole text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.special import expit
from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..errors import DomainLMError
from .head import Batch, Head, gold_offsets, listener_config
from .level_spans import LEVELS

Scales = Mapping[str, Sequence[float]]


def score_scales(examples: Iterable[Example], *, scales: Scales, **_: Any) -> dict[str, float | None]:
    """The mean error in the levels of whole docs, and 1 less that error as a share of each scale."""
    errors, fits = [], []
    for example in (example for example in examples if LEVELS.key in example.reference.spans):
        gold, found = LEVELS.means(example.reference), LEVELS.means(example.predicted)
        for name in gold.keys() & found.keys():
            errors.append(abs(found[name] - gold[name]))
            fits.append(1 - errors[-1] / (scales[name][1] - scales[name][0]))
    return {"levels_mae": fmean(errors) if errors else None, "levels_fit": fmean(fits) if fits else None}


@registry.scorers("domainlm.scales_scorer.v1")
def make_scales_scorer() -> Callable:
    return score_scales


class ScaleRegressor(Head):
    """Sets `doc._.levels`. A scale applies `always`, or else where the class of its name reaches the threshold.

    With `whole_text`, a doc gets one level from all its sentences together.
    """

    stored = LEVELS

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        return self.cfg["scales"]

    def configure(self, setting: str, value: Any) -> None:
        """A config that names no scales takes the saved ones."""
        if setting == "scales" and value and self.labels and set(value) != set(self.labels):
            raise DomainLMError(
                f"'{self.name}' was trained on the scales {', '.join(self.labels)}, and the config gives it others."
            )
        if setting != "scales" or value:
            super().configure(setting, value)

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": len(self.labels)}

    def predict(self, docs: Iterable[Doc]) -> tuple[Batch, NDArray]:
        batch = Batch(docs)
        scores = self.run(batch)[0] if batch.sentences else numpy.zeros((0, len(self.labels)))
        low, high = self._ends()
        return batch, low + (high - low) * self._shares(batch, scores.astype("d"))

    def set_annotations(self, docs: Iterable[Doc], scores: tuple[Batch, NDArray]) -> None:
        batch, levels = scores
        found: list[list[Any]] = [[] for _ in batch.docs]
        for sentence, row in zip(batch.sentences, levels.tolist(), strict=True):
            words, cats = sentence.to_span(0, len(sentence.tokens), ""), sentence.span._.cats or {}
            if self.cfg.get("whole_text"):
                words, cats = words.doc[:], words.doc.cats
                found[sentence.doc_index].clear()
            cats = {**cats, **dict.fromkeys(self.cfg.get("always", ()), 1.0)}
            if missing := [name for name in self.labels if name not in cats]:
                raise DomainLMError(f"'{self.name}' needs a 'domainlm_textcat' before it that knows {missing[0]}.")
            found[sentence.doc_index] += [
                (words, name, cats[name], level)
                for name, level in zip(self.labels, row, strict=True)
                if cats[name] >= self.cfg["threshold"]
            ]
        for doc, items in zip(batch.docs, found, strict=True):
            self.stored.set(doc, items)

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        """A level that is not given teaches nothing."""
        truths = numpy.full((len(batch.sentences), len(self.labels)), numpy.nan)
        gold = batch.by_sentence(
            [(*gold_offsets(example, span), span) for span in example.reference.spans.get(self.stored.key, ())]
            for example in examples
        )
        for row, sentence, evidence in zip(truths, batch.sentences, gold, strict=True):
            for start_char, end_char, span in evidence:
                start, end, _ = sentence.positions(start_char, end_char)
                if start < end and (level := self.stored.level_of(span)) is not None:
                    row[self.label_index(span.label_)] = level
        low, high = self._ends()
        if ((truths < low) | (truths > high)).any():
            raise DomainLMError(f"A training doc has a level outside the scales of '{self.name}'.")

        def get_loss(scores: NDArray) -> tuple[float, list[NDArray]]:
            gradient = numpy.nan_to_num(self._shares(batch, scores) - (truths - low) / (high - low))
            return float((gradient**2).sum()), [gradient]

        return batch.inputs(), get_loss

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        return super().score(examples, scales=self.cfg["scales"], **settings)

    def _shares(self, batch: Batch, scores: NDArray) -> NDArray:
        return expit(batch.doc_means(scores) if self.cfg.get("whole_text") else scores)

    def _ends(self) -> NDArray:
        return numpy.array([self.cfg["scales"][name] for name in self.labels], dtype="d").reshape(-1, 2).T


def check_scales(scales: Scales) -> None:
    for name, ends in scales.items():
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise DomainLMError(f"The scale of {name} is {ends}; it must be its lowest and highest level, as [0, 4].")


@Language.factory(
    "domainlm_scales",
    requires=["doc.sents"],
    assigns=["doc.spans", "doc._.levels", "span._.levels"],
    default_config={
        "model": listener_config("domainlm.Classifier.v1"),
        "scales": [],
        "always": [],
        "whole_text": False,
        "threshold": 0.5,
        "scorer": {"@scorers": "domainlm.scales_scorer.v1"},
    },
    default_score_weights={"levels_fit": 1.0, "levels_mae": 0.0},
)
def make_scales(
    nlp: Language,
    name: str,
    model: Model,
    scales: list[list[Any]],
    always: list[str],
    whole_text: bool,
    threshold: float,
    scorer: Callable | None,
) -> ScaleRegressor:
    """Each of `scales` is its name, its lowest level and its highest. A config's keys could not hold every name."""
    ends = {scale[0]: scale[1:] for scale in scales}
    check_scales(ends)
    settings = {"always": always, "whole_text": whole_text, "threshold": threshold}
    return ScaleRegressor(nlp.vocab, model, name, scorer, scales=ends, **settings)

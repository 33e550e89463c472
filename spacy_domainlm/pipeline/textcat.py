"""Sentence classification, trained from ordinary `doc.cats`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, Literal

import numpy
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax
from spacy import registry
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..errors import DomainLMError
from .extensions import offer
from .head import Batch, Head, listener_config

offer("cats", Span, default=None)


def score_cats(examples: Iterable[Example], *, labels: Sequence[str], multi_label: bool, **_: Any) -> dict[str, Any]:
    return Scorer.score_cats(examples, "cats", labels=labels, multi_label=multi_label)


@registry.scorers("domainlm.textcat_scorer.v1")
def make_textcat_scorer() -> Callable:
    return score_cats


class SentenceCategorizer(Head):
    """Sets `sent._.cats`, and `doc.cats` from them.

    A doc has a label if any of its sentences has it. So a doc's probability is its sentences' highest, and for
    the `negative_label`, which says that nothing applies, their lowest. Training goes by the same rule.
    With `pooling = "mean"`, a doc's logits are the mean of its sentences' instead.
    In prediction, `positive_bias` is added to the logits of all other labels.
    """

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        return (label for doc in references for label in doc.cats)

    def network_sizes(self) -> dict[str, int]:
        if self.cfg["exclusive"] and len(self.labels) < 2:
            raise DomainLMError(
                f"'{self.name}' has the one label {self.labels[0]!r}: add more, or set exclusive = false."
            )
        return {"n_outputs": len(self.labels)}

    def predict(self, docs: Iterable[Doc]) -> tuple[Batch, NDArray]:
        batch = Batch(docs)
        if not batch.sentences:
            return batch, numpy.zeros((0, len(self.labels)))
        (scores,) = self.run(batch)
        return batch, self._probabilities(scores + self.cfg["positive_bias"] * (self._signs() > 0))

    def set_annotations(self, docs: Iterable[Doc], scores: tuple[Batch, NDArray]) -> None:
        batch, probabilities = scores
        for doc in batch.docs:
            for span in doc.sents:  # a sentence of white space alone has nothing, which is the negative label
                blank = {label: float(label == self.cfg["negative_label"]) for label in self.labels}
                span._.cats = {**(span._.cats or {}), **blank}
        for sentence, row in zip(batch.sentences, probabilities.tolist(), strict=True):
            sentence.span._.cats.update(zip(self.labels, row, strict=True))
        if self.cfg.get("pooling") == "mean":
            logits = (
                numpy.log(probabilities + 1e-300) if self.cfg["exclusive"] else logit(probabilities.clip(max=1 - 1e-15))
            )
            probabilities = self._probabilities(batch.doc_means(logits))
        for doc_index, rows in self._deciding_rows(batch, probabilities):
            values = probabilities[rows, range(len(rows))].tolist()
            batch.docs[doc_index].cats.update(zip(self.labels, values, strict=True))

    def doubts(self, batch: Batch) -> NDArray:
        """A sentence's words share its doubt."""
        own = numpy.array([[sentence.span._.cats[label] for label in self.labels] for sentence in batch.sentences])
        wrong = 1 - own.max(1) if self.cfg["exclusive"] else numpy.minimum(own, 1 - own).sum(1)
        return (wrong / batch.lengths).repeat(batch.lengths)

    def posed(self, batch: Batch, questions: Sequence[Any]) -> tuple[tuple[Any, ...], Callable]:
        return batch.inputs(), lambda scores: [self._probabilities(scores)]

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        def get_loss(scores: NDArray) -> tuple[float, list[NDArray]]:
            pooled = self.cfg.get("pooling") == "mean"
            probabilities = self._probabilities(batch.doc_means(scores) if pooled else scores)
            truths = numpy.full(scores.shape, numpy.nan)
            for doc_index, rows in self._deciding_rows(batch, probabilities):
                cats = examples[doc_index].reference.cats
                gold = numpy.array([cats.get(label, numpy.nan) for label in self.labels], dtype="f")
                if not self.cfg["exclusive"]:
                    truths[rows, range(len(rows))] = gold
                elif not numpy.isnan(gold).all():
                    truths[rows[numpy.nanargmax(gold)]] = self._distribution(gold)
            gradient = numpy.nan_to_num(probabilities - truths)
            return float((gradient**2).sum()), [batch.doc_means(gradient) if pooled else gradient]

        return batch.inputs(), get_loss

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        return super().score(examples, multi_label=not self.cfg["exclusive"], **settings)

    def combine(self, label: str, probabilities: Sequence[float]) -> float:
        """A label's probability in a text, from those in its stretches."""
        if self.cfg.get("pooling") == "mean":
            return fmean(probabilities)
        return (min if label == self.cfg["negative_label"] else max)(probabilities)

    def _distribution(self, gold: NDArray) -> NDArray:
        """Exclusive labels that are left out share what the given ones leave."""
        missing = numpy.isnan(gold)
        filled = numpy.where(missing, max(0.0, 1 - numpy.nansum(gold)) / max(missing.sum(), 1), gold)
        if abs(filled.sum() - 1) > 1e-3:
            raise DomainLMError(f"A training doc's cats sum to {filled.sum():g}, but '{self.name}' is exclusive.")
        return filled

    def _probabilities(self, scores: NDArray) -> NDArray:
        return softmax(scores.astype("d"), axis=1) if self.cfg["exclusive"] else expit(scores.astype("d"))

    def _signs(self) -> NDArray:
        return numpy.array([-1 if label == self.cfg["negative_label"] else 1 for label in self.labels])

    def _deciding_rows(self, batch: Batch, probabilities: NDArray) -> Iterable[tuple[int, NDArray]]:
        """For each doc with any text, and each label, the sentence that gives the doc its probability."""
        signs = self._signs()
        for doc_index, group in groupby(range(len(batch.sentences)), lambda i: batch.sentences[i].doc_index):
            rows = numpy.array(list(group))
            yield doc_index, rows[(probabilities[rows] * signs).argmax(0)]


@Language.factory(
    "domainlm_textcat",
    requires=["doc.sents"],
    assigns=["doc.cats", "span._.cats"],
    default_config={
        "model": listener_config("domainlm.Classifier.v1"),
        "exclusive": True,
        "negative_label": "NON_PROCEDURAL",
        "positive_bias": 0.0,
        "pooling": "max",
        "scorer": {"@scorers": "domainlm.textcat_scorer.v1"},
    },
    default_score_weights={"cats_macro_f": 1.0},
)
def make_textcat(
    nlp: Language,
    name: str,
    model: Model,
    exclusive: bool,
    negative_label: str | None,
    positive_bias: float,
    scorer: Callable | None,
    pooling: Literal["max", "mean"] = "max",
) -> SentenceCategorizer:
    settings = {"negative_label": negative_label, "positive_bias": positive_bias, "pooling": pooling}
    return SentenceCategorizer(nlp.vocab, model, name, scorer, exclusive=exclusive, **settings)

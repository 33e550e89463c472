"""A level for each domain that a sentence mentions, within that domain's scale."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.special import expit
from spacy import registry
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..errors import DomainLMError
from .evidence import KEY, get_evidence, get_levels, level_of, set_evidence
from .head import Batch, Head, gold_offsets, listener_config


def score_levels(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """F1 over the domains that the gold docs mention, the error in the levels of those found, and false alarms."""
    domains: dict[str, PRFScore] = defaultdict(PRFScore)
    errors, sizes, alarms = [], [], []
    for example in (example for example in examples if KEY in example.reference.spans):
        gold, found = {span.label_ for span in get_evidence(example.reference)}, get_levels(example.predicted)
        for domain in gold | found.keys():
            domains[domain].score_set({domain} & found.keys(), {domain} & gold)
        errors += [abs(found[d] - level) for d, level in get_levels(example.reference).items() if d in found]
        sizes.append(len(found))
        alarms += [] if gold else [bool(found)]
    mentioned = {domain: counts for domain, counts in sorted(domains.items()) if counts.tp + counts.fn}
    figures: dict[str, Sequence[float]] = {
        "icf_macro_f": [counts.fscore for counts in mentioned.values()],
        "icf_level_mae": errors,
        "icf_domains_per_doc": sizes,
        "icf_false_alarms": alarms,
    }
    scores: dict[str, Any] = {name: fmean(values) if values else None for name, values in figures.items()}
    return {**scores, "icf_per_domain": {domain: counts.to_dict() for domain, counts in mentioned.items()}}


@registry.scorers("domainlm.levels_scorer.v1")
def make_levels_scorer() -> Callable:
    return score_levels


class LevelRegressor(Head):
    """Sets `doc._.icf_levels` and its evidence, for the domains whose `sent._.cats` reach the threshold."""

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        return self.cfg["scales"]

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": len(self.labels)}

    def predict(self, docs: Iterable[Doc]) -> tuple[Batch, NDArray]:
        batch = Batch(docs)
        scores = self.run(batch)[0] if batch.sentences else numpy.zeros((0, len(self.labels)))
        low, high = self._ends()
        return batch, low + (high - low) * expit(scores.astype("d"))

    def set_annotations(self, docs: Iterable[Doc], scores: tuple[Batch, NDArray]) -> None:
        batch, levels = scores
        found: list[list[Any]] = [[] for _ in batch.docs]
        for sentence, row in zip(batch.sentences, levels.tolist(), strict=True):
            cats = sentence.span._.cats or {}
            if missing := [domain for domain in self.labels if domain not in cats]:
                raise DomainLMError(f"'{self.name}' needs a 'domainlm_textcat' before it that knows {missing[0]}.")
            words = sentence.to_span(0, len(sentence.tokens), "")
            found[sentence.doc_index] += [
                (words, domain, cats[domain], level)
                for domain, level in zip(self.labels, row, strict=True)
                if cats[domain] >= self.cfg["threshold"]
            ]
        for doc, items in zip(batch.docs, found, strict=True):
            set_evidence(doc, items)

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        """A level that is not given teaches nothing."""
        truths = numpy.full((len(batch.sentences), len(self.labels)), numpy.nan)
        for row, sentence in zip(truths, batch.sentences, strict=True):
            example = examples[sentence.doc_index]
            for span in example.reference.spans.get(KEY, ()):
                start, end, _ = sentence.positions(*gold_offsets(example, span))
                if start < end and (level := level_of(span)) is not None:
                    row[self.label_index(span.label_)] = level
        low, high = self._ends()
        if ((truths < low) | (truths > high)).any():
            raise DomainLMError(f"A training doc has a level outside the scales of '{self.name}'.")

        def get_loss(scores: NDArray) -> tuple[float, list[NDArray]]:
            gradient = numpy.nan_to_num(expit(scores) - (truths - low) / (high - low))
            return float((gradient**2).sum()), [gradient]

        return batch.inputs(), get_loss

    def _ends(self) -> NDArray:
        return numpy.array([self.cfg["scales"][domain] for domain in self.labels], dtype="d").reshape(-1, 2).T


@Language.factory(
    "domainlm_levels",
    requires=["doc.sents", "span._.cats"],
    assigns=["doc.spans", "doc._.icf_levels", "span._.icf_levels"],
    default_config={
        "model": listener_config("domainlm.Classifier.v1"),
        "scales": {},
        "names": {},
        "threshold": 0.5,
        "scorer": {"@scorers": "domainlm.levels_scorer.v1"},
    },
    default_score_weights={"icf_macro_f": 1.0, "icf_level_mae": 0.0},
)
def make_levels(
    nlp: Language,
    name: str,
    model: Model,
    scales: dict[str, list[float]],
    names: dict[str, str],
    threshold: float,
    scorer: Callable | None,
) -> LevelRegressor:
    for domain, ends in scales.items():
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise DomainLMError(f"The scale of {domain} is {ends}; it must be its lowest and highest level, as [0, 4].")
    return LevelRegressor(nlp.vocab, model, name, scorer, scales=scales, names=names, threshold=threshold)

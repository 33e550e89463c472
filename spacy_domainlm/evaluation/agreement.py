"""How far two pipelines give the same output."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from scipy.stats import spearmanr
from spacy.language import Language

from ..pipeline.annotations import registered
from ..pipeline.masked_lm import MaskedLM
from ..pipeline.records import doc_to_record

_SCORED_SENTENCES = 20  # each takes a pass through the model for every piece
_LONGEST_SCORED = 40  # tokens


@dataclass
class Observations:
    labels: dict[str, set[tuple]] = field(default_factory=lambda: defaultdict(set))
    levels: dict[tuple[int, str], float] = field(default_factory=dict)
    perplexities: list[float] = field(default_factory=list)


def observe(nlp: Language, texts: Sequence[str]) -> Observations:
    found = Observations()
    scores = any(isinstance(pipe, MaskedLM) for _, pipe in nlp.pipeline)
    for number, doc in enumerate(nlp.pipe(texts)):
        record = doc_to_record(doc)
        record["cats"] = dict(doc.cats)
        for annotation in registered():
            for kind, items in annotation.items(record).items():
                found.labels[kind] |= {(number, item) for item in items}
            found.levels |= {(number, name): level for name, level in annotation.numbers(record).items()}
        if scores and len(found.perplexities) < _SCORED_SENTENCES and len(doc) <= _LONGEST_SCORED:
            found.perplexities += filter(None, [doc._.pseudo_perplexity])
    return found


def agreement(first: Observations, second: Observations) -> dict[str, float]:
    """For each kind of label that either gives, the F1 of one against the other."""
    figures = {}
    for kind in {**first.labels, **second.labels}:
        ours, theirs = first.labels[kind], second.labels[kind]
        if ours or theirs:
            figures[f"{kind}_f1"] = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    if shared := first.levels.keys() & second.levels.keys():
        figures["level_mean_difference"] = fmean(abs(first.levels[key] - second.levels[key]) for key in shared)
    if len(set(first.perplexities)) > 1:
        figures["pseudo_perplexity_spearman"] = float(spearmanr(first.perplexities, second.perplexities).statistic)
    return {name: round(value, 4) for name, value in figures.items()}

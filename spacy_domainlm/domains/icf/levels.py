"""A level for each domain that a sentence mentions, within that domain's scale."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from spacy import registry
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.training import Example
from thinc.api import Model

from ...pipeline.head import listener_config
from ...pipeline.scales import ScaleRegressor, check_scales
from .evidence import ICF, KEY, get_evidence, get_levels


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


class LevelRegressor(ScaleRegressor):
    """Sets `doc._.icf_levels` and its evidence, for the domains whose `sent._.cats` reach the threshold."""

    stored = ICF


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
    check_scales(scales)
    return LevelRegressor(nlp.vocab, model, name, scorer, scales=scales, names=names, threshold=threshold)

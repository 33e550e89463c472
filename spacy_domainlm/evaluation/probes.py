"""Probes: where a model ranks the right word for a mask."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import TABLES, cell_text, read_rows
from ..models.masked_scoring import MaskedScorer
from ..models.runtime import best_device
from ..text.spelling import MASK
from .measures import Evaluation, Measure, Outcome, describe_files


@dataclass(frozen=True)
class Probe:
    text: str
    answer: str


def with_our_mask(text: str) -> str:
    return text.replace("[MASK]", MASK)


def read_probes(file: Path) -> list[Probe]:
    probes = []
    for place, row in read_rows(file, ["text", "answer"]):
        text, answer = with_our_mask(cell_text(row["text"])), cell_text(row["answer"])
        if text.count(MASK) != 1:
            raise DomainLMError(f"{place}: a probe needs one {MASK}, and this has {text.count(MASK) or 'no mask'}.")
        if not answer:
            raise DomainLMError(f"{place}: the probe has no answer.")
        probes.append(Probe(text, answer))
    if not probes:
        raise DomainLMError(f"{file} is empty of probes.")
    return probes


class ProbeEvaluation(Evaluation):
    kind = "probes"
    needs_masked_lm = True
    method = (
        "The rank of the answer among all entries of the vocabulary. "
        "An answer of several pieces is ranked by their joint probability."
    )

    def __init__(self, file: Path) -> None:
        self.probes = read_probes(file)
        self.title = f"Probes: {Path(file).stem}"
        self.data = {"files": describe_files([file], TABLES), "probes": len(self.probes)}

    def run(self, model: str) -> Outcome:
        scorer = MaskedScorer.load(model, best_device())
        found: list[dict[str, Any]] = [
            {
                **asdict(item),
                "rank": scorer.word_rank(item.text, item.answer),
                "top_words": [candidate.word for candidate in scorer.top_words(item.text, 5)],
            }
            for item in tqdm(self.probes, "Probing", delay=10, mininterval=2, leave=False)
        ]
        ranks = [item["rank"] for item in found]
        measures = [
            Measure.mean("Mean reciprocal rank", [1 / rank for rank in ranks], "probes"),
            Measure.mean("Mean rank", ranks, "probes", lower_is_better=True),
        ]
        return Outcome(measures, {"probes": found})


def probe(model: str | Path, file: Path) -> dict[str, Any]:
    """The mean reciprocal rank and the mean rank of the answers. An answer may have any number of pieces."""
    outcome = ProbeEvaluation(file).run(str(model))
    mrr, mean_rank = (measure.value for measure in outcome.measures)
    return {"mrr": mrr, "mean_rank": mean_rank, "ranks": [item["rank"] for item in outcome.details["probes"]]}

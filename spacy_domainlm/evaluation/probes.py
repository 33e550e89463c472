"""Probes: where a model ranks the right word for a mask."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..formats.documents import read_rows
from ..models.masked import MaskedScorer
from ..models.windows import MASK


@dataclass(frozen=True)
class Probe:
    text: str
    answer: str


def read_probes(file: Path) -> list[Probe]:
    probes = []
    for place, row in read_rows(file, ["text", "answer"]):
        text, answer = (str(row[name] if row[name] is not None else "").strip() for name in ("text", "answer"))
        if text.count(MASK) != 1:
            raise DomainLMError(f"{place}: a probe needs one {MASK}, and this has {text.count(MASK) or 'no mask'}.")
        if not answer:
            raise DomainLMError(f"{place}: the probe has no answer.")
        probes.append(Probe(text, answer))
    if not probes:
        raise DomainLMError(f"{file} is empty of probes.")
    return probes


def probe(model: str | Path, file: Path) -> dict[str, Any]:
    """The mean reciprocal rank and the mean rank of the answers. An answer may have any number of pieces."""
    probes = read_probes(file)
    scorer = MaskedScorer.load(model)
    ranks = [scorer.word_rank(item.text, item.answer) for item in probes]
    return {"mrr": statistics.fmean(1 / rank for rank in ranks), "mean_rank": statistics.fmean(ranks), "ranks": ranks}

"""Odd one out: which of three sentences is least like the other two."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from thinc.api import to_numpy

from ..errors import DomainLMError
from ..formats.documents import TABLES, cell_text, read_rows
from ..models.embedding import embed
from ..pipeline.loading import is_pipeline, load_pipeline
from .measures import Evaluation, Measure, Outcome, describe_files
from .probes import with_our_mask

_SENTENCES = ("Sen1", "Sen2", "Sen3")


@dataclass(frozen=True)
class Triple:
    sentences: tuple[str, ...]
    odd: int  # from 0
    type: str | None


def read_triples(file: Path) -> list[Triple]:
    triples = []
    for place, row in read_rows(file, [*_SENTENCES, "Annotation"], ["IDs"]):
        sentences = tuple(" ".join(with_our_mask(cell_text(row[name])).split()) for name in _SENTENCES)
        if not all(sentences):
            raise DomainLMError(f"{place}: a triple needs three sentences.")
        if not (odd := re.fullmatch(r"([123])([.,]0+)?([eE]\+?0+)?", cell_text(row["Annotation"]))):
            raise DomainLMError(f"{place}: Annotation must be 1, 2 or 3, the number of the odd sentence.")
        ending = re.search(r"\bv(\d+)$", cell_text(row.get("IDs")), re.IGNORECASE)
        triples.append(Triple(sentences, int(odd[1]) - 1, f"T{ending[1]}" if ending else None))
    if not triples:
        raise DomainLMError(f"{file} is empty of triples.")
    return triples


def least_similar(vectors: NDArray) -> NDArray:
    """For each triple of vectors, the one with the lowest sum of cosine similarities to the other two."""
    units = normalize(vectors.reshape(-1, vectors.shape[-1])).reshape(vectors.shape)
    return (units @ units.transpose(0, 2, 1) * (1 - numpy.eye(3))).sum(2).argmin(1)


def _embed(model: str, texts: list[str]) -> NDArray:
    if not is_pipeline(model):
        return embed(model, texts)
    vectors = [to_numpy(doc.vector) for doc in load_pipeline(model).pipe(texts)]
    if not all(vector.size for vector in vectors):
        raise DomainLMError(f"The pipeline '{model}' gives no vectors: add the component 'domainlm_vectors'.")
    return numpy.array(vectors)


class TripleEvaluation(Evaluation):
    kind = "triples"
    method = (
        "The odd sentence of three is the one with the lowest sum of cosine similarities to the others. "
        "An embedding is the mean of the last layer. Chance is 0.333."
    )

    def __init__(self, file: Path) -> None:
        self.triples = read_triples(file)
        self.title = f"Odd one out: {Path(file).stem}"
        self.data = {"files": describe_files([file], TABLES), "triples": len(self.triples)}

    def run(self, model: str) -> Outcome:
        texts = list(dict.fromkeys(sentence for triple in self.triples for sentence in triple.sentences))
        vectors = dict(zip(texts, _embed(model, texts), strict=True))
        chosen = least_similar(numpy.array([[vectors[s] for s in triple.sentences] for triple in self.triples]))
        right = chosen == [triple.odd for triple in self.triples]
        groups = {"Accuracy": right}
        for name in sorted({triple.type for triple in self.triples if triple.type}):
            groups[name] = right[[triple.type == name for triple in self.triples]]
        return Outcome([Measure.mean(name, values, "triples", test="mcnemar") for name, values in groups.items()])


def odd_one_out(model: str | Path, file: Path) -> dict[str, Any]:
    """The share of triples whose odd sentence a model's or a pipeline's vectors pick, also for each type of triple."""
    overall, *by_type = TripleEvaluation(file).run(str(model)).measures
    return {"accuracy": overall.value, "triples": len(overall.counts), "by_type": {m.name: m.value for m in by_type}}

"""What every evaluation gives: figures that keep their items, so that they can be resampled and compared."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy
from numpy.typing import ArrayLike, NDArray

from ..formats.documents import find_files

Test = Literal["bootstrap", "mcnemar", "wilcoxon"]


def ratio(sums: NDArray) -> NDArray:
    """The first count over the second; 0 where there is nothing to count."""
    return sums[..., 0] / numpy.where(sums[..., 1] == 0, 1, sums[..., 1])


def exp_ratio(sums: NDArray) -> NDArray:
    return numpy.exp(ratio(sums))


def mean_ratio(sums: NDArray) -> NDArray:
    """The mean of several ratios, whose counts stand in pairs."""
    return ratio(sums.reshape(*sums.shape[:-1], -1, 2)).mean(-1)


@dataclass(frozen=True)
class Measure:
    """A figure, as a function of counts that are summed over items. Every model has the same items, in order."""

    name: str
    counts: NDArray  # a row for each item
    items: str  # what they are, in the plural
    test: Test = "bootstrap"
    statistic: Callable[[NDArray], NDArray] = ratio
    lower_is_better: bool = False
    deviation: float | None = None  # over folds or seeds

    @classmethod
    def mean(cls, name: str, values: ArrayLike, items: str, **settings: Any) -> "Measure":
        column = numpy.asarray(values, dtype="d")
        return cls(name, numpy.column_stack([column, numpy.ones(len(column))]), items, **settings)

    @property
    def value(self) -> float:
        return float(self.statistic(self.counts.sum(0)))


@dataclass
class Outcome:
    """One model's result on one evaluation. The first measure is the headline, which curves show."""

    measures: list[Measure]
    details: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Measure:
        return next(measure for measure in self.measures if measure.name == name)


class Evaluation(ABC):
    """Making one reads and checks its data, so that a mistake shows before any model runs."""

    kind: str
    title: str
    needs_masked_lm = False
    method: str  # for the report
    data: dict[str, Any]  # the files, sizes and settings

    @abstractmethod
    def run(self, model: str) -> Outcome: ...


def describe_files(paths: Sequence[Path], suffixes: Any) -> list[dict[str, str]]:
    """The name and the digest of each file that an evaluation reads."""
    described = []
    for path in find_files(paths, suffixes):
        with path.open("rb") as file:
            described.append({"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()})
    return described


def match_counts(gold: Sequence[set], found: Sequence[set]) -> dict[str, NDArray]:
    """For each item, the counts whose `ratio` is the precision, the recall and the F1 of exact matches."""
    sizes = [(len(wanted & given), len(given), len(wanted)) for wanted, given in zip(gold, found, strict=True)]
    right, given, wanted = numpy.array(sizes, dtype="d").reshape(-1, 3).T
    pairs = {"precision": (right, given), "recall": (right, wanted), "F1": (2 * right, given + wanted)}
    return {name: numpy.column_stack(pair) for name, pair in pairs.items()}

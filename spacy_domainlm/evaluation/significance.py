"""Confidence intervals, paired tests, and their verdicts in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy import stats

from .measures import Measure

ALPHA = 0.05
RESAMPLES = 10_000
TEST_NAMES = {"bootstrap": "paired bootstrap", "mcnemar": "McNemar", "wilcoxon": "Wilcoxon signed-rank"}
# With fewer items the bootstrap finds differences that are not there, and the exact tests cannot reach ALPHA.
FEWEST_ITEMS = {"bootstrap": 10, "mcnemar": 6, "wilcoxon": 6}


def resample(measure: Measure, seed: int, times: int = RESAMPLES) -> NDArray:
    """The figure on items drawn with replacement. The draws depend on their number and the seed, so they pair up."""
    if len(measure.counts) < 2:
        return numpy.full(times, measure.value)
    return stats.bootstrap(
        (numpy.arange(len(measure.counts)),),
        lambda drawn, axis: measure.statistic(measure.counts[drawn].sum(-2)),
        n_resamples=times,
        batch=max(1, 2**21 // measure.counts.size),
        method="percentile",
        rng=seed,
    ).bootstrap_distribution


def percentiles(values: NDArray) -> list[float]:
    return numpy.quantile(values, [ALPHA / 2, 1 - ALPHA / 2]).tolist()


def t_interval(values: NDArray) -> list[float]:
    """For the mean of a few values, such as those of seeds, where the bootstrap's would be too narrow."""
    reach = stats.t.ppf(1 - ALPHA / 2, len(values) - 1) * stats.sem(values)
    return [float(values.mean() - reach), float(values.mean() + reach)]


def bootstrap_p(differences: NDArray) -> float:
    """Two-sided: twice the share of the resampled differences that lie on the rarer side of 0, or on it."""
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(1.0, float(2 * (rarer + 1) / (len(differences) + 1)))


def mcnemar_p(first: NDArray, second: NDArray) -> float:
    """The exact test, on whether each of two models got each item right."""
    wins, losses = int((second > first).sum()), int((second < first).sum())
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def wilcoxon_p(first: NDArray, second: NDArray) -> float:
    differences = numpy.round(second - first, 9)
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust for testing several models against one baseline."""
    order = numpy.argsort(p_values)
    adjusted = numpy.maximum.accumulate(numpy.asarray(p_values)[order] * numpy.arange(len(order), 0, -1))
    return numpy.minimum(adjusted, 1.0)[order.argsort()].tolist()


def compare_measures(measures: Sequence[Measure], seed: int = 0) -> list[dict[str, Any]]:
    """One figure of several models: each one's value and interval and, after the first, its verdict against that."""
    baseline, test = measures[0], measures[0].test
    enough = len(baseline.counts) >= FEWEST_ITEMS[test]
    by_seed = test == "wilcoxon"
    samples = [m.counts[:, 0] if by_seed else resample(m, seed) for m in measures]

    def interval(values: NDArray) -> list[float] | None:
        return None if not enough else t_interval(values) if by_seed else percentiles(values)

    def p_value(measure: Measure, sample: NDArray) -> float:
        if test == "bootstrap":
            return bootstrap_p(numpy.round(sample - samples[0], 9))
        return (wilcoxon_p if by_seed else mcnemar_p)(baseline.counts[:, 0], measure.counts[:, 0])

    cells: list[dict[str, Any]] = [
        {"value": m.value, "interval": interval(sample), "deviation": m.deviation}
        for m, sample in zip(measures, samples, strict=True)
    ]
    raw = [p_value(m, sample) for m, sample in zip(measures[1:], samples[1:], strict=True)]
    for cell, sample, p in zip(cells[1:], samples[1:], holm(raw), strict=True):
        difference = cell["value"] - baseline.value
        if not enough:
            verdict = f"too few {baseline.items} to test: it takes {FEWEST_ITEMS[test]}"
        elif p >= ALPHA:
            verdict = "no significant difference"
        else:
            verdict = "significantly " + ("better" if (difference < 0) == baseline.lower_is_better else "worse")
        cell |= {"difference": difference, "difference_interval": interval(sample - samples[0])}
        cell |= {"p": p if enough else None, "verdict": verdict}
    return cells

"""The usual order of steps that each report has only some of."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median_low

import numpy

Places = Mapping[int, Sequence[int]]  # where a step stands in each report that has it


def usual_order(steps: Sequence[Places], lengths: Mapping[int, int], common: float) -> list[int]:
    """Indices into `steps`. Those that more than `common` reports have are ordered first, and the others fitted in.

    A step starts out by how far into a report it comes. Then it moves to where fewest reports disagree, since a short
    report and a long one put the same step at different shares of their length.
    """
    how_far = [fmean((median_low(own) + 0.5) / lengths[report] for report, own in step.items()) for step in steps]
    ahead = _votes(steps)

    def best_place(step: int, others: list[int], start: int) -> int:
        costs = numpy.concatenate([[0], numpy.cumsum(ahead[step, others])])
        return min(numpy.flatnonzero(costs == costs.min()).tolist(), key=lambda place: abs(place - start))

    by_count = sorted(range(len(steps)), key=lambda step: -len(steps[step]))
    order, before = sorted((step for step in by_count if len(steps[step]) > common), key=how_far.__getitem__), None
    while order != before:  # each move lessens the disagreement, so this ends
        before = list(order)
        for step in before:
            order.pop(start := order.index(step))
            order.insert(best_place(step, order, start), step)
    for step in by_count[len(order) :]:
        order.insert(best_place(step, order, sum(how_far[other] < how_far[step] for other in order)), step)
    return order


def _votes(steps: Sequence[Places]) -> numpy.ndarray:
    """For two steps, how many more reports have the first before the second than after it.

    A report that has the one both before and after the other says neither.
    """
    by_report: dict[int, dict[int, Sequence[int]]] = {}
    for step, own in enumerate(steps):
        for report, places in own.items():
            by_report.setdefault(report, {})[step] = places
    ahead = numpy.zeros((len(steps), len(steps)))
    for found in by_report.values():
        for end in (min, max):
            at = numpy.array([end(places) for places in found.values()])
            ahead[numpy.ix_(list(found), list(found))] += numpy.sign(at[None, :] - at[:, None]) / 2
    return ahead

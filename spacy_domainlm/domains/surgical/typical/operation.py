"""The typical operation of a group of reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .order import usual_order
from .sightings import Sighting
from .tally import Tallies, Tally

COMMON = 0.4  # a step with this share or less is a rare one


class Quote(NamedTuple):
    report: int  # an index into the operation's reports
    sentences: dict[str, bool]  # and whether the object was inferred


@dataclass(frozen=True)
class TypicalStep:
    """Instruments and details come commonest first, each with the number of reports that have it."""

    position: int
    verb: str
    object: str | None
    reports: frozenset[int]
    share: float
    instruments: list[tuple[str, int]]
    details: list[tuple[str, int]]
    quotes: list[Quote]


class Operation:
    def __init__(self, name: str) -> None:
        self.name = name
        self.reports: list[str] = []  # their names
        self._lengths: dict[int, int] = {}  # in steps, of the reports that have any
        self._tallies = Tallies()

    @property
    def without_steps(self) -> int:
        return len(self.reports) - len(self._lengths)

    def add(self, report: str, sightings: Sequence[Sighting]) -> None:
        if sightings:
            self._lengths[len(self.reports)] = sightings[-1].place + 1
        self._tallies.add(len(self.reports), sightings)
        self.reports.append(report)

    def steps(self, min_share: float) -> list[TypicalStep]:
        """In their usual order. Ask once, when all reports have been added."""
        tallies = [tally for tally in self._tallies.joined() if len(tally) / len(self.reports) >= min_share]
        order = usual_order([tally.places for tally in tallies], self._lengths, COMMON * len(self.reports))
        return [self._step(position, tallies[index]) for position, index in enumerate(order, 1)]

    def _step(self, position: int, tally: Tally) -> TypicalStep:
        verbs = [verb for verb, _ in tally.commonest("verb")]
        return TypicalStep(
            position,
            tally.action if tally.action in verbs else verbs[0],
            next((name for name, _ in tally.commonest("object")), None),
            frozenset(tally.places),
            len(tally) / len(self.reports),
            tally.commonest("instrument"),
            tally.commonest("detail"),
            [Quote(*item) for item in sorted(tally.sentences.items())],
        )

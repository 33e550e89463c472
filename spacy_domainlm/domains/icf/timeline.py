"""Each patient's ICF levels over time, as one HTML page."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from statistics import fmean
from typing import Any

from ...errors import DomainLMError
from ...formats.columns import Row
from ...formats.dates import parse_date
from ...formats.documents import cell_text
from ...formats.pages import write_page

MAX_NOTES = 20_000  # beyond these a browser labours
_MOST_LOGGED = 10

log = logging.getLogger(__name__)


@dataclass
class _Day:
    levels: list[float] = field(default_factory=list)  # of each note
    sentences: list[tuple[str, float | None, float | None, str | None]] = field(default_factory=list)


class Timeline:
    """First `check` every row and `report`; then `add` every row with what was found in it, and `write`."""

    def __init__(self, patient_col: str, date_col: str) -> None:
        self.columns = [patient_col, date_col]
        self.left_out: list[str] = []
        self.dates: dict[str, list[date]] = defaultdict(list)
        self.days: dict[str, dict[str, dict[date, _Day]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(_Day)))
        self._month_first: str | None = None  # the first row whose date makes sense only that way
        self._day_first = False

    def _read(self, row: Row) -> tuple[str, str]:
        values = row.pick(self.columns)
        return cell_text(values[self.columns[0]]), cell_text(values[self.columns[1]])

    def check(self, row: Row, number: int) -> None:
        if number > MAX_NOTES:
            raise DomainLMError(f"A timeline holds at most {MAX_NOTES:,} notes: run it on fewer patients at a time.")
        patient, written = self._read(row)
        day, swapped = parse_date(written), parse_date(written, month_first=True)
        self._day_first |= bool(day and not swapped)
        if swapped and not day:
            self._month_first = self._month_first or row.place
        if day and patient:
            self.dates[patient].append(day)
        else:
            problem = "it has no patient" if day else "its date cannot be read" if written else "it has no date"
            self.left_out.append(f"{Path(row.place).name} (row {number} of the notes): {problem}")

    def report(self) -> None:
        if self._month_first and not self._day_first:
            raise DomainLMError(f"{self._month_first}: the date has its month first. Write dates day-first, or as ISO.")
        if not self.dates:
            raise DomainLMError(f"No note can go on the timeline. {self.left_out[0]}; write 31-12-2024 or 2024-12-31.")
        for line in self.left_out[:_MOST_LOGGED]:
            log.warning("Left off the timeline: %s.", line)
        if len(self.left_out) > _MOST_LOGGED:
            log.warning("The page lists all %d such notes.", len(self.left_out))

    def add(self, row: Row, levels: Mapping[str, float], evidence: Sequence[Sequence[Any]]) -> None:
        patient, written = self._read(row)
        if patient and (day := parse_date(written)):
            for domain, level in levels.items():
                self.days[patient][domain][day].levels.append(level)
            for domain, probability, own_level, _, _, sentence, *assertion in evidence:
                remark = next((own for own in assertion if own != "affirmed"), None)
                self.days[patient][domain][day].sentences.append((sentence, own_level, probability, remark))

    def write(self, path: Path, scales: Mapping[str, Sequence[float]], names: Mapping[str, str]) -> None:
        patients = [self._patient(patient, scales) for patient in self.dates]
        template = Path(__file__).with_name("timeline.html.jinja")
        write_page(path, template, patients=patients, scales=scales, names=names, left_out=self.left_out)

    def _patient(self, patient: str, scales: Mapping[str, Sequence[float]]) -> dict[str, Any]:
        first, last = min(self.dates[patient]), max(self.dates[patient])
        domains: dict[str, list[dict[str, Any]]] = {}
        aside: list[tuple[Any, ...]] = []  # evidence that does not count, on days with none that does
        for domain, days in sorted(self.days[patient].items()):
            low, high = scales[domain]
            domains[domain] = [
                {
                    "date": day,
                    "level": (level := fmean(found.levels)),
                    "sentences": found.sentences,
                    "x": round(100 * (day - first) / (last - first), 2) if last > first else 50,
                    "y": round(100 * (high - level) / (high - low), 2),
                }
                for day, found in sorted(days.items())
                if found.levels
            ]
            aside += [(day, domain, *own) for day, found in days.items() if not found.levels for own in found.sentences]
        return {
            "name": patient,
            "notes": len(self.dates[patient]),
            "first": first,
            "last": last,
            "domains": {domain: points for domain, points in domains.items() if points},
            "aside": sorted(aside, key=lambda item: item[:2]),
        }

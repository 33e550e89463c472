"""ICF levels for a table of notes, in the format of aproof-icf-classifier, with their evidence and timelines."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...batch.journal import Entry
from ...batch.processing import Reading, Work
from ...batch.runner import DOCBIN, OUTPUTS, Job, Settings, run
from ...errors import DomainLMError
from ...formats.columns import Row, normal
from ...formats.delimited import looks_like_formula
from ...formats.documents import Document
from ...formats.tables import DELIMITED, TABLE_OUTPUTS, Rereadable, write_table
from ...pipeline.assertions import COUNT_ALL, assertion_of
from .evidence import KEY, get_evidence, get_levels, level_of, probability_of
from .levels import LevelRegressor
from .timeline import Timeline

_EVIDENCE = ("domain", "probability", "level", "start", "end", "sentence", "assertion")
_PAGES = (".html", ".htm")

log = logging.getLogger(__name__)


def classify_notes(
    table: Path,
    *,
    pipeline: str | Path | Language = "nl_medical_pipeline",
    output: Path | None = None,
    evidence: Path | None = None,
    timeline: Path | None = None,
    patient_col: str | None = None,
    date_col: str | None = None,
    count_all: bool = False,
    output_sep: str | None = None,
    drop_empty: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Write the table again, with a `_lvl` column for each domain. A CSV has tabs, or else `output_sep`.

    With `count_all`, evidence that is not affirmed counts in the levels too.
    With `drop_empty`, rows without text are left out.
    `settings` are those of `runner.Settings`. Returns the counts.
    """
    table, options = Path(table), Settings(**settings)
    if bool(timeline) != bool(patient_col) or bool(timeline) != bool(date_col):
        raise DomainLMError("--timeline, --patient-col and --date-col go together: give all three.")
    course = Timeline(patient_col, date_col) if patient_col and date_col else None
    job = (_ClassifyAll if count_all else _Classify)(table, options.text_col, course)
    output = Path(output or _beside(table))
    if drop_empty and output.suffix.lower() == DOCBIN:
        raise DomainLMError("--drop-empty is for tables: a DocBin has a doc for every note.")
    job.separator, job.drop_empty = _separator(output_sep, output), drop_empty
    wanted = [(output, OUTPUTS), (evidence, TABLE_OUTPUTS), (timeline, _PAGES)]
    job.outputs = [(Path(path), suffixes) for path, suffixes in wanted if path]
    summary = run(job, pipeline, [table], options)
    if job.formulas and output.suffix.lower() in DELIMITED:
        log.warning(
            "%d cells start with =, +, - or @, as they did in the input. For Excel, use --output NAME.xlsx.",
            job.formulas,
        )
    return {"notes": summary.pop("records"), "output": str(output), **summary}


def _separator(given: str | None, output: Path) -> str:
    if given in (None, "\t", "\\t", "tab"):
        return "\t"
    if not given or len(given) != 1 or given in '"\r\n':
        raise DomainLMError(f"--output-sep is {given!r}; it must be one character, such as ';', or 'tab'.")
    if output.suffix.lower() != ".csv":
        raise DomainLMError(f"--output-sep is for an output that ends in .csv, and {output.name} does not.")
    return given


def _beside(table: Path) -> Path:
    if table.is_dir():
        return table.resolve().with_name(f"{table.resolve().name}_output.csv")
    return table.with_name(f"{Path(table.stem).stem if table.suffix.lower() == '.gz' else table.stem}_output.csv")


def _view(reading: Reading) -> dict[str, Any]:
    spans = get_evidence(reading.doc)
    found = [
        (s.label_, probability_of(s), level_of(s), s.start_char, s.end_char, s.text, str(assertion_of(s) or "") or None)
        for s in spans
    ]
    return {"levels": get_levels(reading.doc), "evidence": found}


def _view_of_all(reading: Reading) -> dict[str, Any]:
    reading.doc.spans[KEY].attrs[COUNT_ALL] = True
    return _view(reading)


class _Classify(Job):
    work = Work(_view)
    separator, drop_empty = "\t", False

    def __init__(self, table: Path, text_col: str, course: Timeline | None) -> None:
        self.table = table
        self.text_col = text_col
        self.course = course
        self.other_cols = course.columns if course else ()
        self.names: list[str] = []
        self.formulas = 0

    def _row(self, record: Document) -> Row:
        """A note that is a file of its own has a row too."""
        return record.row or Row(record.place, ["id", self.text_col], [record.id, record.text])

    def check(self, number: int, record: Document) -> None:
        row = self._row(record)
        if row.names != self.names:
            known = set(map(normal, self.names))
            self.names += [name for name in row.names if normal(name) not in known]
        self.formulas += sum(map(looks_like_formula, row.cells))
        if self.course:
            self.course.check(row, number)

    def check_all(self, records: int) -> None:
        if not records:
            raise DomainLMError(f"{self.table} is empty of notes.")
        if self.course and self.names:
            self.course.report()

    def check_pipeline(self, nlp: Language) -> None:
        head = next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, LevelRegressor)), None)
        if head is None:
            raise DomainLMError(f"The pipeline '{nlp.meta['name']}' gives no ICF levels: use nl_medical_pipeline.")
        self.scales, self.domain_names = head.cfg["scales"], head.cfg["names"]
        self.columns = {f"{domain}_lvl": domain for domain in sorted(head.labels)}
        if taken := [name for name in self.columns if name in self.names]:
            raise DomainLMError(f"{self.table} already has a column {taken[0]}: remove the levels of the earlier run.")

    def keep(self, record: Document) -> dict[str, Any]:
        """The lines of JSON Lines, and the sheets of a workbook, may each have other columns."""
        _, names, cells = self._row(record)
        by_name = dict(zip(map(normal, names), cells, strict=True))
        cells = cells if names == self.names else [by_name.get(normal(name)) for name in self.names]
        return {"cells": cells, "empty": not record.text.strip()}

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        dropped = {"dropped_empty": sum(bool(entry.get("empty")) for entry in entries)} if self.drop_empty else {}
        return dropped | ({"left_off_timeline": len(self.course.left_out)} if self.course else {})

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        if path == self.outputs[0][0]:
            domains = self.columns.values()
            kept = Rereadable(lambda: (entry for entry in entries if not (self.drop_empty and entry.get("empty"))))
            rows = Rereadable(lambda: ([*e["cells"], *map(e["result"]["levels"].get, domains)] for e in kept))
            types = dict.fromkeys(self.columns, "f8")
            write_table(path, [*self.names, *self.columns], rows, separator=self.separator, verbatim=True, types=types)
        elif self.course and path.suffix.lower() in _PAGES:
            for entry in entries:
                self.course.add(Row("", self.names, entry["cells"]), **entry["result"])
            self.course.write(path, self.scales, self.domain_names)
        else:
            others = [n for n, name in enumerate(self.names) if normal(name) != normal(self.text_col)]
            own = [f"evidence_{name}" if name in self.names else name for name in ("row", *_EVIDENCE)]
            found = Rereadable(lambda: _evidence(entries, others))
            write_table(path, [*(self.names[n] for n in others), *own], found, separator=self.separator)


class _ClassifyAll(_Classify):
    work = Work(_view_of_all)


def _evidence(entries: Iterable[Entry], columns: Sequence[int]) -> Iterator[list[object]]:
    for entry in entries:
        for found in entry["result"]["evidence"]:
            yield [*(entry["cells"][n] for n in columns), entry["number"], *[*found, None][: len(_EVIDENCE)]]

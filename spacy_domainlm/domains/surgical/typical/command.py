"""`domainlm typical-steps`: the typical operation of each group of reports, as a table or a page."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ....batch.journal import Entry
from ....batch.processing import Work
from ....batch.runner import Job, Settings, run
from ....errors import DomainLMError
from ....formats.documents import Document, cell_text
from ....formats.pages import write_page
from ....formats.tables import TABLE_OUTPUTS, write_table
from ..table import check_finds_steps, title_of
from .operation import COMMON, Operation, TypicalStep
from .sightings import ACTION, Sighting, linker_of, sightings
from .tally import MOST_QUOTED

COLUMNS = ("group", "position", "verb", "object", "share", "instruments", "details", "reports", "sentences")
_TYPES = {"position": "int64", "share": "f8", "reports": "int64"}
_MOST_IN_A_CELL = 20  # sentences; a spreadsheet's cell holds 32,767 characters
_MOST_GROUPS_ON_A_PAGE = 200

log = logging.getLogger(__name__)


def write_typical_steps(
    pipeline: str | Path | Language,
    inputs: Sequence[Path],
    output: Path,
    *,
    group_col: str | None = None,
    min_share: float = 0.1,
    **settings: Any,
) -> dict[str, Any]:
    """Write the steps that `min_share` or more of a group's reports have.

    `settings` are those of `runner.Settings`. Returns the counts.
    """
    if not 0 < min_share <= 1:
        raise DomainLMError(f"--min-share is {min_share}; it must be above 0 and at most 1, as in 0.25.")
    return run(_TypicalSteps(Path(output), group_col, min_share), pipeline, inputs, Settings(**settings))


class _TypicalSteps(Job):
    work = Work(sightings)

    def __init__(self, output: Path, group_col: str | None, min_share: float) -> None:
        self.outputs = [(output, (*TABLE_OUTPUTS, ".html"))]
        self.as_page = output.suffix.lower() == ".html"
        self.other_cols = [group_col] if group_col else []
        self.min_share = min_share
        self.groups: set[str] = set()
        self.files: set[Path] = set()
        self.found: list[tuple[Operation, list[TypicalStep]]] = []

    def keep(self, record: Document) -> dict[str, Any]:
        if not self.other_cols:
            return {"group": "all"}
        if record.row is None:
            raise DomainLMError(f"--group-col names a column, and {record.file} is no table: leave one of them out.")
        (value,) = record.row.pick(self.other_cols).values()
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        return {"group": " ".join(cell_text(value).split()) or "(no group)"}

    def check(self, number: int, record: Document) -> None:
        self.files.add(record.file)
        self.groups.add(self.keep(record)["group"].casefold())

    def check_all(self, records: int) -> None:
        if self.as_page and len(self.groups) > _MOST_GROUPS_ON_A_PAGE:
            raise DomainLMError(
                f"There are {len(self.groups):,} groups, and a page holds {_MOST_GROUPS_ON_A_PAGE}: "
                "write a table, or group by another column."
            )

    def check_pipeline(self, nlp: Language) -> None:
        check_finds_steps(nlp)
        if not (
            (linker := linker_of(nlp)) and any(linker.find(verb, ACTION) for verb in ("remove", "divide", "place"))
        ):
            log.warning(
                "The pipeline has no terminology of actions, so synonyms count as different steps. "
                "`domainlm add-terms` can give it the starter one, assets/terms/surgical.tsv."
            )

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        operations: dict[str, Operation] = {}
        for entry in (entry for entry in entries if entry["result"] is not None):
            if (key := entry["group"].casefold()) not in operations:
                operations[key] = Operation(entry["group"])
            name = title_of(entry) if len(self.files) > 1 or str(entry["id"]).startswith(entry["file"]) else entry["id"]
            operations[key].add(str(name), [Sighting(*seen) for seen in entry["result"]])
        self.found = [(operation, operation.steps(self.min_share)) for operation in operations.values()]
        return {
            "reports": sum(len(operation.reports) for operation in operations.values()),
            "reports_without_steps": sum(operation.without_steps for operation in operations.values()),
            "groups": len(operations),
            "steps": sum(len(steps) for _, steps in self.found),
        }

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        if self.as_page:
            shown = {"found": self.found, "grouped": bool(self.other_cols), "common": COMMON, "most": MOST_QUOTED}
            write_page(path, Path(__file__).with_name("typical.html.jinja"), **shown)
        else:
            write_table(path, COLUMNS, [row for found in self.found for row in _rows(*found)], types=_TYPES)


def _rows(operation: Operation, steps: Sequence[TypicalStep]) -> Iterator[list[object]]:
    for step in steps:
        lists = ["; ".join(name for name, _ in own) or None for own in (step.instruments, step.details)]
        quotes = [f"[{operation.reports[report]}] {next(iter(own))}" for report, own in step.quotes[:_MOST_IN_A_CELL]]
        named = [operation.name, step.position, step.verb, step.object, round(step.share, 4)]
        yield [*named, *lists, len(step.reports), "\n".join(quotes)]

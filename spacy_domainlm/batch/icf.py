"""ICF levels for a table of notes, in the format of aproof-icf-classifier, with their evidence and timelines."""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.columns import Row, find_column
from ..formats.delimited import looks_like_formula
from ..formats.documents import TABLES, cell_text, find_files, read_table
from ..formats.tables import TABLE_OUTPUTS, write_table
from ..pipeline.evidence import get_evidence, get_levels, level_of, probability_of
from ..pipeline.levels import LevelRegressor
from ..pipeline.loading import load_pipeline
from .outputs import check_outputs
from .timeline import Timeline

_EVIDENCE = ("row", "domain", "probability", "level", "start", "end", "sentence")

log = logging.getLogger(__name__)


def classify_notes(
    table: Path,
    *,
    text_col: str = "text",
    separator: str | None = None,
    encoding: str | None = None,
    pipeline: str | Path | Language = "nl_medical_pipeline",
    output: Path | None = None,
    evidence: Path | None = None,
    timeline: Path | None = None,
    patient_col: str | None = None,
    date_col: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the table again, tab-separated, with a `_lvl` column for each domain. Returns the counts."""
    table = Path(table)
    if find_files([table], TABLES) != [table]:
        raise DomainLMError(f"{table} is a folder: name one table.")
    if bool(timeline) != bool(patient_col) or bool(timeline) != bool(date_col):
        raise DomainLMError("--timeline, --patient-col and --date-col go together: give all three.")
    output = Path(output or table.with_name(f"{table.stem}_output.csv"))
    wanted = [(output, TABLE_OUTPUTS), (evidence, TABLE_OUTPUTS), (timeline, (".html", ".htm"))]
    check_outputs([(Path(path), suffixes) for path, suffixes in wanted if path], [table], overwrite)

    def rows() -> Iterator[Row]:
        return read_table(table, [name for name in (text_col, patient_col, date_col) if name], encoding, separator)

    course = Timeline(patient_col, date_col) if patient_col and date_col else None
    names, count, formulas = _survey(table, rows(), text_col, course)
    nlp = load_pipeline(pipeline)
    head = next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, LevelRegressor)), None)
    if head is None:
        raise DomainLMError(f"The pipeline '{nlp.meta['name']}' gives no ICF levels: use nl_medical_pipeline.")
    domains = sorted(head.labels)
    added = [f"{domain}_lvl" for domain in domains]
    if taken := [name for name in added if name in names]:
        raise DomainLMError(f"{table} already has a column {taken[0]}: remove the levels of the earlier run.")
    text_index = find_column(names, text_col, str(table))
    others = [n for n in range(len(names)) if n != text_index]

    # The evidence waits on disk, beside the output, until the levels are written.
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", dir=output.parent) as waiting:

        def results() -> Iterator[list[object]]:
            notes = ((_text(row, text_col), row) for row in rows())
            docs = tqdm(nlp.pipe(notes, as_tuples=True), "Classifying", count, unit=" notes", delay=2, mininterval=2)
            for number, (doc, row) in enumerate(docs, 1):
                cells, levels = _cells(row, names), get_levels(doc)
                for span in get_evidence(doc) if evidence else ():
                    found = [span.label_, probability_of(span), level_of(span), span.start_char, span.end_char]
                    print(json.dumps([*(cells[n] for n in others), number, *found, span.text]), file=waiting)
                if course:
                    course.add(row, doc)
                yield [*cells, *map(levels.get, domains)]

        write_table(output, [*names, *added], results(), separator="\t", verbatim=True)
        if evidence:
            waiting.seek(0)
            own = [f"evidence_{name}" if name in names else name for name in _EVIDENCE]
            write_table(Path(evidence), [*(names[n] for n in others), *own], map(json.loads, waiting), separator="\t")
    if course and timeline:
        course.write(Path(timeline), head.cfg["scales"], head.cfg["names"])
    if formulas and output.suffix.lower() in (".csv", ".tsv"):
        log.warning(
            "%d cells start with =, +, - or @, as they did in the input. For Excel, use --output NAME.xlsx.", formulas
        )
    return {"notes": count, "output": str(output), **({"left_off_timeline": len(course.left_out)} if course else {})}


def _survey(table: Path, rows: Iterator[Row], text_col: str, course: Timeline | None) -> tuple[list[str], int, int]:
    """Read all rows first, so that a bad last one costs no night's work. Gives the columns, rows and formulas."""
    names: list[str] = []
    count = formulas = 0
    for count, row in enumerate(rows, 1):
        names += [name for name in row.names if name not in names]
        formulas += sum(map(looks_like_formula, row.cells))
        _text(row, text_col)
        if course:
            course.check(row, count)
    if not count:
        raise DomainLMError(f"{table} is empty of notes.")
    if course:
        course.report()
    return names, count, formulas


def _text(row: Row, text_col: str) -> str:
    value = row.pick([text_col])[text_col]
    text = value if isinstance(value, str) else cell_text(value)
    if len(text) > 1_000_000:
        raise DomainLMError(f"{row.place}: the note has more than 1,000,000 characters: split it.")
    return text


def _cells(row: Row, names: Sequence[str]) -> Sequence[object]:
    """The lines of JSON Lines, and the sheets of a workbook, may each have other columns."""
    return row.cells if row.names == names else list(map(dict(zip(row.names, row.cells, strict=True)).get, names))

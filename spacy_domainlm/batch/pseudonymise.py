"""Write users' notes with their identifiers replaced, and with no column that the user has not named."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..errors import DomainLMError
from ..formats.columns import normal, plain_value
from ..formats.documents import Document
from ..formats.tables import TABLE_OUTPUTS, Rereadable, write_table
from ..pipeline.identifiers import LABELS, Found, identifiers_of
from ..pipeline.identifiers.finders import load_finder
from ..pipeline.identifiers.found import replaced
from ..pipeline.identifiers.lists import blank_with_identifiers, values_of
from ..pipeline.identifiers.search import Search
from .journal import Entry
from .processing import Outcome, Reading, Work
from .runner import Job, Settings, run


def pseudonymise_files(
    inputs: Sequence[Path],
    output: Path,
    lang: str,
    *,
    finder: str = "auto",
    keep_cols: Sequence[str] = (),
    value_cols: Sequence[str] = (),
    people: Path | None = None,
    places: Path | None = None,
    keep_names: Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """A row for each record: its number, the `keep_cols` as they are, and `text`. Returns the counts.

    The values of a row's `value_cols` are sought in its text. `settings` are those of `runner.Settings`.
    """
    reading = Settings(**settings)
    if {"text", normal(reading.text_col)} & set(map(normal, keep_cols)):
        raise DomainLMError("--keep-col copies a column as it is, so it cannot name the text.")
    nlp, pipe = blank_with_identifiers(lang, finder, people=people, places=places, keep=keep_names)
    search = Search(load_finder("patterns"), **pipe.settings)
    return run(_Pseudonymise(Path(output), search, keep_cols, value_cols), nlp, inputs, reading)


def _view(reading: Reading) -> list[Found]:
    ((_, doc),) = reading.passages
    return identifiers_of(doc)


class _Pseudonymise(Job):
    work = Work(_view, uncut=True)
    shows_ids = False
    has_small_pipeline = True

    def __init__(self, output: Path, search: Search, keep_cols: Sequence[str], value_cols: Sequence[str]) -> None:
        self.outputs = [(output, TABLE_OUTPUTS)]
        self.search = search
        self.keep_cols, self.value_cols = list(dict.fromkeys(keep_cols)), value_cols
        self.other_cols = [*self.keep_cols, *value_cols]
        self.options = [len(self.keep_cols)]

    def check_pipeline(self, nlp: Language) -> None:
        nlp.initialize()

    def check(self, number: int, record: Document) -> None:
        values_of(record, self.other_cols)

    def entry(self, record: Document, outcome: Outcome) -> Entry:
        """The journal holds no more than the output will."""
        spans = [Found(*span) for span in outcome["result"]]
        spans = self.search.with_values(record.text, spans, values_of(record, self.value_cols))
        kept = list(map(plain_value, values_of(record, self.keep_cols)))
        return {"kept": kept, "text": replaced(record.text, spans), "labels": [span.label for span in spans]}

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        counts = Counter(label for entry in entries for label in entry["labels"])
        return {"replaced": {label: counts[label] for label in LABELS}}

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        number = "record_number" if "record" in map(normal, self.keep_cols) else "record"
        rows = Rereadable(lambda: ([entry["number"], *entry["kept"], entry["text"]] for entry in entries))
        write_table(path, [number, *self.keep_cols, "text"], rows)

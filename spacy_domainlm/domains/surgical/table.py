"""The steps of reports and books, numbered by section, as a table or a page."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ...batch.journal import Entry
from ...batch.processing import Reading, Work
from ...batch.runner import OUTPUTS, Job, Settings, run
from ...errors import DomainLMError
from ...formats.documents import Document
from ...formats.pages import write_page
from ...formats.tables import Rereadable, write_table
from ...pipeline.frames import get_frames
from ...text.sections import Stretch
from .extractor import StepExtractor
from .page import paragraphs
from .rules.clauses import sentences_and_runs
from .steps import NAMES, PARTS, Step, get_steps

MAX_PAGE_CHARACTERS = 5_000_000
_SPANS = ("action", *PARTS, "sentence")
_EDGES = tuple(f"{name}_{edge}" for name in _SPANS for edge in ("start", "end"))
COLUMNS = ("file", "record", "section", "heading", "step", "status", *NAMES, "roleset", *_SPANS, *_EDGES, "page")
_TYPES = dict.fromkeys(("section", "step", *_EDGES, "page"), "int64")


def write_steps(
    pipeline: str | Path | Language, inputs: Sequence[Path], output: Path, **settings: Any
) -> dict[str, Any]:
    """Write a row for each step or, to an HTML file, the marked text beside its steps.

    `settings` are those of `runner.Settings`. Returns the counts.
    """
    return run(_Steps(Path(output)), pipeline, inputs, Settings(**settings))


class _Steps(Job):
    def __init__(self, output: Path) -> None:
        self.outputs = [(output, (*OUTPUTS, ".html"))]
        self.as_page = output.suffix.lower() == ".html"
        self.work = Work(_page_view if self.as_page else _table_view, by_section=True)
        self.size = 0

    def check(self, number: int, record: Document) -> None:
        self.size += len(record.text)
        if self.as_page and self.size > MAX_PAGE_CHARACTERS:
            raise DomainLMError(f"A page holds at most {MAX_PAGE_CHARACTERS:,} characters: write a table instead.")

    def check_pipeline(self, nlp: Language) -> None:
        check_finds_steps(nlp)

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        results = (item for entry in entries for item in entry["result"])
        return {"steps": sum(len(item["steps"]) if self.as_page else 1 for item in results)}

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        if self.as_page:
            write_page(path, Path(__file__).with_name("steps.html.jinja"), passages=map(_shown, entries))
        else:
            write_table(path, COLUMNS, Rereadable(lambda: (row for e in entries for row in _rows(e))), types=_TYPES)


def check_finds_steps(nlp: Language) -> None:
    if not any(isinstance(pipe, StepExtractor) for _, pipe in nlp.pipeline):
        raise DomainLMError(f"The pipeline '{nlp.meta['name']}' finds no steps: use en_surgical_pipeline.")


def _numbered(reading: Reading) -> Iterator[tuple[Stretch, Doc, int]]:
    """Each passage, with the number of steps before it in its section."""
    section = before = 0
    for stretch, doc in reading.passages:
        if stretch.section != section:
            section, before = stretch.section, 0
        yield stretch, doc, before
        before += len(get_steps(doc))


def steps_with_sentences(doc: Doc) -> list[tuple[Step, Span]]:
    """In the order of doing."""
    found = [(step, sentence) for sentence in sentences_and_runs(doc) for step in get_steps(sentence)]
    return sorted(found, key=lambda pair: pair[0].order)


def _page_view(reading: Reading) -> list[dict[str, Any]]:
    return [row for stretch, doc, before in _numbered(reading) for row in paragraphs(doc, stretch.start, before)]


def _table_view(reading: Reading) -> list[list[object]]:
    rows: list[list[object]] = []
    for stretch, doc, before in _numbered(reading):
        rolesets = {frame.predicate.start: frame.roleset for frame in get_frames(doc)}
        for step, sentence in steps_with_sentences(doc):
            spans = [*(getattr(step, name) for name in _SPANS[:-1]), sentence]
            texts = [span.text.strip() if span else None for span in spans]
            edges = [edge for span in spans for edge in _edges(span, stretch.start)]
            place = [stretch.section, stretch.heading, before + step.order]
            names = [getattr(step, name) for name in NAMES]
            rows.append([*place, step.status, *names, rolesets[step.action.start], *texts, *edges])
    return rows


def _edges(span: Span | None, offset: int) -> tuple[int | None, int | None]:
    if not span:
        return None, None
    return offset + span.end_char - len(span.text.lstrip()), offset + span.start_char + len(span.text.rstrip())


def _rows(entry: Entry) -> Iterator[list[object]]:
    for row in entry["result"]:
        action_start = row[-len(_EDGES)]
        yield [entry["file"], entry["id"], *row, bisect_right(entry["pages"], action_start) or None]


def _shown(entry: Entry) -> dict[str, Any]:
    return {"title": title_of(entry), "paragraphs": entry["result"]}


def title_of(entry: Entry) -> str:
    file, name = entry["file"], str(entry["id"])
    return Path(name).name.removesuffix(":1") if name.startswith(f"{file}:") else f"{Path(file).name}: {name}"

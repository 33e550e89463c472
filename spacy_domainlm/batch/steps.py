"""The steps of reports and books, numbered by section, as a table or a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import Document, find_files, read_documents
from ..formats.pages import write_page
from ..formats.tables import TABLE_OUTPUTS, write_table
from ..pipeline.frames import get_frames
from ..pipeline.loading import load_pipeline
from ..pipeline.steps import PARTS, StepExtractor, get_steps
from .outputs import check_outputs
from .sections import Stretch, stretches
from .steps_page import paragraphs

MAX_PAGE_CHARACTERS = 5_000_000
_SPANS = ("action", *PARTS, "sentence")
COLUMNS = (
    *("file", "record", "section", "heading", "step", "status", "roleset"),
    *_SPANS,
    *(f"{name}_{edge}" for name in _SPANS for edge in ("start", "end")),
)


@dataclass
class _Passage:
    file: Path
    record: object
    stretch: Stretch
    doc: Doc
    steps_before: int  # in its section


def write_steps(
    pipeline: str | Path | Language,
    inputs: Sequence[Path],
    output: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write a row for each step or, to an HTML file, the marked text beside its steps. Returns the counts."""
    output, files = Path(output), find_files(inputs)
    check_outputs([(output, (*TABLE_OUTPUTS, ".html"))], files, overwrite)
    as_page = output.suffix.lower() == ".html"

    def documents() -> Iterator[tuple[Path, Document]]:
        return ((file, document) for file in files for document in read_documents([file], text_col, encoding))

    counts, size = {"records": 0, "steps": 0}, 0
    for _, document in documents():  # a bad last row should not cost a night's work
        counts["records"] += 1
        size += len(document.text)
        if as_page and size > MAX_PAGE_CHARACTERS:
            raise DomainLMError(f"A page holds at most {MAX_PAGE_CHARACTERS:,} characters: write a table instead.")
    nlp = load_pipeline(pipeline)
    if not any(isinstance(pipe, StepExtractor) for _, pipe in nlp.pipeline):
        raise DomainLMError(f"The pipeline '{nlp.meta['name']}' finds no steps: use en_surgical_pipeline.")

    def passages() -> Iterator[_Passage]:
        texts = ((d.text[s.start : s.end], (file, d.id, s)) for file, d in documents() for s in stretches(d.text))
        section = before = 0
        with tqdm(total=size, desc="Reading", unit=" characters", unit_scale=True, delay=2, mininterval=2) as progress:
            for doc, (file, record, stretch) in nlp.pipe(texts, as_tuples=True, batch_size=8):
                if not stretch.start or stretch.section != section:
                    section, before = stretch.section, 0
                yield _Passage(file, record, stretch, doc, before)
                before += (found := len(get_steps(doc)))
                counts["steps"] += found
                progress.update(stretch.end - stretch.start)

    if as_page:
        write_page(output, "steps.html.jinja", passages=map(_shown, passages()))
    else:
        write_table(output, COLUMNS, (row for passage in passages() for row in _rows(passage)))
    return counts


def _shown(passage: _Passage) -> dict[str, Any]:
    own_id = not str(passage.record).startswith(f"{passage.file}:")
    title = f"{passage.file.name}: {passage.record}" if own_id else Path(str(passage.record)).name.removesuffix(":1")
    return {
        "title": None if passage.stretch.start else title,
        "paragraphs": paragraphs(passage.doc, passage.steps_before),
    }


def _rows(passage: _Passage) -> Iterator[list[object]]:
    stretch = passage.stretch
    rolesets = {frame.predicate.start: frame.roleset for frame in get_frames(passage.doc)}
    for step in get_steps(passage.doc):
        spans = [*(getattr(step, name) for name in _SPANS[:-1]), step.action.sent]
        texts = [span.text.strip() if span else None for span in spans]
        edges = [edge for span in spans for edge in _edges(span, stretch.start)]
        place = [str(passage.file), passage.record, stretch.section, stretch.heading]
        yield [*place, passage.steps_before + step.order, step.status, rolesets[step.action.start], *texts, *edges]


def _edges(span: Span | None, offset: int) -> tuple[int | None, int | None]:
    if not span:
        return None, None
    return offset + span.end_char - len(span.text.lstrip()), offset + span.start_char + len(span.text.rstrip())

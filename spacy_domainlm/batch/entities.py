"""The entities of users' files, as a flat table."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Span

from ..errors import DomainLMError
from ..formats.records import ANSWERS
from ..formats.tables import TABLE_OUTPUTS, Rereadable, write_table
from ..pipeline.assertions import assertion_of
from ..pipeline.linker import concepts_of
from ..pipeline.sentencizer import SECTIONS, kinds_by_token
from .journal import Entry
from .processing import Reading, Work
from .runner import Job, Settings, run

_WHAT = ("text", "label", "kb_id", "concept")
COLUMNS = ("file", "record", "section", *_WHAT, "assertion", "sentence", *ANSWERS, "start", "end", "page")
_TYPES = dict.fromkeys(("start", "end", "page"), "int64")
_LONGEST_SENTENCE, _CONTEXT = 300, 50  # tokens: of a longer sentence, a row has those on each side of the entity


def write_entities(
    pipeline: str | Path | Language, inputs: Sequence[Path], output: Path, **settings: Any
) -> dict[str, Any]:
    """Write a row for each entity. `settings` are those of `runner.Settings`. Returns the counts."""
    return run(_Entities(Path(output)), pipeline, inputs, Settings(**settings))


def _view(reading: Reading) -> list[list[object]]:
    rows: list[list[object]] = []
    for stretch, doc in reading.passages:
        sections = kinds_by_token(doc, SECTIONS)
        sentences = list(doc.sents) if doc.has_annotation("SENT_START") else []
        for entity in doc.ents:
            assertion = assertion_of(entity)
            words, answers = (str(assertion), vars(assertion).values()) if assertion else (None, [None] * len(ANSWERS))
            sentence = _sentence(entity, sentences) if sentences else None
            edges = stretch.start + entity.start_char, stretch.start + entity.end_char
            name = next((concept.name for concept in concepts_of(entity)), None)
            what = entity.text, entity.label_, entity.kb_id_ or None, name
            rows.append([sections[entity.start] or None, *what, words, sentence, *answers, *edges])
    return rows


def _sentence(entity: Span, sentences: Sequence[Span]) -> str:
    whole = shown = sentences[bisect_right(sentences, entity.start, key=lambda sentence: sentence.start) - 1]
    if len(whole) > _LONGEST_SENTENCE:
        shown = entity.doc[max(whole.start, entity.start - _CONTEXT) : min(whole.end, entity.end + _CONTEXT)]
    return " ".join(["…"] * (shown.start > whole.start) + shown.text.split() + ["…"] * (shown.end < whole.end))


class _Entities(Job):
    work = Work(_view)

    def __init__(self, output: Path) -> None:
        self.outputs = [(output, TABLE_OUTPUTS)]

    def check_pipeline(self, nlp: Language) -> None:
        if not any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
            raise DomainLMError(f"The pipeline '{nlp.meta['name']}' finds no entities.")

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        return {"entities": sum(len(entry["result"]) for entry in entries)}

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        write_table(path, COLUMNS, Rereadable(lambda: (row for e in entries for row in _rows(e))), types=_TYPES)


def _rows(entry: Entry) -> Iterator[list[object]]:
    for row in entry["result"]:
        yield [entry["file"], entry["id"], *row, bisect_right(entry["pages"], row[-2]) or None]

"""A text with its labels at character offsets: what every reader of labels gives, and what `annotate` writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NotRequired, Required, TypeVar, cast

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ..errors import DomainLMError

_LIST_ITEM = re.compile(r"(\d+[.)]|[-*•])\s")
Json = TypeVar("Json")


class Bounds(TypedDict):
    start: int
    end: int


class LabelledSpan(Bounds):
    label: str


class SentenceRecord(Bounds):
    cats: NotRequired[dict[str, float]]


class FrameRecord(Bounds):
    roleset: str
    score: NotRequired[float | None]
    arguments: list[LabelledSpan]


class LevelRecord(LabelledSpan):
    probability: NotRequired[float | None]
    level: float | None


class TextRecord(TypedDict, total=False):
    """A field that is left out is unlabelled. An annotation may register more fields."""

    id: str  # for labels, the file and the line
    text: Required[str]
    cats: dict[str, float]
    sentences: list[SentenceRecord]
    entities: list[LabelledSpan]
    frames: list[FrameRecord]
    levels: dict[str, float | None]
    level_evidence: list[LevelRecord]
    # Only while labels are read:
    gap: str  # if the text goes on from the record before it, the white space between them
    words: list[str]  # the corpus's own tokens
    classes: list[str]  # these hold, and no other
    unknown: list[Bounds]  # where there may or may not be an entity
    marked: list[str]  # the only entity labels that the corpus marks
    general: bool  # the frames are of any verb, and say nothing more


@dataclass
class LabelledDocument:
    """What stays together when labels are split: a title, and paragraphs of records."""

    title: str
    paragraphs: list[list[TextRecord]] = field(default_factory=lambda: [[]])
    side: str | None = None  # train, dev or test, if its file or folder is named so

    @property
    def sentences(self) -> list[TextRecord]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph]

    @property
    def text(self) -> str:
        """The running text, without labels."""
        paragraphs = ("".join(gap_before(s["text"]) + s["text"] for s in paragraph) for paragraph in self.paragraphs)
        return "\n\n".join(paragraph.strip() for paragraph in paragraphs if paragraph)


class LabelError(DomainLMError):
    """The mistakes in a labels file. The message gives the first; `mistakes` has them all."""

    def __init__(self, mistakes: list[str]) -> None:
        more = f" (and {len(mistakes) - 1} more: `domainlm check-labels` lists them)" if mistakes[1:] else ""
        super().__init__(mistakes[0] + more)
        self.mistakes = mistakes


def gap_before(sentence: str) -> str:
    """Within a paragraph. A list item starts a line."""
    return "\n" if _LIST_ITEM.match(sentence) else " "


def edges(span: Bounds) -> tuple[int, int]:
    return span["start"], span["end"]


def parts_of(span: Bounds) -> list[Bounds]:
    """A discontinuous span has several `parts`, and reaches from the first to the last."""
    return cast(Any, span).get("parts") or [span]


def spans_in(value: object) -> Iterator[Bounds]:
    """Everything with offsets in a record, at any depth."""
    if isinstance(value, dict) and _is_span(value):
        yield cast(Bounds, value)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from spans_in(item)


def shifted(value: Json, by: int) -> Json:
    """A copy with all offsets moved."""
    copy: Any = value
    if isinstance(value, dict):
        copy = {key: shifted(item, by) for key, item in value.items()}
        copy |= {"start": value["start"] + by, "end": value["end"] + by} if _is_span(value) else {}
    elif isinstance(value, list):
        copy = [shifted(item, by) for item in value]
    return copy


def _is_span(value: dict[str, Any]) -> bool:
    return type(value.get("start")) is int and type(value.get("end")) is int


def trimmed(text: str, start: int, end: int) -> Bounds:
    """Without white space at the edges."""
    words = text[start:end]
    first = end - len(words.lstrip())
    return {"start": first, "end": first + len(words.strip())}


def excerpt(record: TextRecord, start: int, end: int) -> TextRecord:
    """A stretch of the text, with the spans that start in it. Labels of the whole text are left out."""
    part: dict[str, Any] = {name: value for name, value in record.items() if name in ("id", "marked", "general")}
    for name, value in record.items():
        if isinstance(value, list) and name not in part and all(isinstance(item, dict) for item in value):
            part[name] = shifted([span for span in value if _is_span(span) and start <= span["start"] < end], -start)
    return cast(TextRecord, {**part, "text": record["text"][start:end]})

"""A text with its labels at character offsets: what every reader of labels gives, and what `annotate` writes."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NotRequired, Required, TypeVar, cast, get_args

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ..errors import DomainLMError

_LIST_ITEM = re.compile(r"\d+[.)](?!\d)|[-*>](?!\d)|\(?[a-z]{1,3}\) |[•·–☐]")
Json = TypeVar("Json")


class Bounds(TypedDict):
    start: int
    end: int


class LabelledSpan(Bounds):
    label: str


class AssertionRecord(TypedDict):
    presence: Literal["present", "absent", "possible"]
    time: Literal["current", "past", "hypothetical"]
    subject: Literal["patient", "other"]


ANSWERS: dict[str, tuple[str, ...]] = {name: get_args(kind) for name, kind in AssertionRecord.__annotations__.items()}


class EntityRecord(LabelledSpan):
    assertion: NotRequired[AssertionRecord | None]


class LinkedEntity(EntityRecord):
    kb_id: NotRequired[str | None]


class SentenceRecord(Bounds):
    cats: NotRequired[dict[str, float]]


class FrameRecord(Bounds):
    roleset: str
    score: NotRequired[float | None]
    arguments: list[LabelledSpan]


class LevelRecord(EntityRecord):
    probability: NotRequired[float | None]
    level: float | None


class TextRecord(TypedDict, total=False):
    """A field that is left out is unlabelled. An annotation may register more fields."""

    id: str  # for labels, the file and the line
    text: Required[str]
    cats: dict[str, float]
    sentences: list[SentenceRecord]
    entities: list[LinkedEntity]
    frames: list[FrameRecord]
    levels: dict[str, float | None]
    level_evidence: list[LevelRecord]
    # Only while labels are read:
    gap: str  # if the text goes on from the record before it, the white space between them
    words: list[str]  # the corpus's own tokens
    classes: list[str]  # these hold, and no other
    unknown: list[Bounds]  # where there may or may not be an entity
    marked: list[str]  # the only entity labels that the corpus marks
    assertion: AssertionRecord  # of all that the text says of levels
    context: list[str]  # the kinds of the section and the list that it was cut from
    general: bool  # the frames are of any verb, and say nothing more


@dataclass
class LabelledDocument:
    """What stays together when labels are split: a title, and paragraphs of records."""

    title: str
    paragraphs: list[list[TextRecord]] = field(default_factory=lambda: [[]])
    side: str | None = None  # train, dev or test, if its file or folder is named so
    patient: str | None = None

    @property
    def sentences(self) -> list[TextRecord]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph]

    @property
    def text(self) -> str:
        """The running text, without labels."""
        texts = ([sentence["text"] for sentence in paragraph] for paragraph in self.paragraphs if paragraph)
        joined = ("".join(gap_before(own, last) + own for last, own in pairwise(["", *part])) for part in texts)
        return "\n\n".join(paragraph.strip() for paragraph in joined)


class LabelError(DomainLMError):
    """The mistakes in a labels file. The message gives the first; `mistakes` has them all."""

    def __init__(self, mistakes: list[str]) -> None:
        more = f" (and {len(mistakes) - 1} more: `domainlm check-labels` lists them)" if mistakes[1:] else ""
        super().__init__(mistakes[0] + more)
        self.mistakes = mistakes


def text_key(text: str) -> bytes:
    """Equal for texts that differ only in case and white space."""
    return hashlib.blake2b("".join(text.casefold().split()).encode(errors="replace"), digest_size=12).digest()


def gap_before(sentence: str, previous: str = ".") -> str:
    """Within a paragraph. A list item starts a line, and a sentence with no full stop ends one."""
    return "\n" if _LIST_ITEM.match(sentence) or not previous.rstrip("\"'”’").endswith((*".?!",)) else " "


def assertion_from(words: Iterable[str]) -> AssertionRecord:
    """From words such as "absent" and "past". What they leave open is present, current and the patient's."""
    given = {word.lower() for word in words} - {"affirmed"}
    answers = {name: [word for word in options if word in given] for name, options in ANSWERS.items()}
    if len(given) != sum(map(bool, answers.values())):
        choices = "; ".join(", ".join(options) for options in ANSWERS.values())
        raise DomainLMError(f"an assertion has at most one word from each of these groups: {choices}")
    return cast(AssertionRecord, {name: (answers[name] or options)[0] for name, options in ANSWERS.items()})


def edges(span: Bounds) -> tuple[int, int]:
    return span["start"], span["end"]


def is_repeat(frame: FrameRecord, earlier: FrameRecord) -> bool:
    """Whether it is the same verb, understood again: "... was closed with PDS and the skin with staples"."""
    if edges(frame) != edges(earlier) or frame["roleset"] != earlier["roleset"]:
        return False
    own = [argument for argument in frame["arguments"] if argument not in earlier["arguments"]]
    last = max(span["end"] for span in (earlier, *earlier["arguments"]) if span not in frame["arguments"])
    return bool(own) and all(argument["start"] >= last for argument in own)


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


def code_point_offsets(text: str) -> Callable[[int], int]:
    """From offsets in UTF-16, as JavaScript and Java count them, in which an emoji is two characters."""
    wide = [n + match.start() for n, match in enumerate(re.finditer("[\U00010000-\U0010ffff]", text))]
    return lambda offset: offset - bisect_left(wide, offset)


def excerpts(record: TextRecord, stretches: Sequence[tuple[int, int]]) -> list[TextRecord]:
    """Stretches of the text, in order, each with the spans that start in it. Labels of the whole text are left out."""
    shared = {name: value for name, value in record.items() if name in ("id", "marked", "general", "context")}
    parts: list[Any] = [{**shared, "text": record["text"][start:end]} for start, end in stretches]
    starts = [start for start, _ in stretches]
    for name, value in record.items():
        if isinstance(value, list) and name not in shared and all(isinstance(v, dict) and _is_span(v) for v in value):
            for part in parts:
                part[name] = []
            for span in value:
                if (n := bisect_right(starts, span["start"]) - 1) >= 0 and span["start"] < stretches[n][1]:
                    parts[n][name].append(shifted(span, -starts[n]))
    return parts

"""What the labelling tools share: a task, the labels on offer, and the names that are reserved."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy
from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ..errors import DomainLMError
from .records import FrameRecord, TextRecord, assertion_from

# Types of span that are no entities.
UNREVIEWED, TRIGGER, PHRASE, SENTENCE = "Unreviewed", "Frame-trigger", "Frame-phrase", "Whole-sentence"
Kind = Literal["entities", "assertions", "frames", "classes", "levels", "level_assertions"]


class Origin(TypedDict):
    """What goes out with a sentence and comes back unchanged."""

    note: str  # a digest that the sentences of one note, or of one patient, share
    context: list[str]  # the kinds of the section and the list that it stood in
    shown: list[Kind]  # where the person leaves none of these, there are none
    classes: list[str]
    exclusive: bool
    scales: list[str]


class Task(NamedTuple):
    """The record has `classes` and `levels` of the whole sentence, and may have an `assertion` of those levels."""

    record: TextRecord
    note: str = ""
    before: str = ""  # the text that leads up to it


@dataclass
class Scheme:
    """The labels that the person can choose from."""

    shown: list[Kind] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    rolesets: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    exclusive: bool = False
    scales: dict[str, list[float]] = field(default_factory=dict)  # each one's lowest and highest level

    def origin(self, task: Task) -> Origin:
        return {
            "note": task.note,
            "context": task.record.get("context", []),
            "shown": self.shown,
            "classes": self.classes,
            "exclusive": self.exclusive,
            "scales": list(self.scales),
        }

    def levels(self, scale: str) -> list[float]:
        """Those on offer: halves on a short scale, whole numbers on a longer one, or else tenths of the scale."""
        low, high = self.scales[scale]
        span = high - low
        parts = 10 if low % 1 or high % 1 or not 1 < span <= 100 else int(span) * (2 if span <= 5 else 1)
        return numpy.linspace(low, high, parts + 1).round(3).tolist()

    def nearest_level(self, scale: str, level: float) -> float:
        return min(self.levels(scale), key=lambda offered: abs(offered - level))


def escaped(name: str, unsafe: str) -> str:
    """For a tool that allows only some characters in a name: "Qué" becomes "Qu_x00E9_"."""
    return re.sub(unsafe, lambda match: f"_x{ord(match[0]):04X}_", name)


def unescaped(name: str) -> str:
    return re.sub(r"_x([0-9A-F]{4,5})_", lambda match: chr(int(match[1], 16)), name)


_origins = TypeAdapter(Origin)


def origin_from(value: object, place: object) -> Origin:
    try:
        return _origins.validate_json(value) if isinstance(value, str) else _origins.validate_python(value)
    except ValidationError:
        raise DomainLMError(f"{place}: what `domainlm review` wrote of this sentence has been changed.") from None


def in_text_order(frames: list[FrameRecord]) -> list[FrameRecord]:
    """Of two frames of one verb, the repeat has the later arguments."""
    for frame in frames:
        frame["arguments"].sort(key=lambda argument: argument["start"])
    return sorted(frames, key=lambda frame: (frame["start"], max((a["end"] for a in frame["arguments"]), default=0)))


def complete(record: TextRecord, origin: Origin) -> None:
    """In place. What the person was shown and left unmarked is denied, and what was not shown stays unlabelled."""
    shown, chosen, levels = origin["shown"], record.pop("classes", None), record.pop("levels", None)
    record["context"] = origin["context"]
    if "entities" not in shown and not record.get("entities"):
        record.pop("entities", None)
    if "frames" not in shown and not record.get("frames"):
        record.pop("frames", None)
    for entity in record.get("entities", ()) if "assertions" in shown else ():
        entity.setdefault("assertion", assertion_from(()))
    if chosen or (chosen is not None and "classes" in shown and not origin["exclusive"]):
        record["cats"] = {**dict.fromkeys(origin["classes"], 0.0), **dict.fromkeys(chosen, 1.0)}
    if levels is not None and "levels" in shown:
        holding = (name for name in origin["scales"] if name not in origin["classes"] or name in (chosen or ()))
        record["levels"] = {name: levels.get(name) for name in holding}
    if record.get("levels") and "level_assertions" in shown:
        record.setdefault("assertion", assertion_from(()))
    else:
        record.pop("assertion", None)


def place_in_words(record: TextRecord) -> str:
    """Its section and its list, for the person."""
    return "; ".join(name.replace("s:", ": ", 1).replace("_", " ") for name in record.get("context", ()))

"""Entities and events in brat's standoff format: a `.ann` file beside its `.txt`."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

from ..errors import DomainLMError
from ..text.sentences import sentence_bounds
from ..text.verbs import is_sense
from .records import (
    Bounds,
    FrameRecord,
    LabelledSpan,
    LinkedEntity,
    TextRecord,
    assertion_from,
    code_point_offsets,
    edges,
    parts_of,
    trimmed,
)
from .tasks import PHRASE, SENTENCE, TRIGGER, UNREVIEWED, Origin, in_text_order, origin_from, unescaped
from .text import read_lines, read_text

# What `review` adds: the attributes of a trigger and of the whole sentence, and a third file.
ROLESET, CLASS, LEVEL, ORIGIN = "Roleset", "Class", "Level", ".review"
_NOTE = re.compile(r"#\S*\s+AnnotatorNotes\s+(\S+)\s+(\S+)")
_ENTITY = re.compile(r"(T\S*)\t(\S+) (\d+ \d+(?:;\d+ \d+)*)\t(.*)")
_EVENT = re.compile(r"(E\S*)\s+((?:\S+:\S+\s*)+)")
_REPEAT = re.compile(r"(?i)^(arg\d|.+?)\d*$")  # a second `Using` is `Using2`
_ATTRIBUTE = re.compile(r"[AM]\S*\s+(\S+)\s+(\S+)(?:\s+(\S+))?")
_LINK = re.compile(r"N\S*\s+\S+\s+(T\S*)\s+(\S+)")
# What the names and values of attributes mean, in lower case and without marks. The empty answer is the usual one.
_MEANINGS = {
    "absent": "absent negated negation negative neg denied",
    "possible": "possible uncertain uncertainty speculation speculated speculative suspected probable",
    "past": "past historical history",
    "hypothetical": "hypothetical conditional future",
    "other": "other family familymember associatedwithsomeoneelse someoneelse notpatient",
    "": "present affirmed positive pos certain current recent patient notnegated",
}
_MEANING = {word: answer for answer, words in _MEANINGS.items() for word in words.split()}
_ASPECTS = "assertion presence polarity certainty time temporality subject experiencer status context".split()
_NOT_READ = {"R": "relations", "*": "relations", "A": "attributes", "M": "attributes", "N": "concept_links"}


class _Mention(NamedTuple):
    label: str
    offsets: list[int]
    words: str


def beside(path: Path, suffix: str) -> Path | None:
    """The other file of a pair."""
    return next(filter(Path.is_file, map(path.with_suffix, (suffix, suffix.upper()))), None)


def read_origin(path: Path) -> Origin | None:
    """None for a sentence that `review` did not write."""
    file = beside(path, ORIGIN)
    return origin_from(read_text(file), file) if file else None


def read_standoff(path: Path, counts: Counter, encoding: str | None = None) -> TextRecord:
    """The whole document. Every `T` line is an entity, and every event a frame. `counts` gets what is left out.

    The types that `review` reserves are no entities, and a sentence that is still `Unreviewed` becomes white space.
    """
    if not (source := beside(path, ".txt")):
        raise DomainLMError(f"{path} has no {path.stem}.txt beside it.")
    mentions: dict[str, _Mention] = {}
    events: dict[str, list[list[str]]] = {}
    said: dict[str, list[list[str]]] = {}
    links: dict[str, str] = {}
    others: dict[str, dict[str, str]] = {}  # the attributes that give no assertion
    notes: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if match := _ENTITY.match(line):
            mentions[match[1]] = _Mention(unescaped(match[2]), list(map(int, re.findall(r"\d+", match[3]))), match[4])
        elif match := _EVENT.fullmatch(line):
            events[match[1]] = [part.rsplit(":", 1) for part in match[2].split()]
        elif (match := _ATTRIBUTE.fullmatch(line.strip())) and (answers := _answers(match[1], match[3])) is not None:
            said.setdefault(match[2], []).append(answers)
        elif match:
            others.setdefault(match[2], {})[unescaped(match[1])] = unescaped(match[3] or "true")
        elif match := _NOTE.fullmatch(line.strip()):
            notes[match[1]] = match[2]
        elif re.match(r"T\d", line):
            raise DomainLMError(f"{path}:{number}: an entity needs its id, its type and offsets, and its text.")
        elif re.match(r"E\d", line):
            raise DomainLMError(f"{path}:{number}: an event needs its id, its TYPE:TRIGGER, and any ROLE:ARGUMENT.")
        elif line[0] in _NOT_READ:
            counts[_NOT_READ[line[0]]] += 1
            if match := _LINK.match(line):
                links.setdefault(match[1], match[2])
    text = read_text(source, encoding)
    spans = _place(mentions, text)
    counts["offsets_that_miss_their_text"] += len(mentions) - len(spans)
    marks = [name for name, mention in mentions.items() if mention.label.casefold() == UNREVIEWED.casefold()]
    if marks:
        text = _without_unreviewed(text, [spans.get(name, {"start": 0, "end": len(text)}) for name in marks], counts)
        gone = {
            name for name, span in spans.items() if not all(text[n].strip() for n in (span["start"], span["end"] - 1))
        }
        gone |= {name for name, parts in events.items() if parts[0][1] in gone}
        for table in (spans, events, said, others):
            for name in gone & table.keys():
                del table[name]
    entities = {name: cast(LinkedEntity, {**span, "label": mentions[name].label}) for name, span in spans.items()}
    for name in links.keys() & entities.keys():
        entities[name]["kb_id"] = links[name]
    for name, attributes in said.items():
        try:
            owner = events[name][0][1] if name in events else name
            entities[owner]["assertion"] = assertion_from(word for answers in attributes for word in answers)
        except (KeyError, DomainLMError):  # it is of no span, or at odds with another
            counts["attributes"] += len(attributes)
    real = [entity for entity in entities.values() if entity["label"] not in (TRIGGER, PHRASE, SENTENCE)]
    record: TextRecord = {"id": str(path), "text": text, "entities": real, "general": True}
    for name in (name for name, entity in entities.items() if entity["label"] == SENTENCE):
        if "classes" in record:
            raise DomainLMError(f"{path} has two spans of the type {SENTENCE}: delete one.")
        _add_sentence_labels(record, entities[name], others.pop(name, {}), counts)
    rolesets = {name: others.get(name, {}).pop(ROLESET, "") for name, parts in events.items() if parts[0][0] == TRIGGER}
    rolesets |= {name: note for name, note in notes.items() if name in rolesets and is_sense(note)}
    counts["attributes"] += sum(map(len, others.values()))
    if unnamed := list(rolesets.values()).count(""):
        counts["triggers_without_a_roleset"] += unnamed
    else:
        record["frames"] = _frames(events, spans, rolesets, counts)
    return record


def _without_unreviewed(text: str, marks: list[Bounds], counts: Counter) -> str:
    """Line ends take the place of each sentence that a mark touches, so that all other offsets hold."""
    counts["unreviewed"] += len(marks)
    for start, end in sentence_bounds(text):
        if any(mark["start"] < end and start < mark["end"] for mark in marks):
            text = text[:start] + "\n" * (end - start) + text[end:]
    return text


def _add_sentence_labels(record: TextRecord, span: LinkedEntity, attributes: dict[str, str], counts: Counter) -> None:
    record["classes"], record["levels"] = [], {}
    if assertion := span.get("assertion"):
        record["assertion"] = assertion
    for name, value in attributes.items():
        kind, _, own = name.partition("-")
        if kind == CLASS:
            record["classes"] += [own or value] if not own or value.lower() in ("true", "yes") else []
        elif kind == LEVEL and re.fullmatch(r"-?\d+(\.\d+)?", value):
            record["levels"][own] = float(value)
        else:
            counts["attributes"] += 1


def _answers(name: str, value: str | None) -> list[str] | None:
    """What an attribute says of the assertion: `Negated T1`, or `Assertion T1 absent`. None for any other."""
    name, value = (re.sub(r"[\W_]", "", text.lower()) for text in (name, value or "true"))
    if name in _MEANING and value in ("true", "yes", "false", "no"):
        return _MEANING[name].split() if value in ("true", "yes") else []
    return _MEANING[value].split() if (name in _ASPECTS or name in _MEANING) and value in _MEANING else None


def read_brat(path: Path, counts: Counter) -> TextRecord:
    """The entities alone. Each part of a discontinuous one is an entity that is `broken`."""
    found = Counter[str]()
    record = read_standoff(path, found)
    entities: list[Any] = []
    for entity in record["entities"]:
        parts = parts_of(entity)
        counts["discontinuous"] += len(parts) > 1
        entities += [{**part, "label": entity["label"], "broken": len(parts) > 1} for part in parts]
    counts.update(+Counter(offsets_that_miss_their_text=found["offsets_that_miss_their_text"]))
    return {"id": record["id"], "text": record["text"], "entities": entities}


def _place(mentions: dict[str, _Mention], text: str) -> dict[str, Bounds]:
    """Offsets may count a byte-order mark and carriage returns, which reading drops, and an emoji as two.

    The best reading wins.
    """
    returns = [n + match.start() for n, match in enumerate(re.finditer("\n", text))]

    narrow, windows = code_point_offsets(text), code_point_offsets(text.replace("\n", "\r\n"))

    def read(place: Callable[[int], int]) -> dict[str, Bounds]:
        spans: dict[str, Any] = {}
        for name, (_, offsets, words) in mentions.items():
            places = list(map(place, offsets))
            pairs = list(zip(places[::2], places[1::2], strict=True))
            if " ".join(text[start:end] for start, end in pairs).split() == words.split() != []:
                parts = [trimmed(text, *pair) for pair in sorted(pairs)]
                spans[name] = {"start": parts[0]["start"], "end": parts[-1]["end"]}
                # brat also cuts a span where its line ends
                if len(text[parts[0]["start"] : parts[-1]["end"]].split()) != len(words.split()):
                    spans[name]["parts"] = parts
        return spans

    readings: list[Callable[[int], int]] = [
        lambda n: n,
        lambda n: n - bisect_left(returns, n),
        lambda n: n - 1,
        lambda n: n - 1 - bisect_left(returns, n - 1),
        narrow,
        lambda n: (own := windows(n)) - bisect_left(returns, own),
    ]
    return max(map(read, readings), key=len)


def _frames(
    events: dict[str, list[list[str]]], spans: dict[str, Bounds], rolesets: dict[str, str], counts: Counter
) -> list[FrameRecord]:
    """An event that is an argument stands for its trigger. Events of one trigger and type are one frame.

    Those in `rolesets` have a reserved trigger, and each is a frame.
    """
    spans = spans | {name: spans[parts[0][1]] for name, parts in events.items() if parts[0][1] in spans}
    frames: dict[object, FrameRecord] = {}
    for name, ((kind, _), *roles) in events.items():
        counts["event_parts_without_a_span"] += sum(part not in spans for part in (name, *(part for _, part in roles)))
        if trigger := spans.get(name):
            new = cast(FrameRecord, {**trigger, "roleset": rolesets.get(name) or unescaped(kind), "arguments": []})
            arguments = frames.setdefault(name if name in rolesets else (*edges(trigger), kind), new)["arguments"]
            for role, part in roles:
                label = unescaped(_REPEAT.sub(r"\1", role, count=1))
                argument = cast(LabelledSpan, {**spans.get(part, {}), "label": label})
                if part in spans and argument not in arguments:
                    arguments.append(argument)
    return in_text_order(list(frames.values())) if rolesets else list(frames.values())

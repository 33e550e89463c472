"""Entities and events in brat's standoff format: a `.ann` file beside its `.txt`."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

from ..errors import DomainLMError
from .records import Bounds, FrameRecord, LabelledSpan, LinkedEntity, TextRecord, assertion_from, parts_of, trimmed
from .text import read_lines, read_text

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


def read_standoff(path: Path, counts: Counter, encoding: str | None = None) -> TextRecord:
    """The whole document. Every `T` line is an entity, and every event a frame. `counts` gets what is left out."""
    if not (source := beside(path, ".txt")):
        raise DomainLMError(f"{path} has no {path.stem}.txt beside it.")
    mentions: dict[str, _Mention] = {}
    events: dict[str, list[list[str]]] = {}
    said: dict[str, list[list[str]]] = {}
    links: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if match := _ENTITY.match(line):
            mentions[match[1]] = _Mention(match[2], list(map(int, re.findall(r"\d+", match[3]))), match[4])
        elif match := _EVENT.fullmatch(line):
            events[match[1]] = [part.rsplit(":", 1) for part in match[2].split()]
        elif (match := _ATTRIBUTE.fullmatch(line.strip())) and (answers := _answers(match[1], match[3])) is not None:
            said.setdefault(match[2], []).append(answers)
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
    entities = {name: cast(LinkedEntity, {**span, "label": mentions[name].label}) for name, span in spans.items()}
    for name in links.keys() & entities.keys():
        entities[name]["kb_id"] = links[name]
    for name, attributes in said.items():
        try:
            owner = events[name][0][1] if name in events else name
            entities[owner]["assertion"] = assertion_from(word for answers in attributes for word in answers)
        except (KeyError, DomainLMError):  # it is of no span, or at odds with another
            counts["attributes"] += len(attributes)
    frames = _frames(events, spans, counts)
    return {"id": str(path), "text": text, "entities": list(entities.values()), "frames": frames, "general": True}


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
    """Offsets may count a byte-order mark and carriage returns, which reading drops. The best reading wins."""
    returns = [n + match.start() for n, match in enumerate(re.finditer("\n", text))]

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
    ]
    return max(map(read, readings), key=len)


def _frames(events: dict[str, list[list[str]]], spans: dict[str, Bounds], counts: Counter) -> list[FrameRecord]:
    """An event that is an argument stands for its trigger. Events of one trigger and type are one frame."""
    spans = spans | {name: spans[parts[0][1]] for name, parts in events.items() if parts[0][1] in spans}
    frames: dict[tuple[int, int, str], FrameRecord] = {}
    for name, ((kind, _), *roles) in events.items():
        counts["event_parts_without_a_span"] += sum(part not in spans for part in (name, *(part for _, part in roles)))
        if trigger := spans.get(name):
            new = cast(FrameRecord, {**trigger, "roleset": kind, "arguments": []})
            arguments = frames.setdefault((trigger["start"], trigger["end"], kind), new)["arguments"]
            for role, part in roles:
                argument = cast(LabelledSpan, {**spans.get(part, {}), "label": _REPEAT.sub(r"\1", role, count=1)})
                if part in spans and argument not in arguments:
                    arguments.append(argument)
    return list(frames.values())

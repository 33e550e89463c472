"""Tasks as a brat folder: the files of each sentence, and the settings that offer the pipeline's labels."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import DomainLMError
from ...files import replacing
from ..brat import CLASS, LEVEL, ORIGIN, ROLESET
from ..records import ANSWERS, AssertionRecord, Bounds, edges
from ..tasks import PHRASE, SENTENCE, TRIGGER, UNREVIEWED, Scheme, Task, escaped, place_in_words

_TOOLS = "[options]\nSentences\tsplitter:newline\nValidation\tvalidate:none\n\n[search]\n\n[annotators]\n"


def write_brat(folder: Path, tasks: Sequence[Task], scheme: Scheme) -> None:
    files = {"annotation.conf": _annotation_conf(scheme), "visual.conf": _visual_conf(scheme), "tools.conf": _TOOLS}
    for number, task in enumerate(tasks, 1):
        name = str(number).zfill(len(str(len(tasks))))
        files[f"{name}.txt"] = task.record["text"] + "\n"
        files[f"{name}.ann"] = _standoff(task, scheme)
        files[name + ORIGIN] = json.dumps(scheme.origin(task)) + "\n"
    with replacing(folder) as new:
        new.mkdir()
        for name, content in files.items():
            (new / name).write_text(content, encoding="utf-8", newline="\n")


def check_untouched(folder: Path) -> None:
    """Refuse to replace a folder that holds anyone's work."""
    for path in folder.iterdir() if folder.is_dir() else [folder] if folder.exists() else ():
        if path.parent == folder and (path.suffix == ".conf" or path.name.startswith(".stats_cache")):
            continue
        labels = path.with_suffix(".ann")
        ours = path.suffix in (".txt", ".ann", ORIGIN) and path.with_suffix(ORIGIN).is_file() and labels.is_file()
        if not (ours and f"\t{UNREVIEWED} ".encode() in labels.read_bytes()):
            raise DomainLMError(f"{folder} holds reviewed sentences or other files, which would be lost: name another.")


def _type(name: str) -> str:
    return escaped(name, r"[^a-zA-Z0-9_-]")


def _role(name: str) -> str:
    """A last digit would be taken for the number of a repeat."""
    return name if re.fullmatch(r"(?i)arg\d", name) else escaped(name, r"[^a-zA-Z0-9_-]|\d$")


def _value(name: str) -> str:
    return escaped(name, r"[\s,|<>]")


def _standoff(task: Task, scheme: Scheme) -> str:
    record, text = task.record, task.record["text"]
    lines: list[str] = []
    numbers = Counter[str]()

    def add(letter: str, rest: str) -> str:
        numbers[letter] += 1
        lines.append(f"{letter}{numbers[letter]}\t{rest}\n")
        return f"{letter}{numbers[letter]}"

    def mark(kind: str, span: Bounds) -> str:
        parts = list(re.compile(r"\S(?:.*\S)?").finditer(text, *edges(span)))  # brat cuts a span where a line ends
        offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
        return add("T", f"{kind} {offsets}\t{' '.join(part[0] for part in parts)}")

    def judge(name: str, assertion: AssertionRecord | None) -> None:
        for aspect, answer in (assertion or {}).items():
            if answer != ANSWERS[aspect][0]:
                add("A", f"{aspect.title()} {name} {answer}")

    whole: Bounds = {"start": 0, "end": len(text)}
    unreviewed = mark(UNREVIEWED, whole)
    if place := place_in_words(record):
        add("#", f"AnnotatorNotes {unreviewed}\t{place}")
    if scheme.classes or scheme.scales:
        sentence = mark(SENTENCE, whole)
        for name in record.get("classes", ()):
            add("A", f"{CLASS} {sentence} {_value(name)}" if scheme.exclusive else f"{CLASS}-{_type(name)} {sentence}")
        for name, level in record.get("levels", {}).items():
            add("A", f"{LEVEL}-{_type(name)} {sentence} {scheme.nearest_level(name, level or 0):g}")
        judge(sentence, record.get("assertion"))
    entities, frames = record.get("entities", ()), record.get("frames", ())
    marks = {(edges(entity), entity["label"]): mark(_type(entity["label"]), entity) for entity in entities}
    triggers = [marks.get((edges(frame), frame["roleset"])) for frame in frames]
    # brat shows an entity that is a trigger only as its event, so arguments and attributes must point to that.
    events = {trigger: f"E{n}" for n, trigger in enumerate(triggers, 1)}
    names = {place: events.get(name, name) for (place, _), name in marks.items()}
    for entity in entities:
        judge(names[edges(entity)], entity.get("assertion"))
    for frame, trigger in zip(frames, triggers, strict=True):
        parts = [f"{_type(frame['roleset'])}:{trigger}" if trigger else f"{TRIGGER}:{mark(TRIGGER, frame)}"]
        seen = Counter[str]()
        for argument in frame["arguments"]:
            if edges(argument) not in names:
                names[edges(argument)] = mark(PHRASE, argument)
            seen[role := _role(argument["label"])] += 1
            parts.append(f"{role}{seen[role] if seen[role] > 1 else ''}:{names[edges(argument)]}")
        event = add("E", " ".join(parts))
        if not trigger:
            add("A", f"{ROLESET} {event} {_value(frame['roleset'])}")
    return "".join(lines)


def _annotation_conf(scheme: Scheme) -> str:
    events = [_type(name) for name in scheme.entities if name in scheme.rolesets]
    entities = [name for name in map(_type, scheme.entities) if name not in events]
    reserved = [UNREVIEWED, *[SENTENCE] * bool(scheme.classes or scheme.scales), *[PHRASE] * bool(scheme.roles)]
    targets = "|".join([*entities, *events, PHRASE])
    # brat cannot repeat a role that ends in a digit
    roles = ", ".join(f"{role}{'?' if role[-1].isdigit() else '*'}:{targets}" for role in map(_role, scheme.roles))
    sections = {
        "entities": [*entities, *reserved],
        "relations": ["<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>"],
        "events": [f"{name}\t{roles}" for name in [*events, *[TRIGGER] * ("frames" in scheme.shown)]],
        "attributes": list(_attributes(scheme)),
    }
    return "\n".join(f"[{name}]\n" + "".join(f"{line}\n" for line in lines) for name, lines in sections.items())


def _attributes(scheme: Scheme) -> Iterator[str]:
    judged = list(map(_type, scheme.entities)) if "assertions" in scheme.shown else []
    judged += [SENTENCE] * ("level_assertions" in scheme.shown)
    for aspect, answers in (
        ANSWERS.items() if judged else ()
    ):  # the usual answer is listed, or one value would be a tick
        yield f"{aspect.title()}\tArg:{'|'.join(judged)}, Value:{'|'.join(answers)}"
    if scheme.rolesets:
        yield f"{ROLESET}\tArg:{TRIGGER}, Value:{'|'.join(map(_value, scheme.rolesets))}"
    if scheme.exclusive:
        yield f"{CLASS}\tArg:{SENTENCE}, Value:{'|'.join(map(_value, scheme.classes))}"
    else:
        yield from (f"{CLASS}-{_type(name)}\tArg:{SENTENCE}" for name in scheme.classes)
    for name in scheme.scales:
        yield f"{LEVEL}-{_type(name)}\tArg:{SENTENCE}, Value:{'|'.join(f'{level:g}' for level in scheme.levels(name))}"


def _visual_conf(scheme: Scheme) -> str:
    """Names that had to be escaped are shown as they are written."""
    names = {_type(name): name for name in scheme.entities} | {_role(name): name for name in scheme.roles}
    names |= {f"{CLASS}-{_type(name)}": name for name in scheme.classes if not scheme.exclusive}
    labels = "".join(f"{safe} | {re.sub(r'[|<>]', ' ', name)}\n" for safe, name in names.items() if safe != name)
    colours = {UNREVIEWED: "#ff9999", SENTENCE: "#eeeeee", PHRASE: "#eeeeee", TRIGGER: "#ffe699"}
    return f"[labels]\n{labels}\n[drawing]\n" + "".join(f"{name}\tbgColor:{c}\n" for name, c in colours.items())

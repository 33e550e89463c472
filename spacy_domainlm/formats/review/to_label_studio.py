"""Tasks for Label Studio, with the pipeline's labels as predictions, and the labelling config that shows them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...files import replacing, write_json
from ...text.verbs import are_senses
from ..label_studio import CLASSES, ENTITIES, LEVEL, OF_LEVELS, ORIGIN, ROLES, ROLESET, TRIGGERS
from ..records import ANSWERS, AssertionRecord, Bounds
from ..tasks import TRIGGER, Scheme, Task, escaped, place_in_words

_TEXT = "text"
Result = dict[str, Any]


def write_tasks(path: Path, tasks: Sequence[Task], scheme: Scheme) -> None:
    write_json(path, [_task(task, scheme) for task in tasks])


def write_config(path: Path, scheme: Scheme) -> None:
    with replacing(path) as new:
        new.write_text(_config(scheme), encoding="utf-8")


def _value(name: str) -> str:
    """Label Studio takes a dollar sign for a field of the task."""
    return escaped(name, r"\$")


def _level(scale: str) -> str:
    return LEVEL + escaped(scale, r"[^a-zA-Z0-9_-]")


def _task(task: Task, scheme: Scheme) -> dict[str, Any]:
    place = place_in_words(task.record)
    before = f"[{place}] " * bool(place) + task.before
    return {
        "data": {_TEXT: task.record["text"], "before": before, ORIGIN: scheme.origin(task)},
        "predictions": [{"model_version": "domainlm", "result": list(_results(task, scheme))}],
    }


def _results(task: Task, scheme: Scheme) -> Iterator[Result]:
    record = task.record

    def result(control: str, kind: str, value: object, region: str = "", span: Bounds | None = None) -> Result:
        """All that is said of one span has the same id."""
        place = {"start": span["start"], "end": span["end"]} if span else {}
        words = {"text": record["text"][span["start"] : span["end"]]} if span else {}
        content = {**place, **words, "text" if kind == "textarea" else kind: value}
        return {"id": region or control, "from_name": control, "to_name": _TEXT, "type": kind, "value": content}

    def answers(assertion: AssertionRecord | None) -> Iterator[tuple[str, object]]:
        return ((aspect, [answer]) for aspect, answer in (assertion or {}).items() if answer != ANSWERS[aspect][0])

    for n, entity in enumerate(record.get("entities", ()), 1):
        yield result(ENTITIES, "labels", [_value(entity["label"])], f"e{n}", entity)
        for aspect, answer in answers(entity.get("assertion")):
            yield result(aspect, "choices", answer, f"e{n}", entity)
    for n, frame in enumerate(record.get("frames", ()), 1):
        yield result(TRIGGERS, "labels", [TRIGGER], f"f{n}", frame)
        kind = "textarea" if are_senses(scheme.rolesets) else "choices"
        yield result(ROLESET, kind, [_value(frame["roleset"])], f"f{n}", frame)
        for m, argument in enumerate(frame["arguments"], 1):
            yield result(ROLES, "labels", [_value(argument["label"])], f"f{n}a{m}", argument)
            yield {"type": "relation", "from_id": f"f{n}", "to_id": f"f{n}a{m}", "direction": "right"}
    if classes := record.get("classes"):
        yield result(CLASSES, "choices", list(map(_value, classes)))
    for name, level in record.get("levels", {}).items():
        yield result(_level(name), "number", scheme.nearest_level(name, level or 0))
    for aspect, answer in answers(record.get("assertion")):
        yield result(OF_LEVELS + aspect, "choices", answer)


def _config(scheme: Scheme) -> str:
    root = Element("View")

    def section(title: str, **settings: str) -> Element:
        view = SubElement(root, "View", settings)
        SubElement(view, "Header", value=_value(title), size="5")
        return view

    def control(parent: Element, tag: str, name: str, values: Sequence[str] = (), **settings: str) -> None:
        element = SubElement(parent, tag, {"name": name, "toName": _TEXT, **settings})
        for value in values:
            SubElement(element, tag.removesuffix("s"), value=_value(value))

    SubElement(root, "Header", value="$before", size="5", style="color: gray; font-weight: normal")
    box = SubElement(root, "View", style="padding: 2.5em 0 1em")  # room for the arrows
    SubElement(box, "Text", name=_TEXT, value=f"${_TEXT}", showLabels="true")
    if scheme.entities:
        control(section("Entities"), "Labels", ENTITIES, scheme.entities)
    if scheme.entities and "assertions" in scheme.shown:
        view = section("This entity is", visibleWhen="region-selected", whenTagName=ENTITIES)
        for aspect, answers in ANSWERS.items():
            control(view, "Choices", aspect, answers[1:], perRegion="true", showInline="true")
    if "frames" in scheme.shown:
        view = section("Frames: mark the trigger and its arguments, and join each to it with a relation")
        control(view, "Labels", TRIGGERS, [TRIGGER])
        if scheme.roles:
            control(view, "Labels", ROLES, scheme.roles)
        view = section("This trigger's roleset", visibleWhen="region-selected", whenTagName=TRIGGERS)
        if are_senses(scheme.rolesets):
            control(view, "TextArea", ROLESET, perRegion="true", editable="true", maxSubmissions="1", rows="1")
        else:
            control(view, "Choices", ROLESET, scheme.rolesets, perRegion="true", showInline="true")
    if scheme.classes:
        choice = "single-radio" if scheme.exclusive else "multiple"
        control(section("The sentence"), "Choices", CLASSES, scheme.classes, choice=choice, showInline="true")
    for name, (low, high) in scheme.scales.items():
        when = {"visibleWhen": "choice-selected", "whenTagName": CLASSES, "whenChoiceValue": _value(name)}
        view = section(f"Level of {name}", **(when if name in scheme.classes and "," not in name else {}))
        step = scheme.levels(name)[1] - low
        control(view, "Number", _level(name), min=f"{low:g}", max=f"{high:g}", step=f"{step:g}")
    if "level_assertions" in scheme.shown:
        view = section("What it says of levels is")
        for aspect, answers in ANSWERS.items():
            control(view, "Choices", OF_LEVELS + aspect, answers[1:], showInline="true")
    indent(root)
    return tostring(root, encoding="unicode") + "\n"

"""Label Studio's JSON export. Only what a person submitted is read: no prediction, no draft and no skipped task."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from ..errors import DomainLMError
from ..validation import demand
from .columns import Row, strictly
from .documents import TABLES, kind_of
from .records import (
    ANSWERS,
    Bounds,
    FrameRecord,
    LabelError,
    LabelledDocument,
    LinkedEntity,
    TextRecord,
    assertion_from,
    code_point_offsets,
    edges,
    trimmed,
)
from .tasks import Origin, complete, in_text_order, origin_from, unescaped

# The names of the controls in the config that `review` writes, and of its field in a task's data.
ENTITIES, TRIGGERS, ROLES, ROLESET, CLASSES = "entities", "frame_triggers", "frame_roles", "roleset", "classes"
LEVEL, OF_LEVELS, ORIGIN = "level_", "levels_", "domainlm"
_SUBMITTED = ("annotations", "completions")  # the second before Label Studio 1.0
_EXPORT_AS_JSON = "In Label Studio, export as JSON: its CSV, TSV and JSON-MIN leave out relations and skipped tasks."


class _Value(BaseModel):
    start: int | None = None
    end: int | None = None
    text: str | list[str] | None = None  # a span's words, or what was typed
    labels: list[str] = []
    choices: list[str] = []
    number: float | None = None
    rating: float | None = None


class _Result(BaseModel):
    type: str
    id: str | int | None = None
    from_name: str = ""
    to_name: str = ""
    from_id: str | int | None = None
    to_id: str | int | None = None
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] | None = None
    was_cancelled: bool | None = False
    skipped: bool | None = False
    ground_truth: bool | None = False
    completed_by: Any = None
    updated_at: str | None = None
    last_action: str | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = None


def tasks_in(path: Path, encoding: str | None) -> list[Row]:
    """Nothing if the file is no export. One in a form that loses labels is an error."""
    if kind_of(path) not in (".json", ".jsonl", ".ndjson"):
        return []
    rows = TABLES[kind_of(path)](path, (), encoding, None)
    first = next(rows, None)
    if not isinstance(first, Row) or "data" not in first.names or {*_SUBMITTED, "predictions"}.isdisjoint(first.names):
        return []
    return [first, *strictly(rows)]


def refuse_flat_export(rows: Sequence[Row]) -> None:
    """Its spans, if it has any, would be taken for classes."""
    for row in rows if rows and {"annotation_id", "annotator"} <= set(rows[0].names) else ():
        if ORIGIN in row.names or any(re.search(r"[\"']start[\"']:", str(cell)) for cell in row.cells):
            raise DomainLMError(f"{row.place}: {_EXPORT_AS_JSON}")


def read_export(rows: Sequence[Row], counts: Counter) -> list[LabelledDocument]:
    """A document for each task that someone submitted. `counts` gets what is left out."""
    tasks, mistakes = [], []
    for row in rows:
        cells = dict(zip(row.names, row.cells, strict=True))
        try:
            submitted = next((cells[name] for name in _SUBMITTED if name in cells), None)
            tasks.append((row.place, _Task.model_validate({"data": cells.get("data"), "annotations": submitted})))
        except ValidationError as errors:
            error = errors.errors()[0]
            mistakes.append(f"{row.place}: '{'.'.join(map(str, error['loc'][:6]))}' {demand(error)}")
    results = [r for _, task in tasks for annotation in _counting(task) for r in annotation.result or ()]
    marks_spans = any(result.type == "labels" for result in results)
    judged = any(result.value.start is not None and _is_assertion(result) for result in results)
    documents = []
    for place, task in tasks:
        try:
            origin = origin_from(task.data[ORIGIN], place) if ORIGIN in task.data else None
            records = [_record(place, task, own.result or [], origin, counts) for own in _counting(task)]
        except DomainLMError as error:
            mistakes.append(str(error))
            continue
        for record in records if origin is None else ():
            _complete_own(record, marks_spans, judged)
        if not records:
            counts["tasks_not_accepted"] += 1
        elif agreed := _agreed(records, counts):
            documents.append(LabelledDocument(place, [[agreed]], patient=origin["note"] if origin else None))
    if mistakes:
        raise LabelError(mistakes)
    return documents


def _counting(task: _Task) -> list[_Annotation]:
    """Each person's latest annotation, or only those that are marked as the ground truth."""
    ordered = sorted(task.annotations or (), key=lambda annotation: annotation.updated_at or "")
    made = [a for a in ordered if not (a.was_cancelled or a.skipped or a.last_action == "rejected" or a.result is None)]
    made = [annotation for annotation in made if annotation.ground_truth] or made
    return list({repr(a.completed_by or -n): a for n, a in enumerate(made)}.values())


def _is_assertion(result: _Result) -> bool:
    known = {answer for answers in ANSWERS.values() for answer in answers}
    return bool(result.value.choices) and known.issuperset(map(str.lower, result.value.choices))


def _text_of(place: str, task: _Task, results: Sequence[_Result]) -> str:
    texts = {name: value for name, value in task.data.items() if isinstance(value, str)}
    lone = texts if len(texts) == 1 and task.data.keys().isdisjoint(("text", ORIGIN)) else ()
    for name in (*(result.to_name for result in results), "text", "sentence", *lone):
        if name in texts:
            return texts[name]
    raise DomainLMError(f"{place}: the task's data needs its text under `text`.")


def _record(place: str, task: _Task, results: list[_Result], origin: Origin | None, counts: Counter) -> TextRecord:
    text = _text_of(place, task, results)
    record: TextRecord = {"id": place, "text": text, "general": True, "classes": [], "levels": {}}
    marks = [result for result in results if result.type == "labels" and result.value.labels]
    spans = _placed(marks, text)
    if len(spans) < len(marks):
        counts["offsets_that_miss_their_text"] += len(marks) - len(spans)
        record["unknown"] = [{"start": 0, "end": len(text)}]
    said: dict[object, list[str]] = {}
    rolesets: dict[object, str] = {}
    for result in results:
        value, of_span = result.value, result.value.start is not None
        if result.from_name == ROLESET and of_span:
            typed = [*value.choices, *(value.text if isinstance(value.text, list) else ())]
            if name := "".join(typed[-1:]).strip():
                rolesets[result.id] = unescaped(name)
        elif _is_assertion(result) and (of_span or result.from_name.startswith(OF_LEVELS)):
            said.setdefault(result.id if of_span else OF_LEVELS, []).extend(value.choices)
        elif result.type == "choices" and not of_span:
            record["classes"] += map(unescaped, value.choices)
        elif result.type in ("number", "rating") and not of_span:
            name = unescaped(result.from_name.removeprefix(LEVEL) if origin else result.from_name)
            record["levels"][name] = value.rating if value.number is None else value.number
        elif result.type not in ("labels", "relation"):
            counts["attributes"] += 1
    record["entities"] = []
    try:
        for result, span in (pair for pair in spans if pair[0].from_name not in (TRIGGERS, ROLES)):
            judged = {"assertion": assertion_from(said[result.id])} if result.id in said else {}
            own = ({**span, "label": unescaped(label), **judged} for label in result.value.labels)
            record["entities"] += cast(Iterator[LinkedEntity], own)
        if OF_LEVELS in said:
            record["assertion"] = assertion_from(said[OF_LEVELS])
    except DomainLMError as error:
        raise DomainLMError(f"{place}: {error}") from None
    record["entities"].sort(key=lambda entity: (*edges(entity), entity["label"]))
    links = [(result.from_id, result.to_id) for result in results if result.type == "relation"]
    if (frames := _frames(spans, rolesets, links, counts)) is not None and "unknown" not in record:
        record["frames"] = frames
    if origin:
        complete(record, origin)
    return record


def _complete_own(record: TextRecord, marks_spans: bool, judged: bool) -> None:
    """For a project that the user set up, only the export shows what could be marked."""
    for entity in record["entities"] if judged else ():
        entity.setdefault("assertion", assertion_from(()))
    record["classes"].sort()
    for name in ("frames", "classes", "levels", *(() if marks_spans else ["entities"])):
        if not record.get(name):
            cast(dict, record).pop(name, None)


def _placed(marks: Sequence[_Result], text: str) -> list[tuple[_Result, Bounds]]:
    """Offsets count characters, or as a browser does, for which an emoji is two. The best reading wins."""

    def read(place: Callable[[int], int]) -> list[tuple[_Result, Bounds]]:
        spans = []
        for mark in (mark for mark in marks if mark.value.start is not None and mark.value.end is not None):
            start, end, words = place(mark.value.start or 0), place(mark.value.end or 0), mark.value.text
            found = text[start:end].split() if 0 <= start < end <= len(text) else []
            if found and (not isinstance(words, str) or found in (words.split(), words.replace("\\n", " ").split())):
                spans.append((mark, trimmed(text, start, end)))
        return spans

    return max(read(lambda offset: offset), read(code_point_offsets(text)), key=len)


def _frames(
    spans: Sequence[tuple[_Result, Bounds]], rolesets: dict[object, str], links: list[tuple[Any, Any]], counts: Counter
) -> list[FrameRecord] | None:
    """None if a frame is half made. A relation may point either way, and a lone trigger needs none."""
    triggers = {result.id: span for result, span in spans if result.from_name == TRIGGERS}
    frames = {name: cast(FrameRecord, {**span, "arguments": []}) for name, span in triggers.items()}
    unused, whole = set(links), True
    for result, span in (pair for pair in spans if pair[0].from_name == ROLES):
        owners = [name for name in frames if (name, result.id) in links or (result.id, name) in links]
        unused -= {pair for name in owners for pair in ((name, result.id), (result.id, name))}
        if not owners and len(frames) != 1:
            counts["arguments_without_a_frame"] += 1
            whole &= not frames
        for name in owners or (frames if len(frames) == 1 else ()):
            frames[name]["arguments"].append({**span, "label": unescaped(result.value.labels[0])})
    counts["relations"] += len(unused)
    counts["triggers_without_a_roleset"] += len(frames.keys() - rolesets.keys())
    if not whole or frames.keys() - rolesets.keys():
        return None
    return in_text_order([{**frame, "roleset": rolesets[name]} for name, frame in frames.items()])


def _agreed(records: Sequence[TextRecord], counts: Counter) -> TextRecord | None:
    """What more than half of the annotators say. The words of any other entity are taken as unlabelled."""

    def majority(values: Sequence[Any]) -> list[Any]:
        return [v for n, v in enumerate(values) if 2 * values.count(v) > len(records) and v not in values[:n]]

    fields: list[Any] = list(records)
    agreed: Any = {}
    for name in dict.fromkeys(name for record in records for name in record if name not in ("entities", "unknown")):
        if values := majority([own[name] for own in fields if name in own]):
            agreed[name] = values[0]
    if any("entities" in record for record in records):
        marked = [entity for record in records for entity in record.get("entities", ())]
        bare = [{key: entity[key] for key in ("start", "end", "label")} for entity in cast(list[Any], marked)]
        sure, judged = majority(bare), majority(marked)
        agreed["entities"] = [next((e for e in judged if e.items() >= own.items()), own) for own in sure]
        unknown: list[Bounds] = [{"start": e["start"], "end": e["end"]} for e in bare if e not in sure]
        if unknown := unknown + [span for record in records for span in record.get("unknown", ())]:
            agreed["unknown"] = unknown
    counts["tasks_with_disagreement"] += any(record != records[0] for record in records)
    return agreed if agreed.keys() & {"entities", "frames", "classes", "cats", "levels"} else None

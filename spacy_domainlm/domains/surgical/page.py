"""What the page of steps shows of a doc: its paragraphs in marked runs of text, each beside its steps."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc, Span

from ...pipeline.assertions import remark
from ...pipeline.frames import get_frames
from .rules.clauses import sentences_and_runs
from .steps import PARTS, Step, get_steps

_MOST_STEPS = 5  # beside one row of text, so that a step stays near its sentence


def paragraphs(doc: Doc, offset: int, steps_before: int) -> list[dict[str, Any]]:
    """As JSON. `offset` is where the doc starts in its record."""
    rows: list[dict[str, Any]] = []
    ended = True
    by_start = {entity.start: entity for entity in doc.ents}  # `Span.ents` would walk the doc for each sentence
    for sentence in sentences_and_runs(doc):
        entities = [by_start[i] for i in range(sentence.start, sentence.end) if i in by_start]
        steps = [(steps_before + step.order, step) for step in get_steps(sentence)]
        if ended or len(rows[-1]["steps"]) >= _MOST_STEPS:
            rows.append({"sentences": [], "steps": []})
        numbers: dict[int, str] = {}
        for number, step in steps:
            numbers[step.action.start] = f"{numbers.get(step.action.start, '')},{number}".lstrip(",")
        name = offset + sentence.start_char
        rows[-1]["sentences"].append({"id": name, "runs": _runs(sentence, entities, numbers)})
        rows[-1]["steps"] += [{"number": number, "sentence": name, **_texts(step)} for number, step in steps]
        ended = sentence[-1].is_space and sentence[-1].text.count("\n") > 1
    return rows


def _texts(step: Step) -> dict[str, str]:
    spans = {name: getattr(step, name) for name in ("action", *PARTS)}
    return {"status": step.status, **{name: span.text if span else "" for name, span in spans.items()}}


def _runs(sentence: Span, entities: list[Span], numbers: dict[int, str]) -> list[dict[str, Any]]:
    """The sentence, cut wherever an entity, a predicate or an argument starts or ends."""
    doc = sentence.doc
    arguments = [(frame, argument) for frame in get_frames(sentence) for argument in frame.arguments]
    rolesets = {frame.predicate.start: frame.roleset for frame in get_frames(sentence)}
    opening: dict[int, dict[str, None]] = defaultdict(dict)
    for _, argument in arguments:
        opening[argument.start][argument.label_.removeprefix("ARGM-")] = None
    marked = [sentence, *entities, *(argument for _, argument in arguments), *(doc[i : i + 1] for i in rolesets)]
    edges = {edge for span in marked for edge in (span.start, span.end) if sentence.start <= edge <= sentence.end}
    return [
        {
            "text": doc[start:end].text,
            "space": doc[end - 1].whitespace_,
            "entity": next((entity.label_ for entity in entities if entity.start <= start < entity.end), None),
            "remark": next((remark(entity).strip(" ()") for entity in entities if entity.end == end), ""),
            "roleset": rolesets.get(start),
            "number": numbers.get(start),
            "opens": list(opening.get(start, ())),
            "roles": [
                f"{a.label_} of {f.predicate.text}" + (f": {f.roles[a.label_]}" if a.label_ in f.roles else "")
                for f, a in arguments
                if a.start <= start < a.end
            ],
            "goes_on": any(a.start < end < a.end for _, a in arguments),
        }
        for start, end in pairwise(sorted(edges))
    ]

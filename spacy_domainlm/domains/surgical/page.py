"""What the page of steps shows of a doc: its paragraphs in marked runs of text, each beside its steps."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc, Span

from ...pipeline.assertions import remark
from ...pipeline.frames import Frame, get_frames
from .rules.clauses import sentences_and_runs
from .rules.parts import contains
from .steps import Step, get_steps

_MOST_STEPS = 5  # beside one row of text, so that a step stays near its sentence
_ROLES = {
    **{"ARG0": "who", "ARG1": "what", "LOC": "where", "DIR": "which way", "GOL": "where to", "EXT": "how far"},
    **{"MNR": "how", "TMP": "when", "PRP": "why", "CAU": "why", "COM": "with", "NEG": "not"},
}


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
    pronoun = step.target.text if step.target and step.referent else ""
    rest = step.wording.description()
    verb = step.verb if rest.startswith(step.verb) else step.wording.lemma
    return {"status": step.status, "verb": verb, "rest": rest.removeprefix(verb), "pronoun": pronoun}


def _role(argument: Span, frame: Frame, steps: list[Step]) -> str:
    """In a surgeon's words. It is empty where there are none for it."""
    for step in (step for step in steps if step.action.start == frame.predicate.start):
        for name, part in (("what", step.target), ("tool", step.instrument), ("where", step.location)):
            if part and contains(argument, part):
                return name
    return _ROLES.get(argument.label_.removeprefix("ARGM-"), "")


def _runs(sentence: Span, entities: list[Span], numbers: dict[int, str]) -> list[dict[str, Any]]:
    """The sentence, cut wherever an entity, a predicate or an argument starts or ends."""
    doc = sentence.doc
    arguments = [(frame, argument) for frame in get_frames(sentence) for argument in frame.arguments]
    verbs = {frame.predicate.start for frame in get_frames(sentence)}
    opening: dict[int, dict[str, None]] = defaultdict(dict)
    steps = get_steps(sentence)
    roles = [_role(argument, frame, steps) for frame, argument in arguments]
    for (_, argument), role in zip(arguments, roles, strict=True):
        opening[argument.start] |= dict.fromkeys([role] if role else [])
    marked = [sentence, *entities, *(argument for _, argument in arguments), *(doc[i : i + 1] for i in verbs)]
    edges = {edge for span in marked for edge in (span.start, span.end) if sentence.start <= edge <= sentence.end}
    return [
        {
            "text": doc[start:end].text,
            "space": doc[end - 1].whitespace_,
            "entity": next((entity.label_ for entity in entities if entity.start <= start < entity.end), None),
            "remark": next((remark(entity).strip(" ()") for entity in entities if entity.end == end), ""),
            "is_verb": start in verbs,
            "number": numbers.get(start),
            "opens": list(opening.get(start, ())),
            "roles": [
                f"{f.predicate.text}: {role or f.roles.get(a.label_) or 'detail'}"
                for (f, a), role in zip(arguments, roles, strict=True)
                if a.start <= start < a.end
            ],
            "goes_on": any(a.start < end < a.end for _, a in arguments),
        }
        for start, end in pairwise(sorted(edges))
    ]

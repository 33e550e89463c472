"""Steps: what was done, to what, with what and where. Stored in `doc.spans["steps"]`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NotRequired, cast

from spacy.language import Language
from spacy.tokens import Doc, Span

from ...errors import DomainLMError
from ...formats.labels import STATUSES
from ...formats.records import Bounds, FrameRecord, TextRecord, edges
from ...pipeline.annotations import Annotation, Product, register
from ...pipeline.annotations.base import bounds_of, has_factory, span_at
from ...pipeline.extensions import offer
from ...pipeline.span_links import link, linked
from .naming.wording import Wording, listed, wording_of
from .scheme import Procedural, pick_target

KEY = "steps"
PARTS = ("target", "referent", "instrument", "location")
NAMES = ("verb", "object", "description")


@dataclass(frozen=True)
class Step:
    """One action of the team. `status` is performed, negated or conditional; `order` counts from 1 in the doc."""

    action: Span
    target: Span | None = None
    referent: Span | None = None
    instrument: Span | None = None
    location: Span | None = None
    status: str = "performed"
    order: int = 0

    @cached_property
    def wording(self) -> Wording:
        """Read off the doc's frames, entities and concepts when first needed, so a stored doc has it too."""
        return wording_of(self.action, self.target, self.referent, self.instrument)

    @property
    def verb(self) -> str:
        """The dictionary form, with its particle, of what was really done: "incise" for "an incision was made"."""
        return self.wording.verb

    @property
    def objects(self) -> list[str]:
        """Each thing that it was done to, by its concept's name or else in plain words."""
        return list(dict.fromkeys(thing.name for thing in self.wording.objects))

    @property
    def object(self) -> str | None:
        return listed(self.objects) or None

    @property
    def description(self) -> str:
        """Such as "clip cystic duct with Hem-o-lok"."""
        return self.wording.description(self.status)


def set_steps(doc: Doc, steps: Iterable[Step]) -> None:
    """Replace the doc's steps."""
    items = []
    for step in sorted(steps, key=lambda step: step.action.start):
        spans = [Span(doc, part.start, part.end, name) for name in PARTS if (part := getattr(step, name))]
        items.append((Span(doc, step.action.start, step.action.end, step.status, kb_id=str(step.order)), spans))
    link(doc, KEY, items)


def get_steps(within: Doc | Span) -> list[Step]:
    """The steps whose action lies in `within`, in the order of doing."""
    return sorted(_in_text_order(within), key=lambda step: step.order)


def _in_text_order(within: Doc | Span) -> list[Step]:
    if KEY not in within[:].doc.spans:
        raise DomainLMError("The doc has no steps: it has not been through a 'steps' component.")
    return [
        Step(action, status=action.label_, order=int(action.kb_id_), **{part.label_: part for part in spans})
        for _, action, spans in linked(within, KEY, lambda label: label not in PARTS)
    ]


offer("steps", Doc, Span, getter=get_steps)


class StepFrame(FrameRecord):
    """A frame whose `status` is null is no step."""

    status: NotRequired[str | None]
    order: NotRequired[int | None]
    instrument: NotRequired[Bounds | None]
    location: NotRequired[Bounds | None]
    referent: NotRequired[Bounds | None]
    verb: NotRequired[str | None]
    object: NotRequired[str | None]
    description: NotRequired[str | None]


class Steps(Annotation[TextRecord]):
    fields = {"frames": list[StepFrame]}
    figures = {"steps_p": "Step precision", "steps_r": "Step recall", "steps_f": "Step F1"}
    product = Product(
        "en",
        "surgical_pipeline",
        "After the gallbladder was retracted, the cystic duct was clipped with a Hem-o-lok and divided.",
        ("assets/surgical/labelled", "text"),
        ("assets/surgical/reports", "text"),
    )

    def write(self, doc: Doc, record: TextRecord, names: Sequence[str] = NAMES) -> None:
        by_action: dict[int, list[Step]] = defaultdict(list)  # a verb that is understood again has several
        for own in reversed(_in_text_order(doc)) if KEY in doc.spans else ():
            by_action[own.action.start_char].append(own)
        for frame in cast(list[dict], record.get("frames", [])):
            step = by_action[frame["start"]].pop() if by_action[frame["start"]] else None
            frame |= {name: getattr(step, name, None) for name in ("status", "order", *names)}
            for name in ("instrument", "location", "referent"):
                frame[name] = bounds_of(span) if (span := getattr(step, name, None)) else None

    def write_gold(self, doc: Doc, record: TextRecord) -> None:
        self.write(doc, record, ())
        record["general"] = KEY not in doc.spans

    def read(self, record: TextRecord, doc: Doc) -> None:
        if self.is_scored_in(record):
            steps, size = [], len(record["text"])
            for order, (frame, status, *parts) in enumerate(_steps(record), 1):
                inside = (part if part and 0 <= part["start"] < part["end"] <= size else None for part in parts)
                target, tool = (span_at(doc, part) if part else None for part in inside)
                steps.append(Step(span_at(doc, frame), target, None, tool, None, status, order))
            set_steps(doc, steps)

    def tidy(self, record: TextRecord) -> None:
        if any(status not in STATUSES for _, status, _, _ in _steps(record)):
            raise DomainLMError(f"unknown status; use one of {', '.join(STATUSES)}")

    def items(self, record: TextRecord) -> Mapping[str, Set[Hashable]]:
        """A step is right if its action, status, target and instrument all are."""
        found = _steps(record)
        return {
            "steps": {(f["start"], status, *(part and edges(part) for part in parts)) for f, status, *parts in found}
        }

    def describe(self, doc: Doc) -> Iterable[str]:
        for step in get_steps(doc) if KEY in doc.spans else ():
            parts = [f"{name}: {part.text}" for name in PARTS if (part := getattr(step, name))]
            yield f"Step {step.order}: " + " | ".join([step.action.text, *parts, step.status])

    def prepare_to_join(self, docs: Sequence[Doc]) -> None:
        """The steps are numbered on."""
        count = 0
        for doc in (doc for doc in docs if KEY in doc.spans):
            own = _in_text_order(doc)
            set_steps(doc, [replace(step, order=count + step.order) for step in own])
            count += len(own)

    def is_given_by(self, nlp: Language) -> bool:
        return has_factory(nlp, "domainlm_steps")

    def is_scored_in(self, record: TextRecord) -> bool:
        return "frames" in record and not record.get("general")


def _steps(record: TextRecord) -> list[tuple[StepFrame, str, Bounds | None, Bounds | None]]:
    """The frames that are steps, each with its status, target and instrument."""
    text = record["text"]
    return [
        (
            frame,
            status,
            pick_target([(a["label"], text[a["start"] : a["end"]], a) for a in frame["arguments"]]),
            frame.get("instrument"),
        )
        for frame in cast(list[StepFrame], record.get("frames", []))
        if (status := frame.get("status", STATUSES[0]))
    ]


register(Procedural())
register(Steps())

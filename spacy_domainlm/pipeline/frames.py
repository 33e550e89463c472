"""Frames: a predicate with its roleset and arguments, stored in `doc.spans["frames"]`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from spacy.tokens import Doc, Span

from ..errors import DomainLMError
from ..text.verbs import is_sense
from .extensions import offer
from .span_links import link, linked

KEY = "frames"
# What a domain says of rolesets that the pipeline has no description of. A key such as ".90" is that sense of any verb.
DESCRIPTIONS: dict[str, Mapping[str, Any]] = {}


@dataclass(frozen=True)
class Frame:
    """Each argument has its role in `label_`. `score` is the predicate's probability; gold frames have none."""

    predicate: Span
    roleset: str
    arguments: tuple[Span, ...] = ()
    score: float | None = None

    @property
    def meaning(self) -> str | None:
        """The roleset's sense in a few words, if the pipeline knows it."""
        return self._description().get("name")

    @property
    def roles(self) -> dict[str, str]:
        """What each numbered role means in this roleset, as far as the pipeline knows."""
        return dict(self._description().get("roles", {}))

    def _description(self) -> Mapping[str, Any]:
        spans = self.predicate.doc.spans
        known = {**DESCRIPTIONS, **(spans[KEY].attrs.get("rolesets", {}) if KEY in spans else {})}
        return known.get(self.roleset) or known.get("." + self.roleset.rpartition(".")[2], {})

    def find(self, *roles: str) -> list[Span]:
        """The arguments that have any of these roles, in the order of the text."""
        return [argument for argument in self.arguments if argument.label_ in roles]


def set_frames(doc: Doc, frames: Iterable[Frame], descriptions: Mapping[str, Any] | None = None) -> None:
    """Replace the doc's frames. The doc keeps the `descriptions` of the rolesets that it uses."""
    ordered = sorted(frames, key=lambda frame: frame.predicate.start)
    items = [(Span(doc, f.predicate.start, f.predicate.end, f.roleset), f.arguments) for f in ordered]
    # One score for each span of the group, which is what spaCy's own span categorizer stores.
    link(doc, KEY, items).attrs["scores"] = [f.score for f in ordered for _ in range(1 + len(f.arguments))]
    if descriptions:
        doc.spans[KEY].attrs["rolesets"] = {
            f.roleset: descriptions[f.roleset] for f in ordered if f.roleset in descriptions
        }


def get_frames(within: Doc | Span) -> list[Frame]:
    """The frames whose predicate lies in `within`."""
    doc = within[:].doc
    if KEY not in doc.spans:
        raise DomainLMError("The doc has no frames: it has not been through an 'srl' component.")
    scores = doc.spans[KEY].attrs.get("scores", ())
    aligned = len(scores) == len(doc.spans[KEY])  # not so after Doc.from_docs
    return [
        Frame(predicate, predicate.label_, tuple(arguments), scores[index] if aligned else None)
        for index, predicate, arguments in linked(within, KEY, is_sense)
    ]


def by_predicate(frames: Iterable[Frame]) -> list[Frame]:
    """One frame for each verb, with the arguments of all its frames."""
    merged: dict[int, Frame] = {}
    for frame in frames:
        first = merged.setdefault(frame.predicate.start, frame)
        if first is not frame:
            more = tuple(argument for argument in frame.arguments if argument not in first.arguments)
            merged[frame.predicate.start] = replace(first, arguments=first.arguments + more)
    return list(merged.values())


offer("frames", Doc, Span, getter=get_frames)

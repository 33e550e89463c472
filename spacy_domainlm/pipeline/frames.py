"""Frames: a predicate with its roleset and arguments, stored in `doc.spans["frames"]`."""

from collections.abc import Iterable
from dataclasses import dataclass

from spacy.tokens import Doc, Span

from ..errors import DomainLMError
from .extensions import offer
from .linked import link, linked

KEY = "frames"


@dataclass(frozen=True)
class Frame:
    """Each argument has its role in `label_`. `score` is the predicate's probability; gold frames have none."""

    predicate: Span
    roleset: str
    arguments: tuple[Span, ...] = ()
    score: float | None = None

    def find(self, *roles: str) -> list[Span]:
        """The arguments that have any of these roles, in the order of the text."""
        return [argument for argument in self.arguments if argument.label_ in roles]


def set_frames(doc: Doc, frames: Iterable[Frame]) -> None:
    """Replace the doc's frames."""
    ordered = sorted(frames, key=lambda frame: frame.predicate.start)
    items = [(Span(doc, f.predicate.start, f.predicate.end, f.roleset), f.arguments) for f in ordered]
    # One score for each span of the group, which is what spaCy's own span categorizer stores.
    link(doc, KEY, items).attrs["scores"] = [f.score for f in ordered for _ in range(1 + len(f.arguments))]


def get_frames(within: Doc | Span) -> list[Frame]:
    """The frames whose predicate lies in `within`."""
    doc = within[:].doc
    if KEY not in doc.spans:
        raise DomainLMError("The doc has no frames: it has not been through an 'srl' component.")
    scores = doc.spans[KEY].attrs.get("scores", ())
    aligned = len(scores) == len(doc.spans[KEY])  # not so after Doc.from_docs
    return [
        Frame(predicate, predicate.label_, tuple(arguments), scores[index] if aligned else None)
        for index, predicate, arguments in linked(within, KEY)
    ]


offer("frames", Doc, Span, getter=get_frames)

"""Whether a finding is true of this patient, now. The answers are stored in `doc.spans["assertions"]`.

There a span has the extent of what it speaks of, and the three answers as its label.
"""

from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import cast

from spacy.tokens import Doc, Span

from ..formats.records import AssertionRecord
from .extensions import offer
from .retokenizing import stored_at

KEY = "assertions"
COUNT_ALL = "count_all"  # in the attrs of a group of evidence: what is not affirmed counts too


@dataclass(frozen=True)
class Assertion:
    presence: str = "present"  # or absent, or possible
    time: str = "current"  # or past, or hypothetical
    subject: str = "patient"  # or other

    @property
    def affirmed(self) -> bool:
        return self == Assertion()

    def __str__(self) -> str:
        """What keeps it from being affirmed, as in "absent past", or else "affirmed"."""
        own = (answer for answer, usual in zip(astuple(self), astuple(Assertion()), strict=True) if answer != usual)
        return " ".join(own) or "affirmed"

    def to_record(self) -> AssertionRecord:
        return cast(AssertionRecord, asdict(self))


def set_assertions(doc: Doc, items: Iterable[tuple[Span, Assertion]]) -> None:
    """Replace the doc's assertions."""
    labels = {(span.start, span.end): " ".join(vars(assertion).values()) for span, assertion in items}
    doc.spans[KEY] = [Span(doc, *extent, label) for extent, label in sorted(labels.items())]


def assertion_of(span: Span) -> Assertion | None:
    """None for a span that no `assertion` component has judged."""
    return next((Assertion(*judged.label_.split()) for judged in stored_at(span, KEY)), None)


def is_affirmed(span: Span) -> bool:
    """A span that nothing has judged is taken at its word."""
    return (assertion_of(span) or Assertion()).affirmed


def remark(span: Span) -> str:
    return "" if is_affirmed(span) else f" ({assertion_of(span)})"


offer("assertion", Span, getter=assertion_of)

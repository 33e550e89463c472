"""From a verb's role spans to its frames, each of which has a numbered role once."""

import re
from collections.abc import Sequence

from spacy.tokens import Span

from .frames import Frame

_NUMBERED = re.compile(r"ARG\d")


def frames_of(frame: Frame, confidence: Sequence[float]) -> list[Frame]:
    """A verb may be understood again: "the fascia was closed with PDS and the skin with staples".

    Of a role that is repeated in any other way, the span with the highest `confidence` stays.
    """
    groups: list[list[Span]] = [[]]
    for run in _runs(frame):
        seen = {argument.label_ for argument in groups[0]}
        again = len(run) > 1 and any(_NUMBERED.fullmatch(a.label_) and a.label_ in seen for a in run)
        if again and run[0].start > frame.predicate.start:
            groups.append(run)
        else:
            groups[-1] += run
    sureness = dict(zip((argument.start for argument in frame.arguments), confidence, strict=True))

    def once(group: list[Span]) -> tuple[Span, ...]:
        best = {a.label_: a.start for a in sorted(group, key=lambda a: sureness[a.start])}
        return tuple(a for a in group if not _NUMBERED.fullmatch(a.label_) or best[a.label_] == a.start)

    return [Frame(frame.predicate, frame.roleset, once(group), frame.score) for group in groups]


def _runs(frame: Frame) -> list[list[Span]]:
    """The arguments, cut where a word or a comma stands between two of them."""
    runs: list[list[Span]] = []
    for argument in frame.arguments:
        between = argument.doc[runs[-1][-1].end : argument.start] if runs else None
        if between is not None and all(token.is_space for token in between):
            runs[-1].append(argument)
        else:
            runs.append([argument])
    return runs

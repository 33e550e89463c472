"""Follow a program that merges or splits tokens.

spaCy then leaves the token numbers in `doc.spans` and `trf_data` as they were. Character offsets stay true, and lead
to the new tokens.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any

import numpy
from spacy.tokens import Doc, Span, SpanGroup
from thinc.api import to_numpy
from thinc.types import Ragged

from .._compat import spans_as_stored
from ..models.encoder import RESPELLED, TOKENS_READ
from ..models.windows import token_bounds

HEAD = "head"  # the `id_` of a span that others are linked to
_CATS = ("._.", "cats")  # with a span's offsets, the key of its `._.cats` in the user data


class Stored(Sequence[Span]):
    """One of a doc's span groups, or none. Reading a span that has gone stale mends the doc first."""

    def __init__(self, doc: Doc, key: str) -> None:
        self.doc, self.group = doc, doc.spans.get(key, ())

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, index: int) -> Span:  # type: ignore[override]
        if (span := _if_current(self.group, range(len(self.group))[index])) is not None:
            return span
        follow_tokens(self.doc)
        return self.group[index]


def stored_at(span: Span, key: str) -> Iterator[Span]:
    """The spans of a group that have this one's extent. The group is in the order of the text."""
    spans = Stored(span.doc, key)
    for index in range(bisect_left(spans, span.start, key=lambda other: other.start), len(spans)):
        if (other := spans[index]).start > span.start:
            return
        if other.end == span.end:
            yield other


def _if_current(group: SpanGroup, index: int) -> Span | None:
    try:
        span = group[index]
    except IndexError:  # it ends past the doc's last token
        return None
    if len(span) and (span[0].idx, (last := span[-1]).idx + len(last)) != (span.start_char, span.end_char):
        return None
    return span


def _is_stale(group: SpanGroup, starts: Sequence[int], ends: Sequence[int]) -> bool:
    try:
        return any(s.start < s.end and (starts[s.start], ends[s.end - 1]) != (s.start_char, s.end_char) for s in group)
    except IndexError:
        return True


def distance(head: Span, part: Span) -> str:
    """The `id_` of a span that is linked to a head."""
    return f"{head.start - part.start:+d}"


def follow_tokens(doc: Doc) -> Doc:
    """Move span groups, the encoder's output and the sentences' classes onto the tokens that the doc has now."""
    bounds = token_bounds(doc)
    starts, ends = bounds.T.tolist()
    stale = [group for group in doc.spans.values() if _is_stale(group, starts, ends)]
    for group in stale:
        _move_spans(doc, group)
    read: Any = doc.user_data.get(TOKENS_READ)
    changed = read is not None and not numpy.array_equal(read, bounds)
    if changed and getattr(doc._, "trf_data", None) is not None and len(doc._.trf_data.align) == len(read):
        _realign(doc, read.tolist())
    if (stale or changed) and doc.has_annotation("SENT_START"):
        _move_cats(doc)
    return doc


def _move_spans(doc: Doc, group: SpanGroup) -> None:
    """A span takes in all of a token that it touches."""
    starts, ends = token_bounds(doc).T.tolist()
    head = None
    for index, (start_char, end_char, label, kb_id, span_id) in enumerate(spans_as_stored(group)):
        start = bisect_right(ends, start_char)
        span = Span(doc, start, max(start, bisect_left(starts, end_char)), label, kb_id=kb_id, span_id=span_id)
        if span.id_ == HEAD:
            head = span
        elif head is not None:
            span.id_ = distance(head, span)
        group[index] = span  # type: ignore[index]


def _realign(doc: Doc, read: list[list[int]]) -> None:
    """Give each token the pieces that spell it, and the case in which they were read."""
    data, now = doc._.trf_data, token_bounds(doc)
    starts, ends = now.T.tolist()
    rows: list[dict[int, None]] = [{} for _ in starts]
    for row, start, end in _pieces(data, read):
        for token in range(bisect_right(ends, start), bisect_left(starts, end)):
            rows[token][row] = None
    flat: Any = numpy.array([row for own in rows for row in own], dtype="i")
    lengths: Any = numpy.array(list(map(len, rows)), dtype="i")
    doc._.trf_data = replace(data, align=Ragged(flat, lengths))
    doc.user_data[TOKENS_READ] = now
    letters = list(doc.text)
    for token, spelling in doc.user_data.pop(RESPELLED, ()):
        start, end = read[token]
        letters[start:end] = [*spelling[: end - start - 1].ljust(end - start - 1, "\xad"), spelling[end - start - 1 :]]
    words = ((token, "".join(letters[starts[token.i] : ends[token.i]])) for token in doc)
    if respelled := [(token.i, word) for token, word in words if word != token.text]:
        doc.user_data[RESPELLED] = respelled


def _pieces(data: Any, read: list[list[int]]) -> Iterator[tuple[int, float, float]]:
    """Each piece's row and offsets. The pieces of a token share it in proportion to their lengths."""
    names = [name for window in data.wordpieces.strings for name in window]
    rows = to_numpy(data.align.dataXd).tolist()
    limits = pairwise(accumulate(to_numpy(data.align.lengths).tolist(), initial=0))
    for (start, end), (first, after) in zip(read, limits, strict=True):
        sizes = list(accumulate((len(names[row].lstrip("Ġ▁#")) or 0.001 for row in rows[first:after]), initial=0))
        for row, edges in zip(rows[first:after], pairwise(sizes), strict=True):
            low, high = (start + (end - start) * edge / sizes[-1] for edge in edges)
            yield row, round(low, 2), max(round(high, 2), round(low, 2) + 0.01)


def _move_cats(doc: Doc) -> None:
    """A sentence with new edges takes the classes of the earlier one that it overlaps most."""
    data: dict[Any, Any] = doc.user_data
    now = {(sentence.start_char, sentence.end_char) for sentence in doc.sents}
    known = {key[2:] for key in data if isinstance(key, tuple) and key[:2] == _CATS and key[3]}
    earlier = sorted(known - now)
    for start, end in now - known:
        first = bisect_right(earlier, start, key=itemgetter(1))
        near = earlier[first : bisect_left(earlier, end, key=itemgetter(0))]
        if overlaps := {edges: min(edges[1], end) - max(edges[0], start) for edges in near}:
            data[*_CATS, start, end] = dict(data[*_CATS, *max(overlaps, key=overlaps.__getitem__)] or {})
    starts, ends = map(set, token_bounds(doc).T.tolist())
    for start, end in earlier:
        if start not in starts or end not in ends:
            del data[*_CATS, start, end]

"""Between whole texts, on which a pipeline is scored, and the passages that it learns from."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import pairwise
from typing import TypeVar

from spacy.language import Language

from ...formats.records import Bounds, TextRecord, edges, excerpts, is_repeat, parts_of, spans_in, trimmed
from ...text.sections import lists_of, sections_of
from ...text.sentences import sentence_bounds
from ..annotations.assertions import Assertions
from ..assertion import context_names
from ..records import label_fields
from ..sentencizer import conventions_of

Span = TypeVar("Span", bound=Bounds)
Placed = list[tuple[int, TextRecord]]  # passages, each after its offset in the whole text


def cut_at(record: TextRecord, offsets: Iterable[int]) -> Placed:
    """The stretches between these offsets, without white space at their edges."""
    text = record["text"]
    bare = (edges(trimmed(text, *pair)) for pair in pairwise(sorted({0, *offsets, len(text)})))
    stretches = [(start, end) for start, end in bare if start < end]
    passages = excerpts(record, stretches)
    for passage, (before, own) in zip(passages[1:], pairwise(stretches), strict=True):
        passage["gap"] = text[before[1] : own[0]]
    if "gap" in record:
        passages[0]["gap"] = record["gap"]
    return [(start, passage) for (start, _), passage in zip(stretches, passages, strict=True)]


def whole_texts(passages: Iterable[TextRecord]) -> list[tuple[str, Placed]]:
    """Passages that go on from each other become one text again."""
    runs: list[Placed] = []
    for passage in passages:
        if runs and "gap" in passage:
            offset, before = runs[-1][-1]
            runs[-1].append((offset + len(before["text"]) + len(passage["gap"]), passage))
        else:
            runs.append([(0, passage)])
    return [("".join(p.get("gap", "") * bool(at) + p["text"] for at, p in run), run) for run in runs]


def with_context(nlp: Language, passages: list[TextRecord]) -> list[TextRecord]:
    """Passages with assertions are told the kinds of the section and the list that they stand in."""
    for text, placed in whole_texts(passages) if any(map(Assertions().is_in, passages)) else ():
        bounds = [(offset, offset + len(passage["text"])) for offset, passage in placed]
        kinds = [["", ""] for _ in placed]
        for column, find in enumerate((sections_of, lists_of) if len(placed) > 1 else ()):
            for part in find(text, bounds, conventions_of(nlp)):
                for row in kinds[part.first : part.after]:
                    row[column] = part.kind
        for (_, passage), row in zip(placed, kinds, strict=True):
            passage["context"] = passage.get("context") or context_names(*row)
    return passages


def learnable(nlp: Language, record: TextRecord, counts: Counter) -> list[TextRecord]:
    """The record as training passages: its sentences, unless it has labels of the whole text.

    `counts` gets the `entities`, `frames` and `arguments` that the pipeline can learn, also as KIND:LABEL, and the
    others by their cause.
    """
    record, text = deepcopy(record), record["text"]
    starts = [start for start, _ in sentence_bounds(text, conventions_of(nlp))]
    tokens = nlp.tokenizer(text)
    firsts, lasts = {token.idx for token in tokens}, {token.idx + len(token) for token in tokens}

    def flat(spans: Iterable[Span], beside: Bounds | None = None) -> Iterator[Span]:
        """Of two that overlap, the longer stays. An argument must lie `beside` its predicate, in one sentence."""
        taken = set(range(*edges(beside))) if beside else set()
        for span in sorted(spans, key=lambda span: span["start"] - span["end"]):
            if len(parts_of(span)) > 1:
                counts["discontinuous"] += 1
            elif not 0 <= span["start"] < span["end"] <= len(text) or (beside and apart(span, beside)):
                counts["across_sentences"] += 1
            elif not taken.isdisjoint(characters := range(*edges(span))):
                counts["overlapping"] += 1
            else:
                taken.update(characters)
                yield span

    def apart(*spans: Bounds) -> bool:
        return len({bisect_right(starts, at) for span in spans for at in (span["start"], span["end"] - 1)}) > 1

    def kept(spans: Iterable[Span], kind: str, beside: Bounds | None = None) -> list[Span]:
        """One that cuts a token or a sentence stays in the data, where training takes its words as unlabelled."""
        found = sorted(flat(spans, beside), key=edges)
        for span in found:
            fits = span["start"] in firsts and span["end"] in lasts
            learnt = [kind, f"{kind}:{span.get('label')}"]
            counts.update(["across_sentences"] if apart(span) else learnt if fits else ["misaligned"])
        return found

    if "entities" in record:
        broken = [part for entity in record["entities"] if len(parts_of(entity)) > 1 for part in parts_of(entity)]
        record["unknown"] = [*record.get("unknown", ()), *broken]
        record["entities"] = kept(record["entities"], "entities")
    if "frames" in record:
        counts["arguments_without_a_frame"] += sum(len(frame["arguments"]) for frame in record["frames"])
        repeats = [frame for before, frame in pairwise(record["frames"]) if is_repeat(frame, before)]
        firsts_of_verb = kept([frame for frame in record["frames"] if frame not in repeats], "frames")
        repeats = [frame for frame in repeats if edges(frame) in map(edges, firsts_of_verb)]
        counts["frames"] += len(repeats)
        record["frames"] = sorted(firsts_of_verb + repeats, key=edges)
        for frame in record["frames"]:
            counts["arguments_without_a_frame"] -= len(frame["arguments"])
            frame["arguments"] = kept(frame["arguments"], "arguments", frame)
    for span in spans_in(record):  # what reaches out of a passage
        span["start"], span["end"] = (min(max(edge, 0), len(text)) for edge in edges(span))
    if len(starts) < 2 or any(not isinstance(value, list) for value in label_fields(record).values()):
        return [record]
    inside = {
        n
        for span in spans_in(record)
        for n in starts[bisect_right(starts, span["start"]) : bisect_right(starts, span["end"] - 1)]
    }
    return [passage for _, passage in cut_at(record, set(starts) - inside)]

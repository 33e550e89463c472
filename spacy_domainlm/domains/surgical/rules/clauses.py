"""Cut dictation that has no full stops into runs of clauses, which the rules, tables and pages take for sentences."""

from collections.abc import Iterator

from spacy.tokens import Doc, Span

from ....pipeline.frames import get_frames

_LONGEST_SENTENCE, _SHORTEST_RUN = 150, 30  # tokens


def runs_of(sentence: Span) -> Iterator[Span]:
    """The sentence itself, unless it is longer than anyone writes. A cut falls between frames where it can."""
    start = reach = sentence.start
    last_verb = start - 1
    for frame in get_frames(sentence) if len(sentence) > _LONGEST_SENTENCE else ():
        verb, spans = frame.predicate.start, (frame.predicate, *frame.arguments)
        between = reach <= min(span.start for span in spans) and reach - start >= _SHORTEST_RUN
        if between or (verb - start > _LONGEST_SENTENCE and verb > last_verb):
            cut = reach if between else verb
            yield sentence.doc[start:cut]
            start = cut
        last_verb, reach = verb, max(reach, *(span.end for span in spans))
    yield sentence if start == sentence.start else sentence.doc[start : sentence.end]


def sentences_and_runs(doc: Doc) -> Iterator[Span]:
    return (run for sentence in (doc.sents if len(doc) else ()) for run in runs_of(sentence))

"""The order of doing: that of the text, but for what words such as "before", "after" and "had been" say."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from spacy.tokens import Span

from ....pipeline.frames import Frame
from .parts import contains, lead_of, lower, words

Sentences = Sequence[tuple[Span, Sequence[Frame]]]

_MARKER = re.compile(
    r"\b(?:(?P<earlier>not (?:before|until)|(?:before|prior to) (?:which|this|that|doing so)|preceded by"
    r"|(?:after|following)(?! (?:which|this|that|doing so)\b)|once(?! (?:again|more)\b)|as soon as|upon|when|having)"
    r"|(?P<until>until|till)|(?P<later>before(?! (?:was|were|is|are)\b)|prior to|ahead of|in preparation for))\b"
)
_PLUPERFECT = re.compile(r"\bha(d|ving)\b(?! to\b)(?: (?:been|already|first|just|also|\w+ly))*$")
_ALREADY = re.compile(r"\b(previously|already|beforehand|earlier|in advance|preoperatively)\b")
_COMPARES = re.compile(r"\b(as|like|same|the|described|mentioned|planned)\b")  # "as previously described"
_MID_SENTENCE = re.compile(r"\b(and|then|but),? (\w+ )?(before|prior|after|once|when|following|having)\b")
_BUT_FIRST = re.compile(r"\b(but|although|though)\b[^,]*\bfirst\b|^first,? (however|though)\b")
_LOOKS_BACK = re.compile(
    r"\b(before|prior to) (which|this|that|doing so)\b|^(this|that) (\w+ ){1,4}(only )?(after|once|preceded by)\b"
)


def order_of_doing(sentences: Sentences) -> list[int]:
    """Indices into the frames of all the sentences, one after the other."""
    waits_for: dict[int, list[int]] = defaultdict(list)
    offset, previous = 0, range(0)
    for sentence, frames in sentences:
        for first, second in _pairs(sentence, frames):
            waits_for[offset + second].append(offset + first)
        own = range(offset, offset := offset + len(frames))
        if frames and _looks_back(sentence, frames):
            for index in previous:
                waits_for[index] += own
        elif frames:
            previous = own
        if not frames or sentence[-1].text.count("\n") > 1:
            previous = range(0)
    order, seen = [], set()
    stack = [(index, False) for index in reversed(range(offset))]
    while stack:  # each step comes as early as what it waits for allows
        index, ready = stack.pop()
        if ready:
            order.append(index)
        elif index not in seen:
            seen.add(index)
            stack += [(index, True), *((other, False) for other in sorted(waits_for[index], reverse=True))]
    return order


def _looks_back(sentence: Span, frames: Sequence[Frame]) -> bool:
    """Whether the sentence's actions came before those of the sentence before it."""
    opening = words(lead_of(frames[0], frames, sentence))
    if _LOOKS_BACK.search(opening):
        return True
    subordinate = _MARKER.search(opening) or re.search(r"\b(which|that)\b", opening)
    finite = re.search(r"\b(had|was|were|is|are|we|i)\b", opening)  # not so in "the previously placed drain"
    if subordinate or not finite or not _is_anterior(frames[0], frames, sentence):
        return False
    return not any(_marker(frame, frames, sentence) for frame in frames[1:])


def _is_anterior(frame: Frame, frames: Sequence[Frame], sentence: Span) -> bool:
    lead = words(lead_of(frame, frames, sentence))
    modifiers = [words(a) for a in frame.find("ARGM-TMP", "ARGM-MNR", "ARGM-ADV") if len(a) < 6]
    near = " ".join([*lead.split()[-3:], *(text for text in modifiers if not _COMPARES.search(text))])
    return bool(_PLUPERFECT.search(lead) or _ALREADY.search(near) or _BUT_FIRST.search(lead))


def _pairs(sentence: Span, frames: Sequence[Frame]) -> Iterator[tuple[int, int]]:
    """The frames of which one was done before the other."""
    markers = [_marker(frame, frames, sentence) for frame in frames]
    anterior = [_is_anterior(frame, frames, sentence) for frame in frames]
    for i, (frame, marker) in enumerate(zip(frames, markers, strict=True)):
        if not (marker or anterior[i]):
            continue
        mains = [j for j, other in enumerate(frames) if any(contains(a, frame.predicate) for a in other.arguments)]
        free = [j for j in range(len(frames)) if not markers[j] and not anterior[j]]
        lead = words(lead_of(frame, frames, sentence))
        fronted = not any(j < i for j in free) or bool(_MID_SENTENCE.search(lead) and i < max(free))
        if marker == "until":  # "dissect until it is freed", but "do not cut until it is tied"
            waiting = re.search(r"\b(not|never|wait\w*|delay\w*|defer\w*|postpon\w*)\b", words(sentence))
            marker = "earlier" if waiting or re.search(r"\bha(d|s|ve)\b", lead) else "later"
        if marker == "later" and fronted:
            yield from (
                (j, i) for j in {*mains, *_clause_after(i, frames, sentence)} if j > i and markers[j] != "later"
            )
        elif marker != "later" and not fronted:
            goes_on = any(j > i for j in free)
            earlier = [j for j in (mains if mains or (goes_on and not marker) else free) if j < i and not anterior[j]]
            yield from ((i, j) for j in earlier)


def _marker(frame: Frame, frames: Sequence[Frame], sentence: Span) -> str | None:
    """What the word that opens the verb's clause says of its time, if the clause is subordinate."""
    clauses = [a for f in frames for a in f.find("ARGM-TMP") if contains(a, frame.predicate)]
    lead = lead_of(frame, frames, sentence)
    own = [a for a in frame.arguments if a.label_.startswith("ARGM") and len(a) > 1]
    # Leave out the verb's own modifiers: in "before closure it was washed", the washing is the main clause.
    text = " ".join(lower(token) for token in lead if not any(a.start <= token.i < a.end for a in own))
    if _LOOKS_BACK.search(words(lead)) and frame is not frames[0]:
        return "earlier"
    if found := list(_MARKER.finditer(text.rpartition(",")[2])):
        return found[-1].lastgroup
    match = _MARKER.search(words(min(clauses, key=len)[:3])) if clauses else None
    return match.lastgroup if match else None


def _clause_after(i: int, frames: Sequence[Frame], sentence: Span) -> Iterator[int]:
    for j in range(i + 1, len(frames)):
        between = words(sentence.doc[frames[j - 1].predicate.end : frames[j].predicate.start])
        if j > i + 1 and re.search(r";|, (and )?(then|finally)\b", between):
            return
        yield j

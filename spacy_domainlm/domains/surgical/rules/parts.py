"""A step's target, instrument and location."""

import re
from collections.abc import Sequence

from spacy.tokens import Span, Token

from ....pipeline.frames import Frame
from ....text.spelling import plain
from ....text.verbs import lemma_of
from ..scheme import PREPOSITIONS, pick_target

# A labeller with a low threshold also gives frames to words that are probably no action.
_LIKELY, _SURE = 0.3, 0.9
_OPENERS = ("begin", "start", "commence", "continue", "finish")
_TOOL_ROLES = ("ARG1", "ARG2", "ARG3", "ARGM-MNR")
_MEANS = re.compile(r"\b((?<!along )with|using|utili[sz]ing|employing|by(?! \w+ing)|via|use of|w(?= ?/(?!o)|$| ))\b")
_HELD = re.compile(r"(between|over|on|in|inside|through)\b")  # "retrieved in a bag", if that is the manner
_NO_MEANS = re.compile(r"(without|under)\b")  # "under the microscope"
_USED = re.compile(r"\b(use[sd]?|utili[sz]e[sd]?|employ(s|ed)?)\b")
_PLACE = re.compile(
    r"\b(in|into|on|onto|at|to|over|under|beneath|underneath|below|above|behind|around|across|along|alongside|through"
    r"|within|inside|between|against|near|from|off|out of|per)\b"
)
_NOT_A_PLACE = re.compile(r"\b(position|place|supine|prone|trendelenburg|fashion|mmhg|pieces|half|suction|pathology)$")


def lower(token: Token) -> str:
    return plain(token.lower_)


def words(span: Span) -> str:
    return " ".join(plain(span.text).lower().split())


def lead_of(frame: Frame, frames: Sequence[Frame], sentence: Span) -> Span:
    """The words before a verb, back to the verb before it, a semicolon or the start of the sentence."""
    doc, verb = sentence.doc, frame.predicate.start
    start = max([sentence.start, verb - 30, *(f.predicate.end for f in frames if f.predicate.end <= verb)])
    return doc[max([start, *(token.i + 1 for token in doc[start:verb] if token.text == ";")]) : verb]


def target_of(frame: Frame) -> Span | None:
    return pick_target([(argument.label_, argument.text, argument) for argument in frame.arguments])


def is_an_action(frame: Frame, frames: Sequence[Frame]) -> bool:
    """Not a doubtful verb, a bare preposition, "we proceeded with", or a verb that only leads into another."""
    named = any(token.ent_type for token in frame.predicate)  # "the descending aorta"
    doubtful = frame.score is not None and frame.score < (_SURE if named else _LIKELY)
    bare = frame.predicate.text.lower() in PREPOSITIONS or frame.roleset.startswith("proceed.")
    return not (doubtful or bare or only_introduces(frame, frames))


def only_introduces(frame: Frame, frames: Sequence[Frame]) -> bool:
    """Whether the verb leads into another and is no action itself: "we attempted to pass the wire"."""
    target = target_of(frame)
    if target is not None and frame.roleset.startswith("do.") and words(target) in ("this", "that", "so"):
        return True
    if target is None:  # "we began by opening the fascia"
        after = frame.predicate.doc[frame.predicate.end : frame.predicate.end + 1]
        return lemma_of(frame.roleset) in _OPENERS and words(after) == "by"
    if lower(target[0]) != "to":
        return False
    return any(contains(target, other.predicate) for other in frames)


def location_of(frame: Frame) -> Span | None:
    """The first ARGM-LOC, or else a numbered role that names a place."""
    numbered = frame.find("ARG2", "ARG3", "ARG4")
    places = (a for a in numbered if _names_place(a))
    return next(iter(frame.find("ARGM-LOC")), None) or next(places, None)


def _names_place(argument: Span) -> bool:
    text = words(argument)
    return bool(_PLACE.search(text)) and not _MEANS.match(text) and not _NOT_A_PLACE.search(text)


def instrument_of(frame: Frame, frames: Sequence[Frame], tools: Sequence[Span]) -> Span | None:
    """The first of `tools` that the action is done with."""
    for argument in frame.find(*_TOOL_ROLES):
        for tool in tools:
            if contains(argument, tool) and _is_means(frame, argument, tool):
                return tool
    # "A retractor was placed to expose the disc": the purpose is served by what was placed.
    if (main := governor(frame, frames, "ARGM-PRP")) and (placed := target_of(main)):
        return next((tool for tool in tools if contains(placed, tool)), None)
    return None


def _is_means(frame: Frame, argument: Span, tool: Span) -> bool:
    doc, verb, role = tool.doc, frame.predicate.start, argument.label_
    lead = words(doc[argument.start : tool.start])
    if role == "ARG1":  # "encircled with a loop"
        return lower(argument[0]) in ("with", "w/", "w")
    if role == "ARG2" and lemma_of(frame.roleset) == "replace":  # what comes in its place
        return False
    if _NO_MEANS.match(lead) and not re.search(r"\b(with|using)\b", lead):
        return False
    if _MEANS.search(lead) or lead.startswith("between") or (lemma_of(frame.roleset) == "wrap" and _HELD.match(lead)):
        return True
    bare = argument.start > verb and PREPOSITIONS.isdisjoint(lead.split()) and not _PLACE.match(lead)
    if role == "ARGM-MNR" and (bare or _HELD.match(lead)):  # bare is "skin closed 3-0 nylon"
        return True
    return argument.end <= verb and bool(_USED.search(words(doc[max(0, argument.start - 3) : verb])))


def contains(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def governor(frame: Frame, frames: Sequence[Frame], *roles: str) -> Frame | None:
    """The nearest frame that has this one's predicate inside an argument with one of `roles`."""
    governors = [other for other in frames if any(contains(a, frame.predicate) for a in other.find(*roles))]
    return min(governors, key=lambda other: abs(other.predicate.start - frame.predicate.start), default=None)

"""Read a step's parts off the frames and entities of an English sentence."""

import re
from collections.abc import Sequence

from spacy.tokens import Span

from ..models.sentences import plain
from .frames import Frame

PRONOUNS = {"it": False, "this": False, "they": True, "them": True, "these": True, "both": True}  # plural?

_TOOL_ROLES = ("ARG2", "ARG3", "ARGM-MNR")
_MEANS = re.compile(r"\b((?<!along )with|using|utili[sz]ing|employing|by(?! \w+ing)|via|use of)\b")
_HELD = re.compile(r"(between|over|on|under)\b")  # "divided between clamps", if that is the manner
_USED = re.compile(r"\b(use[sd]?|utili[sz]e[sd]?|employ(s|ed)?)\b")
_PLACE = re.compile(
    r"\b(in|into|on|onto|at|to|over|under|beneath|underneath|below|above|behind|around|across|along|alongside|through"
    r"|within|inside|between|against|near|from|off|out of|per)\b"
)
_NOT_A_PLACE = re.compile(r"\b(position|place|supine|prone|trendelenburg|fashion|mmhg|pieces|half|suction|pathology)$")
_POSSIBILITY = {"may", "can", "could", "might", "would"}
_CONDITION = re.compile(
    r"^(only |even )?(if|unless|should|in cases?|in the event|provided|depending|optionally)\b"
    r"|\b(if|as|when|where) (needed|necessary|required|indicated|desired)\b|\b(if|when|where) possible\b"
)
_REFUSAL = re.compile(r"\b(without|avoid|avoids|avoided|avoiding|instead of|rather than|unable to|not to)( \w+ly)?$")
_NO_ATTEMPT = re.compile(r"\b(no|not|never) (attempt|effort|need|possible|necessary|able)\b[^,;]*\bto$")
_ATTEMPT = re.compile(r"\b(attempt\w*|tried)( \w+ \w+)? to$")
_FAILURE = re.compile(r"\b(unsuccessful\w*|unable|failed|without success|not succe\w+|to no avail)\b")
_EARLIER = re.compile(r"(\w+ly |just |only )?(after|once|following|having|when|upon)\b")
_LATER = re.compile(r"(\w+ly |just |right )?(before|prior to|until)\b")


def words(span: Span) -> str:
    return " ".join(plain(span.text).lower().split())


def target_of(frame: Frame) -> Span | None:
    return next(iter(frame.find("ARG1")), None)


def only_introduces(frame: Frame, frames: Sequence[Frame]) -> bool:
    """Whether the verb leads into another and is no action itself: "we attempted to pass the wire"."""
    target = target_of(frame)
    if target is None or target[0].lower_ != "to":
        return False
    return any(_contains(target, other.predicate) for other in frames)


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
    doc, verb = frame.predicate.doc, frame.predicate.start
    for argument in frame.find(*_TOOL_ROLES):
        for tool in (tool for tool in tools if _contains(argument, tool)):
            lead = words(doc[argument.start : tool.start])
            if _MEANS.search(lead) or (argument.label_ == "ARGM-MNR" and _HELD.match(lead)):
                return tool
            if argument.end <= verb and _USED.search(words(doc[max(0, argument.start - 3) : verb])):
                return tool
    # "A retractor was placed to expose the disc": the purpose is served by what was placed.
    if (main := _governor(frame, frames, "ARGM-PRP")) and (placed := target_of(main)):
        return next((tool for tool in tools if _contains(placed, tool)), None)
    return None


def status_of(frame: Frame, frames: Sequence[Frame], sentence: Span) -> str:
    before = words(sentence.doc[max(sentence.start, frame.predicate.start - 12) : frame.predicate.start])
    target = target_of(frame)
    if frame.find("ARGM-NEG") or _REFUSAL.search(before) or _NO_ATTEMPT.search(before):
        return "negated"
    if _ATTEMPT.search(before) and _FAILURE.search(words(sentence.doc[frame.predicate.end : sentence.end][:30])):
        return "negated"
    if target is not None and target[0].lower_ in ("no", "neither", "nothing", "none"):
        return "negated"
    enabled = re.search(r"\b(so that|until)\b", before)  # "until we could see it" was done
    if not enabled and any(words(modal) in _POSSIBILITY for modal in frame.find("ARGM-MOD")):
        return "conditional"
    if any(_CONDITION.search(words(a)) for a in frame.find("ARGM-ADV", "ARGM-TMP", "ARGM-MNR", "ARGM-LOC")):
        return "conditional"
    main = _governor(frame, frames, "ARGM-PRP", "ARGM-MNR")
    if main and status_of(main, [f for f in frames if f is not frame], sentence) == "conditional":
        return "conditional"
    return "performed"


def order_of_doing(frames: Sequence[Frame]) -> list[int]:
    """The frames' indices: in the order of the text, but for clauses with "before", "after" and the like."""
    waits_for: list[set[int]] = [set() for _ in frames]
    for i, frame in enumerate(frames):
        for clause in frame.find("ARGM-TMP"):
            for j in (j for j, other in enumerate(frames) if _contains(clause, other.predicate)):
                if _LATER.match(words(clause)):
                    waits_for[j].add(i)
                elif _EARLIER.match(words(clause)):
                    waits_for[i].add(j)
    order: list[int] = []
    left = list(range(len(frames)))
    while left:
        order.append(next((i for i in left if waits_for[i].isdisjoint(left)), left[0]))
        left.remove(order[-1])
    return order


def is_plural(phrase: Span) -> bool:
    head = re.split(r" (?:of|in|on|at|from|with|to|over|between) ", words(phrase))[0]
    return " and " in head or bool(re.search(r"[^sui]s$|ae$|\b(teeth|feet|calculi|nerves)$", head))


def _contains(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _governor(frame: Frame, frames: Sequence[Frame], *roles: str) -> Frame | None:
    """The nearest frame that has this one's predicate inside an argument with one of `roles`."""
    governors = [other for other in frames if any(_contains(a, frame.predicate) for a in other.find(*roles))]
    return min(governors, key=lambda other: abs(other.predicate.start - frame.predicate.start), default=None)

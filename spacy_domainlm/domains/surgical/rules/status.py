"""Whether an action was performed, negated or conditional, and which sentences tell of none."""

import re
from collections.abc import Sequence

from spacy.tokens import Span

from ....pipeline.frames import Frame
from .parts import governor, lead_of, lower, target_of, words

_NEGATORS = re.compile(r"\b(not|never|no|nor|neither|without|avoid\w*|rather|instead|cannot)\b|n['’]t")
_REFUSAL = re.compile(
    r"\b(without|avoid(s|ed|ing)?|(instead|in lieu|in place|short) of|rather than|as opposed to|against|for[e]?go(ing)?"
    r"|(refrain|abstain)\w* from|resist\w* the \w+ to|defer(red)?|not to|not|\w+n['’]t|never|nor"
    r"|(unable|inability|impossible|unsafe|unnecessary|fail\w*|declined|too \w+) to|without [\w ]{1,20} to)"
    r"( (be|being|been|have|having|ever|first|further|\w+ly))*$"
)
_NO_ATTEMPT = re.compile(
    r"\b(no|not|never)( \w+)? (attempt\w*|try|effort|need|reason|indication|possible|feasible|safe"
    r"|necessary|able)\b"
    r"[^,;]*\b(to|at)$"
    r"|\b(under no circumstances|on no account|at no (time|point|stage))\b"
    r"|\bnor (was|were|is|are|did|do|should)\b[^,;]*$"
)
_ATTEMPT = re.compile(r"\b(attempt\w*|tried|efforts?|plan(ned)?|intended)( \w+ \w+)? (to|at)$")
_FAILURE = re.compile(r"\b(unsuccessful\w*|unable|failed|abandoned|aborted|without success|not succe\w+|to no avail)\b")
_ANSWERED_NO = re.compile(r"^[^,;:?]*([:?]|(^| )[-–]) ?(no|n|none|nil|n/a|not \w+)(\.?$| ?[,;(])")
_NOTHING = ("no", "neither", "nothing", "none")

_POSSIBILITY = re.compile(r"\b(may|can|could|might|would)\b")
_WAS_POSSIBLE = re.compile(
    r"\b(so that|until)\b|\bcould (\w+ ){0,4}(then|now|finally|easily|readily)\b|\b(then|now|only after .*) could\b"
)
_CONDITION = re.compile(
    r"^(only |but |and )?(if|unless|should|were .* to|whenever|in cases?|in the event|provided"
    r"|assuming|as long as|depending"
    r"|optionally|alternatively|otherwise|failing|occasionally|sometimes|rarely|in (some|selected|rare|difficult))\b"
    r"|\b(if|as|when|where|wherever) (\w+ly |deemed |felt )?(needed|necessary|required|indicated|desired|feasible)\b"
    r"|\b(if|when|where|wherever) possible\b|\bdiscretion\b|\bneed be\b"
)
_OPTION = re.compile(
    r"\b(consider(ing)?|optionally|(option|alternative|choice)( \w+)? (is|would be) to|some (surgeons|authors)\b.*"
    r"|(permissible|acceptable|reasonable|optional) to|(may|might|can) (\w+ ){1,3}to)$"
)

_PAST = re.compile(
    r"\b(history of|status post|(years?|months?|weeks?) ago|in childhood|outside (hospital|facility|institution)"
    r"|in (19|20)\d\d\b(?! ?(ml|cc|mg)))"
)
_TALK = re.compile(r"\b(explained|discussed|counseled|counselled|informed|advised|reviewed|understands?|understood)\b")
_CONSENT = re.compile(r"\b(risks|alternatives|possibility|options|consent)\b")
_THEN = re.compile(r"^(after|once|following|having)\b|\b(brought|taken) (back )?(in)?to the\b")


def is_history_or_consent(sentence: Span) -> bool:
    """A second guard, beside `textcat`. "After the risks were explained, she was ..." goes on to real steps."""
    text = words(sentence)
    if _THEN.search(text):
        return False
    opens_with_reason = re.match(r"(given|because|in (view|light) of|due to|owing to)\b", text)
    return bool((_TALK.search(text) and _CONSENT.search(text)) or (_PAST.search(text[:60]) and not opens_with_reason))


def status_of(frame: Frame, frames: Sequence[Frame], sentence: Span, list_kind: str = "") -> str:
    """`list_kind` is that of the list in which the sentence is an item."""
    answer = _ANSWERED_NO.search(words(sentence.doc[frame.predicate.end : sentence.end][:16]))
    if answer or list_kind == "denial" or _is_negated(frame, frames, sentence):
        return "negated"
    return "conditional" if list_kind or _is_conditional(frame, frames, sentence) else "performed"


def _is_negated(frame: Frame, frames: Sequence[Frame], sentence: Span) -> bool:
    lead = words(lead_of(frame, frames, sentence))
    if re.search(r"\bnot (only|until|before)\b", lead):
        return False
    if _REFUSAL.search(lead) or _NO_ATTEMPT.search(lead):
        return True
    if _ATTEMPT.search(lead) and _FAILURE.search(words(sentence.doc[frame.predicate.end : sentence.end][:30])):
        return True
    if _has_its_own_clause(lead) and not _NEGATORS.search(lead):  # "could not be passed and was exchanged"
        return False
    own = (a for a in frame.find("ARGM-NEG") if ";" not in sentence.doc[a.end : frame.predicate.start].text)
    if any(_NEGATORS.search(words(argument)) for argument in own):
        return True
    before = (a for a in frame.find("ARG1", "ARG2") if a.end <= frame.predicate.start or a == target_of(frame))
    if any(lower(argument[0]) in _NOTHING for argument in before):
        return True
    # "not clipped or divided"
    earlier = [other for other in frames if other.predicate.end <= frame.predicate.start][-8:]
    return bool(earlier and re.search(r"\bor$", lead) and _is_negated(earlier[-1], earlier, sentence))


def _has_its_own_clause(lead: str) -> bool:
    return bool(re.search(r"\b(and|but|so)( \w+)? (was|were|is|are|instead)\b[\w ]*$|\bbut( \w+)?$", lead))


def _is_conditional(frame: Frame, frames: Sequence[Frame], sentence: Span) -> bool:
    doc, verb = sentence.doc, frame.predicate.start
    before, lead = words(doc[max(sentence.start, verb - 12) : verb]), words(lead_of(frame, frames, sentence))
    shared = [] if _has_its_own_clause(lead) else frame.find("ARGM-MOD")
    modals = " ".join([*map(words, shared), *lead.split()[-3:]])
    if _POSSIBILITY.search(modals) and not _WAS_POSSIBLE.search(before):
        return True
    modifiers = [words(a) for a in frame.find("ARGM-ADV", "ARGM-TMP", "ARGM-MNR", "ARGM-LOC", "ARGM-EXT")]
    # What opens a sentence holds for its verbs, up to a semicolon or a clause with a subject of its own.
    opening = re.split(r";|, (?:and|but) (?:then|finally|the)\b", words(doc[sentence.start : verb][-60:]))[-1].strip()
    tense = r"\b(was|were)( \w+)?$"  # in a report of what was done, "sometimes" and "otherwise" are no conditions
    if _OPTION.search(lead) or (_CONDITION.match(opening) and not re.search(tense, lead)):
        return True
    if any(_CONDITION.search(modifier) for modifier in modifiers):
        return True
    main = governor(frame, frames, "ARGM-PRP", "ARGM-MNR")
    return bool(main and _is_conditional(main, [other for other in frames if other is not frame], sentence))

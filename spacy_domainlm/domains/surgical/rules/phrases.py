"""The noun phrases of a sentence and the part that each plays, found without a parser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from spacy.tokens import Span, Token

from ....pipeline.frames import Frame
from ....text.conventions import word_set
from ....text.verbs import lemma_of
from ..scheme import PREPOSITIONS
from .nouns import PARTS, kind_of, listed, noun_of
from .parts import contains, lower, target_of, words

_PRONOUN = re.compile(r"it|that|both|each|(all of )?this|(all |both |\w+ of )?(they|them|these|those)")
_INDEFINITE = word_set("a an several two three four five six some multiple one another many")
_DETERMINERS = _INDEFINITE | word_set("the this these those both each its their his her our my no any all")
_SUBORDINATORS = word_set("if when once after before because since as although though while that which where until")
_JOINERS = word_set("and but so or then , ; :") | _SUBORDINATORS
_PRONOUNS = word_set("it they them we i you he she there")
_ADVERBS = word_set("then next finally now also again not well very quite still just first back away together always")
_RESULTS = word_set("free open dry intact shut loose clear flush close distal proximal medial lateral itself")
_LINKS = PREPOSITIONS | word_set("behind beneath underneath near against toward towards beyond inside past during")
_VERBS = word_set(
    "is are was were be been being has have had can could may might must should will would did does do lay lies lie ran"
    " runs arose arises gave gives came comes became becomes felt feels bled bleeds tore fell hung stood held went kept"
    " appears appear looks seems remains remain passes crosses enters contains contain shows forms covers supplies sits"
    " sat extends emerges found saw seen see feel met took made put chose"
)
_PRESENTS = re.compile(
    r"contain(s|ed|ing)|show(s|ed)|reveal(s|ed|ing)|demonstrated|disclosed|harbored|held|noted|found|encountered|saw"
    r"|identified|discovered|observed|upon|met|see|feel|felt|have|had|has|left|expos(e|ing)|reveal"
)
_USED = re.compile(r"(was|were|is|are) (\w+ )?(used|utili[sz]ed)")
_DESCRIBED = re.compile(r"(was|were|is|are) (\w+ )?(noted|seen|found|present|encountered)|appear|measur")
_PLURAL = re.compile(
    r"[^sui]s$|ae$|^(they|them|these|those|both|each|teeth|feet|calculi|menisci|thrombi|diverticula|labia|crura|ostia)$"
)
_WHERE = {"clamp": "where a tie went", "thread": "where a tie went", "opening": "where an opening was made"}
_SINGULAR = word_set("pancreas lens vas deferens psoas os biceps triceps quadriceps")


@dataclass
class Phrase:
    span: Span
    parts: set[str]  # such as "subject", "target" or "after with"
    verbs: list[str]  # of the actions whose target it is
    head: Token
    plural: bool
    at: int  # the token at which it is spoken of
    extent: Span  # with the "of" phrases that follow it

    @cached_property
    def noun(self) -> str:
        return noun_of(self.head)


def verb_of(frame: Frame) -> str:
    """The lemma, with a particle that follows it: "take+down" is not "take"."""
    following = frame.predicate.doc[frame.predicate.end : frame.predicate.end + 1].text.lower()
    return lemma_of(frame.roleset) + (f"+{following}" if following in ("down", "off") else "")


def phrase_at(span: Span, parts: set[str], frames: Sequence[Frame]) -> Phrase:
    word = lower(span[-1])
    plural = word not in _SINGULAR and bool(_PLURAL.search(word))
    verbs = [verb_of(frame) for frame in frames if _opens(span, target_of(frame))]
    return Phrase(span, parts, verbs, span[-1], plural, span.start, span)


def is_pronoun(span: Span) -> bool:
    return bool(_PRONOUN.fullmatch(words(span)))


def phrases_of(sentence: Span, frames: Sequence[Frame], tool_label: str) -> list[Phrase]:
    """In the order of the text, with the pronouns. Two that "and" joins are also a phrase together."""
    doc, verbs = sentence.doc, {frame.predicate.start for frame in frames}
    found: list[Phrase] = []
    for span in _chunks(sentence, verbs):
        before = [lower(token) for token in doc[max(sentence.start, span.start - 5) : span.start] if not token.is_space]
        parts = _parts_by_words(span, before, sentence, verbs) | _parts_by_frames(span, frames, found, tool_label)
        named = parts or lower(span[0]) in _DETERMINERS or span[-1].ent_type or listed(lower(span[-1]))
        person = kind_of(noun_of(span[-1])) == "person" or lower(span[0]) in ("dr", "dr.")
        if not named or person or "no" in (lower(span[0]), *before[-3:]):
            continue
        phrase = phrase_at(span, parts, frames)
        if (
            before[-1:] == ["and"]
            and found
            and found[-1].span.end == span.start - 1
            and not _starts_clause(phrase, found[-1])
        ):
            both = doc[found[-1].span.start : span.end]
            found.append(replace(found[-1], span=both, extent=both, parts=found[-1].parts | {"joined"}, plural=True))
        found.append(phrase)
    for phrase, later in reversed(list(pairwise(found))):
        if "after of" in later.parts and later.span.start == phrase.span.end + 1:
            phrase.extent = doc[phrase.span.start : later.extent.end]
            if lower(phrase.head).removesuffix("s") in PARTS and not is_pronoun(later.span):
                phrase.head, phrase.plural = later.head, phrase.plural or later.plural
                later.parts.add("the whole of a part")
    return [phrase for phrase in found if "the whole of a part" not in phrase.parts]


def _starts_clause(phrase: Phrase, earlier: Phrase) -> bool:
    return is_pronoun(phrase.span) or ("subject" in phrase.parts and "subject" not in earlier.parts)


def _parts_by_words(span: Span, before: list[str], sentence: Span, verbs: set[int]) -> set[str]:
    last = before[-1] if before else ""
    after = words(span.doc[span.end : min(sentence.end, span.end + 5)])
    parts = {"indefinite"} if lower(span[0]) in _INDEFINITE or span[0].like_num else set()
    if (last in _JOINERS or last in _ADVERBS or not last.isalpha()) and _verb_follows(span, sentence, verbs):
        parts.add("subordinate subject" if last in _SUBORDINATORS else "subject")
    elif last in _LINKS:
        parts.add(f"after {last}" if last in ("of", "with") else "after a preposition")
    if _PRESENTS.fullmatch(last) or (last in _VERBS and {"there", "found", "noted"} & set(before)):
        parts.add("brought up")
    if last in ("to", "toward", "towards") and {"turned", "directed", "attention", "came"} & set(before):
        parts.add("turned to")
    if before[-2:] in (["down", "to"], ["us", "to"]) or before[-3:] == ["the", "level", "of"]:
        parts.add("reached")
    if last in ("using", "utilizing") or _USED.match(after):
        parts.add("used")
    elif _DESCRIBED.match(after):
        parts.add("described")
    if after.startswith((", which", "which", "that")):
        parts.add("before which")
    return parts


def _parts_by_frames(span: Span, frames: Sequence[Frame], earlier: Sequence[Phrase], tool_label: str) -> set[str]:
    parts = set()
    for frame in frames:
        target = target_of(frame)
        if _opens(span, target):
            told_within = any(contains(a, frame.predicate) for other in frames for a in other.arguments)
            parts.add("target of an aside" if told_within else "target")
            parts |= {"placed somewhere"} if frame.find("ARG2") and span[-1].ent_type_ == tool_label else set()
        elif target and any(0 < span.start - a.start < 4 for a in frame.find("ARG2", "ARGM-LOC")):
            placed = next((phrase for phrase in earlier if _opens(phrase.span, target)), None)
            if placed and lower(span.doc[span.start - 1]) not in ("with", "of", "using"):
                parts.add(_WHERE.get(kind_of(placed.noun), "where a thing went"))
    return parts


def _opens(span: Span, target: Span | None) -> bool:
    return target is not None and target.start <= span.start <= target.start + 1 <= span.end


def _chunks(sentence: Span, verbs: set[int]) -> Iterator[Span]:
    doc, start = sentence.doc, sentence.start
    for i in range(sentence.start, sentence.end + 1):
        alone = i < sentence.end and _stands_alone(doc[i], verbs)
        stops = i == sentence.end or alone or _is_no_noun(doc[i], sentence, verbs)
        anew = not stops and lower(doc[i]) in _DETERMINERS and i > start and lower(doc[i - 1]) not in _DETERMINERS
        if stops or anew:
            if start < i and lower(doc[i - 1]) not in _DETERMINERS and doc[i - 1].text[-1].isalpha():
                yield doc[start:i]
            start = i + stops
        if alone:
            yield doc[i : i + 1]


def _stands_alone(token: Token, verbs: set[int]) -> bool:
    """Whether it is a pronoun, and not the "this" of "this duct"."""
    if lower(token) in ("this", "these") and token.i + 1 < len(token.doc):
        following = lower(token.nbor())
        is_object = token.i - 1 in verbs and (_is_function_word(following) or token.nbor().is_punct)
        return is_object or following in _VERBS or following in _ADVERBS or token.i + 1 in verbs
    return lower(token) in ("it", "they", "them")


def _is_no_noun(token: Token, sentence: Span, verbs: set[int]) -> bool:
    word = lower(token)
    if token.ent_type or word in ("#", "%"):
        return False
    if word == "-" and not token.whitespace_ and token.i and not token.nbor(-1).whitespace_:
        return False
    if token.is_punct or token.is_space or token.i in verbs or _is_function_word(word):
        return not (token.i > sentence.start and lower(token.nbor(-1)) in ("the", "a", "an") and word not in _LINKS)
    after_article = token.i > sentence.start and lower(token.nbor(-1)) in _DETERMINERS
    following = lower(token.nbor()) if token.i + 1 < sentence.end else "."
    ends = _is_function_word(following) or following in _DETERMINERS or not following[0].isalnum()
    after_entity = token.i > sentence.start and token.nbor(-1).ent_type
    if after_entity and (following in _DETERMINERS or (word.endswith("s") and following in _LINKS - {"of"})):
        return True  # a verb in the present: "the duct ascends between"
    after_noun = after_entity or (token.i > sentence.start and listed(lower(token.nbor(-1))))
    if after_noun and not listed(word) and (word.endswith(("ly", "ing")) or (word in _RESULTS and ends)):
        return True  # "dissected the sheath free", "a vein lying across"
    is_form = not listed(word) and len(word) > 4 and word.endswith(("ed", "ing", "ly"))
    return is_form and not after_article and (ends or following.endswith("ly"))


def _is_function_word(word: str) -> bool:
    return any(word in words for words in (_JOINERS, _PRONOUNS, _ADVERBS, _LINKS, _VERBS))


def _verb_follows(span: Span, sentence: Span, verbs: set[int]) -> bool:
    """Whether the next verb is the phrase's own: no other subject comes between."""
    for token in sentence.doc[span.end : min(sentence.end, span.end + 14)]:
        word = lower(token)
        if token.i in verbs or word in _VERBS or (token.i == span.end and word.endswith(("ed", "s"))):
            return True
        if word in _PRONOUNS or word in ("this", "these", ";"):
            break
    return False

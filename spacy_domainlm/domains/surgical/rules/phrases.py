"""The noun phrases of a sentence and the part that each plays, found without a parser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spacy.tokens import Span, Token

from ....pipeline.frames import Frame
from ....text.conventions import word_set
from ..scheme import PREPOSITIONS
from .parts import contains, lower, target_of

_INDEFINITE = word_set("a an several two three four five six some multiple one another many")
_DETERMINERS = _INDEFINITE | word_set("the this these those both each its their his her our my no any all")
_SUBORDINATORS = word_set("if when once after before because since as although though while that which where until")
_JOINERS = word_set("and but so or then , ; :") | _SUBORDINATORS
_PRONOUNS = word_set("it they them we i you he she there")
_ADVERBS = word_set("then next finally now also again not well very quite still just first back away together always")
_LINKS = PREPOSITIONS | word_set("behind beneath underneath near against toward towards beyond inside past during")
_VERBS = word_set(
    "is are was were be been being has have had can could may might must should will would did does do lay lies lie ran"
    " runs arose arises gave gives came comes became becomes felt feels bled bleeds tore fell hung stood held went kept"
    " appears appear looks seems remains remain passes crosses enters contains contain shows forms covers supplies sits"
    " sat extends emerges found saw seen see feel met took made put chose"
)
_PRESENTS = re.compile(
    r"contain(s|ed|ing)|show(s|ed)|reveal(s|ed|ing)|demonstrated|disclosed|harbored|held|noted|found|encountered|saw"
    r"|identified|discovered|observed|upon|met|see|feel|felt|have|had|has|left"
)
_PLURAL = re.compile(r"[^sui]s$|ae$|^(teeth|feet|calculi|menisci|bronchi|thrombi|diverticula|labia|septa|crura|ostia)$")
_SINGULAR = word_set("pancreas lens vas psoas os biceps triceps quadriceps")


@dataclass
class Phrase:
    span: Span
    parts: set[str]  # such as "subject", "target" or "after with"
    joined: bool = False  # it is "X and Y"
    extent: Span | None = None  # with the "of" phrases that follow it

    @property
    def head(self) -> str:
        return lower(self.span[-1])

    @property
    def label(self) -> str:
        return next((token.ent_type_ for token in reversed(list(self.span)[-2:]) if token.ent_type), "")

    @property
    def plural(self) -> bool:
        return self.joined or (bool(_PLURAL.search(self.head)) and self.head not in _SINGULAR)


def phrases_of(sentence: Span, frames: Sequence[Frame], tool_label: str) -> list[Phrase]:
    """In the order of the text. Two that "and" joins are also a phrase together."""
    doc, verbs = sentence.doc, {frame.predicate.start for frame in frames}
    targets = {frame: target for frame in frames if (target := target_of(frame))}
    found: list[Phrase] = []
    for span in _chunks(sentence, verbs):
        before = [lower(token) for token in doc[max(sentence.start, span.start - 4) : span.start] if not token.is_space]
        last = before[-1] if before else ""
        parts = {"indefinite"} if lower(span[0]) in _INDEFINITE or span[0].like_num else set()
        if last in _LINKS:
            parts.add(f"after {last}" if last in ("of", "with") else "after a preposition")
        elif (not last or last in _JOINERS or not last.isalpha()) and _verb_follows(span, sentence, verbs):
            parts.add("subordinate subject" if last in _SUBORDINATORS else "subject")
        if _PRESENTS.fullmatch(last) or (last in _VERBS and "there" in before):
            parts.add("brought up")
        if last == "to" and {"turned", "directed", "attention", "came"} & set(before):
            parts.add("turned to")
        for frame, target in targets.items():
            if span.start <= target.start + 1 <= span.end and span.start >= target.start:
                told_within = any(contains(a, frame.predicate) for other in frames for a in other.arguments)
                parts.add("target of an aside" if told_within else "target")
                parts |= {"placed somewhere"} if frame.find("ARG2") and span[-1].ent_type_ == tool_label else set()
                parts |= {"made"} if frame.roleset.startswith(("make.", "create.")) else set()
            elif any(contains(a, span) for a in frame.find("ARG2", "ARGM-LOC")) and last != "with":
                parts |= {"where a tool went"} if any(token.ent_type_ == tool_label for token in target) else set()
        if not (parts or lower(span[0]) in _DETERMINERS or span[-1].ent_type) or "no" in (lower(span[0]), *before[-3:]):
            continue
        if last == "and" and found and found[-1].span.end == span.start - 1:
            found.append(Phrase(doc[found[-1].span.start : span.end], found[-1].parts | {"joined"}, joined=True))
        found.append(Phrase(span, parts))
    for phrase, later in reversed(list(pairwise(found))):
        if "after of" in later.parts and later.span.start == phrase.span.end + 1:
            phrase.extent = doc[phrase.span.start : (later.extent or later.span).end]
    return found


def _chunks(sentence: Span, verbs: set[int]) -> Iterator[Span]:
    doc, start = sentence.doc, sentence.start
    for i in range(sentence.start, sentence.end + 1):
        stops = i == sentence.end or _is_no_noun(doc[i], sentence, verbs)
        anew = not stops and lower(doc[i]) in _DETERMINERS and i > start and lower(doc[i - 1]) not in _DETERMINERS
        if stops or anew:
            if start < i and lower(doc[i - 1]) not in _DETERMINERS and doc[i - 1].text[-1].isalpha():
                yield doc[start:i]
            start = i + stops


def _is_no_noun(token: Token, sentence: Span, verbs: set[int]) -> bool:
    word = lower(token)
    if token.ent_type or word in ("#", "%"):
        return False
    if token.is_punct or token.is_space or token.i in verbs or _is_function_word(word):
        return not (token.i > sentence.start and lower(token.nbor(-1)) in ("the", "a", "an") and word not in _LINKS)
    after_article = token.i > sentence.start and lower(token.nbor(-1)) in _DETERMINERS
    following = lower(token.nbor()) if token.i + 1 < sentence.end else "."
    ends = _is_function_word(following) or following in _DETERMINERS or not following[0].isalnum()
    after_entity = token.i > sentence.start and token.nbor(-1).ent_type
    if after_entity and (following in _DETERMINERS or (word.endswith("s") and following in _LINKS - {"of"})):
        return True  # a verb in the present: "the duct ascends between"
    is_form = len(word) > 4 and word.endswith(("ed", "ing", "ly"))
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

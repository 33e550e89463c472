"""What a pronoun stands for: the nearest clause's most prominent phrase that agrees with it in number."""

import re
from collections.abc import Iterator
from itertools import pairwise

from spacy.tokens import Span, Token

from ...models.conventions import word_set
from ..frames import Frame
from .order import Sentences
from .parts import contains, governor, target_of, words

_PLURAL = {"it": False, "this": False, "that": False, "they": True, "them": True, "these": True, "those": True}
_PLURAL |= {"both": True, "each": True}
_PRONOUNS = {*_PLURAL, *"we i you he she there one care attention hemostasis which".split()}
_NO_THING = re.compile(r"^(no|neither|to|the patient|having|using|\w+ing (the|an?))\b|\b(we|i)\b")
_OPENERS = word_set("and but so then next finally now if when once after before because since as although while that")
_DETERMINERS = word_set("a an the this these both its their his her several two three some multiple of")
_VERBS = word_set(
    "is are was were has have had can could may might must should will would did does do lay lies lie ran runs run"
    " arose arises arise gave gives came comes became becomes felt feels bled bleeds tore fell hung stood held went"
    " appears appear looks look seems remains remain passes crosses cross enters enter contains contain shows forms"
    " covers courses drains supplies sits extends emerges found saw"
)
_PRESENTS = re.compile(r"contain(s|ed)|show(s|ed)|reveal(s|ed)|demonstrated|disclosed|harbored|held")
_FINDS = re.compile(r"noted|found|encountered|saw|identified|discovered|observed|upon|across")
_PHRASE_END = word_set(", ; . : and which that for in on at with within near along from to over between behind under")
_AFTER_HEAD = re.compile(
    r" (?:of|in|on|at|from|with|to|over|between|along|around|behind|near|under|that|which|\d+) |, which"
)
_PLURAL_NOUN = re.compile(
    r"[^sui]s$|ae$|\b(teeth|feet|calculi|menisci|bronchi|thrombi|diverticula|labia|adnexa|septa)$"
)
_SINGULAR_NOUN = re.compile(r"\b(pancreas|lens|vas|psoas|os|biceps|triceps|quadriceps|meninx)$")


def referent_of(frame: Frame, context: Sentences, tool_label: str) -> Span | None:
    """`context` is the frame's sentence and a few before it, each with its actions."""
    pronoun = target_of(frame)
    if pronoun is None or (plural := _PLURAL.get(words(pronoun).removesuffix(" of them"))) is None:
        return None
    for distance, (sentence, frames) in enumerate(reversed(context)):
        if distance and (sentence.text.isupper() or sentence[-1].text.count("\n") > 1):
            break  # a heading, or the end of another paragraph
        before = sentence.doc[sentence.start : min(sentence.end, pronoun.start)]
        targets = [t for f in frames if (t := target_of(f)) and t.start < before.end and not contains(t, pronoun)]
        fitting = [t for t in {(t.start, t.end): t for t in targets}.values() if _fits(t, plural)]
        others = [t for t in fitting if not any(entity.label_ == tool_label for entity in t.ents)] or fitting
        if distance and len(others) > 1:
            return None  # two things were acted on, and either may be meant
        if others:
            return others[-1]
        for clause in reversed(list(_clauses(before))):
            if found := next((phrase for phrase in _prominent(clause) if _fits(phrase, plural)), None):
                return found
        # "Before dividing it, encircle the vein."
        main = None if distance else governor(frame, frames, "ARGM-TMP", "ARGM-PRP")
        if main and (later := target_of(main)) and _fits(later, plural):
            return later
    return None


def _fits(phrase: Span, plural: bool) -> bool:
    text = words(phrase)
    if not text or text in _PRONOUNS or _NO_THING.search(text):
        return False
    head = _AFTER_HEAD.split(text)[0]
    return plural == (" and " in head or bool(_PLURAL_NOUN.search(head) and not _SINGULAR_NOUN.search(head)))


def _clauses(text: Span) -> Iterator[Span]:
    """Cut after a comma or a semicolon, once the stretch has a verb."""
    cuts = [text.start]
    for token in text:
        if (token.text in (",", ";") or token.lower_ == "that") and _verb(text.doc[cuts[-1] : token.i]):
            cuts.append(token.i + 1)
    return (text.doc[start:end] for start, end in pairwise([*cuts, text.end]))


def _verb(clause: Span) -> Token | None:
    """The first word that looks like a finite verb: a known one, or else a form in -ed that follows a noun."""
    past = (t for t in clause[1:] if t.lower_.endswith("ed") and t.nbor(-1).lower_ not in _DETERMINERS)
    known = next((token for token in clause if token.lower_ in _VERBS), None)
    takes_object = (
        t
        for t in clause[2:-1]
        if t.nbor().lower_ in ("a", "an", "the") and t.lower_ not in _PHRASE_END | _DETERMINERS | _OPENERS
    )
    return known or next(past, None) or next(takes_object, None)


def _prominent(clause: Span) -> Iterator[Span]:
    """What the clause brings up ("the ovary held a cyst", "there was a cyst"), and then its subject."""
    if not (verb := _verb(clause)):
        return
    doc = clause.doc
    start = next((t.i for t in clause if not t.is_punct and not t.is_space and t.lower_ not in _OPENERS), verb.i)
    subject = doc[start : max(start, verb.i)]
    impersonal = words(subject) in ("we", "i")
    for token in doc[verb.i : clause.end]:
        existential = token == verb and words(subject).endswith("there")
        if existential or _PRESENTS.fullmatch(token.lower_) or (impersonal and _FINDS.fullmatch(token.lower_)):
            end = next((t.i for t in doc[token.i + 2 : clause.end] if t.lower_ in _PHRASE_END), clause.end)
            yield doc[token.i + 1 : end]
    yield subject

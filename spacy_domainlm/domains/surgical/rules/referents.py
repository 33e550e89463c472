"""What a pronoun stands for: the nearest prominent phrase that agrees with it in number, and suits the verb."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from spacy.tokens import Span, Token

from ....pipeline.frames import Frame
from ....text.conventions import word_set
from ....text.verbs import lemma_of
from .order import Sentences
from .parts import contains, governor, lower, target_of, words

_PLURAL = {"it": False, "this": False, "that": False, "they": True, "them": True, "these": True, "those": True}
_PLURAL |= {"both": True, "each": True}
_PRONOUNS = {*_PLURAL, *"we i you he she there one care attention hemostasis which".split()}
_NO_THING = re.compile(
    r"^(no|neither|to|on|at|where|that the|the patient|having|using|\w+ing (the|an?|that))\b|\b(we|i)\b"
)
_OPENERS = word_set("and but so then next finally now if when once after before because since as although while that")
_DETERMINERS = word_set("a an the this these both its their his her several two three some multiple of")
_VERBS = word_set(
    "is are was were has have had can could may might must should will would did does do lay lies lie ran runs run"
    " arose arises arise gave gives came comes became becomes felt feels bled bleeds tore fell hung stood held went"
    " appears appear looks look seems remains remain passes crosses cross enters enter contains contain shows forms"
    " covers courses drains supplies sits extends emerges found saw met"
)
_PRESENTS = re.compile(r"contain(s|ed)|show(s|ed)|reveal(s|ed)|demonstrated|disclosed|harbored|held")
_FINDS = re.compile(r"noted|found|encountered|saw|identified|discovered|observed|upon|across|met")
_PHRASE_END = word_set(", ; . : and which that for in on at with within near along from to over between behind under")
_AFTER_HEAD = word_set("of in on at from with to over between along around behind near under that which")
_NO_NOUN = _VERBS | _DETERMINERS | _OPENERS | word_set("its always towards afterwards perhaps")
_ABSTRACT = word_set(
    "pressure symmetry flow stimulation rotation traction inflation dissection exposure inspection palpation findings"
    " assistant anesthesiologist team surgeon minutes hours seconds times degrees units counts days weeks years pass"
)
_ON_TISSUE = word_set(
    "ablate amputate avulse biopsy cauterize coagulate debride dilate dissect enucleate excise fragment fulgurate"
    " incise ligate lyse mobilize morcellate patch reapproximate repair resect seal skeletonize staple transect"
)
_ON_TOOLS = word_set("activate advance cinch deflate deploy exchange fire inflate tape tighten withdraw")
_ON_DRUGS = word_set("administer apply give infiltrate infuse inject instill irrigate leave reverse rinse use wipe")
_PLURAL_NOUN = re.compile(
    r"[^sui]s$|ae$|\b(teeth|feet|calculi|menisci|bronchi|thrombi|diverticula|labia|adnexa|septa|crura|ostia)$"
)
_SINGULAR_NOUN = re.compile(r"\b(pancreas|lens|vas|psoas|os|biceps|triceps|quadriceps|meninx)$")


def referent_of(frame: Frame, context: Sentences, tool_label: str) -> Span | None:
    """`context` is the frame's sentence and a few before it, each with its actions."""
    pronoun = target_of(frame)
    if pronoun is None or (plural := _PLURAL.get(words(pronoun).removesuffix(" of them"))) is None:
        return None
    verb = lemma_of(frame.roleset)

    def is_tool(phrase: Span) -> bool:
        return any(entity.label_ == tool_label for entity in _core(phrase).ents)

    def fitting(phrases: Iterable[Span]) -> list[Span]:
        found = [p for p in phrases if _fits(p, plural) and not (verb in _ON_TISSUE and is_tool(p))]
        return list({p.start: p for p in found if verb in _ON_DRUGS or not _is_drug(p)}.values())

    mentioned: list[Span] = []
    for distance, (sentence, frames) in enumerate(reversed(context)):
        if distance and (sentence.text.isupper() or sentence[-1].text.count("\n") > 1):
            break  # a heading, or the end of another paragraph
        if distance > 1 and mentioned:
            break
        before = sentence.doc[sentence.start : min(sentence.end, pronoun.start)]
        targets = {f: t for f in frames if (t := target_of(f)) and t.start < before.end and not contains(t, pronoun)}
        # An action that is told within another ("after the lobe was delivered") is not what the sentence is about.
        asides = [f for f in targets if any(contains(a, f.predicate) for g in frames for a in g.arguments)]
        main = fitting(target for f, target in targets.items() if f not in asides or not distance)
        likely = [target for target in main if is_tool(target) == (verb in _ON_TOOLS)] or main
        if distance and len(likely) > 1:
            return None  # two things were acted on, and either may be meant
        topics = fitting(phrase for clause in reversed(list(_clauses(before))) for phrase in _prominent(clause))
        # "Before dividing it, encircle the vein."
        governing = None if distance else governor(frame, frames, "ARGM-TMP", "ARGM-PRP")
        later = [target] if governing and (target := target_of(governing)) else []
        if found := [*likely[-1:], *topics, *fitting([*later, *(targets[f] for f in asides)])]:
            return found[0]
        if plural:
            mentioned += fitting(_mentions(before))[-1:]
        elif not distance:
            mentioned += [entity for entity in fitting(before.ents) if is_tool(entity) == (verb in _ON_TOOLS)][:1]
    return mentioned[0] if mentioned else None


def _core(phrase: Span) -> Span:
    """The phrase up to its head: "two sponges", of "two sponges soaked in saline"."""
    for token in phrase[1:]:
        after_noun = lower(token.nbor(-1)) not in _DETERMINERS and not lower(token.nbor(-1)).endswith("ly")
        goes_on = token.i + 1 < phrase.end
        participle = goes_on and after_noun and lower(token).endswith(("ed", "ing")) and not token.ent_type
        clause = participle and (lower(token.nbor()) in _AFTER_HEAD | _DETERMINERS or lower(token) == "containing")
        if clause or lower(token) in _AFTER_HEAD or (token.text == "," and goes_on and lower(token.nbor()) == "which"):
            return phrase.doc[phrase.start : token.i]
    return phrase


def _fits(phrase: Span, plural: bool) -> bool:
    text, head = words(phrase), words(_core(phrase))
    if not text or text in _PRONOUNS or _NO_THING.search(text) or head.rpartition(" ")[2] in _ABSTRACT:
        return False
    return plural == (" and " in head or _is_plural(head))


def _is_plural(noun: str) -> bool:
    return bool(_PLURAL_NOUN.search(noun) and not _SINGULAR_NOUN.search(noun))


def _is_drug(phrase: Span) -> bool:
    return {entity.label_ for entity in _core(phrase).ents} == {"DRUG"}


def _mentions(text: Span) -> list[Span]:
    """The entities of a stretch, and the other words that look like plural nouns."""
    nouns = [
        t for t in text if lower(t).isalpha() and not t.ent_type and lower(t) not in _NO_NOUN and _is_plural(lower(t))
    ]
    return sorted([*text.ents, *(text.doc[t.i : t.i + 1] for t in nouns)], key=lambda span: span.start)


def _clauses(text: Span) -> Iterator[Span]:
    """Cut after a comma or a semicolon, once the stretch has a verb."""
    cuts = [text.start]
    for token in text:
        if (token.text in (",", ";") or lower(token) == "that") and _verb(text.doc[cuts[-1] : token.i]):
            cuts.append(token.i + 1)
    return (text.doc[start:end] for start, end in pairwise([*cuts, text.end]))


def _verb(clause: Span) -> Token | None:
    """The first word that looks like a finite verb: a known one, or else a form in -ed that follows a noun."""
    past = (t for t in clause[1:] if lower(t).endswith("ed") and lower(t.nbor(-1)) not in _DETERMINERS)
    known = next((token for token in clause if lower(token) in _VERBS), None)
    takes_object = (
        t
        for t in clause[2:-1]
        if lower(t.nbor()) in ("a", "an", "the") and lower(t) not in _PHRASE_END | _DETERMINERS | _OPENERS
    )
    return known or next(past, None) or next(takes_object, None)


def _prominent(clause: Span) -> Iterator[Span]:
    """What the clause brings up ("the ovary held a cyst", "there was a cyst"), and then its subject."""
    if not (verb := _verb(clause)):
        return
    doc = clause.doc
    start = next((t.i for t in clause if not t.is_punct and not t.is_space and lower(t) not in _OPENERS), verb.i)
    subject = doc[start : max(start, verb.i)]
    impersonal = words(subject).rpartition(" ")[2] in ("we", "i")
    for token in doc[verb.i : clause.end]:
        existential = token == verb and words(subject).endswith("there")
        turns_to = lower(token) == "to" and lower(token.nbor(-1)) in ("turned", "directed")
        # "left a defect", and not "the left wall"
        leaves = lower(token) == "left" and words(doc[token.i + 1 : token.i + 2]) in _DETERMINERS
        if (
            existential
            or turns_to
            or leaves
            or _PRESENTS.fullmatch(lower(token))
            or (impersonal and _FINDS.fullmatch(lower(token)))
        ):
            end = next((t.i for t in doc[token.i + 2 : clause.end] if lower(t) in _PHRASE_END), clause.end)
            yield doc[token.i + 1 : end]
    yield subject

"""What was really done in a step, to what, and what else it needs to be understood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from spacy.tokens import Span

from ....pipeline.frames import KEY, Frame, get_frames
from ..rules.parts import contains, target_of
from ..scheme import PREPOSITIONS
from .lexicon import TABLES, WORDS, singular
from .things import Thing, entity_at, things_in, word
from .verbs import action_named, verb_of

_STATUS = {"negated": "(not done)", "conditional": "(conditional)"}
_INTO = ("in", "into", "through", "on", "of")
_ONTO = ("on", "onto", "across", "around", "to", "over", "upon", "at")
_AWAY = ("off", "from", "out of")
_APART = ("ARG0", "ARGM-TMP", "ARGM-PRP", "ARGM-CAU", "ARGM-NEG", "ARGM-MOD", "ARGM-DIS")
_PATIENT = Thing("patient", "patient")


class Place(NamedTuple):
    link: str  # such as "into"
    things: list[Thing]

    def __str__(self) -> str:
        return f"{self.link} {listed([thing.shown for thing in self.things])}".strip()


@dataclass(frozen=True)
class Wording:
    verb: str
    objects: Sequence[Thing] = ()
    tools: Sequence[Thing] = ()  # instruments, and drugs or anything else that it was done with
    place: Place | None = None
    position: str = ""
    kind: str = ""  # such as "midline", of an incision in nothing that is named
    tools_link: str = "with"
    is_inferred: bool = False  # the objects are not in the verb's own phrase

    @property
    def lemma(self) -> str:
        return self.verb.partition(" ")[0]

    def description(self, status: str = "") -> str:
        verb, things, place = self.verb, listed([thing.shown for thing in self.objects]), self.place
        if place and verb.endswith(f" {place.link.partition(' ')[0]}"):  # "take gallbladder off liver"
            verb = self.lemma
        told = {self.verb, *(singular(thing.name) for thing in self.objects)}  # not "clip duct with clips"
        tools = listed([tool.name for tool in self.tools if singular(tool.name) not in told])
        parts = (
            verb,
            things or (self.kind and f"({self.kind})"),
            self.position,
            str(place or ""),
            tools and f"{self.tools_link} {tools}",
            _STATUS.get(status),
        )
        return " ".join(filter(None, parts))


def listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def wording_of(action: Span, target: Span | None, referent: Span | None, instrument: Span | None) -> Wording:
    frames = get_frames(action) if KEY in action.doc.spans else []
    frame = next((own for own in frames if _extent(target_of(own)) == _extent(target)), None)
    frame = frame or next(iter(frames), Frame(action, ""))
    target = target or next((a for a in frame.find("ARG2") if _is_bare(a, instrument)), None)  # as with "induce"
    others = [a for a in frame.arguments if _extent(a) != _extent(target) and a.label_ not in _APART]
    verb = verb_of(frame, target)
    places = [place for argument in others for place in _places(argument)]
    own = Wording(verb, _objects(referent or target), things_in(instrument), is_inferred=referent is not None)
    own = _behind_the_noun(own, referent or target, places) or _done_by_a_device(own, places) or own
    own = _with_its_layer(_used_for(own, frame) or own, others)
    if instrument and any(word(a[0]) == "between" and contains(a, instrument) for a in others):
        own = replace(own, tools_link="between")
    return _with_details(own, others, places, action)


def _extent(span: Span | None) -> tuple[int, int] | None:
    return (span.start, span.end) if span else None


def _is_bare(argument: Span, instrument: Span | None) -> bool:
    is_subject = word(argument[0]) in ("the", "a", "an") or bool(argument[-1].ent_type)
    return is_subject and word(argument[0]) not in PREPOSITIONS and not (instrument and contains(argument, instrument))


def _objects(phrase: Span | None) -> list[Thing]:
    if phrase and phrase.text.lower() in ("he", "she", "him", "her", "pt", "the pt"):
        return [_PATIENT]
    return things_in(phrase)


def _places(argument: Span) -> Iterator[Place]:
    """Each preposition in it that leads to a thing, but for those that tell a means or a manner."""
    for token in argument[:30]:
        own = word(token)
        if own in ("with", "using", "w/", "by", "without", "after", "before", "for", "until"):
            return
        if own in PREPOSITIONS - {"of", "about", "up", "down"} and not token.ent_type:
            rest = argument.doc[token.i + 1 : argument.end]
            link = "out of" if own == "out" and rest.text.lower().startswith("of ") else own
            if own == "to" and token.i > argument.start and word(token.nbor(-1)) in WORDS["bearings"]:
                link = f"{word(token.nbor(-1))} to"
            if len(rest) and word(rest[0]) not in PREPOSITIONS - {"of"} and (things := things_in(rest)):
                if things[0].head not in WORDS["manners"] | WORDS["bearings"]:
                    yield Place(link, things)


def _anatomy_at(places: Sequence[Place], links: Sequence[str]) -> list[Thing]:
    return next((p.things for p in places if p.link in links and p.things[-1].label == "ANATOMY"), [])


def _behind_the_noun(own: Wording, phrase: Span | None, places: Sequence[Place]) -> Wording | None:
    """To make an incision in the fascia is to incise the fascia."""
    if not (phrase and own.objects and own.lemma in WORDS["light"] and (named := action_named(own.objects[0].head))):
        return None
    if own.verb not in (own.lemma, "carry out") and named[0] != "dissect":  # to carry an incision down is to deepen it
        return None
    if own.lemma == "place" and named[0] != "incise":  # "suction was placed in the wound"
        return None
    (verb, implied), noun = named, own.objects[0]
    at = next((token.i for token in phrase if singular(word(token)) == noun.head), phrase.end - 1)
    rest = phrase.doc[at + 1 : phrase.end]
    said = things_in(rest) if len(rest) and word(rest[0]) == "of" else []
    before = entity_at(phrase.doc[at - 1]) if at > phrase.start and not phrase.doc[at].ent_type else None
    layers = [TABLES["layers"][word] for word in noun.words[:-1] if word in TABLES["layers"]]
    things = said or _plain(layers[-1:]) or things_in(before if before and before.label_ == "ANATOMY" else None)
    things = things or _anatomy_at([*_places(rest), *places], _INTO)
    if verb == "incise" and not implied and things and _is_on_the_surface(things[0]):
        things = _plain(["skin"])
    return replace(own, verb=verb, objects=things or _plain([implied]), kind=" ".join(noun.words[:-1]))


def _used_for(own: Wording, frame: Frame) -> Wording | None:
    """To use scissors for dissection is to dissect with scissors."""
    purposes = [a for a in frame.arguments if word(a[0]) == "for"] if own.lemma in ("use", "utilize", "employ") else []
    for purpose in purposes:
        used = Wording("perform", things_in(purpose), [thing for thing in own.objects if thing.label])
        if done := _behind_the_noun(used, purpose, ()):
            return done
    return None


def _is_on_the_surface(thing: Thing) -> bool:
    nouns = [noun for noun in map(singular, thing.words) if noun not in WORDS["parts"] - WORDS["surfaces"]]
    return bool(nouns) and nouns[-1] in WORDS["surfaces"]


def _plain(names: Sequence[str]) -> list[Thing]:
    return [Thing(name, name, "ANATOMY") for name in names if name]


def verb_of_device(device: Thing) -> str | None:
    return TABLES["devices"].get(device.head) or TABLES["devices"].get(singular(device.name.rpartition(" ")[2]))


def _done_by_a_device(own: Wording, places: Sequence[Place]) -> Wording | None:
    """To place clips on the duct is to clip the duct."""
    if own.lemma not in ("place", "apply", "put", "fire", "deploy") or not own.objects:
        return None
    device = own.objects[0]
    if not ((verb := verb_of_device(device)) and (things := _anatomy_at(places, _ONTO))):
        return None
    return Wording(verb, things, own.tools or [device])


def _with_its_layer(own: Wording, others: Sequence[Span]) -> Wording:
    """To close the skin incisions, or the wounds with a subcuticular stitch, is to close the skin."""
    if own.lemma not in WORDS["closing"]:
        return own
    means = [word(token) for argument in others for token in argument]

    def layer(thing: Thing) -> Thing:
        found = [TABLES["layers"][word] for word in (*thing.words, *means) if word in TABLES["layers"]]
        return _plain(found)[0] if found and thing.head in WORDS["wounds"] else thing

    return replace(own, objects=list(map(layer, own.objects)))


def _with_details(own: Wording, others: Sequence[Span], places: Sequence[Place], action: Span) -> Wording:
    names = {thing.name for thing in (*own.objects, *own.tools)}
    more = [thing for argument in others for thing in _means(argument, own.lemma in WORDS["filling"])]
    tools = [*(thing for thing in more if thing.name not in names), *own.tools]
    moves_patient = not own.objects or own.objects[0].head in WORDS["patients"]
    if position := _position(others, action) if moves_patient and own.lemma in WORDS["positioning"] else "":
        return replace(own, objects=own.objects or [_PATIENT], tools=tools, position=position)
    names |= {tool.name for tool in tools}
    if own.objects and own.lemma not in WORDS["placing"] | {"incise"}:
        places = [place for place in places if place.link in _AWAY]
    place = next((place for place in places if names.isdisjoint(thing.name for thing in place.things)), None)
    return replace(own, tools=tools, place=place)


def _means(argument: Span, of_any_kind: bool) -> list[Thing]:
    if word(argument[0]) not in ("with", "using", "w/") and not (argument.label_ == "ARG1" and of_any_kind):
        return []
    things = things_in(argument)
    return [t for t in things if t.label == "DRUG" or (of_any_kind and t.head not in WORDS["manners"])]


def _position(others: Sequence[Span], action: Span) -> str:
    words = [word(token) for argument in (*others, action.doc[action.end : action.end + 2]) for token in argument]
    end = next((n for n, own in enumerate(words) if own in WORDS["positions"]), None)
    if end is None:  # any other is known by the word "position"
        end = words.index("position") - 1 if "position" in words[1:] else -1
        if end < 0 or words[end] in WORDS["fillers"] | PREPOSITIONS:
            return ""
    start = end
    while start and words[start - 1] in WORDS["position_words"]:
        start -= 1
    name = " ".join(words[start : end + 1]).replace("trendelenburg", "Trendelenburg")
    return words[end] if words[end] in ("supine", "prone") else f"in {name} position"

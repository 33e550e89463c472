"""The performed steps of one report, one for each object, in the terms by which reports are compared."""

import tomllib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from ....batch.processing import Reading
from ....pipeline.linker import Concept, Linker
from ..naming.lexicon import WORDS, singular
from ..naming.things import Thing
from ..naming.wording import Wording, verb_of_device
from ..table import steps_with_sentences

ALIKE = tomllib.loads(Path(__file__).with_name("alike.toml").read_text(encoding="utf-8"))
ANY_OBJECT = ALIKE["any_object"].split()
ACTION = "ACTION"  # the label of verbs in a terminology
_LABELS = ("ANATOMY", "INSTRUMENT", "DRUG", "PROCEDURE", "CONDITION")
_PROCEDURES = tuple(ALIKE["procedures"].split())
_KINDS = {name: kind for kind, names in ALIKE["kinds"].items() for name in names}
_LONGEST_SENTENCE = 1000  # characters

Find = Callable[[str, str | None], list[Concept]]


class Sighting(NamedTuple):
    verb: str
    actions: list[str]  # what the verb can mean, likeliest first
    object: str
    is_known: bool  # the object is a concept, or such as a nerve, and so each of its words matters
    instruments: list[str]
    details: list[str]  # the patient's position, the drug, or the place
    place: int  # among the report's steps, from 0
    sentence: str
    is_inferred: bool


def linker_of(nlp: Language) -> Linker | None:
    return next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, Linker)), None)


def sightings(reading: Reading) -> list[Sighting] | None:
    """None if the text is blank, and so no report."""
    linker = linker_of(reading.nlp)
    find: Find = linker.find if linker else lambda *_: []
    steps = [pair for _, doc in reading.passages for pair in steps_with_sentences(doc) if pair[0].status == "performed"]
    found: list[Sighting] = []
    for sentence, group in groupby(enumerate(steps), key=lambda item: item[1][1]):
        text, own = " ".join(sentence.text.split())[:_LONGEST_SENTENCE], {n: step.wording for n, (step, _) in group}
        for place in own:
            found += _of_step(_plainly(_on_its_structure(place, own)), place, text, find)
    return found if any(doc.text.strip() for _, doc in reading.passages) else None


def _on_its_structure(place: int, sentence: dict[int, Wording]) -> Wording:
    """In "the artery was freed, and two clips were placed", the artery is clipped."""
    own = sentence[place]
    if own.lemma in ("place", "apply", "put") and own.objects and not own.place:
        near = (sentence[n] for n in (place - 1, place + 1) if n in sentence)
        things = next((other.objects for other in near if other.objects and other.objects[0].label == "ANATOMY"), ())
        if things and (verb := verb_of_device(own.objects[0])):
            return Wording(verb, things, own.objects[:1], is_inferred=True)
    return own


def _plainly(own: Wording) -> Wording:
    """One wording each for positioning, for a procedure that is told by its name, and for a drug that is given."""
    if own.position:
        return replace(own, objects=[Thing("patient", "patient")])
    if own.lemma in WORDS["light"] - {"place", "take"} and own.objects:
        words = [*own.objects[0].words, *own.objects[0].name.split()]
        if name := next((word for word in map(singular, reversed(words)) if word.endswith(_PROCEDURES)), None):
            organ = ALIKE["removals"].get(name) if {"partial", "subtotal"}.isdisjoint(words) else None
            return replace(own, verb="remove" if organ else "perform", objects=[Thing(organ or name, organ or name)])
    drugs, fills = [tool for tool in own.tools if tool.label == "DRUG"], own.lemma in ALIKE["by_drug"].split()
    if drugs and (fills or own.lemma in WORDS["giving"]):
        tools = [tool for tool in own.tools if tool not in drugs]
        return replace(own, verb="inject" if fills else own.verb, objects=drugs[:1], tools=tools)
    return own


def _actions(wording: Wording, find: Find) -> tuple[str, list[str]]:
    """The verb to show, and what it can mean."""
    if wording.position:
        return "position", ["position"]
    verb, actions = wording.verb, _exact(find, wording.verb, ACTION)
    if not actions and wording.lemma not in WORDS["general"]:  # "dissect up" is to dissect, but "take up" not to take
        verb, actions = wording.lemma, _exact(find, wording.lemma, ACTION)
    action, *others = actions or [verb]
    if action in ALIKE["by_device"].split() and (own := next(filter(None, map(verb_of_device, wording.tools)), None)):
        return own, _exact(find, own, ACTION) or [own]
    if pair := ALIKE["pairs"].get(action):
        return pair, [pair]
    return verb if others else action, [action, *others]


def _of_step(wording: Wording, place: int, sentence: str, find: Find) -> Iterator[Sighting]:
    if wording.lemma in ALIKE["no_step"].split() or any(thing.head == "attention" for thing in wording.objects):
        return
    verb, actions = _actions(wording, find)
    things, tools = wording.objects, wording.tools
    if actions[0] in ANY_OBJECT and things and things[0].label == "DRUG":  # "gas was insufflated"
        things, tools = (), [*things, *tools]
    instruments = [_name(tool, find)[0] for tool in tools if tool.label == "INSTRUMENT"]
    details = [wording.position.removeprefix("in ").removesuffix(" position")]
    details += [tool.name for tool in tools if tool.label == "DRUG"]
    if wording.place and things and (where := _name(wording.place.things[0], find))[1]:
        details.append(f"{wording.place.link.replace('into', 'in')} {where[0]}")
    for name, is_known in [_name(thing, find) for thing in things] or [("", False)]:
        kind = _KINDS.get(name, name)
        own = details + [name] * (kind != name)
        yield Sighting(verb, actions, kind, is_known, instruments, own, place, sentence, wording.is_inferred)


def _exact(find: Find, words: str, label: str | None) -> list[str]:
    return [concept.name for concept in find(words, label) if concept.score == 1]


def _name(thing: Thing, find: Find) -> tuple[str, bool]:
    """The linker has seen only whole entities. An instrument is known by its last words too: "ancillary trocars"."""
    words = thing.name.split()
    for start in range(len(words) if thing.label == "INSTRUMENT" else 1):
        for label in [thing.label] if start else [thing.label, *_LABELS]:
            if names := _exact(find, " ".join(words[start:]), label):
                return names[0], True
    return thing.name, thing.label == "ANATOMY" and thing.head in WORDS["heads"]

"""Count the steps of many reports, and join those that are one step in different words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ..naming.lexicon import WORDS, singular
from .sightings import ALIKE, ANY_OBJECT, Sighting

MOST_QUOTED = 100  # reports whose sentences are kept, for each step
_TWO_STEPS = 0.75  # if this share of the reports with one verb have the other too, they are not the same step


@dataclass
class Tally:
    """One step, in all the reports that have it. Reports are known by their numbers."""

    action: str
    thing: str  # in the singular and in lower case
    is_known: bool = False
    senses: set[str] = field(default_factory=set)  # the other actions that its verbs can mean
    places: dict[int, list[int]] = field(default_factory=dict)
    sentences: dict[int, dict[str, bool]] = field(default_factory=dict)  # and whether the object was inferred
    words: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))  # by column and value

    def __len__(self) -> int:
        return len(self.places)

    def add(self, report: int, seen: Sighting) -> None:
        self.is_known |= seen.is_known
        self.senses.update(seen.actions)
        self.places.setdefault(report, []).append(seen.place)
        if len(self) <= MOST_QUOTED:
            self.sentences.setdefault(report, {}).setdefault(seen.sentence, seen.is_inferred)
        named = [("verb", seen.verb), ("object", seen.object), *(("detail", detail) for detail in seen.details)]
        for column, value in [*named, *(("instrument", name) for name in seen.instruments)]:
            if value:
                self.words[column, value].add(report)

    def take_in(self, other: "Tally") -> None:
        """Its own name for the object stays."""
        for report, places in other.places.items():
            self.places.setdefault(report, []).extend(places)
        is_vaguer = self.thing not in other.thing
        for report, sentences in other.sentences.items():
            theirs = {sentence: is_inferred or is_vaguer for sentence, is_inferred in sentences.items()}
            self.sentences[report] = theirs | self.sentences.get(report, {})
        for key, reports in other.words.items():
            if key[0] != "object":
                self.words[key] |= reports

    def commonest(self, column: str) -> list[tuple[str, int]]:
        """Each value, with the number of reports that have it."""
        counts = Counter({value: len(reports) for (own, value), reports in sorted(self.words.items()) if own == column})
        return counts.most_common()


class Tallies:
    def __init__(self) -> None:
        self._by_words: dict[tuple[str, str], Tally] = {}

    def add(self, report: int, sightings: Iterable[Sighting]) -> None:
        for seen in sightings:
            action = seen.actions[0]
            key = action, "" if action in ANY_OBJECT else " ".join(map(singular, seen.object.split()))
            if key not in self._by_words:
                self._by_words[key] = Tally(*key)
            self._by_words[key].add(report, seen)

    def joined(self) -> list[Tally]:
        """Commonest first. An action without an object is left out if reports more often say to what it was done."""
        tallies = list(self._by_words.values())
        tallies = _join(tallies, lambda tally: tally.action, _with_a_fuller_object)
        tallies = _join(tallies, lambda tally: tally.thing, _with_another_verb)
        most = {tally.action: tally for tally in reversed(tallies)}
        return [tally for tally in tallies if tally.thing or most[tally.action] is tally]


def _by_count(tallies: Iterable[Tally]) -> list[Tally]:
    return sorted(tallies, key=lambda tally: (-len(tally), tally.action, tally.thing))


def _join(
    tallies: Iterable[Tally], key: Callable[[Tally], str], host_of: Callable[[Tally, Sequence[Tally]], Tally | None]
) -> list[Tally]:
    """Among those with the same key, each goes to its host, the rarest first."""
    groups: dict[str, list[Tally]] = defaultdict(list)
    for tally in _by_count(tallies):
        groups[key(tally)].append(tally)
    kept = []
    for group in groups.values():
        by_head: dict[str, list[Tally]] = defaultdict(list)
        for tally in group:
            by_head[_head(tally)].append(tally)
        for tally in reversed(group):
            others = [own for own in by_head[_head(tally)] if own is not tally]
            if host := host_of(tally, others):
                host.take_in(tally)
                by_head[_head(tally)] = others
        kept += [tally for own in by_head.values() for tally in own]
    return _by_count(kept)


def _head(tally: Tally) -> str:
    head = tally.thing.rpartition(" ")[2]
    if tally.action in ALIKE["usual_objects"] and (not head or head in WORDS["wounds"]):
        return ALIKE["usual_objects"][tally.action]
    return "scope" if head.endswith("scope") else head


def _with_a_fuller_object(tally: Tally, others: Sequence[Tally]) -> Tally | None:
    """`others` have the same action and the same noun. "The duct" is the one duct that these reports mostly name."""
    head = _head(tally)
    bare = next((other for other in others if other.thing == head), None)
    if tally.thing not in (head, "endoscope"):
        return None if tally.is_known and tally.thing.endswith(head) else bare
    first, second, *_ = [*_by_count(other for other in others if other.is_known), (), ()]
    if isinstance(first, Tally) and len(first) >= 2 * len(second):
        return first if len(first) * (3 if head in WORDS["heads"] else 0.5) >= len(tally) else None
    return None


def _with_another_verb(tally: Tally, others: Sequence[Tally]) -> Tally | None:
    """`others` have the same object. To release a ligament may be to divide it."""
    for other in _by_count(others) if tally.thing else ():
        if len(other) >= len(tally) and other.action in tally.senses:
            if len(tally.places.keys() & other.places.keys()) < _TWO_STEPS * len(tally) or len(tally) == 1:
                return other
    return None

"""A terminology as its table gives it, and the wordings that examples add."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import DomainLMError
from ...formats.records import edges, parts_of
from .abbreviations import definitions, expanded

MAX_NAMES = 5_000_000
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


@dataclass
class Entry:
    """A concept. Its first name is the preferred one."""

    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # of the entities that it may be linked to; with none, any
    examples: dict[str, int] = field(default_factory=dict)  # how often each wording was linked to it
    age: int = 0  # how many terminologies were added after its own


Terms = dict[str, Entry]  # by id
Linked = tuple[str, list[str]]  # an example: its id, and its words as they stand and with abbreviations written out


def read_terms(path: Path, encoding: str | None = None) -> Terms:
    """From a table of `id`, `name` and perhaps `label`, or a folder of such tables."""
    from ...formats.documents import read_rows  # loading a pipeline needs no readers

    terms: Terms = {}
    for number, (place, row) in enumerate(read_rows(Path(path), ["id", "name"], ["label"], encoding)):
        key, name, label = (_cell(row.get(column), place) for column in ("id", "name", "label"))
        if number == MAX_NAMES:
            raise DomainLMError(f"{path} has more than {MAX_NAMES:,} names: keep the concepts that you need.")
        if bool(key) != bool(name):
            raise DomainLMError(f"{place}: the row has no {'name' if key else 'id'}. Each needs an id and a name.")
        if _ROUNDED.fullmatch(key):
            raise DomainLMError(f"{place}: Excel has rounded the id {key}. Import the ids as text, and save again.")
        if key:
            entry = terms.setdefault(key, Entry())
            entry.names.append(name)
            entry.labels += {label_key(label)} - {"", *entry.labels}
    if not terms:
        raise DomainLMError(f"{path} has no terms. It needs a row for each name, under the columns `id` and `name`.")
    return terms


def label_key(label: str) -> str:
    """The form in which labels are compared."""
    return unicodedata.normalize("NFKC", label).strip().upper()


def _cell(value: object, place: str) -> str:
    if isinstance(value, list | dict):
        raise DomainLMError(f"{place}: a cell holds several values. Give each name a row of its own.")
    whole = int(value) if isinstance(value, float) and value.is_integer() and value < 1e15 else value
    return "" if whole is None else " ".join(str(whole).replace("\0", " ").split())


def read_examples(path: Path, encoding: str | None = None) -> list[Linked]:
    """The linked entities of labels in any format."""
    from ..labels import read_labelled

    found = []
    for record in (r for document in read_labelled([path], encoding=encoding) for r in document.sentences):
        text, entities = record["text"], record.get("entities", ())
        defined = definitions(text, map(edges, entities))
        for entity in entities:
            if key := (entity.get("kb_id") or "").strip():
                words = " ".join(word for part in parts_of(entity) for word in text[slice(*edges(part))].split())
                found.append((key, list(dict.fromkeys([words, expanded(words, defined)]))))
    if not found:
        raise DomainLMError(f"No entity in {path} is linked. Each needs a `kb_id` or, in brat, a normalisation.")
    return found


def beside(new: Terms, old: Terms) -> Terms:
    """Both. An id that is in both has the new preferred name, and the names and examples of both.

    A new concept that goes by an old one's preferred name gets its synonyms too, so that one thing keeps one id.
    """
    terms = dict(new)
    owners = {name.casefold(): key for key, entry in reversed(new.items() if old else ()) for name in entry.names}
    for key, entry in old.items():
        if own := new.get(key):
            names = list(dict.fromkeys(own.names + entry.names))
            terms[key] = Entry(names, own.labels or entry.labels, entry.examples | own.examples)
        else:
            terms[key] = replace(entry, age=entry.age + 1)
    for entry in (entry for key, entry in old.items() if key not in new):
        if heir := owners.get(entry.names[0].casefold()):
            labels, synonyms = terms[heir].labels, [name for name in entry.names if name.casefold() not in owners]
            if not labels or not entry.labels or set(labels) & set(entry.labels):
                terms[heir] = replace(terms[heir], names=terms[heir].names + synonyms)
    return terms


def add_examples(terms: Terms, examples: Sequence[Linked]) -> Counter[str]:
    """Counts those that were learnt, and the others by their cause.

    An id may have a prefix, as in MESH:D003110, and a concept or an example may have several, with | between.
    """
    counts = Counter[str]()
    by_part = {part: key for key in sorted(terms, key=lambda key: -key.count("|")) for part in _parts(key)}
    for given, wordings in examples:
        key = given if given in terms else next(filter(None, map(by_part.get, _parts(given))), None)
        counts["examples" if key else "examples_with_an_unknown_id"] += 1
        for wording in wordings if key else ():
            known = terms[key or ""].examples
            known[wording] = known.get(wording, 0) + 1
    if examples and not counts["examples"]:
        raise DomainLMError(f"None of the examples' ids is in the terminology, whose first is {next(iter(terms))!r}.")
    return counts


def _parts(key: str) -> list[str]:
    parts = [part.strip() for part in re.split("[|+]", key)]
    return [*parts, *(part.rpartition(":")[2] for part in parts)]

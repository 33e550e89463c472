"""The things that a phrase names: "the cystic duct and artery" are the cystic duct and the cystic artery."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from spacy.tokens import Span, Token

from ....pipeline.linker import concepts_of
from ....text.spelling import plain
from ..scheme import PREPOSITIONS
from .lexicon import WORDS, singular

_LINKS = PREPOSITIONS - {"of"} | {"w/", "beyond", "per", "as"}
_CLAUSES = {"which", "where", "that", "who", "when", "if", "so", "but", "including", "was", "were", "(", ";", ":"}
_JOINERS = {"and", "&", ",", "or", "plus"}
_ADJECTIVE = re.compile(r"..(al|ar|ior|ic|ous|ive|ed|upper|lower|verse)$|^(upper|lower|middle|deep|sharp|blunt)$")
_LONGEST_PHRASE, _LONGEST_NAME, _MEMORY = 40, 4, 200  # tokens

Tokens = Sequence[Token]


class Thing(NamedTuple):
    """`name` is its concept's, or else its plain words. `shown` has its side too, and which part of it is meant."""

    name: str
    shown: str
    label: str = ""  # its entity's
    words: tuple[str, ...] = ()  # as the text has them, in lower case

    @property
    def head(self) -> str:
        return singular(self.words[-1] if self.words else self.name.rpartition(" ")[2])


def things_in(phrase: Span | None) -> list[Thing]:
    """None for a pronoun. A preposition before them, and all that follows them, is left out."""
    found: list[Thing] = []
    for tokens in _shared(_conjuncts(_core(phrase))) if phrase else ():
        if (thing := _thing(tokens)) and thing.shown not in (other.shown for other in found):
            found.append(thing)
    return found


def word(token: Token) -> str:
    return plain(token.lower_)


def _core(phrase: Span) -> list[Token]:
    tokens: list[Token] = []
    for token in (token for token in phrase[:_LONGEST_PHRASE] if not token.is_space):
        own, begun = word(token), any(map(_is_content, tokens))
        if not token.ent_type and (own in _LINKS or own in _CLAUSES or own in WORDS["particles"] - {"back"}):
            if begun and [word(t) for t in token.doc[token.i : token.i + 3]] != ["as", "well", "as"]:
                if word(tokens[-1]) != "well" and not _only_leads(tokens):
                    break
            tokens = tokens if begun and not _only_leads(tokens) else []
        elif begun and tokens[-1].ent_type and not token.ent_type and _is_participle(token):
            break
        else:
            tokens.append(token)
    return tokens


def _only_leads(tokens: Tokens) -> bool:
    """As the first words of "high up on the duct" and "2 cm distal to the crease" do."""
    return all(not t.ent_type and (not _is_content(t) or word(t) in WORDS["bearings"]) for t in tokens)


def _is_participle(token: Token) -> bool:
    following = token.doc[token.i + 1 : token.i + 2].text.lower()
    return word(token).endswith(("ed", "ing")) and (following in _LINKS or following in WORDS["fillers"])


def _conjuncts(tokens: Tokens) -> list[list[Token]]:
    groups = groupby(tokens, lambda token: word(token) in _JOINERS or word(token) == "well")
    return [own for is_joiner, group in groups if not is_joiner and any(map(_is_said, own := list(group)))]


def _shared(conjuncts: list[list[Token]]) -> Iterator[Tokens]:
    """Each with the words that it shares with the others."""
    for number, own in enumerate(conjuncts):
        content, last = list(filter(_is_said, own)), _split(conjuncts[-1])[0]
        before = list(filter(_is_content, _split(conjuncts[number - 1])[-1])) if number else []
        if number + 1 < len(conjuncts) and _is_adjective(content[-1]) and (rest := list(filter(_is_said, last))[1:]):
            shared = rest if word(content[-1]) in WORDS["sides"] else rest[-1:]
            yield [*own, *shared, *conjuncts[-1][len(last) :]]
        elif len(content) == 1 and len(before) > 1 and {_head(content), _head(before)} <= WORDS["heads"]:
            yield [*before[:-1], *content]
        else:
            yield own


def _is_adjective(token: Token) -> bool:
    return word(token) in WORDS["sides"] or (word(token) not in WORDS["nouns"] and bool(_ADJECTIVE.search(word(token))))


def _split(tokens: Tokens) -> list[list[Token]]:
    groups = groupby(tokens, lambda token: word(token) == "of" and not token.ent_type)
    return [list(group) for is_of, group in groups if not is_of] or [[]]


def _head(tokens: Tokens) -> str:
    return singular(word(tokens[-1]))


def _thing(tokens: Tokens) -> Thing | None:
    """In a chain of "of", the thing is the first that is no amount or part of the next."""
    chain = [thing for chunk in _split(tokens) if (thing := _named(chunk))]
    chain = [thing for thing in chain[:-1] if thing.head not in WORDS["amounts"]] + chain[-1:]
    if not chain:
        return None
    main = next((thing for thing in chain if thing.head not in WORDS["parts"]), chain[-1])
    return main._replace(shown=" of ".join(thing.shown for thing in chain[:3]))


def _named(chunk: Tokens) -> Thing | None:
    content = list(filter(_is_content, chunk))
    while len(content) > 1 and content[-2].ent_type and not content[-1].ent_type and _trails(content[-1]):
        content.pop()
    if not content:
        return None
    entity = entity_at(content[-1])
    if entity and content[0].i < entity.start == chunk[0].i + sum(token.i < entity.start for token in chunk):
        content = [token for token in content if token.i >= entity.start]  # unless it is shared with another thing
    name = _text(content[-_LONGEST_NAME:])
    if entity and list(filter(_is_content, entity)) == content:
        name = _name_of(entity)
        if len(content) == 1 and word(chunk[0]) == "the" and _head(content) in WORDS["heads"]:
            name = _in_full(content[0]) or name
    sides = [word(token) for token in chunk if word(token) in WORDS["sides"] and word(token) not in name.split()]
    return Thing(name, " ".join([*sides[:1], name]), content[-1].ent_type_, tuple(map(word, content)))


def _trails(token: Token) -> bool:
    return singular(word(token)) in WORDS["parts"] | {"device", "solution", "tissue"}


def _name_of(entity: Span) -> str:
    """A bare "duct" is none in particular, however near a terminology's nearest one comes."""
    concepts, words = concepts_of(entity), _text(list(filter(_is_content, entity)))
    return concepts[0].name if concepts and singular(words) not in WORDS["heads"] else words


def _in_full(head: Token) -> str | None:
    """The name of "the duct", if just one duct was named shortly before."""
    names = set()
    for token in head.doc[max(0, head.i - _MEMORY) : head.i]:
        if token.ent_type == head.ent_type and token.lower_.endswith(head.lower_) and (entity := entity_at(token)):
            if entity.end == token.i + 1 and _text(list(filter(_is_content, entity))).lower() != head.lower_:
                names.add(_name_of(entity))
    return names.pop() if len(names) == 1 else None


def entity_at(token: Token) -> Span | None:
    """`Span.ents` would walk the whole doc."""
    doc, start, end = token.doc, token.i, token.i + 1
    while start and doc[start].ent_iob_ == "I":
        start -= 1
    while end < len(doc) and doc[end].ent_iob_ == "I":
        end += 1
    return Span(doc, start, end, token.ent_type_) if token.ent_type else None


def _is_said(token: Token) -> bool:
    return _is_content(token) or word(token) in WORDS["sides"]


def _is_content(token: Token) -> bool:
    own = word(token)
    if (
        not own[:1].isalpha()
        or own in WORDS["sides"]
        or singular(own) in WORDS["units"]
        or re.match(r"(x|no\.)\d*$", own)
    ):
        return False
    if token.ent_type:
        return own not in ("the", "a", "an")
    return not (own in WORDS["fillers"] or own in WORDS["pronouns"] or (own.endswith("ly") and len(own) > 5))


def _text(tokens: Tokens) -> str:
    return " ".join(map(_cased, tokens))


def _cased(token: Token) -> str:
    """Capitals stay where they belong to the word, as in "Vicryl" and "PDS"."""
    near = token.doc[max(0, token.i - 2) : token.i + 3].text
    opens = (token.is_sent_start or not token.i or token.nbor(-1).text == ":") and token.text[1:].islower()
    return word(token) if opens or (near.isupper() and token.is_alpha) else plain(token.text)

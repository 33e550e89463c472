"""Names that a title, a form's field, a degree or a letter's end shows to be people's, and where a name ends."""

import re
from collections.abc import Iterator

from .found import Found
from .words import CAPITAL, PROPER, START, WORD, WORDS, one_of

_TITLE = (
    rf"(?:{one_of('titles', any_case=False)}(?:\. ?| )|{one_of('capital_titles', any_case=False)}\. ?"
    rf"|(?:DR|MRS|DHR|MEVR) |(?:[Dd]r|Mrs?)\.\n)"
)
_CREDENTIAL = "(?:{})\\b".format("|".join(r"\.?".join(entry) for entry in WORDS["credentials"]))
_NO_NAME = rf"(?!(?:{one_of('no_names')}(?![\w'-])|{_TITLE}|{_CREDENTIAL}))"
_PARTICLES = rf"(?:{one_of('particles')}[ -]){{0,2}}"
_INITIAL = rf"(?:{CAPITAL}|Th|Chr|Ph|Ch|IJ)\."
_INITIALS = rf"(?:{_INITIAL}-? ?){{0,5}}"
_PART = rf"(?!{_CREDENTIAL}){_INITIALS}{_PARTICLES}{_NO_NAME}{PROPER}(?![\w:]| #)"
# In a line of capitals, only the first word is surely the name's.
_FURTHER = rf"(?:[ -]{_INITIALS}{_PARTICLES}{_NO_NAME}(?={CAPITAL}(?:'|(?!{CAPITAL})\w)){WORD}(?![\w:]))"
_LAST_INITIAL = rf"(?: {_INITIAL}(?!\w)| (?![AI] ){CAPITAL}(?![\w'/-]|\.\w))"
_FIRST = rf"(?!{one_of('relations')} ){_NO_NAME}(?={CAPITAL}[a-z]){WORD}"
_NAME = rf"{_PART}{_FURTHER}{{0,3}}{_LAST_INITIAL}?"
_FULL = rf"{_PART}(?:,? {_PART}){{1,3}}{_LAST_INITIAL}?|{_INITIAL} ?{_PART}"
_ANY_CASE = rf"(?!{_CREDENTIAL}){_INITIALS}{_PARTICLES}{_NO_NAME}{WORD}(?![\w:]| #)"
_SPECIALTY = rf"(?:{one_of('general_words')}|\w{{2,20}}(?:ologie|kunde|iatrie|urgie|pedie)|Interne|Intensive)\b"
_FIELD = r"\s?:[\s*_]{0,3}" + rf"(?:{_TITLE}){{0,2}}"
_VALUE_END = rf"(?=[\n,;(]|\.?$|\.\s| {WORD}(?: {WORD})? ?[:#]| \d| {_CREDENTIAL})"

_NAMES = [
    rf"{START}(?:{_TITLE}){{1,3}}({_NAME}|{_INITIAL}|{CAPITAL}\b(?!'))",
    rf"{START}(?:Drs|Doctors)\.? {_NAME}(?:,| and| &) ({_NAME})",
    rf"{START}(?:dr|mr|mrs)\.? ({_ANY_CASE})",
    rf"{START}{_TITLE}((?=van de[rn] |v\.?d\.? |te[rn] (?!controle|observatie|plaatse)){_ANY_CASE})",
    rf"\b{one_of('name_fields')}{_FIELD}({_PART}(?:,? {_PART}){{0,3}}{_LAST_INITIAL}?)",
    rf"\b{one_of('name_fields')}{_FIELD}({_ANY_CASE}(?:,? {_ANY_CASE}){{0,3}}){_VALUE_END}",
    rf"(?:^|(?<=[\n.,;|] )|(?<=\n))(?i:name|naam){_FIELD}({_ANY_CASE}(?:,? {_ANY_CASE}){{0,3}}){_VALUE_END}",
    rf"\b{one_of('person_fields')}{_FIELD}({_FULL}){_VALUE_END}",
    rf"\b{one_of('closings')}[,:]?\s(?:{_TITLE}){{0,2}}({_NAME})",
    rf"{START}({_PART}(?: {_PART}){{1,3}}), {_CREDENTIAL}(?! \d{{5}})",
    rf"{START}({_INITIAL} ?{_PART}),? {_CREDENTIAL}",
    rf"\b{one_of('introductions')},? (?!{one_of('lettered')} )"
    rf"({_FIRST}(?:{_FURTHER}{{1,2}}(?=[,.?)]| \()| {_INITIAL}))",
    rf"\b(?i:dear|geachte|beste)(?i: collega)? (?!(?i:collega|colleagues?|doctors?|all|allen)\b)({_NAME})",
    rf"\b(?:{one_of('roles')}|\w{{2,12}}(?:oloog|therapeute?)) (?!{_SPECIALTY})(?={CAPITAL}[a-z])({_NAME})",
    rf"(?<=, )(?!{one_of('lettered')} )({_FIRST} {_INITIAL})(?=[,?)]| \()",
    rf"\b[Tt]he ({_FIRST}) family\b",
]
_COMPILED = [re.compile(pattern) for pattern in _NAMES]
_BEFORE = re.compile(
    rf"{START}(?<!\.)(?:(?<=[a-z,] ){_FIRST} )?"
    rf"(?:{_INITIAL}-? ?|(?![AIU] ){CAPITAL} ){{0,5}}{_PARTICLES}\Z"
)
_AFTER = re.compile(
    rf"{_FURTHER}{{0,2}}{_LAST_INITIAL}?(?:, (?!{_CREDENTIAL})(?:{_INITIAL}){{1,4}}(?!\w))?(?:,? [JS]r\b)?"
)
_JOINED = re.compile(rf" (?:and|en|&) (?!{_SPECIALTY})({_FIRST}{_FURTHER}?)(?=[,.;)\n]|$)")
_TITLED = re.compile(rf"{START}(?:{_TITLE}){{1,3}}\Z")
_PLAIN_PARTICLES = re.compile(r"(?:(?:van|de|het|te|al|ben|in het|op de|aan de|uit de|van de|van het) )+")


def find_titled_names(sentence: str) -> Iterator[Found]:
    """These are people's, whatever else they could be."""
    for pattern in _COMPILED:
        for match in pattern.finditer(sentence):
            yield Found(*match.span(1), "PERSON")


def whole_name(text: str, span: Found) -> Found:
    """With the initials, the particles and the further names that stand around it."""
    before = _BEFORE.search(text, max(0, span.start - 40), span.start)
    after = _AFTER.match(text, span.end)
    start = before.start() if before and not _is_prose(text, before) else span.start
    return Found(start, after.end() if after else span.end, span.label)


def find_partner(text: str, name: Found) -> Iterator[Found]:
    """In "Ann and Bo.", what is joined to a name is one too."""
    if name.label == "PERSON" and (joined := _JOINED.match(text, name.end)):
        yield Found(*joined.span(1), "PERSON")


def _is_prose(text: str, before: re.Match[str]) -> bool:
    """As in "de dochter van Jansen". After a title, the particle is the name's."""
    titled = _TITLED.search(text, max(0, before.start() - 30), before.start())
    return bool(_PLAIN_PARTICLES.fullmatch(before[0])) and not titled


def with_title(text: str, span: Found) -> Found:
    title = _TITLED.search(text, max(0, span.start - 30), span.start)
    return span._replace(start=title.start()) if title and span.label == "PERSON" else span

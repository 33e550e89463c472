"""Addresses, postcodes, hospitals and clinics, and where the name of a place ends."""

import re
from collections.abc import Iterator

from .found import Found
from .words import CAPITAL, PROPER, START, WORD, WORDS, one_of

_SAINT = r"(?:St|Mt|Ft|Ste|Sint|ST)\.? "
_PART = rf"(?:{_SAINT})?(?!{one_of('no_names')}\b){PROPER}(?:'[sS]|(?<=s)')?(?![\w:])"
_NAME = rf"{_PART}(?:(?<=\bSt)\.)?(?: (?:& |and (?=\w{{3,9}}'s))?{_PART}(?:(?<=\bSt)\.)?){{0,4}}"
_STATE = one_of("states", any_case=False)
_ZIP = r"\d{5}(?:-\d{4})?\b"
_DUTCH_POSTCODE = r"[1-9]\d{3} ?(?!IE|IU|EH|ML|MG|CC|SA|SD|SS|(?:MM|CM|KG|AM|PM|CT|OK)(?! [A-Z][a-z]))[A-Z]{2}\b"
_NUMBER = r" \d{1,4}(?:[a-zA-Z]|-\w{1,3})?\b"
_LINKS = r"(?:(?:[dD]e|[hH]et|'t|[tT]er|[tT]en|[dD]en) )?"

_INSTITUTIONS = [
    re.compile(rf"{START}({_NAME}) {one_of('institutions', any_case=False)}\b(?! (?:Course|Day|Stay|Visit|Note)\b)"),
    re.compile(rf"\b{one_of('institutions_before')} {_LINKS}({_NAME})"),
    re.compile(rf"{START}((?={CAPITAL})\w{{3,30}})(?:ziekenhuis|kliniek|gasthuis)\b(?<!(?i:poli)kliniek)"),
    re.compile(rf"{START}((?:{_SAINT})?{PROPER}(?:'S)?) (?:HOSPITAL|CLINIC|MEDICAL CENTER)\b(?! COURSE| DAY| STAY)"),
]
_ADDRESSES = [
    rf"\b\d{{1,5}}[A-Za-z]? (?:[NSEW]\.? )?(?:(?:{PROPER}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}"
    rf"(?=[A-Z]){one_of('streets')}\b(?:\.?,? (?i:apt|suite|unit)\.? #?\w{{1,5}})?",
    rf"{START}(?={CAPITAL})\w{{3,30}}{one_of('street_endings')}{_NUMBER}",
    rf"\b\w{{3,30}}(?:straat|laan|plein|gracht|singel){_NUMBER}",
    rf"{START}(?={CAPITAL})\w{{3,30}}(?:straat|laan|plein|gracht|singel|dreef)\b",
    r"\b(?i:p\.? ?o\.? box|postbus) \d{1,6}\b",
    rf"{START}{_NAME},? {_STATE},? {_ZIP}",
    rf"(?<=\w, )[1-9]\d{{3}} (?!{one_of('units')}\b)(?={CAPITAL}[a-z]){_PART}",  # a Belgian postcode
    rf"(?<![\w/.,-]){_DUTCH_POSTCODE}(?:,? {_PART})?",
    r"\b[A-Z]{1,2}\d[A-Z\d]? \d(?!CM|MM|MG|ML|DD)[A-Z]{2}\b",
    r"\b(?i:zip|zip ?code|post ?code|postal code)(?: is)?[\s:#]{1,3}(\d{4,5}(?:-\d{4}| ?[a-zA-Z]{2}\b(?<!en|in|is))?)",
    rf"(?:^|(?<=\n)|(?<=[.,;|] )){one_of('place_fields')} ?:\s?(?!(?i:unknown|none|onbekend))"
    rf"((?:\S{{1,40}}+(?<!:) ){{0,11}}?\S{{1,40}}?)(?=\n|\.?$|\. (?<!St\. )| {WORD}:)",
]
_COMPILED = [re.compile(pattern) for pattern in _ADDRESSES]
_GENERAL = frozenset(WORDS["general_words"])
_BEFORE = re.compile(rf"{START}(?:{_SAINT}|(?<=[a-z,] )(?:{_PART} ){{1,2}}|'[st][ -])\Z")
_AFTER = re.compile(
    rf"(?:'[sS]\b|(?<=s)'|(?<=\b[SM]t)\.)?(?: (?:{one_of('place_ends')}\b(?:\.(?= {CAPITAL}\w+\b)(?<=St\.|ed\.))?"
    rf"|(?:of |des? |upon |a/d |aan (?:de|den|het) |aan |op )?{_PART})){{0,5}}"
    rf"(?:,? {_STATE}\b(?!-)(?<![^,] [A-Z]{{2}}))?(?:,? {_ZIP}|{_NUMBER}(?=,? (?:in|te|{CAPITAL})|,|\.?$))?"
    r"(?: bus \d+)?"
)


def find_places(text: str) -> Iterator[Found]:
    for pattern in _COMPILED:
        for match in pattern.finditer(text):
            yield Found(*match.span(pattern.groups), "GPE")
    for pattern in _INSTITUTIONS:
        for match in pattern.finditer(text):
            if not is_general(match[1]):
                yield Found(*match.span(), "GPE")


def is_general(name: str) -> bool:
    """Whether it could be a part of any hospital."""
    words = re.findall(r"\w+", name.casefold())
    return all(word in _GENERAL or word.endswith(("ology", "ologie", "kunde")) for word in words)


def whole_place(text: str, span: Found) -> Found:
    """With its saint, the rest of its name, its state and its postcode."""
    before = _BEFORE.search(text, max(0, span.start - 50), span.start)
    after = _AFTER.match(text, span.end)
    return Found(before.start() if before else span.start, after.end() if after else span.end, span.label)

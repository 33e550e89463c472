"""Identifiers that show by their form, or by the words before them, in English and Dutch."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Found(NamedTuple):
    start: int
    end: int
    label: str


_MONTH = (
    r"(?:jan(?:uar[yi])?|feb(?:ruar[yi])?|mar(?:ch)?|maart|mrt|apr(?:il)?|(?-i:May|MAY)|mei|jun[ei]?|jul[yi]?"
    r"|aug(?:ust(?:us)?)?|sep(?:t(?:ember)?)?|o[ck]t(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|e)?"
_YEAR = r"(?:19|20)\d\d"
_UNIT = r"(?! ?(?:[mc]?[gml]|cc|mm|mcg|ml|mmhg|mmol|units?|ie|iu|%)(?!\w))"
_START, _END = r"(?<![\w/])(?<!\d[.-])", r"(?![\w/]|[.-]\d)"
_NUMBER_NAMES = (
    r"mrn|mr(?= ?#)|medical record|record|chart|acc(?:oun)?t|accession|ssn|social security|nhs|bsn|hospital(?= n)"
    r"|(?:patient|member|subject|case|claim|encounter|visit|unit|insurance|specimen|study|file)(?= ?(?:id|no|num|#))"
    r"|policy|medicare|medicaid|licen[cs]e|serial|id|pati[eë]nt(?:en)?n(?:umme)?r|dossiern(?:umme)?r|polisn(?:umme)?r"
)
# A pattern's group, if it has one, is the identifier. The earlier of two that start together gives the label.
_PATTERNS = [
    ("EMAIL", r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)*"),
    ("DATE", rf"{_START}{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?:T[\d:]+)?{_END}"),
    ("DATE", rf"{_START}(?:{_DAY}/{_DAY}/|{_DAY}-{_DAY}-|{_DAY}\.{_DAY}\.)(?:{_YEAR}|\d\d){_END}{_UNIT}"),
    ("DATE", rf"{_START}(?:0?[1-9]|1[0-2])[/-]{_YEAR}{_END}{_UNIT}"),
    ("DATE", rf"\b{_ORDINAL}(?: of |[ /-]?){_MONTH}(?:\.?,? {_YEAR}|[ /-]?{_YEAR}|(?:[/-]| ')?\d\d)?\b"),
    ("DATE", rf"\b{_MONTH}\.?(?: (?:the )?{_ORDINAL}(?:[, ]+{_YEAR})?|(?:,| of)? (?:{_YEAR}|'\d\d))\b{_UNIT}"),
    # Without a year, 3/5 is more often a strength or a score. After these words it is a date.
    ("DATE", rf"\b(?:on|since|until|dated|dob|sinds|d\.d\.|dd):? ({_DAY}/{_DAY}){_END}{_UNIT}"),
    (
        "ID",
        rf"\b(?:{_NUMBER_NAMES})\b(?:[ .:#]|\b(?:id|no|nr|number|is)\b){{1,8}}"
        rf"((?:[a-z]{{1,4}}-?)?\d[\w-]{{3,}}(?: \d{{3,}})*)",
    ),
    ("ID", r"\b(?:number|nummer|id|claim|case|file)\b[ :#]{1,3}((?=[\w/-]*\d{3})[\w/-]{5,})"),
    ("ID", rf"{_START}\d{{3}}-\d\d-\d{{4}}{_END}"),
    ("PHONE", r"(?<![\w+])(?:\+|00(?=[1-9]))\d(?:[ .-]?\(?\d\)?){7,13}\b"),
    ("PHONE", rf"(?:\(\d{{3}}\) ?|{_START}(?:1[ .-])?\d{{3}}[ ./-])\d{{3}}[ .-]\d{{4}}\b"),
    ("PHONE", rf"{_START}\(?0[1-9]\d{{0,3}}\)?(?:[ -]?\d){{6,8}}{_END}"),
    (
        "PHONE",
        r"\b(?:phone|tel|telephone|telefoon|fax|pager|cell|mobile|call|ext|extension|sein)\b[ .:#]{1,3}(?:at )?"
        r"(\d(?:[ -]?\d){3,10})\b" + _UNIT,
    ),
    ("PHONE", r"(?<!\d )\b(?-i:x)\d-?\d{3,4}\b"),
    ("ID", rf"{_START}(?:\d{{7,}}|\d{{0,3}}(?-i:[A-Z]{{1,4}})-?\d[\d-]{{2,}}\d(?:\.\w|(?-i:[A-Z]))?){_END}{_UNIT}"),
    (
        "GPE",
        r"(?-i:\b\d{1,5}[A-Za-z]? (?:[A-Z][a-z]+ ){1,3}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd)\b)",
    ),
    ("GPE", r"(?-i:\b[A-Z][a-z]+(?:straat|laan|plein|gracht|kade|singel|weg) \d{1,4}[a-z]?\b)"),
]
_COMPILED = [(label, re.compile(pattern, re.IGNORECASE)) for label, pattern in _PATTERNS]

_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-Ž]"
_WORD = rf"{_CAPITAL}[^\W\d_]*(?:(?:-|['’](?![sS]\b))[^\W\d_]+)*"
_PARTICLE = r"(?:(?:van|von|de|der|den|del|da|di|la|le|el|al|ten|ter|het|bin)[ -]){0,2}"
_CREDENTIALS = r"(?:M\.?D|D\.O|R\.?N|PA-C|CRNA|FRCS|FACS|Ph\.?D|N\.?P)\b"
_MORE = rf" (?!{_CREDENTIALS})(?:{_CAPITAL}\. )?{_PARTICLE}(?={_CAPITAL}[^\WA-Z\d_]){_WORD}"
_NAME = rf"(?:{_CAPITAL}\. ?){{0,3}}{_PARTICLE}{_WORD}(?:{_MORE}){{0,2}}"
# "MR" and "MS" are also a scan and a disease, and Dutch notes say "dhr." with no name, before the next sentence.
_TITLE = (
    r"(?:Drs?|Mrs?|Ms|Prof|[Dd]hr|[Mm]evr|[Mm]w|dr|mrs)\.? "
    r"|(?:DR|MRS?)\. |(?:Doctor|Miss|Professor|[Mm]eneer|[Mm]evrouw) "
)
_FIELD = r"(?i:\b(?:patient name|name|naam|surgeon|assistant|dictated by|signed by|attending)): "
_NAMES = [
    re.compile(rf"\b(?:{_TITLE})({_NAME})"),
    re.compile(
        rf"{_FIELD}(?!{_TITLE}|(?i:none|unknown|the|same)\b)({_NAME}(?:,? (?!{_CREDENTIALS}){_WORD}(?![\w:]))?)"
    ),
    re.compile(rf"(?<![\w'’-])(?!{_TITLE})({_NAME}), {_CREDENTIALS}"),
]
_NO_NAMES = frozenset("is heeft geeft gaat was kan wil de het een er hij zij ze the he she".split())


def find_patterns(sentence: str) -> Iterator[Found]:
    for label, pattern in _COMPILED:
        for match in pattern.finditer(sentence):
            yield Found(*match.span(pattern.groups), label)


def find_titled_names(sentence: str) -> Iterator[Found]:
    """Names that a title, a form's field or a degree shows to be people's, whatever else they could be."""
    for pattern in _NAMES:
        for match in pattern.finditer(sentence):
            if match[1].lower() not in _NO_NAMES:
                yield Found(*match.span(1), "PERSON")

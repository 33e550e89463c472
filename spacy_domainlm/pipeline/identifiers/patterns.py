"""Dates, numbers, web addresses and great ages: identifiers that show by their form, or by a word before them."""

import re
from collections.abc import Iterator

from .dates import AGES, DATES
from .found import Found
from .words import NO_UNIT, NUMBER_END, NUMBER_START, one_of

_BETWEEN = r"(?:[\s.:#=(]|\b(?:id|no|nr|num|number|nummer|is|was)\b)"
_CODE = r"(#?(?=[\w/.-]{0,12}\d)(?=[\w/.-]{4})\w{1,40}+(?:[/.-]\w{1,40}+){0,6}(?: \d{3,4}\b){0,4})" + NO_UNIT

# A pattern's group, if it has one, is the identifier. The earlier of two that start together gives the label.
_PATTERNS = [
    ("EMAIL", r"(?<![\w.+'-])[\w.+'-]++@[\w-]+(?:\.[\w-]+)*"),
    ("ID", r"\b(?:https?://|ftp://|www\.)[^\s<>]{0,2000}[^\s<>.,;:!?)\]\"']"),
    ("ID", r"(?<![\w.@-])(?-i:[\w-]{2,60}+(?:\.[\w-]{2,60}+){0,4}\.(?:com|org|net|edu|gov|nl|be|uk))\b(?:/[\w/-]+)?"),
    ("ID", rf"{NUMBER_START}\d{{2,3}}(?:\.\d{{1,3}}){{3}}{NUMBER_END}"),
    *(("DATE", pattern) for pattern in DATES),
    ("ID", rf"\b{one_of('number_names')}(?:\b{_BETWEEN}{{1,8}}?|(?=\d)){_CODE}"),
    ("ID", rf"\b{one_of('numbered')} ?(?:#|(?:no|nr|num|number|code)\b){_BETWEEN}{{0,6}}?{_CODE}"),
    ("ID", r"\b(?:number|nummer|claim|case|file)\b[ :#]{1,3}((?=[\w/-]{0,20}\d{3})[\w/-]{5,40})"),
    ("ID", rf"{NUMBER_START}\d{{3}}-\d\d-\d{{3,4}}{NUMBER_END}"),
    ("PHONE", r"(?<![\w+])(?:\+|00(?=[1-9]))\d(?:[ .-]?\(?\d\)?){7,13}\b"),
    ("PHONE", rf"(?:\(\d{{3}}\) ?|{NUMBER_START}(?:1[ .-])?\d{{3}}[ ./-])\d{{3}}[ .-]\d{{4}}\b"),
    ("PHONE", rf"{NUMBER_START}(?:\(0[1-9]\d{{0,3}}\)|0[1-9]\d{{0,3}})(?: - |/)?(?:[ .-]?\d){{6,8}}{NUMBER_END}"),
    ("PHONE", rf"\b{one_of('phone_names')}\b{_BETWEEN}{{1,6}}(?:at )?(\d(?:[ .-]?\d){{3,10}})\b{NO_UNIT}"),
    ("PHONE", rf"{NUMBER_START}[2-9]\d\d-\d{{4}}(?<!00){NUMBER_END}{NO_UNIT}"),
    ("PHONE", r"(?<!\d )\b(?-i:x)\d-?\d{3,4}\b"),
    ("ID", rf"(?<![\w/])(?<!\d[.:,-])#?\d{{6,40}}+(?:-\w{{1,12}}){{0,3}}(?<!000){NUMBER_END}{NO_UNIT}"),
    # Letters and four digits or more, as in S19-44821 and 12345-NYP.
    (
        "ID",
        rf"{NUMBER_START}#?(?=[A-Z\d-]{{0,12}}[A-Z])(?=(?:[A-Z-]{{0,6}}\d){{4}})(?!\d{{1,4}}[A-Z]{{1,3}}\b)"
        rf"(?-i:(?![CTLS]\d\d?-[CTLS]?\d\d?-)[A-Z\d]{{1,40}}+(?:-[A-Z\d]{{1,40}}+){{0,5}})"
        rf"(?:\.\w)?{NUMBER_END}{NO_UNIT}",
    ),
    *(("AGE", pattern) for pattern in AGES),
]
_COMPILED = [(label, re.compile(pattern, re.IGNORECASE)) for label, pattern in _PATTERNS]


def find_forms(text: str) -> Iterator[Found]:
    for label, pattern in _COMPILED:
        for match in pattern.finditer(text):
            yield Found(*match.span(pattern.groups), label)

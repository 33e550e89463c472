"""Dates, numbers, web addresses and great ages: identifiers that show by their form, or by a word before them."""

import re
from collections.abc import Iterator

from .found import Found
from .words import one_of

_MONTH = rf"(?!(?-i:may|Jan [A-Z][a-z]))(?:{one_of('months', 'short_months')})"
_ANY_MONTH = one_of("months", "short_months")
_DAY, _MONTH_NUMBER, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:19|20)\d\d"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|ste|de|e)?"
_SPELT = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w{3,5}teen)th)"
)
_SHORT_YEAR = r"'\d\d"
_NO_UNIT = rf"(?! ?{one_of('units')}(?!\w))"
_START, _END = r"(?<![\w/])(?<!\d[.-])", r"(?![\w/]|[.-]\d)"
_BETWEEN = r"(?:[\s.:#=(]|\b(?:id|no|nr|num|number|nummer|is|was)\b)"
_CODE = r"(#?(?=[\w/.-]{0,12}\d)(?=[\w/.-]{4})\w{1,40}+(?:[/.-]\w{1,40}+){0,6}(?: \d{3,4}\b){0,4})" + _NO_UNIT
# A day and a month that could be no score, such as 15/8 and 08/22.
_NO_SCORE = rf"(?:(?:1[3-9]|2\d|3[01])/(?:[1-46-9]|1[12])|0[1-9]/{_DAY}|{_DAY}[/-]0[1-9]|0[1-9]-{_MONTH_NUMBER})"
_GREAT = r"(?:9\d|1[01]\d|(?:ninety|(?:one )?hundred(?: and)?)(?:[ -](?!year)[a-z]{3,5})?)"

# A pattern's group, if it has one, is the identifier. The earlier of two that start together gives the label.
_PATTERNS = [
    ("EMAIL", r"(?<![\w.+'-])[\w.+'-]++@[\w-]+(?:\.[\w-]+)*"),
    ("ID", r"\b(?:https?://|ftp://|www\.)[^\s<>]{0,2000}[^\s<>.,;:!?)\]\"']"),
    ("ID", r"(?<![\w.@-])(?-i:[\w-]{2,60}+(?:\.[\w-]{2,60}+){0,4}\.(?:com|org|net|edu|gov|nl|be|uk))\b(?:/[\w/-]+)?"),
    ("ID", rf"{_START}\d{{2,3}}(?:\.\d{{1,3}}){{3}}{_END}"),
    ("DATE", rf"{_START}{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?:T[\d:.]{{1,12}}Z?)?{_END}"),
    ("DATE", rf"(?<![\w/.]){_DAY}(?:/{_DAY}/|-{_DAY}-|\.{_DAY}\.| [/-] {_DAY} [/-] ){_YEAR}(?!\d)"),
    ("DATE", rf"{_START}{_DAY}(?:/{_DAY}/|-{_DAY}-|\.{_DAY}\.)'?\d\d{_END}{_NO_UNIT}"),
    ("DATE", rf"{_START}{_MONTH_NUMBER}[/-](?!2000){_YEAR}{_END}{_NO_UNIT}"),
    (
        "DATE",
        rf"(?<![\w/.])(?:{one_of('weekdays')},? )?(?:{_DAY}(?: ?- ?| (?:and|to|en|tot|t/m) ))?"
        rf"(?:the (?={_ORDINAL} of|{_SPELT} of))?(?:{_ORDINAL}|{_SPELT}(?= of))"
        rf"(?: (?:day )?of {_ANY_MONTH}|[ /-]?{_MONTH}| may(?= {_YEAR}))"
        rf"(?:\.?,? {_YEAR}|[/-]?{_YEAR}|\.? {_SHORT_YEAR}|[/-]?\d\d)?\b",
    ),
    (
        "DATE",
        rf"\b(?:{one_of('weekdays')},? )?"
        rf"(?:{_MONTH}|may(?= (?:\w{{1,4}},? )?{_YEAR}))\.?(?:\s(?:the )?(?:{_ORDINAL}|{_SPELT})(?:-{_DAY})?"
        rf"(?:(?:,\s?| | of )(?:{_YEAR}|{_SHORT_YEAR}))?|(?:,? | of |-)(?:{_YEAR}|{_SHORT_YEAR}))\b{_NO_UNIT}",
    ),
    ("DATE", rf"\b(?=last |next |this ){one_of('month_cues')} (?!(?-i:may)){one_of('months')}\b"),
    ("DATE", rf"\b{one_of('month_cues')}[ -]((?!(?-i:may)){one_of('months')})\b"),
    ("DATE", rf"\b{one_of('date_cues')}:? (?![1-9]-0|[123]/[234]\b)({_DAY}[/-]{_DAY}){_END}{_NO_UNIT}"),
    (
        "DATE",
        rf"{_START}{_NO_SCORE}{_END}{_NO_UNIT}",
    ),
    ("DATE", rf"\b{one_of('birth_cues')}[\s.:]{{1,3}}(\d{{8}}|\d{{6}}|\d\d? \d\d? {_YEAR})\b"),
    ("ID", rf"\b{one_of('number_names')}(?:\b{_BETWEEN}{{1,8}}?|(?=\d)){_CODE}"),
    ("ID", rf"\b{one_of('numbered')} ?(?:#|(?:no|nr|num|number|code)\b){_BETWEEN}{{0,6}}?{_CODE}"),
    ("ID", r"\b(?:number|nummer|claim|case|file)\b[ :#]{1,3}((?=[\w/-]{0,20}\d{3})[\w/-]{5,40})"),
    ("ID", rf"{_START}\d{{3}}-\d\d-\d{{3,4}}{_END}"),
    ("PHONE", r"(?<![\w+])(?:\+|00(?=[1-9]))\d(?:[ .-]?\(?\d\)?){7,13}\b"),
    ("PHONE", rf"(?:\(\d{{3}}\) ?|{_START}(?:1[ .-])?\d{{3}}[ ./-])\d{{3}}[ .-]\d{{4}}\b"),
    ("PHONE", rf"{_START}\(?0[1-9]\d{{0,3}}\)?(?: - |/)?(?:[ .-]?\d){{6,8}}{_END}"),
    ("PHONE", rf"\b{one_of('phone_names')}\b{_BETWEEN}{{1,6}}(?:at )?(\d(?:[ .-]?\d){{3,10}})\b{_NO_UNIT}"),
    ("PHONE", rf"{_START}[2-9]\d\d-\d{{4}}(?<!00){_END}{_NO_UNIT}"),
    ("PHONE", r"(?<!\d )\b(?-i:x)\d-?\d{3,4}\b"),
    ("ID", rf"(?<![\w/])(?<!\d[.:,-])#?\d{{6,40}}+(?:-\w{{1,12}}){{0,3}}(?<!000){_END}{_NO_UNIT}"),
    # Letters and four digits or more, as in S19-44821 and 12345-NYP.
    (
        "ID",
        rf"{_START}#?(?=[A-Z\d-]{{0,12}}[A-Z])(?=(?:[A-Z-]{{0,6}}\d){{4}})(?!\d{{1,4}}[A-Z]{{1,3}}\b)"
        rf"(?-i:(?![CTLS]\d\d?-[CTLS]?\d\d?-)[A-Z\d]{{1,40}}+(?:-[A-Z\d]{{1,40}}+){{0,5}})(?:\.\w)?{_END}{_NO_UNIT}",
    ),
    (
        "AGE",
        rf"{_START}({_GREAT})[ -]?(?:(?:years?|yrs?|y)[ -](?:old|of age)|y[/.]?o\b|yo?[MF]\b|jarig|jaar\b)",
    ),
    ("AGE", rf"\b(?:aged?|leeftijd)(?::| of| van| is)? ({_GREAT})\b{_NO_UNIT}"),
]
_COMPILED = [(label, re.compile(pattern, re.IGNORECASE)) for label, pattern in _PATTERNS]


def find_forms(text: str) -> Iterator[Found]:
    for label, pattern in _COMPILED:
        for match in pattern.finditer(text):
            yield Found(*match.span(pattern.groups), label)

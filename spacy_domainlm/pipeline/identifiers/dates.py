"""Dates, and ages over 89. A pattern's group, if it has one, is the identifier."""

import re
from collections.abc import Iterator

from .found import Found
from .words import NO_UNIT, NUMBER_END, NUMBER_START, one_of

_DAY, _MONTH_NUMBER, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:19|20)\d\d"
_ANY_YEAR = rf"(?:{_YEAR}|'\d\d)"
_ANY_MONTH = one_of("months", "short_months")
_MONTH = rf"(?!(?-i:may|Jan [A-Z][a-z])){_ANY_MONTH}"
_WEEKDAY = rf"(?:{one_of('weekdays')}[.,]? )"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|ste|de|e)?"
_IN_ENGLISH = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|\w{3,5}teen|eleven|twelf)th)"
)
_UNITS = r"(?:een|één|twee|drie|vier|vijf|zes|zeven|acht|negen)"
_IN_DUTCH = rf"(?:(?:{_UNITS}[eë]n)?(?:twin|der)tig|\w{{0,5}}tien|elf|twaalf|{_UNITS}|eerste|derde)(?:s?[dt]e)?"
# A day and a month that could be no score or range, such as 7/2, 23-10 and 08/22.
_NO_SCORE = "|".join(
    [
        rf"(?:1[3-9]|2\d|3[01])[/-]{_MONTH_NUMBER}(?<!/10)|0[1-9][/-]{_DAY}|{_DAY}[/-]0[1-9]",
        *(rf"(?:[{month + 2}-9]|1[0-2])[/-]{month}" for month in range(1, 8)),
    ]
)
_PAIR = rf"{_DAY}[/-]{_DAY}"

_IN_DIGITS = [
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?:T[\d:.]{{1,12}}Z?)?",
    rf"{_DAY}(?:/{_DAY}/|-{_DAY}-|\.{_DAY}\.)'?\d\d",
    rf"{_MONTH_NUMBER}[/-](?!2000){_YEAR}|{_YEAR}[/-](?:0[1-9]|1[0-2])",
    rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|[0-3]\d ?(?:0[1-9]|1[0-2]) ?{_YEAR}",
    rf"{_PAIR} (?:t/m|tot|to) (?:{_NO_SCORE})|(?:{_NO_SCORE})(?: (?:t/m|tot|to) {_PAIR})?",
]
DATES = [
    *(rf"{NUMBER_START}(?:{pattern}){NUMBER_END}{NO_UNIT}" for pattern in _IN_DIGITS),
    rf"(?<![\w/.]){_DAY}(?:/{_DAY}[/ ]|-{_DAY}[- ]|\.{_DAY}\.| [/-] {_DAY} [/-] ){_YEAR}(?!\d)",
    # 3 May 2020, and May 3, 2020.
    rf"(?<![\w/.]){_WEEKDAY}?(?:{_DAY}(?: ?- ?| (?:and|to|or|en|of|tot|op|t/m) ))?"
    rf"(?:(?:the|de) (?=\S{{1,16}} (?:of|van)))?"
    rf"(?:{_ORDINAL}|{_IN_ENGLISH}(?= of)|{_IN_DUTCH})"
    rf"(?: (?:day of|of|van) {_ANY_MONTH}|[ /-]?{_MONTH}| may(?= {_YEAR}))"
    rf"(?:\.?,? {_ANY_YEAR}|[/-]?{_YEAR}|[/-]?\d\d| \d\d(?=[.,]?(?:\s|$))(?! uur){NO_UNIT})?\b"
    r"(?:\.? [jl]l\b)?",
    rf"\b{_WEEKDAY}?(?:{_MONTH}|may(?= (?:\w{{1,4}},? )?{_YEAR}))\.?(?:\s(?:the )?(?:{_ORDINAL}|{_IN_ENGLISH})"
    rf"(?:-{_DAY})?(?:(?:,\s?| | of ){_ANY_YEAR})?|(?:,? | of |-){_ANY_YEAR}|-\d\d)\b{NO_UNIT}",
    # A month alone, or a season of a year.
    rf"\b(?:(?:last|next|this|begin|eind|half|medio|afgelopen) )?(?!may|march|(?-i:April|June|August)\b)"
    rf"{one_of('months')}\b(?: [jl]l\b)?",
    rf"\b{one_of('month_cues')}[ -]((?!(?-i:may)){_ANY_MONTH})\b(?! (?-i:[A-Z][a-z]))",
    rf"\b{one_of('seasons')}(?: of| van)? {_ANY_YEAR}\b",
    rf"\b(?:(?:eerste|tweede|[12]e) )?{one_of('holidays')}\b(?! (?:disease|tree|factor))(?: {_ANY_YEAR})?",
    r"\b(?:okt|mrt)\b(?:[/-](?:nov|apr)\b)?",
    # What is a date only after these words.
    rf"\b{_WEEKDAY}(?:(?:the|de) {_ORDINAL}\b|{_PAIR}{NUMBER_END})",
    rf"\b{one_of('date_cues')}:? (?![1-9]-0|[123]/[234]\b)({_PAIR}(?: (?:t/m|tot) {_PAIR})?){NUMBER_END}{NO_UNIT}",
    rf"\b(?:the|de) (?:{_DAY}(?:st|nd|rd|th|ste|de|e))(?=[.,;]|$|\n| (?:om|at|is|was|van deze|of this|dezer)\b)",
    rf"(?:^|(?<=\n)){_PAIR}(?=:)",
    rf"\b{one_of('birth_cues')}[\s.:]{{1,3}}(\d{{8}}|\d{{6}}|\d\d? \d\d? {_YEAR})\b",
]

_GREAT = (
    rf"(9\d|1[01]\d|(?:{_UNITS}[eë]n)?negentig|honderd"
    r"|(?:ninety|(?:one )?hundred(?: and)?)(?:[ -](?!year)[a-z]{3,5})?)"
)
AGES = [
    rf"{NUMBER_START}{_GREAT}[ -]?"
    r"(?:(?:years?|yrs?|y)[ -](?:old|of age)|y[/.]?o\b|yo?[MF]\b|jarig|j(?:aa)?r\b|(?-i:j)\b)",
    rf"\b(?:aged?|leeftijd|lft|turned|she is|he is)(?::| of| van| is)? {_GREAT}\b{NO_UNIT}",
    rf"\b(?:man|woman|lady|vrouw|dame|heer|mw|dhr|pati[eë]nte?)\.? (?:van |of |is |\(){_GREAT}\b{NO_UNIT}",
]

_BARE = re.compile(rf"{NUMBER_START}({_DAY})([/-])({_MONTH_NUMBER}){NUMBER_END}{NO_UNIT}(?! ?{one_of('scales')}\b)")
_SCALE = re.compile(rf"\b{one_of('scales')}\w{{0,10}}[^.;\n]{{0,20}}\Z")


def find_bare_dates(text: str) -> Iterator[Found]:
    """Where the day comes first, a note's 4/3 or 9-9 is a date unless it reads as a score, a range or a fraction."""
    for pair in _BARE.finditer(text):
        day, month = int(pair[1]), int(pair[3])
        is_range = pair[2] == "-" and 0 < month - day < 6
        if not (is_range or pair[0] == "1/2" or _SCALE.search(text, max(0, pair.start() - 45), pair.start())):
            yield Found(*pair.span(), "DATE")

"""Dates as record systems and spreadsheets write them: ISO, or with the day first."""

import re
from datetime import date

_MONTHS = "jan feb mar|maa|mrt apr may|mei jun jul aug sep oct|okt nov dec".split()
_TIME = r"(?:(?:T|,? +)\d{1,2}[:.]\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|Z|UTC|[+-]\d\d:?\d\d|uur)?)?"
_WEEKDAY = r"(?:[a-z]{2,9}[.,]? +)?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        _WEEKDAY + r"(?P<day>\d{1,2})[-/. ]+(?P<month>\d{1,2}|[a-z]{3,9})[-/., ]+'?(?P<year>\d{4}|\d\d)",
        _WEEKDAY + r"(?P<month>[a-z]{3,9})\.? (?P<day>\d{1,2}),? (?P<year>\d{4})",
    )
]


def parse_date(text: str, month_first: bool = False) -> date | None:
    """The day that a cell names, if any. A year of two digits is the latest such year that is not in the future."""
    match = next(filter(None, (form.fullmatch(text.strip()) for form in _FORMS)), None)
    if not match:
        return None
    year, month, day = int(match["year"]), match["month"].lower(), match["day"]
    if not month.isdigit():
        month = str(next((n for n, names in enumerate(_MONTHS, 1) if re.match(names, month)), 0))
    elif month_first and match.start("day") < match.start("year"):
        month, day = day, month
    if len(match["year"]) == 2:
        year = date.today().year - (date.today().year - year) % 100
    try:
        return date(year, int(month), int(day))
    except ValueError:
        return None

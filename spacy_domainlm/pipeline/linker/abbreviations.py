"""Abbreviations that a text defines, as in "common bile duct (CBD)" or "CBD (common bile duct)"."""

import re
from collections import Counter
from collections.abc import Iterable

_BRACKETS = re.compile(r"[(\[]\s*([^()\[\];,\n]{2,100}?)\s*[)\];,]")
_TOKEN = re.compile(r"\w+(?:[-/]\w+)*")
_REACH = 200  # characters before a bracket


def definitions(text: str, entities: Iterable[tuple[int, int]]) -> dict[str, str]:
    """Each short form's long form. The first definition holds."""
    ending = {end: text[start:end] for start, end in entities}
    found: dict[str, str] = {}
    for match in _BRACKETS.finditer(text):
        start = max(0, match.start() - _REACH)
        before, inside = text[start : match.start()].rstrip(), match[1]
        entity = ending.get(start + len(before), "")
        before = re.split(r"[.;:!?]\s|[()\[\]]|\n\s*\n", before)[-1]
        if _is_short(inside):
            short, long = inside, _long_form(inside, before)
            if entity and not long and _has_letters(entity, short):
                long = entity
        else:
            short = "".join(before.split()[-1:])
            long = _long_form(short, inside) if _is_short(short) else ""
        if len(long) > len(short) and short not in long.split():
            found.setdefault(short, long)
    return found


def expanded(mention: str, defined: dict[str, str]) -> str:
    """With long forms for short ones. A mention that holds the definition loses the short form."""

    def long_form(match: re.Match[str]) -> str:
        word = match[0]
        for short in (word, word.removesuffix("s"), f"{word}s"):
            if short in defined:
                return "" if defined[short] in mention else defined[short]
        return re.sub(r"\w+", long_form, word) if re.search("[-/]", word) else word

    for _ in range(2 if defined else 0):  # a long form may have an abbreviation of its own
        mention = defined.get(mention) or _TOKEN.sub(long_form, mention)
    return " ".join(mention.split())


def _is_short(text: str) -> bool:
    capitals = sum(map(str.isupper, text))
    return 2 <= len(text) <= 10 and len(text.split()) <= 2 and capitals >= (1 if len(text) < 5 else 2)


def _long_form(short: str, before: str) -> str:
    """The fewest last words that start with the first letter, and have the others in order (Schwartz and Hearst)."""
    letters = [letter for letter in short.lower() if letter.isalnum()]
    starts = [word.start() for word in re.finditer(r"[^\W_]+", before)][-min(len(letters) + 5, 2 * len(letters) + 1) :]
    for start in reversed(starts):
        rest = iter(before[start:].lower())
        if next(rest) == letters[0] and all(letter in rest for letter in letters[1:]):
            return before[start:]
    return ""


def _has_letters(entity: str, short: str) -> bool:
    """In any order, as in "myotonic dystrophy (DM)"."""
    return not Counter(filter(str.isalpha, short.lower())) - Counter(entity.lower())

"""What formatting does to a text's meaning, in Word, RTF, HTML, Excel and PDF alike.

In the font Symbol, "50 mg" shows as "50 µg". A raised 9 makes "109" a thousand million.
"""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from ..errors import warn_once

# Readers put these noncharacters in their text, and `laid_out` takes them out. MARK follows an item's number or bullet.
LINE, MARK, PARAGRAPH, CELL, ROW, _UP, _DOWN = map(chr, range(0xFDD0, 0xFDD7))
UNREADABLE = "\ufffd"
UNKNOWN_SYMBOLS = "\0"  # in place of the name of a symbol font whose signs we lack
_GAP = re.compile(rf"[\s{LINE}-{ROW}]{{2,}}|[{LINE}-{ROW}]")
_RAISED = re.compile(f"{_UP}([^{_UP}{_DOWN}]*){_DOWN}")
_SUPERSCRIPTS = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_RAISED_SIGNS = {"o": "°", "TM": "™"}
_ORDINAL = re.compile(r"(?i)st|nd|rd|th|s?te|de|er?|[eè]?[mr]e")
_SYMBOL_CODES = re.compile("[\uf020-\uf0ff]")  # how programs store the signs of any symbol font
_BULLET = "\uf0b7"  # that of Symbol, which is often pasted without its font
_OTHER_NAMES = {
    **dict.fromkeys(("symbolmt", "standardsymbolsl", "standardsymbolsps"), "symbol"),
    "wingdingsregular": "wingdings",
    "monotypesorts": "zapfdingbats",
}


class Look(NamedTuple):
    font: str = ""
    raised: bool = False
    hidden: bool = False
    struck: bool = False
    other_font: str | None = None  # Word has a second one, for what is not ASCII


def as_shown(text: str, look: Look, where: object) -> str:
    """What a reader sees of `text`, for `laid_out`. Warnings name the file `where`."""
    if look.hidden:
        return re.sub(f"[^{CELL}{ROW}]+", "", text)
    if look.struck and text.strip():
        warn_once(f"{where} has text that is struck through, which is left out.")
        return re.sub(f"[^\n{CELL}{ROW}]+", "", text)
    text = in_font(text, look.font, where)
    return f"{_UP}{text}{_DOWN}" if look.raised else text


def in_font(text: str, font: str, where: object) -> str:
    signs = _signs(font)
    shown = _SYMBOL_CODES.sub(UNREADABLE, (text.translate(signs) if signs else text).replace(_BULLET, "•"))
    if shown.count(UNREADABLE) > text.count(UNREADABLE):
        unreadable("symbols of a font that is not known", where)
    return shown


def is_symbolic(font: str) -> bool:
    return bool(_signs(font))


def unreadable(what: str, where: object) -> str:
    """Warn, and give what stands in for it."""
    warn_once(f"{where} has {what}, which cannot be read. The text has U+FFFD in their place.")
    return UNREADABLE


def check_box(checked: bool) -> str:
    return "☒" if checked else "☐"


def laid_out(text: str) -> str:
    """A table's cell is a paragraph, but one that ends in a colon or a question mark keeps its answer."""

    def gap(match: re.Match[str]) -> str:
        asks = match.string.endswith((":", "?"), 0, match.start())
        if MARK in match[0] or (asks and CELL in match[0] and ROW not in match[0]):
            return " "
        if re.search(f"[{PARAGRAPH}-{ROW}]", match[0]):
            return "\n\n"
        lines = match[0].count("\n") + (LINE in match[0].partition("\n")[0])
        return "\n" * min(lines, 2) or match[0]

    return _GAP.sub(gap, with_superscripts(text)).replace("\u2011", "-").replace("\xad", "").strip()


def with_superscripts(text: str) -> str:
    return _RAISED.sub(lambda match: superscript(match[1]), text.replace(_DOWN + _UP, ""))


def superscript(text: str) -> str:
    """Numbers get Unicode's raised digits, and letters a caret, unless they end an ordinal as in "2nd"."""
    bare = text.strip()
    if not any(map(str.isalpha, bare)):
        return text.translate(_SUPERSCRIPTS)
    return text.replace(bare, _RAISED_SIGNS.get(bare) or (bare if _ORDINAL.fullmatch(bare) else f"^{bare}"))


@lru_cache(maxsize=1024)
def _signs(font: str) -> dict[int, str]:
    name = re.sub(r"^\w{6}\+|^itc|\W", "", font.lower())  # a PDF gives part of a font a prefix
    rows = [" ", UNREADABLE * 223] if font == UNKNOWN_SYMBOLS else _fonts().get(_OTHER_NAMES.get(name, name), [])
    signs = "".join(rows)
    return {base + code: sign for code, sign in enumerate(signs, 32) for base in (0, 0xF000) if base + code != 0xA0}


@cache
def _fonts() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("symbols.toml").read_text(encoding="utf-8"))

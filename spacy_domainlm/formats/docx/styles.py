"""What a document's styles and lists say of its text: its look, and the marks before its paragraphs."""

import re
from collections import defaultdict
from functools import cache

from ..typography import Look, in_font
from .elements import Element, attribute, child, children, is_on, value

_BOXES = "☐☑☒✓✔✗✘"  # bullets that say something
_RAISED = 6  # half-points; less is no more than alignment
_ROMAN = list(zip((100, 90, 50, 40, 10, 9, 5, 4, 1), "c xc l xl x ix v iv i".split(), strict=True))


class Styles:
    def __init__(self, styles: Element | None) -> None:
        self.by_id = {attribute(style, "styleId"): style for style in children(styles, "style")}
        defaults = (name for name, style in self.by_id.items() if attribute(style, "default") in ("1", "true", "on"))
        self.default = next((name for name in defaults if attribute(self.by_id[name], "type") == "paragraph"), "")
        self.base = child(styles, "docDefaults/rPrDefault/rPr")
        self.setting = cache(self._setting)
        self._plain_look = cache(lambda paragraph: self._look(None, paragraph))

    def of(self, paragraph: Element) -> str:
        return value(paragraph, "pPr/pStyle", self.default)

    def is_heading(self, style: str) -> bool:
        return value(self.by_id.get(style), "name").lower().startswith(("heading", "title"))

    def look(self, own: Element | None, paragraph: str) -> Look:
        """From a run's `own` settings, its style, and the style of its `paragraph`."""
        return self._plain_look(paragraph) if own is None else self._look(own, paragraph)

    def _look(self, own: Element | None, paragraph: str) -> Look:
        styles = (value(own, "rStyle"), paragraph)

        def levels(name: str) -> list[Element | None]:
            return [child(own, name), *(self.setting(style, f"rPr/{name}") for style in styles), child(self.base, name)]

        def switch(name: str) -> bool:
            direct, *inherited = levels(name)
            return is_on(direct) if direct is not None else sum(map(is_on, inherited)) % 2 == 1  # styles toggle

        def first(name: str, *keys: str) -> str:
            return next(filter(None, (attribute(level, key) for level in levels(name) for key in keys)), "")

        height = first("position", "val")
        return Look(
            font=first("rFonts", "asciiTheme", "ascii"),
            other_font=first("rFonts", "hAnsiTheme", "hAnsi") or None,
            raised=first("vertAlign", "val") == "superscript" or (height.isdecimal() and int(height) >= _RAISED),
            hidden=switch("vanish"),
            struck=switch("strike") or switch("dstrike"),
        )

    def _setting(self, style: str, path: str) -> Element | None:
        """The style's own, or that of the nearest one that it is based on."""
        seen = set()
        while style in self.by_id and style not in seen:
            if (found := child(self.by_id[style], path)) is not None:
                return found
            seen.add(style)
            style = value(self.by_id[style], "basedOn")
        return None


class Lists:
    """Word stores no item's number, but counts as it goes."""

    def __init__(self, numbering: Element | None, styles: Styles, where: object) -> None:
        self.styles, self.where = styles, where
        self.lists = {attribute(item, "numId"): item for item in children(numbering, "num")}
        self.kinds = {attribute(item, "abstractNumId"): item for item in children(numbering, "abstractNum")}
        self.counts: dict[str, dict[int, int]] = defaultdict(dict)
        self.begun: set[tuple[str, int]] = set()

    def mark(self, paragraph: Element) -> str:
        """The bullet or number of the next paragraph, if it has one."""
        style = self.styles.of(paragraph)
        name, depth = (
            value(paragraph, path) or attribute(self.styles.setting(style, path))
            for path in ("pPr/numPr/numId", "pPr/numPr/ilvl")
        )
        if name not in self.lists:
            return ""
        kind, own = value(self.lists[name], "abstractNumId"), int(depth or 0)
        changes = {int(attribute(item, "ilvl")): item for item in children(self.lists[name], "lvlOverride")}
        levels = {int(attribute(item, "ilvl")): item for item in children(self.kinds.get(kind), "lvl")}
        levels |= {n: level for n, change in changes.items() for level in children(change, "lvl")}
        pattern = value(levels.get(own), "lvlText")
        if value(levels.get(own), "numFmt") == "bullet":
            font = attribute(child(levels[own], "rPr/rFonts"), "ascii")
            sign = in_font(pattern, font, self.where) if font.startswith("Wingdings") else pattern
            return sign if sign and sign in _BOXES else "-"
        counts = self.counts[kind] = {n: count for n, count in self.counts[kind].items() if n <= own}
        restart = value(changes.get(own), "startOverride") if (name, own) not in self.begun else ""
        self.begun.add((name, own))
        counts[own] = int(restart or (counts[own] + 1 if own in counts else value(levels.get(own), "start", "1")))

        def number(match: re.Match[str]) -> str:
            n = int(match[1]) - 1
            return _spelt(counts.get(n, int(value(levels.get(n), "start", "1"))), value(levels.get(n), "numFmt"))

        return re.sub(r"%(\d)", number, pattern)


def _spelt(number: int, form: str) -> str:
    text = "" if form == "none" else str(number)
    if form.endswith("Letter") and 0 < number <= 26:
        text = chr(ord("a") + number - 1)
    elif form.endswith("Roman") and 0 < number < 400:
        text = ""
        for amount, letters in _ROMAN:
            text, number = text + letters * (number // amount), number % amount
    return text.upper() if form.startswith("upper") else text

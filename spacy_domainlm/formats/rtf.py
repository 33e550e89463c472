"""Rich Text Format. striprtf gives the text; it is first told what it would lose or misread.

That is the look of the text, which is marked in it, and text boxes, footnotes and form fields.
"""

import re
from dataclasses import dataclass, field, replace

from striprtf.striprtf import rtf_to_text as strip

from ..errors import DomainLMError, warn_once
from .fields import field_text
from .text import decode
from .typography import CELL, ROW, UNKNOWN_SYMBOLS, Look, as_shown, is_symbolic, laid_out, unreadable

START = re.compile(r"\{\\rtf\d?\b")
_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\.|[{}]|[^\\{}]+", re.DOTALL)
_BINARY = re.compile(rb"(?<!\\)\\bin(\d+) ?")
_CODE_PAGE = re.compile(rb"\\ansicpg(?!1252|0)(\d+)")
_OLD_CODE_PAGES = {"mac": "mac_roman", "pc": "cp437", "pca": "cp850"}
_FOR_OLD_READERS = re.compile(r"\\upr\s*+\{(?:[^{}]|\{[^{}]*+\})*+\}\s*+\{\\\*\\ud\b ?")  # Unicode follows it
_LOOK = "\ufdef"  # on both sides of a look's number
_SWITCHES = {
    "v": "hidden",
    "deleted": "hidden",
    "strike": "struck",
    "striked": "struck",
    "super": "raised",
    "up": "raised",
}
_REPLACED = {"cell": CELL, "nestcell": CELL, "row": ROW, "pntext": "", "upr": "", "column": "\\line "}
_ASIDES = ("footnote", "shptxt", "dptxbxtext")  # these follow the text
_LEFT_OUT = re.compile(r"(header|footer)[flr]?|annotation|pict|shprslt|stylesheet|ftnsepc?|listtable")
_OBJECTS = ("object", "mmath")


def read_rtf(data: bytes, where: object, encoding: str | None = None) -> str:
    parts, at = [], 0
    while binary := _BINARY.search(data, at):  # pictures, whose bytes are no text
        parts.append(data[at : binary.start()])
        at = binary.end() + int(binary[1])
    data = b"".join([*parts, data[at:]])
    declared = None if data.isascii() else _CODE_PAGE.search(data, 0, 4096)
    source = decode(data, where, encoding or (f"cp{int(declared[1])}" if declared else None))
    if source.strip() and not START.search(source):
        raise DomainLMError(f"{where} is not RTF: save it again, or give it the ending of its format.")
    return rtf_to_text(source, where)


def rtf_to_text(source: str, where: object) -> str:
    """A cell may hold several documents, and plain text around them."""
    source, parts, at = _FOR_OLD_READERS.sub("{", source), [], 0
    while start := START.search(source, at):
        document = _Document(where)
        parts.append(source[at : start.start()].strip(" \r\n\0"))
        at = document.read(source, start.start())
        parts.append(document.text())
    return laid_out("\n\n".join([*parts, source[at:].strip(" \r\n\0}")]))


@dataclass
class _Group:
    output: list[str]
    look: Look = Look()
    kind: str = ""  # the word that gave it an output of its own
    within: str = ""  # that of the nearest such group
    is_read: bool = True


@dataclass
class _Document:
    where: object
    body: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    fonts: dict[int, str] = field(default_factory=dict)
    charsets: dict[int, int] = field(default_factory=dict)
    looks: dict[Look, int] = field(default_factory=lambda: {Look(): 0})
    font: int = 0  # the one that is being described
    default_font: int = 0
    encoding: str = "cp1252"

    def read(self, source: str, start: int) -> int:
        """Returns where the document ends."""
        groups = [_Group(self.body)]
        for token in _TOKEN.finditer(source, start):
            group, before = groups[-1], groups[-1].look
            if token[0] == "{":
                group.output.append("{")
                groups.append(replace(group, kind=""))
            elif token[0] == "}":
                if len(groups) == 2:
                    return token.end()
                self._close(groups.pop(), groups[-1])
            elif group.within == "fonttbl":
                self._describe_font(token, group)
            elif token[1]:
                self._command(token[1], int(token[2] or 1), token[0], group)
            else:  # striprtf would decode a symbol as a letter
                is_symbol = token[3] and is_symbolic(group.look.font) and group.within != "fldinst"
                group.output.append(chr(0xF000 + int(token[3], 16)) if is_symbol else token[0])
            if groups[-1].look != before:
                groups[-1].output.append(self._mark(groups[-1].look))
        warn_once(f"{self.where} has RTF that is cut off before its end.")
        while len(groups) > 2:
            self._close(groups.pop(), groups[-1])
        return len(source)

    def text(self) -> str:
        try:
            stripped = strip("".join([*self.body, *self.asides, "}"]), self.encoding)
        except (UnicodeError, LookupError):
            raise DomainLMError(f"{self.where} has RTF whose characters do not fit its code page.") from None
        parts = f"0{_LOOK}{stripped}".encode("utf-16", "surrogatepass").decode("utf-16", "replace").split(_LOOK)
        looks = list(self.looks)
        shown = (as_shown(text, looks[int(n)], self.where) for n, text in zip(parts[::2], parts[1::2], strict=True))
        return "".join(shown).replace("\r", "\n")

    def _mark(self, look: Look) -> str:
        return f"{_LOOK}{self.looks.setdefault(look, len(self.looks))}{_LOOK}"

    def _describe_font(self, token: re.Match[str], group: _Group) -> None:
        if token[1] == "f":
            self.font = int(token[2] or 0)
        elif token[1] == "fcharset":
            self.charsets[self.font] = int(token[2] or 0)
        elif token[0] == "\\*":
            group.within = ""
        elif token[0][0] != "\\":
            self.fonts[self.font] = self.fonts.get(self.font, "") + token[0].strip(";\r\n")

    def _command(self, word: str, number: int, written: str, group: _Group) -> None:
        group.output.append(_REPLACED.get(word, written))
        if word in _SWITCHES:
            group.look = group.look._replace(**{_SWITCHES[word]: number > 0})  # type: ignore[arg-type]
        elif word in ("nosupersub", "sub"):
            group.look = group.look._replace(raised=False)
        elif word == "f":
            name = self.fonts.get(number, "")
            is_unknown = self.charsets.get(number) == 2 and not is_symbolic(name)
            group.look = group.look._replace(font=UNKNOWN_SYMBOLS if is_unknown else name)
        elif word == "plain":
            group.look = Look()
            self._use_default_font(group)
        elif word in _OLD_CODE_PAGES:
            self.encoding = _OLD_CODE_PAGES[word]
        elif word == "deff":
            self.default_font = number
        elif word in (*_ASIDES, *_OBJECTS, "fldinst", "fonttbl") or _LEFT_OUT.fullmatch(word):
            group.is_read &= not (_LEFT_OUT.fullmatch(word) or group.look.hidden)
            group.kind = group.within = word
            group.output = [self._mark(group.look._replace(raised=False))] if word in _ASIDES else []

    def _use_default_font(self, group: _Group) -> None:
        self._command("f", self.default_font, f"\\f{self.default_font} ", group)

    def _close(self, group: _Group, outer: _Group) -> None:
        if group.kind == "fonttbl":  # striprtf would give a font without a charset that of the next
            outer.output += [f"{{\\f{font}\\fcharset{charset} x;}}" for font, charset in self.charsets.items()]
        outer.output.append("}")
        if not group.is_read:
            return
        if group.kind == "fonttbl":
            self._use_default_font(outer)
        elif group.kind in _ASIDES:
            self.asides += ["\\par\\par{", *group.output, "}"]
        elif group.kind in _OBJECTS and outer.within not in _OBJECTS:
            outer.output.append(unreadable("equations or embedded objects", self.where))
        elif group.kind == "fldinst" and (text := self._field("".join(group.output), group.look)) is not None:
            escaped = re.sub(r"[\\{}]", r"\\\g<0>", text)
            outer.output.append(self._mark(outer.look._replace(font="")) + escaped)
            outer.look = outer.look._replace(hidden=True)  # the result, if one is stored, would repeat it
            outer.output.append(self._mark(outer.look))

    def _field(self, source: str, look: Look) -> str | None:
        source = re.sub(f"{_LOOK}\\d+{_LOOK}", "", source)
        entries = [strip(f"{{{entry}}}") for entry in re.findall(r"\\ffl\b ?([^{}]*)", source)]
        numbers = {name: int(number) for name, number in re.findall(r"\\(ffres|ffdefres)(\d+)", source)}
        if "FORMCHECKBOX" in source and "\\formfield" not in source:
            return unreadable("check boxes that were saved without their state", self.where)
        choice = numbers.get("ffres", 25)
        choice = numbers.get("ffdefres", 0) if choice == 25 else choice  # 25 says that nothing was chosen
        return field_text(strip(f"{{{source}}}", errors="replace"), choice, entries, look.font, self.where)

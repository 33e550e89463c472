"""The walk through a Word document."""

import email
import email.policy
import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from ...errors import DomainLMError
from ..archives import office_file
from ..fields import field_text
from ..html import read_html
from ..rtf import read_rtf
from ..text import decode
from ..typography import CELL, MARK, PARAGRAPH, ROW, Look, as_shown, check_box, is_symbolic, laid_out, unreadable
from .elements import Element, attribute, child, children, is_on, name_of, value
from .equations import MATH, equation_text
from .styles import Lists, Styles

_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_GONE = ("del", "moveFrom", "rt")  # the last is a guide to pronunciation
_OBJECTS = ("OLEObject", "objectEmbed", "control", "chart", "relIds", "contentPart")  # relIds is SmartArt


def document_text(source: Path | BytesIO, path: Path) -> str:
    """`source` is the file at `path`, or a document inside it."""
    from docx.opc.package import OpcPackage

    main = OpcPackage.open(office_file(source, path)).main_document_part
    if (body := child(_xml(main), "body")) is None:
        raise ValueError
    reader = _Reader(main, path)
    text = laid_out(reader.inside(body) + "".join(reader.notes))
    if any(not field.shows_result for field in reader.fields):
        raise DomainLMError(f"{path} has a field without an end, which hides the text after it: save it again.")
    if not text and next(body.iter("{*}drawing", "{*}pict"), None) is not None:
        raise DomainLMError(f"{path}: the document has only pictures. If they are scans, run OCR on them first.")
    return text


@dataclass
class _Field:
    form: Element | None
    instruction: str = ""
    is_told: bool = False  # its instruction has ended
    shows_result: bool = False


class _Reader:
    def __init__(self, main: Any, path: Path) -> None:
        self.main, self.path = main, path
        parts = {rel.reltype.rpartition("/")[2]: rel.target_part for rel in main.rels.values() if not rel.is_external}
        roots = {name: _xml(parts[name]) for name in ("styles", "numbering", "footnotes", "endnotes") if name in parts}
        self.styles = Styles(roots.get("styles"))
        self.lists = Lists(roots.get("numbering"), self.styles, path)
        self.unread_notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in children(roots.get(f"{kind}s"), kind)
        }
        self.notes: list[str] = []
        self.boxes: list[str] = []  # of the paragraph in hand
        self.fields: list[_Field] = []  # that have begun and not ended
        self.style, self.look = "", Look()

    def inside(self, element: Element) -> str:
        return "".join(map(self.read, element))

    def read(self, element: Element) -> str:
        name = name_of(element)
        if not name or name.endswith("Pr") or name in _GONE:
            return ""
        if element.tag.startswith(MATH) and (text := equation_text(element, self.read)) is not None:
            return text
        match name:
            case "p":
                return self._paragraph(element)
            case "r":
                outer, self.look = self.look, self.styles.look(self._settings(element), self.style)
                text, self.look = self.inside(element), outer
                return text
            case "t":
                return self._typed(element.text or "")
            case "sym":
                return self._shown(chr(int(attribute(element, "char", "FFFD"), 16)), attribute(element, "font"))
            case "tr":
                return "" if child(element, "trPr/del") is not None else self.inside(element) + ROW
            case "tc":
                return "" if child(element, "tcPr/cellDel") is not None else self.inside(element) + CELL
            case "sdt":
                return self._control(element)
            case "fldChar" | "instrText" | "fldSimple":
                return self._field(name, element)
            case "AlternateContent":  # the same thing twice, for new programs and for old ones
                boxes = len(self.boxes)
                texts = map(self.inside, element)
                return next((text for text in texts if text or len(self.boxes) > boxes), "")
            case _ if self.look.hidden:
                return ""
            case "txbxContent":
                self.boxes.append(self._apart(element))
            case "textpath":  # WordArt
                self.boxes.append(attribute(element, "string") + PARAGRAPH)
            case "footnoteReference" | "endnoteReference":
                if (note := self.unread_notes.pop((name, attribute(element, "id")), None)) is not None:
                    self.notes.append(PARAGRAPH + self._apart(note))
            case "altChunk":
                return PARAGRAPH + _imported(self.main.related_parts[attribute(element, "id")], self.path) + PARAGRAPH
            case "subDoc":
                raise DomainLMError(f"{self.path} is a master document, whose text is in other files: give those.")
            case _ if name in _OBJECTS:
                return unreadable("embedded objects, charts or diagrams", self.path)
            case _:
                return self._shown(_SIGNS[name]) if name in _SIGNS else self.inside(element)
        return ""

    @staticmethod
    def _settings(run: Element) -> Element | None:
        return next((item for item in children(run, "rPr") if not item.tag.startswith(MATH)), None)

    def _typed(self, text: str) -> str:
        font, other = self.look.font, self.look.other_font or self.look.font
        parts = re.findall(r"[\0-\x7f]+|[\x80-\xff]+|[^\0-\xff]+", text) if font != other else [text]
        stored = font if is_symbolic(font) else other  # a symbol's own code may be in either
        return "".join(self._shown(p, font if p.isascii() else other if p[0] <= "\xff" else stored) for p in parts)

    def _shown(self, text: str, font: str = "") -> str:
        if not all(field.shows_result for field in self.fields):
            return ""
        return as_shown(text, self.look._replace(font=font), self.path)

    def _apart(self, element: Element) -> str:
        """A text box or a note owes nothing to the place where it is anchored."""
        outer = self.look, self.fields
        self.look, self.fields = Look(), []
        text = self.inside(element)
        self.look, self.fields = outer
        return text + PARAGRAPH

    def _paragraph(self, paragraph: Element) -> str:
        outer = self.style, self.boxes
        self.style, self.boxes = self.styles.of(paragraph), []
        text, end = self.inside(paragraph), child(paragraph, "pPr/rPr")
        goes_on = any(child(end, name) is not None for name in _GONE) or self.styles.look(end, self.style).hidden
        marks = ["#" * self.styles.is_heading(self.style), "" if goes_on and not text else self.lists.mark(paragraph)]
        if text.strip():
            text = "".join(mark + MARK for mark in marks if mark) + text
        text += ("" if goes_on and not self.boxes else PARAGRAPH) + "".join(self.boxes)
        self.style, self.boxes = outer
        return text

    def _control(self, control: Element) -> str:
        """One that nobody filled in shows a prompt, such as "Choose an item."."""
        text = self.inside(control)
        box = child(control, "sdtPr/checkbox")
        if box is not None and not text:
            return self._shown(check_box(is_on(child(box, "checked"))))
        if box is None and is_on(child(control, "sdtPr/showingPlcHdr")):
            return "".join(sign for sign in text if sign in (PARAGRAPH, CELL, ROW))
        return text

    def _field(self, name: str, element: Element) -> str:
        """A field is a beginning, an instruction, perhaps a separator and a result, and an end."""
        if name == "fldSimple":
            text = self._own_text(_Field(None, attribute(element, "instr")))
            return self.inside(element) if text is None else self._shown(text)
        if (kind := attribute(element, "fldCharType")) == "begin":
            self.fields.append(_Field(child(element, "ffData")))
        elif self.fields and name == "instrText":
            self.fields[-1].instruction += element.text or ""
        elif self.fields:
            field, text = self.fields.pop(), None
            if not field.is_told:
                text = self._own_text(field)
                field.is_told, field.shows_result = True, text is None
            shown = self._shown(text) if text else ""
            self.fields += [field] if kind == "separate" else []
            return shown
        return ""

    def _own_text(self, field: _Field) -> str | None:
        box, menu = child(field.form, "checkBox"), child(field.form, "ddList")
        choice = int(value(menu, "result") or value(menu, "default", "0"))
        if box is not None:
            choice = is_on(next(iter(children(box, "checked") + children(box, "default")), None))
        entries = list(map(attribute, children(menu, "listEntry")))
        return field_text(field.instruction, choice, entries, self.look.font, self.path)


def _xml(part: Any) -> Element:
    from docx.oxml import parse_xml

    return part.element if hasattr(part, "element") else parse_xml(part.blob)


def _imported(part: Any, path: Path) -> str:
    """Programs that write reports put in a file of another format, which Word converts when it opens the document."""
    kind, data = part.content_type.lower(), part.blob
    if data.startswith(b"PK"):
        return document_text(BytesIO(data), path)
    if "rtf" in kind:
        return read_rtf(data, path)
    if "html" in kind:
        return read_html(data, path)
    if kind == "text/plain":
        return decode(data, path)
    if kind in ("message/rfc822", "multipart/related"):  # a web archive
        page: Any = email.message_from_bytes(data.lstrip(), policy=email.policy.default).get_body(("html",))
        if page:
            return read_html(page.get_payload(decode=True), path, page.get_content_charset())
    raise DomainLMError(f"{path} holds an imported file (altChunk) that cannot be read: open it in Word and save it.")

"""Word's fields, in DOCX and RTF, whose text is not stored as their result."""

import re
from collections.abc import Sequence

from .typography import check_box, in_font, unreadable

_SYMBOL = re.compile(r"""(?i)SYMBOL\s+(0x[0-9a-f]{1,4}|\d{1,5})(?:.*?\\f\s*(?:"([^"]*)"|(\w+)))?""")


def field_text(instruction: str, choice: int, entries: Sequence[str], font: str, where: object) -> str | None:
    """None if the field's stored result is its text. A form field has a `choice`, and a list its `entries`."""
    kind, *rest = instruction.split(maxsplit=2) or [""]
    match kind.upper():
        case "FORMCHECKBOX":
            return check_box(bool(choice))
        case "FORMDROPDOWN":
            return entries[choice] if 0 <= choice < len(entries) else ""
        case "MACROBUTTON" | "GOTOBUTTON":
            return "".join(rest[1:]).strip()
        case "EQ":
            return unreadable("equations of an old kind", where)
        case "SYMBOL" if symbol := _SYMBOL.match(instruction.strip()):
            code = int(symbol[1], 16 if "x" in symbol[1].lower() else 10)
            sign = chr(code) if code > 255 else bytes([code]).decode("cp1252", "replace")
            shown = in_font(chr(code), symbol[2] or symbol[3] or font, where)
            return sign if shown == chr(code) else shown
    return None

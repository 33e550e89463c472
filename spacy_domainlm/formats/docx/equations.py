"""Word's equations, written on one line."""

import re
from collections.abc import Callable

from ..typography import superscript
from .elements import Element, child, children, name_of, value

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def equation_text(element: Element, read: Callable[[Element], str]) -> str | None:
    """None for a part that is just the text of its children, which `read` gives."""

    def part(name: str) -> str:
        return "".join(map(read, children(element, name)))

    def grouped(name: str) -> str:
        return text if re.fullmatch(r"[\w.,]*|\([^()]*\)", text := part(name)) else f"({text})"

    def raised(name: str) -> str:
        text = part(name)
        return superscript(text) if re.fullmatch(r"[-−+]?\d*", text) else f"^{text if text.isalnum() else f'({text})'}"

    match kind := name_of(element):
        case "f":
            return f"{grouped('num')}/{grouped('den')}"
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + part("sub") + raised("sup")
        case "sPre":
            return raised("sup") + part("sub") + part("e")
        case "rad":
            return f"{raised('deg')}√{grouped('e')}"
        case "d":
            settings = child(element, "dPr")
            inside = value(settings, "sepChr", "|").join(map(read, children(element, "e")))
            return value(settings, "begChr", "(") + inside + value(settings, "endChr", ")")
        case "nary":
            return f"{value(element, 'naryPr/chr', '∫')}{grouped('sub')}{raised('sup')} {part('e')}"
        case "acc":
            return part("e") + value(element, "accPr/chr", "\u0302")
        case "func" | "limLow" | "limUpp" | "mr" | "m" | "eqArr" | "oMathPara":
            return (" " if kind in ("func", "limLow", "limUpp", "mr") else "; ").join(filter(None, map(read, element)))
    return None

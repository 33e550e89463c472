"""HTML, as the text that a browser shows. Lexbor parses it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from html.entities import name2codepoint

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from .text import decode
from .typography import CELL, LINE, MARK, PARAGRAPH, ROW, Look, as_shown, check_box, laid_out, unreadable

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LINES = """address article aside body caption center dd details div dt fieldset figcaption footer form header html
    legend li main nav section summary""".split()
_BREAKS = {
    **dict.fromkeys(_LINES, LINE),
    **dict.fromkeys((*_HEADINGS, *"blockquote dl figure hr ol p pre table ul".split()), PARAGRAPH),
}
_ENDINGS = {"br": "\n", "td": CELL, "th": CELL, "tr": ROW, "textarea": " ", "button": " "}
_NOT_SHOWN = ("head", "title", "script", "style", "template", "noscript", "del", "rt", "rp", "xml")
# Besides those that are closed. Any other word between angle brackets is text, as in "<PERSON>" or "<LLN and >ULN".
_OPEN_TAGS = {
    *"a area b base big body br col colgroup dd div dl dt em embed font head hr html i img input li link meta".split(),
    *"ol option p pre small source span strong sub sup table tbody td tfoot th thead tr u ul wbr".split(),
    *_HEADINGS,
}
_FLAGS = "checked|compact|disabled|hidden|multiple|noshade|nowrap|readonly|required|selected"
_TAG = re.compile(
    rf"""(?i)</?([a-z][\w:-]*+)(?:\s*+/?|\s[^<>=]*+=(?:"[^"]*+"|[^<>"])*+|(?:\s++(?:{_FLAGS}))++\s*/?)>"""
)
_CLOSING = re.compile(r"</([a-zA-Z][\w:-]*+)\s*+>")
_SURE_SIGN = re.compile(r"(?i)<(?:br|hr|p|div|li|span|font|html|body)\s*+(?:/?>|[\w-]++=)|<!doctype html")
_CDATA = re.compile(r"<!\[CDATA\[|(?<!\])\]\]>")
_CUT_TABLE = re.compile(r"(?i)\s*+<t(?:[dhr]|body|head)\b")  # cells outside a table would run together
_ENTITY = re.compile(r"&(#\d{2,7}|#[xX][0-9a-fA-F]{2,6}|\w{2,8});")
_CHARSET = re.compile(rb"""(?i)<meta[^<>]*charset=["']?(?!utf|us-|unicode|windows-1252|iso-8859-1\b)([\w-]+)""")
_PROPERTIES = "display|visibility|mso-hide|font-family|vertical-align|text-decoration|white-space"
_STYLE = re.compile(rf"(?i)(?<![\w-])({_PROPERTIES})[\w-]*+\s*+:\s*+([^;,!]*)")
_SHORT_FONT = re.compile(r"(?<![\w-])font\s*+:[^;]{0,80}\d(?:[a-z]++|%)?\s")  # the family follows the size
_OWN_STYLES = {
    **dict.fromkeys(("pre", "textarea"), {"white-space": "pre"}),
    **dict.fromkeys(("s", "strike"), {"text-decoration": "line-through"}),
    "sup": {"vertical-align": "super"},
}


def read_html(data: bytes, where: object, encoding: str | None = None) -> str:
    declared = _CHARSET.search(data, 0, 4096)
    return html_to_text(decode(data, where, encoding or (declared[1].decode() if declared else None)), where)


def is_html(text: str) -> bool:
    """Whether it has tags that nobody types into a note."""
    closed = (name.lower() for name in _CLOSING.findall(text))
    return bool(_SURE_SIGN.search(text)) or any(name in _OPEN_TAGS or name in _BREAKS for name in closed)


def without_entities(text: str) -> str:
    """Only whole ones: HTML's own rule would make "¬es" of "&notes"."""
    return _ENTITY.sub(
        lambda m: unescape(m[0]) if m[1] in name2codepoint or m[1][0] == "#" or m[1] == "apos" else m[0], text
    )


def html_to_text(source: str, where: object) -> str:
    """Headings get a `#` and list items their mark, as in Markdown."""
    source = _escaped(_CDATA.sub("", source))
    tree = LexborHTMLParser(f"<table>{source}" if _CUT_TABLE.match(source) else source)
    # A plain note with a few words in bold keeps its lines.
    keeps_lines = not tree.css_first("br, p, div, li, table")
    text = "".join(_pieces(tree, keeps_lines, where))
    return laid_out(re.sub("[ \xa0]+", " ", text))


def _escaped(source: str) -> str:
    """With `&lt;` for each `<` that starts no tag, and would swallow the words after it."""
    names = _OPEN_TAGS | {name.lower() for name in _CLOSING.findall(source)}
    last_comment = source.rfind("-->")

    def bracket(match: re.Match[str]) -> str:
        at = match.start()
        if tag := _TAG.match(source, at):
            is_markup = tag[1].lower() in names or ":" in tag[1]
        else:
            is_markup = at < last_comment if match[0] == "<!--" else len(match[0]) > 1
        return match[0] if is_markup else "&lt;" + match[0][1:]

    return re.sub(r"(?i)<(?:!--|!\[|!doctype|\?xml)?", bracket, source)


def _pieces(tree: LexborHTMLParser, keeps_lines: bool, where: object) -> Iterator[str]:
    """Not recursive, since tags that are never closed nest without end."""
    rules, numbers = _rules(tree), dict[int, int]()
    waiting: list[tuple[LexborNode, Look, bool] | str] = [(tree.body, Look(), keeps_lines)] if tree.body else []
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
            continue
        node, look, keeps_lines = item
        if node.is_text_node:
            text = node.text_content or ""
            yield as_shown(text if keeps_lines else re.sub(r"[ \t\r\n\f]+", " ", text), look, where)
        if not node.is_element_node or (tag := node.tag or "") in _NOT_SHOWN or "hidden" in node.attributes:
            continue
        own = _style(f"font-family:{node.attributes.get('face') or ''};{rules.get(node.mem_id, '')}")
        style = {**_OWN_STYLES.get(tag, {}), **own, **_style(node.attributes.get("style") or "")}
        if style.get("display") == "none" or style.get("visibility") == "hidden" or style.get("mso-hide") == "all":
            continue
        look = Look(
            font=style.get("font-family", look.font),
            raised=look.raised or style.get("vertical-align") == "super",
            struck=look.struck or "line-through" in style.get("text-decoration", ""),
        )
        keeps_lines = style["white-space"].startswith("pre") if "white-space" in style else keeps_lines
        edge = LINE if style.get("display") == "block" and tag not in _BREAKS else _BREAKS.get(tag, "")
        yield edge + _own_text(node, numbers, where)
        waiting.append(_ENDINGS.get(tag, edge))
        children = _chosen(node) if tag == "select" else list(node.iter(include_text=True))
        waiting += [(child, look, keeps_lines) for child in reversed(children)]


def _own_text(node: LexborNode, numbers: dict[int, int], where: object) -> str:
    if node.tag in _HEADINGS and node.text().strip():
        return "#" + MARK
    if node.tag == "li" and (parent := node.parent):
        start = parent.attributes.get("start") or ""
        number = numbers[parent.mem_id] = numbers.get(parent.mem_id, int(start) - 1 if start.isdecimal() else 0) + 1
        return (f"{number}." if parent.tag == "ol" else "-") + MARK
    if node.tag == "input":
        kind = (node.attributes.get("type") or "text").lower()
        if kind in ("checkbox", "radio"):
            return f" {check_box('checked' in node.attributes)} "
        if kind not in ("hidden", "password", "submit", "reset", "button", "image"):
            return f" {node.attributes.get('value') or ''} "
    if node.tag in ("iframe", "object", "embed"):
        return unreadable("embedded objects", where)
    return " " if node.tag in ("option", "textarea", "button") else ""


def _chosen(select: LexborNode) -> list[LexborNode]:
    return select.css("option[selected]") or ([] if "multiple" in select.attributes else select.css("option")[:1])


def _style(declarations: str) -> dict[str, str]:
    found = _STYLE.findall(_SHORT_FONT.sub("font-family:", declarations.lower()))
    return {name: value.strip(" '\"\n") for name, value in found if value.strip()}


def _rules(tree: LexborHTMLParser) -> dict[int, str]:
    """What the page's style sheets say of each element. Later rules hold; those under `@media` are passed over."""
    found: dict[int, str] = {}
    for sheet in dict.fromkeys(sheet.text() for sheet in tree.css("style")):
        source = re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet)
        source = re.sub(r"@[^{};@]*+(?:;|\{(?:[^{}]|\{[^{}]*+\})*+\})", "", source)
        for selector, _, declarations in (rule.partition("{") for rule in source.split("}")):
            with suppress(SelectolaxError):
                for node in tree.css(selector.strip()) if _style(declarations) else ():
                    found[node.mem_id] = f"{found.get(node.mem_id, '')};{declarations}"
    return found

"""Markdown, reduced to its prose. Headings keep their `#`, so that a book can be cut into sections."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from .typography import superscript

_PARSER = MarkdownIt("commonmark").enable("table").disable("code").use(front_matter_plugin)
_PARSER.use(footnote_plugin, inline=False, always_match_refs=True)
_JEKYLL = re.compile(r"\{[%{:][^{}\n]*+\}\}?")
_CITATION = re.compile(r"[\d,–\- ]+")
_RAISED = re.compile(r"(?:(?<=\d)|(?<=\bm)|(?<=\b[cdkmµμ]m))<sup>([-–]?\d+)</sup>|<sup>[\d,–\- ]++</sup>")
_TAG = re.compile(r"<!--(?s:.*?)(-->|\Z)|</?(?!mask>|[A-Z]{2,}>)[a-zA-Z][a-zA-Z0-9]*+( [^<>=]*+=[^<>]*+| ?/)?>")
_LINE_BREAK = re.compile(r"(?i)(?:<br\s*+/?>|</(?:div|li|p|t[dh])>)[ \n]*+")
_TIMES = re.compile(r"(?<=\d)\*(?=\d)")  # "5*3*2 cm" has no emphasis
_FOOTNOTE = re.compile(r"\[\^[^\s\[\]]++\]")


def _skip_footnote(state: StateInline, silent: bool) -> bool:
    """The plugin's own rule reads to the end of the word for every `[^` in it."""
    match = _FOOTNOTE.match(state.src, state.pos, state.posMax)
    state.pos = match.end() if match else state.pos
    return bool(match)


_PARSER.inline.ruler.at("footnote_ref", _skip_footnote)


def markdown_to_text(source: str) -> str:
    """A raised number is a citation, and left out, unless it is a power of a number or of a length."""
    source = _RAISED.sub(lambda match: superscript(match[1] or ""), _JEKYLL.sub("", source))
    source = _TIMES.sub("&#42;", source)
    closed, end, rest = source.rpartition("-->")
    tree = SyntaxTreeNode(_PARSER.parse(closed + end + rest.replace("<!--", "&lt;!--")))  # or it would hide the rest
    return re.sub(r"\n{3,}", "\n\n", _text(tree)).strip()


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("table", "image", "footnote_block"):
        return ""
    inner = "".join(_items(node) if node.type.endswith("_list") else map(_text, node.children))
    match node.type:
        case "text":
            return node.content
        case "code_inline":
            return node.content.replace("&#42;", "*")
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_inline" | "html_block":
            return html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", node.content))) + "\n" * (node.type == "html_block")
        case "link":
            return "" if _CITATION.fullmatch(inner) else inner
        case "heading":
            return f"\n{'#' * int(node.tag[1])} {inner}\n\n"
        case "paragraph":
            return inner + ("\n" if node.hidden else "\n\n")
        case "bullet_list" | "ordered_list":
            return inner + "\n" * (not node.parent or node.parent.type != "list_item")
    return inner


def _items(node: SyntaxTreeNode) -> Iterator[str]:
    return (f"{item.info}{item.markup} {_text(item)}" for item in node.children)

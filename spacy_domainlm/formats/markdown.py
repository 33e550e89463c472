"""Markdown, reduced to its prose. Headings keep their `#`, so that a book can be cut into sections."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

_PARSER = MarkdownIt("commonmark").enable("table").disable("code").use(front_matter_plugin)
_PARSER.use(footnote_plugin, inline=False, always_match_refs=True)
_NO_MARKDOWN = re.compile(r"\{[%{:][^{}\n]*\}\}?|<sup>[\d,–\- ]+</sup>")  # Jekyll's tags, and citations
_CITATION = re.compile(r"[\d,–\- ]+")
_TAG = re.compile(r"<!--(?s:.*?)(-->|\Z)|</?(?!mask>)[a-zA-Z][a-zA-Z0-9]*( [^<>]*=[^<>]*| ?/)?>")


def markdown_to_text(source: str) -> str:
    tree = SyntaxTreeNode(_PARSER.parse(_NO_MARKDOWN.sub("", source)))
    return re.sub(r"\n{3,}", "\n\n", _text(tree)).strip()


def _text(node: SyntaxTreeNode) -> str:
    if node.type in ("table", "image", "footnote_block"):
        return ""
    inner = "".join(_items(node) if node.type.endswith("_list") else map(_text, node.children))
    match node.type:
        case "text" | "code_inline":
            return node.content
        case "softbreak" | "hardbreak":
            return "\n"
        case "html_inline" | "html_block":
            return html.unescape(_TAG.sub("", node.content)) + "\n" * (node.type == "html_block")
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

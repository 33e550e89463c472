"""Markdown, reduced to its prose. Headings keep their `#`, so that a book can be cut into sections."""

import html
import re

_RULES = [
    (r"\A---\n(?s:.*?)\n---\n", ""),  # front matter
    (r"^(```|~~~)(?s:.*?)^\1", ""),
    (r"<!--(?s:.*?)-->|\{%.*?%\}|\{\{.*?\}\}|\{:.*?\}", ""),
    (r"<sup>[\d,–\- ]+</sup>|\[\^[^\]\n]+\](:.*)?", ""),  # citations and footnotes
    (r"!\[[^\]\n]*\]\([^)\n]*\)", ""),
    (r"^ {0,3}\[[^\]\n]+\]: \S+.*$", ""),
    (r"\[([\d,–\- ]+)\]\([^)\n]*\)", ""),
    (r"\[([^\[\]\n]+)\]\([^)\n]*\)", r"\1"),
    (r"</?(?!mask>)[a-zA-Z][a-zA-Z0-9]*( [^<>\n]*=[^<>\n]*| ?/)?>", ""),
    (r"^ *\|.*\| *$", ""),  # tables
    (r"^(\S.*)\n(=+|-{3,}) *$", r"# \1"),
    (r"^ *([-*_] *){3,}$|^ *(> ?)+", ""),
    (r"(?<![\w*])(\*{1,3}|_{1,3}|`)(?=\S)([^\n]{1,500}?)(?<=\S)\1(?![\w*])", r"\2"),
    (r"^(#{1,6} .*)$", r"\n\1\n"),
]
_COMPILED = [(re.compile(pattern, re.MULTILINE), replacement) for pattern, replacement in _RULES]


def markdown_to_text(source: str) -> str:
    for pattern, replacement in _COMPILED:
        source = pattern.sub(replacement, source)
    return re.sub(r"\n{3,}", "\n\n", html.unescape(source)).strip()

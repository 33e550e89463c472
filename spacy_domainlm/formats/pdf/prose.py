"""Join printed lines into paragraphs, and the halves of hyphenated words."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from .layout import Line

_WORD = re.compile(r"\w+(?:-\w+)*")
_CONJUNCTIONS = {"and", "or"}
_KEEPS_ITS_HYPHEN = {"double", "full", "half", "ill", "left", "long", "right", "self", "short", "single", "well"}


def join_lines(lines: Sequence[Line], pages: int) -> tuple[str, list[int]]:
    """The text, and the offset at which each page starts. A page without text starts where the next one does."""
    words = Counter(word for line in lines for word in _WORD.findall(line.text.casefold()))
    parts, starts, length = [], [0] * (lines[0].page + 1), 0
    for line, following in pairwise(lines):
        parts.append(_with_ending(line, following, words))
        length += len(parts[-1])
        starts += [length] * (following.page - line.page)
    text = "".join([*parts, lines[-1].text])
    return text, starts + [len(text)] * (pages - len(starts))


def _with_ending(line: Line, following: Line, words: Counter) -> str:
    below = following.page == line.page and following.column_left == line.column_left and following.top > line.top
    if below and following.top - line.bottom > 0.7 * line.height:
        return line.text + "\n\n"
    if line.has_answer or following.has_answer:
        return line.text + "\n"
    if abs(following.height - line.height) > 0.15 * line.height:
        return line.text + "\n\n"
    if re.search(r"\w-$", line.text) and following.text[0].isalnum():
        if following.text.split()[0] in _CONJUNCTIONS:  # "pre- and postoperative"
            return line.text + " "
        return line.text if _is_compound(line.text, following.text, words) else line.text[:-1]
    first_word = (following.right - following.left) * (len(following.text.split()[0]) + 2) / len(following.text)
    ends_sentence = line.text.endswith((".", "?", "!", ":"))
    indented = following.left - following.column_left > line.left - line.column_left + 0.5 * line.height
    if line.right + first_word >= line.column_right:  # the next word would not have fitted
        return line.text + ("\n\n" if indented and ends_sentence else " ")
    return line.text + ("\n\n" if ends_sentence and indented else " " if following.text[0].islower() else "\n")


def _is_compound(line: str, following: str, words: Counter) -> bool:
    """Whether the hyphen is part of the word. The way the document spells it elsewhere decides, if it does."""
    head, tail = _WORD.findall(line)[-1], _WORD.findall(following)[0]
    hyphenated, closed = words[f"{head}-{tail}".casefold()], words[f"{head}{tail}".casefold()]
    if hyphenated != closed:
        return hyphenated > closed
    syllables = (
        head.isalpha() and tail.isalpha() and len(head) > 1 and (tail.isupper() if head.isupper() else tail.islower())
    )
    return not syllables or head.casefold() in _KEEPS_ITS_HYPHEN

"""Sentence boundaries in clinical text, found on characters so that they suit any tokenizer."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .conventions import ENGLISH, Conventions
from .spelling import plain

NAMED_HEADING = r"#{1,6} .*|(?:Chapter|Section|Part) [\dIVXLC]+\b.{0,80}"
_CHUNK = re.compile(r"\S+")
# Sentences that an export has glued together: "closed.The", "None.,FINDINGS:".
# And those of scripts that put no space after one.
_GLUE = re.compile(
    r"(?<=[a-z]{3}[.?!])(?=[A-Z][a-z])|(?<=[\w)][.:],)(?=[A-Z]|\d\.$)"
    r"|(?:(?<=[。！？])|(?<=[。！？][”」』）]))(?=[^。！？”」』）])"
)
_OTHER_STOPS = "。！？।॥؟۔։።"  # these never mark an abbreviation
_ORDINAL = re.compile(r"\d{1,2}(\.\d{1,2})?")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_ENDING = re.compile(r"[(\[\"'“‘]*(.*?)([.?!…]+)[)\]\"'”’*_]*")
_MARKER = re.compile(r"\(?\d{1,2}(\.\d{1,2})*[.)]|\(?[a-zA-Z]\)|[A-Ha-h]\.|[IVX]{1,4}\.|[-*•·–]|#{1,6}")
_DOTTED = re.compile(r"([^\W\d_]{1,2}\.)+[^\W\d_]")
_LABEL = re.compile(r"[^\W\d_][^\n\r.:,;]{0,50}:(?!\d)")
_RUN_ON_WORDS = 100
_LONGEST_WORD = 200
_NARROWEST_WRAP, _NARROWEST_TELEGRAPHIC_WRAP = 28, 50


def sentence_bounds(text: str, conventions: Conventions = ENGLISH) -> list[tuple[int, int]]:
    """The start and end offset of each sentence. Together they cover every character but white space."""
    chunks = list(_chunks(text))
    if not chunks:
        return []
    words = [plain(text[start:end]) or text[start:end] for start, end in chunks]
    breaks = [1] + [len(_LINE_BREAK.findall(text, end, start)) for (_, end), (start, _) in pairwise(chunks)]
    full = _full_lines(words, chunks, breaks, conventions.telegraphic)
    bounds, first = [], 0
    for i in range(1, len(words)):
        previous, word, length = words[i - 1], words[i], i - first
        opener = word[0] in "¿¡" or (word[0].isupper() and word.lower().rstrip(",") in conventions.openers)
        if breaks[i] > 1 or len(previous) > _LONGEST_WORD or (chunks[i - 1][1] == chunks[i][0]):
            starts = True
        elif length == 1 and _MARKER.fullmatch(previous):
            starts = False
        elif not (conventions.standalone or breaks[i]) and word[0].islower() and words[first][0].isupper():
            starts = False  # whoever starts sentences with capitals has written an abbreviation
        elif _ends_sentence(previous, word, opener, conventions, length == 1, bool(breaks[i])):
            starts = True
        elif conventions.telegraphic:
            starts = _starts_entry(previous, word, opener, conventions, length, bool(breaks[i]), i - 1 in full)
        elif previous.endswith(":") and length <= 10 and _is_capitals(words[first:i]):
            starts = True
        elif breaks[i]:
            starts = previous.lower() not in conventions.connectives and _starts_line(
                previous, word, opener, i - 1 in full, _LABEL.match(text, chunks[i][0]) is not None
            )
        else:
            starts = opener and length > _RUN_ON_WORDS
        if starts:
            bounds.append((chunks[first][0], chunks[i - 1][1]))
            first = i
    return [*bounds, (chunks[first][0], chunks[-1][1])]


def split_sentences(text: str, conventions: Conventions = ENGLISH) -> list[str]:
    """The sentences of `text`, each in its plain spelling and on one line."""
    sentences = (" ".join(plain(text[start:end]).split()) for start, end in sentence_bounds(text, conventions))
    return [sentence for sentence in sentences if sentence]


def split_paragraphs(text: str) -> list[str]:
    return [paragraph.strip() for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


def _chunks(text: str) -> Iterator[tuple[int, int]]:
    for match in _CHUNK.finditer(text):
        glued = (match.start() + glue.start() for glue in _GLUE.finditer(match[0]))
        yield from pairwise([match.start(), *glued, match.end()])


def _full_lines(words: list[str], chunks: list[tuple[int, int]], breaks: list[int], telegraphic: bool) -> set[int]:
    """The last chunks of the lines that were wrapped: on them, the next word would not have fitted.

    Among telegraphic notes, only wide paragraphs that end in a full stop are taken for wrapped prose.
    """
    narrowest = _NARROWEST_TELEGRAPHIC_WRAP if telegraphic else _NARROWEST_WRAP
    full: set[int] = set()
    paragraph: list[tuple[int, int]] = []
    starts = [i for i, count in enumerate(breaks) if count]
    for first, after in pairwise([*starts, len(chunks)]):
        paragraph.append((after, chunks[after - 1][1] - chunks[first][0]))
        if after == len(chunks) or breaks[after] > 1:
            width = max(length for _, length in paragraph)
            for following, length in paragraph[:-1]:
                needed = length + 1 + chunks[following][1] - chunks[following][0]
                if needed >= max(0.9 * width, narrowest) and (words[after - 1][-1] in ".?!" or not telegraphic):
                    full.add(following - 1)
            paragraph = []
    return full


def _ends_sentence(
    previous: str, word: str, opener: bool, conventions: Conventions, alone: bool, new_line: bool
) -> bool:
    """Whether the punctuation of `previous` ends its sentence, of which it may so far be the only word."""
    if previous[-1] in _OTHER_STOPS:
        return True
    ending = _ENDING.fullmatch(previous) if previous[-1] in ".?!…)]\"'”’*_" else None
    if not ending:
        return False
    stem, mark = ending[1].lower(), ending[2]
    capital = word.lstrip("([\"'“‘¿¡«„")[:1].isupper()
    numbered = bool(_MARKER.fullmatch(word))
    if mark != "." or not previous.endswith("."):
        return capital or numbered or (word[0].isalpha() and not word[0].islower())  # a script may have no capitals
    if stem in conventions.titles or previous == "Ms.":
        return False
    if conventions.telegraphic and alone and not new_line and _is_abbreviation(stem, conventions):
        return False
    if stem in conventions.honorifics or (conventions.ordinals and _ORDINAL.fullmatch(stem)):
        return opener or (numbered and (new_line or conventions.telegraphic))
    if stem in conventions.references and word.lstrip("#(")[:1].isdigit():
        return False
    if len(stem) == 1 and stem.isalpha():
        return opener or numbered or (len(word) > 3 and word.isupper()) or (capital and ending[1].islower())
    return capital or numbered or not _is_abbreviation(stem, conventions)


def _is_abbreviation(stem: str, conventions: Conventions) -> bool:
    return stem in conventions.abbreviations or stem in conventions.honorifics or bool(_DOTTED.fullmatch(stem))


def _starts_entry(
    previous: str, word: str, opener: bool, conventions: Conventions, length: int, new_line: bool, wrapped: bool
) -> bool:
    """Whether a word of a telegraphic note starts a sentence, though no full stop comes before it."""
    if new_line and _MARKER.fullmatch(word):
        return True
    if previous[-1] in ",(" or previous.lower() in conventions.connectives or (previous[-1] == ":" and length <= 3):
        return False
    if word[-1] == ":" and word[:-1].lower() in conventions.headings and (new_line or length > 1):
        return True
    if new_line:
        return opener or not wrapped
    return opener and length > _RUN_ON_WORDS


def _is_capitals(words: list[str]) -> bool:
    heading = "".join(words)
    return heading.isupper() and sum(map(str.isalpha, heading)) > 2


def _starts_line(previous: str, word: str, opener: bool, wrapped: bool, labelled: bool) -> bool:
    """Whether a single line break, with no full stop before it, also breaks the sentence."""
    if _MARKER.fullmatch(word):
        return True
    if previous[-1] in ",-(":
        return False
    if wrapped:
        return opener or (labelled and word[0].isupper())
    return labelled or previous.endswith(":") or not word[0].islower()

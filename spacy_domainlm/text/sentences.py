"""Sentence boundaries in clinical text, found on characters so that they suit any tokenizer."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from .conventions import ENGLISH, Conventions, kind_of
from .spelling import plain

NAMED_HEADING = r"#{1,6} .*|(?:Chapter|Section|Part) [\dIVXLC]+\b.{0,80}"
_CHUNK = re.compile(r"\S+")
# Sentences that an export has glued together: "closed.The", "None.,FINDINGS:".
# And those of scripts that put no space after one.
_GLUE = re.compile(
    r"(?<=[\w-][\w)%][.?!])(?=[A-Z][a-z]|A$|THE$|the$)|(?<=[\w)][.:],)(?=[A-Z]|\d\.$)"
    r"|(?:(?<=[。！？])|(?<=[。！？][”」』）]))(?=[^。！？”」』）])"
)
_OTHER_STOPS = "。！？।॥؟۔։።"  # these never mark an abbreviation
_ORDINAL = re.compile(r"\d{1,2}(\.\d{1,2})?")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_ENDING = re.compile(r"[(\[\"'“‘]*(.*?)([.?!…]+)[)\]\"'”’*_]*")
_MARKER = re.compile(
    r"\(?\d{1,2}(\.\d{1,2})*[.)]|\(?[a-zA-Z]\)|[A-Ha-h]\.|[IVX]{1,4}\.|\(?[ivx]{2,4}\)|[-*•·–—▪●○◦‣☐☑☒✓\uf0b7>]|#{1,6}"
)
_TIGHT_MARKER = re.compile(
    r"(?:\d{1,2}[.)]|[a-h]\)|[-*–—>])(?=[^\W\d_])|[•·▪●○◦‣☐☑☒✓\uf0b7](?=\S)"
)  # "-aspirin", "2.Close"
_INITIALS = re.compile(r"([A-Z][a-z]{0,2}\.){2,}")
_DOTTED = re.compile(r"([^\W\d_]{1,2}\.)+[^\W\d_]")
_LABEL = re.compile(r"[^\W\d_][^\n\r.:,;]{0,50}:(?!\d)")
_RUN_ON_WORDS = 100
_LONGEST_VALUE = 8  # words of a field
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
        glued = chunks[i - 1][1] == chunks[i][0]
        last_of_line = i + 1 == len(words) or bool(breaks[i + 1])
        if breaks[i] > 1 or len(previous) > _LONGEST_WORD:
            starts = True
        elif length == 1 and _MARKER.fullmatch(previous):
            starts = False
        elif glued:
            starts = previous.lower().rstrip(".") not in conventions.titles | conventions.honorifics
        elif previous[-1] in "?:" and _is_answer(words[i : i + 2], last_of_line, conventions):
            starts = False
        elif breaks[i] and length > 1 and words[i - 2][-1] in "?:" and _is_answer([previous], True, conventions):
            starts = word[0].isupper() or i - 1 not in full
        elif length > 1 and (lettered := _after_letter(words[i - 2], previous, word, conventions)) is not None:
            starts = lettered
        elif (
            length > 1 and not breaks[i] and _is_shortened(previous, conventions) and _is_capitals(words[i - 2 : i + 1])
        ):
            starts = opener  # among capitals, a capital shows nothing
        elif not (conventions.standalone or breaks[i]) and word[0].islower() and words[first][0].isupper():
            starts = False  # whoever starts sentences with capitals has written an abbreviation
        elif _ends_sentence(previous, word, opener, conventions, length == 1, bool(breaks[i])):
            starts = True
        elif conventions.telegraphic:
            starts = _starts_entry(previous, word, opener, conventions, length, bool(breaks[i]), i - 1 in full)
        elif previous.endswith(":") and length <= 10 and _is_capitals(words[first:i]):
            line = takewhile(lambda n: not breaks[n], range(i, min(len(words), i + _LONGEST_VALUE + 1)))
            starts = not _is_field(" ".join(words[first:i]), [words[n] for n in line], conventions)
        elif breaks[i]:
            marked = _LABEL.match(text, chunks[i][0]) is not None
            wrapped = i - 1 in full and not (words[first].endswith(":") and length <= 4)
            prose = words[first][0].isupper() and any(later[-1] in ".?!" for later in words[i : i + _RUN_ON_WORDS // 2])
            starts = previous.lower() not in conventions.connectives and _starts_line(
                previous, word, opener, wrapped, marked, prose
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
    end = 0
    for match in _CHUNK.finditer(text):
        cuts = {glue.start() for glue in _GLUE.finditer(match[0])}
        if (marker := _TIGHT_MARKER.match(match[0])) and (not end or _LINE_BREAK.search(text, end, match.start())):
            cuts.add(marker.end())
        end = match.end()
        yield from pairwise([match.start(), *(match.start() + cut for cut in sorted(cuts)), end])


def list_marker(sentence: str) -> str | None:
    """The sort of bullet or number that it starts with, the same for all items of a list."""
    word = next(iter(sentence.split(maxsplit=1)), "")
    marker = _MARKER.fullmatch(word) or _TIGHT_MARKER.match(word)
    return re.sub(r"\d+", "1", re.sub(r"[A-Za-z]+", "a", marker[0])) if marker else None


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
            filled = {
                following - 1: length + 1 + chunks[following][1] - chunks[following][0] >= max(0.9 * width, narrowest)
                for following, length in paragraph[:-1]
            }
            # A brief note has a longest line too, but its other lines stop short, and it has few full stops.
            open_ended = [is_full for last, is_full in filled.items() if words[last][-1] not in ".?!:"]
            has_stop = words[after - 1].rstrip(")\"'”’")[-1:] in ".?!"
            goes_on = not telegraphic and any(words[last + 1][0].islower() for last in filled if filled[last])
            if 2 * sum(open_ended) >= len(open_ended) and (has_stop or (goes_on and all(open_ended))):
                full.update(last for last in filled if filled[last])
            paragraph = []
    return full


def _is_answer(words: list[str], last_of_line: bool, conventions: Conventions) -> bool:
    """Whether the first of these two words, or both, are a bare answer."""
    first, both = words[0].lower(), "-".join(words).lower().rstrip(".,;")
    ends = last_of_line or first[-1] in ".,;!" or words[-1][0] == "("
    return (first.rstrip(".,;!") in conventions.answers and ends) or (not last_of_line and both in conventions.answers)


def _after_letter(before: str, previous: str, word: str, conventions: Conventions) -> bool | None:
    """Whether a sentence starts after "vitamin K.", "6 L." or "C. diff.", where the word `before` decides."""
    if re.fullmatch(r"[A-Z]\.", previous) and word[0].isupper() and not re.fullmatch(r"[A-Z]\.", word):
        return True if before.lower().rstrip(".") in conventions.lettered or before[-1].isdigit() else None
    if (
        re.fullmatch(r"([A-Z]\.){3}", previous)
        and before.lower().rstrip(".") not in conventions.titles | conventions.honorifics
    ):
        return word[0].isupper()  # "I.C.U."
    species = re.fullmatch(r"[A-Z]\.", before) and re.fullmatch(r"[a-z]{2,6}\.", previous)
    return False if species and word[0].islower() else None


def _is_field(label: str, value: list[str], conventions: Conventions) -> bool:
    """Whether the rest of the line is a short value, as in "MRN: 483921", rather than a section's first sentence."""
    if not 0 < len(value) <= _LONGEST_VALUE or _MARKER.fullmatch(value[0]):
        return False
    return not (kind_of(label, conventions.sections) and any(word[-1] in ".?!" for word in value))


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
    if _INITIALS.fullmatch(previous) and stem not in conventions.abbreviations:
        return opener or numbered
    if stem in conventions.references and word.lstrip("#(")[:1].isdigit():
        return False
    if len(stem) == 1 and stem.isalpha():
        return opener or numbered or (len(word) > 3 and word.isupper()) or (capital and ending[1].islower())
    return capital or numbered or not _is_abbreviation(stem, conventions)


def _is_shortened(word: str, conventions: Conventions) -> bool:
    stem = word[:-1].lower()
    is_letter = len(stem) == 1 and stem.isalpha()
    return word[-1] == "." and stem not in conventions.titles and (is_letter or _is_abbreviation(stem, conventions))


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


def _starts_line(previous: str, word: str, opener: bool, wrapped: bool, labelled: bool, prose: bool) -> bool:
    """Whether a single line break, with no full stop before it, also breaks the sentence."""
    if _MARKER.fullmatch(word):
        return True
    if previous[-1] in ",-(":
        return False
    if wrapped:
        return opener or (labelled and word[0].isupper())
    return labelled or previous.endswith(":") or not (word[0].islower() and prose)

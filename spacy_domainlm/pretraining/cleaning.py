"""Clean a document of URLs and citation marks, and cut it into sections of paragraphs of sentences."""

import re

from ..text.conventions import conventions_for
from ..text.sentences import NAMED_HEADING, split_paragraphs, split_sentences

Paragraph = list[str]
Section = list[Paragraph]

_URL = re.compile(r"<?\b(?:https?://|ftp://|www\.|doi: ?(?=10\.))[^\s<>]*[^\s<>.,;:!?)\]\"']>?", re.IGNORECASE)
_AUTHORS = r"[A-Z][\w'’-]+(?: (?:et al\.?,?|(?:and|&) [A-Z][\w'’-]+,?)|,) (?:18|19|20)\d\d[a-z]?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b"
_CITATION = re.compile(
    rf" ?\[\d{{1,3}}(?: ?[,;–-] ?\d{{1,3}})*\]| ?\[citation needed\]| ?\((?!{_MONTH}){_AUTHORS}(?:; ?{_AUTHORS})*\)"
    r"|(?:(?<=[a-z]{2}[.,])|(?<=\)\.))[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,⁻–]*"
)
_LEFTOVER = re.compile(r" ?\( ?\)| (?=[.,;](?:\s|$))")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_HEADING = re.compile(NAMED_HEADING + r"|[^a-z]{4,80}")
_SHORTEST_SECTION, _LONGEST_SECTION = 40, 1500  # in words


def clean(text: str) -> str:
    text = _CONTROL.sub(" ", text)
    cleaned = _CITATION.sub("", _URL.sub("", text))
    return cleaned if cleaned == text else _LEFTOVER.sub("", cleaned)


def sections(text: str, lang: str = "en") -> list[Section]:
    """A section starts at a heading or, where there is none for long, at a paragraph or a sentence."""
    found: list[Section] = [[]]
    words = 0
    for paragraph in split_paragraphs(clean(text)):
        if words >= (_SHORTEST_SECTION if _HEADING.fullmatch(paragraph) else _LONGEST_SECTION):
            found.append([])
            words = 0
        found[-1].append([])
        for sentence in split_sentences(re.sub(r"^#{1,6} ", "", paragraph), conventions_for(lang)):
            if words >= 2 * _LONGEST_SECTION:
                found.append([[]])
                words = 0
            if any(map(str.isalnum, sentence)):
                found[-1][-1].append(sentence)
                words += sentence.count(" ") + 1
    return [kept for section in found if (kept := [paragraph for paragraph in section if paragraph])]

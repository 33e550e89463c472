"""Keep evaluation text out of a corpus."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..formats.documents import TABLES, cell_text, find_files, kind_of, read_documents, read_rows
from ..text.spelling import MASK
from .cleaning import Section, sections
from .deduplication import digest

_SHORTEST_TERM = 10


class Exclusions:
    """The sentences of some files and, for probes, sentences that would give their answers away."""

    def __init__(self, paths: Sequence[Path], lang: str) -> None:
        self.count = 0
        self.digests: set[int] = set()
        self.answers: dict[str, set[str]] = defaultdict(set)  # by the probe's longest word, which as a rule is its term
        for file in find_files(paths):
            if kind_of(file) not in TABLES:
                texts = [document.text for document in read_documents([file])]
            else:
                rows = read_rows(file, ["text"], ["answer"])
                texts = [self._fill(cell_text(row["text"]), cell_text(row.get("answer"))) for _, row in rows]
            self.digests |= {digest(s) for text in texts for unit in sections(text, lang) for p in unit for s in p}

    def _fill(self, text: str, answer: str) -> str:
        term = max(_words(text), key=len, default="")
        if answer and len(term) >= _SHORTEST_TERM:
            self.answers[term].add(answer.casefold())
        return text.replace(MASK, answer)

    def remove_from(self, unit: Section) -> Section:
        if not self.digests:
            return unit
        kept = [[sentence for sentence in paragraph if not self._covers(sentence)] for paragraph in unit]
        self.count += sum(map(len, unit)) - sum(map(len, kept))
        return [paragraph for paragraph in kept if paragraph]

    def covers(self, text: str, lang: str) -> bool:
        """Whether a sentence, as it stands in a document, would be removed."""
        return any(self._covers(sentence) for unit in sections(text, lang) for lines in unit for sentence in lines)

    def _covers(self, sentence: str) -> bool:
        words = _words(sentence)
        answers = (answer for term in self.answers.keys() & words for answer in self.answers[term])
        return digest(sentence) in self.digests or any(f" {answer} " in f" {' '.join(words)} " for answer in answers)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())

"""Ordinary case for what is written in capitals, or with none, so that a cased encoder can read it."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from .spelling import MASK

Capitals = Mapping[str, int]  # by the hash of a word, a bit for each of its letters that is a capital

_WORD = re.compile(r"\w+")
_LONGEST_ACRONYM, _LONGEST_WORD = 5, 30
_FEWEST_DOCUMENTS = 2


def in_ordinary_case(tokens: Sequence[str], capitals: Capitals) -> list[str]:
    """A sentence's tokens. Those that are in ordinary case stay as they are."""
    restored = list(tokens)
    for i in (odd := list(_without_case(tokens))):
        restored[i] = _WORD.sub(lambda word: _usual(word[0], capitals), tokens[i])
    if odd and not any(map(str.isalnum, "".join(tokens[: odd[0]]))):
        first, rest = restored[odd[0]][0], restored[odd[0]][1:]
        restored[odd[0]] = (first.title() if first.title().lower() == first else first) + rest  # not so for µ
    return restored


def learn_capitals(sentences: Iterable[tuple[object, Sequence[str]]]) -> dict[str, int]:
    """From sentences, each after its document: how words such as "Vicryl" and "PDS" are written as a rule."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    documents: dict[str, set[object]] = defaultdict(set)
    for document, tokens in sentences:
        odd = set(_without_case(tokens))
        words = [w for i, token in enumerate(tokens) for w in _WORD.findall(token) if i not in odd and not w.isdigit()]
        for place, word in enumerate(words):
            if len(word) <= _LONGEST_WORD and (place or not word.istitle()):
                spellings[word.lower()][word] += 1
                documents[word.lower()].add(document)
    usual = (
        counts.most_common(1)[0][0] for key, counts in spellings.items() if len(documents[key]) >= _FEWEST_DOCUMENTS
    )
    bits = {word: sum(letter.isupper() << n for n, letter in enumerate(word)) for word in usual}
    return dict(sorted((_hash(word), own) for word, own in bits.items() if own or _is_code(word)))


def _without_case(tokens: Sequence[str]) -> Iterator[int]:
    """All words of a sentence that is in lower case or mostly in capitals, and else its runs of capitals."""
    cased = [i for i, token in enumerate(tokens) if token.lower() != token.upper() and token != MASK]
    letters = "".join(tokens[i] for i in cased)
    if letters.islower() or sum(map(str.isupper, letters)) > 3 * sum(map(str.islower, letters)):
        yield from cased
        return
    for is_upper, group in groupby(cased, lambda i: tokens[i].isupper()):
        run = list(group)
        longest = max(len(word) for i in run for word in re.findall(r"[^\W\d_]*", tokens[i]))
        if is_upper and longest > _LONGEST_ACRONYM - 2 * (len(run) > 2):
            yield from run


def _usual(word: str, capitals: Capitals) -> str:
    if (bits := capitals.get(_hash(word))) is None:
        return word if _is_code(word) else word.lower()
    return "".join(letter.upper() if bits >> n & 1 else letter for n, letter in enumerate(word.lower()))


def _is_code(word: str) -> bool:
    """Such as "L4" or "CT", which stay as they are written unless they are known."""
    return word.isascii() and (not word.isalpha() or not re.search("(?i)[aeiouy]", word))


def _hash(word: str) -> str:
    return f"{zlib.crc32(word.lower().encode(errors='replace')):x}"

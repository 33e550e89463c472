"""From a model's vector for each word piece to the names in a sentence."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

import torch

from ...models.windows import Windower, batches_by_length
from .found import Found
from .words import WORD

_THRESHOLD = 0.25  # below a half, because a missed name costs more than a lost word
_IN_LOWER_CASE, _AMONG_CAPITALS = 0.4, 0.7  # for a word with no capital, by its sentence
_WORD = re.compile(rf"(?<!\w)(?<!\w')(?!(?<=')[st]\b){WORD}(?!\w)")
_SHOUTED = re.compile(r"\b[A-ZÀ-Þ]{2,40}+(?:,? [A-ZÀ-Þ]{2,40}+\b){1,20}|\b[A-ZÀ-Þ]{6,40}\b")  # and no lone acronym

Word = tuple[int, int]


def calm(sentence: str) -> str:
    """Models miss names in capitals. The offsets stay as they are."""
    return _SHOUTED.sub(lambda word: word[0].title(), sentence)


def read_words(
    sentences: Sequence[str], windower: Windower, encode: Callable[[list[list[int]]], Sequence[torch.Tensor]]
) -> Iterator[list[tuple[Word, torch.Tensor]]]:
    """Each sentence's words, with a row for each of their pieces. `encode` gives a matrix for each window."""
    split = windower.split(sentences)
    windows = [(n, stretch) for n, pieces in enumerate(split) for stretch in windower.windows(pieces)]
    rows = [windower.wrap(split[n].ids[stretch]) for n, stretch in windows]
    encoded: dict[int, torch.Tensor] = {}
    for batch in batches_by_length(list(map(len, rows)), 1024):
        with torch.no_grad():
            encoded.update(zip(batch, encode([rows[i] for i in batch]), strict=True))
    matrices: list[list[torch.Tensor]] = [[] for _ in sentences]
    for i, (number, stretch) in enumerate(windows):
        matrices[number].append(encoded[i][len(windower.prefix) :][: stretch.stop - stretch.start].cpu())
    for sentence, pieces, own in zip(sentences, split, matrices, strict=True):
        starts, ends = [start for start, _ in pieces.offsets], [end for _, end in pieces.offsets]
        matrix = torch.cat(own) if own else torch.empty(0)
        words = (word.span() for word in _WORD.finditer(sentence))
        found = ((word, matrix[bisect_right(ends, word[0]) : bisect_left(starts, word[1])]) for word in words)
        yield [(word, vectors) for word, vectors in found if len(vectors)]


def names_in(sentence: str, words: Sequence[tuple[Word, Sequence[float]]]) -> list[Found]:
    """Each word has a probability for each of `KINDS`. Neighbouring names make one span."""
    spans: list[Found] = []
    without_capital = _IN_LOWER_CASE if sentence.islower() else _AMONG_CAPITALS
    for (start, end), (person, place) in words:
        if person + place >= (_THRESHOLD if sentence[start].isupper() else without_capital):
            if spans and sentence[spans[-1].end : start] == " ":
                spans[-1] = spans[-1]._replace(end=end)
            else:
                spans.append(Found(start, end, "PERSON" if person >= place else "GPE"))
    return spans

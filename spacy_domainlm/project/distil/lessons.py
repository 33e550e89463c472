"""A lesson is a few sentences, with how likely the teacher finds every answer about them. The student learns those."""

import hashlib
import random
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy
import srsly
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import Optimizer

from ...errors import DomainLMError
from ...files import replacing
from ...formats.records import text_key
from ...pipeline.head import Batch
from ...pipeline.sentencizer import conventions_of
from ...text.sentences import sentence_bounds
from ..training import ENCODER
from .student import encoder_of, heads_of

SIZE = 32  # sentences
_TEMPERATURE = 2.0  # scores are divided by it, so that the teacher's second choices show
_PASSAGE = 40  # sentences
_MOST_CHARACTERS = 20_000_000
_LEAST, _MOST_HELD_OUT = 10, 500  # sentences
_LONGEST = 1000  # characters; a longer sentence is seldom one


def draw_sentences(nlp: Language, texts: Iterable[str]) -> tuple[list[list[str]], list[str]]:
    """The sentences of each lesson, and those of some whole passages that are held out. None comes twice."""

    def passages(text: str) -> Iterable[list[str]]:
        found = (
            text[start:end] for start, end in sentence_bounds(text, conventions_of(nlp)) if end - start <= _LONGEST
        )
        return minibatch((sentence for sentence in found if any(map(str.isalnum, sentence))), _PASSAGE)

    drawn = sorted((own for text in _sample(texts) for own in passages(text)), key=lambda own: text_key(" ".join(own)))
    sentences = list({text_key(sentence): sentence for passage in drawn for sentence in passage}.values())
    if len(sentences) < _LEAST:
        raise DomainLMError(f"The text has {len(sentences)} different sentences. Distilling needs thousands.")
    cut = min(len(sentences) // _LEAST, _MOST_HELD_OUT)
    return list(minibatch(random.Random(0).sample(sentences[cut:], len(sentences) - cut), SIZE)), sentences[:cut]


def _sample(texts: Iterable[str]) -> list[str]:
    """Those with the smallest hashes, so that the same are drawn in any order."""
    kept, size = dict[bytes, str](), 0

    def enough() -> dict[bytes, str]:
        keys = sorted(kept)
        sizes = list(accumulate(len(kept[key]) for key in keys))
        return {key: kept[key] for key in keys[: bisect_left(sizes, _MOST_CHARACTERS) + 1]}

    for text in texts:
        kept[hashlib.sha256(text.encode(errors="replace")).digest()] = text
        if (size := size + len(text)) > _MOST_CHARACTERS:
            kept, size = enough(), 0
    return list(enough().values())


def split_docs(nlp: Language, texts: Sequence[str]) -> list[Doc]:
    """As the encoder gets them."""
    return list(nlp.pipe(texts, disable=nlp.component_names[nlp.component_names.index(ENCODER) :]))


def write_lesson(teacher: Language, texts: Sequence[str], file: Path) -> None:
    batch, lesson = Batch(encoder_of(teacher).pipe(split_docs(teacher, texts))), {}
    for name, head in heads_of(teacher).items():
        inputs, chances = head.posed(batch, questions := head.questions(batch))
        answers = chances(*(scores / _TEMPERATURE for scores in head.model.predict(inputs)))
        lesson[name] = (questions, [answer.astype(numpy.float16) for answer in answers])
    with replacing(file) as new:
        new.write_bytes(zlib.compress(srsly.msgpack_dumps(lesson), 1))


def learn_lesson(student: Language, texts: Sequence[str], file: Path, optimizer: Optimizer) -> None:
    lesson: Any = srsly.msgpack_loads(zlib.decompress(file.read_bytes()))
    batch = Batch(split_docs(student, texts))
    encoder_of(student).update([Example(doc, doc) for doc in batch.docs], sgd=optimizer)
    for name, head in heads_of(student).items():
        questions, answers = lesson[name]
        inputs, chances = head.posed(batch, questions)
        head.learn(batch, inputs, partial(_loss, chances, answers), optimizer)


def learn_labels(student: Language, examples: Sequence[Example], optimizer: Optimizer) -> None:
    encoder_of(student).update(examples, sgd=optimizer)
    for head in heads_of(student).values():
        head.update(examples, sgd=optimizer)


def _loss(chances: Callable, answers: Sequence[NDArray], *outputs: NDArray) -> tuple[float, list[NDArray]]:
    ours = chances(*(scores / _TEMPERATURE for scores in outputs))
    gradients = [_TEMPERATURE * (own - theirs) for own, theirs in zip(ours, answers, strict=True)]
    return sum(float((gradient**2).sum()) for gradient in gradients), gradients

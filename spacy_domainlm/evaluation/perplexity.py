"""How well a masked language model predicts a text."""

import math
import random
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import TABLES, TEXTS, read_documents
from ..models.masked_scoring import MaskedScorer
from ..models.random_masks import IGNORED, guess, masked_losses, pack
from ..models.runtime import best_device
from ..text.sentences import split_paragraphs, split_sentences
from .measures import Evaluation, Measure, Outcome, describe_files, exp_ratio
from .significance import FEWEST_ITEMS

_MASK_RATE = 0.15


class TextEvaluation(Evaluation):
    """Per piece, or `per_word`, which compares models whose vocabularies differ."""

    kind = "text"
    title = "Predicting text"
    needs_masked_lm = True

    def __init__(
        self,
        file: Path,
        *,
        text_col: str = "text",
        encoding: str | None = None,
        sample: int = 50,
        seed: int = 0,
        per_word: bool = False,
    ) -> None:
        self.seed, self.per_word = seed, per_word
        found = [
            (number, sentences)
            for number, document in enumerate(read_documents([file], text_col, encoding))
            for paragraph in split_paragraphs(document.text)
            if (sentences := split_sentences(paragraph))
        ]
        if not found:
            raise DomainLMError(f"{file} is empty of text.")
        documents = len({number for number, _ in found})
        self.items = "documents" if documents >= FEWEST_ITEMS["bootstrap"] else "paragraphs"
        self.paragraphs = found if self.items == "documents" else list(enumerate(sentences for _, sentences in found))
        every = [(item, sentence) for item, sentences in self.paragraphs for sentence in sentences]
        self.sample = random.Random(seed).sample(every, sample) if 0 < sample < len(every) else every
        self.method = (
            "The vocabularies differ, so figures are per word: the same 15% of the words are masked whole for every "
            "model, and pseudo-perplexity masks the rest of a word along with each piece."
            if per_word
            else "15% of the pieces are masked as in training, the same for every model."
        ) + f" Pseudo-perplexity is over {len(self.sample):,} of the {len(every):,} sentences."
        self.data = {
            "files": describe_files([file], (*TEXTS, *TABLES)),
            "documents": documents,
            "words": sum(len(sentence.split()) for _, sentence in every),
            "pseudo_perplexity_sentences": len(self.sample),
        }

    def run(self, model: str) -> Outcome:
        scorer = MaskedScorer.load(model, best_device())
        losses = _by_item(*(self._word_losses(scorer) if self.per_word else self._piece_losses(scorer)))
        unit, items = "per word" if self.per_word else "per piece", self.items
        loss, right = losses[:, [0, 2]], losses[:, [1, 2]]
        pseudo = _by_item([item for item, _ in self.sample], list(self._pseudo_losses(scorer)))
        pieces = sum(len(p.ids) for _, sentences in self.paragraphs for p in scorer.windower.split(sentences))
        return Outcome(
            [
                Measure(f"Loss {unit}", loss, items, lower_is_better=True),
                Measure(f"exp(loss) {unit}", loss, items, statistic=exp_ratio, lower_is_better=True),
                Measure(f"Masked accuracy {unit}", right, items),
                Measure(f"Pseudo-perplexity {unit}", pseudo, items, statistic=exp_ratio, lower_is_better=True),
            ],
            {"masked": int(losses[:, 2].sum()), "pieces_per_word": pieces / self.data["words"]},
        )

    def _piece_losses(self, scorer: MaskedScorer) -> tuple[list[int], Any]:
        blocks = [(item, block) for item, sentences in self.paragraphs for block in pack(sentences, scorer.windower)]
        return [item for item, _ in blocks], masked_losses(scorer, (block for _, block in blocks), self.seed)

    def _word_losses(self, scorer: MaskedScorer) -> tuple[list[int], Any]:
        """A word is what lies between spaces. Its loss is its pieces' sum, and it is right if they all are."""
        windower, generator = scorer.windower, numpy.random.default_rng(self.seed)
        masked = []
        owners: list[int] = []  # the word of each masked piece
        items: list[int] = []  # the item of each masked word
        for item, sentences in self.paragraphs:
            text = " ".join(sentences)
            starts = [word.start() for word in re.finditer(r"\S+", text)]
            draws = generator.random(len(starts))
            picked = (draws < _MASK_RATE) | (draws == draws.min())
            (pieces,) = windower.split([text])
            words = numpy.array([bisect_right(starts, end) - 1 for _, end in pieces.offsets], dtype="i")
            for stretch in windower.windows(pieces):
                if (hidden := picked[words[stretch]]).any():
                    truths = numpy.where(hidden, pieces.ids[stretch], IGNORED).tolist()
                    inputs = numpy.where(hidden, scorer.mask_id, pieces.ids[stretch]).tolist()
                    masked.append((windower.wrap(inputs), [IGNORED] * len(windower.prefix) + truths))
                    owners += (len(items) + picked.cumsum()[words[stretch][hidden]] - 1).tolist()
            items += [item] * picked.sum()
        losses, right = numpy.concatenate(guess(scorer, masked)).T
        loss, wrong = (numpy.bincount(owners, weights, len(items)) for weights in (losses, 1 - right))
        return items, numpy.column_stack([loss, wrong == 0, numpy.ones(len(items))])

    def _pseudo_losses(self, scorer: MaskedScorer) -> Iterator[tuple[float, int]]:
        for _, sentence in tqdm(self.sample, "Pseudo-perplexity", delay=10, mininterval=2, leave=False):
            (scores,) = scorer.piece_scores(scorer.windower.split([sentence]), word_l2r=self.per_word)
            known = [score for score in scores if score is not None]
            yield -math.fsum(known), len(sentence.split()) if self.per_word else len(known)


def _by_item(items: list[int], rows: Any) -> NDArray:
    distinct, index = numpy.unique(items, return_inverse=True)
    sums = numpy.zeros((len(distinct), len(rows[0])))
    numpy.add.at(sums, index, rows)
    return sums


def perplexity(
    model: str | Path,
    file: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    sample: int = 50,
    seed: int = 0,
    per_word: bool = False,
) -> dict[str, Any]:
    """Loss and accuracy at masked pieces over the whole file, and pseudo-perplexity of `sample` sentences (0: all)."""
    evaluation = TextEvaluation(file, text_col=text_col, encoding=encoding, sample=sample, seed=seed, per_word=per_word)
    outcome = evaluation.run(str(model))
    loss, exp_loss, accuracy, pseudo = outcome.measures
    return {
        "loss": loss.value,
        "perplexity": exp_loss.value,
        "accuracy": accuracy.value,
        "masked_words" if per_word else "masked_pieces": outcome.details["masked"],
        "pseudo_perplexity": pseudo.value if pseudo.counts[:, 1].any() else None,
        "pseudo_perplexity_sentences": len(evaluation.sample),
        "pieces_per_word": outcome.details["pieces_per_word"],
    }

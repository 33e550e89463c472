"""How well a masked language model predicts a text."""

import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import read_documents
from ..models.masked import MaskedScorer
from ..models.masking import masked_losses, pack
from ..models.sentences import split_paragraphs, split_sentences


def perplexity(
    model: str | Path,
    file: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    sample: int = 50,
    seed: int = 0,
) -> dict[str, Any]:
    """Loss and accuracy at masked pieces over the whole file, and pseudo-perplexity of `sample` sentences (0: all)."""
    paragraphs = [
        sentences
        for document in read_documents([file], text_col, encoding)
        for paragraph in split_paragraphs(document.text)
        if (sentences := split_sentences(paragraph))
    ]
    if not paragraphs:
        raise DomainLMError(f"{file} is empty of text.")
    scorer = MaskedScorer.load(model)
    blocks = [block for sentences in paragraphs for block in pack(sentences, scorer.windower)]
    loss, right, masked = masked_losses(scorer, blocks, seed).sum(0).tolist()
    chosen = _sample([sentence for sentences in paragraphs for sentence in sentences], sample, seed)
    scores = [
        score
        for pieces in tqdm(scorer.windower.split(chosen), "Pseudo-perplexity", delay=2, mininterval=2)
        for score in scorer.piece_scores([pieces])[0]
        if score is not None
    ]
    return {
        "loss": loss / masked,
        "perplexity": math.exp(loss / masked),
        "accuracy": right / masked,
        "masked_pieces": int(masked),
        "pseudo_perplexity": math.exp(-math.fsum(scores) / len(scores)) if scores else None,
        "pseudo_perplexity_sentences": len(chosen),
    }


def _sample(sentences: Sequence[str], size: int, seed: int) -> Sequence[str]:
    return random.Random(seed).sample(sentences, size) if 0 < size < len(sentences) else sentences

"""For models with their own vocabularies: pieces per word, the loss, and the loss of guessing by frequency alone.

python benchmarks/vocabulary.py CORPUS_DIR TEXT MODEL...
"""

from pathlib import Path

import numpy
import typer

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.models.random_masks import masked_losses, pack
from spacy_domainlm.models.windows import Windower
from spacy_domainlm.pretraining.blocks import read_sentences
from spacy_domainlm.text.sentences import split_sentences


def main(corpus_dir: Path, text: Path, models: list[str], max_length: int = 128, every: int = 1) -> None:
    """The loss is over every `every`th block. Frequencies are those of the training text, each plus one."""
    documents = [split_sentences(document.text) for document in read_documents([text])]
    words = sum(len(sentence.split()) for sentences in documents for sentence in sentences)
    for name in models:
        scorer = MaskedScorer.load(name)
        windower = Windower(scorer.tokenizer, scorer.model.base_model, max_length)
        train = [i for s in read_sentences(corpus_dir / "train.jsonl") for b in pack(s, windower) for i in b.ids]
        counts = numpy.bincount(train, minlength=len(scorer.tokenizer)) + 1
        blocks = [block for sentences in documents for block in pack(sentences, windower)]
        pieces = [piece for block in blocks for piece in block.ids]
        unigram = -numpy.log(counts[pieces] / counts.sum()).mean()
        loss, _, masked = masked_losses(scorer, blocks[::every]).sum(0)
        print(
            f"{name}: {len(pieces) / words:.3f} pieces a word, unigram loss {unigram:.3f}, "
            f"loss {loss / masked:.3f} over {masked:.0f} masked pieces"
        )


if __name__ == "__main__":
    typer.run(main)

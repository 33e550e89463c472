"""Compare language models' exp(loss) on the narrative paragraphs of operative reports, under the same masks.

python benchmarks/adaptation.py REPORTS.jsonl FacebookAI/roberta-base training/surgical-lm
"""

import math
import re
from pathlib import Path

import typer

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.models.random_masks import masked_losses, pack
from spacy_domainlm.models.windows import Windower
from spacy_domainlm.text.sentences import split_paragraphs, split_sentences

HEADING = re.compile(r"^[^a-z:]{3,}:\s*")
NARRATIVE_WORDS = 40


def main(reports: Path, models: list[str], max_length: int = 128, every: int = 1) -> None:
    """Read every `every`th paragraph, in blocks of whole sentences. Ratios are to the first model."""
    paragraphs = (HEADING.sub("", p) for report in read_documents([reports]) for p in split_paragraphs(report.text))
    narrative = [split_sentences(p) for p in paragraphs if len(p.split()) >= NARRATIVE_WORDS][::every]
    results = []
    for name in models:
        scorer = MaskedScorer.load(name)
        windower = Windower(scorer.tokenizer, scorer.model.base_model, max_length)
        loss, _, masked = masked_losses(scorer, (b for sentences in narrative for b in pack(sentences, windower))).sum(
            0
        )
        results.append(math.exp(loss / masked))
        print(f"{name}: {results[-1]:.3f}, ratio {results[-1] / results[0]:.3f}, over {masked:.0f} masked pieces")


if __name__ == "__main__":
    typer.run(main)

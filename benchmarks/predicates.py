"""The mean reciprocal rank of labelled predicates, each masked alone. Only words of one piece count.

python benchmarks/predicates.py SENTENCES.jsonl FacebookAI/roberta-base training/surgical-lm
"""

from pathlib import Path
from statistics import fmean

import typer

from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.text.spelling import MASK


def main(sentences: Path, models: list[str]) -> None:
    records = [record for document in read_labelled([sentences]) for record in document.sentences]
    verbs = [(r["text"], frame["start"], frame["end"]) for r in records for frame in r["frames"]]
    for name in models:
        scorer, ranks = MaskedScorer.load(name), []
        for text, start, end in verbs:
            (pieces,) = scorer.windower.split([text])
            if (start, end) in pieces.offsets:
                ranks.append(scorer.word_rank(text[:start] + MASK + text[end:], text[start:end]))
        print(f"{name}: MRR {fmean(1 / rank for rank in ranks):.3f} over {len(ranks)} predicates")


if __name__ == "__main__":
    typer.run(main)

"""What spaCy's own default CPU config reaches on the entities, with the split that a project of ours would use.

python benchmarks/spacy_default.py LANG LABELS TEST SCRATCH [DEV]
"""

import sys
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import filter_spans

from spacy_domainlm.evaluation.pipeline import evaluate_pipeline
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.project.convert import split


def main(lang: str, labels: str, test: str, scratch: str, dev: str = "") -> None:
    nlp, folder = spacy.blank(lang), Path(scratch)
    folder.mkdir(parents=True, exist_ok=True)
    for side, documents in split(nlp, read_labelled([Path(labels)], dev=Path(dev) if dev else None), 0.1).items():
        docs = DocBin()
        for record in (record for document in documents for record in document.sentences):
            doc = nlp(record["text"])
            spans = (
                doc.char_span(e["start"], e["end"], e["label"], alignment_mode="expand") for e in record["entities"]
            )
            doc.ents = filter_spans(span for span in spans if span and span.text == span.text.strip())
            docs.add(doc)
        docs.to_disk(folder / f"{side}.spacy")
    init_config(lang=lang, pipeline=["ner"], optimize="efficiency").to_disk(folder / "config.cfg")
    paths = {f"paths.{side}": str(folder / f"{side}.spacy") for side in ("train", "dev")}
    train(folder / "config.cfg", folder, overrides=paths)
    results = evaluate_pipeline(folder / "model-best", Path(test))
    print(results["scores"], results["intervals"])


if __name__ == "__main__":
    main(*sys.argv[1:])

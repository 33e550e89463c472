"""Assertions on given entities beside medspaCy's ConText, and the time that the component adds.

python benchmarks/assertion.py english PIPELINE peers/bin/python findings-dev.jsonl complications-dev.jsonl
python benchmarks/assertion.py dutch PIPELINE assets/evaluation/dutch/whose-and-when.tsv
python benchmarks/assertion.py share PIPELINE reports-dev.jsonl
"""

import time
from collections import Counter
from pathlib import Path

import spacy
import typer
from peers import ask
from spacy.language import Language
from spacy.tokens import Doc

from spacy_domainlm.formats.jsonl import read_objects
from spacy_domainlm.pipeline import Assertion
from spacy_domainlm.pipeline.labels import read_labelled

app = typer.Typer()


def with_entity(nlp: Language, record: dict) -> Doc:
    doc, entity = nlp.make_doc(record["text"]), record["entities"][0]
    doc.ents = [doc.char_span(entity["start"], entity["end"], entity["label"], alignment_mode="expand")]
    return doc


@app.command()
def english(pipeline: str, peers: Path, files: list[Path]) -> None:
    nlp = spacy.load(pipeline)
    for file in files:
        records = [{**row, "entities": [entity]} for _, row in read_objects(file) for entity in row["entities"]]
        docs = nlp.pipe((with_entity(nlp, record) for record in records), disable=["ner", "srl", "steps"])
        ours = [str(doc.ents[0]._.assertion).split() for doc in docs]
        for name, found in (("ours", ours), ("medspaCy", ask(peers, "medspaCy", records))):
            for answer in ("absent", "past", "hypothetical"):
                gold = {n for n, record in enumerate(records) if answer in record["entities"][0]["assertion"].values()}
                given = {n for n, answers in enumerate(found) if answer in answers}
                if gold:
                    print(f"{file.name}, {name}, {answer}: F1 {2 * len(gold & given) / (len(gold) + len(given)):.3f}")


@app.command()
def dutch(pipeline: str, table: Path) -> None:
    """How many sentences of each kind give a level, and how many are evidence at all."""
    records = [record for document in read_labelled([table]) for record in document.sentences]
    kinds = [str(Assertion(**record["assertion"])) for record in records]
    pairs = list(zip(kinds, spacy.load(pipeline).pipe(record["text"] for record in records), strict=True))
    levels = Counter(kind for kind, doc in pairs if doc._.icf_levels)
    evidence = Counter(kind for kind, doc in pairs if doc._.icf_evidence)
    for kind, count in Counter(kinds).items():
        print(f"{kind}: of {count}, {evidence[kind]} are evidence and {levels[kind]} give a level")


@app.command()
def share(pipeline: str, reports: Path, count: int = 12) -> None:
    """Each component is timed on the same docs."""
    nlp, seconds = spacy.load(pipeline), {}
    docs = [nlp.make_doc(row["text"]) for _, row in read_objects(reports)][:count]
    nlp("Warm up.")
    for name, pipe in nlp.pipeline:
        start = time.perf_counter()
        docs = list(pipe.pipe(docs) if hasattr(pipe, "pipe") else map(pipe, docs))
        seconds[name] = time.perf_counter() - start
    print(f"assertion adds {seconds['assertion'] / (sum(seconds.values()) - seconds['assertion']):.1%}")


if __name__ == "__main__":
    app()

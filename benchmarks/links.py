"""How often the linker is right, and what a large terminology costs.

python benchmarks/links.py accuracy medic.tsv.gz NCBItestset_corpus.txt [--examples NCBItrainset_corpus.txt]
python benchmarks/links.py spanish medprocner_tsv_train_subtask2.tsv
python benchmarks/links.py table large.tsv medic.tsv.gz assets/terms/surgical.tsv
domainlm add-terms PIPELINE large.tsv large-pipeline
python benchmarks/links.py cost large-pipeline REPORTS.jsonl

Mentions are given, and a link is right if it shares an id with the mention's. Times are CPU times.
"""

import csv
import random
import re
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import psutil
import spacy
import typer
from memory import peak_megabytes, reset_peak
from spacy.util import filter_spans

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.formats.tables import write_table
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pipeline.linker import Concept
from spacy_domainlm.pipeline.linker.terms import Entry, read_examples, read_terms

app = typer.Typer()


def ids(value: str) -> set[str]:
    return {part.strip().split(":")[-1] for part in re.split("[|+]", value)}


def report(found: Sequence[tuple[str, Sequence[Concept]]]) -> None:
    for threshold in (0.5, 0.6, 0.7, 0.8, 0.9):
        links = [bool(ids(key) & ids(own[0].id)) for key, own in found if own and own[0].score >= threshold]
        linked, right = len(links) / len(found), sum(links)
        print(
            f"Threshold {threshold}: {right / len(found):.3f} of {len(found)} mentions are right,"
            f" {linked:.3f} get a link, and {right / len(links):.3f} of the links are right"
        )


@app.command()
def accuracy(terms: Path, labels: Path, examples: Path | None = None, lang: str = "en") -> None:
    nlp = spacy.blank(lang)
    linker = nlp.add_pipe("domainlm_linker", config={"threshold": 0.0})
    linker.add_terms(read_terms(terms), read_examples(examples) if examples else ())
    found = []
    for record in (record for document in read_labelled([labels]) for record in document.sentences):
        doc, entities = nlp.make_doc(record["text"]), [e for e in record["entities"] if e.get("kb_id")]
        spans = [doc.char_span(e["start"], e["end"], e["label"], alignment_mode="expand") for e in entities]
        doc.ents = filter_spans(spans)
        linked = {token.i: entity._.concepts for entity in linker(doc).ents for token in entity}
        found += [(entity["kb_id"], linked.get(span.start, [])) for entity, span in zip(entities, spans, strict=True)]
    report(found)


@app.command()
def spanish(links: Path) -> None:
    """MedProcNER's mentions in every fifth report, against those of the others: many of their codes are missing."""
    with links.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE) if row["code"].isdigit()]
    tested, terms = set(sorted({row["filename"] for row in rows})[::5]), {}
    for row in (row for row in rows if row["filename"] not in tested):
        terms.setdefault(row["code"], Entry()).names.append(row["text"])
    linker = spacy.blank("es").add_pipe("domainlm_linker", config={"threshold": 0.0})
    linker.add_terms(terms)
    found = [(row["code"], linker.find(row["text"])) for row in rows if row["filename"] in tested]
    print("Mentions whose code is in the terminology")
    report([pair for pair in found if pair[0] in terms])
    others = [own for key, own in found if key not in terms]
    for threshold in (0.6, 0.8):
        share = sum(bool(own) and own[0].score >= threshold for own in others) / len(others)
        print(f"Threshold {threshold}: {share:.3f} of the {len(others)} other mentions get a link")


@app.command()
def table(output: Path, terms: list[Path], names: int = 500_000) -> None:
    """The real concepts, and then kinds of them that have a word or two more. A third of those words are invented."""
    draw, sources = random.Random(0), [read_terms(path) for path in terms]
    rows = [[key, name] for source in sources for key, entry in source.items() for name in entry.names]
    words = [word for _, name in rows for word in name.lower().split() if word.isalpha() and len(word) > 4]
    concepts = [list(source.values()) for source in sources]
    while len(rows) < names:
        more = [draw.choice(words) for _ in range(draw.randint(1, 2))]
        more = [word[:4] + draw.choice(words)[2:] if draw.random() < 1 / 3 else word for word in more]
        key = f"invented:{len(rows)}"
        rows += [[key, " ".join([*more, name])] for name in draw.choice(draw.choice(concepts)).names[:3]]
    write_table(output, ["id", "name"], rows[:names])


@app.command()
def cost(pipeline: Path, reports: Path, count: int = 10) -> None:
    """The linker starts with empty caches. Its time to load includes importing scikit-learn."""
    nlp = spacy.load(pipeline, exclude=["linker", "steps"])
    nlp("Stable.")
    start = time.process_time()
    docs = [nlp(document.text) for document in islice(read_documents([reports]), count)]
    annotating, before = time.process_time() - start, psutil.Process().memory_info().rss / 2**20
    reset_peak()
    start = time.process_time()
    linker = nlp.add_pipe("domainlm_linker").from_disk(pipeline / "linker")
    print(f"Loading {len(linker.index.concept_of):,} distinct names: {time.process_time() - start:.1f} s")
    start = time.process_time()
    entities = sum(len(linker(doc).ents) for doc in docs)
    linking = time.process_time() - start
    print(f"Linking {entities} entities: {linking:.1f} s, beside {annotating:.1f} s ({linking / annotating:.0%} more)")
    print(f"Peak memory: {peak_megabytes() - before:.0f} MB, beside {before:.0f} MB")


if __name__ == "__main__":
    app()

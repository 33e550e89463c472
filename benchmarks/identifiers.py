"""Measure pseudonymising: the share of identifiers of which no letter or digit is left, and of other words that go.

python benchmarks/identifiers.py score en identifiers-dev.jsonl [--finder NAME] [--peers peers/bin/python]
python benchmarks/identifiers.py e-mails UD_English-EWT.tar.gz
python benchmarks/identifiers.py replacements en reports-dev.jsonl

The labels in benchmarks/data are model-labelled, and for evaluation only. One file's sentences are model-written.
The other has only offsets, into e-mails of the English Web Treebank (Universal Dependencies, CC BY-SA 4.0).
"""

import re
import tarfile
from collections import Counter
from pathlib import Path

import typer
from peers import ask

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.formats.jsonl import read_objects
from spacy_domainlm.pipeline.identifiers import identifiers_of
from spacy_domainlm.pipeline.identifiers.lists import blank_with_identifiers

app = typer.Typer()


def find(texts: list[str], lang: str, finder: str, peers: Path | None) -> list:
    """With `peers`, by Presidio or, in Dutch, by DEDUCE."""
    if peers:
        return ask(peers, "DEDUCE" if lang == "nl" else "Presidio", texts)
    nlp, _ = blank_with_identifiers(lang, finder)
    return list(map(identifiers_of, nlp.pipe(texts)))


def show(records: list[dict], found: list) -> None:
    """A span with the label KEEP is right if all of it is left."""
    right, total = Counter(), Counter()
    for record, spans in zip(records, found, strict=True):
        text, gold = record["text"], record.get("entities") or record.get("spans", [])
        gone, labelled = {i for start, end, _ in spans for i in range(start, end)}, set()
        for span in gold:
            letters = {i for i in range(span["start"], span["end"]) if text[i].isalnum()}
            right[span["label"]] += letters.isdisjoint(gone) if span["label"] == "KEEP" else letters <= gone
            total[span["label"]] += 1
            labelled |= letters
        others = [word.start() for word in re.finditer(r"\w+", text) if word.start() not in labelled]
        right["other words removed"] += len(gone.intersection(others))
        total["other words removed"] += len(others)
    for label in sorted(total):
        print(f"{label}: {right[label] / total[label]:.3f} ({right[label]} of {total[label]})")


@app.command()
def score(lang: str, file: Path, finder: str = "auto", peers: Path | None = None) -> None:
    records = [record for _, record in read_objects(file)]
    show(records, find([record["text"] for record in records], lang, finder, peers))


@app.command()
def e_mails(archive: Path, finder: str = "auto", peers: Path | None = None) -> None:
    """Each sentence is read alone, so no name is helped by another mention."""
    with tarfile.open(archive) as tar:
        files = [tar.extractfile(m).read().decode() for m in tar if m.name.endswith(".conllu") and "email" in m.name]
    texts = dict(re.findall(r"^# sent_id = (.*)\n(?:#.*\n)*?# text = (.*)", "".join(files), re.MULTILINE))
    labels = read_objects(Path(__file__).parent / "data/identifiers-ewt.jsonl")
    records = [{**record, "text": texts[record["sent_id"]]} for _, record in labels]
    show(records, find([record["text"] for record in records], "en", finder, peers))


@app.command()
def replacements(lang: str, file: Path, finder: str = "auto", peers: Path | None = None) -> None:
    """List what is replaced in unlabelled text, for a reader to judge."""
    texts = [document.text for document in read_documents([file])]
    pairs = zip(texts, find(texts, lang, finder, peers), strict=True)
    replaced = Counter(f"{text[start:end]} ({label})" for text, spans in pairs for start, end, label in spans)
    print(f"{replaced.total()} replaced in {sum(len(text.split()) for text in texts)} words:", replaced.most_common())


if __name__ == "__main__":
    app()

"""Measure pseudonymising: the share of identifiers of which nothing is left, and of medical terms that stay.

python benchmarks/pseudonyms.py dslim/bert-base-NER --ewt UD_English-EWT.tar.gz --reports reports-dev.jsonl

The labels in benchmarks/data are model-labelled, and for evaluation only. One file's sentences are model-written.
The other has only offsets, into e-mails of the English Web Treebank (Universal Dependencies, CC BY-SA 4.0).
"""

import re
import tarfile
from collections import Counter
from pathlib import Path

import typer

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.formats.jsonl import read_objects
from spacy_domainlm.pretraining.pseudonyms import Pseudonymiser
from spacy_domainlm.text.sentences import split_sentences

DATA = Path(__file__).parent / "data"


def ewt_texts(archive: Path) -> dict[str, str]:
    with tarfile.open(archive) as tar:
        files = [tar.extractfile(m).read().decode() for m in tar if m.name.endswith(".conllu") and "email" in m.name]
    return dict(re.findall(r"^# sent_id = (.*)\n(?:#.*\n)*?# text = (.*)", "".join(files), re.MULTILINE))


def score(title: str, records: list[dict], pseudonymiser: Pseudonymiser) -> None:
    """Each sentence is read alone, so no name is helped by another mention."""
    right, total = Counter(), Counter()
    for record in records:
        (found,) = pseudonymiser.find([record["text"]])
        gone = {i for start, end, _ in found for i in range(start, end)}
        for span in record["spans"]:
            letters = {i for i in range(span["start"], span["end"]) if record["text"][i].isalnum()}
            right[span["label"]] += letters.isdisjoint(gone) if span["label"] == "KEEP" else letters <= gone
            total[span["label"]] += 1
    print(title, ", ".join(f"{label} {right[label]}/{total[label]}" for label in sorted(total)))


def main(finder: str, ewt: Path | None = None, reports: Path | None = None, every: int = 1) -> None:
    """With --reports, lists what is replaced in every `every`th report, for a person to read."""
    pseudonymiser = Pseudonymiser(finder)
    score("Model-written:", [record for _, record in read_objects(DATA / "identifiers-written.jsonl")], pseudonymiser)
    if ewt:
        texts = ewt_texts(ewt)
        records = [{**r, "text": texts[r["sent_id"]]} for _, r in read_objects(DATA / "identifiers-ewt.jsonl")]
        score("Real e-mails:", records, pseudonymiser)
    if reports:
        replaced, words = Counter(), 0
        for document in list(read_documents([reports]))[::every]:
            sentences = split_sentences(document.text)
            words += len(document.text.split())
            for sentence, spans in zip(sentences, pseudonymiser.find(sentences), strict=True):
                replaced.update(f"{sentence[start:end]} ({label})" for start, end, label in spans)
        print(f"Reports: {replaced.total()} replaced in {words} words:", dict(replaced.most_common()))


if __name__ == "__main__":
    typer.run(main)

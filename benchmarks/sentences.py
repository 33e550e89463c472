"""Sentence starts in real reports, as they are and hard-wrapped, beside PyRuSH and pySBD.

python benchmarks/sentences.py reports-dev.jsonl peers/bin/python

The right starts are in data/sentence-starts.jsonl. They are those on which all three splitters agree, and
model-labelled ones where they do not. A start after a colon is a matter of taste, and is not scored.
"""

import re
from pathlib import Path

import typer
from peers import ask
from spacy.scorer import PRFScore

from spacy_domainlm.formats.jsonl import read_objects
from spacy_domainlm.text.sentences import sentence_bounds


def scored(text: str, starts: list[int]) -> set[int]:
    visible = (len(text) - len(text[start:].lstrip()) for start in starts)
    return {at for at in visible if 0 < at < len(text) and not text[:at].rstrip().endswith(":")}


def wrapped(text: str) -> str:
    """At 72 columns. Each line break takes the place of a space, so the offsets hold."""
    return re.sub(r"(?=[^\n]{73})([^\n]{1,72}) ", "\\1\n", text)


def starts_by_splitter(texts: list[str], peers: Path) -> dict[str, list[set[int]]]:
    found = {"ours": [[start for start, _ in sentence_bounds(text)] for text in texts]}
    found |= {peer: ask(peers, peer, texts) for peer in ("PyRuSH", "pySBD")}
    return {name: list(map(scored, texts, starts)) for name, starts in found.items()}


def main(reports: Path, peers: Path) -> None:
    gold = [row["starts"] for _, row in read_objects(Path(__file__).with_name("data") / "sentence-starts.jsonl")]
    texts = [row["text"] for _, row in read_objects(reports)][: len(gold)]
    for style, own in (("as written", texts), ("wrapped", list(map(wrapped, texts)))):
        for name, found in starts_by_splitter(own, peers).items():
            counts = PRFScore()
            for given, wanted in zip(found, gold, strict=True):
                counts.score_set(given, set(wanted))
            print(f"{style}, {name}: F1 {counts.fscore:.3f}, {counts.fp} false starts, {counts.fn} missed")


if __name__ == "__main__":
    typer.run(main)

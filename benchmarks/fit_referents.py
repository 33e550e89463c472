"""Fit the weights with which `steps` chooses a pronoun's referent, and write them into the library.

python benchmarks/fit_referents.py PIPELINE assets/referents
"""

from collections.abc import Iterator
from pathlib import Path

import numpy
import spacy
import typer
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.preprocessing import MultiLabelBinarizer
from spacy.tokens import Doc

from spacy_domainlm.domains.surgical.rules.referents import WEIGHTS, candidates
from spacy_domainlm.formats.jsonl import read_objects

PENALTY = 0.3  # on the squared weights
Choice = tuple[list[list[str]], list[bool]]  # each candidate's signs, and whether it is right


def choices_in(doc: Doc, passage: dict) -> Iterator[Choice]:
    """Where no phrase is the right one, the right choice is to give none."""
    verbs = [token.i for token in doc if token.text == passage["action"]][passage["occurrence"] - 1 :][:1]
    sentences = [(sentence, sentence._.frames) for sentence in doc.sents]
    for number, (_, frames) in enumerate(sentences):
        for frame in (frame for frame in frames if frame.predicate.start in verbs):
            if found := candidates(frame, sentences[max(0, number - 3) : number + 1], "INSTRUMENT"):
                word = (passage["referent"] or "").lower()
                right = [word in (token.lower_ for token in phrase.span) for phrase, _ in found[1:]]
                yield [signs for _, signs in found], [not any(right), *right]


def fit(choices: list[Choice]) -> dict[str, float]:
    table = MultiLabelBinarizer().fit(signs for own, _ in choices for signs in own)
    cases = [(table.transform(own), numpy.array(right)) for own, right in choices]

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        total, gradient = PENALTY * weights @ weights, 2 * PENALTY * weights
        for signs, right in cases:
            shares = softmax(signs @ weights)
            total -= numpy.log(shares[right].sum())
            gradient += (shares - shares * right / shares[right].sum()) @ signs
        return total, gradient

    return dict(zip(table.classes_, minimize(loss, numpy.zeros(len(table.classes_)), jac=True).x, strict=True))


def write(weights: dict[str, float]) -> None:
    lines = (f'"{sign}" = {weight:.2f}\n' for sign, weight in weights.items() if abs(weight) >= 0.05)
    WEIGHTS.write_text("# How much each sign speaks for a phrase as a pronoun's referent.\n" + "".join(lines))


def main(pipeline: str, folder: Path) -> None:
    passages = [passage for path in sorted(folder.glob("*.jsonl")) for _, passage in read_objects(path)]
    docs = spacy.load(pipeline).pipe(passage["text"] for passage in passages)
    write(fit([choice for pair in zip(docs, passages, strict=True) for choice in choices_in(*pair)]))


if __name__ == "__main__":
    typer.run(main)

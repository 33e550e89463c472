"""Fit the weights with which `steps` chooses a referent, and write them into the library.

python benchmarks/fit_referents.py PIPELINE assets/referents

A passage is a line in which each verb whose target is a pronoun is marked with a word of its referent, as in "it was
{clipped|duct}", or with a dash if it has none.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy
import spacy
import typer
from scipy.optimize import minimize
from sklearn.feature_extraction import DictVectorizer
from spacy.tokens import Doc

from spacy_domainlm.domains.surgical.rules.referents import WEIGHTS, Weights, candidates

PENALTY = 1.0  # on the squared weights
MARK = re.compile(r"\{([^|}]+)\|([^}]+)\}")
Choice = list[tuple[dict[str, float], bool]]  # each candidate's signs, and whether it is right


def choices_in(doc: Doc, passage: str, weights: Weights) -> Iterator[Choice]:
    """Where no phrase is the right one, the right choice is to give none."""
    marked = {len(MARK.sub(r"\1", passage[: mark.start()])): mark[2].lower() for mark in MARK.finditer(passage)}
    sentences = [(sentence, sentence._.frames) for sentence in doc.sents]
    for number, (_, frames) in enumerate(sentences):
        for frame in frames:
            word = marked.pop(frame.predicate.start_char, None)
            if word and (found := candidates(frame, sentences[max(0, number - 3) : number + 1], "INSTRUMENT", weights)):
                right = [word in (token.lower_ for token in (*phrase.span, phrase.head)) for phrase, _ in found[1:]]
                yield list(zip((signs for _, signs in found), [not any(right), *right], strict=True))


def fit(choices: Iterable[Choice]) -> dict[str, float]:
    rows = [(number, signs, right) for number, choice in enumerate(choices) for signs, right in choice]
    numbers, signs, right = map(numpy.array, zip(*rows, strict=True))
    table = DictVectorizer()
    values = table.fit_transform(signs)

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        odds = numpy.exp(values @ weights)
        whole, own = numpy.bincount(numbers, odds), numpy.bincount(numbers, odds * right)
        slopes = odds / whole[numbers] - odds * right / own[numbers]
        return numpy.log(whole / own).sum() + PENALTY * weights @ weights, slopes @ values + 2 * PENALTY * weights

    found = minimize(loss, numpy.zeros(values.shape[1]), jac=True, method="L-BFGS-B").x
    return {sign: round(weight, 2) for sign, weight in zip(table.feature_names_, found, strict=True)}


def fit_in_rounds(docs: list[Doc], passages: list[str]) -> dict[str, float]:
    """Each round reads a passage's earlier pronouns with the weights of the round before."""
    weights: dict[str, float] = {}
    for _ in range(3):
        weights = fit(choice for pair in zip(docs, passages, strict=True) for choice in choices_in(*pair, weights))
    return weights


def write_weights(weights: Weights) -> None:
    lines = (f'"{sign}" = {weight:.2f}\n' for sign, weight in weights.items() if abs(weight) >= 0.05)
    WEIGHTS.write_text("# How much each sign speaks for a phrase as a pronoun's referent.\n" + "".join(lines))


def main(pipeline: str, folder: Path) -> None:
    passages = [line for path in sorted(folder.glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
    docs = list(spacy.load(pipeline).pipe(MARK.sub(r"\1", passage) for passage in passages))
    write_weights(fit_in_rounds(docs, passages))


if __name__ == "__main__":
    typer.run(main)

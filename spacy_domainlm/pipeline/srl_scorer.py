"""Scores for frames."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from spacy import registry
from spacy.scorer import PRFScore
from spacy.tokens import Span
from spacy.training import Example

from .frames import KEY, Frame, by_predicate, get_frames
from .head import gold_offsets


def score_frames(examples: Iterable[Example], **_: Any) -> dict[str, float | None]:
    """Predicates, senses of the predicates found, and exact argument spans, of all predicates on either side."""
    predicates, senses, arguments = PRFScore(), PRFScore(), PRFScore()
    labelled = [example for example in examples if KEY in example.reference.spans]
    for example in labelled:
        gold = {gold_offsets(example, f.predicate)[0]: f for f in by_predicate(get_frames(example.reference))}
        found = {f.predicate.start_char: f for f in by_predicate(get_frames(example.predicted))}
        predicates.score_set(set(found), set(gold))
        senses.score_set(*({(at, side[at].roleset) for at in found.keys() & gold} for side in (found, gold)))
        arguments.score_set(
            {
                (at, *a)
                for at, f in found.items()
                for a in whole_arguments(f, lambda span: (span.start_char, span.end_char))
            },
            {(at, *a) for at, f in gold.items() for a in whole_arguments(f, partial(gold_offsets, example))},
        )
    scores = {"srl_sense_acc": senses.precision}
    for name, counts in (("predicate", predicates), ("argument", arguments)):
        scores |= {f"srl_{name}_{measure}": value for measure, value in counts.to_dict().items()}
    return {name: value if labelled else None for name, value in scores.items()}


def whole_arguments(frame: Frame, offsets: Callable[[Span], tuple[int, int]]) -> Iterator[tuple[Any, ...]]:
    return with_continuations((span.label_, offsets(span)) for span in frame.arguments)


def with_continuations(parts: Iterable[tuple[str, tuple[int, int]]]) -> Iterator[tuple[Any, ...]]:
    """As in CoNLL-2005, a continuation (C-ARG1) is one argument with the ARG1 before it, and all parts must match."""
    arguments: list[list[Any]] = []
    for label, offsets in sorted(parts, key=lambda part: part[1]):
        role = label.removeprefix("C-") if label.startswith("C-ARG") else label
        begun = [argument for argument in arguments if argument[0] == role] if role != label else []
        if begun:
            begun[-1].append(offsets)
        else:
            arguments.append([role, offsets])
    return map(tuple, arguments)


@registry.scorers("domainlm.srl_scorer.v1")
def make_srl_scorer() -> Callable:
    return score_frames

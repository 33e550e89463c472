"""The component that judges entities, or the evidence of levels: present or not, when, and whose."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.special import softmax
from spacy import registry
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..errors import DomainLMError
from ..formats.records import ANSWERS
from ..models import bio
from ..models.windows import token_bounds
from .assertions import COUNT_ALL, KEY, Assertion, assertion_of, set_assertions
from .callbacks import CONTEXT
from .head import Batch, Head, gold_offsets, listener_config
from .sentencizer import LISTS, SECTIONS, kinds_by_token, mark_sections

_COLUMNS = [slice(*ends) for ends in pairwise(accumulate(map(len, ANSWERS.values()), initial=0))]
MARKED = {answer: aspect for aspect, answers in ANSWERS.items() for answer in answers[1:]}  # all but the usual ones

_MARKED_WEIGHT = 2.0  # they are rare
_TOKEN_WEIGHT = 0.3  # for a student: few of the tokens will ever be judged

log = logging.getLogger(__name__)


def answer_scores(pairs: Iterable[tuple[Set[str], Set[str]]]) -> dict[str, dict[str, float]]:
    """From each span's wanted and given answers: precision, recall and F1 of those that are not the usual ones."""
    counts = {answer: PRFScore() for answer in MARKED}
    for wanted, given in pairs:
        for answer in (wanted | given) & counts.keys():
            counts[answer].score_set({answer} & given, {answer} & wanted)
    return {answer: own.to_dict() for answer, own in counts.items() if own.tp + own.fn}


def score_assertions(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """On the spans that both sides have: each answer's scores, and their mean F1."""
    scores = answer_scores(pair for example in examples for pair in _answers_of(example))
    mean = sum(own["f"] for own in scores.values()) / len(scores) if scores else None
    return {"assertion_f": mean, "assertion_per_answer": scores}


def _answers_of(example: Example) -> Iterator[tuple[set[str], set[str]]]:
    found = {(span.start_char, span.end_char): span.label_ for span in example.predicted.spans.get(KEY, ())}
    for span in example.reference.spans.get(KEY, ()):
        if given := found.get(gold_offsets(example, span)):
            yield set(span.label_.split()), set(given.split())


@registry.scorers("domainlm.assertion_scorer.v1")
def make_assertion_scorer() -> Callable:
    return score_assertions


class AssertionClassifier(Head):
    """Sets `span._.assertion` on `doc.ents`, whoever set them, and on the spans of the groups in `spans_keys`.

    A sentence is read once, with the kind of its section and its list.
    In prediction, `bias` is added to the logits of the answers that it names.
    With `count_all`, levels are the mean of all their evidence, affirmed or not.
    """

    spans_keys: Sequence[str] = ()
    count_all = False
    bias: Mapping[str, float] = {}

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        """It gives only answers that it has seen."""
        return (answer for doc in references for span in doc.spans.get(KEY, ()) for answer in span.label_.split())

    def has_labels(self) -> bool:
        """A config that has this component also serves labels that have no assertions."""
        if not self.labels:
            log.warning("The labels have no assertions, so '%s' will give none.", self.name)
        return True

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": _COLUMNS[-1].stop}

    def row_names(self) -> dict[str, Sequence[str]]:
        return {}

    def predict(self, docs: Iterable[Doc]) -> list[list[tuple[Span, Assertion]]]:
        batch = Batch(docs)
        found: list[list[tuple[Span, Assertion]]] = [[] for _ in batch.docs]
        for doc_index, span, _, logits in self._judge(batch):
            best = (answers[logits[own].argmax()] for answers, own in zip(ANSWERS.values(), _COLUMNS, strict=True))
            found[doc_index].append((span, Assertion(*best)))
        return found

    def doubts(self, batch: Batch) -> NDArray:
        doubts = super().doubts(batch)
        for *_, rows, logits in self._judge(batch):
            doubts[rows] += sum(1 - softmax(logits[own]).max() for own in _COLUMNS) / (rows.stop - rows.start)
        return doubts

    def _judge(self, batch: Batch) -> Iterator[tuple[int, Span, slice, NDArray]]:
        """Each span after the index of its doc, with its rows and the logits of all answers."""
        judged = [[*doc.ents, *(s for key in self.spans_keys for s in doc.spans.get(key, ()))] for doc in batch.docs]
        places = list(_places(batch, [[(span.start_char, span.end_char) for span in spans] for spans in judged]))
        if places and self.labels:
            (scores,) = self.run(batch, _contexts(batch))
            answers = [answer for own in ANSWERS.values() for answer in own]
            shifts = [bio.IMPOSSIBLE if a in MARKED and a not in self.labels else self.bias.get(a, 0) for a in answers]
            for doc_index, number, rows in places:
                yield doc_index, judged[doc_index][number], rows, _shares(rows) @ scores[rows] + shifts

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[tuple[Span, Assertion]]]) -> None:
        for doc, items in zip(docs, scores, strict=True):
            set_assertions(doc, items)
            for key in self.spans_keys if self.count_all else ():
                if key in doc.spans:
                    doc.spans[key].attrs[COUNT_ALL] = True

    def posed(self, batch: Batch, questions: Sequence[Any]) -> tuple[tuple[Any, ...], Callable]:
        """Of every token, since any may be in an entity that another pipe sets."""

        def chances(scores: NDArray) -> list[NDArray]:
            return [_TOKEN_WEIGHT * numpy.hstack([softmax(scores[:, own], axis=1) for own in _COLUMNS])]

        return batch.inputs(_contexts(batch)), chances

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        gold = [list(example.reference.spans.get(KEY, ())) for example in examples]
        offsets = [[gold_offsets(example, span) for span in own] for example, own in zip(examples, gold, strict=True)]
        places = list(_places(batch, offsets))
        truths = [vars(assertion_of(gold[doc_index][number])) for doc_index, number, _ in places]
        contexts = [
            [*own, *examples[sentence.doc_index].reference.user_data.get(CONTEXT, ())]
            for sentence, own in zip(batch.sentences, _contexts(batch), strict=True)
        ]

        def get_loss(scores: NDArray) -> tuple[float, list[NDArray]]:
            loss, gradient = 0.0, numpy.zeros_like(scores)
            if places:
                means = numpy.stack([_shares(rows) @ scores[rows] for *_, rows in places])
                for (aspect, answers), columns in zip(ANSWERS.items(), _COLUMNS, strict=True):
                    right = numpy.array([answers.index(truth[aspect]) for truth in truths])
                    own, means[:, columns] = bio.cross_entropy(means[:, columns], right)
                    means[right > 0, columns] *= _MARKED_WEIGHT
                    loss += own
                for (*_, rows), row in zip(places, means, strict=True):
                    gradient[rows] += _shares(rows)[:, None] * row
            return loss, [gradient]

        return batch.inputs(contexts), get_loss


def _shares(rows: slice) -> NDArray:
    """A span's first words count most: a cue inside a long entity is not about the entity."""
    shares = 0.4 ** numpy.arange(rows.stop - rows.start)
    return shares / shares.sum()


def context_names(section: str, list_kind: str) -> list[str]:
    return [f"{key}:{kind}" for key, kind in ((SECTIONS, section), (LISTS, list_kind)) if kind]


def _contexts(batch: Batch) -> list[list[str]]:
    for doc in batch.docs:
        mark_sections(doc)
    kinds = [(kinds_by_token(doc, SECTIONS), kinds_by_token(doc, LISTS)) for doc in batch.docs]
    return [context_names(*(own[s.tokens[0]] for own in kinds[s.doc_index])) for s in batch.sentences]


def _places(batch: Batch, offsets: Sequence[Sequence[tuple[int, int]]]) -> Iterator[tuple[int, int, slice]]:
    """For each span with any word, given by its doc and its offsets: its doc, its number there, and its rows."""
    rows: list[list[int]] = [[] for _ in batch.docs]
    tokens: list[list[int]] = [[] for _ in batch.docs]
    for sentence in batch.sentences:
        rows[sentence.doc_index].append(sentence.first_row)
        tokens[sentence.doc_index] += sentence.tokens
    for doc_index, spans in enumerate(offsets):
        starts, ends = token_bounds(batch.docs[doc_index])[tokens[doc_index]].T.tolist()
        for number, (start, end) in enumerate(spans):
            first, after = bisect_right(ends, start), bisect_left(starts, end)
            if first < after:
                yield doc_index, number, slice(rows[doc_index][0] + first, rows[doc_index][0] + after)


@Language.factory(
    "domainlm_assertion",
    requires=["doc.sents"],
    assigns=["doc.spans", "span._.assertion"],
    default_config={
        "model": listener_config("domainlm.ContextTagger.v1"),
        "spans_keys": [],
        "count_all": False,
        "bias": {},
        "scorer": {"@scorers": "domainlm.assertion_scorer.v1"},
    },
    default_score_weights={"assertion_f": 1.0, "assertion_per_answer": None},
)
def make_assertion(
    nlp: Language,
    name: str,
    model: Model,
    spans_keys: list[str],
    count_all: bool,
    bias: dict[str, float],
    scorer: Callable | None,
) -> AssertionClassifier:
    if unknown := bias.keys() - MARKED.keys():
        raise DomainLMError(f"'{name}' has a bias for {min(unknown)!r}; it can have one for {', '.join(MARKED)}.")
    pipe = AssertionClassifier(nlp.vocab, model, name, scorer)
    pipe.spans_keys, pipe.count_all, pipe.bias = spans_keys, count_all, bias
    return pipe

"""Semantic role labelling: find the predicates, pick each one's roleset, and label its argument spans."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.special import expit, softmax
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..files import read_json
from ..models import bio
from ..models.networks import Predicate
from ..text.verbs import VerbLexicon, are_senses, count_forms, lemma_of
from . import srl_scorer  # noqa: F401
from .frames import KEY, Frame, by_predicate, get_frames, set_frames
from .head import Batch, Head, Sentence, gold_offsets, listener_config
from .repeats import frames_of
from .senses import REACH, Senses

_VERB_WEIGHT = 3.0  # a sentence has far more role tags than verbs, and they would drown the verbs' gradient


class SemanticRoleLabeller(Head):
    """Sets `doc._.frames`. Its `labels` are the roles. Training docs without frames set are passed over.

    A predicate is one token, unless the training data has longer ones. `whole_spans` is as in the entity tagger.
    """

    _senses: Senses | None = None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | None = None,
        rolesets: str | None = None,
    ) -> None:
        """`rolesets`, from `domainlm convert-frames`, describes the roles, and names the one sense of unseen verbs."""
        super().initialize(get_examples, nlp=nlp, labels=labels, start_from=start_from)
        described = read_json(Path(rolesets)) if rolesets else {}
        verbal = VerbLexicon((roleset for roleset, entry in described.items() if entry["verb"]), {}).by_lemma
        seen = set(map(lemma_of, self.cfg["rolesets"]))
        self.cfg["untrained"] = sorted(own[0] for lemma, own in verbal.items() if len(own) == 1 and lemma not in seen)
        self.cfg["descriptions"] = {
            roleset: {"name": described[roleset]["name"], "roles": described[roleset]["roles"]}
            for roleset in (*self.cfg["rolesets"], *self.cfg["untrained"])
            if roleset in described
        }

    def inherit(self, earlier: Any) -> None:
        """Keep the earlier senses of the verbs that the new data lacks."""
        own = set(map(lemma_of, self.cfg["rolesets"]))
        self.cfg["rolesets"] += [roleset for roleset in earlier.cfg["rolesets"] if lemma_of(roleset) not in own]
        self.cfg["forms"] = {**earlier.cfg["forms"], **self.cfg["forms"]}

    def row_names(self) -> dict[str, Sequence[str]]:
        columns = ["", *self.cfg["rolesets"], *[" "] * self.cfg.get("long_predicates", False)]
        return {"roles.2": bio.tags_of(self.labels), **dict.fromkeys(("verbs", "roleset"), columns)}

    @property
    def senses(self) -> Senses:
        if self._senses is None or self._senses.rolesets is not self.cfg["rolesets"]:  # as after loading
            self._senses = Senses(self.cfg, self.vocab.lang == "en")
        return self._senses

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        verbs, roles = [], set()
        self.cfg["long_predicates"] = False
        for frame in (frame for doc in references if KEY in doc.spans for frame in get_frames(doc)):
            verbs.append((frame.predicate[0].text, frame.roleset))
            self.cfg["long_predicates"] |= len(frame.predicate) > 1
            roles |= {argument.label_ for argument in frame.arguments}
        self.cfg["rolesets"] = sorted({roleset for _, roleset in verbs})
        self.cfg["forms"] = count_forms(verbs) if are_senses(self.cfg["rolesets"]) else {}
        return roles

    def has_labels(self) -> bool:
        return bool(self.labels or self.cfg["rolesets"])

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": 2 * len(self.labels) + 1, "n_rolesets": len(self.row_names()["verbs"]) - 1}

    def predict(self, docs: Iterable[Doc], given: Sequence[Collection[int]] | None = None) -> list[list[Frame]]:
        """`given` has each doc's predicates, as token indices, for benchmarks in which they need not be found."""
        batch = Batch(docs)
        frames: list[list[Frame]] = [[] for _ in batch.docs]
        if not batch.sentences:
            return frames
        senses = self.senses
        found: list[tuple[Sentence, range, str]] = []
        predicates: list[Predicate] = []

        def pick(verb_scores: NDArray) -> list[Predicate]:
            for number, words, roleset in self._find(batch, verb_scores, given):
                found.append((batch.sentences[number], words, roleset))
                predicates.append(senses.predicate(batch.sentences[number], words.start, roleset))
            return predicates

        outputs = self.run(batch, pick)
        if not found:
            return frames
        probabilities, role_scores = expit(outputs[0][:, 0]), _split(outputs[1], predicates)
        lengths = [len(predicate.context) for predicate in predicates]
        verb_rows = [
            first + predicate.position + n
            for first, predicate, (_, words, _) in zip(accumulate(lengths, initial=0), predicates, found, strict=False)
            for n in range(len(words))
        ]
        decoded = zip(found, predicates, role_scores, bio.decode_all(outputs[1], lengths, verb_rows), strict=True)
        for (sentence, words, roleset), predicate, scores, roles in decoded:
            shift = words.start - predicate.position
            arguments = tuple(sentence.to_span(start + shift, end + shift, self.labels[r]) for start, end, r in roles)
            span = sentence.to_span(words.start, words.stop, roleset)
            score = float(probabilities[sentence.first_row + words.start])
            frame = Frame(span, roleset, arguments, score)
            confidence = [scores[start, 2 * role + 1] - scores[start, 0] for start, _, role in roles]
            frames[sentence.doc_index] += frames_of(frame, confidence) if senses.by_lemma else [frame]
        return frames

    def _find(
        self, batch: Batch, verb_scores: NDArray, given: Sequence[Collection[int]] | None = None
    ) -> Iterator[tuple[int, range, str]]:
        """Each predicate's sentence, its positions there, and its roleset."""
        senses, likely = self.senses, expit(verb_scores[:, 0]) >= self.cfg["threshold"]
        for number, sentence in enumerate(batch.sentences):
            scores, chosen = verb_scores[sentence.rows], likely[sentence.rows]
            if given is not None:
                chosen = [i in given[sentence.doc_index] for i in sentence.tokens]
            for words in self._predicates(numpy.flatnonzero(chosen).tolist(), scores, given is not None):
                span = sentence.to_span(words.start, words.stop, "")
                if given is not None or not senses.by_lemma or any(map(str.isalpha, span.text)):
                    yield number, words, senses.choose(span[0], scores[words.start])

    def _predicates(self, starts: list[int], scores: NDArray, keep_all: bool) -> Iterator[range]:
        """The positions of each. The last column says that a token goes on with the predicate before it."""
        end = 0
        for start in starts:
            if start >= end or keep_all:
                end = start + 1
                while self.cfg.get("long_predicates") and end < min(len(scores), start + REACH):
                    if scores[end, -1] < max(0, scores[end, 0]):
                        break
                    end += 1
                yield range(start, end)

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Frame]]) -> None:
        for doc, frames in zip(docs, scores, strict=True):
            set_frames(doc, frames, self.cfg.get("descriptions"))

    def doubts(self, batch: Batch) -> NDArray:
        """A predicate also carries the doubt of its least sure role tag."""
        found = batch.by_sentence(
            [(f.predicate.start_char, f.predicate.end_char, f) for f in by_predicate(get_frames(doc))]
            for doc in batch.docs
        )
        predicates = [
            self.senses.predicate(sentence, sentence.positions(start, end)[0], frame.roleset)
            for sentence, frames in zip(batch.sentences, found, strict=True)
            for start, end, frame in frames
        ]
        outputs = self.run(batch, predicates)
        doubts = expit(-abs(outputs[0][:, 0].astype("d")))
        if predicates:
            roles = bio.doubts(outputs[1], [len(predicate.context) for predicate in predicates])
            for predicate, own in zip(predicates, _split(roles, predicates), strict=True):
                doubts[predicate.context[predicate.position]] += own.max()
        return doubts

    def questions(self, batch: Batch) -> list[Any]:
        return [(number, words.start, roleset) for number, words, roleset in self._find(batch, self.run(batch, [])[0])]

    def posed(self, batch: Batch, questions: Sequence[Any]) -> tuple[tuple[Any, ...], Callable]:
        asked = [(batch.sentences[number], position, roleset) for number, position, roleset in questions]
        predicates = [self.senses.predicate(*own) for own in asked]

        def chances(verb_scores: NDArray, *role_scores: NDArray) -> list[NDArray]:
            verbs, alone = numpy.zeros_like(verb_scores), [0, -1] if self.cfg.get("long_predicates") else [0]
            verbs[:, alone] = expit(verb_scores[:, alone])
            for sentence, position, _ in asked:
                if columns := self.senses.columns(sentence.span.doc[sentence.tokens[position]]):
                    row = sentence.first_row + position
                    verbs[row, columns] = softmax(verb_scores[row, columns])
            lengths = [len(predicate.context) for predicate in predicates]
            return [verbs * _VERB_WEIGHT, *(bio.chances(scores, lengths) for scores in role_scores)]

        return batch.inputs(predicates), chances

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        senses = self.senses
        is_predicate = numpy.zeros(batch.sentences[-1].rows.stop)
        goes_on = numpy.zeros_like(is_predicate)
        gold = batch.by_sentence(map(_gold, examples))
        predicates, tags, choices = [], [], []
        for sentence, frames in zip(batch.sentences, gold, strict=True):
            example = examples[sentence.doc_index]
            if KEY not in example.reference.spans:
                is_predicate[sentence.rows] = goes_on[sentence.rows] = numpy.nan
            for start_char, end_char, frame in frames:
                position, end, _ = sentence.positions(start_char, end_char)
                if position < end:
                    is_predicate[sentence.first_row + position] = 1
                    goes_on[sentence.first_row + position + 1 : sentence.first_row + end] = 1
                    predicates.append(senses.predicate(sentence, position, frame.roleset))
                    shift = position - predicates[-1].position
                    roles = ((*gold_offsets(example, a), self.label_index(a.label_)) for a in frame.arguments)
                    tags.append(sentence.tags(roles)[shift : shift + len(predicates[-1].context)])
                    columns = senses.columns(frame.predicate[0])
                    if len(columns) > 1 and predicates[-1].roleset in columns:
                        choices.append((sentence.first_row + position, columns, predicates[-1].roleset))

        def get_loss(verb_scores: NDArray, role_scores: NDArray | None = None) -> tuple[float, list[NDArray]]:
            d_verbs = numpy.zeros_like(verb_scores)
            d_verbs[:, 0] = numpy.nan_to_num(expit(verb_scores[:, 0]) - is_predicate)
            if self.cfg.get("long_predicates"):
                d_verbs[:, -1] = numpy.nan_to_num(expit(verb_scores[:, -1]) - goes_on)
            for row, columns, truth in choices:
                truths = numpy.array([columns.index(truth)])
                d_verbs[row, columns] = bio.cross_entropy(verb_scores[None, row, columns], truths)[1][0]
            loss = float((d_verbs**2).sum())
            if role_scores is None:
                return loss, [d_verbs]
            lengths = list(map(len, tags)) if self.cfg.get("whole_spans") else None
            role_loss, d_roles = bio.cross_entropy(role_scores, numpy.concatenate(tags), lengths=lengths)
            return loss + role_loss, [d_verbs * _VERB_WEIGHT, d_roles]

        return batch.inputs(predicates), get_loss


def _gold(example: Example) -> list[tuple[int, int, Frame]]:
    frames = by_predicate(get_frames(example.reference)) if KEY in example.reference.spans else ()
    return [(*gold_offsets(example, frame.predicate), frame) for frame in frames]


def _split(scores: NDArray, predicates: Sequence[Predicate]) -> list[NDArray]:
    return numpy.split(scores, numpy.cumsum([len(predicate.context) for predicate in predicates])[:-1])


@Language.factory(
    "domainlm_srl",
    requires=["doc.sents"],
    assigns=["doc.spans", "doc._.frames", "span._.frames"],
    default_config={
        "model": listener_config("domainlm.RoleLabeller.v1"),
        "threshold": 0.5,
        "scorer": {"@scorers": "domainlm.srl_scorer.v1"},
        "whole_spans": False,
    },
    default_score_weights={"srl_predicate_f": 0.3, "srl_sense_acc": 0.1, "srl_argument_f": 0.6},
)
def make_srl(
    nlp: Language, name: str, model: Model, threshold: float, scorer: Callable | None, whole_spans: bool = False
) -> SemanticRoleLabeller:
    return SemanticRoleLabeller(
        nlp.vocab, model, name, scorer, threshold=threshold, whole_spans=whole_spans, rolesets=[], forms={}
    )

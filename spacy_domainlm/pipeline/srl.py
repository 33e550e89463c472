"""Semantic role labelling: find the predicates, pick each one's roleset, and label its argument spans."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.special import expit
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.training import Example
from thinc.api import Model

from ..files import read_json
from ..models import bio
from ..models.networks import Predicate
from ..models.sentences import plain
from ..models.verbs import GENERIC_SENSE, VerbLexicon, count_forms, lemma_of
from . import srl_scorer  # noqa: F401
from .frames import KEY, Frame, get_frames, set_frames
from .head import Batch, Head, Sentence, gold_offsets, listener_config

REACH = 100  # arguments lie within this many tokens of their predicate, so that cost is linear in any sentence
_VERB_WEIGHT = 3.0  # a sentence has far more role tags than verbs, and they would drown the verbs' gradient


class SemanticRoleLabeller(Head):
    """Sets `doc._.frames`. Its `labels` are the roles. Training docs without frames set are passed over."""

    _senses: "_Senses | None" = None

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
        return {"roles.2": bio.tags_of(self.labels), **dict.fromkeys(("verbs", "roleset"), ["", *self.cfg["rolesets"]])}

    @property
    def senses(self) -> "_Senses":
        if self._senses is None or self._senses.rolesets is not self.cfg["rolesets"]:  # as after loading
            self._senses = _Senses(self.cfg)
        return self._senses

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        verbs, roles = [], set()
        for frame in (frame for doc in references if KEY in doc.spans for frame in get_frames(doc)):
            verbs.append((frame.predicate[0].text, frame.roleset))
            roles |= {argument.label_ for argument in frame.arguments}
        self.cfg["rolesets"] = sorted({roleset for _, roleset in verbs})
        self.cfg["forms"] = count_forms(verbs)
        return roles

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": 2 * len(self.labels) + 1, "n_rolesets": len(self.cfg["rolesets"])}

    def predict(self, docs: Iterable[Doc], given: Sequence[Collection[int]] | None = None) -> list[list[Frame]]:
        """`given` has each doc's predicates, as token indices, for benchmarks in which they need not be found."""
        batch = Batch(docs)
        frames: list[list[Frame]] = [[] for _ in batch.docs]
        if not batch.sentences:
            return frames
        senses = self.senses
        found: list[tuple[Sentence, int, str]] = []
        predicates: list[Predicate] = []

        def pick(verb_scores: NDArray) -> list[Predicate]:
            for sentence in batch.sentences:
                scores = verb_scores[sentence.rows]
                likely = expit(scores[:, 0]) >= self.cfg["threshold"]
                chosen = likely if given is None else [i in given[sentence.doc_index] for i in sentence.tokens]
                for position in numpy.flatnonzero(chosen).tolist():
                    verb = sentence.span.doc[sentence.tokens[position]]
                    if given is not None or any(map(str.isalpha, verb.text)):
                        found.append((sentence, position, senses.choose(verb, scores[position])))
                        predicates.append(senses.predicate(*found[-1]))
            return predicates

        outputs = self.run(batch, pick)
        if not found:
            return frames
        probabilities, role_scores = expit(outputs[0][:, 0]), _split(outputs[1], predicates)
        for (sentence, position, roleset), predicate, scores in zip(found, predicates, role_scores, strict=True):
            shift = position - predicate.position
            arguments = tuple(
                sentence.to_span(start + shift, end + shift, self.labels[role])
                for start, end, role in bio.decode(scores, outside=[predicate.position])
            )
            verb_span = sentence.to_span(position, position + 1, roleset)
            score = float(probabilities[sentence.first_row + position])
            frames[sentence.doc_index].append(Frame(verb_span, roleset, arguments, score))
        return frames

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Frame]]) -> None:
        for doc, frames in zip(docs, scores, strict=True):
            set_frames(doc, frames, self.cfg.get("descriptions"))

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        senses = self.senses
        is_predicate = numpy.zeros(batch.sentences[-1].rows.stop)
        gold = [get_frames(e.reference) if KEY in e.reference.spans else None for e in examples]
        predicates, tags, choices = [], [], []
        for sentence in batch.sentences:
            example, frames = examples[sentence.doc_index], gold[sentence.doc_index]
            if frames is None:
                is_predicate[sentence.rows] = numpy.nan
            for frame in frames or ():
                position, end, _ = sentence.positions(*gold_offsets(example, frame.predicate))
                if position < end:
                    is_predicate[sentence.first_row + position] = 1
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
            for row, columns, truth in choices:
                truths = numpy.array([columns.index(truth)])
                d_verbs[row, columns] = bio.cross_entropy(verb_scores[None, row, columns], truths)[1][0]
            loss = float((d_verbs**2).sum())
            if role_scores is None:
                return loss, [d_verbs]
            role_loss, d_roles = bio.cross_entropy(role_scores, numpy.concatenate(tags))
            return loss + role_loss, [d_verbs * _VERB_WEIGHT, d_roles]

        return batch.inputs(predicates), get_loss


class _Senses:
    """The rolesets, as columns of the verb scores. Column 0 is the predicate score, and stands for a new roleset."""

    def __init__(self, cfg: dict[str, Any]) -> None:
        self.rolesets = cfg["rolesets"]
        self.lexicon = VerbLexicon([*self.rolesets, *cfg.get("untrained", ())], cfg["forms"])
        self.column = {roleset: n for n, roleset in enumerate(cfg["rolesets"], 1)}

    def candidates(self, verb: Token) -> list[str]:
        return self.lexicon.candidates(verb.text, [plain(token.lower_) for token in verb.doc[verb.i + 1 : verb.i + 7]])

    def columns(self, verb: Token) -> list[int]:
        return [self.column[roleset] for roleset in self.candidates(verb) if roleset in self.column]

    def choose(self, verb: Token, scores: NDArray) -> str:
        candidates = self.candidates(verb)
        return candidates[0] if len(candidates) == 1 else max(candidates, key=lambda r: scores[self.column[r]])

    def predicate(self, sentence: Sentence, position: int, roleset: str) -> Predicate:
        start, end = max(0, position - REACH), min(len(sentence.tokens), position + REACH + 1)
        context = range(sentence.first_row + start, sentence.first_row + end)
        return Predicate(context, position - start, self.column.get(roleset, 0), roleset.endswith(GENERIC_SENSE))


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
    },
    default_score_weights={"srl_predicate_f": 0.3, "srl_sense_acc": 0.1, "srl_argument_f": 0.6},
)
def make_srl(nlp: Language, name: str, model: Model, threshold: float, scorer: Callable | None) -> SemanticRoleLabeller:
    return SemanticRoleLabeller(nlp.vocab, model, name, scorer, threshold=threshold, rolesets=[], forms={})

"""Entity recognition as BIO tagging. Entities that a doc already has are kept."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from ..models import bio
from .head import Batch, Head, gold_offsets, listener_config

# In a training doc, this span group has a span for each label that its corpus marks. The others are unknown there.
MARKED = "marked_labels"
_IN_AN_ENTITY = (1, 3)  # spaCy's codes for I and B


class EntityTagger(Head):
    """With `whole_spans`, training weighs each sentence's tags together, which gives better edges to long spans."""

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        return (entity.label_ for doc in references for entity in doc.ents)

    def network_sizes(self) -> dict[str, int]:
        return {"n_outputs": 2 * len(self.labels) + 1}

    def row_names(self) -> dict[str, Sequence[str]]:
        return {"output": bio.tags_of(self.labels)}

    def predict(self, docs: Iterable[Doc]) -> list[list[Span]]:
        batch = Batch(docs)
        entities: list[list[Span]] = [[] for _ in batch.docs]
        if batch.sentences:
            (scores,) = self.run(batch)
            marked = [numpy.isin(doc.to_array("ENT_IOB"), _IN_AN_ENTITY) for doc in batch.docs]
            taken = numpy.flatnonzero(numpy.concatenate([marked[own.doc_index][own.tokens] for own in batch.sentences]))
            for sentence, spans in zip(batch.sentences, bio.decode_all(scores, batch.lengths, taken), strict=True):
                for start, end, label in spans:
                    span = sentence.to_span(start, end, self.labels[label])
                    if not marked[sentence.doc_index][span.start : span.end].any():
                        entities[sentence.doc_index].append(span)
        return entities

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Span]]) -> None:
        for doc, entities in zip(docs, scores, strict=True):
            doc.set_ents([*doc.ents, *entities])

    def doubts(self, batch: Batch) -> NDArray:
        return bio.doubts(self.run(batch)[0], batch.lengths)

    def label_shares(self, batch: Batch) -> list[dict[tuple[int, int], float]]:
        """For each doc, how sure it is of the label of each entity that it finds, by the entity's offsets."""
        shares: list[dict[tuple[int, int], float]] = [{} for _ in batch.docs]
        if batch.sentences:
            (scores,) = self.run(batch)
            for sentence, spans in zip(batch.sentences, bio.decode_all(scores, batch.lengths), strict=True):
                for start, end, label in spans:
                    span, own = sentence.to_span(start, end, ""), scores[sentence.rows]
                    shares[sentence.doc_index][span.start_char, span.end_char] = bio.label_share(own[start:end], label)
        return shares

    def posed(self, batch: Batch, questions: Sequence[Any]) -> tuple[tuple[Any, ...], Callable]:
        return batch.inputs(), lambda scores: [bio.chances(scores, batch.lengths)]

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        gold = batch.by_sentence(map(self._gold, examples))
        truths = numpy.concatenate([sentence.tags(own) for sentence, own in zip(batch.sentences, gold, strict=True)])
        by_doc = numpy.array([self._unmarked(example.reference) for example in examples])
        unmarked = by_doc[[sentence.doc_index for sentence in batch.sentences for _ in sentence.tokens]]
        lengths = batch.lengths if self.cfg.get("whole_spans") else None

        def get_loss(scores: NDArray) -> tuple[float, list[NDArray]]:
            loss, gradient = bio.cross_entropy(scores, truths, unmarked, lengths)
            return loss, [gradient]

        return batch.inputs(), get_loss

    def _unmarked(self, doc: Doc) -> list[bool]:
        marked = [span.label_ for span in doc.spans[MARKED]] if MARKED in doc.spans else self.labels
        return [label not in marked for label in self.labels]

    def _gold(self, example: Example) -> list[tuple[int, int, int]]:
        """The offsets and label of each entity, and of each token that was left unlabelled."""
        doc = example.reference
        unknown = [(*gold_offsets(example, doc[t.i : t.i + 1]), bio.UNKNOWN) for t in doc if not t.ent_iob]
        return unknown + [(*gold_offsets(example, e), self.label_index(e.label_)) for e in doc.ents]


@Language.factory(
    "domainlm_ner",
    requires=["doc.sents"],
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": listener_config("domainlm.Tagger.v1"),
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
        "whole_spans": False,
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_ner(
    nlp: Language, name: str, model: Model, scorer: Callable | None, whole_spans: bool = False
) -> EntityTagger:
    return EntityTagger(nlp.vocab, model, name, scorer, whole_spans=whole_spans)

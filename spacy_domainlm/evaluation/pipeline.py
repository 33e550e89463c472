"""A trained pipeline's scores on labelled documents, taken as users run it: on whole texts, from raw text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words
from spacy.util import get_words_and_spaces
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.records import LabelledDocument, TextRecord, excerpts
from ..models.checkpoints import pretraining_report
from ..pipeline.annotations import Annotation, Tally, registered
from ..pipeline.labels import read_labelled
from ..pipeline.labels.passages import Placed, whole_texts
from ..pipeline.loading import load_pipeline
from ..pipeline.records import doc_to_record
from .measures import Measure, ratio
from .significance import FEWEST_ITEMS, percentiles, resample

_BATCH_TOKENS = 10_000
_RESAMPLES = 2000
Pair = tuple[TextRecord, TextRecord]  # gold, and found


class Measured(NamedTuple):
    measures: list[Measure]
    titles: dict[str, str | None]
    details: dict[str, Any]


def evaluate_pipeline(
    pipeline: str | Path | Language,
    data: Path,
    example: str | None = None,
    *,
    gold_predicates: bool = False,
    gold_tokens: bool = False,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Score on a file or a folder of labels. For benchmarks, the corpus can give its tokens and its predicates."""
    nlp = load_pipeline(pipeline)
    documents = read_labelled([data], names=label_names(nlp), encoding=encoding)
    return evaluate_documents(nlp, documents, example, gold_predicates=gold_predicates, gold_tokens=gold_tokens)


def label_names(nlp: Language) -> list[str]:
    return [label for labels in nlp.pipe_labels.values() for label in labels]


def measure_documents(
    nlp: Language, documents: Sequence[LabelledDocument], gold_predicates: bool = False, gold_tokens: bool = False
) -> Measured:
    """A label that the pipeline cannot give, such as a nested entity, counts as missed."""
    annotations = [annotation for annotation in registered() if annotation.is_given_by(nlp)]
    titles = {name: title for annotation in annotations for name, title in annotation.figures.items()}
    pairs = list(_pairs(nlp, documents, gold_predicates, gold_tokens))
    tallies: dict[str, list[tuple[int, Tally]]] = defaultdict(list)
    details: dict[str, Any] = {"sentence_classes": {}, "entity_labels": {}}
    for annotation in annotations:
        scored = [(n, pair) for n, pair in pairs if annotation.is_scored_in(pair[0]) and annotation.is_in(pair[1])]
        for number, pair in scored:
            for tally in annotation.tally(*pair):
                tallies[tally.figure].append((number, tally))
        details |= annotation.details([pair for _, pair in scored]) if scored else {}
    measures = [m for name in titles if titles[name] and (m := _measure(name, tallies[name], len(documents)))]
    return Measured(measures, titles, details)


def evaluate_documents(
    nlp: Language,
    documents: Sequence[LabelledDocument],
    example: str | None = None,
    *,
    gold_predicates: bool = False,
    gold_tokens: bool = False,
) -> dict[str, Any]:
    measures, titles, details = measure_documents(nlp, documents, gold_predicates, gold_tokens)
    annotations = [annotation for annotation in registered() if annotation.is_given_by(nlp)]
    if not measures:
        raise DomainLMError("The labels are of no kind that the pipeline gives, so there is nothing to score.")
    enough = len(documents) >= FEWEST_ITEMS["bootstrap"]
    report, example = encoder_report(nlp), example or _example_for(annotations, nlp.lang)
    return {
        "lang": nlp.lang,
        "documents": len(documents),
        "docs": sum(len(document.sentences) for document in documents),
        "scores": {m.name: round(m.value, 4) for m in measures},
        "intervals": {
            m.name: [round(end, 4) for end in percentiles(resample(m, 0, _RESAMPLES))] for m in measures if enough
        },
        "titles": {m.name: titles[m.name] for m in measures},
        **details,
        "example": describe(nlp(example)) if example else [],
        "heldout_losses": [report["heldout_loss_before"], report["heldout_loss"]] if report else None,
    }


def _pairs(
    nlp: Language, documents: Sequence[LabelledDocument], gold_predicates: bool, gold_tokens: bool
) -> Iterator[tuple[int, Pair]]:
    """Each passage beside what was found in it, after the number of its document."""
    texts = [
        (number, text, passages)
        for number, document in enumerate(documents)
        for run in ([[p] for p in document.sentences] if gold_tokens else [document.sentences])
        for text, passages in whole_texts(run)
    ]
    if gold_predicates and not ("srl" in nlp.pipe_names and any("frames" in p for *_, run in texts for _, p in run)):
        raise DomainLMError("Gold predicates need a pipeline with an 'srl', and docs with frames.")
    nlp.max_length = max(nlp.max_length, *(len(text) for _, text, _ in texts))
    docs = (_sentence_doc(nlp, run[0][1]) if gold_tokens else nlp.make_doc(text) for _, text, run in texts)
    remaining = iter(tqdm(texts, "Evaluating", delay=2, mininterval=2))
    for batch in minibatch_by_words(docs, _BATCH_TOKENS):
        own = [next(remaining) for _ in batch]
        done = _with_predicates(nlp, batch, [run for *_, run in own]) if gold_predicates else nlp.pipe(batch)
        for doc, (number, _, passages) in zip(done, own, strict=True):
            yield from ((number, pair) for pair in _by_passage(doc, passages))


def _sentence_doc(nlp: Language, passage: TextRecord) -> Doc:
    if "words" not in passage:
        raise DomainLMError(f"{passage['id']} has no tokens of its own: --gold-tokens is for CoNLL and DocBin files.")
    words, spaces = get_words_and_spaces(passage["words"], passage["text"])
    return Doc(nlp.vocab, words, spaces, sent_starts=[not n for n in range(len(words))])


def _with_predicates(nlp: Language, docs: list[Doc], runs: list[Placed]) -> Iterable[Doc]:
    """Run the pipeline up to its `srl`, and have that label the predicates of the gold passages."""
    srl: Any = nlp.get_pipe("srl")
    later = nlp.pipe_names[nlp.pipe_names.index("srl") :]
    docs = list(nlp.pipe(docs, disable=later))
    starts = [{offset + frame["start"] for offset, p in run for frame in p.get("frames", ())} for run in runs]
    given = [{token.i for token in doc if token.idx in own} for doc, own in zip(docs, starts, strict=True)]
    srl.set_annotations(docs, srl.predict(docs, given))
    return nlp.pipe(docs, disable=[name for name in nlp.pipe_names if name not in later[1:]])


def _by_passage(doc: Doc, passages: Placed) -> Iterator[Pair]:
    """A passage of a longer text gets the classes of the sentence that covers most of it."""
    found: TextRecord = {**doc_to_record(doc), "cats": dict(doc.cats)}
    if len(passages) == 1:
        yield passages[0][1], found
        return
    limits = list(pairwise([*(offset for offset, _ in passages), len(found["text"])]))
    sentences = found.get("sentences", [])
    starts = [sentence["start"] for sentence in sentences]
    for (_, gold), part, (start, end) in zip(passages, excerpts(found, limits), limits, strict=True):
        if near := sentences[max(bisect_left(starts, start) - 1, 0) : bisect_left(starts, end)]:
            part["cats"] = max(near, key=lambda s: min(s["end"], end) - max(s["start"], start))["cats"]
        yield gold, part


def _measure(name: str, tallies: list[tuple[int, Tally]], documents: int) -> Measure | None:
    if not (groups := {group: n for n, group in enumerate(sorted({t.group for _, t in tallies if t.support}))}):
        return None
    counts = numpy.zeros((documents, len(groups), 3))
    for number, tally in tallies:
        if tally.group in groups:
            counts[number, groups[tally.group]] += (tally.amount, tally.total, tally.support)
    return Measure(name, counts.reshape(documents, -1), "documents", statistic=_mean_over_groups)


def counts_anything(measure: Measure) -> bool:
    """Whether any of its tallies has a total. If not, its value of 0 says nothing."""
    return bool(measure.counts[:, 1::3].any())


def _mean_over_groups(sums: NDArray) -> NDArray:
    groups = sums.reshape(*sums.shape[:-1], -1, 3)
    supported = groups[..., 2] > 0
    return (ratio(groups) * supported).sum(-1) / supported.sum(-1).clip(min=1)


def _example_for(annotations: Iterable[Annotation[Any]], lang: str | None) -> str | None:
    return next((a.product.example for a in annotations if a.product and a.product.lang == lang), None)


def encoder_report(nlp: Language) -> dict[str, Any] | None:
    """What `domainlm pretrain` wrote about the encoder that the pipeline was trained on, if it made that."""
    encoder = nlp.config["paths"].get("encoder")
    return pretraining_report(encoder) if encoder else None


def describe(doc: Doc) -> list[str]:
    """A doc's annotations as lines of text."""
    lines = [line for annotation in registered() for line in annotation.describe(doc)]
    if doc.has_extension("masked_lm_fingerprint") and doc._.masked_lm_fingerprint and doc._.pseudo_perplexity:
        lines.append(f"Pseudo-perplexity {doc._.pseudo_perplexity:.2f}")
    return [doc.text, *(f"  {line}" for line in lines)]

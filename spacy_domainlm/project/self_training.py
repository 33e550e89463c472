"""Self-training: a first pipeline labels the user's text, and a new one learns from those guesses and the labels."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import minibatch
from spacy.vocab import Vocab
from tqdm import tqdm

from ..errors import DomainLMError
from ..files import replacing
from ..formats.records import TextRecord, edges, text_key
from ..pipeline.annotations.classes import chosen
from ..pipeline.cleaner import cleaners_of
from ..pipeline.head import Batch
from ..pipeline.labels.docbins import write_training_docs
from ..pipeline.ner import EntityTagger
from ..pipeline.records import doc_to_record, label_fields
from ..text.conventions import conventions_for
from ..text.sentences import sentence_bounds
from .training import ENCODER

STEPS_FACTOR = 2  # the new pipeline has more to learn from
_GUESSES_A_LABEL = 4  # beyond this, the labelled sentences are repeated
_SURE = 0.8
_LONGEST = 1000  # characters; a longer sentence is seldom one


def check_labels(labels_dir: Path, lang: str) -> None:
    """A guess for one sentence says little about a label of a whole note."""
    docs = DocBin().from_disk(labels_dir / "train.spacy").get_docs(Vocab())
    if median(len(sentence_bounds(doc.text, conventions_for(lang))) for doc in islice(docs, 200)) > 1:
        raise DomainLMError(
            "Self-training guesses the labels of sentences, and these are of longer texts: turn it off."
        )


def sample_sentences(corpus_dir: Path, count: int, labelled: Iterable[str]) -> list[str]:
    """Up to `count` different sentences of a corpus, drawn evenly, but none of the labelled texts."""
    known = {text_key(text) for text in labelled}
    texts = (record["text"] for record in srsly.read_jsonl(corpus_dir / "train.jsonl"))
    sentences = (line for text in texts for line in text.split("\n") if 0 < len(line) <= _LONGEST)
    drawn: dict[bytes, str] = {}
    for sentence in sentences:  # the smallest keys are a random sample, in which a repeat is one entry
        if (key := text_key(sentence)) not in known:
            drawn.setdefault(key, sentence)
        if len(drawn) > 2 * count:
            drawn = dict(sorted(drawn.items())[:count])
    if not drawn:
        raise DomainLMError("Self-training needs text that is not labelled, and all of this text is.")
    return [sentence for _, sentence in sorted(drawn.items())[:count]]


def guess_labels(teacher: Language, sentences: Sequence[str]) -> Iterator[TextRecord]:
    """What the pipeline finds, as if a person had labelled it. An entity whose label is in doubt stays unlabelled."""
    taggers = [pipe for _, pipe in teacher.pipeline if isinstance(pipe, EntityTagger)]
    for texts in minibatch(tqdm(sentences, "Labelling", delay=2, mininterval=2), 256):
        batch = Batch(teacher.pipe(texts, batch_size=len(texts), disable=cleaners_of(teacher)))
        for doc, *shares in zip(batch.docs, *(tagger.label_shares(batch) for tagger in taggers), strict=True):
            record: Any = {"text": doc.text, **label_fields(doc_to_record(doc))}
            record.pop("sentences", None)
            record["cats"] = {name: float(name in chosen(doc.cats)) for name in doc.cats}
            unsure = {place for own in shares for place, share in own.items() if share < _SURE}
            if "entities" in record:
                record["unknown"] = [entity for entity in record["entities"] if edges(entity) in unsure]
                record["entities"] = [entity for entity in record["entities"] if edges(entity) not in unsure]
            yield record


def repeats_of_labels(labelled: int, guessed: int) -> int:
    return max(1, round(guessed / labelled / _GUESSES_A_LABEL))


def add_guesses(student: Language, teacher: Language, text_dir: Path, labels_dir: Path, count: int, file: Path) -> dict:
    """Write the guesses to `file`, and have an initialised pipeline train on them too.

    They come after initialising, so that no readable word of the text, such as a verb form, gets into the pipeline.
    """
    docs = {path.stem: list(DocBin().from_disk(path).get_docs(teacher.vocab)) for path in labels_dir.glob("*.spacy")}
    sentences = sample_sentences(text_dir, count, (doc.text for side in docs.values() for doc in side))
    encoders: list[Any] = [nlp.get_pipe(ENCODER) for nlp in (teacher, student) if ENCODER in nlp.pipe_names]
    if cache := encoders and getattr(encoders[1].model, "cache", None):
        encoders[0].model.cache = cache  # the text is encoded once, for both
    with replacing(file) as new:
        write_training_docs(teacher, ([record] for record in guess_labels(teacher, sentences)), new)
    config, repeats = student.config, repeats_of_labels(len(docs["train"]), len(sentences))
    labels = config["corpora"]["train"]
    config["paths"]["guesses"] = file.as_posix()
    config["corpora"]["train"] = {
        "@readers": "domainlm.WithGuesses.v1",
        "labels": labels,
        "guesses": "${paths.guesses}",
        "repeats": repeats,
    }
    return {"labelled": len(docs["train"]), "guessed": len(sentences), "repeats_of_labelled": repeats}

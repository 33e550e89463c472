"""What the trainable components share: sentences as rows of a batch, labels, and the training step."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, compress
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy
import spacy
import srsly
from numpy.typing import NDArray
from scipy.special import expit
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ..errors import DomainLMError
from ..models import bio
from ..models.encoder import sentences_of
from ..models.heads import copy_weights, initialize_head, is_initialized
from ..models.windows import visibility
from .retokenizing import follow_tokens

Item = TypeVar("Item")

_CONFIGURED = "configured"  # in a head's `cfg`: the settings as its config gave them
_text_hashes: WeakKeyDictionary[Doc, int] = WeakKeyDictionary()

log = logging.getLogger(__name__)


def listener_config(architecture: str) -> dict[str, Any]:
    """A factory's default model: `architecture`, listening to the pipeline's transformer."""
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
        "grad_factor": 1.0,
    }
    return {"@architectures": architecture, "tok2vec": listener}


@dataclass
class Sentence:
    """A sentence of a batch, without its white space."""

    doc_index: int
    span: Span
    tokens: list[int]  # indices in the doc
    first_row: int  # in the concatenation of the batch's sentences

    @property
    def rows(self) -> slice:
        return slice(self.first_row, self.first_row + len(self.tokens))

    def to_span(self, start: int, end: int, label: str) -> Span:
        """The span for positions `start` to `end` of `tokens`."""
        return Span(self.span.doc, self.tokens[start], self.tokens[end - 1] + 1, label)

    def positions(self, start_char: int, end_char: int) -> tuple[int, int, bool]:
        """The positions in `tokens` that some characters touch, and whether they match them exactly."""
        doc = self.span.doc
        start = bisect_left(self.tokens, start_char + 1, key=lambda i: doc[i].idx + len(doc[i]))
        end = bisect_left(self.tokens, end_char, key=lambda i: doc[i].idx)
        if start >= end:
            return start, start, False
        last = doc[self.tokens[end - 1]]
        return start, end, (doc[self.tokens[start]].idx, last.idx + len(last)) == (start_char, end_char)

    def tags(self, spans: Iterable[tuple[int, int, int]]) -> NDArray:
        """BIO tags for spans given by character offsets and label. One that cuts a token leaves its tags unknown."""
        inside = []
        for start_char, end_char, label in spans:
            if start_char < self.span.end_char and end_char > self.span.start_char:
                start, end, exact = self.positions(start_char, end_char)
                inside.append((start, end, label if exact else bio.UNKNOWN))
        return bio.encode(len(self.tokens), inside)


class Batch:
    """Docs, and those of their sentences that have any text."""

    def __init__(self, docs: Iterable[Doc]) -> None:
        self.docs = list(map(follow_tokens, docs))
        self.sentences: list[Sentence] = []
        row = 0
        for doc_index, spans in enumerate(sentences_of(self.docs)):
            visible = visibility(self.docs[doc_index])
            for span in spans:
                if tokens := list(compress(range(span.start, span.end), visible[span.start : span.end])):
                    self.sentences.append(Sentence(doc_index, span, tokens, row))
                    row += len(tokens)
        self.lengths = [len(sentence.tokens) for sentence in self.sentences]

    def inputs(self, *extra: Any) -> tuple[Any, ...]:
        """What a head's model takes: the docs, and each sentence's rows among all their tokens."""
        offsets = list(accumulate(map(len, self.docs), initial=0))
        return self.docs, [[offsets[s.doc_index] + i for i in s.tokens] for s in self.sentences], *extra

    def by_sentence(self, gold: Iterable[Iterable[tuple[int, int, Item]]]) -> list[list[tuple[int, int, Item]]]:
        """For each sentence, those of its doc's items whose offsets touch it."""
        starts = [(sentence.doc_index, sentence.span.start_char) for sentence in self.sentences]
        ends = [(sentence.doc_index, sentence.span.end_char) for sentence in self.sentences]
        found: list[list[tuple[int, int, Item]]] = [[] for _ in starts]
        for doc_index, items in enumerate(gold):
            for item in items:
                for own in found[bisect_right(ends, (doc_index, item[0])) : bisect_left(starts, (doc_index, item[1]))]:
                    own.append(item)
        return found

    def doc_means(self, rows: NDArray) -> NDArray:
        """For each sentence, the mean of the rows of its doc's sentences."""
        owners = numpy.array([sentence.doc_index for sentence in self.sentences], dtype="i")
        sums = numpy.zeros((len(self.docs), rows.shape[1]))
        numpy.add.at(sums, owners, rows)
        return sums[owners] / numpy.bincount(owners)[owners, None]


def gold_offsets(example: Example, span: Span) -> tuple[int, int]:
    """A reference span's offsets in the predicted doc, whose white space may differ."""
    if _text_hash(example.reference) == _text_hash(example.predicted):
        return span.start_char, span.end_char
    y2x = example.alignment.y2x
    aligned = numpy.concatenate([y2x[token.i] for token in span])
    found = example.predicted[int(aligned.min()) : int(aligned.max()) + 1] if len(aligned) else span
    return found.start_char, found.end_char


def _text_hash(doc: Doc) -> int:
    """spaCy puts `doc.text` together anew each time."""
    if doc not in _text_hashes:
        _text_hashes[doc] = hash(doc.text)
    return _text_hashes[doc]


class Head(TrainablePipe):
    """A component whose model scores the sentences of a batch. The config decides its settings, also after loading."""

    def __init__(self, vocab: Vocab, model: Model, name: str, scorer: Callable | None, **cfg: Any) -> None:
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.cfg = {"labels": [], **cfg, _CONFIGURED: deepcopy(cfg)}

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._load(lambda: TrainablePipe.from_disk(self, path, exclude=exclude), Path(path))

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._load(lambda: TrainablePipe.from_bytes(self, bytes_data, exclude=exclude), None)

    def _load(self, read: Callable[[], object], folder: Path | None) -> Self:
        """A saved value holds only where the config is what it was then: it was learnt, or set on `cfg` by hand."""
        now = self.cfg.pop(_CONFIGURED, {})
        factors = [(node, node.attrs["grad_factor"]) for node in self.model.walk() if "grad_factor" in node.attrs]
        read()
        for node, factor in factors:
            node.attrs["grad_factor"] = factor
        then = self.cfg[_CONFIGURED] if _CONFIGURED in self.cfg else _config_beside(folder)
        for name, value in now.items():
            if _same(self.cfg.get(name), value) or (name in then and not _same(then[name], value)):
                self.configure(name, deepcopy(value))
            elif value not in ([], {}):
                message = "'%s' keeps the %s that it was saved with, %s, and not the config's %s."
                log.warning(message, self.name, name, self.cfg[name], value)
        self.cfg[_CONFIGURED] = now
        return self

    def configure(self, setting: str, value: Any) -> None:
        """Replace a saved setting with the config's."""
        self.cfg[setting] = value

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    def add_label(self, label: str) -> int:
        if label in self.labels:
            return 0
        if is_initialized(self.model):
            raise DomainLMError(f"'{self.name}' is trained and cannot take the new label {label!r}: train a new one.")
        self.cfg["labels"].append(label)
        return 1

    def label_index(self, label: str) -> int:
        if label not in self.cfg["labels"]:
            raise DomainLMError(f"'{self.name}' has no label {label!r}; it has {', '.join(self.labels)}.")
        return self.cfg["labels"].index(label)

    def read_labels(self, references: Iterable[Doc]) -> Iterable[str]:
        """The labels that the training docs use."""
        raise NotImplementedError

    def has_labels(self) -> bool:
        return bool(self.labels)

    def network_sizes(self) -> dict[str, int]:
        raise NotImplementedError

    def row_names(self) -> dict[str, Sequence[str]]:
        """What each row stands for, in the layers that have one for each label."""
        return dict.fromkeys(("output", "network.output", "ngrams"), self.labels)

    def inherit(self, earlier: Any) -> None:
        """Take what is not weights from the component that this one starts from."""

    def objective(self, examples: Sequence[Example], batch: Batch) -> tuple[tuple[Any, ...], Callable]:
        """The model's input, and a function from its outputs to the summed loss and their gradients."""
        raise NotImplementedError

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | None = None,
    ) -> None:
        """`start_from` is a pipeline whose component of this name gives the first weights. Its labels may differ."""
        examples = _read_once(get_examples, f"{self.name}.initialize")
        found = sorted(set(self.read_labels(example.reference for example in examples)))
        self.cfg["labels"] = list(dict.fromkeys([*self.labels, *(labels or found)]))
        if not self.has_labels():
            raise DomainLMError(f"The training data has no labels for '{self.name}'.")
        sample = [example.predicted for example in examples[:10]]
        earlier: Any = spacy.load(start_from, exclude=["transformer"]).get_pipe(self.name) if start_from else None
        if earlier is not None:
            self.inherit(earlier)
        initialize_head(self.model, sample, **self.network_sizes())
        if earlier is not None:
            theirs = earlier.row_names()
            copy_weights(self.model, earlier.model, {k: (v, theirs[k]) for k, v in self.row_names().items()})

    def run(self, batch: Batch, *extra: Any) -> list[NDArray]:
        """The model's scores for a batch that has sentences."""
        self._check(batch, needs_features=True)
        return self.model.predict(batch.inputs(*extra))

    def doubts(self, batch: Batch) -> NDArray:
        """For each row of a batch that it has annotated, how many of its decisions there it expects to be wrong."""
        return numpy.zeros(batch.sentences[-1].rows.stop)

    def questions(self, batch: Batch) -> list[Any]:
        """What it would ask its model about a batch besides the text, as plain data, to ask a student the same."""
        return []

    def posed(self, batch: Batch, questions: Sequence[Any]) -> tuple[tuple[Any, ...], Callable]:
        """The model's input, and a function from its outputs to the chances that they stand for."""
        return batch.inputs(), lambda scores: [expit(scores)]

    def learn(self, batch: Batch, inputs: tuple[Any, ...], get_loss: Callable, sgd: Optimizer | None) -> float:
        outputs, backprop = self.model.begin_update(inputs)
        loss, gradients = get_loss(*outputs)
        backprop([(gradient / len(batch.sentences)).astype("f") for gradient in gradients])
        if sgd:
            self.finish_update(sgd)
        return loss / len(batch.sentences)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """One training step. `drop` is not used: a head's dropout is a setting of its architecture."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{self.name}.update")
        batch = Batch(example.predicted for example in examples)
        if batch.sentences:
            self._check(batch, needs_features=False)
            losses[self.name] += self.learn(batch, *self.objective(examples, batch), sgd)
        return losses

    def _check(self, batch: Batch, needs_features: bool) -> None:
        if not is_initialized(self.model):
            raise DomainLMError(f"'{self.name}' has no weights yet: train it, or source it from a trained pipeline.")
        listeners = [node for node in self.model.walk() if hasattr(node, "upstream_name")]
        if needs_features and listeners and any(doc._.trf_data is None for doc in batch.docs):
            raise DomainLMError(
                f"'{self.name}' needs the 'transformer' that it was trained on: "
                "put that before it in the pipeline, and any 'doc_cleaner' after it."
            )


def _read_once(get_examples: Callable[[], Iterable[Example]], method: str) -> list[Example]:
    """With spaCy's errors. Its own check would read and augment the whole corpus a second time."""
    if not callable(get_examples) or not (given := get_examples()):
        validate_get_examples(get_examples, method)  # raises
    validate_examples(examples := list(given), method)
    return examples


def _same(first: Any, second: Any) -> bool:
    """Once saved: srsly reads 0.3 back as 0.30000000000000004."""
    return srsly.json_loads(srsly.json_dumps(first)) == srsly.json_loads(srsly.json_dumps(second))


def _config_beside(folder: Path | None) -> dict[str, Any]:
    """A component's block in the config of the pipeline that it was saved in. Version 0.1.0 kept no other record."""
    if folder is None or not (path := folder.parent / "config.cfg").is_file():
        return {}
    return spacy.util.load_config(path, interpolate=True)["components"].get(folder.name, {})

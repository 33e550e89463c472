"""Train one of the pipeline's heads on a language model, to see what the model is worth for a task."""

import math
import random
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, cast

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch
from thinc import compat
from thinc.api import Adam, use_ops, warmup_linear

from ..errors import DomainLMError, warn_once
from ..models.encoder import FeatureCache
from ..models.runtime import best_device, reuse_memory
from ..pipeline.cleaner import drop_transformer_data
from ..text.tokenizer import blank

_BATCH = 32
_FEWEST_STEPS = 60  # however small the set
_CACHE_BYTES = 2000 * 2**20


class Training:
    """How every model is trained for a downstream task. Tasks that share it share the latest model's encodings."""

    def __init__(self, fine_tune: bool = False, epochs: float = 4) -> None:
        if epochs <= 0:
            raise DomainLMError(f"epochs is {epochs}; it must be above 0.")
        self.fine_tune, self.epochs = fine_tune, epochs
        self.settings = {"fine_tune": fine_tune, "epochs": epochs}
        self.learner = lru_cache(maxsize=1)(lambda model: Learner(model, self))

    def __str__(self) -> str:
        encoder = "is fine-tuned with the head" if self.fine_tune else "is frozen, and a head is trained on it"
        return f"The encoder {encoder} for {self.epochs:g} epochs, or at least {_FEWEST_STEPS} steps."


def _on_best_device() -> AbstractContextManager:
    """Thinc makes its models, and sends their tensors, where its current backend is. The caller's comes back after."""
    if best_device().type != "cuda":
        return nullcontext()
    if compat.has_cupy_gpu:
        return use_ops("cupy")
    warn_once("There is a GPU, but spaCy needs the package cupy to train on it: the downstream tasks take the CPU.")
    return nullcontext()


class Learner:
    """A model's encoder. Frozen, it encodes each sentence once for all folds and seeds."""

    def __init__(self, model: str, training: Training) -> None:
        reuse_memory()
        self.training = training
        self.encoded: set[str] = set()
        self.nlp = blank("en")  # only its vocabulary is used: the docs bring their own tokens
        self.sentencizer = self.nlp.add_pipe("domainlm_sentencizer")
        architecture = {"@architectures": "domainlm.SentenceEncoder.v1", "name": model}
        with _on_best_device():
            self.transformer = cast(Any, self.nlp.add_pipe("transformer", config={"model": architecture}))
            self.transformer.model.initialize()
        weights = self.transformer.model.transformer.state_dict()
        self.start = {name: w.to("cpu", copy=True) for name, w in weights.items()} if training.fine_tune else None
        self.transformer.model.cache = None if training.fine_tune else FeatureCache(_CACHE_BYTES)

    def predict(self, factory: str, train: Sequence[Doc], test: Sequence[Doc], seed: int) -> list[Doc]:
        """New copies of the `test` docs, annotated by a new head that has learnt from `train`."""
        with _on_best_device():
            return self._predict(factory, train, test, seed)

    def _predict(self, factory: str, train: Sequence[Doc], test: Sequence[Doc], seed: int) -> list[Doc]:
        fix_random_seed(seed)
        listener = {"grad_factor": float(self.training.fine_tune)}
        head: Any = self.nlp.add_pipe(factory, "head", config={"model": {"tok2vec": listener}})
        self.transformer.listener_map.clear()
        self.transformer.find_listeners(head)
        head.initialize(lambda: map(self._example, train), nlp=self.nlp)
        if self.start:
            self.transformer.model.transformer.load_state_dict(self.start)
        else:
            self._encode([*train, *test])
        self._fit(train, random.Random(seed))
        docs = list(map(drop_transformer_data, self.nlp.pipe(map(self._copy, test), batch_size=_BATCH)))
        self.nlp.remove_pipe("head")
        return docs

    def _fit(self, train: Sequence[Doc], generator: random.Random) -> None:
        steps = max(_FEWEST_STEPS, math.ceil(self.training.epochs * len(train) / _BATCH))
        optimizer = Adam(cast(Any, warmup_linear(0.003, steps // 10, steps)), beta2=0.98, use_averages=False)
        frozen = [] if self.training.fine_tune else ["transformer"]
        batches: list[list[Doc]] = []
        while len(batches) < steps:
            batches += minibatch(generator.sample(train, len(train)), _BATCH)
        for batch in batches[:steps]:
            self.nlp.update(list(map(self._example, batch)), sgd=optimizer, exclude=frozen, annotates=frozen)
            optimizer.step_schedules()

    def _encode(self, docs: Sequence[Doc]) -> None:
        """Fill the cache in batches of like lengths, which is quicker than in those of training."""
        model = self.transformer.model
        for batch in minibatch(sorted((doc for doc in docs if doc.text not in self.encoded), key=len), 256):
            if model.cache.used_bytes < 0.99 * model.cache.max_bytes:
                model.predict(list(map(self._copy, batch)))
                self.encoded.update(doc.text for doc in batch)

    def _copy(self, doc: Doc) -> Doc:
        return self.sentencizer(Doc(self.nlp.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc]))

    def _example(self, doc: Doc) -> Example:
        return Example(self._copy(doc), doc)

"""The `masked_lm` component: it holds the model, and marks each doc as that model's to score."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import srsly
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from spacy_transformers.layers.hf_shim import HFShim
from transformers import AutoModelForMaskedLM

from .._compat import objects_of
from ..errors import DomainLMError
from ..models.checkpoints import fingerprint, load_masked_lm, quiet
from ..models.encoder import encoder_shim, load_hf_objects
from ..models.fast.int8 import is_int8, quantize
from ..models.masked_scoring import MaskedScorer, head_of
from ..models.runtime import share_cores
from ..models.tuning import top_layers_of, with_top_layers
from ..models.windows import Windower
from ..text.spelling import MASK
from . import masked_lm_extensions


class MaskedLM:
    """Scores docs when asked to. With `share`, it borrows that component's encoder.

    It then saves the head alone, and the language model's own top layers if that component tunes its.
    """

    def __init__(self, nlp: Language, name: str, model_name: str | None, share: str | None, eager: bool) -> None:
        self.name = name
        self.model_name = model_name
        self.share = share
        self.eager = eager
        self.fingerprint = ""
        self._nlp = nlp
        self._state: dict[str, Any] = {}  # what is saved: the fingerprints, the head, and the tied weights' names
        self._own_encoder: HFShim | None = None
        self._scorer: MaskedScorer | None = None

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]] | None = None, *, nlp: Language | None = None
    ) -> None:
        if not self.model_name:
            if self._state:
                return
            raise DomainLMError(f"'{self.name}' needs a model_name: a Hugging Face masked language model or folder.")
        model = load_masked_lm(self.model_name)
        head, embeddings = head_of(model), model.get_input_embeddings().weight
        tied = [key for key, weights in head.state_dict().items() if weights.data_ptr() == embeddings.data_ptr()]
        self._state = {
            "encoder_fingerprint": fingerprint(model.base_model),
            "fingerprint": fingerprint(model.base_model, head),
            "head": safetensors.torch.save({k: w.clone() for k, w in head.state_dict().items() if k not in tied}),
            "tied": tied,
        }
        if tuned := getattr(self._shared(), "tuned_layers", 0) if self.share in self._nlp.component_names else 0:
            self._state["top_layers"] = [
                safetensors.torch.save(layer.state_dict()) for layer in top_layers_of(model.base_model, tuned)
            ]
        self._adopt(None if self.share else encoder_shim(load_hf_objects(self.model_name)))

    def follow_int8(self, typical: Sequence[str]) -> None:
        """Become a model of its own on the int8 encoder. A shared one must have been rounded by its component.

        One that has top layers of its own must come before that component: it rounds a copy of the rest.
        """
        tokenizer, encoder = self._encoder()
        if self.has_top_layers:
            encoder = deepcopy(self._with_top_layers(encoder))
            self._own_encoder = encoder_shim(
                replace(objects_of(self._shared().layers[0].shims[0]), transformer=encoder)
            )
            del self._state["top_layers"]
        if self._own_encoder is not None:
            quantize(encoder, Windower(tokenizer, encoder).first_windows(typical))
        elif not is_int8(encoder):
            raise DomainLMError(f"'{self.share}' is no domainlm.SentenceEncoder, so it cannot be optimized.")
        rounded = fingerprint(encoder)
        whole = hashlib.sha256((self.fingerprint + rounded).encode()).hexdigest()[: len(rounded)]
        self._state = {**self._state, "encoder_fingerprint": rounded, "fingerprint": whole}
        self._adopt(self._own_encoder)

    @property
    def has_top_layers(self) -> bool:
        return "top_layers" in self._state

    def _with_top_layers(self, encoder: Any) -> Any:
        if not self.has_top_layers:
            return encoder
        layers = deepcopy(top_layers_of(encoder, len(self._state["top_layers"])))
        for layer, weights in zip(layers, self._state["top_layers"], strict=True):
            layer.load_state_dict(safetensors.torch.load(weights))
        return with_top_layers(encoder, layers)

    def _adopt(self, own_encoder: HFShim | None) -> None:
        self._own_encoder = own_encoder
        self._scorer = None
        self.fingerprint = self._state["fingerprint"]
        masked_lm_extensions.register(self)

    @property
    def scorer(self) -> MaskedScorer:
        """The model, which is put together on first use."""
        if self._scorer is None:
            tokenizer, encoder = self._encoder()
            encoder = self._with_top_layers(encoder)
            if fingerprint(encoder) != self._state["encoder_fingerprint"]:
                raise DomainLMError(
                    f"'{self.name}' was made for other weights than those of '{self.share}'. "
                    "A fine-tuned or replaced encoder cannot be shared: set share = null."
                )
            with torch.device("meta"), quiet():
                model = AutoModelForMaskedLM.from_config(encoder.config)
            setattr(model, model.base_model_prefix, encoder)
            weights = {k: w.to(encoder.device) for k, w in safetensors.torch.load(self._state["head"]).items()}
            weights |= dict.fromkeys(self._state["tied"], encoder.get_input_embeddings().weight)
            head_of(model).load_state_dict(weights, assign=True)
            self._scorer = MaskedScorer(model, tokenizer)
        return self._scorer

    def _encoder(self) -> tuple[Any, Any]:
        self._check()
        owner = self._shared() if self._own_encoder is None else objects_of(self._own_encoder)
        return owner.tokenizer, owner.transformer

    def _check(self) -> None:
        if not self._state:
            raise DomainLMError(f"'{self.name}' has no model yet: call nlp.initialize().")
        if self._own_encoder is not None:
            return
        if self.share is None:
            raise DomainLMError(f"'{self.name}' was saved without an encoder: to stop sharing one, initialize it anew.")
        if self.share not in self._nlp.component_names:
            raise DomainLMError(f"'{self.name}' shares the encoder of '{self.share}', which this pipeline lacks.")

    def _shared(self) -> Any:
        return self._nlp.get_pipe(self.share).model  # type: ignore[arg-type, attr-defined]

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            self._check()  # fail now, rather than when a score is first read
            for doc in docs:
                masked_lm_extensions.claim(doc, self)
            if self.eager:
                masked_lm_extensions.compute(docs)
            yield from docs

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with quiet():
            encoder = self._own_encoder.to_bytes() if self._own_encoder else None
        return srsly.msgpack_dumps({"state": self._state, "encoder": encoder})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "MaskedLM":
        message: Any = srsly.msgpack_loads(bytes_data)
        self._state = message["state"]
        if self._state:
            self._adopt(encoder_shim().from_bytes(message["encoder"]) if message["encoder"] else None)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        (Path(path) / "model").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "MaskedLM":
        return self.from_bytes((Path(path) / "model").read_bytes())

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_scorer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        share_cores()
        self.__dict__.update(state)
        masked_lm_extensions.register(self)


@Language.factory(
    "domainlm_masked_lm",
    assigns=["doc._.pseudo_log_likelihood", "doc._.pseudo_perplexity", "token._.surprisal"],
    default_config={"model_name": None, "share": None, "eager": False},
)
def make_masked_lm(nlp: Language, name: str, model_name: str | None, share: str | None, eager: bool) -> MaskedLM:
    if hasattr(nlp.tokenizer, "add_special_case"):
        nlp.tokenizer.add_special_case(MASK, [{"ORTH": MASK}])
    return MaskedLM(nlp, name, model_name, share, eager)

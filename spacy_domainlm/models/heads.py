"""Thinc architectures that join a `tok2vec` layer, usually a listener, to one of the networks."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, cast

import numpy
import safetensors.torch
import srsly
import torch
from spacy import registry
from spacy.tokens import Doc
from thinc.api import Model, PyTorchShim, get_torch_default_device, torch2xp, xp2torch

from .._compat import network_of, set_network
from ..errors import DomainLMError
from .encoder import words_as_read
from .fast.onednn import fast_products
from .networks import Classifier, RoleLabeller, Tagger
from .ngrams import ContextTagger, NgramClassifier, WordTagger
from .runtime import prepare_process
from .side_by_side import Lane


@registry.architectures("domainlm.Classifier.v1")
def build_classifier(tok2vec: Model, width: int = 128, depth: int = 1, dropout: float = 0.2) -> Model:
    """Takes docs and their sentences; gives a row of scores for each sentence."""
    return _head(Classifier, tok2vec, width, depth, dropout)


@registry.architectures("domainlm.NgramClassifier.v1")
def build_ngram_classifier(tok2vec: Model, width: int = 128, depth: int = 1, dropout: float = 0.2) -> Model:
    """As `domainlm.Classifier.v1`, and it also learns the words themselves, for jargon that the encoder lacks."""
    return _head(NgramClassifier, tok2vec, width, depth, dropout)


@registry.architectures("domainlm.Tagger.v1")
def build_tagger(tok2vec: Model, width: int = 256, depth: int = 1, dropout: float = 0.2) -> Model:
    """Takes docs and their sentences; gives a row of scores for each token of each sentence."""
    return _head(Tagger, tok2vec, width, depth, dropout)


@registry.architectures("domainlm.WordTagger.v1")
def build_word_tagger(tok2vec: Model, width: int = 256, depth: int = 1, dropout: float = 0.2) -> Model:
    """As `domainlm.Tagger.v1`, and it also learns the words themselves, their ends and their shapes."""
    return _head(WordTagger, tok2vec, width, depth, dropout)


@registry.architectures("domainlm.ContextTagger.v1")
def build_context_tagger(tok2vec: Model, width: int = 128, depth: int = 1, dropout: float = 0.2) -> Model:
    """As `domainlm.WordTagger.v1`, and it also takes the names of each sentence's section and list."""
    return _head(ContextTagger, tok2vec, width, depth, dropout)


@registry.architectures("domainlm.RoleLabeller.v1")
def build_role_labeller(tok2vec: Model, width: int = 256, depth: int = 2, dropout: float = 0.2) -> Model:
    """Takes docs, their sentences and predicates; gives verb scores and, if there are predicates, role scores."""
    return _head(RoleLabeller, tok2vec, width, depth, dropout)


def _head(network: type[torch.nn.Module], tok2vec: Model, width: int, depth: int, dropout: float) -> Model:
    if width < 2 or width % 2 or depth < 1 or not 0 <= dropout < 1:
        raise DomainLMError(
            f"A head has width {width}, depth {depth} and dropout {dropout}; "
            "it needs an even width, a depth of 1 or more and a dropout from 0 to below 1."
        )
    shim = _NetworkShim(partial(network, width=width, depth=depth, dropout=dropout))
    return Model(network.__name__, _forward, layers=[tok2vec], refs={"tok2vec": tok2vec}, shims=[shim])


def initialize_head(model: Model, docs: list[Doc], **sizes: int) -> None:
    """Give the head new random weights. `sizes` are the network's, apart from that of its input."""
    tok2vec = model.get_ref("tok2vec")
    listener = next((node for node in tok2vec.walk() if hasattr(node, "upstream_name")), None)
    if listener is None:
        tok2vec.initialize(X=docs)
    elif not listener.has_dim("nO"):
        raise DomainLMError(
            "A head needs an initialised 'transformer' before it in the pipeline. "
            "If that is frozen, set [initialize.before_init] to domainlm.frozen_encoder.v1."
        )
    shim: Any = model.shims[0]
    shim.build({"n_inputs": (listener or tok2vec).get_dim("nO"), **sizes})


def copy_weights(model: Model, source: Model, rows: Mapping[str, tuple[Sequence[str], Sequence[str]]]) -> None:
    """Start a head from another. `rows` names the rows, here and there, of each layer that has one for each label."""
    ours, theirs = (network_of(head.shims[0]).state_dict() for head in (model, source))
    for name, weights in ours.items():
        if name.startswith(("words.", "widen.")) and name not in theirs:  # a WordTagger can start from a Tagger
            weights.mul_(name == "widen.weight")
            continue
        if name == "ngrams.weight" and name in theirs:  # its labels are columns
            weights, theirs[name] = weights.T, theirs[name].T
        names = rows.get(name.rpartition(".")[0])
        if name not in theirs or weights.shape[bool(names) :] != theirs[name].shape[bool(names) :]:
            raise DomainLMError("The head to start from has another architecture, width or encoder.")
        if names is None:
            weights.copy_(theirs[name])
            continue
        there = {label: row for row, label in enumerate(names[1])}
        shared = [row for row, label in enumerate(names[0]) if label in there]
        weights[shared] = theirs[name][[there[names[0][row]] for row in shared]]


def copy_tables(model: Model, source: Model) -> None:
    """What a head has learnt of spelling and of sections, which holds on any encoder and at any width."""
    theirs = dict(network_of(source.shims[0]).named_modules())
    for name, module in network_of(model.shims[0]).named_modules():
        if isinstance(module, torch.nn.EmbeddingBag):
            module.load_state_dict(theirs[name].state_dict())


def is_initialized(model: Model) -> bool:
    return bool(model.shims[0].cfg)


def lane_of(model: Model) -> Lane:
    return cast(_NetworkShim, model.shims[0]).lane


class _NetworkShim(PyTorchShim):
    """A network that is built once its sizes are known, and saved as safetensors rather than as a pickle."""

    lane = Lane()  # for one that version 0.1.0 pickled

    def __init__(self, factory: Callable[..., torch.nn.Module]) -> None:
        super().__init__(torch.nn.Module())
        self.factory, self.lane = factory, Lane()

    def finish_update(self, optimizer: Any) -> None:
        if getattr(optimizer, "averages", True) is None:  # the copy keeps this step's rate
            self.lane.do(partial(super().finish_update, copy(optimizer)))
        else:  # spaCy reads the averages without asking the head
            self.lane.wait()
            super().finish_update(optimizer)

    def build(self, sizes: dict[str, int]) -> None:
        prepare_process()
        self.cfg = sizes
        set_network(self, self.factory(**sizes).to(get_torch_default_device()))

    def to_bytes(self) -> bytes:
        self.lane.wait()
        return srsly.msgpack_dumps({"sizes": self.cfg, "state": safetensors.torch.save(network_of(self).state_dict())})

    def from_bytes(self, bytes_data: bytes) -> "_NetworkShim":
        message: Any = srsly.msgpack_loads(bytes_data)
        if message["sizes"]:
            self.build(message["sizes"])
            try:
                network_of(self).load_state_dict(safetensors.torch.load(message["state"]))
            except RuntimeError:
                raise DomainLMError(
                    "A head was trained with another architecture, width or depth than the config gives it. "
                    "To change these, train it again."
                ) from None
        return self


def _forward(model: Model, inputs: tuple[Any, ...], is_train: bool) -> tuple[list[Any], Callable]:
    docs, *arguments = inputs
    tok2vec, network = model.get_ref("tok2vec"), network_of(model.shims[0])
    per_doc, backprop_tok2vec = tok2vec(docs, is_train)
    if any(len(array) != len(doc) for array, doc in zip(per_doc, docs, strict=True)):
        raise DomainLMError("Tokens were merged or split after this encoder read them: do that before it.")
    if isinstance(network, NgramClassifier | WordTagger | ContextTagger):
        arguments.append([word for doc in docs for word in words_as_read(doc)])
    (lane := lane_of(model)).wait()
    device = next(network.parameters()).device
    vectors = xp2torch(model.ops.xp.concatenate([array for array in per_doc if len(array)]), device=device)
    vectors.requires_grad_(is_train and not any(node.attrs.get("grad_factor") == 0 for node in tok2vec.walk()))
    with torch.set_grad_enabled(is_train), fast_products():
        outputs = network.train(is_train)(vectors, *arguments)

    def backprop(d_outputs: Sequence[Any]) -> None:
        gradients = [xp2torch(model.ops.asarray(d), device=device) for d in d_outputs]
        lane.do(partial(torch.autograd.backward, outputs, gradients))
        if vectors.requires_grad:
            lane.wait()
            ends = numpy.cumsum([len(doc) for doc in docs])[:-1].tolist()
            backprop_tok2vec(list(model.ops.xp.split(torch2xp(cast(torch.Tensor, vectors.grad)), ends)))

    return [output.detach().cpu().numpy() for output in outputs], backprop

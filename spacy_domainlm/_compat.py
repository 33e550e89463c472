"""Every use of another library's private interface, and every patch to one, with the version that needs it."""

import copy
import functools
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import catalogue
import srsly.msgpack
import torch
from spacy_transformers import Transformer
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM
from transformers.initialization import no_init_weights

_BUILDING = threading.Lock()


def has_avx512_bf16() -> bool:
    """torch 2.13 has no public test for one instruction set."""
    return torch.cpu._is_avx512_bf16_supported()


def has_vnni() -> bool:
    """torch 2.13, as above."""
    return torch.cpu._is_vnni_supported()


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch 2.13 sends float32 products to oneDNN only through this operator."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def with_submodule(module: nn.Module, name: str, replacement: nn.Module) -> Any:
    """A view of a module with one child replaced. In torch 2.13 a shallow copy shares its table of children."""
    view = copy.copy(module)
    vars(view).pop("forward", None)  # the wrapper of Accelerate 1.16, which is bound to the original
    view._modules = {**module._modules, name: replacement}
    return view


@contextmanager
def next_forward(module: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    """Replace the module's next call. The masked-LM classes of Transformers 5.27 cannot be given hidden states."""

    def once(*arguments: Any, **settings: Any) -> Any:
        del module.forward
        return forward(*arguments, **settings)

    module.forward = once
    try:
        yield
    finally:
        vars(module).pop("forward", None)


@contextmanager
def without_random_weights() -> Iterator[None]:
    """Transformers 5.27 patches torch for this, and two overlapping uses would leave it patched for good."""
    with _BUILDING, no_init_weights():
        yield


def spans_as_stored(group: Any) -> Iterator[tuple[int, int, int, int, int]]:
    """Each span's offsets, label, kb_id and id. spaCy 3.8 cannot read a span that a merge has left past the end."""
    message: Any = srsly.msgpack_loads(group.to_bytes())
    for span_id, kb_id, label, _, _, start, end in (struct.unpack(">QQQllll", span) for span in message["spans"]):
        yield start, end, label, kb_id, span_id


def has_masked_lm_class(config: Any) -> bool:
    """Transformers 5.27 tells this otherwise only by failing to load."""
    return type(config) in AutoModelForMaskedLM._model_mapping


def use_one_gpu(arguments: Any) -> None:
    """The Trainer of Transformers 5.27 has no setting that keeps a process from DataParallel."""
    arguments._n_gpu = min(arguments.n_gpu, 1)


def network_of(shim: Any) -> Any:
    """Thinc 10 has no accessor for the torch module of a shim."""
    return shim._model


def set_network(shim: Any, network: nn.Module) -> None:
    """Thinc 10, as above."""
    shim._model = network


def objects_of(shim: Any) -> Any:
    """spacy-transformers 2.0 has no accessor for the tokenizer and the encoder of a shim."""
    return shim._hfmodel


def set_objects(shim: Any, objects: Any) -> None:
    """spacy-transformers 2.0, as above."""
    shim._hfmodel, shim._model = objects, objects.transformer


def take_over(model: Any, forward: Callable[..., Any], shim: Any) -> None:
    """The TransformerModel of spacy-transformers 2.0 takes neither its forward pass nor what stores its encoder."""
    model._func = forward
    model.layers[0].shims[0] = shim


@functools.cache
def read_encoders_from_their_files() -> None:
    """The `transformer` of spacy-transformers 2.0 reads its model's whole file first."""
    original = Transformer.from_disk

    @functools.wraps(original)
    def from_disk(self: Any, path: str | Path, *, exclude: Iterable[str] = ()) -> Any:
        if "model" not in exclude and getattr(self.model, "reads_own_file", False):
            self.model.from_disk(Path(path, "model"))
            exclude = [*exclude, "model"]
        return original(self, path, exclude=exclude)

    Transformer.from_disk = from_disk  # type: ignore[method-assign]


def drop_graph_bytes(session: Any) -> None:
    """ONNX Runtime 1.32 keeps a third copy of the weights, which only its fallback reads."""
    session.disable_fallback()
    session._model_bytes = None


@functools.cache
def remember_msgpack_hooks() -> None:
    """srsly 2.5 searches all entry points for every message, which is most of the time that a DocBin takes."""
    for hooks in (srsly.msgpack.msgpack_encoders, srsly.msgpack.msgpack_decoders):
        search = functools.cache(lambda _, get_all=hooks.get_all: get_all())
        vars(hooks)["get_all"] = lambda search=search: search(len(catalogue.REGISTRY))

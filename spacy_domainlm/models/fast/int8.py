"""An int8 encoder: still a Transformers model, but with a rounded vocabulary, and its layers in ONNX Runtime."""

import os
import platform
from collections.abc import Sequence
from contextlib import ExitStack
from copy import copy
from importlib.util import find_spec
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from ..._compat import drop_graph_bytes, has_vnni, with_submodule
from ...errors import DomainLMError
from ...extras import require
from ..runtime import has_fast_bf16
from ..windows import pad
from .int8_graph import build_graph, has_known_activation, round_to_int8, rounding_inputs

MARK = "domainlm_int8"  # in the config: the size of the graph
BERT_LAYOUT = ("bert", "camembert", "roberta", "xlm-roberta")
_LIBRARIES = ("onnx", "onnxruntime")
_LEAST_PIECES, _LEAST_WIDTH = 30_000, 384
_CALIBRATION = 40  # windows, and pieces of each


def is_int8(encoder: Any) -> bool:
    return hasattr(encoder.config, MARK)


def gives_bert_layout(config: Any) -> bool:
    return config.model_type in BERT_LAYOUT and not config.is_decoder


def has_bert_layout(encoder: Any) -> bool:
    return gives_bert_layout(encoder.config)


def quantize(encoder: Any, windows: Sequence[Sequence[int]]) -> None:
    """Turn the encoder into its int8 variant, in place. Some typical wrapped windows show its activations' ranges."""
    if is_int8(encoder):
        raise DomainLMError("The pipeline is already optimized.")
    if not (has_bert_layout(encoder) and has_known_activation(encoder)):
        kinds = ", ".join(BERT_LAYOUT)
        raise DomainLMError(f"The encoder is a {encoder.config.model_type}; int8 is for {kinds}, with GELU.")
    layers, table = _int8_layers(encoder.cpu(), windows), encoder.get_input_embeddings().weight.detach()
    setattr(encoder.config, MARK, len(layers.graph))
    make_room(encoder)
    encoder.encoder, embeddings = layers, encoder.get_input_embeddings()
    embeddings.codes.data, embeddings.scales.data = round_to_int8(table)


def quickest_view(encoder: Any, windows: Sequence[Sequence[int]]) -> Any:
    """For reading these windows once, roughly: a view with int8 layers where making that pays, or else the encoder."""
    if not rounding_pays(encoder, sum(map(len, windows))) or has_fast_bf16(encoder.device):
        return encoder
    view = with_submodule(encoder, "encoder", _int8_layers(encoder, some_of(windows)))
    view.config = copy(encoder.config)
    setattr(view.config, MARK, len(view.encoder.graph))
    return view


def rounding_pays(encoder: Any, pieces: int) -> bool:
    """Whether int8 can be had here, and would save more time on so many pieces than making it takes."""
    able = has_bert_layout(encoder) and has_known_activation(encoder) and all(map(find_spec, _LIBRARIES))
    slow = encoder.device.type == "cpu" and not is_int8(encoder)
    return able and slow and pieces >= _LEAST_PIECES and encoder.config.hidden_size >= _LEAST_WIDTH


def some_of(windows: Sequence[Sequence[int]]) -> list[Sequence[int]]:
    """Enough to show the ranges, for an encoder that is not stored."""
    return [window[:_CALIBRATION] for window in windows[:: len(windows) // _CALIBRATION + 1]]


def _int8_layers(encoder: Any, windows: Sequence[Sequence[int]]) -> "Int8Layers":
    graph = build_graph(encoder, _linear_inputs(encoder, windows))
    layers = Int8Layers(len(graph), encoder.config.num_hidden_layers)
    layers.graph.data = torch.frombuffer(bytearray(graph), dtype=torch.uint8)
    return layers


def _linear_inputs(encoder: Any, windows: Sequence[Sequence[int]]) -> dict[nn.Module, Tensor]:
    inputs, seen = pad(windows, encoder.config.pad_token_id, encoder.device), {}

    def note(module: nn.Module, arguments: tuple[Tensor]) -> None:
        seen[module] = arguments[0][inputs["attention_mask"].bool()]

    with ExitStack() as stack, torch.no_grad():
        for layer in encoder.encoder.layer:
            for module in (layer.attention.self.query, layer.attention.output.dense, layer.intermediate.dense):
                stack.enter_context(module.register_forward_pre_hook(note))
        encoder.eval()(**inputs)
    return seen


def _activation_bits() -> int:
    """An x86 processor without VNNI adds up pairs of products in 16 bits, which 8-bit activations would overflow."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return 7 if x86 and not has_vnni() else 8


def make_room(encoder: Any) -> None:
    """Give an encoder whose config has the mark the int8 modules, which are still to be filled."""
    require("onnxruntime", "onnx", "An optimized pipeline")
    encoder.encoder = Int8Layers(getattr(encoder.config, MARK), encoder.config.num_hidden_layers)
    encoder.set_input_embeddings(Int8Embeddings(*encoder.get_input_embeddings().weight.shape))
    encoder.pooler = None


def _fixed(*shape: int, dtype: torch.dtype) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape, dtype=dtype), requires_grad=False)


class Int8Embeddings(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.codes = _fixed(count, width, dtype=torch.int8)
        self.scales = _fixed(count, 1, dtype=torch.float32)

    @property
    def weight(self) -> Tensor:
        """The whole table, for a masked-LM head that is tied to it."""
        return self.codes * self.scales

    def forward(self, ids: Tensor) -> Tensor:
        return self.codes[ids] * self.scales[ids]


class Int8Layers(nn.Module):
    """Runs on the CPU, with as many threads as torch has."""

    def __init__(self, size: int, depth: int) -> None:
        super().__init__()
        self.graph = _fixed(size, dtype=torch.uint8)
        self.depth = depth
        self._sessions: dict[int, Any] = {}  # by process: a fork can neither use nor close its parent's threads

    def forward(self, states: Tensor, lengths: Sequence[int], count: int, wanted: Tensor | None) -> list[Tensor]:
        """The top `count` layers. Of the last, only the `wanted` rows, if there are such."""
        sizes = numpy.array(lengths, dtype="int32")
        filled = numpy.arange(sizes.max()) < sizes[:, None]
        inputs = {
            "states": states.cpu().numpy(),
            "spread": filled.cumsum(dtype="int64").reshape(filled.shape) - 1,
            "lengths": sizes,
            "real": numpy.flatnonzero(filled).astype("int64"),
            "wanted": (torch.arange(len(states)) if wanted is None else wanted).cpu().numpy(),
            **rounding_inputs(_activation_bits()),
        }
        names = [str(number) for number in range(1, self.depth + 1)][-count:]
        return [torch.from_numpy(layer).to(states.device) for layer in self._session().run(names, inputs)]

    def _session(self) -> Any:
        if os.getpid() not in self._sessions:
            runtime = require("onnxruntime", "onnx", "An optimized pipeline")
            runtime.disable_telemetry_events()
            options = runtime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            options.enable_mem_pattern = False  # it keeps a plan for every shape that it has seen
            options.add_session_config_entry("session.force_spinning_stop", "1")  # the heads need the cores next
            graph = self.graph.cpu().numpy().tobytes()
            session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            drop_graph_bytes(session)
            self._sessions[os.getpid()] = session
        return self._sessions[os.getpid()]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_sessions": {}}

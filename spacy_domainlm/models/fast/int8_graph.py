"""The layers of an encoder with BERT's layout, as an ONNX graph with int8 weights.

Like `packed`, the graph multiplies no padding. Each piece's activations are rounded on a scale of their own, so a
window's result does not depend on its batch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
import torch
from numpy.typing import NDArray

from ...extras import require

_ACTIVATIONS = {"gelu": "BiasGelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_DOMAIN = "com.microsoft"
_LEAST_ACTIVATED_RANGE = 3.0  # so that the sixteenth of it below 0 holds GELU's minimum of -0.17


def has_known_activation(encoder: Any) -> bool:
    return encoder.config.hidden_act in _ACTIVATIONS


def rounding_inputs(bits: int) -> dict[str, NDArray]:
    """The graph's inputs that say how activations are rounded: the code of 0, and the size of a step."""
    top = 2**bits - 1
    inputs: dict[str, NDArray] = {}
    for kind, zero in (("centred", 2 ** (bits - 1)), ("activated", top // 16)):
        inputs |= {f"{kind}_zero": numpy.array(zero, "uint8"), f"{kind}_step": numpy.array(1 / (top - zero), "f")}
    return inputs


@torch.no_grad()
def build_graph(encoder: Any, seen: Mapping[torch.nn.Module, torch.Tensor]) -> bytes:
    """`seen` has some inputs of each linear layer. The outputs are the layers, from "1"; the last, its `wanted` rows.

    `states` has a row for each piece. For attention, `spread` lays these out as padded windows of `lengths`, and
    `real` has each piece's place in those.
    """
    graph, config = _Graph(), encoder.config
    states = "states"
    for number, layer in enumerate(encoder.encoder.layer, 1):
        own, real, widen = layer.attention.self, "real", layer.intermediate.dense
        rounded = graph.centred(states, seen[own.query])
        products, biases = zip(*(graph.linear(rounded, part) for part in (own.query, own.key, own.value)), strict=True)
        parts = [*(graph.op("Gather", product, "spread") for product in products), graph.weights(torch.cat(biases))]
        context = graph.op("MultiHeadAttention", *parts, "lengths", domain=_DOMAIN, num_heads=own.num_attention_heads)
        if number == config.num_hidden_layers:
            real, states = graph.op("Gather", real, "wanted"), graph.op("Gather", states, "wanted")
        context = graph.op("Gather", graph.op("Flatten", context, axis=2), real)
        output = layer.attention.output
        states = graph.residual(graph.centred(context, seen[output.dense]), states, output)
        wide, bias = graph.linear(graph.centred(states, seen[widen]), widen)
        wide = graph.op(_ACTIVATIONS[config.hidden_act], wide, graph.weights(bias), domain=_DOMAIN)
        states = graph.residual(graph.activated(wide, widen.out_features), states, layer.output, name=str(number))
    return graph.serialize(config.hidden_size, config.num_hidden_layers)


class _Rounded(NamedTuple):
    """Activations that are `codes`, in steps of their `kind`, times each row's `largest` and `spread`, plus `mean`."""

    codes: str
    kind: str
    largest: str
    mean: torch.Tensor
    spread: torch.Tensor


class _Graph:
    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx", "Optimizing a pipeline")
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []

    def op(self, kind: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"{kind}-{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, inputs, [name], **attributes))
        return name

    def weights(self, values: torch.Tensor) -> str:
        name = f"weights-{len(self.tensors)}"
        self.tensors.append(self.onnx.numpy_helper.from_array(values.detach().cpu().contiguous().numpy(), name))
        return name

    def centred(self, inputs: str, seen: torch.Tensor) -> _Rounded:
        """Each dimension loses its mean and about half of its range to the weights, as in SmoothQuant."""
        mean = seen.mean(0)
        spread = (seen - mean).abs().amax(0).clamp(min=1e-3).sqrt()
        values = self.op("Mul", self.op("Sub", inputs, self.weights(mean)), self.weights(1 / spread))
        least = self.op("Neg", self.op("ReduceMin", values, axes=[1]))
        return self._rounded(values, "centred", [least, self.weights(torch.tensor(1e-6))], mean, spread)

    def activated(self, inputs: str, width: int) -> _Rounded:
        """GELU's output is hardly ever negative, so nearly all steps go to the positive side."""
        floor = self.weights(torch.tensor(_LEAST_ACTIVATED_RANGE))
        return self._rounded(inputs, "activated", [floor], torch.zeros(width), torch.ones(width))

    def _rounded(self, values: str, kind: str, bounds: list[str], mean: torch.Tensor, spread: torch.Tensor) -> _Rounded:
        largest = self.op("Max", self.op("ReduceMax", values, axes=[1]), *bounds)
        codes = self.op("QuantizeLinear", self.op("Div", values, largest), f"{kind}_step", f"{kind}_zero")
        return _Rounded(codes, kind, largest, mean, spread)

    def linear(self, inputs: _Rounded, layer: torch.nn.Linear) -> tuple[str, torch.Tensor]:
        """The product, and the bias that the next operator is to add."""
        codes, scales = round_to_int8(layer.weight * inputs.spread)
        stored = [self.weights(codes.T), f"{inputs.kind}_step", self.weights(scales[:, 0]), f"{inputs.kind}_zero"]
        product = self.op("MatMulIntegerToFloat", inputs.codes, *stored, domain=_DOMAIN)
        return self.op("Mul", product, inputs.largest), layer.bias + layer.weight @ inputs.mean

    def residual(self, inputs: _Rounded, skipped: str, block: Any, name: str | None = None) -> str:
        """With two `Add`s, ONNX Runtime would put its SkipLayerNormalization here, which is several times slower."""
        norm, (product, bias) = block.LayerNorm, self.linear(inputs, block.dense)
        total = self.op("Add", self.op("Sum", product, skipped), self.weights(bias))
        return self.op("LayerNormalization", total, *map(self.weights, norm.parameters()), name=name, epsilon=norm.eps)

    def serialize(self, width: int, depth: int) -> bytes:
        helper = self.onnx.helper

        def value(name: str, dtype: str, *shape: int | None) -> Any:
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype)), shape)

        inputs = [value("states", "f", None, width), value("spread", "int64", None, None)]
        inputs += [value("lengths", "int32", None), value("real", "int64", None), value("wanted", "int64", None)]
        inputs += [value(name, str(scalar.dtype)) for name, scalar in rounding_inputs(8).items()]
        outputs = [value(str(number), "f", None, width) for number in range(1, depth + 1)]
        graph = helper.make_graph(self.nodes, "layers", inputs, outputs, self.tensors)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()


def round_to_int8(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Codes, and for each stretch along the last axis the scale that turns them back into the values."""
    scales = values.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
    return (values / scales).round().to(torch.int8), scales

"""The layers of an encoder with BERT's layout, as an ONNX graph with int8 weights.

Like `packed`, the graph multiplies no padding. Weights and activations are rounded in blocks within one row, so a
window's result does not depend on its batch, and RoBERTa's few huge dimensions coarsen only their own block.
"""

from typing import Any

import numpy
import torch

from ..extras import require

BLOCK = 128
_ACTIVATIONS = {"gelu": "BiasGelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_DOMAIN = "com.microsoft"
_INT8_ARITHMETIC = 4  # MatMulNBits' accuracy_level


def has_known_activation(encoder: Any) -> bool:
    return encoder.config.hidden_act in _ACTIVATIONS


def build_graph(encoder: Any) -> bytes:
    """Its outputs are the layers, named from "1". The last has only the `wanted` rows.

    `states` has a row for each piece. For attention, `spread` lays these out as padded windows of `lengths`, and
    `real` has each piece's place in those.
    """
    graph, config = _Graph(), encoder.config
    states = "states"
    for number, layer in enumerate(encoder.encoder.layer, 1):
        own, real = layer.attention.self, "real"
        parts = [graph.op("Gather", graph.linear(states, part), "spread") for part in (own.query, own.key, own.value)]
        context = graph.op(
            "MultiHeadAttention", *parts, "", "lengths", domain=_DOMAIN, num_heads=own.num_attention_heads
        )
        if number == config.num_hidden_layers:
            real, states = graph.op("Gather", real, "wanted"), graph.op("Gather", states, "wanted")
        context = graph.op("Gather", graph.op("Flatten", context, axis=2), real)
        states = graph.residual(context, states, layer.attention.output)
        wide = graph.linear(states, layer.intermediate.dense, bias=False)
        wide = graph.op(
            _ACTIVATIONS[config.hidden_act], wide, graph.weights(layer.intermediate.dense.bias), domain=_DOMAIN
        )
        states = graph.residual(wide, states, layer.output, name=str(number))
    return graph.serialize(config.hidden_size, config.num_hidden_layers)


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
        self.tensors.append(self.onnx.numpy_helper.from_array(values.detach().cpu().numpy(), name))
        return name

    def linear(self, inputs: str, layer: torch.nn.Linear, bias: bool = True) -> str:
        padded = torch.nn.functional.pad(layer.weight.detach(), (0, -layer.in_features % BLOCK))
        codes, scales = round_to_int8(padded.unflatten(1, (-1, BLOCK)))
        stored = [self.weights((codes.short() + 128).byte()), self.weights(scales[..., 0])]
        stored += ["", "", self.weights(layer.bias)] if bias else []
        sizes: Any = {"K": layer.in_features, "N": layer.out_features, "bits": 8, "block_size": BLOCK}
        return self.op("MatMulNBits", inputs, *stored, domain=_DOMAIN, accuracy_level=_INT8_ARITHMETIC, **sizes)

    def residual(self, inputs: str, skipped: str, block: Any, name: str | None = None) -> str:
        norm, product = block.LayerNorm, self.linear(inputs, block.dense, bias=False)
        stored = map(self.weights, (norm.weight, norm.bias, block.dense.bias))
        return self.op("SkipLayerNormalization", product, skipped, *stored, name=name, domain=_DOMAIN, epsilon=norm.eps)

    def serialize(self, width: int, depth: int) -> bytes:
        helper = self.onnx.helper

        def value(name: str, dtype: str, *shape: int | None) -> Any:
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(numpy.dtype(dtype)), shape)

        inputs = [value("states", "f", None, width), value("spread", "int64", None, None)]
        inputs += [value("lengths", "int32", None), value("real", "int64", None), value("wanted", "int64", None)]
        outputs = [value(str(number), "f", None, width) for number in range(1, depth + 1)]
        graph = helper.make_graph(self.nodes, "layers", inputs, outputs, self.tensors)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()


def round_to_int8(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Codes, and for each stretch along the last axis the scale that turns them back into the values."""
    scales = values.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
    return (values / scales).round().to(torch.int8), scales

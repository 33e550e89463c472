"""Float32 linear layers through oneDNN, on processors with AVX-512.

On AMD's, torch's default, MKL, runs at little over half its speed. With AVX2 alone, MKL is the quicker.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..._compat import onednn_linear
from ..runtime import prepare_process

_LEAST_WEIGHTS = 2**16  # a smaller product is over before oneDNN has set it up


def fast_products() -> AbstractContextManager:
    """Within it, linear layers give the same result up to rounding. `torch.backends.mkldnn.enabled` turns it off."""
    prepare_process()
    usable = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    usable = usable and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return _OneDnn() if usable and torch.backends.mkldnn.enabled else nullcontext()


class _OneDnn(TorchFunctionMode):
    def __torch_function__(self, func: Callable, types: Any, args: Sequence = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and _suits(args[0], args[1]):
            return _Linear.apply(*args)
        return func(*args, **kwargs or {})


def _suits(inputs: Tensor, weight: Tensor) -> bool:
    plain = inputs.is_cpu and inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return plain and inputs.numel() > 0 and weight.numel() >= _LEAST_WEIGHTS


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        inputs = inputs.contiguous()  # given a slice as its second matrix, oneDNN is hundreds of times slower
        context.save_for_backward(inputs, weight)
        return onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        for_inputs, for_weight, for_bias = context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            onednn_linear(gradient, weight.T) if for_inputs else None,
            onednn_linear(rows.T, inputs.flatten(0, -2).T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )

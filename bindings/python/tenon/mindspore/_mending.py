"""Faults of MindSpore on the CPU that would keep stock networks from reaching their kernels."""

import contextlib
import functools
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from mindspore import Parameter, Tensor
from mindspore.ops.auto_generate import Conv2DExt, MaxPoolWithIndices
from mindspore.ops.function import nn_func

_Sizes = int | tuple[int, int]


def _max_pool2d(
    x: Tensor,
    kernel: _Sizes,
    stride: _Sizes | None,
    padding: _Sizes,
    dilation: _Sizes,
    ceil_mode: bool,
    _return_indices: bool,
) -> Any:
    strides = kernel if stride is None else stride
    return MaxPoolWithIndices(kernel, strides, padding, dilation, ceil_mode)(x)


def route_max_pool() -> None:
    """The primitive behind mint's max_pool2d is refused on the CPU before any kernel is sought."""
    nn_func.func_max_pool2d_op = _max_pool2d


def _storing_result(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(method)
    def update(self: Parameter, *arguments: Any, **keywords: Any) -> Tensor:
        self.copy_(method(self, *arguments, **keywords))
        return self

    return update


def update_parameters_in_place() -> None:
    """On the CPU, outside a graph, these methods give their result and leave the tensor as it was.

    The optimisers of mint step with them, and would learn nothing.
    """
    for name in ("add_", "sub_", "mul_", "div_", "floor_divide_", "remainder_", "exp_"):
        setattr(Parameter, name, _storing_result(getattr(Parameter, name)))


def spend_numpy_failure() -> None:
    """With NumPy 2, the first operator that is given an integer for a tuple raises SystemError.

    Later ones work. This call is such a one, and is refused before it starts MindSpore's device.
    """
    x = Tensor(np.zeros(1, np.float32))
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(TypeError):
        Conv2DExt()(x, x, None, 1, 1, 1, groups="not a number")

"""Faults of MindSpore on the CPU that would keep stock networks from reaching their kernels."""

import contextlib
import functools
import io
from typing import Any

import numpy as np
from mindspore import Tensor, ops
from mindspore.mint.optim import AdamW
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


_adamw_init = AdamW.__init__
_adamw_construct = AdamW.construct


def count_adamw_steps() -> None:
    """The AdamW of mint counts with Tensor.add_, which has no effect on the CPU outside a graph."""

    @functools.wraps(_adamw_init)
    def initialize(self: AdamW, *arguments: Any, **keywords: Any) -> None:
        _adamw_init(self, *arguments, **keywords)
        self.one_step = self.increase_tensor
        self.increase_tensor = Tensor(np.float32(0))

    def construct(self: AdamW, gradients: tuple[Tensor, ...]) -> Any:
        ops.assign_add(self.state_step, self.one_step)
        return _adamw_construct(self, gradients)

    AdamW.__init__ = initialize
    AdamW.construct = construct


def spend_numpy_failure() -> None:
    """With NumPy 2, the first operator that is given an integer for a tuple raises SystemError.

    Later ones work. This call is such a one, and is refused before it starts MindSpore's device.
    """
    x = Tensor(np.zeros(1, np.float32))
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(TypeError):
        Conv2DExt()(x, x, None, 1, 1, 1, groups="not a number")

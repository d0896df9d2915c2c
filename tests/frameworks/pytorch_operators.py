"""Every Tenon operator in terms of PyTorch, on f64, i64 and bool tensors.

A function's parameters are its schema's. Where PyTorch has a rule of its own, a comment says so.
"""

import math

import numpy as np
import torch
import torch.nn.functional as functional

SAME_NAME = """neg abs floor ceil round rsqrt exp expm1 log sin cos tanh erf bitwise_not
    add sub mul pow maximum minimum bitwise_and bitwise_or bitwise_xor not_equal less less_equal
    greater greater_equal relu sigmoid clamp matmul""".split()  # noqa: SIM905

OPERATORS = {name: getattr(torch, name) for name in SAME_NAME} | {
    # With MKL, PyTorch's own is not correctly rounded.
    "sqrt": np.errstate(invalid="ignore")(lambda x: torch.as_tensor(np.sqrt(x.numpy()))),
    "is_nan": torch.isnan,
    "equal": torch.eq,
    "shift_left": torch.bitwise_left_shift,
    "shift_right": torch.bitwise_right_shift,
    "select": torch.where,
    "silu": functional.silu,
    "copy": torch.clone,
    "swiglu": lambda gate, x: functional.silu(gate) * x,
    "gelu": lambda x, approximation="none": functional.gelu(x, approximate=approximation),
    "softmax": lambda x, axis=-1: x.softmax(axis),
    "log_softmax": lambda x, axis=-1: x.log_softmax(axis),
    "reshape": lambda x, shape: x.reshape(shape),
    "transpose": lambda x, permutation: x.permute(permutation),
    "broadcast": lambda x, shape: x.expand(shape),
    "concat": lambda *parts, axis=0: torch.cat(parts, axis),
    "iota": lambda length, dtype: torch.arange(length),
    "reduce_sum": lambda x, axes, keep_dims: reduce(torch.sum, x, axes, keep_dims),
    "reduce_prod": lambda x, axes, keep_dims: reduce(torch.prod, x, axes, keep_dims),
    "reduce_max": lambda x, axes, keep_dims: reduce(torch.amax, x, axes, keep_dims),
    "reduce_min": lambda x, axes, keep_dims: reduce(torch.amin, x, axes, keep_dims),
    "reduce_mean": lambda x, axes, keep_dims: reduce(torch.mean, x, axes, keep_dims),
    "argmax": lambda x, **attributes: position(torch.argmax, x, **attributes),
    "argmin": lambda x, **attributes: position(torch.argmin, x, **attributes),
    "cumsum": lambda x, **attributes: scan(torch.cumsum, 0, x, **attributes),
    "cumprod": lambda x, **attributes: scan(torch.cumprod, 1, x, **attributes),
    "sort": lambda x, axis, descending: x.sort(dim=axis, descending=descending, stable=True),
}


def operator(function):
    OPERATORS[function.__name__.removesuffix("_")] = function
    return function


@operator
def sign(x):
    # PyTorch gives 0 for NaN.
    return torch.where(x.isnan(), x, x.sign())


@operator
def log1p(x):
    # PyTorch's vector code gives 0 for the least subnormal, whose answer is itself.
    return torch.where(x.abs() == math.ulp(0), x, x.log1p())


@operator
def div(a, b, rounding):
    mode = {"truncate": "trunc", "floor": "floor"}[rounding]
    return torch.div(a, b, rounding_mode=None if a.is_floating_point() else mode)


@operator
def remainder(a, b, rounding):
    return torch.fmod(a, b) if rounding == "truncate" else torch.remainder(a, b)


@operator
def cast(x, dtype):
    if dtype == "bool":
        return x.bool()
    return x.double() if "f" in dtype else x.long()


@operator
def slice_(x, axis, start, end, step):
    # PyTorch has no negative steps.
    positions = torch.tensor(range(x.shape[axis])[start:end:step], dtype=torch.int64)
    return x.index_select(axis, positions)


def last_axis_first(pads_begin, pads_end):
    pairs = list(zip(pads_begin, pads_end, strict=True))
    return [pad for pair in reversed(pairs) for pad in pair]


@operator
def pad(x, value=None, *, pads_begin, pads_end):
    pads = last_axis_first(pads_begin, pads_end)
    if value is None:
        return functional.pad(x, pads)
    # PyTorch's own `value` passes through a double.
    inside = functional.pad(torch.ones_like(x, dtype=torch.bool), pads)
    return torch.where(inside, functional.pad(x, pads), value)


def reduce(function, x, axes, keep_dims):
    for axis in sorted((axis % x.dim() for axis in axes), reverse=True):
        x = function(x, axis, keepdim=keep_dims)
    return x


def position(function, x, axis, keep_dims, last):
    if last:
        return x.shape[axis] - 1 - function(x.flip(axis), axis, keepdim=keep_dims)
    return function(x, axis, keepdim=keep_dims)


def scan(function, identity, x, axis, exclusive, reverse):
    if reverse:
        return scan(function, identity, x.flip(axis), axis, exclusive, False).flip(axis)
    if exclusive:
        first = torch.full_like(x.narrow(axis, 0, 1), identity)
        x = torch.cat([first, x.narrow(axis, 0, x.shape[axis] - 1)], axis)
    return function(x, axis)


@operator
def gather(data, indices, axis, negative_indices):
    return data[(slice(None),) * (axis % data.dim()) + (indices,)]


@operator
def gather_elements(data, indices, axis, negative_indices):
    return data.gather(axis, indices % data.shape[axis])


@operator
def scatter(data, indices, updates, axis, negative_indices, reduction):
    function = torch.index_add if reduction == "add" else torch.index_copy
    return function(data, axis, indices % data.shape[axis], updates)


@operator
def scatter_elements(data, indices, updates, axis, negative_indices, reduction):
    function = torch.scatter_add if reduction == "add" else torch.scatter
    return function(data, axis, indices % data.shape[axis], updates)


def epilogue(sums, addend, activation, slope):
    activations = {
        "none": torch.clone,
        "relu": functional.relu,
        "gelu": functional.gelu,
        "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
        "silu": functional.silu,
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "leaky_relu": lambda x: functional.leaky_relu(x, slope),
        "hard_swish": functional.hardswish,
        "relu6": functional.relu6,
    }
    return activations[activation](sums if addend is None else sums + addend)


@operator
def linear(x, weight, bias=None, addend=None, activation="none", slope=0.01):
    return epilogue(functional.linear(x, weight.T, bias), addend, activation, slope)


@operator
def quantized_linear(x, weight, scales, bias=None, *, bits):
    levels = weight if bits == 8 else torch.stack([weight & 15, weight >> 4], -1).flatten(2)
    matrix = (levels.to(x.dtype) - 2 ** (bits - 1)) * scales[..., None]
    x = x.masked_fill(x.isinf(), torch.nan)
    return functional.linear(x, matrix.flatten(1)[:, : x.shape[-1]], bias)


@operator
def layer_norm(x, weight=None, bias=None, epsilon=1e-5):
    return functional.layer_norm(x, x.shape[-1:], weight, bias, epsilon)


@operator
def rms_norm(x, weight=None, epsilon=1e-6):
    return functional.rms_norm(x, x.shape[-1:], weight, epsilon)


@operator
def batch_norm(x, mean, variance, weight=None, bias=None, epsilon=1e-5):
    return functional.batch_norm(x, mean, variance, weight, bias, eps=epsilon)


@operator
def convolution(x, weight, bias, *, strides, dilations, pads_begin, pads_end, groups):
    convolve = getattr(functional, f"conv{len(strides)}d")
    padded = functional.pad(x, last_axis_first(pads_begin, pads_end))
    return convolve(padded, weight, bias, stride=strides, dilation=dilations, groups=groups)


@operator
def fused_convolution(x, weight, bias, addend, *, activation, slope=0.01, **window):
    return epilogue(convolution(x, weight, bias, **window), addend, activation, slope)


@operator
def convolution_transposed(x, weight, bias, *, pads_begin, pads_end, output_padding, **window):
    convolve = getattr(functional, f"conv_transpose{len(pads_begin)}d")
    whole = convolve(
        x,
        weight,
        bias,
        stride=window["strides"],
        dilation=window["dilations"],
        groups=window["groups"],
        output_padding=output_padding,
    )
    return functional.pad(whole, [-pad for pad in last_axis_first(pads_begin, pads_end)])


@operator
def max_pool(x, *, kernel, strides, dilations, pads_begin, pads_end, ceil_mode):
    pool = getattr(functional, f"max_pool{len(kernel)}d")
    if pads_begin == pads_end:
        return pool(x, kernel, strides, pads_begin, dilations, ceil_mode=ceil_mode)
    padded = functional.pad(x, last_axis_first(pads_begin, pads_end), value=-math.inf)
    return pool(padded, kernel, strides, 0, dilations)


@operator
def average_pool(x, *, kernel, strides, dilations, pads_begin, pads_end, ceil_mode, count_padding):
    if pads_begin == pads_end and set(dilations) == {1}:
        pool = getattr(functional, f"avg_pool{len(kernel)}d")
        return pool(x, kernel, strides, pads_begin, ceil_mode, count_padding)

    # PyTorch's pooling has no dilation or uneven padding, but its convolution can sum the windows.
    def window_sums(values, padding):
        channels = values.shape[1]
        padded = functional.pad(values, last_axis_first(pads_begin, pads_end), value=padding)
        ones = torch.ones(channels, 1, *kernel, dtype=values.dtype)
        convolve = getattr(functional, f"conv{len(kernel)}d")
        return convolve(padded, ones, stride=strides, dilation=dilations, groups=channels)

    return window_sums(x, 0) / window_sums(torch.ones_like(x), int(count_padding))


@operator
def rotary(x, cos, sin, pairing):
    pairs = cos.shape[-1]
    first = torch.arange(pairs) * (2 if pairing == "adjacent" else 1)
    second = first + (1 if pairing == "adjacent" else pairs)
    turned = torch.complex(x[..., first], x[..., second]) * torch.complex(cos, sin).unsqueeze(2)
    result = x.clone()
    result[..., first] = turned.real
    result[..., second] = turned.imag
    return result


@operator
def attention(query, key, value, lengths, mask, bias, *, scale, causal, hidden_row):
    batch, tokens, heads, _ = query.shape
    shape = (batch, heads, tokens, key.shape[1])
    scores = torch.zeros(shape, dtype=query.dtype) if bias is None else bias.expand(shape)
    if mask is not None:
        scores = scores.masked_fill(~mask, -math.inf)

    results = []
    for sequence in range(batch):
        length = key.shape[1] if lengths is None else int(lengths[sequence])
        diagonal = {"none": length, "top_left": 0, "bottom_right": length - tokens}[causal]
        allowed = torch.ones(tokens, length, dtype=torch.bool).tril(diagonal)
        added = scores[sequence, ..., :length].masked_fill(~allowed, -math.inf)
        result = functional.scaled_dot_product_attention(
            query[sequence].transpose(0, 1),
            key[sequence, :length].transpose(0, 1),
            value[sequence, :length].transpose(0, 1),
            added,
            scale=scale,
            enable_gqa=True,
        )
        # PyTorch gives zero for a query that sees no key.
        if hidden_row == "nan":
            result[added.isneginf().all(-1)] = math.nan
        results.append(result.transpose(0, 1))
    return torch.stack(results)

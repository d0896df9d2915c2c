"""The operands and attributes on which each operator is compared with PyTorch."""

import itertools
import math

import torch

DTYPES = {
    "bool": torch.bool,
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": torch.bfloat16,
}
BOTH = (False, True)
ACTIVATIONS = ["none", "relu", "gelu", "gelu_tanh", "silu"]
ACTIVATIONS += ["sigmoid", "tanh", "leaky_relu", "hard_swish", "relu6"]

# For each operator, a function from a dtype to its cases, each (inputs, attributes).
CASES = {}


def cases_of(*names):
    def register(function):
        CASES.update(dict.fromkeys(names, function))
        return function

    return register


def every(**choices):
    """Each combination of the attributes' values."""
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def integer_range(dtype):
    """u64 stops where i64 does, since PyTorch hardly computes on it."""
    return torch.iinfo(dtype).min, min(torch.iinfo(dtype).max, 2**63 - 1)


def ordinary(dtype, *shape):
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=torch.float64).to(dtype)
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    return torch.randint(*integer_range(dtype), shape).to(dtype)


def edges(dtype):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_floating_point:
        info = torch.finfo(dtype)
        sizes = [0, info.tiny * info.eps, info.tiny, info.eps, 0.5, 1, 1.5, 2, 2.5, 3, 20, 100]
        sizes += [1e4, info.max, math.inf]
        return torch.tensor([math.nan, *sizes, *(-size for size in sizes)], dtype=dtype)
    low, high = integer_range(dtype)
    values = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, high - 1, high]
    return torch.tensor([value for value in values if value >= low], dtype=dtype)


def tied(dtype, *shape):
    """Small integers, so that many are equal and their sums are exact."""
    return torch.randint(-2 if dtype.is_signed else 0, 3, shape).to(dtype)


def spoiled(x):
    """x with a NaN and both infinities in it, if it is a float."""
    x = x.clone()
    if x.is_floating_point():
        special = [math.nan, math.nan, math.inf, -math.inf]
        x.view(-1)[torch.randperm(x.numel())[:4]] = torch.tensor(special, dtype=x.dtype)
    return x


def samples(dtype, *shape):
    return [ordinary(dtype, *shape), tied(dtype, *shape), spoiled(tied(dtype, *shape))]


def optional(*inputs):
    """Each way to leave some of the inputs out."""
    return itertools.product(*((None, tensor) for tensor in inputs))


def weight_dtypes(dtype):
    return [dtype, torch.float16, torch.bfloat16] if dtype == torch.float32 else [dtype]


@cases_of("neg", "abs", "sign", "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "expm1", "log")
@cases_of("log1p", "sin", "cos", "tanh", "erf", "is_nan", "bitwise_not", "copy")
@cases_of("relu", "sigmoid", "silu")
def unary(dtype):
    return [([x], {}) for x in (edges(dtype), ordinary(dtype, 5, 3, 7), ordinary(dtype))]


@cases_of("gelu")
def gelu(dtype):
    # PyTorch's own intermediate overflows for the largest doubles.
    inputs = [edges(dtype)[~(edges(dtype).abs() > 1e300)], ordinary(dtype, 5, 21)]
    return [
        ([x], attributes) for x in inputs for attributes in every(approximation=["none", "tanh"])
    ]


@cases_of("add", "sub", "mul", "pow", "maximum", "minimum", "shift_left", "shift_right", "swiglu")
@cases_of("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
@cases_of("bitwise_and", "bitwise_or", "bitwise_xor")
def binary(dtype):
    yield [edges(dtype).unsqueeze(1), edges(dtype)], {}
    yield [ordinary(dtype, 4, 1, 7), ordinary(dtype, 3, 7)], {}


@cases_of("div", "remainder")
def division(dtype):
    for (a, b), _ in binary(dtype):
        if dtype.is_floating_point:
            # PyTorch's vector code has no remainder where the quotient nears the largest double.
            quotient = a.double() / b.double()
            b = torch.where(a.isfinite() & (b != 0) & (quotient.abs() > 1e300), 1, b)
        else:
            # PyTorch refuses to divide by 0, and traps on the lowest i64 over -1.
            refused = (b.long() == 0) | ((a.long() == -(2**63)) & (b.long() == -1))
            b = torch.where(refused, 1, b.long()).to(dtype)
        for attributes in every(rounding=["truncate", "floor"]):
            yield [a, b], attributes


@cases_of("select")
def select(dtype):
    yield [ordinary(torch.bool, 4, 1), edges(dtype), ordinary(dtype, 4, 1)], {}


@cases_of("clamp")
def clamp(dtype):
    yield [edges(dtype).view(-1, 1, 1), edges(dtype).view(-1, 1), edges(dtype)], {}


@cases_of("cast")
def cast(dtype):
    for name, target in DTYPES.items():
        x = torch.cat([edges(dtype), ordinary(dtype, 200), tied(dtype, 10)])
        if dtype.is_floating_point and name[0] in "iu":
            # Outside the integer's range, PyTorch's result is undefined.
            low, high = integer_range(target)
            x = x[(x.double() > low - 1.0) & (x.double() < high)]
        yield [x], {"dtype": name}


@cases_of("iota")
def iota(dtype):
    name = next(name for name in DTYPES if DTYPES[name] == dtype)
    return [([], attributes) for attributes in every(length=[0, 1, 70000], dtype=[name])]


def on_samples(shape, /, **choices):
    return lambda dtype: [
        ([x], attributes) for x in samples(dtype, *shape) for attributes in every(**choices)
    ]


SHAPE = (4, 5, 6)
AXES = (0, 1, -1)
cases_of("reshape")(on_samples(SHAPE, shape=[[120], [-1, 3, 1, 8]]))
cases_of("transpose")(on_samples(SHAPE, permutation=[[2, 0, 1], [1, 0, 2]]))
cases_of("broadcast")(on_samples((4, 1, 6), shape=[[4, 1, 6], [2, 4, 3, 6]]))
cases_of("slice")(on_samples(SHAPE, axis=[1], start=[1, -2, 9], end=[-9, 4], step=[1, 2, -2]))
cases_of("reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "reduce_mean")(
    on_samples(SHAPE, axes=[[], [0], [-1], [2, 0], [0, 1, 2]], keep_dims=BOTH)
)
cases_of("argmax", "argmin")(on_samples((2, 3, 4), axis=AXES, keep_dims=BOTH, last=BOTH))
cases_of("cumsum", "cumprod")(on_samples(SHAPE, axis=AXES, exclusive=BOTH, reverse=BOTH))
cases_of("sort")(on_samples((2, 3, 40), axis=AXES, descending=BOTH))


@cases_of("softmax", "log_softmax")
def softmax(dtype):
    yield from on_samples(SHAPE, axis=AXES)(dtype)
    yield [torch.cartesian_prod(edges(dtype), edges(dtype))], {}


@cases_of("concat")
def concat(dtype):
    yield [ordinary(dtype, 2, length, 3) for length in (4, 0, 1)], {"axis": -2}
    yield [edges(dtype)], {}


@cases_of("pad")
def pad(dtype):
    for (value,) in optional(ordinary(dtype)):
        yield [ordinary(dtype, 2, 3, 4), value], {"pads_begin": [0, 2, 1], "pads_end": [1, 0, 3]}


def indexings(index_shape, **choices):
    """Indices along each axis of SHAPE, some of them repeated, with their attributes."""
    for attributes in every(axis=AXES, negative_indices=BOTH, **choices):
        size = SHAPE[attributes["axis"]]
        low = -size if attributes["negative_indices"] else 0
        for dtype in (torch.int32, torch.int64):
            yield torch.randint(low, size, index_shape, dtype=dtype), attributes


@cases_of("gather")
def gather(dtype):
    for indices, attributes in [*indexings(()), *indexings((2, 7))]:
        yield [spoiled(ordinary(dtype, *SHAPE)), indices], attributes


@cases_of("gather_elements")
def gather_elements(dtype):
    for indices, attributes in indexings((3, 5, 4)):
        yield [spoiled(ordinary(dtype, *SHAPE)), indices], attributes


@cases_of("scatter")
def scatter(dtype):
    for indices, attributes in indexings((7,), reduction=["replace", "add"]):
        shape = list(SHAPE)
        shape[attributes["axis"]] = len(indices)
        yield [tied(dtype, *SHAPE), indices, spoiled(tied(dtype, *shape))], attributes


@cases_of("scatter_elements")
def scatter_elements(dtype):
    for indices, attributes in indexings((3, 5, 4), reduction=["replace", "add"]):
        yield [tied(dtype, *SHAPE), indices, spoiled(tied(dtype, *indices.shape))], attributes


@cases_of("matmul")
def matmul(dtype):
    shapes = [((3, 5), (5, 7)), ((2, 1, 3, 70), (4, 70, 1)), ((2, 0), (0, 3))]
    for (left, right), weight_dtype in itertools.product(shapes, weight_dtypes(dtype)):
        yield [ordinary(dtype, *left), ordinary(weight_dtype, *right)], {}
    yield [spoiled(tied(dtype, 6, 5)), tied(dtype, 5, 7)], {}


@cases_of("quantized_linear")
def quantized_linear(dtype):
    for bits, depth in [(4, 12), (4, 7), (8, 6), (8, 4)]:
        weight = (37 * torch.arange(42)).to(torch.uint8).reshape(7, 2, 3)
        for x in (ordinary(dtype, 2, 3, depth), spoiled(tied(dtype, 6, depth))):
            yield [x, weight, ordinary(dtype, 7, 2) / 16, ordinary(dtype, 7)], {"bits": bits}


def activations():
    return [*every(activation=ACTIVATIONS), {"activation": "leaky_relu", "slope": -1.5}]


@cases_of("linear")
def linear(dtype):
    for attributes in activations():
        for weight_dtype in weight_dtypes(dtype):
            weight = ordinary(weight_dtype, 5, 7)
            yield [ordinary(dtype, 2, 3, 5), weight, ordinary(dtype, 7)], attributes
            yield [ordinary(dtype, 5), weight], attributes
            yield [ordinary(dtype, 3, 5), weight, None, 4 * ordinary(dtype, 3, 7)], attributes
    yield [spoiled(tied(dtype, 6, 5)), tied(dtype, 5, 7)], {"activation": "relu"}


@cases_of("layer_norm")
def layer_norm(dtype):
    for x in [ordinary(dtype, *SHAPE) + 30, *samples(dtype, *SHAPE)]:
        for weight, bias in optional(ordinary(dtype, 6), ordinary(dtype, 6)):
            yield [x, weight, bias], {}
            yield [x, weight, bias], {"epsilon": 0.3}


@cases_of("rms_norm")
def rms_norm(dtype):
    return [(inputs[:2], attributes) for inputs, attributes in layer_norm(dtype)]


@cases_of("batch_norm")
def batch_norm(dtype):
    statistics = [ordinary(dtype, 5), ordinary(dtype, 5).abs() + 0.1]
    for x in (ordinary(dtype, 4, 5), spoiled(ordinary(dtype, 2, 5, 3, 4))):
        for weight, bias in optional(ordinary(dtype, 5), ordinary(dtype, 5)):
            yield [x, *statistics, weight, bias], {}
            yield [x, *statistics, weight, bias], {"epsilon": 0.3}


def windows():
    """The spatial shape, the kernel and the attributes, in 1, 2 and 3 dimensions."""
    paddings = [([0, 0, 0], [0, 0, 0]), ([1, 1, 0], [1, 1, 0]), ([2, 0, 1], [0, 1, 1])]
    for rank, strides, dilations, (begin, end) in itertools.product(
        (1, 2, 3), ([1, 1, 1], [2, 3, 2]), ([1, 1, 1], [2, 1, 2]), paddings
    ):
        lists = {"strides": strides, "dilations": dilations, "pads_begin": begin, "pads_end": end}
        yield [8, 5, 6][:rank], [3, 2, 2][:rank], {name: lists[name][:rank] for name in lists}


@cases_of("convolution")
def convolution(dtype):
    for space, kernel, window in windows():
        for groups, bias in ((1, None), (2, ordinary(dtype, 6))):
            x = spoiled(ordinary(dtype, 2, 4, *space))
            yield [x, ordinary(dtype, 6, 4 // groups, *kernel), bias], window | {"groups": groups}


@cases_of("fused_convolution")
def fused_convolution(dtype):
    window = {"strides": [2, 1], "dilations": [1, 2], "pads_begin": [1, 0], "pads_end": [0, 1]}
    x, weight = ordinary(dtype, 2, 4, 8, 5), ordinary(dtype, 6, 2, 3, 2)
    for attributes in activations():
        for bias, addend in optional(ordinary(dtype, 6), ordinary(dtype, 2, 6, 4, 4)):
            yield [x, weight, bias, addend], window | attributes | {"groups": 2}


@cases_of("convolution_transposed")
def convolution_transposed(dtype):
    for space, kernel, window in windows():
        for groups, bias in ((1, None), (2, ordinary(dtype, 6))):
            x = spoiled(ordinary(dtype, 2, 4, *space))
            extra = [0 if bias is None else stride - 1 for stride in window["strides"]]
            attributes = window | {"groups": groups, "output_padding": extra}
            yield [x, ordinary(dtype, 4, 6 // groups, *kernel), bias], attributes


@cases_of("max_pool")
def max_pool(dtype):
    for space, kernel, window in windows():
        # PyTorch's ceil_mode knows only even padding.
        for ceil_mode in {False, window["pads_begin"] == window["pads_end"]}:
            x = spoiled(ordinary(dtype, 2, 3, *space))
            yield [x], window | {"kernel": kernel, "ceil_mode": ceil_mode}


@cases_of("average_pool")
def average_pool(dtype):
    for inputs, attributes in max_pool(dtype):
        if not attributes["ceil_mode"] or set(attributes["dilations"]) == {1}:
            yield inputs, attributes | {"count_padding": False}
            yield inputs, attributes | {"count_padding": True}


@cases_of("rotary")
def rotary(dtype):
    for batch, pairs in ((1, 4), (2, 3)):
        angles = torch.randn(batch, 3, pairs)
        for attributes in every(pairing=["halves", "adjacent"]):
            yield [spoiled(ordinary(dtype, 2, 3, 5, 8)), angles.cos(), angles.sin()], attributes


@cases_of("attention")
def attention(dtype):
    lengths = torch.tensor([7, 2, 1])
    mask = ordinary(torch.bool, 3, 1, 4, 7)
    bias = ordinary(dtype, 6, 4, 7).masked_fill(ordinary(torch.bool, 6, 4, 7), -math.inf)
    rules = every(
        scale=[0.4], causal=["none", "top_left", "bottom_right"], hidden_row=["zero", "nan"]
    )
    for limits, cache_dtype in itertools.product(
        optional(lengths, mask, bias), weight_dtypes(dtype)
    ):
        key = ordinary(cache_dtype, 3, 7, 2, 8)
        value = ordinary(cache_dtype, 3, 7, 2, 5)
        if limits[0] is not None:
            key[1:, 2:] = math.nan
            value[1:, 2:] = math.nan
        for attributes in rules:
            yield [ordinary(dtype, 3, 4, 6, 8), key, value, *limits], attributes

"""Fused groups: their results, on the tuned kernels, the interpreter and generated source, and
which nodes they take."""

import random

import numpy as np
import pytest
from graphs import launch, normal, only, trace
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import ops

FUSED, UNFUSED = only("fuse"), "all"
SMOOTH = ["neg", "abs", "relu", "tanh", "sigmoid", "silu", "gelu", "erf", "sin", "cos"]
ROUGH = ["sign", "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p"]
ARITHMETIC = ["add", "sub", "mul", "maximum", "minimum"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
REDUCTIONS = ["reduce_sum", "reduce_mean", "reduce_max", "reduce_min"]


@pytest.fixture(scope="module", params=["cpu", "interpreter", "sim"])
def device(request):
    if request.param == "interpreter":
        return tenon.Device("cpu", kernels="portable")
    return tenon.Device(request.param, **({"jitter_us": 0} if request.param == "sim" else {}))


def members(operator):
    return [step.members or step.operator for step in operator.steps]


def fuse(function, *arrays, device="cpu"):
    return trace(function, *arrays).compile(device, skip_passes=FUSED)


class RandomChain:
    """Inputs are broadcast, transposed and sliced, and hold NaN and infinities."""

    def __init__(self, seed, shape, dtype):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.graph = tenon.Graph()
        self.shape, self.dtype = shape, dtype
        self.arrays = []
        self.values = [self.input(shape)]

    def pick(self, *choices):
        return self.random.choice(choices)

    def input(self, shape):
        order = list(range(len(shape)))
        if self.pick(True, False, False):
            self.random.shuffle(order)
        step = self.pick(1, 1, 2) if shape else 1
        stored = [shape[axis] * (step if axis == len(shape) - 1 else 1) for axis in order]
        array = self.numbers.normal(size=stored).astype(np.float32)
        if array.size > 20:
            array.flat[self.random.randrange(array.size)] = self.pick(np.nan, np.inf, -np.inf, 0)
        self.arrays.append(array)
        x = self.graph.input(f"x{len(self.arrays)}", stored, self.dtype)
        x = ops.transpose(x, permutation=np.argsort(order).tolist())
        return ops.slice(x, axis=-1, step=step) if shape else x

    def operand(self, x):
        """Something that broadcasts to the shape of x."""
        kind = self.pick("earlier", "earlier", "input", "number")
        if kind == "number":
            return self.pick(0.0, 0.5, -1.25, 2.0)
        if kind == "earlier":
            return self.pick(*[value for value in self.values if value.shape == x.shape])
        shape = [self.pick(1, size, size) for size in x.shape]
        return self.input(shape[self.random.randint(0, len(shape)) :])

    def smooth(self, x):
        if self.pick(True, False):
            return getattr(ops, self.pick(*SMOOTH))(x)
        operands = self.random.sample([x, self.operand(x)], 2)
        return getattr(ops, self.pick(*ARITHMETIC))(*operands)

    def rough(self, x):
        kind = self.random.randrange(6)
        if kind == 0:
            return getattr(ops, self.pick("div", "pow", "swiglu"))(x, self.operand(x))
        if kind == 1:
            return ops.remainder(x, self.operand(x), rounding=self.pick("floor", "truncate"))
        if kind == 2:
            return ops.clamp(ops.gelu(x, approximation="tanh"), self.operand(x), self.operand(x))
        if kind == 3:
            other = ops.cast(x, dtype=self.pick("f32", "f16", "bf16", "bool"))
            return ops.cast(other, dtype=self.dtype)
        return getattr(ops, self.pick(*ROUGH))(x)

    def choice(self, x):
        compared = getattr(ops, self.pick(*COMPARISONS))(x, self.operand(x))
        combine = self.pick(ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor)
        condition = combine(compared, self.pick(ops.is_nan(x), ops.bitwise_not(ops.is_nan(x))))
        if self.pick(True, False, False):
            self.graph.output(f"condition{len(self.values)}", condition)
        return ops.select(condition, x, self.operand(x))

    def reduction(self, x):
        keeps = self.pick(True, True, False)
        total = getattr(ops, self.pick(*REDUCTIONS))(ops.tanh(x), axes=[-1], keep_dims=keeps)
        self.values.append(total)
        self.values.append(self.smooth(ops.tanh(ops.mul(total, 1 / x.shape[-1]))))
        return ops.sub(x, self.values[-1]) if keeps else x

    def normalization(self, x):
        kind = self.pick("softmax", "log_softmax", "layer_norm", "rms_norm")
        if "softmax" in kind:
            return getattr(ops, kind)(x)
        count = 2 if kind == "layer_norm" else 1
        weights = [
            self.input(x.shape[-1:]) if self.pick(True, False) else None for _ in range(count)
        ]
        return getattr(ops, kind)(x, *weights, epsilon=0.5)

    def grow(self, length, *makers):
        for _ in range(length):
            full = [value for value in self.values if list(value.shape) == self.shape]
            self.values.append(self.pick(*makers)(self.pick(full[-1], full[-1], self.pick(*full))))
        extra = self.random.choices(self.values[1:], k=self.random.randrange(4))
        for index, value in enumerate([self.values[-1], *extra]):
            self.graph.output(f"y{index}", value)
        return self

    def run(self, device, skipped):
        operator = self.graph.compile(device, skip_passes=skipped)
        tensors = [tenon.tensor(array, self.dtype, device=operator.device) for array in self.arrays]
        return [result.numpy("f32") for result in operator(*tensors)], operator


def elementwise_chain(seed):
    shapes = [[], [1], [37], [2100], [70, 3], [3, 1100], [40, 37], [2, 19, 5, 18], [2, 3, 2, 3, 4]]
    chain = RandomChain(seed, shapes[seed % 9], ["f32", "f16", "f32", "bf16"][seed % 4])
    return chain.grow(60 if seed % 10 == 0 else 8, chain.smooth, chain.rough, chain.choice)


def row_chain(seed):
    shapes = [[50], [300, 2], [33, 33], [3, 2500], [2, 18, 70], [2, 3, 4, 5], [2, 1, 6000]]
    chain = RandomChain(seed, shapes[seed % 7], "f16" if seed % 4 == 3 else "f32")
    return chain.grow(
        2 + seed % 9, chain.smooth, chain.smooth, chain.reduction, chain.normalization
    )


def check_close(found, expected, tolerance):
    for result, wanted in zip(found, expected, strict=True):
        largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=1))
        assert_allclose(result, wanted, rtol=0, atol=tolerance * largest)


def test_an_elementwise_chain_gives_the_values_of_its_nodes_alone(device):
    for seed in range(72):
        print(f"seed {seed}")
        chain = elementwise_chain(seed)
        found, fused = chain.run(device, FUSED)
        expected, unfused = chain.run(device, UNFUSED)
        assert len(fused.steps) < len(unfused.steps)
        for result, wanted in zip(found, expected, strict=True):
            assert_array_equal(result, wanted)


def test_chains_with_rows_match_the_reference(device):
    for seed in range(63):
        print(f"seed {seed}")
        chain = row_chain(seed)
        expected, _ = chain.run("reference", UNFUSED)
        tolerance = 1e-5 if chain.dtype == "f32" else 4e-3
        for skipped in (FUSED, UNFUSED):
            check_close(chain.run(device, skipped)[0], expected, tolerance)


def block(graph, x, weight, bias, residual):
    """A layer norm, GELU and a residual, all spelt out."""
    centred = ops.sub(x, ops.reduce_mean(x, axes=[-1], keep_dims=True))
    variance = ops.reduce_mean(ops.mul(centred, centred), axes=[-1], keep_dims=True)
    y = ops.add(ops.mul(ops.div(centred, ops.sqrt(ops.add(variance, 1e-5))), weight), bias)
    gate = ops.add(ops.erf(ops.div(y, 2**0.5)), 1.0)
    return ops.add(ops.mul(ops.mul(y, gate), 0.5), residual)


def block_inputs(rows, columns):
    shapes = [(rows, columns), (columns,), (columns,), (rows, columns)]
    return [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]


def symbolic_block():
    graph = tenon.Graph()
    shape = [graph.symbol("rows", 0, 1 << 20), graph.symbol("columns", 1, 1 << 30)]
    shapes = [shape, shape[1:], shape[1:], shape]
    inputs = [graph.input(f"x{index}", each) for index, each in enumerate(shapes)]
    graph.output("y", block(graph, *inputs))
    return graph


def check_block(operator, sizes):
    reference = symbolic_block().compile("reference", skip_passes=UNFUSED)
    for rows, columns in sizes:
        arrays = block_inputs(rows, columns)
        check_close(launch(operator, *arrays), launch(reference, *arrays), 1e-5)
        assert len(operator.steps) == (1 if rows else 0)


@pytest.mark.parametrize("skipped", ["", FUSED])
def test_a_norm_with_its_activation_and_residual_is_one_step(skipped):
    operator = trace(block, *block_inputs(9, 1024)).compile("cpu", skip_passes=skipped)
    check_block(operator, [(9, 1024)])


def test_symbolic_rows_of_any_length_stay_fused(device):
    operator = symbolic_block().compile(device, skip_passes=FUSED)
    check_block(operator, [(5, 33), (0, 7), (700, 1), (2, 70001), (1, 2048)])


def test_generated_source_serves_every_shape_with_one_kernel():
    device = tenon.Device("opencl")
    check_block(symbolic_block().compile(device, skip_passes=FUSED), [(5, 33), (300, 2), (2, 9001)])
    assert device.query("kernels.built") == 1


def test_generated_source_is_shared_by_groups_that_differ_in_numbers():
    device, x = tenon.Device("opencl"), normal(40, 37).astype(np.float16)

    def leaky(slope):
        def function(graph, x):
            negative = ops.less(x, 0.0)
            return [negative, ops.select(negative, ops.add(ops.mul(x, slope), x), x)]

        return function

    for slope in np.float16([0.1, -3]):
        negative, y = launch(fuse(leaky(float(slope)), x, device=device), x)
        assert_array_equal(negative, x < 0)
        assert_array_equal(y, np.where(x < 0, x * slope + x, x))
    assert device.query("kernels.built") == 1


def test_generated_source_writes_rows_and_their_totals():
    def function(graph, x, scale):
        y = ops.softmax(ops.mul(x, scale))
        return [y, ops.sqrt(ops.reduce_max(y, axes=[-1])), ops.reduce_sum(y, axes=[-1])]

    device = tenon.Device("opencl")
    for columns in (19, 5000):
        arrays = normal(3, columns), normal(3, 1)
        arrays[0][1, 7] = np.nan
        operator = fuse(function, *arrays, device=device)
        assert len(operator.steps) == 1
        expected = launch(fuse(function, *arrays, device="reference"), *arrays)
        check_close(launch(operator, *arrays), expected, 1e-5)


def test_narrowing_and_overflow_survive(device):
    x = np.float32([70000, 2049, 60000])

    def function(graph, x):
        narrow = ops.cast(x, dtype="f16")
        return [ops.cast(y, dtype="f32") for y in (narrow, ops.mul(ops.add(narrow, narrow), 0.5))]

    operator = fuse(function, x, device=device)
    assert len(operator.steps) == 1
    assert_array_equal(launch(operator, x), [[np.inf, 2048, 60000], [np.inf, 2048, np.inf]])


def test_a_fused_norm_keeps_its_epsilon_and_survives_a_large_mean(device):
    x, far = np.float32([3, 4]), np.arange(30000, 30005, dtype=np.float32)
    scaled = fuse(
        lambda graph, x: ops.mul(ops.rms_norm(x, epsilon=12.5), ops.sub(x, 2.0)), x, device=device
    )
    assert_allclose(launch(scaled, x)[0], [0.6, 1.6], rtol=1e-6)
    negated = fuse(lambda graph, x: ops.neg(ops.layer_norm(x)), far, device=device)
    assert_allclose(launch(negated, far)[0], [1.41421, 0.70711, 0, -0.70711, -1.41421], atol=1e-5)


@pytest.mark.parametrize("columns", [5, 5000])
def test_state_is_read_before_it_is_overwritten(device, columns):
    graph = tenon.Graph()
    first, second = (graph.input(name, [3, columns]) for name in ("first", "second"))
    moved = ops.add(ops.mul(second, 0.5), first)
    graph.update_state(second, moved)
    centred = ops.sub(moved, ops.reduce_max(moved, axes=[-1], keep_dims=True))
    graph.output("difference", ops.sub(centred, second))
    graph.update_state(first, ops.add(centred, first))
    operator = graph.compile(device, skip_passes=FUSED)

    a, b = normal(3, columns), normal(3, columns, seed=1)
    state = [tenon.tensor(array, device=device) for array in (a, b)]
    for _ in range(2):
        moved = b * np.float32(0.5) + a
        centred = moved - moved.max(axis=-1, keepdims=True)
        assert_array_equal(operator(*state)[0].numpy(), centred - b)
        a, b = centred + a, moved
        assert_array_equal([tensor.numpy() for tensor in state], [a, b])


def test_a_small_operand_has_its_own_group():
    def function(graph, x, row):
        return ops.relu(ops.mul(x, ops.exp(ops.sin(row))))

    assert members(fuse(function, normal(9, 5), normal(5))) == ["sin exp", "mul relu"]


def test_a_group_never_surrounds_another_node():
    def function(graph, x):
        y = ops.tanh(ops.neg(x))
        return ops.relu(ops.add(y, ops.matmul(y, y)))

    assert members(fuse(function, normal(5, 5))) == ["neg tanh", "matmul", "add relu"]


def test_totals_without_their_axis_broadcast_along_the_other(device):
    x = normal(6, 6)
    operator = fuse(
        lambda graph, x: ops.sub(x, ops.neg(ops.reduce_max(x, axes=[1]))), x, device=device
    )
    assert members(operator) == ["reduce_max neg", "sub"]
    assert_array_equal(launch(operator, x)[0], x + x.max(axis=1))


def test_what_cannot_be_a_member_stays_alone():
    def function(graph, x):
        whole = ops.cast(ops.neg(x), dtype="i32")
        return [ops.abs(whole), ops.softmax(ops.exp(x), axis=0)]

    assert members(fuse(function, normal(4, 5))) == ["neg", "cast", "abs", "exp", "softmax"]


def test_a_vendors_kernel_for_rows_is_kept():
    def function(graph, x):
        return ops.softmax(ops.add(ops.mul(x, x), x))

    steps = fuse(function, normal(4, 5), device="sim").steps
    assert [(step.members, step.placement) for step in steps] == [
        ("mul add", "portable"),
        ("", "native"),
    ]


def test_the_pieces_of_an_expansion_are_fused():
    arrays = normal(2, 3, 4), normal(3), np.abs(normal(3))
    operator = fuse(lambda graph, *inputs: ops.relu(ops.batch_norm(*inputs)), *arrays)
    assert members(operator) == ["add sqrt", "sub div relu"]


def test_many_operands_are_divided_among_groups(device):
    arrays = [normal(2, 3, 2, 3, 2, 3, seed=seed) for seed in range(40)]

    def function(graph, total, *terms):
        for term in terms:
            total = ops.add(total, term)
        return total

    operator = fuse(function, *arrays, device=device)
    assert 4 <= len(operator.steps) <= 8
    assert_array_equal(launch(operator, *arrays)[0], sum(arrays))

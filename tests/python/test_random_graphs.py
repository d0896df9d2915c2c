"""Seeded graphs give the same results with each pass on and off.

The generator leans towards what the passes look for, and towards near misses of it. The oracle is
the unrewritten graph on the reference device.
"""

import os
import random

import numpy as np
import pytest
from graphs import PASSES, names, only

import tenon
from tenon import ops

# `./dev test full` sets more.
SEEDS = int(os.environ.get("TENON_RANDOM_GRAPHS", "60"))
UNARY = ["neg", "abs", "relu", "tanh", "sigmoid", "gelu", "silu", "erf", "copy"]
BINARY = ["add", "sub", "mul", "maximum", "minimum"]


class RandomGraph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.graph = tenon.Graph()
        batch = self.pick(1, 2, 3)
        shape = [self.pick(2, 4), self.pick(1, 3, 4), self.pick(4, 6, 18)]
        declared = self.pick(batch, self.graph.symbol("batch", 1, 4))
        self.values = [self.graph.input(name, [declared, *shape]) for name in "xy"]
        self.symbols = {"batch": batch}
        self.inputs = [self.normal(batch, *shape) for _ in self.values]
        if seed % 3 == 0:
            self.inputs[1].flat[self.random.randrange(self.inputs[1].size)] = np.nan

        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(self.random.randint(3, 10)):
            x = self.pick(self.values[-1], self.values[-1], self.pick(*self.values))
            self.values.append(self.pick(*makers)(x))
        for index, value in enumerate([self.values[-1], *self.random.choices(self.values, k=2)]):
            self.graph.output(f"y{index}", value)

    def pick(self, *choices):
        return self.random.choice(choices)

    def normal(self, *shape):
        return self.numbers.normal(size=shape).astype(np.float32)

    def weight(self, *shape, scale=1.0):
        constant = self.graph.constant(self.normal(*shape) * np.float32(scale))
        return self.pick(constant, constant, ops.tanh(constant))

    def noted(self, value):
        """Lets later nodes and the outputs use a value from the middle of a pattern."""
        self.values.append(value)
        return value

    def like(self, x):
        return self.pick(*[value for value in self.values if value.shape == x.shape])

    def operand_for(self, x):
        shape = [self.pick(1, size) for size in x.shape[1:]]
        return self.pick(
            self.like(x), self.weight(*shape), self.weight(x.shape[-1]), self.pick(0.0, 1.0, -0.5)
        )

    def make_unary(self, x):
        return getattr(ops, self.pick(*UNARY))(x)

    def make_binary(self, x):
        operands = [x, self.operand_for(x)]
        self.random.shuffle(operands)
        return getattr(ops, self.pick(*BINARY))(*operands)

    def make_repeat(self, x):
        return ops.sub(ops.add(x, 0.25), ops.mul(ops.add(self.pick(0.25, 0.5), x), 0.5))

    def make_leaky_relu(self, x):
        return ops.select(ops.less(x, 0.0), ops.mul(x, 0.1), self.pick(x, x, self.like(x)))

    def make_narrowing(self, x):
        # Of an input, since rounding to 16 bits would magnify an earlier difference.
        narrow = ops.cast(self.pick(*self.values[:2]), dtype=self.pick("f16", "bf16", "f64"))
        return ops.cast(narrow, dtype="f32")

    def make_view(self, x):
        order = [0, *self.random.sample([1, 2, 3], 3)]
        return self.pick(
            ops.transpose(x, permutation=order),
            ops.reshape(x, shape=[x.shape[axis] for axis in order]),
            ops.slice(x, axis=order[1], step=self.pick(1, 2)),
            ops.concat(x, self.like(x), axis=order[1]),
        )

    def make_reduction(self, x):
        reduce = self.pick(ops.reduce_mean, ops.reduce_sum, ops.reduce_max)
        reduced = self.noted(reduce(x, axes=[self.pick(3, 3, 2)], keep_dims=True))
        return ops.sub(x, self.pick(reduced, ops.broadcast(reduced, shape=x.shape)))

    def make_norm(self, x):
        axis = self.pick(3, 3, 3, 2)
        if self.pick(True, False):
            x = self.noted(ops.sub(x, ops.reduce_mean(x, axes=[axis], keep_dims=True)))
        square = self.pick(ops.mul(x, x), ops.pow(x, 2.0))
        variance = ops.reduce_mean(square, axes=[self.pick(axis, axis, 3)], keep_dims=True)
        root = ops.sqrt(ops.add(variance, self.pick(0.01, 12.5)))
        y = self.noted(self.pick(ops.div(x, root), ops.mul(x, ops.div(1.0, root))))
        return ops.add(ops.mul(y, self.operand_for(y)), self.operand_for(y))

    def make_gelu(self, x):
        gate = ops.add(ops.erf(ops.div(x, self.pick(2**0.5, 2**0.5, 1.5))), 1.0)
        return ops.mul(ops.mul(self.pick(x, x, self.like(x)), self.noted(gate)), 0.5)

    def make_linear(self, x):
        width = x.shape[-1]
        y = self.noted(ops.matmul(x, self.weight(width, self.pick(width, 5), scale=width**-0.5)))
        return self.make_unary(ops.add(ops.add(y, self.weight(y.shape[-1])), self.operand_for(y)))

    def make_convolution(self, x):
        channels, size = x.shape[1], self.pick(1, 3)
        x = ops.pad(x, pads_begin=[0, 0, size // 2, size // 2], pads_end=[0, 0, size // 2, 0])
        weight = self.weight(channels, channels, size, size, scale=channels**-0.5 / size)
        y = self.noted(ops.convolution(x, weight, pads_end=[0, size // 2]))
        variance = ops.add(ops.abs(self.weight(channels)), 0.5)
        y = ops.batch_norm(y, self.weight(channels), variance, self.weight(channels))
        return self.make_unary(ops.add(y, self.operand_for(y)))

    def make_attention(self, x):
        keys = ops.transpose(self.like(x), permutation=[0, 1, 3, 2])
        scores = ops.mul(ops.matmul(ops.tanh(x), ops.tanh(keys)), 0.3)
        hidden = self.numbers.random(scores.shape[2:]) < 0.3
        bias = np.where(hidden, self.pick(-np.inf, np.finfo("f4").min, -2), 0).astype(np.float32)
        weights = ops.softmax(ops.add(scores, self.graph.constant(bias)), axis=self.pick(3, 3, 2))
        return ops.matmul(self.noted(weights), self.like(x))

    def run(self, operator, inputs):
        tensors = [tenon.tensor(array, device=operator.device) for array in inputs]
        return [result.numpy() for result in operator(*tensors, symbols=self.symbols)]


def check(case, device, settings):
    plain = case.graph.compile("reference", skip_passes="all")
    expected = case.run(plain, case.inputs)
    for skipped in settings:
        found = case.run(case.graph.compile(device, skip_passes=skipped), case.inputs)
        for result, wanted in zip(found, expected, strict=True):
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(
                result, wanted, rtol=0, atol=1e-5 * largest, err_msg=f"skipping {skipped!r}"
            )


@pytest.mark.parametrize("first_seed", range(4))
def test_each_pass_alone_and_each_left_out_changes_no_result(first_seed):
    settings = ["", *PASSES, *map(only, PASSES)]
    for seed in range(first_seed, SEEDS, 4):
        print(f"seed {seed}")
        check(RandomGraph(seed), "cpu", settings)


@pytest.mark.parametrize("profile", ["generic", "cambricon"])
def test_the_passes_change_no_result_on_a_strict_device(profile):
    device = tenon.Device("sim", profile=profile, fallback=True)
    for seed in range(SEEDS // 3):
        print(f"seed {seed}")
        check(RandomGraph(seed), device, ["", "subgraphs"])


def test_the_graphs_give_every_pass_something_to_do():
    def outline(case, device, skipped):
        operator = case.graph.compile(device, skip_passes=skipped)
        return names(operator), [step.operator for step in operator.steps]

    cases = [RandomGraph(seed) for seed in range(20)]
    for name in PASSES:
        device = "sim" if name == "subgraphs" else "cpu"
        assert any(outline(case, device, "") != outline(case, device, name) for case in cases), name

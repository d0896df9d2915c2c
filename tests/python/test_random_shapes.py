"""Seeded graphs of any rank, with symbols and state, give the same bits whatever the passes do.

Every value is a small integer or NaN, so no regrouping rounds. The oracle is the unrewritten graph
on the reference device.
"""

import math
import os
import random

import numpy as np
import pytest
from graphs import PASSES
from numpy.testing import assert_array_equal

import tenon
from tenon import ops

# `./dev test full` sets more.
SEEDS = int(os.environ.get("TENON_RANDOM_GRAPHS", "60"))
# A sum of a few hundred products of such operands is still exact in f32.
GREATEST_OPERAND = 100
MOST_ELEMENTS = 3000


class ExactGraph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.graph = tenon.Graph()
        self.has_nan = seed % 4 == 0
        self.length = self.pick(1, 3, 3, 0)
        self.symbol = self.graph.symbol("length", min(self.length, 1), 4)
        self.arrays, self.values, self.bounds = [], [], {}

        sizes = [self.pick(1, 2, 3, 3, 4) for _ in range(self.pick(0, 1, 1, 2, 3, 3))]
        sizes.append(self.pick(1, 2, 3, 3, 4, 17))
        if self.pick(True, False):
            sizes[self.random.randrange(len(sizes))] = self.symbol
        states = [self.input(sizes) for _ in range(2)]
        self.values += states

        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(self.random.randint(4, 24)):
            x = self.tamed(self.pick(self.values[-1], self.values[-1], self.pick(*self.values)))
            y, bound = self.pick(*makers)(x) or (None, 0)
            if y is not None and y.shape and math.prod(self.sizes(y, 4)) <= MOST_ELEMENTS:
                self.noted(y, bound)
        for index, value in enumerate([self.values[-1], *self.random.choices(self.values, k=2)]):
            self.graph.output(f"y{index}", value)
        for state in states:
            if self.pick(True, False, False):
                self.graph.update_state(state, self.like(state))

    def pick(self, *choices):
        return self.random.choice(choices)

    def axis(self, x):
        return self.random.randrange(len(x.shape))

    def sizes(self, x, length):
        return [length if size == self.symbol else size for size in x.shape]

    def integers(self, shape):
        return self.numbers.integers(-2, 3, size=shape).astype(np.float32)

    def input(self, shape):
        x = self.graph.input(f"x{len(self.arrays)}", shape)
        array = self.integers(self.sizes(x, self.length))
        if self.has_nan and array.size > 1 and len(self.arrays) == 1:
            array.flat[self.random.randrange(array.size)] = np.nan
        self.arrays.append(array)
        self.bounds[x] = 2
        return x

    def fresh(self, shape):
        if self.symbol in shape or self.pick(True, False, False):
            return self.input(shape)
        constant = self.graph.constant(self.integers(shape))
        self.bounds[constant] = 2
        return constant

    def noted(self, value, bound):
        self.values.append(value)
        self.bounds[value] = bound
        return value

    def tamed(self, x):
        if self.bounds[x] <= GREATEST_OPERAND:
            return x
        return self.noted(ops.clamp(x, self.pick(0.0, -6.0), 6.0), 6)

    def like(self, x):
        return self.tamed(self.pick(*[value for value in self.values if value.shape == x.shape]))

    def operand_for(self, x):
        """Something that broadcasts to x, though perhaps not along the axes that it came from."""

        def fits(shape):
            pairs = zip(reversed(shape), reversed(x.shape), strict=False)
            return len(shape) <= len(x.shape) and all(own in (1, full) for own, full in pairs)

        if self.pick(True, True, False):
            return self.tamed(self.pick(*[value for value in self.values if fits(value.shape)]))
        return self.fresh([self.pick(1, size) for size in x.shape[self.axis(x) :]])

    def make_unary(self, x):
        return self.pick(ops.neg, ops.abs, ops.relu, ops.sign, ops.copy)(x), self.bounds[x]

    def make_sum(self, x):
        y = self.operand_for(x)
        operator = self.pick(ops.add, ops.add, ops.sub, ops.maximum, ops.minimum)
        return operator(*self.random.sample([x, y], 2)), self.bounds[x] + self.bounds[y]

    make_another_sum = make_sum

    def make_product(self, x):
        y = self.operand_for(x)
        return ops.mul(*self.random.sample([x, y], 2)), self.bounds[x] * self.bounds[y]

    def make_with_number(self, x):
        operator = self.pick(ops.add, ops.mul, ops.sub, ops.maximum)
        return operator(x, self.pick(0.0, 1.0, -2.0)), self.bounds[x] * 2 + 2

    def make_selection(self, x):
        y = self.operand_for(x)
        condition = self.pick(ops.less, ops.not_equal)(self.operand_for(x), self.pick(0.0, y))
        return ops.select(condition, *self.random.sample([x, y], 2)), GREATEST_OPERAND

    def make_casts(self, x):
        dtype = self.pick("f16", "i32", "u8", "bool")
        other = ops.cast(x, dtype=dtype)
        other = self.pick(other, ops.maximum(other, ops.cast(self.operand_for(x), dtype=dtype)))
        return ops.cast(other, dtype="f32"), GREATEST_OPERAND

    def make_reduction(self, x):
        axis = self.pick(len(x.shape) - 1, self.axis(x))
        operator = ops.reduce_sum
        if self.sizes(x, self.length)[axis] != 0:
            operator = self.pick(ops.reduce_sum, ops.reduce_max, ops.reduce_min)
        reduced = operator(x, axes=[axis], keep_dims=self.pick(True, False) or len(x.shape) == 1)
        bound = self.bounds[x] * self.sizes(x, 4)[axis]
        if len(reduced.shape) < len(x.shape) or self.pick(True, False):
            return reduced, bound
        return ops.sub(x, self.noted(reduced, bound)), bound * 2

    def make_running_sum(self, x):
        axis = self.axis(x)
        return ops.cumsum(x, axis=axis), self.bounds[x] * self.sizes(x, 4)[axis]

    def make_transpose(self, x):
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        return ops.transpose(x, permutation=order), self.bounds[x]

    def make_reshape(self, x):
        shape = [size for size in x.shape if size != 1 or self.pick(True, False)]
        if self.pick(True, False):
            self.random.shuffle(shape)
        if len(shape) < 4 and self.pick(True, False):
            shape.insert(self.random.randint(0, len(shape)), 1)
        return ops.reshape(x, shape=shape), self.bounds[x]

    def make_broadcast(self, x):
        shape = [self.pick(1, 3, self.symbol) if size == 1 else size for size in x.shape]
        shape = [2, *shape] if len(shape) < 4 and self.pick(True, False) else shape
        return ops.broadcast(x, shape=shape), self.bounds[x]

    def fixed_axis(self, x):
        axes = [axis for axis, size in enumerate(x.shape) if size != self.symbol]
        return self.pick(*axes) if axes else None

    def make_slice(self, x):
        if (axis := self.fixed_axis(x)) is None:
            return None
        start, end, step = self.pick((x.shape[axis] // 2, 99, 1), (0, 99, 2), (-1, -99, -1))
        return ops.slice(x, axis=axis, start=start, end=end, step=step), self.bounds[x]

    def make_concat(self, x):
        if (axis := self.fixed_axis(x)) is None or x.shape[axis] > 20:
            return None
        parts = [x, *(self.like(x) for _ in range(self.pick(1, 2)))]
        return ops.concat(*self.random.sample(parts, len(parts)), axis=axis), GREATEST_OPERAND

    def make_pad(self, x):
        def widths():
            return [0 if size == self.symbol else self.pick(0, 0, 1) for size in x.shape]

        value = self.pick(None, 0.0, 1.0)
        return ops.pad(x, value, pads_begin=widths(), pads_end=widths()), self.bounds[x] + 1

    def make_indexing(self, x):
        if (axis := self.fixed_axis(x)) is None:
            return None
        count = min(x.shape[axis], self.pick(1, 2))
        indices = self.graph.constant(np.int32(self.random.sample(range(x.shape[axis]), count)))
        taken = ops.gather(self.like(x), indices, axis=axis)
        if self.pick(True, False):
            return taken, GREATEST_OPERAND
        reduction = self.pick("replace", "add")
        return ops.scatter(x, indices, taken, axis=axis, reduction=reduction), GREATEST_OPERAND * 2

    def make_matmul(self, x):
        if len(x.shape) < 2:
            return None
        if self.pick(True, True, False):
            y = self.fresh([x.shape[-1], self.pick(x.shape[-1], 1, 3)])
        else:
            rank = len(x.shape)
            y = ops.transpose(self.like(x), permutation=[*range(rank - 2), rank - 1, rank - 2])
        return self.with_epilogue(ops.matmul(x, y), self.sizes(x, 4)[-1])

    def make_convolution(self, x):
        if len(x.shape) < 3 or self.symbol in x.shape[1:]:
            return None
        channels, size, spatial = x.shape[1], self.pick(1, 3), len(x.shape) - 2
        groups = self.pick(1, 1, channels)
        outputs = self.pick(channels, groups * 2)
        weight = self.fresh([outputs, channels // groups, *[size] * spatial])
        pads = {"pads_begin": [size // 2] * spatial, "pads_end": [size // 2] * spatial}
        bias = self.pick(None, self.fresh([weight.shape[0]]))
        y = ops.convolution(x, weight, bias, groups=groups, **pads)
        return self.with_epilogue(y, channels * size**spatial)

    def with_epilogue(self, y, terms):
        bound = terms * GREATEST_OPERAND**2
        for _ in range(self.pick(0, 1, 2)):
            self.noted(y, bound)
            y = ops.add(y, self.operand_for(y))
        if self.pick(True, False, False):
            y = ops.mul(y, self.fresh([self.pick(1, size) for size in y.shape[1:]]))
        return self.pick(y, ops.relu(y)), bound

    def make_pool(self, x):
        if len(x.shape) < 3 or self.symbol in x.shape[1:]:
            return None
        kernel = [min(size, 2) for size in x.shape[2:]]
        return ops.max_pool(x, kernel=kernel), self.bounds[x]

    def run(self, device, skipped, **options):
        """The outputs, and then the inputs, of which some are state."""
        operator = self.graph.compile(device, skip_passes=skipped, **options)
        tensors = [tenon.tensor(array, device=operator.device) for array in self.arrays]
        results = operator(*tensors, symbols={"length": self.length})
        return [tensor.numpy() for tensor in [*results, *tensors]]


def check(seed, device, settings):
    print(f"seed {seed}")
    case = ExactGraph(seed)
    expected = case.run("reference", "all")
    for skipped in settings:
        for found, wanted in zip(case.run(device, skipped), expected, strict=True):
            assert_array_equal(found, wanted, err_msg=f"skipping {skipped!r}", strict=True)


def test_no_pass_changes_a_bit():
    for seed in range(SEEDS):
        check(seed, "cpu", ["", PASSES[seed % len(PASSES)]])


@pytest.mark.parametrize("profile", ["generic", "ascend", "cambricon", "kunlun"])
def test_no_pass_changes_a_bit_on_a_strict_device(profile):
    device = tenon.Device("sim", profile=profile, jitter_us=0)
    for seed in range(SEEDS // 2):
        check(seed, device, ["", "subgraphs"])


def test_no_pass_changes_a_bit_when_much_falls_back(tmp_path):
    profile = tmp_path / "chip.toml"
    profile.write_text("format = 1\nportable_kernels = false\n")
    device = tenon.Device("sim", profile=str(profile), fallback=True, jitter_us=0)
    for seed in range(SEEDS // 2):
        check(seed, device, ["", "subgraphs"])


@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
def test_mixed_precision_keeps_every_type_and_every_nan(device, level):
    for seed in range(0, SEEDS, 4):
        print(f"seed {seed}")
        case = ExactGraph(seed)
        results = case.run(device, "", precision=level)
        for found, wanted in zip(results, case.run("reference", "all"), strict=True):
            assert found.dtype == wanted.dtype
            assert_array_equal(np.isnan(found), np.isnan(wanted), strict=True)

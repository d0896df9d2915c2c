"""Sequences inside a model, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_text import Pair, load, parse, values

import tenon

NUMBERS = {"zero": np.int64(0), "two": np.int64(2), "last": np.int64(-1)}


def with_numbers(text):
    return parse(text, **{name: np.array(number) for name, number in NUMBERS.items()})


@pytest.mark.parametrize(
    "split",
    ["<axis = 1>(x)", "<axis = -2, keepdims = 0>(x)", "<axis = 1>(x, two)", "<axis = 1>(x, both)"],
)
def test_a_tensor_is_split_and_its_items_are_picked(split):
    text = f"""g (float[B, T, 3] x) => (first, final, count) {{
        size = Shape<start = 1, end = 2>(x)
        one = Constant<value_ints = [1]>()
        rest = Sub(size, one)
        both = Concat<axis = 0>(one, rest)
        items = SplitToSequence{split}
        first = SequenceAt(items, zero)
        final = SequenceAt(items, last)
        count = SequenceLength(items) }}"""
    pair = Pair(with_numbers(text))
    for batch, length in [(2, 5), (3, 5), (1, 4), (2, 2)]:
        pair.check(x=values(batch, length, 3))


def test_a_split_keeps_the_other_sizes_symbolic():
    text = """g (float[B, 4] x) => (y) {
        items = SplitToSequence<axis = 1>(x, two)  y = SequenceAt(items, last) }"""
    pair = Pair(with_numbers(text))
    for batch in (1, 2, 7):
        pair.check(x=values(batch, 4))
    assert pair.session.compilations == 1


@pytest.mark.parametrize("joining", ["axis = 1", "axis = -1, new_axis = 1"])
def test_items_are_inserted_erased_mapped_and_joined(joining):
    text = f"""g (float[2, N] x, int64 place) => (y) {{
        a = Neg(x)  b = Exp(x)  c = Abs(x)
        three = SequenceConstruct(x, a, b)
        four = SequenceInsert(three, c, place)
        fewer = SequenceErase(four, zero)
        more = SequenceInsert(fewer, x)
        scaled = SequenceMap(more, b) <body = m (float[2, N] item, float[2, N] factor)
            => (float[2, N] result) {{ result = Mul(item, factor) }}>
        y = ConcatFromSequence<{joining}>(scaled) }}"""
    pair = Pair(with_numbers(text))
    for place in (0, 1, 3, -1, -3):
        pair.check(x=values(2, 3), place=place)


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_a_loop_that_data_ends_appends_to_a_sequence(device):
    text = """g (float[N] x, float limit) => (y) {
        empty = SequenceEmpty()
        go = Constant<value = bool {1}>()
        final, list = Loop("", go, x, empty) <body = b (int64 turn, bool on, float[N] state,
            seq(float[N]) before) => (bool again, float[N] next, seq(float[N]) after) {
          next = Add(state, state)
          shown = Neg(next)
          after = SequenceInsert(before, shown)
          peak = ReduceMax<keepdims = 0>(next)
          again = Less(peak, limit) }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(list) }"""
    pair = Pair(parse(text), device)
    for limit, turns in [(20, 4), (1, 1), (100, 6), (20, 4)]:
        [y] = pair.check(x=np.float32([1, 2]), limit=np.float32(limit))
        assert len(y) == turns


@pytest.mark.parametrize(
    ("nodes", "error", "message"),
    [
        ("y = SequenceAt(items, two)", tenon.OutOfRangeError, "position 2 .* of 2 items"),
        ("y = SequenceAt(x, zero)", tenon.InvalidDataError, "a tensor is given where a sequence"),
        ("y = Add(x, items)", tenon.InvalidDataError, "a sequence is given where a tensor"),
        ("y = Shape(items)", tenon.InvalidDataError, "a sequence is given where a tensor"),
        ("y = SequenceInsert(items, two)", tenon.InvalidDataError, "differ in dtype"),
        ("y = SplitToSequence(x, zero)", tenon.InvalidDataError, "split must be positive"),
        ("y = Identity(items)", tenon.UnsupportedError, "'y' is a sequence"),
    ],
)
def test_a_misused_sequence_is_named_at_load(nodes, error, message):
    with pytest.raises(error, match=message):
        load(with_numbers(f"g (float[2] x) => (y) {{ items = SplitToSequence(x)  {nodes} }}"))

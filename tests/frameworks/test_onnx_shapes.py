"""Symbolic sizes, sizes that depend on data, and control flow, against ONNX Runtime."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx_text import Pair, load, parse, values

import tenon

LOWEST, HIGHEST = -(2**63), 2**63 - 1
LISTS = {"zero": np.int64([0]), "one": np.int64([1]), "two": np.int64([2])}

# The shape arithmetic of an exported decoder, around one head of attention.
DECODER = """
g (float[B, T, 4] x, float[B, total] mask, float[B, past, 4] cache) => (y, present) {
  present = Concat<axis = 1>(cache, x)
  before = Shape<start = 1, end = 2>(cache)
  after = Shape<start = 1, end = 2>(present)
  first = Squeeze(before)
  last = Squeeze(after)
  step = Constant<value_int = 1>()
  positions = Range(first, last, step)
  embedded = Gather(table, positions)
  query = Add(x, embedded)
  keys = Transpose<perm = [0, 2, 1]>(present)
  scores = MatMul(query, keys)
  rows = Slice(causal, before, after, zero)
  visible = Slice(rows, zero, after, one)
  batch = Shape<end = 1>(x)
  length = Shape<start = 1, end = 2>(x)
  open = Constant<value_ints = [-1]>()
  wanted = Concat<axis = 0>(batch, length, open)
  is_open = Equal(wanted, open)
  target = Where(is_open, one, wanted)
  lifted = Unsqueeze(mask, one)
  expanded = Expand(lifted, target)
  masked = Add(scores, expanded)
  hidden = Where(visible, masked, low)
  weights = Softmax(hidden)
  mixed = MatMul(weights, present)
  halves = Constant<value_ints = [0, 0, 2, -1]>()
  y = Reshape(mixed, halves)
}"""


def decoder(total):
    causal = np.tril(np.ones((64, 64), bool))
    low = np.array(-1e9, np.float32)
    model = parse(DECODER, table=values(64, 4), causal=causal, low=low, **LISTS)
    model.graph.input[1].type.tensor_type.shape.dim[1].dim_param = total
    return model


def generate(pair, batch, lengths):
    cache = values(batch, 0, 4)
    for seed, length in enumerate(lengths):
        mask = values(batch, cache.shape[1] + length, seed=seed)
        _, cache = pair.check(x=values(batch, length, 4, seed=seed), mask=mask, cache=cache)


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("total", ["total", "past + T", ""])
def test_one_compilation_at_load_serves_a_growing_past(device, total):
    pair = Pair(decoder(total), device)
    assert pair.session.compilations == 1
    generate(pair, 1, [5, 1, 1, 3, 1])
    generate(pair, 3, [1, 1, 62])
    assert pair.session.compilations == 1
    assert len(pair.session.parts) == 1


def test_a_size_that_breaks_a_guard_is_not_given_to_the_compiled_graph():
    pair = Pair(
        parse(
            "g (float[N] x) => (y) { n = Shape(x)  y = Slice(w, zero, n) }", w=values(40), **LISTS
        )
    )
    for length in (3, 40, 41, 100, 7, 0, 5000, 2):
        pair.check(x=values(length))
    session = load(decoder("total"))
    with pytest.raises(tenon.InvalidArgumentError, match="node 'masked'"):
        session.run(None, {"x": values(1, 2, 4), "mask": values(1, 4), "cache": values(1, 3, 4)})


def test_sizes_with_different_names_may_be_equal_or_broadcast():
    pair = Pair(parse("g (float[A, B] x, float[C, D] z) => (y) { y = Add(x, z) }"))
    for shape in [(2, 3), (5, 1), (1, 1)]:
        pair.check(x=values(*shape), z=values(*shape, seed=1))
    assert pair.session.compilations == 1
    for left, right in itertools.product([(1, 1), (2, 1), (1, 3), (2, 3)], repeat=2):
        pair.check(x=values(*left), z=values(*right, seed=1))


@pytest.mark.parametrize("step", [1, 2, -1, -3, HIGHEST, LOWEST + 1])
def test_slices_of_a_symbolic_axis_clamp_as_onnx_says(step):
    # ONNX Runtime reads the highest end as "to the front" when going back, and ONNX does not.
    starts = [LOWEST, -9, -2, 0, 1, 4, HIGHEST]
    ends = starts if step > 0 else starts[:-1]
    bounds = list(itertools.product(starts, ends))
    lists = {"step": np.int64([step]), **LISTS}
    nodes = ""
    for index, (start, end) in enumerate(bounds):
        lists |= {f"s{index}": np.int64([start]), f"e{index}": np.int64([end])}
        nodes += f"y{index} = Slice(x, s{index}, e{index}, zero, step)\n"
    outputs = ", ".join(f"y{index}" for index in range(len(bounds)))
    pair = Pair(parse(f"g (float[N] x) => ({outputs}) {{ {nodes} }}", **lists))
    for length in (12, 13, 1, 3, 4, 9):
        pair.check(x=values(length))


@pytest.mark.parametrize(
    "expression",
    [
        "y = Div(d, k)",
        "y = Div(k, n)",
        "y = Mod(d, k)",
        "y = Mod<fmod = 1>(d, k)",
        "y = Max(d, k)",
        "y = Abs(d)",
        "y = Less(d, k)",
        "y = Equal(d, k)",
        "y = Cast<to = 9>(d)",
        "y = ReduceProd(d)",
        "large = Constant<value_int = 3000000000>()  m = Mul(d, large)  y = Cast<to = 6>(m)",
        "large = Constant<value_int = 9223372036854775807>()  y = Mul(d, large)",
        "f = Cast<to = 1>(n)  y = Sqrt(f)",
        "e = Abs(d)  y = ConstantOfShape(e)",
        "e = Abs(d)  y = Tile(x, e)",
        "a = Gather(d, nought)  b = Gather(k, nought)  y = Range(b, a, b)",
    ],
)
def test_arithmetic_on_sizes_holds_on_both_sides_of_its_guards(expression):
    text = f"g (float[A, B] x) => (y) {{ n = Shape(x)  d = Sub(n, five)  {expression} }}"
    lists = {"five": np.int64([5]), "k": np.int64([-2, 3]), "nought": np.array(0)}
    pair = Pair(parse(text, **lists))
    for shape in [(9, 9), (3, 8), (5, 5), (1, 2), (2, 12), (9, 9)]:
        pair.check(x=values(*shape))


def test_a_shape_that_goes_through_floats_is_computed_without_a_cut():
    text = """g (float[N] x) => (y) {
        n = Shape(x)  f = Cast<to = 1>(n)  r = Sqrt(f)  side = Cast<to = 7>(r)
        s = Concat<axis = 0>(side, side)  e = Exp(x)  y = Reshape(e, s) }"""
    pair = Pair(parse(text))
    for length in (9, 16, 9):
        pair.check(x=values(length))
    assert (pair.session.compilations, len(pair.session.parts)) == (2, 1)


def test_fixed_sizes_come_from_a_bounded_cache_that_shares_weights():
    text = "g (float[N, 64, H, W] x) => (y) { y = Conv<strides = [2, 2]>(x, w) }"
    weight = values(64, 64, 3, 3)
    device = tenon.Device("sim")
    pair = Pair(parse(text, w=weight), device, cache_size=2)
    counts = []
    for batch, side in [(1, 3), (2, 3), (1, 4), (1, 3), (1, 5), (1, 3), (1, 4)]:
        pair.check(x=values(batch, 64, side, side))
        counts.append(pair.session.compilations)
    assert counts == [1, 1, 2, 2, 3, 3, 4]
    assert weight.nbytes <= device.query("memory.in_use") < 2 * weight.nbytes


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_a_shape_that_depends_on_data_cuts_the_graph(device):
    text = """g (float[N] x, int64[2] s) => (y, early) {
        early = Exp(x)  t = Transpose(w)  [sum] shape = Add(s, s)
        [fold] r = Reshape(early, shape)  y = Mul(r, t) }"""
    pair = Pair(parse(text, w=values(1, 1)), device)
    for shape in ([1, 3], [3, 1], [1, 3]):
        pair.check(x=values(12), s=shape)
    assert pair.session.compilations == 3
    first, last = pair.session.parts
    assert "node 'fold' (Reshape)" in first.reason
    assert last.reason == ""


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_one_compilation_serves_every_count(device):
    text = """g (float[A, B] x) => (places, y) {
        big = Greater(x, limit)  places = NonZero(big)  rows = Transpose(places)
        chosen = GatherND(x, rows)  open = Constant<value_ints = [-1]>()
        flat = Reshape(big, open)  again = Compress(x, flat)  y = Mul(chosen, again) }"""
    pair = Pair(parse(text, limit=np.array(0, np.float32)), device)
    pair.check(x=values(3, 4))
    compilations = pair.session.compilations
    for x in (values(5, 2, seed=1), -np.ones((2, 2), "f"), np.ones((1, 7), "f")):
        pair.check(x=x)
    assert pair.session.compilations == compilations


@pytest.mark.parametrize("centred", [0, 1])
def test_non_max_suppression_serves_any_thresholds(centred):
    text = f"""g (float[B, N, 4] boxes, float[B, C, N] scores, int64[1] most, float[1] overlap,
                  float[1] least) => (y) {{
        sizes = Abs(boxes)
        kept = NonMaxSuppression<center_point_box = {centred}>(sizes, scores, most, overlap, least)
        y = Neg(kept) }}"""
    pair = Pair(parse(text))
    for seed, (most, overlap, least) in enumerate([(9, 0.3, 0), (99, 0, -9), (0, 1, 0), (5, 1, 9)]):
        pair.check(
            boxes=values(2, 30 + seed, 4, seed=seed),
            scores=values(2, 3, 30 + seed, seed=seed).round(1),
            most=[most],
            overlap=np.float32([overlap]),
            least=np.float32([least]),
        )
    assert pair.session.compilations == 2


def test_a_bound_that_is_cast_from_a_float_needs_no_cut():
    text = """g (float[N] x) => (y) { size = Size(x)  start = CastLike(low, size)
        step = CastLike(stride, size)  y = Range(start, size, step) }"""
    pair = Pair(parse(text, low=np.array(-1.5, np.float32), stride=np.array(2, np.float32)))
    for length in (3, 8):
        pair.check(x=values(length))
    assert pair.session.compilations == 1


def test_a_reshape_cancels_sizes_that_have_different_names():
    text = """g (float[A] x, float[B, T] z) => (y) {
        rows = Shape(x)  shape = Concat<axis = 0>(rows, open)  y = Reshape(z, shape) }"""
    pair = Pair(parse(text, open=np.int64([-1])))
    for batch, length in [(2, 5), (3, 7), (1, 1)]:
        pair.check(x=values(batch), z=values(batch, length))
    assert pair.session.compilations == 1
    pair.check(x=values(2), z=values(3, 8))


def test_a_result_may_have_a_size_that_shrinks_as_another_grows():
    text = """g (float[N, N, 4] x) => (y) {
        rows = Shape<end = 1>(x)  wide = Pad(x, pads)  y = Slice(wide, rows, end, two) }"""
    pair = Pair(parse(text, pads=np.int64([0, 3, 0, 0, 0, 0]), end=np.int64([HIGHEST]), **LISTS))
    for rows in (1, 3, 4, 6):
        pair.check(x=values(rows, rows, 4))


def test_every_axis_of_the_highest_rank_may_be_dynamic():
    pair = Pair(parse("g (float[A, B, C, D, E, F, G, H] x) => (y) { y = Neg(x) }"))
    pair.check(x=values(2, 1, 3, 1, 2, 2, 1, 2))


@pytest.mark.parametrize(
    "nodes",
    [
        "flat = Reshape(x, plane)  y = LRN<size = 3>(flat)",
        "flat = Reshape(x, row)  y = MaxPool<kernel_shape = [3], pads = [1, 1]>(flat)",
        "flat = Reshape(x, row)  y = Conv<pads = [1, 1]>(flat, w)",
    ],
)
def test_a_window_over_a_product_of_sizes_is_not_planned_for_the_largest(nodes):
    text = f"g (float[N, 2, D, H, W] x) => (y) {{ {nodes} }}"
    shapes = {"row": np.int64([0, 0, -1]), "plane": np.int64([0, 0, 0, -1])}
    pair = Pair(parse(text, w=values(2, 2, 3), **shapes))
    pair.check(x=values(1, 2, 3, 4, 5))
    pair.check(x=values(3, 2, 3, 4, 5))
    assert pair.session.compilations == 1


def test_a_range_of_data_keeps_its_length_symbolic():
    pair = Pair(parse("g (int64 a, int64 b) => (y) { y = Range(a, b, d) }", d=np.array(-3)))
    for start, limit in [(10, 0), (10, 1), (0, 5), (-1, -20)]:
        pair.check(a=start, b=limit)
    assert pair.session.compilations == 2


def test_a_merged_decoder_runs_only_its_branch_and_shares_its_weights():
    text = """g (float[T, 256] x, float[past, ?] cache, bool[1] use_cache_branch) => (y) {
        y = If(use_cache_branch) <
          then_branch = a () => (z) { n = MatMul(x, w)  z = Concat<axis = 0>(cache, n) },
          else_branch = b () => (z) { z = MatMul(x, w) }> }"""
    weight = values(256, 256)
    device = tenon.Device("sim")
    pair = Pair(parse(text, w=weight), device)
    [cache] = pair.check(x=values(3, 256), cache=values(1, 1), use_cache_branch=[False])
    # That includes a workspace, in which sim unpacks the weight.
    with_one_branch = device.query("memory.in_use")
    for _ in range(3):
        [cache] = pair.check(x=values(1, 256), cache=cache, use_cache_branch=[True])
    assert pair.session.compilations == 2
    assert with_one_branch >= weight.nbytes
    assert device.query("memory.in_use") - with_one_branch < weight.nbytes / 2


NESTED = """g (float[N] x) => (y) {
    e = Exp(x)  total = ReduceSum(x)  c = Greater(total, level)
    y = If(c) <
      then_branch = a () => (z) {
        n = Size(x)  three = Constant<value_int = 3>()  short = Less(n, three)
        z = If(short) <then_branch = p () => (q) { q = Add(e, x) },
                       else_branch = r () => (q) { i = NonZero(x)  q = Gather(e, i) }> },
      else_branch = b () => (z) { z = Neg(e) }> }"""


def test_branches_on_data_nest_and_threads_share_them():
    pair = Pair(parse(NESTED, level=np.array(0, np.float32)), cache_size=2)
    inputs = [np.float32(x) for x in ([1, 2], [-1, -2], [1, 0, 2, 0], [-5, 1, 1], [3, 3, 0])]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: pair.check(x=x), inputs * 8))


@pytest.mark.parametrize(("turns", "level"), [(3, 100), (9, 4), (0, 100)])
def test_a_loop_ends_by_its_count_or_its_condition(turns, level):
    text = """g (float[2] x, int64 turns, float level) => (y, stack) {
        go = Constant<value = bool {1}>()
        y, stack = Loop(turns, go, x) <body = b (int64 i, bool c, float[2] v)
            => (bool more, float[2] next, float[2] seen) {
          f = Cast<to = 1>(i)  next = Add(v, f)  seen = Mul(next, x)
          top = ReduceMax<keepdims = 0>(next)  more = Less(top, level) }> }"""
    Pair(parse(text)).check(x=np.float32([1, 2]), turns=turns, level=np.float32(level))


def test_a_loop_without_a_condition_ends_when_its_body_says_so():
    text = """g (float[2] x) => (y) { y = Loop(most, "", x) <body = b (int64 turn, bool on,
        float[2] state) => (bool again, float[2] next) {
          next = Add(state, state)  again = Less(turn, last) }> }"""
    [y] = Pair(parse(text, most=np.array(6), last=np.array(2))).check(x=np.float32([1, 2]))
    assert y.tolist() == [8, 16]


def test_a_loop_counts_in_vectors_if_its_body_declares_them():
    text = """g (float[3, 2] x) => (y) { y = Loop(most, "") <body = b (int64[1] turn, bool[1] on)
        => (bool[1] again, float[1, 2] row) { again = Identity(on)  row = Gather(x, turn) }> }"""
    [y] = Pair(parse(text, most=np.array(3))).check(x=values(3, 2))
    assert y.shape == (3, 1, 2)


def test_a_loop_may_run_over_no_rows():
    text = """g (float[N, 2] x) => (y) {
        sizes = Shape(x)  rows = Gather(sizes, nought)
        y = Loop(rows, "") <body = b (int64 turn, bool on) => (bool again, float[2] row) {
          again = Identity(on)  row = Gather(x, turn) }> }"""
    pair = Pair(parse(text, nought=np.array(0)))
    for rows in (0, 3, 0):
        assert pair.check(x=values(rows, 2))[0].shape == (rows, 2)


@pytest.mark.parametrize("shape", [(0, 0), (0, 5)])
def test_an_empty_part_of_a_concat_need_not_fit_the_others(shape):
    text = "g (float[N, 3] x) => (y) { y = Concat<axis = -2>(nothing, x, x) }"
    x = values(2, 3)
    [y] = load(parse(text, nothing=values(*shape))).run(None, {"x": x})
    np.testing.assert_array_equal(y, np.concatenate([x, x]), strict=True)


@pytest.mark.parametrize(
    "nodes",
    [
        """shape = Shape(x)  small, places = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
        y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(small, places, shape)""",
        """shape = Shape<start = 2>(x)  sizes = Cast<to = 1>(shape)  scales = Div(wanted, sizes)
        y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners",
                   axes = [2, 3]>(x, , scales)""",
    ],
)
def test_a_shape_or_a_scale_that_follows_from_sizes_is_no_data(nodes):
    pair = Pair(parse(f"g (float[N, 2, H, W] x) => (y) {{ {nodes} }}", wanted=np.float32([8, 16])))
    pair.check(x=values(1, 2, 4, 4))
    pair.check(x=values(3, 2, 2, 8))


def test_a_loop_that_never_ends_is_refused():
    text = """g (float[2] x) => (y) {
        y = Loop("", "", x) <body = b (i, c, v) => (c, v) {}> }"""
    with pytest.raises(tenon.UnsupportedError, match="more than 10000 turns"):
        load(parse(text))


def test_a_scan_follows_its_axes_and_directions():
    text = """g (float[2] s, float[2, N] x) => (y, stack) {
        y, stack = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1],
            scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
            body = b (float[2] v, float[2] e) => (float[2] next, float[2] seen) {
          next = Add(v, e)  seen = Mul(next, e) }> }"""
    pair = Pair(parse(text))
    for length in (4, 1):
        pair.check(s=values(2), x=values(2, length))


def test_functions_pass_on_attributes_defaults_and_absent_inputs():
    text = """g (float[N] x, float top) => (a, b) {
          a = local.Outer<slope = 0.5>(x, top)
          b = local.Outer(x)
        }
        <domain: "local", opset_import: ["": 18, "local": 1]>
        Outer <slope> (v, top) => (r) {
          t = local.Inner<alpha: float = @slope>(v)  r = Clip(t, , top) }
        <domain: "local", opset_import: ["": 18]>
        Inner <alpha: float = 0.25> (v) => (t) { t = LeakyRelu<alpha: float = @alpha>(v) }"""
    a, b = load(parse(text)).run(None, {"x": [-4, 3], "top": 2})
    assert (a.tolist(), b.tolist()) == ([-2, 2], [-1, 3])

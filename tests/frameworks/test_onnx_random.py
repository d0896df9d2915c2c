"""ONNX's random operators, by their statistics. Each such test has a seed, so it repeats."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx_cases import Case, f32
from onnx_text import load, parse

import tenon

COUNT = 40_000
# Kolmogorov's bound, which a right sample passes 999 times in 1,000.
GREATEST_GAP = 1.95 / math.sqrt(COUNT)
FLOATS = [np.float16, np.float32, np.float64]


def draw(name, *inputs, precision="O0", **attributes):
    case = Case(name, 22, *inputs, seed=7.0, **attributes)
    session = tenon.InferenceSession(case.model(symbolic=True), precision=precision)
    return session.run(None, case.feed)[0]


def code(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def assert_uniform(numbers):
    assert numbers.size == COUNT
    assert np.abs(np.sort(numbers, None) - np.linspace(0, 1, COUNT)).max() < GREATEST_GAP


def assert_standard_normal(numbers):
    assert_uniform(np.vectorize(math.erfc)(-numbers / math.sqrt(2)) / 2)


def assert_frequencies(found, probabilities):
    """Within four deviations, and so exactly for what is certain or impossible."""
    deviations = np.sqrt(probabilities * (1 - probabilities) / COUNT)
    assert (np.abs(found - probabilities) <= 4 * deviations).all(), found


def assert_independent(rows):
    correlations = np.corrcoef(rows) - np.eye(len(rows))
    assert np.abs(correlations).max() < 5 / math.sqrt(len(rows[0]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_numbers_have_their_mean_and_scale(dtype):
    numbers = draw("RandomNormal", shape=[4, COUNT // 4], mean=3.0, scale=2.0, dtype=code(dtype))
    assert (numbers.dtype, numbers.shape) == (dtype, (4, COUNT // 4))
    assert_standard_normal((numbers.astype(np.float64) - 3) / 2)
    assert_independent(numbers)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("low", "high"), [(0.0, 1.0), (-5.0, -1.0), (-2.0, 0.0)])
def test_uniform_numbers_stay_below_their_upper_end(dtype, low, high):
    numbers = draw("RandomUniform", shape=[COUNT], low=low, high=high, dtype=code(dtype))
    assert numbers.dtype == dtype
    assert low <= numbers.min() < numbers.max() < high
    assert_uniform((numbers.astype(np.float64) - low) / (high - low))


def test_uniform_numbers_may_span_all_of_f32_or_nothing():
    assert_uniform(draw("RandomUniform", shape=[COUNT], low=-3e38, high=3e38) / 3e38 / 2 + 0.5)
    assert (draw("RandomUniform", shape=[COUNT], low=0.3, high=0.3) == f32(0.3)).all()


def test_f64_numbers_have_more_digits_than_f32():
    numbers = draw("RandomUniform", shape=[COUNT], dtype=code(np.float64))
    assert np.unique(numbers).size == COUNT


@pytest.mark.parametrize("precision", ["O0", "O3"])
def test_the_like_forms_read_only_a_type_and_are_not_rounded_by_mixed_precision(precision):
    x = np.full([2, COUNT // 2], np.nan, np.float32)
    normal = draw("RandomNormalLike", x, precision=precision)
    uniform = draw("RandomUniformLike", x, precision=precision)
    assert_standard_normal(normal)
    assert_uniform(uniform)
    assert min(np.unique(normal).size, np.unique(uniform).size) > 0.99 * COUNT


@pytest.mark.parametrize("shape", [(), (0, 3), (3, 1, 2)])
def test_a_like_form_takes_any_shape_and_dtype(shape):
    numbers = draw("RandomNormalLike", np.zeros(shape, np.int64), dtype=code(np.float16))
    assert (numbers.dtype, numbers.shape) == (np.float16, shape)
    assert draw("RandomUniformLike", np.zeros(shape)).dtype == np.float64


@pytest.mark.parametrize("dtype", FLOATS)
def test_bernoulli_gives_one_with_its_probability(dtype):
    probabilities = np.array([0, 0.01, 0.25, 0.9, 1], dtype)
    ones = draw("Bernoulli", np.tile(probabilities, [COUNT, 1]))
    assert ones.dtype == dtype
    assert_frequencies(ones.astype(np.float64).mean(0), probabilities.astype(np.float64))
    assert draw("Bernoulli", probabilities, dtype=code(bool)).dtype == bool


@pytest.mark.parametrize("dtype", FLOATS)
def test_multinomial_takes_logarithms_that_need_not_be_normalised(dtype):
    scores = np.array([[-np.inf, 0, 1, -2], [2000, 2001, -np.inf, 2000]], dtype)
    classes = draw("Multinomial", scores, sample_size=COUNT)
    assert (classes.dtype, classes.shape) == (np.int32, (2, COUNT))
    weights = np.exp((scores - scores.max(1, keepdims=True)).astype(np.float64))
    found = np.array([np.bincount(row, minlength=4) for row in classes]) / COUNT
    assert_frequencies(found, weights / weights.sum(1, keepdims=True))
    assert draw("Multinomial", scores, dtype=code(np.int64)).dtype == np.int64


def noise(attributes=""):
    return parse(f"g () => (float[1000] y) {{ y = RandomUniform<shape = [1000]{attributes}>() }}")


def runs(session, count=3):
    return np.array([session.run(None, {})[0] for _ in range(count)])


def test_each_run_draws_anew_from_one_graph():
    session = load(noise(", seed = 1.0"))
    assert_independent(runs(session, 8))
    assert session.compilations == 1


def test_without_a_seed_no_run_or_session_repeats_another():
    rows = np.concatenate([runs(load(noise())) for _ in range(2)])
    assert np.unique(rows).size > 0.99 * rows.size


def test_a_seed_gives_the_same_runs_in_every_session_and_on_every_device():
    first = runs(load(noise(", seed = 1.0")))
    for device in ("cpu", "sim", "reference"):
        np.testing.assert_array_equal(runs(load(noise(", seed = 1.0"), device)), first)
    assert_independent([*first, *runs(load(noise(", seed = 1.5")))])


def test_threads_share_out_the_runs_of_a_seed():
    session = load(noise(", seed = 1.0"))
    with ThreadPoolExecutor(4) as pool:
        rows = np.concatenate(list(pool.map(runs, [session] * 4, [25] * 4)))
    alone = runs(load(noise(", seed = 1.0")), 100)
    assert sorted(map(bytes, rows)) == sorted(map(bytes, alone))


def test_equal_nodes_are_not_merged():
    text = """g (float[N] x) => (float[N] a, float[N] b) {
        a = RandomNormalLike(x)
        b = RandomNormalLike(x)
    }"""
    session = load(parse(text))
    for size in (1000, 1500):
        rows = np.array(session.run(None, {"x": np.zeros(size, np.float32)}))
        assert rows.shape == (2, size)
        assert np.unique(rows).size > 0.99 * rows.size
    assert session.compilations == 1


@pytest.mark.parametrize("attributes", ["", ", seed = 2.0"])
@pytest.mark.parametrize("condition", ["Identity(going)", "Less(first, two)"])
def test_each_turn_of_a_loop_draws_anew(attributes, condition):
    """The second condition depends on the numbers, so it cuts the model at each turn."""
    text = f"""g (int64 turns) => (float[?, 1000] y) {{
        y = Loop<body = b (int64 turn, bool going) => (bool again, float[1000] row) {{
            row = RandomUniform<shape = [1000]{attributes}>()
            first = ReduceMax<keepdims = 0>(row)
            again = {condition}
        }}>(turns, )
    }}"""
    session = load(parse(text, two=f32(2)))
    rows = np.concatenate([session.run(None, {"turns": np.array(4)})[0] for _ in range(2)])
    assert rows.shape == (8, 1000)
    assert np.unique(rows).size > 0.99 * rows.size


def test_a_branch_and_its_numbers_come_from_the_same_draw():
    text = """g () => (float coin, float y) {
        coin = Bernoulli<seed = 3.0>(half)
        heads = Cast<to = 9>(coin)
        y = If<then_branch = t () => (float a) { a = Add(coin, half) },
               else_branch = e () => (float b) { b = Sub(coin, half) }>(heads)
    }"""
    session = load(parse(text, half=f32(0.5)))
    outcomes = {tuple(map(float, session.run(None, {}))) for _ in range(30)}
    assert outcomes == {(0, -0.5), (1, 1.5)}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("RandomNormal", 22), "shape is missing"),
        (Case("RandomNormal", 22, shape=[-2]), "RandomNormal.*-2"),
        (Case("RandomNormalLike", 22, np.int32([1])), "must be a float"),
        (Case("RandomUniform", 22, shape=[2], low=2.0), "low must not be the greater"),
        (Case("RandomUniform", 22, shape=[2], seed=1), "seed must be a float"),
        (Case("Bernoulli", 22, np.int32([1])), "must be floats"),
        (Case("Multinomial", 22, f32([1, 2])), "must be a matrix"),
        (Case("Multinomial", 22, f32([[1, 2]]), sample_size=0), "must be positive"),
        (Case("Multinomial", 22, f32([[1, 2]]), dtype=1), "int32 or int64"),
    ],
    ids=repr,
)
def test_a_malformed_draw_is_rejected(case, message):
    with pytest.raises(tenon.InvalidDataError, match=message):
        tenon.InferenceSession(case.model())

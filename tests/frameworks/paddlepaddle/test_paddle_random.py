"""Random numbers have the right distributions, and follow Paddle's seeds."""

import math

import numpy as np
import paddle
import pytest
from paddle.nn.functional import dropout

COUNT = 40_000
# A true sample's distribution function is further than this from its own once in 50,000 times.
DISTANCE = 2.4 / math.sqrt(COUNT)


def normal(x, mean=0, deviation=1):
    return (1 + np.vectorize(math.erf)((x - mean) / deviation / math.sqrt(2))) / 2


def truncated():
    x = paddle.create_parameter([COUNT], "float32")
    paddle.nn.initializer.TruncatedNormal(1, 2, -4, 2)(x)
    return x


def truncated_share(x):
    first, last = normal(np.array([-4, 2]), 1, 2)
    return (normal(x, 1, 2) - first) / (last - first)


@pytest.mark.parametrize(
    ("draw", "share_below"),
    [
        (lambda: paddle.uniform([COUNT], min=-1, max=3), lambda x: (x + 1) / 4),
        (lambda: paddle.zeros([COUNT]).uniform_(2, 3), lambda x: x - 2),
        (lambda: paddle.normal(1, 2, [COUNT]), lambda x: normal(x, 1, 2)),
        (lambda: paddle.zeros([COUNT]).normal_(), normal),
        (lambda: paddle.randint(-(2**30), 2**31 - 1, [COUNT]), lambda x: (x + 2**30) / 3 / 2**30),
        (lambda: paddle.zeros([COUNT]).exponential_(2), lambda x: -np.expm1(-2 * x)),
        (truncated, truncated_share),
    ],
)
def test_a_sample_has_its_distribution(draw, share_below):
    shares = share_below(np.sort(draw().numpy()).astype(np.float64))
    assert np.abs(shares - np.arange(COUNT) / COUNT).max() < DISTANCE
    assert 0 <= shares[0] <= shares[-1] <= 1


def test_choices_have_their_chances_and_never_an_impossible_one():
    weights = paddle.to_tensor([0, 3, 0, 1], "float32")
    counts = np.bincount(paddle.multinomial(weights, COUNT, True).numpy(), minlength=4)
    assert counts[[0, 2]].tolist() == [0, 0]
    assert counts[1] / COUNT == pytest.approx(0.75, abs=DISTANCE)
    rows = paddle.multinomial(weights.expand([COUNT, 4]), 2).numpy()
    assert (np.sort(rows) == [1, 3]).all()
    assert (rows[:, 0] == 1).mean() == pytest.approx(0.75, abs=DISTANCE)
    heads = paddle.bernoulli(paddle.full([COUNT], 0.3))
    assert float(heads.mean()) == pytest.approx(0.3, abs=DISTANCE)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0, 0, 0], "too few"),
        ([0, 0, 1], "too few"),
        ([-1, 2, 1], "negative"),
        ([math.nan, 1, 1], "finite"),
    ],
)
def test_weights_that_allow_no_choice_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        paddle.multinomial(paddle.to_tensor([[1, 1, 1], weights], "float32"), 2)


def test_a_permutation_holds_each_number_once():
    order = paddle.randperm(100).tolist()
    assert order != sorted(order) == list(range(100))


def test_a_uniform_number_in_f16_never_reaches_its_end():
    assert float(paddle.rand([COUNT], "float16").max()) < 1


def test_a_seed_gives_the_same_numbers_on_every_device(device_named):
    def draws(driver):
        paddle.set_device(device_named(driver))
        paddle.seed(7)
        return [paddle.rand([5]).tolist() for _ in range(2)]

    first, second = draws("cpu")
    assert first != second
    assert draws("cpu") == draws("sim") == [first, second]


def test_a_saved_state_repeats_the_numbers():
    paddle.rand([3])
    state = paddle.get_rng_state()
    first = paddle.randn([5]).tolist()
    paddle.set_rng_state(state)
    assert paddle.randn([5]).tolist() == first


@pytest.mark.parametrize(("mode", "kept"), [("upscale_in_train", 4), ("downscale_in_infer", 1)])
@pytest.mark.parametrize("recomputes", [False, True])
def test_the_gradient_of_dropout_has_its_mask(mode, kept, recomputes):
    def drop(x):
        return dropout(x, 0.75, mode=mode) * 1

    x = paddle.ones([COUNT])
    x.stop_gradient = False
    y = paddle.distributed.fleet.utils.recompute(drop, x) if recomputes else drop(x)
    y.sum().backward()
    assert set(y.tolist()) == {0, kept}
    assert float(y.mean()) / kept == pytest.approx(0.25, abs=DISTANCE)
    assert x.grad.tolist() == y.tolist()


def test_dropping_everything_gives_zeros():
    assert dropout(paddle.ones([3]), 1.0).tolist() == [0, 0, 0]

"""What PyTorch cannot check of the `reference` device, against Python's own integers."""

import itertools
import operator

import numpy as np
import pytest

import tenon

WORD = 2**32
U64_EDGES = [0, 1, 3, 63, 64, 2**63 - 1, 2**63, 2**63 + 5, 2**64 - 1]


def on_reference(values, dtype):
    return tenon.tensor(np.array(values, dtype), device="reference")


def philox(counter, key):
    """Philox4x32-10, with the counter's 128 bits and the key's 64 as integers."""
    a, b, c, d = (counter // WORD**place % WORD for place in range(4))
    for round_number in range(10):
        first_key = (key + round_number * 0x9E3779B9) % WORD
        second_key = (key // WORD + round_number * 0xBB67AE85) % WORD
        first_high, first_low = divmod(a * 0xD2511F53, WORD)
        second_high, second_low = divmod(c * 0xCD9E8D57, WORD)
        a, b, c, d = second_high ^ b ^ first_key, second_low, first_high ^ d ^ second_key, first_low
    return [a, b, c, d]


def test_this_philox_gives_the_answers_published_with_random123():
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox(2**128 - 1, 2**64 - 1) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    digits_of_pi = philox(0x03707344_13198A2E_85A308D3_243F6A88, 0x299F31D0_A4093822)
    assert digits_of_pi == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize("seed", [0, 0x299F31D0_A4093822, 2**64 - 1])
@pytest.mark.parametrize("offset", [0, 2**32 - 2, 2**64 - 2])
def test_random_is_philox(seed, offset):
    state = on_reference(np.array([seed, offset], np.uint64).view(np.int64), np.int64)
    words = [philox((offset + i // 4) % 2**64, seed)[i % 4] for i in range(21)]
    assert tenon.ops.random(state, shape=[3, 7], dtype="u32").numpy().ravel().tolist() == words
    reals = tenon.ops.random(state, shape=[21], dtype="f32").numpy()
    assert reals.tolist() == [(word >> 8) / 2**24 for word in words]


@pytest.mark.parametrize("probability", [0, 0.3, 1])
def test_dropout_keeps_what_philox_says(probability):
    x = np.arange(1.0, 22).reshape(3, 7)
    kept = [(philox(5 + i // 4, 9)[i % 4] >> 8) / 2**24 >= probability for i in range(21)]
    state = on_reference([9, 5], np.int64)
    result, mask = tenon.ops.dropout(on_reference(x, np.float64), state, probability=probability)
    assert mask.numpy().ravel().tolist() == kept
    expected = [
        value / (1 - probability) if is_kept else 0
        for value, is_kept in zip(x.ravel(), kept, strict=True)
    ]
    assert result.numpy().ravel().tolist() == expected


@pytest.mark.parametrize(
    ("name", "function"),
    {
        "div": lambda a, b: a // b if b else 0,
        "remainder": lambda a, b: a % b if b else 0,
        "pow": lambda a, b: pow(a, b, 2**64),
        "shift_right": operator.rshift,
        "maximum": max,
        "minimum": min,
        "less": operator.lt,
        "less_equal": operator.le,
        "greater": operator.gt,
        "greater_equal": operator.ge,
    }.items(),
)
def test_binary_operators_take_the_top_half_of_u64_as_unsigned(name, function):
    a, b = zip(*itertools.product(U64_EDGES, repeat=2), strict=True)
    result = getattr(tenon.ops, name)(on_reference(a, np.uint64), on_reference(b, np.uint64))
    assert result.numpy().tolist() == list(map(function, a, b))


def test_other_operators_take_the_top_half_of_u64_as_unsigned():
    values = [2**63, 2**64 - 1, 1]
    x = on_reference(values, np.uint64)
    assert tenon.ops.abs(x).numpy().tolist() == values
    assert tenon.ops.sign(x).numpy().tolist() == [1, 1, 1]
    assert tenon.ops.cast(x, dtype="f64").numpy().tolist() == [2.0**63, 2.0**64, 1.0]
    assert tenon.ops.sort(x)[0].numpy().tolist() == sorted(values)
    assert tenon.ops.reduce_max(x, axes=[0]).numpy() == 2**64 - 1
    assert tenon.ops.reduce_min(x, axes=[0]).numpy() == 1
    assert tenon.ops.argmax(x).numpy() == 1
    assert tenon.ops.argmin(x).numpy() == 2


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("rounding", ["truncate", "floor"])
def test_divisions_that_would_trap_have_answers(dtype, rounding):
    lowest = np.iinfo(dtype).min
    a, b = on_reference([lowest, 7, -7], dtype), on_reference([-1, 0, 0], dtype)
    assert tenon.ops.div(a, b, rounding=rounding).numpy().tolist() == [lowest, 0, 0]
    assert tenon.ops.remainder(a, b, rounding=rounding).numpy().tolist() == [0, 0, 0]

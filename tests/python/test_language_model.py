from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon

IDS = [5, 200, 17, 3, 99, 42]


@pytest.fixture
def model(model_folder):
    return tenon.LanguageModel(model_folder)


def test_feed_gives_the_last_logits(write_model, byte_tokenizer, tmp_path):
    model = tenon.LanguageModel(str(write_model(tmp_path, script="abcdef")))
    logits = model.feed(IDS)
    assert (logits.shape, logits.dtype) == ((257,), np.float32)
    assert byte_tokenizer.decode([logits.argmax()]) == "f"
    assert (model.length, model.vocabulary, model.context, model.end_tokens) == (6, 257, 64, (256,))


def test_feeding_in_pieces_agrees_with_scoring_at_once(model):
    rows = model.sequence().score(np.array(IDS, np.int32))
    assert_allclose([model.feed([token]) for token in IDS], rows, atol=1e-4)


def test_rewind_and_reset_forget(model):
    model.feed(IDS[:2])
    expected = model.feed(IDS[2:])
    model.rewind(2)
    assert_array_equal(model.feed(IDS[2:]), expected)
    model.reset()
    assert model.length == 0
    assert_allclose(model.feed(IDS), expected, atol=1e-4)


def test_the_first_sequence_is_allocated_when_it_is_fed(write_model, tmp_path):
    model = tenon.LanguageModel(write_model(tmp_path, context=2048), tenon.Device("sim"))
    loaded = model.device.query("memory.in_use")
    model.reset()
    assert (model.length, model.device.query("memory.in_use")) == (0, loaded)
    model.feed(IDS)
    cache_bytes = 2 * 2048 * 64 * 4
    assert model.device.query("memory.in_use") >= loaded + cache_bytes


def test_a_capacity_limits_the_first_sequence(model_folder):
    model = tenon.LanguageModel(model_folder, capacity=len(IDS))
    model.feed(IDS)
    with pytest.raises(tenon.InvalidArgumentError, match="capacity of 6"):
        model.feed([1])
    with pytest.raises(tenon.InvalidArgumentError, match="capacity is 65"):
        model.sequence(capacity=65)


def test_sequences_run_side_by_side_and_outlive_their_model(model_folder):
    model = tenon.LanguageModel(model_folder)
    prompts = [IDS[:length] for length in (2, 4, 6)]
    expected = [model.sequence().feed(prompt) for prompt in prompts]
    sequences = [model.sequence() for _ in prompts]
    del model
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(tenon.Sequence.feed, sequences, prompts)), expected)


@pytest.mark.parametrize("options", [{"weights": "f16"}, {"weights": "bf16"}, {"cache": "f16"}])
def test_narrow_storage_is_close_but_not_the_same(model, model_folder, options):
    exact = model.feed(IDS)
    error = np.abs(tenon.LanguageModel(model_folder, **options).feed(IDS) - exact).max()
    assert 0 < error < 0.05 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([1, 257], tenon.OutOfRangeError, "257"),
        ([-1], tenon.OutOfRangeError, "-1"),
        ([2**63], tenon.OutOfRangeError, str(2**63)),
        ([1, -(2**70)], tenon.OutOfRangeError, str(2**70)),
        ([1] * 64, tenon.InvalidArgumentError, "64"),
        ([], tenon.InvalidArgumentError, "at least one"),
        ([[1, 2]], tenon.InvalidArgumentError, r"shape \[1, 2\]"),
        ([1.5], TypeError, "integers"),
        (["word"], TypeError, "integers"),
    ],
)
def test_bad_tokens_change_nothing(model, ids, error, message):
    model.feed(IDS[:1])
    with pytest.raises(error, match=message):
        model.feed(ids)
    assert_allclose(model.feed(IDS[1:]), model.sequence().feed(IDS), atol=1e-4)


@pytest.mark.parametrize("length", [-1, 7])
def test_a_rewind_outside_the_sequence_is_refused(model, length):
    model.feed(IDS)
    with pytest.raises(ValueError, match=f"cannot rewind to {length} of 6"):
        model.rewind(length)


def test_a_missing_or_broken_model_is_named(write_model, tmp_path):
    with pytest.raises(tenon.NotFoundError, match="there is no folder"):
        tenon.LanguageModel(tmp_path / "absent")
    (write_model(tmp_path) / "model.safetensors").write_bytes(b"<!DOCTYPE html><html></html>")
    with pytest.raises(tenon.InvalidDataError, match=r"model\.safetensors"):
        tenon.LanguageModel(tmp_path)


def test_the_sampler_is_seeded_and_limited():
    logits = np.log([0.1, 0.5, 0.3, 0.1])

    def draws(**options):
        sampler = tenon.Sampler(**options)
        return [sampler.sample(logits) for _ in range(200)]

    assert draws(seed=1) == draws(seed=1) != draws(seed=2)
    assert set(draws()) == {0, 1, 2, 3}
    assert set(draws(top_k=2)) == set(draws(top_p=0.7)) == {1, 2}
    assert set(draws(temperature=0)) == {1}

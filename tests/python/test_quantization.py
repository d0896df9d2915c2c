import json

import numpy as np
import pytest
from graphs import launch, trace
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file

import tenon
from tenon import ops

ISAS = tenon.Device("cpu").query("isas").split()
TOKENS = list(range(40, 63))


def product(bits, x, levels, scales, device):
    stored = levels + 2 ** (bits - 1)
    stored = stored if bits == 8 else stored[..., ::2] | stored[..., 1::2] << 4

    def function(graph, x):
        weight = graph.constant(stored.astype(np.uint8))
        return ops.quantized_linear(x, weight, graph.constant(np.float16(scales)), bits=bits)

    operator = trace(function, x).compile(device)
    assert operator.placements[0].placement == "native"
    return launch(operator, x)[0]


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize(("bits", "greatest"), [(4, 127), (8, 32767)])
@pytest.mark.parametrize("rows", [1, 2, 9, 301])
def test_integer_products_are_exact_where_x_needs_no_rounding(isa, bits, greatest, rows):
    random = np.random.default_rng(rows)
    depth, columns, middle = 1000, 229, 2 ** (bits - 1)
    x = random.integers(-greatest, greatest + 1, [rows, depth])
    x[:, ::32] = greatest
    levels = random.integers(-middle, middle, [columns, 32, 32])
    # The largest sums that a group can make, of both signs.
    x[0], levels[0], levels[1] = -greatest, middle - 1, -middle
    scales = 2.0 ** random.integers(-3, 3, [columns, 32])

    found = product(bits, np.float32(x), levels, scales, tenon.Device("cpu", isa=isa))
    matrix = (levels * scales[..., None]).reshape(columns, -1)[:, :depth]
    assert (np.abs(found - x @ matrix.T) <= 2**-21 * (np.abs(x) @ np.abs(matrix.T))).all()


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("bits", [4, 8])
def test_each_group_of_x_has_its_own_range_and_none_hides_a_nan(isa, bits):
    x = np.ones([5, 64], np.float32)
    x[0, :32], x[1], x[2], x[3, 40], x[4, 3] = 1e30, 1e-30, 0, np.nan, np.inf
    levels = np.zeros([2, 2, 32], int)
    levels[:, 1] = 1
    found = product(bits, x, levels, [[1, 1], [np.inf, 1]], tenon.Device("cpu", isa=isa))
    assert_allclose(found[:, 0], [32, 32e-30, 0, np.nan, np.nan], rtol=1e-6)
    assert np.isnan(found[:, 1]).all()


def write_llama(folder, tensors_of):
    """Its widths are no multiples of a group, and its projections join several matrices."""
    hidden, inner, vocabulary = 72, 100, 131
    layer = "model.layers.0."
    shapes = {"model.embed_tokens": (vocabulary, hidden), "lm_head": (vocabulary, hidden)}
    shapes |= {f"{layer}self_attn.{name}_proj": (hidden, hidden) for name in "qo"}
    shapes |= {f"{layer}self_attn.{name}_proj": (hidden // 2, hidden) for name in "kv"}
    shapes |= {f"{layer}mlp.{name}_proj": (inner, hidden) for name in ("gate", "up")}
    shapes[f"{layer}mlp.down_proj"] = (hidden, inner)
    tensors = {f"{name}.weight": tensors_of(shape) for name, shape in shapes.items()}
    for name in ("model.norm", f"{layer}input_layernorm", f"{layer}post_attention_layernorm"):
        tensors[f"{name}.weight"] = np.ones(hidden, np.float32)
    save_file(tensors, folder / "model.safetensors")
    config = {"model_type": "llama", "vocab_size": vocabulary, "hidden_size": hidden}
    config |= {"intermediate_size": inner, "num_hidden_layers": 1, "num_attention_heads": 4}
    (folder / "config.json").write_text(json.dumps(config | {"num_key_value_heads": 2}))
    return folder


def error(folder, device, weights):
    exact = tenon.LanguageModel(folder, device).score(TOKENS)
    found = tenon.LanguageModel(folder, device, weights).score(TOKENS)
    return np.linalg.norm(found - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("weights", ["q8", "q4"])
def test_weights_that_the_format_can_hold_lose_nothing(tmp_path, weights):
    random = np.random.default_rng(0)

    def representable(shape):
        levels = random.integers(-8, 8, shape)
        levels[:, ::32] = -8
        scales = random.choice([-1 / 64, 1 / 32], [shape[0], 4]).repeat(32, 1)[:, : shape[1]]
        return np.float32(levels * scales)

    # The portable kernel does not round x either.
    device = tenon.Device("cpu", kernels="portable")
    assert error(write_llama(tmp_path, representable), device, weights) < 1e-5


def test_a_quantised_model_is_as_close_as_its_bits_allow(device, model_folder):
    # Levels are 1/128 and 1/8 of a group's greatest weight apart.
    assert 1e-3 < error(model_folder, device, "q8") < 2**-5
    assert 2**-5 < error(model_folder, device, "q4") < 2**-1


@pytest.mark.parametrize(("weights", "bits"), [("q8", 8.5), ("q4", 4.5)])
def test_sizes_are_as_documented_and_decoding_equals_the_prompt(model_folder, weights, bits):
    model = tenon.LanguageModel(model_folder, "cpu", weights)
    tensors = load_file(model_folder / "model.safetensors")
    expected = 0
    for name, tensor in tensors.items():
        is_projection = name.startswith("h.") and tensor.ndim == 2
        expected += tensor.size * (bits if is_projection else 8.5 if "head" in name else 32) / 8
    assert (model.query("weights"), model.query("weight_bytes")) == (weights, expected)

    first = model.score(TOKENS)[0]
    model.reset()
    assert_allclose(model.feed(TOKENS[:1]), first, atol=1e-4)
    single = tenon.LanguageModel(model_folder, tenon.Device("cpu", threads=1), weights)
    assert_array_equal(single.score(TOKENS)[0], first)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e8])
def test_a_weight_that_no_scale_can_hold_is_named(tmp_path, value):
    def spoiled(shape):
        tensor = np.ones(shape, np.float32)
        tensor[1, 5] = value if shape == (72, 100) else 1
        return tensor

    with pytest.raises(tenon.UnsupportedError, match=r"down_proj.* not finite, or is too large"):
        tenon.LanguageModel(write_llama(tmp_path, spoiled), "cpu", "q4")

"""The contrib operators of optimised exports, against ONNX Runtime, which defines them."""

import numpy as np
import pytest
from onnx_cases import Case, Fixed, f32, i32, i64, normal, reseed, weights

import tenon

reseed()

# Two sequences of 3 tokens, with 4 heads of 16 features.
X = normal(2, 3, 64)
PADDING = i32([[1, 1, 1], [1, 1, 0]])
ANGLES = normal(12, 8)
COS, SIN = Fixed(np.cos(ANGLES)), Fixed(np.sin(ANGLES))


def projection(columns):
    return Fixed(normal(64, columns) / 8), weights(columns)


def attention(*inputs, **given):
    return Case("ms.Attention", 17, X, *projection(192), *inputs, num_heads=4, **given)


def multi_head(*inputs, **given):
    return Case("ms.MultiHeadAttention", 17, *inputs, num_heads=4, **given)


def grouped(tokens, past, lengths, *more, packed=False, **given):
    """`past` is the size of the cache that goes in, and `lengths` count the new tokens too."""
    batch = len(lengths)
    new = [normal(batch, tokens, width) for width in (64, 32, 32)]
    inputs = [np.concatenate(new, -1), None, None] if packed else new
    for _ in range(2):
        cache = None if past is None else normal(batch, 2, past, 16)
        for sequence, length in enumerate(lengths if past else []):
            cache[sequence, :, length - tokens :] = 0
        inputs.append(cache)
    inputs += [i32(lengths) - 1, i32(max(lengths)), *more]
    return Case(
        "ms.GroupQueryAttention", 17, *inputs, num_heads=4, kv_num_heads=2, outputs=3, **given
    )


def embedding(*inputs, segments=None, **given):
    tables = weights(9, 8), weights(5, 8), None if segments is None else weights(2, 8)
    ids = i32([[1, 8, 0], [3, 3, 2]])
    scales = weights(8), weights(8)
    return Case("ms.EmbedLayerNormalization", 17, ids, segments, *tables, *scales, *inputs, **given)


def fused_conv(*more, **given):
    return Case("ms.FusedConv", 17, normal(1, 3, 5, 5), weights(2, 3, 3, 3), *more, **given)


def fused_gemm(**given):
    return Case("ms.FusedGemm", 17, normal(2, 3), weights(4, 3), weights(4), transB=1, **given)


WITH_SUM = [True, False, False, True]
CASES = [
    attention(),
    attention(PADDING, scale=0.5),
    attention(i32([3, 1])),
    attention(i32([3, 2, 1, 0])),
    attention(i32([[1, 1, 1], [0, 0, 0]]), mask_filter_value=-2.0),
    attention(i32(normal(2, 3, 3) > -1) | np.eye(3, dtype=np.int32), None, normal(1, 4, 3, 3)),
    attention(None, unidirectional=1),
    attention(i32([[1] * 5, [0] + [1] * 4]), normal(2, 2, 4, 2, 16), unidirectional=1, outputs=2),
    Case("ms.Attention", 17, X, *projection(160), num_heads=4, qkv_hidden_sizes=[64, 64, 32]),
    multi_head(X, normal(2, 5, 64), normal(2, 5, 32), weights(160)),
    multi_head(X, normal(2, 3, 64), normal(2, 3, 64), None, PADDING, normal(2, 1, 3, 3)),
    multi_head(X, normal(2, 5, 64), normal(2, 5, 64), None, i32([5, 2]), scale=0.1),
    multi_head(X, normal(2, 4, 5, 16), normal(2, 4, 5, 16), weights(192)),
    multi_head(X, X, X, unidirectional=1),
    multi_head(
        X, X, X, weights(192), None, None, *normal(2, 2, 4, 2, 16), unidirectional=1, outputs=3
    ),
    grouped(3, None, [3, 3]),
    grouped(3, 0, [3, 3], packed=True, scale=0.5),
    grouped(1, 4, [5, 5]),
    grouped(1, 4, [5, 3], COS, SIN, do_rotary=1),
    grouped(1, 8, [5, 3], COS, SIN, do_rotary=1, rotary_interleaved=1, packed=True),
    grouped(3, 4, [7], COS, SIN, do_rotary=1),
    grouped(1, 4, [5, 5], COS, SIN, i64([[7], [2]]), normal(2, 1, 1, 5), do_rotary=1),
    grouped(5, None, [5], local_window_size=2),
    grouped(1, 6, [7, 4], local_window_size=3, softcap=2.0),
    grouped(3, None, [3, 3], softcap=1.5),
    grouped(3, None, [3, 3], causal=0),
    Case("ms.RotaryEmbedding", 17, X, i64([[0, 1, 2], [7, 9, 11]]), COS, SIN),
    Case("ms.RotaryEmbedding", 17, X, i64([4]), COS, SIN, interleaved=1),
    Case("ms.RotaryEmbedding", 17, normal(2, 4, 3, 16), i64([4]), COS, SIN),
    Case("ms.RotaryEmbedding", 17, X, i64([1]), COS, SIN, num_heads=2, rotary_embedding_dim=16),
    embedding(outputs=2),
    embedding(PADDING, segments=1 - PADDING, epsilon=0.5, outputs=3),
    embedding(PADDING, i32([[4, 2, 3]]), outputs=2),
    Case("ms.SkipLayerNormalization", 17, X, normal(3, 64), weights(64)),
    Case("ms.SkipLayerNormalization", 17, X, -X / 2, *normal(3, 64), epsilon=0.5, outputs=WITH_SUM),
    Case("ms.SkipSimplifiedLayerNormalization", 17, X, X, *normal(2, 64), outputs=WITH_SUM),
    Case("SimplifiedLayerNormalization", 14, X, weights(64), epsilon=0.5),
    Case("SimplifiedLayerNormalization", 17, X, weights(3, 64), axis=1, outputs=2),
    Case("ms.Gelu", 17, X),
    Case("ms.BiasGelu", 17, X, weights(64)),
    Case("ms.FastGelu", 17, X),
    Case("ms.FastGelu", 17, X, weights(64)),
    Case("ms.QuickGelu", 17, X),
    Case("ms.QuickGelu", 17, X, alpha=1.0),
    Case("ms.FusedMatMul", 17, X, normal(2, 5, 64), transB=1, alpha=0.125),
    Case("ms.FusedMatMul", 17, normal(4, 2, 3), normal(2, 4, 5), transBatchA=1, transA=1),
    Case("ms.FusedMatMul", 17, normal(2, 3, 6, 4), normal(4, 2, 3, 5), transBatchB=1),
    fused_conv(weights(2), normal(1, 2, 3, 3), activation="Relu"),
    fused_conv(activation="Clip", activation_params=[-0.5, 1.0], pads=[1, 1, 1, 1]),
    fused_conv(activation="HardSigmoid", activation_params=[0.3, 0.4]),
    fused_conv(activation="LeakyRelu", activation_params=[0.2]),
    fused_gemm(activation="Tanh", alpha=0.5),
    fused_gemm(activation="LeakyRelu", activation_alpha=0.3),
    fused_gemm(activation="Selu", activation_alpha=0.3, activation_gamma=2.0),
    Case("Attention", 23, *normal(3, 2, 4, 3, 8), is_causal=1, softcap=1.0),
    Case("Attention", 23, *normal(3, 2, 4, 2, 8), np.array([[True, False], [False, False]])),
]


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_a_contrib_operator_agrees_with_onnx_runtime(case):
    case.assert_agrees()


def test_a_growing_cache_is_not_compiled_for_each_length():
    session = tenon.InferenceSession(grouped(1, 4, [5]).model(symbolic=True))
    counts = []
    for past in range(4, 10):
        case = grouped(1, past, [past + 1])
        result, *_ = session.run(None, case.feed)
        np.testing.assert_allclose(result, case.on_onnx_runtime()[0], atol=1e-5)
        counts.append(session.compilations)
    assert counts[-1] == counts[1]


@pytest.mark.parametrize(
    ("case", "named"),
    [
        (attention(do_rotary=1), "do_rotary"),
        (grouped(1, 4, [5], smooth_softmax=1), "smooth_softmax"),
        (grouped(1, 4, [5], None, None, None, None, weights(4)), "head_sink"),
        (multi_head(X, X, X, outputs=4), "qk"),
        (Case("Attention", 23, *normal(3, 1, 1, 1, 8), f32([[0]]), softcap=1.0), "softcap"),
    ],
    ids=repr,
)
def test_a_form_that_is_not_supported_is_refused_by_name_at_load(case, named):
    with pytest.raises(tenon.UnsupportedError, match=named):
        tenon.InferenceSession(case.model())

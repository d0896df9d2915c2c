"""The contrib operators of quantised models, against ONNX Runtime, which defines them."""

import numpy as np
import pytest
from onnx_cases import Case, Fixed, f32, i32, normal, reseed, weights

import tenon

reseed()


def whole(*shape, dtype=np.uint8, spread=25):
    middle = 128 if dtype == np.uint8 else 0
    return np.clip(normal(*shape) * spread + middle, middle - 128, middle + 127).astype(dtype)


def signed(*shape):
    """Within 7 bits, since ONNX Runtime's sums of pairs saturate on some processors."""
    return Fixed(whole(*shape, dtype=np.int8).clip(-63, 63))


def scale(value, zero=120, dtype=np.uint8):
    return Fixed(f32(value)), Fixed(np.array(zero, dtype))


def scales(*shape):
    return Fixed(np.abs(normal(*shape)) / 50)


def contrib(name, *inputs, **given):
    return Case(f"ms.{name}", 17, *inputs, **given)


def packed_matmul(bits, zero_points=None, bias=None, depth=72, **given):
    """Five rows of three blocks, the last of which may be partly used."""
    matrix = Fixed(whole(5, 3, 4 * bits, spread=80))
    inputs = normal(2, 3, depth), matrix, scales(15), zero_points, None, bias
    return contrib("MatMulNBits", *inputs, K=depth, N=5, bits=bits, block_size=32, **given)


def gemm(matrix, *more, **given):
    factors = whole(3, 3), *scale(0.031), matrix, scales(4), signed(4)
    return contrib("QGemm", *factors, *more, **given)


def attention(mask=None, past=None, **given):
    x_scale, x_zero = scale(0.031)
    inputs = whole(2, 3, 8), signed(8, 24), weights(24), x_scale, scales(24), mask, x_zero
    return contrib("QAttention", *inputs, signed(24), past, num_heads=2, **given)


FIRST = whole(2, 3, 4, 5), *scale(0.0313)
SECOND = whole(2, 3, 4, 5), *scale(0.0171, 131)
RESULT = scale(0.0237, 99)
CASES = [
    packed_matmul(4),
    packed_matmul(4, Fixed(whole(10, spread=80)), weights(5)),
    packed_matmul(4, Fixed(normal(15) + 8), depth=96),
    packed_matmul(8, Fixed(whole(5, 3))),
    packed_matmul(2),
    contrib("QLinearAdd", *FIRST, *SECOND, *RESULT),
    contrib("QLinearMul", *FIRST, Fixed(whole(5)), *scale(0.0171), *RESULT),
    contrib("QLinearConcat", *RESULT, *FIRST, *SECOND, axis=1),
    contrib("QLinearSigmoid", *FIRST, *scale(1 / 256, 0)),
    contrib("QLinearLeakyRelu", *FIRST, *RESULT, alpha=0.3),
    contrib("QLinearGlobalAveragePool", *FIRST, *RESULT),
    contrib("QLinearGlobalAveragePool", *FIRST, *RESULT, channels_last=1),
    gemm(signed(4, 3), Fixed(i32([900, -70, 0, 5])), *RESULT, transB=1),
    gemm(signed(3, 4), transA=1, alpha=0.5),
    contrib("DynamicQuantizeMatMul", normal(2, 3, 8), signed(8, 4), scales(4), signed(4)),
    contrib("DynamicQuantizeMatMul", normal(3, 8), signed(8, 4), scales(1), None, weights(4)),
    contrib("MatMulIntegerToFloat", whole(3, 8), signed(8, 4), f32(0.03), scales(4), whole(1)),
    contrib("QuantizeLinear", normal(2, 3), *scale(0.001, 7, np.int16)),
    contrib("DequantizeLinear", *FIRST),
    attention(i32([[1, 1, 1], [1, 1, 0]])),
    attention(None, normal(2, 2, 2, 5, 4), unidirectional=1, outputs=2),
]


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_a_quantised_operator_agrees_with_onnx_runtime(case):
    case.assert_agrees()


@pytest.mark.parametrize("bits", [4, 8])
def test_packed_weights_stay_packed_where_the_model_lets_its_input_be_rounded(bits):
    case = packed_matmul(bits, bias=weights(5), depth=96, accuracy_level=4)
    # Whole numbers up to 127 in every block lose nothing in 8 bits.
    case.feed["in0"] = whole(2, 3, 96, dtype=np.int8).clip(-127, 127).astype(np.float32)
    case.feed["in0"][..., ::32] = 127
    case.assert_agrees()
    [part] = tenon.InferenceSession(case.model()).parts
    assert "quantized_linear" in {node.operator for node in part.placements}


def test_an_unknown_packing_is_refused_by_name_at_load():
    with pytest.raises(tenon.UnsupportedError, match="3 bits"):
        tenon.InferenceSession(packed_matmul(3).model())

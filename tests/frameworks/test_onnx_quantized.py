"""The contrib operators of quantised models, against ONNX Runtime, which defines them."""

import numpy as np
import pytest
from onnx_cases import Case, Fixed, f32, i32, normal, reseed, weights
from onnx_text import load, parse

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


def packed_gather(bits, zero_points=None, **given):
    """Five rows of three blocks, the last of which is partly used."""
    inputs = Fixed(whole(5, 5 * bits, spread=80)), i32([[4, 0], [-2, 4]]), scales(5, 3), zero_points
    return contrib("GatherBlockQuantized", *inputs, bits=bits, block_size=16, **given)


def gemm(matrix, *more, **given):
    factors = whole(3, 3), *scale(0.031), matrix, scales(4), signed(4)
    return contrib("QGemm", *factors, *more, **given)


def attention(mask=None, past=None, **given):
    x_scale, x_zero = scale(0.031)
    inputs = whole(2, 3, 8), signed(8, 24), weights(24), x_scale, scales(24), mask, x_zero
    return contrib("QAttention", *inputs, signed(24), past, num_heads=2, **given)


def lstm(directions, *columns, **given):
    matrices = signed(directions, 5, 12), signed(directions, 3, 12)
    states = normal(directions, 2, 3), normal(directions, 2, 3)
    floats = weights(directions, 24), None, *states, None
    zero = Fixed(np.zeros([directions, *columns], np.int8))
    steps = scales(directions, *columns), zero, scales(directions, *columns), zero
    inputs = normal(4, 2, 5), *matrices, *floats, *steps
    return contrib("DynamicQuantizeLSTM", *inputs, hidden_size=3, outputs=3, **given)


def embedding(segments=None, mask=None):
    tables = [Fixed(whole(*shape)) for shape in ([9, 8], [5, 8], [2, 8], [8], [8])]
    steps, zeros = map(list, zip(*(scale(0.01 * n, 120 + n) for n in range(1, 6)), strict=True))
    if segments is None:
        tables[2] = steps[2] = zeros[2] = None
    inputs = i32([[1, 8, 0], [3, 3, 2]]), segments, *tables, mask, *steps, *zeros
    return contrib("QEmbedLayerNormalization", *inputs, outputs=2)


def average_pool(**given):
    return contrib("QLinearAveragePool", *FIRST, *RESULT, kernel_shape=[2, 3], **given)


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
    average_pool(strides=[1, 2], pads=[1, 1, 0, 1]),
    average_pool(pads=[1, 1, 1, 1], count_include_pad=1),
    average_pool(strides=[2, 2], ceil_mode=1, channels_last=1),
    average_pool(auto_pad="SAME_LOWER"),
    contrib("QLinearSoftmax", *FIRST, *scale(1 / 256, 0), opset=13),
    contrib("QLinearSoftmax", *FIRST, *scale(0.0041, 3), opset=13, axis=1),
    contrib("QLinearSoftmax", *FIRST, *scale(1 / 256, 0), opset=11),
    contrib("QLinearSoftmax", *FIRST, *scale(1 / 256, 0), opset=11, axis=2),
    contrib("QLinearWhere", normal(4, 1) > 0, *FIRST, *SECOND, *RESULT),
    lstm(1),
    lstm(2, 12, direction="bidirectional"),
    embedding(),
    embedding(i32([[0, 0, 1], [0, 1, 1]]), i32([[1, 1, 1], [1, 1, 0]])),
    packed_gather(2),
    packed_gather(4),
    packed_gather(4, Fixed(whole(5, 2, spread=80))),
    packed_gather(8, Fixed(whole(5, 3)), quantize_axis=-1),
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


PRODUCT_TO_FLOATS = """
    g (float[1, 4, 3, 3] x) => (float[?, ?, ?, ?] y) {{
        bytes, x_scale, x_zero = DynamicQuantizeLinear(x)
        sums = {product}(bytes, weight, x_zero)
        floats = Cast<to = 1>(sums)
        both_scales = Mul(x_scale, weight_scale)
        y = Mul(floats, both_scales)
    }}"""


@pytest.mark.parametrize("precision", ["O1", "O2", "O3"])
@pytest.mark.parametrize(
    ("product", "shape"), [("ConvInteger", [2, 4, 3, 3]), ("MatMulInteger", [3, 2])]
)
def test_integer_sums_beyond_f16_survive_mixed_precision(product, shape, precision):
    text = PRODUCT_TO_FLOATS.format(product=product)
    model = parse(text, weight=np.full(shape, 250, np.uint8), weight_scale=f32(2**-8))
    feeds = {"x": np.full([1, 4, 3, 3], 255, np.float32)}
    terms = 36 if product == "ConvInteger" else 3
    [y] = load(model, precision=precision).run(None, feeds)
    assert (y == terms * 255 * 250 / 256).all()


@pytest.mark.parametrize("precision", ["O1", "O2", "O3"])
def test_a_quantised_product_on_floats_survives_mixed_precision(precision):
    matrix = Fixed(np.full([8, 2], 60, np.int8))
    x = np.full([3, 8], 255, np.float32)
    case = contrib("DynamicQuantizeMatMul", x, matrix, Fixed(f32(2**-8)))
    [y] = tenon.InferenceSession(case.model(), precision=precision).run(None, case.feed)
    assert (y == 8 * 255 * 60 / 256).all()

"""What ONNX's node tests leave out: old opsets, rare attributes, symbolic sizes and refusals."""

import itertools
import re

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_cases import Case, Fixed, f32, i32, i64, normal, reseed, weights

import tenon

reseed()

IMAGE = normal(2, 4, 5, 7)
CUBE = normal(2, 3, 4)
NOTHING = Fixed(f32([]))
PLAIN_REDUCTIONS = ("Max", "Mean", "Min", "Prod", "Sum")


def positive(*shape):
    return Fixed(np.abs(normal(*shape)) + 0.1)


def octets(*shape, dtype=np.uint8):
    return (normal(*shape) * 50).astype(np.int64).astype(dtype)


OLD_OPSETS = [
    *(
        Case(name, opset, CUBE, **axis)
        for name in ("Softmax", "LogSoftmax", "Hardmax")
        for opset, axis in ((7, {}), (11, {"axis": 0}), (12, {"axis": -2}), (13, {"axis": 1}))
    ),
    Case("ArgMax", 7, CUBE),
    Case("AveragePool", 7, IMAGE, kernel_shape=[3, 2], pads=[1, 0, 1, 1], count_include_pad=1),
    Case("BatchNormalization", 7, IMAGE, weights(4), weights(4), weights(4), positive(4)),
    Case("BatchNormalization", 7, CUBE, *[positive(3, 4) for _ in range(4)], spatial=0),
    Case("Clip", 7, CUBE, min=-0.5),
    Case("Clip", 10, CUBE, min=-0.5, max=0.25),
    Case("Clip", 11, CUBE, None, f32(0.25)),
    Case("Dropout", 7, CUBE, ratio=0.5),
    Case("Dropout", 12, CUBE, Fixed(f32(0.5)), Fixed(np.array(False)), outputs=2),
    Case("Gemm", 7, normal(3, 2), weights(4, 3), weights(2, 1), transA=1, transB=1, beta=0.5),
    Case("Gemm", 9, normal(2, 3), weights(3, 4), Fixed(f32([np.nan])), beta=0.0),
    Case("Gemm", 11, normal(2, 3), normal(3, 4), normal(1, 4)),
    Case("GroupNormalization", 21, IMAGE, weights(4), weights(4), num_groups=2),
    Case("LayerNormalization", 12, CUBE, weights(4), weights(4), epsilon=0.5),
    Case("MaxPool", 7, IMAGE, kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 1, 0]),
    Case("Mean", 8, CUBE, normal(3, 1), normal(4)),
    Case("Pad", 7, CUBE, pads=[0, 1, 2, 0, -1, 1], value=1.5),
    Case("Pad", 10, CUBE, pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    Case("Pad", 11, CUBE, Fixed(i64([0, -1, 2, 1, 2, -1])), mode="edge"),
    Case("Pad", 11, CUBE, Fixed(i64([1, 0, 2, 0, 0, 1])), f32(2)),
    Case("PRelu", 7, IMAGE, weights(4, 1, 1)),
    *(
        Case(f"Reduce{kind}", opset, np.abs(CUBE), **axes)
        for kind in ("L1", "L2", "LogSum", "LogSumExp", "SumSquare", *PLAIN_REDUCTIONS)
        for opset, axes in ((7, {"axes": [2, 0], "keepdims": 0}), (11, {"axes": [-2]}), (12, {}))
    ),
    Case("Scatter", 9, CUBE, i64([[[2, 0]], [[1, 1]]]), normal(2, 1, 2), axis=1),
    Case("TopK", 7, CUBE, k=2, axis=1, outputs=2),
    Case("TopK", 10, CUBE, i64([3]), outputs=2),
    Case("TopK", 11, i64([3, 1, 3, 1, 2]), Fixed(i64([3])), largest=0, outputs=2),
    *(
        case
        for mode in ("nearest", "linear")
        for case in (
            Case("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 3.0], mode=mode),
            Case("Upsample", 9, IMAGE, Fixed(f32([1, 1, 1.5, 2.6])), mode=mode),
            Case("Resize", 10, IMAGE, Fixed(f32([1, 1, 0.7, 1.7])), mode=mode),
            Case("Resize", 11, IMAGE, NOTHING, NOTHING, Fixed(i64([2, 4, 8, 3])), mode=mode),
        )
    ),
]

COORDINATES = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
METHODS = [
    {"nearest_mode": "round_prefer_floor"},
    {"nearest_mode": "round_prefer_ceil"},
    {"nearest_mode": "floor"},
    {"nearest_mode": "ceil"},
    {"mode": "linear"},
    {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
]
TARGETS = [
    (Fixed(f32([1, 1, 2, 4])),),
    (Fixed(f32([1, 1, 0.5, 1.3])),),
    (None, i64([2, 4, 1, 13])),
    (None, Fixed(i64([2, 4, 15, 2]))),
]
RESIZES = [
    Case("Resize", 19, IMAGE, None, *target, coordinate_transformation_mode=coordinates, **method)
    for coordinates, method, target in itertools.product(COORDINATES, METHODS, TARGETS)
]

WINDOWS = [
    *(
        case
        for auto_pad in ("SAME_UPPER", "SAME_LOWER", "VALID")
        for given in [{"auto_pad": auto_pad, "strides": [2, 3]}]
        for case in (
            Case("Conv", 11, IMAGE, weights(6, 2, 2, 4), weights(6), group=2, **given),
            Case("ConvTranspose", 11, IMAGE, weights(4, 3, 3, 4), weights(6), group=2, **given),
            Case("MaxPool", 12, IMAGE, kernel_shape=[2, 4], outputs=2, **given),
            Case("AveragePool", 11, IMAGE, kernel_shape=[2, 4], count_include_pad=1, **given),
        )
    ),
    Case("Conv", 7, CUBE, normal(2, 3, 2), dilations=[2], pads=[1, 2]),
    Case("ConvTranspose", 7, IMAGE, weights(4, 1, 3, 3), strides=[2, 2], output_shape=[10, 14]),
    Case("MaxPool", 12, IMAGE, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, outputs=2),
    Case("MaxPool", 12, IMAGE, kernel_shape=[2, 2], dilations=[2, 3], storage_order=1, outputs=2),
    Case("MaxPool", 12, octets(1, 2, 6, dtype=np.int8), kernel_shape=[3], pads=[1, 1]),
    Case("LpPool", 18, IMAGE, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, p=3),
    Case("GlobalLpPool", 7, IMAGE, p=3),
    Case("LRN", 7, IMAGE, size=3, alpha=0.5),
    Case(
        "MaxUnpool",
        11,
        normal(1, 2, 2),
        i64([[[1, 2], [5, 8]]]),
        Fixed(i64([1, 2, 5])),
        kernel_shape=[2],
        strides=[2],
    ),
    *(
        Case("GridSample", 20, IMAGE, normal(2, 3, 6, 2), mode=m, padding_mode=p, align_corners=a)
        for m in ("nearest", "linear", "cubic")
        for p in ("zeros", "border", "reflection")
        for a in (0, 1)
    ),
    *(
        Case("RoiAlign", opset, IMAGE, boxes, i64([1, 0]), output_height=2, output_width=3, **given)
        for boxes in [f32([[0.5, 1, 6.5, 4], [-2, 0.25, 9, 7]])]
        for opset in (10, 16)
        for given in ({}, {"sampling_ratio": 2, "spatial_scale": 0.5})
    ),
]

REPEATS = i64([[1], [-1], [1], [0], [2], [1], [1]])
OTHERS = [
    *(
        Case("Einsum", 12, *(normal(*shape) for shape in shapes), equation=equation)
        for equation, *shapes in (
            ("bhid,bhjd->bhij", (2, 3, 4, 5), (2, 3, 6, 5)),
            ("ij,jk,kl", (2, 3), (3, 4), (4, 5)),
            ("...ij, ...jk -> ...ki", (2, 1, 3, 4), (1, 5, 4, 2)),
            ("iij,k->kj", (3, 3, 2), (4,)),
            ("Ba,aC->BC", (2, 3), (3, 4)),
            ("ab,cd->", (2, 3), (4, 5)),
        )
    ),
    Case("Det", 11, normal(3, 5, 5)),
    Case("Det", 11, f32([[0, 1, 2], [0, 3, 4], [0, 5, 6]])),
    Case("GatherElements", 11, CUBE, i64([[[-1, 0], [2, 1]]]), axis=2),
    Case("GatherND", 12, IMAGE, i64([[[3, -1], [0, 2]], [[-4, 4], [1, 1]]]), batch_dims=1),
    Case("InstanceNormalization", 7, IMAGE, weights(4), weights(4)),
    Case("LayerNormalization", 17, CUBE, normal(3, 1), normal(3, 4), axis=1, outputs=3),
    Case("LpNormalization", 7, CUBE, p=1, axis=1),
    Case("MatMul", 9, normal(4), normal(2, 4, 3)),
    Case("MatMul", 9, octets(2, 3, dtype=np.uint32), octets(3, dtype=np.uint32)),
    Case("OneHot", 11, i64([[0, -1], [5, 2]]), i64(3), f32([-1, 2]), axis=1),
    Case("ReduceMean", 13, i32([[1, 2, 4], [-1, -2, -4]]), axes=[1]),
    Case("ReduceLogSumExp", 13, f32([[500, 501], [-500, -501]]), axes=[1]),
    Case("Unique", 11, i64([[2, 1], [1, 3], [2, 1], [1, 2]]), axis=0, sorted=0, outputs=4),
    *(
        case
        for reduction in ("add", "mul", "max", "min")
        for case in (
            Case("ScatterND", 18, normal(3, 2), REPEATS, normal(7, 2), reduction=reduction),
            Case("ScatterElements", 18, normal(3, 2), REPEATS, normal(7, 1), reduction=reduction),
        )
    ),
    Case("DynamicQuantizeLinear", 11, CUBE, outputs=3),
    Case("ConvInteger", 10, octets(1, 40, 4, 4), Fixed(octets(2, 40, 3, 3)), np.uint8([7])),
    Case("MatMulInteger", 10, octets(2, 9), Fixed(octets(9, 3)), None, Fixed(octets(3))),
    Case("QuantizeLinear", 13, CUBE, f32([0.1, 0.01, 1]), octets(3, dtype=np.int8)),
    Case("DequantizeLinear", 10, octets(2, 3), f32(0.5), octets(1)),
]

RECURRENT = [
    Case(
        name,
        opset,
        normal(4, 3, 2),
        weights(count, gates * 5, 2),
        weights(count, gates * 5, 5),
        weights(count, gates * 10),
        i32([4, 1, 3]),
        normal(count, 3, 5),
        *([normal(count, 3, 5), weights(count, 15)] if name == "LSTM" else []),
        outputs=3 if name == "LSTM" else 2,
        hidden_size=5,
        direction=direction,
        **given,
    )
    for opset, direction, count in ((7, "reverse", 1), (14, "bidirectional", 2))
    for name, gates, given in (
        ("RNN", 1, {"clip": 0.5}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1, "clip": 1.0}),
        ("LSTM", 4, {}),
        ("LSTM", 4, {"input_forget": 1, "clip": 0.5}),
        ("LSTM", 4, {"activations": ["HardSigmoid", "Softsign", "Elu"] * count}),
    )
]


@pytest.mark.parametrize("case", OLD_OPSETS + RESIZES + WINDOWS + OTHERS + RECURRENT, ids=repr)
def test_an_operator_agrees_with_onnx_runtime(case):
    case.assert_agrees()


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("MaxPool", {"outputs": 2}),
        ("MaxPool", {"dilations": [1, 3]}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1, "pads": [1, 0, 0, 0]}),
        ("LpPool", {}),
    ],
)
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_an_image_that_is_a_little_too_small_gets_one_window(name, given, ceil_mode):
    window = {"kernel_shape": [4, 3], "strides": [3, 3], "ceil_mode": ceil_mode}
    Case(name, 19, normal(2, 3, 2, 5), **window, **given).assert_agrees()


def test_an_image_that_is_smaller_than_the_window_is_unpooled_in_full():
    Case("MaxUnpool", 11, f32([[[5]]]), i64([[[1]]]), kernel_shape=[2], strides=[2]).assert_agrees()


def test_an_implicit_einsum_puts_capitals_first():
    left, right = normal(2, 3), normal(3, 4)
    [result] = Case("Einsum", 12, left, right, equation="ba,aC").on_tenon()
    np.testing.assert_allclose(result, (left @ right).T, atol=1e-5)


def test_a_sequence_of_no_steps_ends_in_zeros():
    inputs = normal(3, 2, 4), weights(1, 8, 4), weights(1, 8, 2), None, np.int32([0, 2])
    Case("LSTM", 14, *inputs, *normal(2, 1, 2, 2), hidden_size=2, outputs=3).assert_agrees()


def test_a_mask_of_one_column_broadcasts_before_opset_24_and_is_padded_from_then():
    inputs = np.zeros((1, 1, 1, 8), "f"), normal(1, 1, 2, 8), f32([[[[2], [4]]]]), f32([[0]])
    for opset, expected in ((23, 3), (24, 2)):
        assert Case("Attention", opset, *inputs).on_tenon()[0].item() == expected


def test_group_normalization_scales_groups_before_opset_21():
    x = f32([[[0], [2], [10], [30]]])
    case = Case("GroupNormalization", 18, x, f32([2, 3]), f32([0, 10]), num_groups=2, epsilon=0.0)
    np.testing.assert_allclose(case.on_tenon()[0].ravel(), [-2, 2, 7, 13], rtol=1e-6)


def test_one_hot_counts_from_the_back_only_from_opset_11():
    for opset, expected in ((9, [0, 0, 0]), (11, [0, 0, 1])):
        [result] = Case("OneHot", opset, i64(-1), i64(3), f32([0, 1])).on_tenon()
        assert result.tolist() == expected


FORMULAS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Cosh": np.cosh,
    "Sinh": np.sinh,
    "Tan": np.tan,
    "Softplus": lambda x: np.logaddexp(x, 0),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_function_that_is_spelt_out_is_accurate_over_its_whole_range(name, dtype):
    steps = np.geomspace(1e-7, 1, 50)
    sizes = [*np.geomspace(1e-30, 3e38, 300), *np.linspace(0, 3, 301), *(1 - steps), *(1 + steps)]
    x = np.array([*sizes, 89, np.inf, np.nan], dtype)
    x = np.concatenate([x, -x])
    [result] = Case(name, 22, x).on_tenon()
    with np.errstate(all="ignore"):
        expected = FORMULAS[name](x.astype(np.longdouble)).astype(dtype)
    limits = np.finfo(dtype)
    np.testing.assert_allclose(result, expected, rtol=8 * limits.eps, atol=limits.tiny)


@pytest.mark.parametrize(
    "case",
    [
        Case("GatherND", 13, CUBE, i64([[0, 3]])),
        Case("ScatterND", 13, CUBE, i64([[1, -4]]), normal(1, 4)),
        Case("ScatterElements", 18, normal(3), i64([3]), normal(1), reduction="max"),
    ],
    ids=repr,
)
def test_a_coordinate_out_of_range_is_an_error_even_if_the_element_exists(case):
    with pytest.raises(tenon.OutOfRangeError):
        case.on_tenon()


@pytest.mark.parametrize(
    ("case", "named"),
    [
        (Case("BatchNormalization", 9, CUBE, *[weights(3)] * 4, outputs=5), "output mean"),
        (Case("BitCast", 26, CUBE, to=onnx.TensorProto.INT32), "bit cast"),
        (Case("Conv", 11, normal(1, 1, 2, 2, 2, 2), weights(1, 1, 1, 1, 1, 1)), "4 spatial axes"),
        (Case("Dropout", 13, CUBE, f32(0.5), np.array(True)), "training_mode"),
        (Case("Pad", 18, CUBE, i64([0] * 6), mode="symmetric"), "symmetric"),
        (Case("Resize", 19, CUBE, None, f32([1, 1, 2]), mode="lanczos"), "lanczos"),
        (Case("RNN", 14, CUBE, weights(1, 2, 4), weights(1, 2, 2), activations=["Cube"]), "Cube"),
    ],
    ids=repr,
)
def test_a_form_that_is_not_supported_is_refused_by_name_at_load(case, named):
    with pytest.raises(tenon.UnsupportedError, match=named):
        tenon.InferenceSession(case.model())


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("Add", 13, CUBE, CUBE, CUBE), "no input 2, which the model gives as 'in2'"),
        (Case("Clip", 10, CUBE, f32(0), f32(1)), "at opset 10 it has no input 1"),
        (Case("Clip", 11, CUBE, min=0.0), "min and max are inputs"),
        (Case("RMSNormalization", 23, CUBE, weights(4), weights(4)), "no input 2"),
    ],
    ids=repr,
)
def test_an_operand_that_the_opset_lacks_is_not_ignored(case, message):
    with pytest.raises(tenon.InvalidDataError, match=message):
        tenon.InferenceSession(case.model())


def is_missing(name, domain):
    """The node has no inputs, so the load fails even if the operator is there."""
    node = helper.make_node(name, [], ["y"], domain=domain)
    graph = helper.make_graph([node], "probe", [], [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid(domain, 1 if domain else onnx.defs.onnx_opset_version())]
    with pytest.raises(tenon.Error) as failure:
        tenon.InferenceSession(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    return "what Tenon does not support" in str(failure.value)


def test_the_manual_lists_the_operators_that_are_there(root):
    sections = (root / "docs/onnx-operators.md").read_text().split("\n## ")[1:]
    listed = {text.splitlines()[0]: set(re.findall(r"`([A-Z]\w*)`", text)) for text in sections}
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == ""}
    missing = {name for name in standard if is_missing(name, "")}
    assert listed["Not supported"] == missing
    assert listed["Standard operators"] == standard - missing
    assert not [name for name in listed["Contrib operators"] if is_missing(name, "com.microsoft")]

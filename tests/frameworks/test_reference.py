"""The `reference` device against PyTorch, for every operator and every dtype that it takes.

PyTorch computes in f64 or i64. A float result must be that value correctly rounded, and an integer
result its low bits.
"""

import math
import tomllib

import pytest
import pytorch_training  # noqa: F401 (it adds to OPERATORS)
import torch
import training_cases  # noqa: F401 (it adds to CASES)
from pytorch_operators import OPERATORS
from reference_cases import CASES, DTYPES

import tenon
from tenon._schemas import texts

SCHEMAS = {name: tomllib.loads(text) for name, text in texts().items()}
# PyTorch's generator lays its counters out differently; see test_reference_integers.py.
NOT_IN_PYTORCH = {"random", "dropout"}

FLOATS = ["f16", "bf16", "f32", "f64"]
SIGNED = ["i8", "i16", "i32", "i64"]
UNSIGNED = ["u8", "u16", "u32", "u64"]
GROUPS = {
    "float": FLOATS,
    "signed": SIGNED,
    "unsigned": UNSIGNED,
    "integer": SIGNED + UNSIGNED,
    "number": FLOATS + SIGNED + UNSIGNED,
    "any": list(DTYPES),
}

# How far two computations in f64 may differ: functions by a few units in the last place, and sums
# by that much of their terms, which are of order 1 to 100. PyTorch's gelu is a sum, 1 + erf.
FUNCTION_ERROR = 1e-15
SUM_ERROR = 1e-13


def dtypes_of(schema):
    if "T" in schema.get("types", {}):
        names = schema["types"]["T"]
    elif schema["inputs"]:
        names = [schema["inputs"][0]["type"]]
    else:
        names = next(entry["choices"] for entry in schema["attributes"] if entry["name"] == "dtype")
    return [dtype for name in names for dtype in GROUPS.get(name, [name])]


def allowed_error(name, expected):
    kind = SCHEMAS[name]["tolerance"]["kind"]
    if kind == "exact" or name in ("add", "sub", "mul", "div", "remainder", "sqrt"):
        return 0
    size = expected.abs().nan_to_num(nan=0, posinf=0)
    return FUNCTION_ERROR * size if kind == "elementwise" else SUM_ERROR * (size + 1)


def widened(x):
    if x is None or x.dtype == torch.bool:
        return x
    return x.double() if x.is_floating_point() else x.long()


def rounded(x, dtype):
    """The nearest value of the dtype. PyTorch's own conversion rounds twice, through f32."""
    if dtype in (torch.float32, torch.float64):
        return x.to(dtype).double()
    info = torch.finfo(dtype)
    spacing = torch.exp2(x.frexp().exponent.double() - 1).clamp(min=info.tiny) * info.eps
    nearest = (x / spacing).round() * spacing
    return torch.where(nearest.abs() > info.max, x * math.inf, nearest)


def mismatches(name, actual, expected):
    if not actual.is_floating_point():
        return widened(actual) != widened(expected.to(actual.dtype))
    expected = expected.double()
    error = allowed_error(name, expected)
    low, high = rounded(expected - error, actual.dtype), rounded(expected + error, actual.dtype)
    between = (low <= actual.double()) & (actual.double() <= high)
    return ~(between | (actual.isnan() & expected.isnan()))


def column_major(x):
    order = list(reversed(range(x.dim())))
    return x.permute(order).contiguous().permute(order)


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


def run_on_reference(name, inputs, attributes, layout):
    operands = [
        x if x is None else tenon.from_dlpack(layout(x), device="reference") for x in inputs
    ]
    results = getattr(tenon.ops, name)(*operands, **attributes, device="reference")
    return [torch.from_dlpack(result) for result in as_tuple(results)]


def test_every_operator_has_a_comparison():
    assert set(OPERATORS) == set(CASES) == set(SCHEMAS) - NOT_IN_PYTORCH


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name, schema in SCHEMAS.items()
        if name not in NOT_IN_PYTORCH
        for dtype in dtypes_of(schema)
    ],
)
def test_reference_agrees_with_pytorch(name, dtype):
    torch.manual_seed(0)
    cases = list(CASES[name](DTYPES[dtype]))
    assert cases
    for inputs, attributes in cases:
        wanted = as_tuple(OPERATORS[name](*map(widened, inputs), **attributes))
        for layout in (torch.Tensor.contiguous, column_major):
            results = run_on_reference(name, inputs, attributes, layout)
            for actual, expected in zip(results, wanted, strict=True):
                assert actual.shape == expected.shape, attributes
                wrong = mismatches(name, actual, expected)
                assert not wrong.any(), (
                    f"{attributes}, {layout.__name__}, at {wrong.nonzero()[:5].tolist()}: "
                    f"{widened(actual)[wrong][:5].tolist()}, not {expected[wrong][:5].tolist()}"
                )


def test_the_cases_set_every_attribute():
    for name, cases in CASES.items():
        dtype = DTYPES[dtypes_of(SCHEMAS[name])[0]]
        covered = {key for _, attributes in cases(dtype) for key in attributes}
        assert covered == {entry["name"] for entry in SCHEMAS[name].get("attributes", [])}, name

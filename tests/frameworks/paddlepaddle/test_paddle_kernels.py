"""Each kernel's results and gradients, against those of Paddle's CPU."""

import numpy as np
import paddle
import pytest
from kernel_cases import CASES, INDEXING, MOVEMENT, TENSORS
from paddle.nn import functional


def assigned(target, index, values):
    target = target * 1
    target[index] = values
    return target


def batch_normed(x, weight, bias, **options):
    mean, variance = bias.detach() * 0.5, weight.detach() + 1
    return functional.batch_norm(x, mean, variance, weight, bias, **options), mean, variance


def evaluate(case, device):
    """The results, and then the gradient of each float input for a seeded sum of them."""
    paddle.set_device(device)
    code = compile(f"({case})", "case", "eval")
    inputs = {name: paddle.to_tensor(TENSORS[name]) for name in code.co_names if name in TENSORS}
    floats = [each for each in inputs.values() if each.is_floating_point()]
    for each in floats:
        each.stop_gradient = False
    helpers = {"assigned": assigned, "batch_normed": batch_normed}
    results = eval(code, {"paddle": paddle, "F": functional, "np": np, **helpers, **inputs})
    results = list(results) if isinstance(results, tuple) else [results]
    assert all(each.place.is_cpu_place() == (device == "cpu") for each in results)
    arrays = [each.numpy() for each in results]

    random = np.random.default_rng(1)
    sought = [each for each in results if not each.stop_gradient and each.is_floating_point()]
    if sought:
        weights = [
            paddle.to_tensor(random.standard_normal(each.shape), each.dtype) for each in sought
        ]
        gradients = paddle.grad(sought, floats, weights, allow_unused=True)
        arrays += [np.array([]) if each is None else each.numpy() for each in gradients]
    return arrays


def check(case, device):
    for ours, theirs in zip(evaluate(case, device), evaluate(case, "cpu"), strict=True):
        if theirs.dtype.kind == "f":
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6 * scale, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("driver", ["cpu", "sim"])
def test_a_call_gives_what_the_cpu_does(case, driver, device_named):
    check(case, device_named(driver))


@pytest.mark.parametrize("case", [*MOVEMENT, *INDEXING])
def test_a_call_does_so_without_views(case):
    """A static graph has none, and reaches the kernels that copy."""
    paddle.set_flags({"FLAGS_use_stride_kernel": False})
    try:
        check(case, "tenon")
    finally:
        paddle.set_flags({"FLAGS_use_stride_kernel": True})


def test_calls_of_equal_shapes_keep_their_own_programs():
    square, column = paddle.to_tensor([[1.0, 2], [3, 4]]), paddle.to_tensor([[1.0], [0]])
    assert (square @ column).tolist() == [[1], [3]]
    assert (square.T @ column).tolist() == [[1], [2]]
    assert paddle.matmul(square, column, transpose_x=True).tolist() == [[1], [2]]
    assert [(column * factor).tolist()[0] for factor in (0, 1, 2, 3)] == [[0], [1], [2], [3]]

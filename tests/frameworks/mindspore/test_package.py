"""Importing, choosing a device, and what happens to calls that Tenon cannot serve."""

import re

import mindspore as ms
import numpy as np
import pytest
import seeded
from mindspore import mint, nn, ops

import tenon
import tenon.mindspore

ROWS = seeded.normal(5, 4)


def test_the_sample_of_the_manual_trains(root, capsys, launched):
    sample = re.search(r"```python\n(.*?)```", (root / "docs/mindspore.md").read_text(), re.DOTALL)
    exec(sample[1], {})
    assert float(capsys.readouterr().out.splitlines()[0]) < 0.1
    assert {"MatMul", "Adam"} <= launched()[0]


def test_every_member_is_in_the_manual(root):
    page = (root / "docs/mindspore.md").read_text()
    assert [name for name in tenon.mindspore.__all__ if not re.search(rf"\b{name}\b", page)] == []


def test_imports_that_go_wrong_say_why(python):
    script = """
        import ctypes, os, warnings
        import mindspore as ms

        def import_failure():
            try:
                import tenon.mindspore
            except ImportError as error:
                return error

        version, ms.__version__ = ms.__version__, "1.2.3"
        print(import_failure())
        ms.__version__ = version

        x = ms.Tensor([1.0])
        (x + x).asnumpy()
        with warnings.catch_warnings(record=True) as caught:
            import tenon.mindspore
        print(caught[-1].message)
        try:
            (x * x).asnumpy()
        except RuntimeError as error:
            print(str(error).splitlines()[0])
        tenon.mindspore.set_device("cpu")
        print((x * 3).asnumpy())
    """
    other_release, late, no_device, product = python(script, TENON_DEVICE="absent").splitlines()
    assert f"built for MindSpore {ms.__version__}, and 1.2.3 is installed" in other_release
    assert "-Dmindspore=enabled" in other_release
    assert "import tenon.mindspore before" in late
    assert re.match("Mul failed on Tenon: .*absent", no_device)
    assert product == "[3.]"


def test_a_missing_device_leaves_the_old_one_in_use():
    with pytest.raises(tenon.NotFoundError, match="absent"):
        tenon.mindspore.set_device("absent")
    with pytest.raises(TypeError, match="by its name"):
        tenon.mindspore.set_device(0)
    assert tenon.mindspore.get_device_name() == "cpu"


@pytest.mark.parametrize("device", ["cpu", "sim"], indirect=True)
def test_a_bad_index_is_an_error_that_passes():
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    logits = ms.Tensor(np.zeros((2, 4), np.float32))
    with pytest.raises(RuntimeError, match=r"SparseSoftmax.* failed on Tenon: .*out of range"):
        loss(logits, ms.Tensor([1, 4], ms.int32)).asnumpy()
    assert loss(logits, ms.Tensor([1, 3], ms.int32)).item() == pytest.approx(np.log(4))


@pytest.mark.parametrize("device", ["sim"], indirect=True)
def test_what_the_device_lacks_goes_to_the_cpu_with_one_warning(launched, capfd):
    x = ms.Tensor(ROWS, ms.float64)
    with pytest.raises(RuntimeError, match=r"MatMul cannot run .* no f64.* Strict mode"):
        ops.MatMul(True)(x, x).asnumpy()
    tenon.mindspore.set_strict(False)
    assert not tenon.mindspore.is_strict()
    capfd.readouterr()
    for _ in range(2):
        np.testing.assert_allclose(ops.MatMul(True)(x, x).asnumpy(), ROWS.T @ ROWS, 1e-5)
    assert capfd.readouterr().err.count("MatMul cannot run on Tenon's device") == 1
    assert launched() == (set(), {"MatMul"})
    with pytest.raises(RuntimeError, match=r"no f64.* no CPU kernel for it in Float64"):
        mint.nn.functional.gelu(x).asnumpy()


def test_a_kernel_of_the_cpu_gets_its_workspace(launched):
    tenon.mindspore.set_strict(False)
    x = seeded.normal(2, *[1] * 7, 3)
    wanted = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    np.testing.assert_allclose(ops.Softmax()(ms.Tensor(x)).asnumpy(), wanted, 1e-5)
    assert launched() == (set(), {"Softmax"})


@pytest.mark.parametrize("dtype", [np.int32, np.complex64])
def test_what_is_not_real_stays_on_the_cpu_even_in_strict_mode(dtype, launched):
    x = np.arange(3).astype(dtype)
    np.testing.assert_array_equal(ops.mul(ms.Tensor(x), ms.Tensor(x)).asnumpy(), x * x)
    assert launched() == (set(), {"Mul"})


def test_operators_without_a_rule_are_listed():
    assert "Lgamma" not in tenon.mindspore.operators_without_rule()
    ops.lgamma(ms.Tensor([2.0]))
    assert "Lgamma" in tenon.mindspore.operators_without_rule()
    assert "Lgamma" not in tenon.mindspore.launch_counts()


def test_f64_is_not_narrowed(launched):
    x = ms.Tensor(np.array([1 + 2.0**-40]))
    assert (x * x).item() == 1 + 2.0**-39
    assert launched() == ({"Mul"}, set())


@pytest.mark.parametrize("dtype", [ms.float16, ms.bfloat16])
def test_16_bit_floats_reach_the_device_uncast(dtype, launched):
    x = ms.Tensor(seeded.normal(2, 4, 6, 6).round()).astype(dtype)
    weight = ms.Tensor(seeded.normal(3, 4, 3, 3).round()).astype(dtype)
    convolution = ops.Conv2D(3, 3)
    wanted = convolution(x.float(), weight.float()).asnumpy()
    casts = tenon.mindspore.launch_counts()["Cast"]
    result = convolution(x, weight)
    assert (result.dtype, tenon.mindspore.launch_counts()["Cast"]) == (dtype, casts)
    np.testing.assert_array_equal(result.float().asnumpy(), wanted)
    assert launched()[1] == set()


@pytest.mark.parametrize("device", ["cpu", "sim"], indirect=True)
def test_the_dropout_of_mint_has_a_fresh_mask_that_its_gradient_shares():
    x = ms.Tensor(np.ones((7, 143), np.float32))
    step = ms.value_and_grad(mint.nn.Dropout(0.25).set_train())
    (first, gradient), (second, _) = ([each.asnumpy().ravel() for each in step(x)] for _ in "12")
    np.testing.assert_allclose(np.unique(first), [0, 4 / 3], 1e-6)
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.05)
    np.testing.assert_allclose(gradient, first, 1e-6)
    for shift in range(64):
        assert np.mean(first[shift:] == second[: first.size - shift]) < 0.7


def test_rms_norm_matches_its_formula():
    def formula(x, weight):
        return x * ops.rsqrt((x * x).mean(-1, True) + 0.1) * weight

    def operator(x, weight):
        return ops.rms_norm(x, weight, 0.1)[0]

    inputs = ms.Tensor(ROWS), ms.Tensor(seeded.normal(4))
    ours, theirs = (ms.value_and_grad(each, (0, 1))(*inputs) for each in (operator, formula))
    for actual, wanted in zip((ours[0], *ours[1]), (theirs[0], *theirs[1]), strict=True):
        np.testing.assert_allclose(actual.asnumpy(), wanted.asnumpy(), atol=1e-5)


def test_a_convolution_of_mint_that_would_get_no_gradient_is_refused():
    with pytest.raises(RuntimeError, match="Conv2DPadding unregistered"):
        mint.nn.Conv2d(1, 1, 3, padding="same")(ms.Tensor(seeded.normal(1, 1, 4, 4))).asnumpy()


def test_running_statistics_that_would_be_lost_are_refused():
    x = ms.Tensor(seeded.normal(2, 3, 4, 4))
    network = ms.amp.auto_mixed_precision(nn.SequentialCell(mint.nn.BatchNorm2d(3)), "O2")
    with pytest.raises(RuntimeError, match="running statistics have 16 bits"):
        network.set_train()(x).asnumpy()

    norm = mint.nn.BatchNorm2d(3)
    ms.amp.auto_mixed_precision(nn.SequentialCell(norm), "auto").set_train()(x.half())
    wanted = 0.1 * x.asnumpy().mean((0, 2, 3))
    np.testing.assert_allclose(norm.running_mean.asnumpy(), wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("method", "arguments", "wanted"),
    [
        ("add_", [2], 9),
        ("sub_", [2], 5),
        ("mul_", [2], 14),
        ("div_", [2], 3.5),
        ("floor_divide_", [2], 3),
        ("remainder_", [2], 1),
        ("exp_", [], np.exp(7)),
    ],
)
def test_arithmetic_in_place_changes_a_parameter(method, arguments, wanted):
    weight = ms.Parameter(ms.Tensor([7.0]))
    assert getattr(weight, method)(*arguments) is weight
    assert weight.item() == pytest.approx(wanted)


def test_a_sum_that_skips_gives_its_input():
    np.testing.assert_array_equal(
        ops.ReduceSum(skip_mode=True)(ms.Tensor(ROWS), ()).asnumpy(), ROWS
    )

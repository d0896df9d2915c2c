"""Each rule, forward and backward, against MindSpore's CPU or else PyTorch."""

import mindspore as ms
import mint_cases
import numpy as np
import pytest
import stock_cases
from differentiation import calling, differentiate
from mindspore import mint

everywhere = pytest.mark.parametrize(
    ("device", "compiled"),
    [("cpu", False), ("cpu", True), ("sim", False)],
    ids=["pynative", "jit", "sim"],
    indirect=["device"],
)


def assert_close(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, wanted in theirs.items():
        assert ours[name].shape == wanted.shape, name
        tolerance = 1e-5 * np.abs(wanted).max(initial=1)
        np.testing.assert_allclose(ours[name], wanted, 0, tolerance, equal_nan=False, err_msg=name)


@pytest.mark.parametrize("name", stock_cases.CASES)
@everywhere
def test_an_operator_matches_the_cpu(name, compiled, peers, launched):
    ours = stock_cases.run(name, compiled=compiled)
    assert_close(ours, peers().cpu[name])
    assert name.split()[0] in launched()[0]


@pytest.mark.parametrize("name", stock_cases.OPTIMIZERS)
@everywhere
def test_an_optimizer_matches_the_cpu(name, compiled, peers, launched):
    ours = stock_cases.optimize(name, compiled=compiled)
    assert_close(ours, peers().cpu[name])
    assert name.split()[0] in launched()[0]


@pytest.mark.parametrize("name", mint_cases.CASES)
@everywhere
def test_an_operator_of_mint_matches_pytorch(name, compiled, peers, launched):
    layer, keywords, *arrays = mint_cases.CASES[name]
    if layer.islower():
        function = calling(getattr(mint.nn.functional, layer), **keywords)()
    else:
        function = getattr(mint.nn, layer)(**keywords)
    ours = differentiate(function, arrays, compiled=compiled)
    assert_close(ours, peers().pytorch[name])
    assert name.split()[0] in launched()[0]


def optimizer_of_mint(name):
    weight = ms.Parameter(ms.Tensor(mint_cases.ROWS), "weight")
    make = getattr(mint.optim, name.split()[0])
    return make([weight], lr=0.1, **mint_cases.OPTIMIZERS[name]), weight


@pytest.mark.parametrize("name", mint_cases.OPTIMIZERS)
@pytest.mark.parametrize("device", ["cpu", "sim"], indirect=True)
def test_an_optimizer_of_mint_matches_pytorch(name, peers):
    optimizer, weight = optimizer_of_mint(name)
    for rate, gradient in mint_cases.STEPS:
        optimizer.param_groups[0].update(lr=rate, lr_float=rate)  # SGD reads the second
        optimizer((ms.Tensor(gradient),))
    assert_close({"weight": weight.asnumpy()}, peers().pytorch[name])


@pytest.mark.parametrize("name", mint_cases.OPTIMIZERS)
def test_an_optimizer_of_mint_takes_the_same_steps_under_jit(name):
    def weights(compiled):
        optimizer, weight = optimizer_of_mint(name)

        def step(gradient):
            optimizer((gradient,))

        for _, gradient in mint_cases.STEPS:
            (ms.jit(step) if compiled else step)(ms.Tensor(gradient))
        return {"weight": weight.asnumpy()}

    assert_close(weights(True), weights(False))

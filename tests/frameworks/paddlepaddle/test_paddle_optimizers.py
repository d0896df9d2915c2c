"""Optimisers and loss scaling follow Paddle's own rules."""

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.optimizer import SGD, Adagrad, Adam, AdamW, Lamb, Momentum, RMSProp

OPTIMIZERS = [
    (SGD, {}),
    (SGD, {"weight_decay": paddle.regularizer.L1Decay(0.1)}),
    (Momentum, {"weight_decay": 0.1}),
    (Momentum, {"momentum": 0.5, "use_nesterov": True}),
    (Momentum, {"weight_decay": 0.1, "use_multi_tensor": True}),
    (Adam, {"epsilon": 0.1}),
    (Adam, {"beta2": 0.5, "amsgrad": True}),
    (Adam, {"use_multi_tensor": True}),
    (AdamW, {"weight_decay": 0.3}),
    (AdamW, {"apply_decay_param_fun": lambda name: False, "weight_decay": 0.3}),
    (AdamW, {"grad_clip": nn.ClipGradByGlobalNorm(0.5), "epsilon": 0.1}),
    (SGD, {"grad_clip": nn.ClipGradByNorm(0.5)}),
    (Lamb, {"lamb_weight_decay": 0.1}),
    (Lamb, {"lamb_weight_decay": 0.0}),
    (RMSProp, {"momentum": 0.5}),
    (RMSProp, {"centered": True}),
    (Adagrad, {}),
]


def parameter(values, dtype="float32"):
    created = paddle.create_parameter(values.shape, dtype)
    created.set_value(values.astype(dtype))
    return created


def trained(device, make, options, dtype="float32", rate=0.05):
    paddle.set_device(device)
    random = np.random.default_rng(0)
    start = [random.integers(-8, 9, shape).astype(np.float32) / 4 for shape in ([3, 5], [7])]
    parameters = [parameter(each, dtype) for each in start]
    schedule = paddle.optimizer.lr.ExponentialDecay(rate, 0.9)
    optimizer = make(schedule, parameters=parameters, **options)
    for _ in range(8):
        for each in parameters:
            slope = paddle.to_tensor(random.integers(-8, 9, each.shape) / 4 + 0.125, dtype)
            (each * slope).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
    return np.concatenate([each.numpy().ravel() for each in parameters])


@pytest.mark.parametrize("driver", ["cpu", "sim"])
@pytest.mark.parametrize(("make", "options"), OPTIMIZERS)
def test_steps_match_those_of_the_cpu(make, options, driver, device_named):
    found = trained(device_named(driver), make, options)
    np.testing.assert_allclose(found, trained("cpu", make, options), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        *((each, {}) for each in (SGD, Momentum, Adam, AdamW, Lamb)),
        (Adam, {"use_multi_tensor": True}),
    ],
)
def test_master_weights_gather_steps_that_f16_would_lose(make, options):
    found = trained("tenon", make, options | {"multi_precision": True}, "float16", 4e-4)
    expected = trained("cpu", make, options, rate=4e-4)
    np.testing.assert_array_equal(found, expected.astype(np.float16))


def test_an_overflow_skips_the_step_and_lowers_the_scale():
    weight = parameter(np.ones(2, np.float32), "float16")
    optimizer = SGD(0.5, [weight])
    scaler = paddle.amp.GradScaler(init_loss_scaling=2.0, decr_every_n_nan_or_inf=1)

    def step(slope):
        with paddle.amp.auto_cast(level="O2"):
            loss = (weight * slope + weight * slope).astype("float32").sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        return weight.tolist(), float(scaler._scale)

    assert step(30000) == ([1, 1], 1)
    assert step(0.25) == ([0.75, 0.75], 1)


def scales(device, start, overflows):
    paddle.set_device(device)
    scale = paddle.to_tensor([start], "float32")
    good, bad = paddle.zeros([1], "int32"), paddle.zeros([1], "int32")
    for overflow in overflows:
        gradient, found = paddle.ones([2]), paddle.to_tensor([bool(overflow)])
        paddle._C_ops.update_loss_scaling_(
            [gradient], found, scale, good, bad, 2, 2, 2.0, 0.25, False
        )
        yield [each.tolist() for each in (gradient, scale, good, bad)]


@pytest.mark.parametrize("start", [8, 2.0**127])
def test_the_loss_scale_moves_as_on_the_cpu_and_stays_finite(start):
    overflows = [0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 0, 0]
    assert list(scales("tenon", start, overflows)) == list(scales("cpu", start, overflows))


def test_a_static_program_trains_as_on_the_cpu():
    def losses(place):
        program, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(program, startup):
            layer = nn.Linear(4, 3, weight_attr=nn.initializer.Constant(0.5))
            loss = (layer(paddle.static.data("x", [None, 4])) ** 2).mean()
            Adam(0.05).minimize(loss)
        executor = paddle.static.Executor(place)
        executor.run(startup)
        feed = {"x": np.arange(8, dtype=np.float32).reshape(2, 4)}
        return [float(executor.run(program, feed, [loss])[0]) for _ in range(6)]

    paddle.enable_static()
    try:
        found = losses(paddle.CustomPlace("tenon", 0))
        paddle.set_device("cpu")
        assert found == pytest.approx(losses(paddle.CPUPlace()), rel=1e-5)
    finally:
        paddle.disable_static()

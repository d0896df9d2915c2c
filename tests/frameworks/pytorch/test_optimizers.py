"""Optimisers, autocast and loss scaling."""

import copy
import functools

import pytest
import stock_models
import torch
from torch import nn, optim

OPTIMIZERS = {
    "sgd": functools.partial(optim.SGD, lr=0.1),
    "momentum": functools.partial(optim.SGD, lr=0.1, momentum=0.9, dampening=0.2, weight_decay=0.1),
    "nesterov": functools.partial(optim.SGD, lr=0.1, momentum=0.9, nesterov=True, maximize=True),
    "adam": functools.partial(optim.Adam, lr=0.01, weight_decay=0.1),
    "adamw": functools.partial(optim.AdamW, lr=0.01, betas=(0.8, 0.99), weight_decay=0.1),
}
OTHERS = [
    "Adagrad",
    "Adadelta",
    "Adafactor",
    "Adamax",
    "ASGD",
    "NAdam",
    "RAdam",
    "RMSprop",
    "Rprop",
]


def trained(make_optimizer, device):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 2)).to(device)
    optimizer = make_optimizer(model.parameters())
    schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    for _ in range(5):
        optimizer.zero_grad()
        model(torch.randn(4, 5).to(device)).square().sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return [each.cpu() for each in model.parameters()]


@pytest.mark.parametrize("form", [{}, {"foreach": False}, {"fused": True}], ids=str)
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_form_of_an_optimizer_matches_the_cpu(name, form):
    make = OPTIMIZERS[name]
    torch.testing.assert_close(
        trained(functools.partial(make, **form), "tenon"), trained(make, "cpu")
    )


@pytest.mark.parametrize("name", OTHERS)
def test_the_other_optimizers_match_the_cpu(name):
    make = getattr(optim, name)
    torch.testing.assert_close(trained(make, "tenon"), trained(make, "cpu"))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_lowers_products_and_keeps_what_is_sensitive(dtype):
    x = torch.randn(4, 4, device="tenon")
    with torch.autocast("tenon", dtype):
        product = x @ x
        assert product.dtype == torch.conv1d(x[None], x[..., None]).dtype == dtype
        assert (
            product.softmax(1).dtype == product.sum().dtype == product.exp().dtype == torch.float32
        )
    assert (x @ x).dtype == torch.float32


@pytest.mark.parametrize("mode", ["eager", "compiled"])
@pytest.mark.parametrize("name", stock_models.NAMES)
def test_gradients_under_autocast_are_near_those_in_f32(name, mode):
    model, batch = stock_models.make(name)
    lowered = copy.deepcopy(model).to("tenon")
    model(**batch).loss.backward()
    forward = torch.compile(lowered, backend="tenon") if mode == "compiled" else lowered
    with torch.autocast("tenon"):
        loss = forward(**stock_models.moved(batch, "tenon")).loss
    (loss * 1024).backward()
    ours, theirs = (
        torch.cat(
            [each.grad.flatten().cpu() for each in side.parameters() if each.grad is not None]
        )
        for side in (lowered, model)
    )
    assert 0 < (ours / 1024 - theirs).norm() / theirs.norm() < 0.1


@pytest.mark.parametrize("driver", ["cpu", "sim"])
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("name", ["momentum", "adamw"])
def test_an_overflow_skips_the_step_and_lowers_the_scale(name, fused, driver, device_named):
    with torch.tenon.device(device_named(driver)):
        model = nn.Linear(4, 4).to("tenon")
        twin = copy.deepcopy(model)
        optimizer = OPTIMIZERS[name](model.parameters(), fused=fused)
        scaler = torch.amp.GradScaler("tenon", init_scale=1024, growth_interval=2)

        def step(factor):
            optimizer.zero_grad()
            with torch.autocast("tenon"):
                loss = model(torch.ones(2, 4, device="tenon")).sum() * factor
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            return scaler.get_scale()

        assert step(1) == 1024
        before = model.weight.tolist()
        # Each row's gradient fits f16, and their sum does not.
        assert step(60) == 512
        assert model.weight.tolist() == before
        assert [step(1), step(1)] == [512, 1024]

        optimizer = OPTIMIZERS[name](twin.parameters())
        twin(torch.ones(2, 4, device="tenon")).sum().backward()
        for _ in range(3):
            optimizer.step()
        torch.testing.assert_close(model.weight.cpu(), twin.weight.cpu())

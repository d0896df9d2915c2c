"""Seeding, saved state, and the distributions."""

import math

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import tenon.torch

COUNT = 100_000


def draws(device):
    return [
        torch.rand(33, device=device),
        functional.dropout(torch.ones(50, device=device), 0.3),
        torch.randint(1000, [7], device=device),
        torch.randperm(9, device=device),
    ]


def listed(tensors):
    return [each.tolist() for each in tensors]


@pytest.mark.parametrize("driver", ["sim", "opencl", "reference"])
def test_a_seed_gives_the_same_numbers_on_every_device(driver, device_named):
    expected = listed(draws("tenon"))
    assert listed(draws("tenon")) != expected
    assert listed(draws(device_named(driver))) == expected


@pytest.mark.parametrize("profile", ["cambricon", "kunlun"])
def test_a_chip_without_unsigned_integers_draws_them_too(profile, python):
    script = """
        import torch, tenon.torch
        torch.manual_seed(0)
        print(torch.dropout(torch.ones(9, device="tenon"), 0.5, True).tolist())
        print(torch.randint(1000, [3], device="tenon").tolist())
    """
    found = python(script, TENON_DEVICE="sim", TENON_SIM_PROFILE=profile, TENON_TORCH_STRICT="1")
    dropped = torch.dropout(torch.ones(9, device="tenon"), 0.5, True)
    assert found == f"{dropped.tolist()}\n{torch.randint(1000, [3], device='tenon').tolist()}"


@pytest.mark.filterwarnings("ignore::tenon.torch.FallbackWarning")
def test_a_saved_state_repeats_the_numbers_even_those_of_the_host():
    tenon.torch.set_strict(False)
    rates = torch.full([20], 50.0, device="tenon")
    draws("tenon")
    state = torch.tenon.get_rng_state()
    expected = listed([*draws("tenon"), torch.poisson(rates)])
    assert torch.poisson(rates).tolist() != expected[-1]
    torch.manual_seed(5)
    torch.tenon.set_rng_state(state)
    assert listed([*draws("tenon"), torch.poisson(rates)]) == expected


@pytest.mark.filterwarnings("ignore::tenon.torch.FallbackWarning")
def test_the_host_follows_the_generator_of_a_device_that_is_not_current(device_named):
    tenon.torch.set_strict(False)
    device = device_named("sim")
    rates = torch.full([20], 50.0, device=device)
    state, current_state = torch.tenon.get_rng_state(device), torch.tenon.get_rng_state()
    expected = torch.poisson(rates).tolist()
    torch.tenon.set_rng_state(state, device)
    assert torch.poisson(rates).tolist() == expected
    assert torch.equal(torch.tenon.get_rng_state(), current_state)


def test_a_generator_of_ones_own_leaves_the_default_one_alone():
    state = torch.tenon.get_rng_state()
    generator = torch.Generator("tenon")
    first, second = (
        torch.randn(5, generator=generator.manual_seed(3), device="tenon") for _ in "12"
    )
    assert torch.equal(first, second)
    assert torch.equal(torch.tenon.get_rng_state(), state)
    with pytest.raises(RuntimeError, match="'tenon' device type for generator but found 'cpu'"):
        torch.rand(5, generator=torch.Generator(), device="tenon")
    with pytest.raises(RuntimeError, match="has 16 bytes"):
        generator.set_state(torch.get_rng_state())


@pytest.mark.parametrize("mode", ["reentrant", "plain", "compiled"])
def test_recomputation_draws_the_same_mask(mode):
    def dropped(x):
        return checkpoint(
            lambda x: functional.dropout(x, 0.5) * x.detach(), x, use_reentrant=mode == "reentrant"
        )

    x = torch.ones(1024, device="tenon", requires_grad=True)
    y = (torch.compile(dropped, backend="tenon") if mode == "compiled" else dropped)(x)
    y.sum().backward()
    assert torch.equal(x.grad, y)
    assert y.unique().tolist() == [0, 2]


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda x: x.uniform_(-1, 3), 1, 4 / math.sqrt(12)),
        (lambda x: x.double().uniform_(), 0.5, 1 / math.sqrt(12)),
        (lambda x: x.normal_(2, 3), 2, 3),
        (lambda x: x.half().normal_(), 0, 1),
        (lambda x: torch.normal(x + 5, 2.0), 5, 2),
        (lambda x: x.exponential_(4), 0.25, 0.25),
        (lambda x: x.bernoulli_(0.2), 0.2, 0.4),
        (lambda x: torch.bernoulli(x + 0.2), 0.2, 0.4),
        (lambda x: x.random_(-2, 3), 0, math.sqrt(2)),
        (lambda x: x.bool().random_(), 0.5, 0.5),
        (lambda x: x.geometric_(0.5), 2, math.sqrt(2)),
        (lambda x: functional.dropout(x + 1, 0.2), 1, 0.5),
        (lambda x: x.new_tensor([2, 0, 6]).multinomial(COUNT, True), 1.5, math.sqrt(0.75)),
        (lambda x: x.new_tensor([2, 0, 6]).expand(COUNT, 3).multinomial(1), 1.5, math.sqrt(0.75)),
    ],
)
def test_a_distribution_has_its_moments(draw, mean, deviation):
    values = draw(torch.zeros(COUNT, device="tenon")).cpu().double()
    assert values.mean().item() == pytest.approx(mean, abs=5 * deviation / math.sqrt(COUNT))
    assert values.std().item() == pytest.approx(deviation, rel=0.025)


def test_what_is_impossible_is_never_drawn():
    weights = torch.tensor([0.0, 1, 0], device="tenon")
    assert weights.multinomial(COUNT, True).unique().tolist() == [1]
    assert weights.expand(COUNT, 3).multinomial(1).unique().tolist() == [1]
    assert torch.rand(COUNT, dtype=torch.bfloat16, device="tenon").max() < 1
    assert torch.randperm(1000, device="tenon").sort().values.tolist() == list(range(1000))
    with pytest.raises(RuntimeError, match="multinomial"):
        (weights * torch.nan).multinomial(1)


@pytest.mark.filterwarnings("ignore::tenon.torch.FallbackWarning")
def test_dropout_on_the_host_follows_the_generator_of_the_device(device_named):
    tenon.torch.set_strict(False)
    with torch.tenon.device(device_named("sim")):
        x = torch.ones(64, dtype=torch.float64).to("tenon")
        state, host_state = torch.tenon.get_rng_state(), torch.get_rng_state()
        first, second = functional.dropout(x).tolist(), functional.dropout(x).tolist()
        torch.tenon.set_rng_state(state)
        assert functional.dropout(x).tolist() == first != second
    assert torch.equal(torch.get_rng_state(), host_state)

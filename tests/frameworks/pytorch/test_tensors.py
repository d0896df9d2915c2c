"""Storage, views, copies and the in-place and `out=` forms, on the kinds of memory there are."""

import copy
import math
import pickle

import pytest
import torch

import tenon.torch

DTYPES = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.fixture(params=["cpu", "sim"])
def device(request, device_named):
    return device_named(request.param)


def assert_as_on_cpu(function, device, **tolerance):
    found = function(device)
    assert found.device.type == "tenon"
    torch.testing.assert_close(found.cpu(), function("cpu"), equal_nan=True, **tolerance)


def test_a_write_through_a_view_reaches_its_base(device):
    base = torch.zeros(2, 3, device=device)
    base.T.add_(torch.tensor([[1.0, 2], [3, 4], [5, 6]], device=device))
    assert base.tolist() == [[1, 3, 5], [2, 4, 6]]
    base[:, ::2] = torch.tensor([7, 8])
    base[1, 1:].neg_()
    assert base.tolist() == [[7, 3, 8], [7, -4, -8]]
    base[:1].expand(4, 3).fill_(2)
    assert base.tolist() == [[2, 2, 2], [7, -4, -8]]


def test_an_operand_that_overlaps_the_result_is_read_as_it_was(device):
    x = torch.arange(6.0, device=device)
    x[::2] += x[1::2]
    assert x.tolist() == [1, 1, 5, 3, 9, 5]
    x[1:] = x[:-1]
    assert x.tolist() == [1, 1, 1, 5, 3, 9]
    square = x[:4].view(2, 2)
    torch.mm(square, square, out=square)
    assert x.tolist() == [2, 6, 6, 26, 3, 9]


def test_out_is_resized_and_returned(device):
    x = torch.arange(6.0, device=device).view(2, 3)
    out = torch.empty(0, dtype=torch.float16, device=device)
    assert torch.sum(x, 0, out=out) is out
    assert out.tolist() == [3, 5, 7]
    with pytest.warns(UserWarning, match="was resized"):
        torch.neg(x.half(), out=out)
    assert out.tolist() == [[0, -1, -2], [-3, -4, -5]]


def test_resizing_and_sharing_a_storage_keep_its_contents(device):
    x = torch.arange(3.0, device=device)
    assert x.resize_(1000)[:3].tolist() == [0, 1, 2]
    other = x.new_empty(0).set_(x.untyped_storage(), 1, [2], [1])
    other += 10
    assert copy.deepcopy(x)[:3].tolist() == [0, 11, 12]
    assert other.view(torch.int32).tolist() == torch.tensor([11.0, 12]).view(torch.int32).tolist()


def test_tensors_move_between_devices(device_named):
    x = torch.randn(4, 5)
    there = x.to("tenon").T[1:].to(device_named("sim"), torch.float64)
    assert torch.equal(there.to(device_named("sim:1"))[:, ::3].cpu(), x.T[1:, ::3].double())


def test_a_memory_format_is_kept(device):
    x = torch.randn(2, 3, 4, 5).to(device, memory_format=torch.channels_last)
    for result in (x.relu(), torch.conv2d(x, torch.ones(3, 3, 1, 1, device=device))):
        assert result.is_contiguous(memory_format=torch.channels_last)


OPERATIONS = {
    "arithmetic": lambda x: x * x + x,
    "with a number": lambda x: x * 3 + 200,
    "with a fraction": lambda x: x * 2.5,
    "with a host tensor": lambda x: x * torch.tensor(1.5, dtype=torch.float64),
    "quotient": lambda x: x / 4,
    "comparison": lambda x: (x > 1.5) | (x == 1),
    "sum": lambda x: x.sum(0),
    "running sum": lambda x: x.cumsum(1),
    "extremes": lambda x: x.max(1).values.maximum(x.amin()),
    "sorting": lambda x: x.sort(stable=True).indices,
    "choice": lambda x: torch.where(x.bool(), x.flip(0), x.new_ones([])),
    "joining": lambda x: torch.cat([x, x.float()]).tril(),
    "indexing": lambda x: x[[0, -1], 1:][:, [True, False, True]],
    "function": lambda x: x.exp().atan(),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_dtype_promotes_as_on_the_cpu(name):
    x = torch.randint(0, 4, [3, 4])
    for dtype in DTYPES:
        assert_as_on_cpu(lambda device, dtype=dtype: OPERATIONS[name](x.to(device, dtype)), "tenon")


EDGES = [0.0, -0.0, 1e-30, 1e-4, 0.5, 1, 1.5, 8, 89, 1000, 1e20, 3e38, math.inf, math.nan]
FUNCTIONS = "tan asin acos atan sinh cosh asinh acosh atanh log2 log10 exp2 trunc sign reciprocal"


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_a_formula_holds_over_the_whole_range(name, dtype):
    x = torch.tensor(EDGES, dtype=dtype)
    x = torch.cat([x, -x, torch.linspace(-1, 1, 201, dtype=dtype)])
    found = getattr(torch, name)(x.to("tenon")).cpu()
    expected = getattr(torch, name)(x.double()).to(dtype)
    limits = torch.finfo(dtype)
    torch.testing.assert_close(
        found, expected, rtol=16 * limits.eps, atol=limits.tiny, equal_nan=True
    )


@pytest.mark.parametrize("name", ["atan2", "hypot", "floor_divide", "remainder", "fmax"])
def test_a_formula_of_two_holds_at_the_edges(name):
    x = torch.tensor([0.0, 0.1, 1, 7, math.inf, math.nan])
    x = torch.cat([x, -x])
    assert_as_on_cpu(
        lambda device: getattr(torch, name)(x.to(device)[:, None], x.to(device)), "tenon"
    )


def test_numbers_keep_their_precision(device):
    assert (torch.tensor([2.0**-10], dtype=torch.float16, device=device) * 131072).item() == 128
    assert ((torch.tensor([9007199254740993], device=device) + 0) // 3).item() == 3002399751580331
    assert torch.log2(torch.tensor([8.0, 2.0**29], device=device)).tolist() == [3, 29]


def test_a_new_number_compiles_nothing(monkeypatch):
    x = torch.ones(3, 11, device="tenon")
    x.add_(x, alpha=0.25).mul_(2.0)
    monkeypatch.setattr(tenon.torch._eager, "translate", None)
    x.add_(x, alpha=0.6).mul_(0.75)
    assert x[0, 0].item() == pytest.approx(3)


def test_the_default_dtype_decides_a_quotient_of_integers():
    x = torch.arange(3, device="tenon")
    assert (x / 2).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert (x / 2).dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_operators_work_under_the_modes_of_their_caller():
    from torch.utils.flop_counter import FlopCounterMode

    with torch.device("tenon"), torch.inference_mode(), FlopCounterMode(display=False) as counter:
        result = torch.nn.functional.softplus(torch.ones(13, 2) @ torch.ones(2, 17))
    assert result[0, 0].item() == pytest.approx(math.log1p(math.exp(2)))
    assert counter.get_total_flops() == 2 * 13 * 2 * 17


def test_a_gradient_has_a_gradient(device):
    def second(device):
        x = torch.linspace(-2, 2, 12, device=device).view(3, 4).requires_grad_()
        y = torch.nn.functional.gelu(x @ x.T).softmax(1).square().sum()
        (first,) = torch.autograd.grad(y, x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)[0]

    assert_as_on_cpu(second, device, rtol=1e-4, atol=1e-5)


def test_a_bound_may_lie_outside_the_range_of_a_small_integer():
    x = torch.tensor([1, 200], dtype=torch.uint8, device="tenon")
    assert x.clamp(-5, 256).tolist() == x.int().clamp(0, 2**40).tolist() == [1, 200]


def test_index_fill_counts_a_negative_index_from_the_end(device):
    x, last = torch.zeros(2, 3, device=device), torch.tensor([-1], device=device)
    assert x.index_fill(1, last, 2.5).tolist() == [[0, 0, 2.5], [0, 0, 2.5]]
    assert x.index_fill_(-2, last, x.new_ones([])).tolist() == [[0, 0, 0], [1, 1, 1]]


def test_a_tensor_pickles_and_a_storage_slices(device):
    x = torch.arange(4, dtype=torch.uint8, device=device)
    assert pickle.loads(pickle.dumps(x)).tolist() == [0, 1, 2, 3]
    assert x.untyped_storage()[1:3].tolist() == [1, 2]


@pytest.mark.parametrize("factor", [0.3, 1.1, 2.05, 3])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic", "area"])
def test_interpolation_matches_and_its_gradient_is_its_transpose(mode, factor):
    def resized(x):
        return torch.nn.functional.interpolate(x, scale_factor=factor, mode=mode)

    x = torch.randn(1, 2, 9, 9)
    there = x.to("tenon").requires_grad_()
    result = resized(there)
    torch.testing.assert_close(result.cpu(), resized(x))
    gradient = torch.randn_like(result)
    result.backward(gradient)
    torch.testing.assert_close(
        (there * there.grad).sum(), (result * gradient).sum(), rtol=1e-4, atol=1e-4
    )


def test_a_long_signal_is_resampled_in_little_memory():
    x = torch.ones(1, 1, 200_000, device="tenon", requires_grad=True)
    padded = torch.nn.functional.pad(x, (1000, 0), "replicate")
    doubled = torch.nn.functional.interpolate(padded, scale_factor=2, mode="linear")
    torch.adaptive_avg_pool1d(doubled, 7).sum().backward()
    assert x.grad.sum().item() == pytest.approx(7, rel=1e-4)

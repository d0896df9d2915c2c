"""Wrong calls raise what PyTorch users expect, and operators that Tenon lacks run on the host."""

import warnings

import pytest
import torch
from torch.nn import functional

import tenon.torch


def ones(*shape, **options):
    return torch.ones(shape, **{"device": "tenon"} | options)


def at(*indices, device="tenon"):
    return torch.tensor(indices, device=device)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (
            lambda: ones(2) + torch.ones(2),
            RuntimeError,
            "aten::add: Expected all .* tenon:0 and cpu",
        ),
        (lambda: torch.ones(2).mul_(ones(2)), RuntimeError, "mul.*Expected all tensors"),
        (lambda: ones(2, 2) @ ones(2, 2, device="tenon:1"), RuntimeError, "aten::mm: Expected all"),
        (lambda: torch.ones(3)[at(0)], RuntimeError, "aten::index: Expected all tensors"),
        (
            lambda: ones(2, device="tenon:99"),
            RuntimeError,
            "no device tenon:99; the . devices are cpu",
        ),
        (lambda: ones(2, 3) @ ones(2, 3), RuntimeError, "aten::mm: mat1 and mat2 shapes"),
        (lambda: ones(2) + ones(3), RuntimeError, "aten::add: The size of tensor a"),
        (lambda: ones(2, 2) @ ones(2, 2).double(), RuntimeError, "aten::mm: .*dtype"),
        (lambda: ones(2).long().softmax(0), NotImplementedError, "softmax.*'Long'"),
        (lambda: ones(2) & ones(2), NotImplementedError, "bitwise_and.*'Float'"),
        (lambda: ones(2).long().mul_(0.5), RuntimeError, "can't be cast"),
        (
            lambda: torch.ones(2, dtype=torch.complex64).to("tenon").exp(),
            NotImplementedError,
            "aten::exp.*complex64",
        ),
        (lambda: ones(2).byte().fill_(300), RuntimeError, "without overflow"),
        (lambda: ones(2).half().masked_fill(ones(2) > 0, -1e9), RuntimeError, "without overflow"),
        (lambda: functional.pad(ones(2).char(), (1, 1), value=300), RuntimeError, "overflow"),
        (lambda: ones(2).char().scatter(0, at(0), 300), RuntimeError, "without overflow"),
        (lambda: ones(2).half().index_fill(0, at(0), -1e9), RuntimeError, "without overflow"),
        (lambda: ones(2).byte().random_(-5, 5), NotImplementedError, "wider than the dtype"),
        (
            lambda: torch.masked_select(ones(2), ones(2) > 0, out=at(0)),
            RuntimeError,
            "masked_select: the result is torch.float32, and out is torch.int64",
        ),
        (lambda: ones(2).sum(3), IndexError, "Dimension out of range"),
        (lambda: ones(1).expand(3).add_(ones(3)), RuntimeError, "more than one element"),
        (lambda: torch.empty(1 << 50, device="tenon"), torch.OutOfMemoryError, "aten::empty"),
        (lambda: ones(1).expand(1 << 25, 1 << 25).exp(), torch.OutOfMemoryError, "aten::exp"),
    ],
)
def test_a_wrong_call_raises_and_harms_nothing(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
    assert (ones(2) + 2).tolist() == [3, 3]


BAD_INDICES = {
    "embedding": lambda x, bad: functional.embedding(bad, x),
    "index": lambda x, bad: x[bad - bad, bad],
    "index_select": lambda x, bad: x.index_select(0, -bad),
    "gather": lambda x, bad: x.gather(0, bad[None]),
    "_index_put_impl_": lambda x, bad: x.index_put_((bad,), x[0]),
    "nll_loss_forward": lambda x, bad: functional.cross_entropy(x[:2], bad),
}


@pytest.mark.parametrize("driver", ["cpu", "sim"])
@pytest.mark.parametrize("name", BAD_INDICES)
def test_a_bad_index_raises_once_by_the_next_wait(name, driver, device_named):
    device = device_named(driver)
    x = ones(3, 2, device=device)
    with pytest.raises(IndexError, match=f"aten::{name}"):
        BAD_INDICES[name](x, at(0, 3, device=device)).cpu()
    assert ones(2, device=device).sum().item() == 2


@pytest.fixture
def lenient(monkeypatch):
    tenon.torch.set_strict(False)
    monkeypatch.setattr(tenon.torch._fallback, "_warned", set())


def test_strict_mode_refuses_the_host_and_changes_nothing():
    x = ones(3) * 4
    with pytest.raises(NotImplementedError, match=r"aten::lgamma.*strict mode"):
        x.lgamma_()
    assert x.tolist() == [4, 4, 4]


def test_a_variable_switches_strict_mode_on(python):
    script = "import tenon.torch; print(tenon.torch.is_strict())"
    assert python(script, TENON_TORCH_STRICT="1") == "True"


@pytest.mark.usefixtures("lenient")
def test_the_host_warns_once_and_at_the_line_of_the_call():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [(ones(size) * 3).lgamma() for size in (2, 2, 5)]
    [warning] = caught
    assert (warning.category, warning.filename) == (tenon.torch.FallbackWarning, __file__)
    assert "aten::lgamma" in str(warning.message)
    assert results[2].device.type == "tenon"
    assert results[2].tolist() == pytest.approx([0.693147] * 5)


@pytest.mark.usefixtures("lenient")
@pytest.mark.filterwarnings("ignore::tenon.torch.FallbackWarning")
@pytest.mark.parametrize("driver", ["cpu", "sim"])
def test_the_host_honours_views_lists_and_gradients(driver, device_named):
    def run(device):
        base = torch.arange(1.0, 13, device=device).view(3, 4)
        base.T[1:, ::2].lgamma_()
        torch._foreach_lgamma_([base[1], base[2, :1]])
        out = base.new_empty(0)
        torch.digamma(base + 1, out=out)
        spectrum = torch.fft.fft(base)
        spectrum[:, ::2] *= spectrum.conj()[:, 1::2]
        x = base.clone().requires_grad_()
        torch.erfinv(x / 100).sum().backward()
        deep = base.view([3, 4] + [1] * 7).transpose(0, 1).contiguous() + 1
        return [each.cpu() for each in (base, out, spectrum, spectrum.conj().imag, x.grad, deep)]

    torch.testing.assert_close(run(device_named(driver)), run("cpu"))

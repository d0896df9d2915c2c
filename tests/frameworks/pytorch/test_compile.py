"""torch.compile(backend="tenon")."""

import copy

import pytest
import stock_models
import torch
from torch.nn import functional

import tenon.torch
from tenon.torch import _segments


@pytest.fixture
def steps(monkeypatch):
    """The steps that compiled graphs run: True for a Tenon graph, and False for an eager call."""
    seen = []

    def watch(kind):
        run = kind.run

        def watched(self, values):
            run(self, values)
            seen.append(kind is _segments.Segment)

        monkeypatch.setattr(kind, "run", watched)

    watch(_segments.Segment)
    watch(_segments.EagerCall)
    return seen


def compiled(function, **options):
    return torch.compile(function, backend="tenon", fullgraph=True, **options)


@pytest.mark.parametrize("name", stock_models.NAMES)
def test_forward_and_backward_are_one_graph_each(name, steps):
    model, batch = stock_models.make(name)
    compiled(model.to("tenon"))(**stock_models.moved(batch, "tenon")).loss.backward()
    assert steps == [True, True]


def test_new_shapes_need_no_new_trace():
    def function(x):
        return (x.reshape(-1, 2).softmax(0) * x.shape[0])[1:], x.shape[1] * 2

    fast = compiled(function, dynamic=True)
    fast(torch.randn(5, 4, device="tenon", requires_grad=True))
    with torch.compiler.set_stance("fail_on_recompile"):
        for shape in ((3, 6), (7, 8), (3, 6)):
            x = torch.randn(shape, device="tenon", requires_grad=True)
            found, expected = fast(x), function(x)
            torch.testing.assert_close(found, expected)
            torch.testing.assert_close(
                *(torch.autograd.grad(y.square().sum(), x) for y, _ in (found, expected))
            )


def test_writes_and_aliases_are_as_in_eager_mode():
    def function(x, counter):
        counter += 1
        x[1].mul_(2)
        y = x.sin()
        return x.T[1:], y, y[0], y.as_strided([2], [2], 1)

    def run(function):
        x, counter = (
            torch.arange(8.0, device="tenon")[2:].view(2, 3),
            torch.zeros([], device="tenon"),
        )
        results = function(x, counter)
        results[0].add_(1)
        results[2].zero_()
        return x, counter, *results

    torch.testing.assert_close(run(compiled(function)), run(function))


def test_dropout_draws_what_eager_mode_does():
    def function(x):
        return functional.dropout(x, 0.25) + torch.rand_like(x)

    x, fast = torch.ones(99, device="tenon"), compiled(function)
    expected = [function(x), function(x)]
    torch.manual_seed(0)
    torch.testing.assert_close([fast(x), fast(x)], expected)


def test_an_operator_that_tenon_lacks_splits_the_graph(steps, monkeypatch):
    def function(x):
        return (x.abs() + 1).lgamma().cos() * 2

    x = torch.randn(5)
    with pytest.raises(NotImplementedError, match="lgamma"):
        compiled(function)(x.to("tenon"))
    tenon.torch.set_strict(False)
    monkeypatch.setattr(tenon.torch._fallback, "_warned", set())
    steps.clear()
    with pytest.warns(tenon.torch.FallbackWarning, match="lgamma"):
        found = compiled(function)(x.to("tenon"))
    torch.testing.assert_close(found.cpu(), function(x))
    assert steps == [True, False, True]


def test_host_tensors_may_take_part():
    def function(x, host, scale):
        return (x * scale + host.exp().to(x.device)).cpu() + host

    x, host, scale = torch.randn(4), torch.randn(4), torch.tensor(3.0)
    torch.testing.assert_close(
        compiled(function)(x.to("tenon"), host, scale), function(x, host, scale)
    )


def test_a_model_on_the_cpu_gets_a_warning():
    with pytest.warns(tenon.torch.FallbackWarning, match="no tensor on tenon"):
        assert compiled(lambda x: x + 1)(torch.ones(1)).item() == 2


def test_a_bad_index_names_its_operator():
    table, ids = torch.ones(3, 2, device="tenon"), torch.tensor([3], device="tenon")
    with pytest.raises(IndexError, match="aten::embedding"):
        compiled(lambda ids: functional.embedding(ids, table) * 2)(ids)


def test_an_optimizer_step_compiles_too():
    model = torch.nn.Linear(3, 3).to("tenon")
    twin = copy.deepcopy(model)
    for each, wrap in ((model, torch.compile(backend="tenon")), (twin, lambda step: step)):
        step = wrap(torch.optim.AdamW(each.parameters(), 0.1).step)
        for _ in range(3):
            each(torch.ones(3, device="tenon")).square().sum().backward()
            step()
    torch.testing.assert_close(model.weight, twin.weight)


def test_an_operator_of_ones_own_runs_its_kernel_for_the_device():
    @torch.library.custom_op("tenon_tests::scaled", mutates_args=())
    def scaled(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    scaled.register_fake(torch.empty_like)
    scaled.register_kernel("tenon", lambda x: x * 3)
    fast = compiled(lambda x: scaled(x + 1) + 1, mode="reduce-overhead")
    assert fast(torch.ones(2, device="tenon")).tolist() == [7, 7]

"""PyTorch's own samples of its operators."""

import opinfo_samples
import pytest
import torch

from tenon.torch import _table

# A little below what docs/pytorch.md publishes, since each release of PyTorch changes the list.
PASSING = {"plain": 470, "out": 205, "in place": 110, "gradient": 390}
QUICK_SAMPLES = 3


def check(form, most_samples=None):
    outcomes = opinfo_samples.survey(opinfo_samples.operators(), form, most_samples)
    assert {name: each.detail for name, each in outcomes.items() if each.kind == "wrong"} == {}
    assert sum(each.kind == "passed" for each in outcomes.values()) >= PASSING[form]


def test_every_sample_gives_the_result_of_the_cpu():
    check("plain")


@pytest.mark.parametrize("form", ["out", "in place", "gradient"])
def test_some_samples_of_the_other_forms(form):
    check(form, QUICK_SAMPLES)


@pytest.mark.full
@pytest.mark.parametrize("form", ["out", "in place", "gradient"])
def test_every_sample_of_the_other_forms(form):
    check(form)


def test_a_planted_wrong_rule_is_found(monkeypatch):
    def nearly_exp(call, x):
        return x.apply("exp") * 1.0001

    planted = _table.Rule(nearly_exp, (), is_claimed=True, has_meta=True)
    monkeypatch.setitem(_table._rules, _table.find_operator("exp"), planted)
    [info] = [each for each in opinfo_samples.operators() if each.name == "exp"]
    # A shape that no other test has, so that the planted program serves no other call.
    [sample, *_] = info.sample_inputs("cpu", torch.float32)
    sample.input = sample.input.new_ones(3, 1, 1, 1, 1, 7)
    with pytest.raises(AssertionError, match="not close"):
        opinfo_samples.compare(info, sample, is_random=False)

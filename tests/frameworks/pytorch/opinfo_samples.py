"""Runs PyTorch's own OpInfo samples on tenon, and compares each result with the CPU's.

As a program it prints the counts that docs/pytorch.md gives, and takes names to run only those.
"""

import collections
import copy
import sys
import warnings
from dataclasses import dataclass

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import tenon.torch

# PyTorch's own defaults for f32.
RELATIVE, ABSOLUTE = 1.3e-6, 1e-5
NUDGES = 4
MOST_ERROR = 1e-3  # of the greatest element
# These have no one right answer.
UNINITIALISED = ("empty", "new_empty")
# Tenon has no sparse tensors.
SPARSE = ("sparse", "to_sparse")


@dataclass
class Outcome:
    kind: str  # "passed", "host", "wrong" or "not compared"
    detail: str = ""


class RandomnessDetector(TorchDispatchMode):
    has_drawn = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        is_seeded = torch.Tag.nondeterministic_seeded in op.tags
        before = torch.get_rng_state() if is_seeded else None
        result = op(*args, **(kwargs or {}))
        self.has_drawn |= is_seeded and not torch.equal(before, torch.get_rng_state())
        return result


def moved(value, device):
    """With the same strides, over a copy of the whole storage."""
    if isinstance(value, torch.Tensor):
        whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
        return whole.to(device, copy=True).as_strided(
            value.shape, value.stride(), value.storage_offset()
        )
    return value


def arguments(sample, device):
    args, kwargs = tree_map(
        lambda value: moved(value, device), ((sample.input, *sample.args), sample.kwargs)
    )
    if "device" in kwargs:
        kwargs["device"] = device
    return args, kwargs


def as_f64(value):
    is_f32 = isinstance(value, torch.Tensor) and value.dtype == torch.float32
    return value.double() if is_f32 else torch.float64 if value is torch.float32 else value


def nudged(value):
    """Each element one rounding up or down."""
    if not (isinstance(value, torch.Tensor) and value.dtype == torch.float32):
        return value
    return value.nextafter(torch.where(torch.rand(value.shape) < 0.5, -torch.inf, torch.inf))


def on_cpu(function, sample, change=lambda value: value):
    args, kwargs = tree_map(change, arguments(sample, "cpu"))
    return tree_leaves(function(*args, **kwargs))


def assert_within_rounding(ours, index, function, sample):
    """For a sample that magnifies rounding: at most three times as far from f64 as the CPU is.

    The CPU's error may be that for inputs which differ in their last bit, since one is mere luck.
    """
    truth = on_cpu(function, sample, as_f64)[index]

    def largest(tensor):
        return tensor.nan_to_num(0, 0, 0).abs().max().item()

    own = largest(on_cpu(function, sample)[index] - truth)
    nearby = max(largest(on_cpu(function, sample, nudged)[index] - truth) for _ in range(NUDGES))
    # A result that jumps when it is nudged, as a floor does, must not excuse everything.
    bound = ABSOLUTE + max(3 * own, min(3 * nearby, MOST_ERROR * largest(truth)))
    torch.testing.assert_close(ours.double(), truth, rtol=RELATIVE, atol=bound, equal_nan=True)


def compare(function, sample, is_random):
    """Of a random result, only the type can be compared."""
    args, kwargs = arguments(sample, "tenon")
    found = tree_leaves(function(*args, **kwargs))
    for index, (ours, theirs) in enumerate(zip(found, on_cpu(function, sample), strict=True)):
        if not isinstance(theirs, torch.Tensor):
            assert is_random or ours == pytest.approx(theirs, nan_ok=True)
            continue
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if is_random:
            continue
        try:
            torch.testing.assert_close(
                ours.cpu(), theirs, rtol=RELATIVE, atol=ABSOLUTE, equal_nan=True
            )
        except AssertionError:
            if theirs.dtype != torch.float32:
                raise
            assert_within_rounding(ours.cpu(), index, function, sample)


def with_out(info):
    def call(*args, **kwargs):
        def blank(result):
            return torch.zeros_like(result) if isinstance(result, torch.Tensor) else result

        out = info(*args, **kwargs)
        out = tuple(map(blank, out)) if isinstance(out, tuple | list) else blank(out)
        info(*args, **kwargs, out=out)
        return out

    return call


def in_place(info):
    def call(*args, **kwargs):
        info.inplace_variant(*args, **kwargs)
        return args[0]

    return call


def gradients(info):
    def call(*args, **kwargs):
        tensors = [each for each in tree_leaves(args) if isinstance(each, torch.Tensor)]
        inputs = [tensors[0].requires_grad_()]
        results = [
            each
            for each in tree_leaves(info(*args, **kwargs))
            if isinstance(each, torch.Tensor) and each.requires_grad
        ]
        weights = [
            torch.linspace(-1, 2, each.numel()).reshape(each.shape).to(each) for each in results
        ]
        return torch.autograd.grad(results, inputs, weights)

    return call


FORMS = {"plain": lambda info: info, "out": with_out, "in place": in_place, "gradient": gradients}


def run(info, form="plain", most_samples=None):
    """A sample that needs the host runs there, and must be right too."""
    if info.name == "tensor_split":  # PyTorch wants its indices on the CPU.
        info = copy.copy(info)
        info.op = lambda x, at, *rest: x.tensor_split(torch.as_tensor(at).cpu(), *rest)
    function = FORMS[form](info)
    outcome = Outcome("not compared")
    torch.manual_seed(0)
    samples = list(info.sample_inputs("cpu", torch.float32))
    step = -(-len(samples) // most_samples) if most_samples and samples else 1
    for sample in samples[::step]:
        # Tenon has no sparse gradient, and eigenvectors have none: their phases are free.
        if form == "gradient" and (sample.kwargs.get("sparse") or info.name == "linalg.eig"):
            continue
        try:
            with RandomnessDetector() as detector:
                on_cpu(function, sample)
        except Exception:
            continue  # The operator has no such form, or none for this sample.
        try:
            try:
                tenon.torch.set_strict(True)
                compare(function, sample, detector.has_drawn)
            except NotImplementedError as refusal:
                outcome = Outcome("host", str(refusal))
                tenon.torch.set_strict(False)
                compare(function, sample, detector.has_drawn)
        except Exception as error:
            return Outcome("wrong", f"{sample.summary()}: {type(error).__name__}: {error}")
        if not detector.has_drawn and outcome.kind == "not compared":
            outcome = Outcome("passed")
    return outcome


def operators():
    return [
        info
        for info in op_db
        if torch.float32 in info.supported_dtypes("cpu")
        and not info.name.startswith(UNINITIALISED + SPARSE)
    ]


def survey(infos, form="plain", most_samples=None):
    was_strict = tenon.torch.is_strict()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {info.full_name: run(info, form, most_samples) for info in infos}
    finally:
        tenon.torch.set_strict(was_strict)


def main(names):
    forms = [form for form in FORMS if form in names] or list(FORMS)
    names = [name for name in names if name not in FORMS]
    infos = [info for info in operators() if not names or info.name in names]
    for form in forms:
        outcomes = survey(infos, form)
        for name, outcome in outcomes.items():
            if outcome.detail:
                print(f"{form}: {outcome.kind}: {name}: {outcome.detail}".replace("\n", " "))
        print(form, dict(collections.Counter(outcome.kind for outcome in outcomes.values())))


if __name__ == "__main__":
    main(sys.argv[1:])

"""Runs the node tests that come with the onnx package. As a program, it does so on any device:

./dev python tests/frameworks/onnx_node_tests.py --device opencl --filter conv
"""

import argparse
import collections
import functools
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx_errata import ERRATA

import tenon
from tenon import onnx_backend


class Case(NamedTuple):
    name: str
    model: onnx.ModelProto
    folder: Path
    rtol: float
    atol: float


class Outcome(NamedTuple):
    verdict: str  # "passed", "refused" at load, "failed" in any other way, or "wrong"
    detail: str = ""


@functools.cache
def cases():
    """Those whose inputs and outputs are all tensors."""
    found = []
    for test in sorted(load_model_tests(kind="node"), key=lambda test: test.name):
        folder = Path(test.model_dir)
        model = onnx.load(folder / "model.onnx")
        if all(v.type.HasField("tensor_type") for v in [*model.graph.input, *model.graph.output]):
            found.append(Case(test.name, model, folder, test.rtol, test.atol))
    return found


def read_arrays(folder, role):
    count = len(list(folder.glob(f"{role}_*.pb")))
    tensors = (onnx.load_tensor(folder / f"{role}_{index}.pb") for index in range(count))
    return [onnx.numpy_helper.to_array(tensor) for tensor in tensors]


def expected_outputs(case, folder):
    if case.name in ERRATA:
        return [ERRATA[case.name](*read_arrays(folder, "input"))]
    return read_arrays(folder, "output")


def assert_same(case, results, expected):
    assert len(results) == len(expected), f"{len(results)} outputs, not {len(expected)}"
    for result, right in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (right.dtype, right.shape), (
            f"{result.dtype} {result.shape}, not {right.dtype} {right.shape}"
        )
        if case.name.startswith("test_bernoulli"):  # the stored output is one random draw
            assert np.isin(result, [0, 1]).all(), f"{result} is not all 0 and 1"
        elif right.dtype.kind in "biuO":
            np.testing.assert_array_equal(result, right)
        else:
            wide = result.astype(np.float64), right.astype(np.float64)
            np.testing.assert_allclose(*wide, rtol=case.rtol, atol=case.atol)


def judge(case, prepare):
    """`prepare` loads a model, and gives a function from arrays to arrays."""
    try:
        run = prepare(case.model)
    except tenon.UnsupportedError as error:
        return Outcome("refused", str(error))
    except Exception as error:
        return Outcome("failed", f"at load: {error!r}")
    for folder in sorted(case.folder.glob("test_data_set_*")):
        try:
            results = run(read_arrays(folder, "input"))
        except Exception as error:
            return Outcome("failed", f"in a run: {error!r}")
        try:
            assert_same(case, results, expected_outputs(case, folder))
        except AssertionError as error:
            return Outcome("wrong", str(error))
    return Outcome("passed")


def on_tenon(device, name_part=""):
    def prepare(model):
        return onnx_backend.prepare(model, device).run

    return {case.name: judge(case, prepare) for case in cases() if name_part in case.name}


def main():
    parser = argparse.ArgumentParser(description="Runs ONNX's node tests.")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--filter", default="", help="a part of the names to run")
    parser.add_argument("--refusals", action="store_true", help="also list what is refused")
    arguments = parser.parse_args()
    outcomes = on_tenon(arguments.device, arguments.filter)
    if not outcomes:
        parser.error(f"no test's name holds '{arguments.filter}'")
    for name, (verdict, detail) in outcomes.items():
        if verdict != "passed" and (verdict != "refused" or arguments.refusals):
            print(f"{name} {verdict}: {' '.join(detail.split())}")
    counts = collections.Counter(outcome.verdict for outcome in outcomes.values())
    print(", ".join(f"{counts[v]} {v}" for v in ("passed", "refused", "failed", "wrong")))
    return bool(counts["failed"] or counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())

"""ONNX's own node tests on `cpu`, and the backend that runs them."""

import numpy as np
import onnx
import onnx_node_tests
import onnxruntime
import pytest
from onnx import helper
from onnx_errata import ERRATA

import tenon
from tenon import onnx_backend


@pytest.fixture(scope="module")
def outcomes():
    return onnx_node_tests.on_tenon("cpu")


def with_verdict(outcomes, verdict):
    return {name: detail for name, (found, detail) in outcomes.items() if found == verdict}


def prepare_on_onnx_runtime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [value.name for value in session.get_inputs()]
    return lambda arrays: session.run(None, dict(zip(names, arrays, strict=True)))


def test_no_node_test_gives_a_wrong_answer(outcomes):
    assert with_verdict(outcomes, "wrong") == {}


def test_a_node_test_that_cannot_run_is_refused_at_load(outcomes):
    assert with_verdict(outcomes, "failed") == {}


def test_at_least_85_percent_as_many_node_tests_pass_as_on_onnx_runtime(outcomes):
    theirs = sum(
        onnx_node_tests.judge(case, prepare_on_onnx_runtime).verdict == "passed"
        for case in onnx_node_tests.cases()
    )
    ours = len(with_verdict(outcomes, "passed"))
    print(f"of {len(outcomes)} node tests, {ours} pass on Tenon and {theirs} on ONNX Runtime")
    assert theirs > len(outcomes) / 2, "ONNX Runtime passes too few to be the measure"
    assert ours >= 0.85 * theirs


@pytest.mark.parametrize("name", ERRATA)
def test_a_corrected_output_is_one_that_onnx_runtime_misses_too(name):
    [case] = [case for case in onnx_node_tests.cases() if case.name == name]
    folder = case.folder / "test_data_set_0"
    theirs = prepare_on_onnx_runtime(case.model)(onnx_node_tests.read_arrays(folder, "input"))
    stored = onnx_node_tests.read_arrays(folder, "output")
    for results in (theirs, onnx_node_tests.expected_outputs(case, folder)):
        with pytest.raises(AssertionError, match="Mismatched"):
            onnx_node_tests.assert_same(case, results, stored)


def test_a_wrong_answer_is_seen():
    [case] = [case for case in onnx_node_tests.cases() if case.name == "test_neg"]
    assert onnx_node_tests.judge(case, lambda model: lambda x: [-x[0]]).verdict == "passed"
    assert onnx_node_tests.judge(case, lambda model: lambda x: [-x[0] * 1.01]).verdict == "wrong"


def test_the_backend_runs_a_node_with_the_meaning_of_an_opset():
    node = helper.make_node("Softmax", ["x"], ["y"], axis=1)
    x = np.zeros([1, 2, 2], np.float32)
    assert (onnx_backend.run_node(node, [x], opset_version=11)["y"] == 0.25).all()
    assert (onnx_backend.run_node(node, {"x": x})[0] == 0.5).all()
    with pytest.raises(tenon.InvalidArgumentError, match="2 arrays"):
        onnx_backend.run_node(node, [x, x])


def test_the_backend_knows_devices_by_either_spelling():
    assert issubclass(onnx_backend.Backend, onnx.backend.base.Backend)
    assert onnx_backend.supports_device("CPU")
    assert onnx_backend.supports_device("sim")
    assert not onnx_backend.supports_device("ABACUS:1")

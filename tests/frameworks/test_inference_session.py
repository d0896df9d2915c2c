"""The Python side of tenon.InferenceSession."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx.parser
import onnxruntime
import pytest

import tenon

TEXT = """
<ir_version: 10, opset_import: ["": 18], producer_name: "by hand", metadata_props: ["task": "sum"]>
doubler (float[batch, ?, 2] x, int32[1] n) => (float[batch, ?, 2] y, int32[1] m) {
    negative = Neg(x)
    y = Sub(x, negative)
    m = Add(n, n)
}
"""
MODEL = onnx.parser.parse_model(TEXT).SerializeToString()
X = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
FEED = {"x": X, "n": np.array([4], np.int32)}


def described(values):
    return [(value.name, value.type, value.shape) for value in values]


def test_a_session_describes_its_model_as_onnx_runtime_does():
    ours, theirs = tenon.InferenceSession(MODEL), onnxruntime.InferenceSession(MODEL)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    for field in ("producer_name", "graph_name", "custom_metadata_map"):
        assert getattr(ours.get_modelmeta(), field) == getattr(theirs.get_modelmeta(), field)


def test_a_model_comes_from_a_path_or_from_bytes(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(MODEL)
    for source in (path, str(path), MODEL, bytearray(MODEL)):
        y, m = tenon.InferenceSession(source, tenon.Device("cpu")).run(None, FEED)
        assert (y.tolist(), m.tolist()) == ((2 * X).tolist(), [8])


def test_outputs_come_in_the_order_of_their_names():
    session = tenon.InferenceSession(MODEL)
    m, negative = session.run(["m", "negative"], FEED)
    assert (m.tolist(), negative.tolist()) == ([8], (-X).tolist())
    assert len(session.run([], FEED)) == 2
    with pytest.raises(TypeError, match="list of names"):
        session.run("m", FEED)


def test_results_are_not_copied_and_outlive_their_session():
    session = tenon.InferenceSession(MODEL)
    y, _ = session.run(None, FEED)
    session.run(None, FEED | {"x": -X})
    del session
    gc.collect()
    y += 1
    assert not y.flags.owndata
    assert y.tolist() == (2 * X + 1).tolist()


@pytest.mark.parametrize("x", [X[::-1, ::2], X.astype(">f4"), X[:0], X.tolist()])
def test_an_input_may_be_strided_swapped_empty_or_a_list(x):
    y, m = tenon.InferenceSession(MODEL).run(None, {"x": x, "n": [4]})
    np.testing.assert_array_equal(y, 2 * np.asarray(x, np.float32), strict=True)
    assert m.tolist() == [8]


@pytest.mark.parametrize("change", [{"x": X.astype(np.float64)}, {"n": [4.5]}])
def test_an_input_is_never_narrowed(change):
    with pytest.raises(tenon.InvalidArgumentError, match="f64"):
        tenon.InferenceSession(MODEL).run(None, FEED | change)


def test_bf16_goes_in_and_comes_out():
    model = onnx.parser.parse_model(TEXT.replace("float", "bfloat16")).SerializeToString()
    y, _ = tenon.InferenceSession(model).run(None, FEED | {"x": X.astype(ml_dtypes.bfloat16)})
    assert (y.dtype, y.tolist()) == (ml_dtypes.bfloat16, (2 * X).tolist())


def test_options_reach_the_compiler_and_parts_report_on_it():
    session = tenon.InferenceSession(MODEL, skip_passes="all", explain=True)
    session.run(None, FEED)
    [part] = session.parts
    assert {"neg", "sub"} <= {node.operator for node in part.placements}
    assert {"neg", "sub"} <= {step.operator for step in part.steps}
    assert part.stages[0].graphviz.startswith("digraph")
    with pytest.raises(tenon.InvalidArgumentError, match="colour"):
        tenon.InferenceSession(MODEL, colour=1)


def test_providers_are_taken_only_if_they_name_the_device():
    y, _ = tenon.InferenceSession(MODEL, providers=["CPUExecutionProvider"]).run(None, FEED)
    assert y.tolist() == (2 * X).tolist()
    for device, provider in [("cpu", "CUDAExecutionProvider"), ("sim", "CPUExecutionProvider")]:
        with pytest.raises(tenon.InvalidArgumentError, match="argument device"):
            tenon.InferenceSession(MODEL, device, providers=[provider])


def test_threads_share_a_session():
    session = tenon.InferenceSession(MODEL)

    def total(rows):
        return session.run(["y"], FEED | {"x": np.ones([rows, 3, 2], np.float32)})[0].sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(1, 40))) == [12 * rows for rows in range(1, 40)]


def test_a_session_needs_no_onnx_package():
    script = f"import sys, tenon; tenon.InferenceSession({MODEL!r}); print('onnx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"

"""Small models in ONNX's text form, to run on Tenon and on ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import tenon


def parse(text, opset=18, **initializers):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(
        numpy_helper.from_array(array, name) for name, array in initializers.items()
    )
    return model


def load(model, device="cpu", **options):
    return tenon.InferenceSession(model.SerializeToString(), device, **options)


def values(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


class Pair:
    """One model in both runtimes."""

    def __init__(self, model, device="cpu", **options):
        quiet = onnxruntime.SessionOptions()
        quiet.intra_op_num_threads = 1
        quiet.log_severity_level = 3
        self.peer = onnxruntime.InferenceSession(model.SerializeToString(), quiet)
        self.session = load(model, device, **options)

    def check(self, **feeds):
        feeds = {name: np.asarray(value) for name, value in feeds.items()}
        results = self.session.run(None, feeds)
        for result, expected in zip(results, self.peer.run(None, feeds), strict=True):
            limit = 1e-5 * np.abs(expected).max(initial=0) if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(result, expected, rtol=0, atol=limit, strict=True)
        return results

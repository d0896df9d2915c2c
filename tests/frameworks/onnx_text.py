"""Small models in ONNX's text form, to run on Tenon and on ONNX Runtime."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_agreement import assert_agree

import tenon
from model_list.comparison import reference_session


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
        self.peer = reference_session(model.SerializeToString())
        self.session = load(model, device, **options)

    def check(self, **feeds):
        feeds = {name: np.asarray(value) for name, value in feeds.items()}
        results = self.session.run(None, feeds)
        assert_agree(results, self.peer.run(None, feeds))
        return results

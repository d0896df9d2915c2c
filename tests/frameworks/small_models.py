"""ONNX files of a few nodes, for the tests of programs that take one."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def value(name, shape=None, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def node(operator, inputs, output, **attributes):
    """A node with one output, whose name it shares."""
    return helper.make_node(operator, inputs.split(), [output], name=output, **attributes)


def save(path, nodes, inputs, outputs, **weights):
    initializers = [numpy_helper.from_array(np.asarray(weights[name]), name) for name in weights]
    graph = helper.make_graph(nodes, "small", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def save_echo(path, inputs):
    """A model that gives each input NAME back, as NAME.out."""
    nodes = [helper.make_node("Identity", [each.name], [f"{each.name}.out"]) for each in inputs]
    outputs = [helper.make_value_info(f"{each.name}.out", each.type) for each in inputs]
    return save(path, nodes, inputs, outputs)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)

"""The graphs that the ONNX benchmarks write for themselves."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 14  # which has neither LayerNormalization nor Gelu
IR_VERSION = 8


class Builder:
    """Writes a model with the f32 input "x" and one output of the same shape."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, value: object, dtype: type = np.float32) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def finish(self, output: str, shape: Sequence[int | str]) -> bytes:
        x, y = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name in ("x", output)
        )
        graph = helper.make_graph(self.nodes, "benchmark", [x], [y], self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return model.SerializeToString()


def norm_gelu_residual(rows: int, columns: int) -> bytes:
    """x + gelu(layer_norm(x)), spelt out as PyTorch exports it."""
    random = np.random.default_rng(0)
    graph = Builder()
    add, constant = graph.add, graph.constant
    centred = add("Sub", "x", add("ReduceMean", "x", axes=[-1]))
    variance = add("ReduceMean", add("Pow", centred, constant(2)), axes=[-1])
    normal = add("Div", centred, add("Sqrt", add("Add", variance, constant(1e-5))))
    scaled = add("Mul", normal, constant(random.normal(1, 0.1, columns)))
    norm = add("Add", scaled, constant(random.normal(0, 0.1, columns)))
    gate = add("Add", add("Erf", add("Div", norm, constant(2**0.5))), constant(1))
    gelu = add("Mul", add("Mul", norm, gate), constant(0.5))
    return graph.finish(add("Add", gelu, "x"), [rows, columns])


# From a number of nodes and an input, each gives a model and what it must compute.
LargeGraph = Callable[[int, np.ndarray], tuple[bytes, np.ndarray]]


def chain(nodes: int, x: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Elementwise nodes, each reading the one before: all of it can fuse."""
    graph = Builder()
    value, expected = "x", x
    for offset in np.linspace(0.5, 1, nodes // 3, dtype=np.float32):
        shifted = graph.add("Add", graph.add("Mul", value, "x"), graph.constant(offset))
        value = graph.add("Tanh", shifted)
        expected = np.tanh(expected * x + offset)
    return graph.finish(value, x.shape), expected


def layers(nodes: int, x: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Products with their own weights and a residual each, which stay many steps."""
    random = np.random.default_rng(0)
    graph = Builder()
    value, expected = "x", x
    for _ in range(nodes // 3):
        weights = random.normal(0, 0.1, [x.shape[1]] * 2).astype(np.float32)
        product = graph.add("MatMul", value, graph.constant(weights))
        value = graph.add("Add", graph.add("Tanh", product), "x")
        expected = np.tanh(expected @ weights) + x
    return graph.finish(value, x.shape), expected


def wide(nodes: int, x: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Branches that all read the input, summed in a tree, so that many values live at once."""
    graph = Builder()
    scales = np.linspace(0.5, 1, nodes // 3, dtype=np.float32)
    values = [graph.add("Tanh", graph.add("Mul", "x", graph.constant(each))) for each in scales]
    for left in range(0, 2 * len(scales) - 2, 2):
        values.append(graph.add("Add", values[left], values[left + 1]))
    expected = np.tanh(np.multiply.outer(scales, x)).sum(0, np.float64).astype(np.float32)
    return graph.finish(values[-1], x.shape), expected


def shape_arithmetic(nodes: int, x: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Reshapes to sizes that are worked out from a dynamic dimension, all of which must fold."""
    graph = Builder()
    first, two, columns = (graph.constant([each], np.int64) for each in (0, 2, x.shape[1]))
    value = "x"
    while len(graph.nodes) < nodes:
        rows = graph.add("Gather", graph.add("Shape", value), first)
        rows = graph.add("Div", graph.add("Add", rows, rows), two)
        value = graph.add("Reshape", value, graph.add("Concat", rows, columns, axis=0))
    return graph.finish(graph.add("Neg", value), ["rows", x.shape[1]]), -x


LARGE_GRAPHS: dict[str, LargeGraph] = {
    "chain": chain,
    "layers": layers,
    "wide": wide,
    "shape arithmetic": shape_arithmetic,
}

"""Models of one node, to run on Tenon and on ONNX Runtime."""

from typing import Any, NamedTuple

import numpy as np
from onnx import helper, numpy_helper
from onnx_agreement import assert_agree

import tenon
from model_list.comparison import reference_session

_GENERATOR = np.random.default_rng(1)


class Fixed(NamedTuple):
    """An input that the model holds as an initializer."""

    array: Any


def reseed():
    """Makes a file's cases the same whichever files were collected before it."""
    _GENERATOR.bit_generator.state = np.random.PCG64(1).state


def normal(*shape):
    return _GENERATOR.normal(size=shape).astype(np.float32)


def weights(*shape):
    return Fixed(normal(*shape))


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)


class Case:
    """A name with the prefix "ms." is of the contrib domain. An input of None is left out, and
    `outputs` is a count or says for each whether it is wanted."""

    def __init__(self, name, opset, /, *inputs, outputs=1, **attributes):
        self.name = name
        self.opset = opset
        self.inputs = {f"in{index}": value for index, value in enumerate(inputs)}
        wanted = [True] * outputs if isinstance(outputs, int) else outputs
        self.outputs = [f"out{index}" if on else "" for index, on in enumerate(wanted)]
        self.attributes = attributes
        self.feed = {k: v for k, v in self.inputs.items() if isinstance(v, np.ndarray)}

    def __repr__(self):
        return f"{self.name}-{self.opset}"

    def model(self, symbolic=False):
        """With `symbolic`, each dimension of each input has a name of its own."""
        node = helper.make_node(
            self.name.removeprefix("ms."),
            ["" if value is None else name for name, value in self.inputs.items()],
            self.outputs,
            domain="com.microsoft" if self.name.startswith("ms.") else "",
            **self.attributes,
        )
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [f"{name}_{axis}" for axis in range(array.ndim)] if symbolic else array.shape,
            )
            for name, array in self.feed.items()
        ]
        constants = [
            numpy_helper.from_array(value.array, name)
            for name, value in self.inputs.items()
            if isinstance(value, Fixed)
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs if name]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph([node], self.name, inputs, outputs, constants)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

    def on_tenon(self, symbolic=False):
        return tenon.InferenceSession(self.model(symbolic)).run(None, self.feed)

    def on_onnx_runtime(self):
        return reference_session(self.model()).run(None, self.feed)

    def assert_agrees(self):
        """With fixed sizes and with symbolic ones."""
        expected = self.on_onnx_runtime()
        for symbolic in (False, True):
            assert_agree(self.on_tenon(symbolic), expected, str(self.attributes))

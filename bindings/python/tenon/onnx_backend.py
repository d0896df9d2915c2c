"""Tenon as a backend of the `onnx` package, which no other part of Tenon imports.

A device is one of Tenon's names, or ONNX's spelling of it, such as "CPU" or "CUDA:1". Keywords are
the options of `tenon.InferenceSession`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from tenon._device import to_device
from tenon._errors import InvalidArgumentError, NotFoundError
from tenon._session import InferenceSession

# What ONNX's test runner passes to every backend, for its own use.
_RUNNER_KEYWORDS = ("rtol", "atol")

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    arrays = [inputs] if isinstance(inputs, np.ndarray | np.generic) else list(inputs)
    if len(arrays) != len(names):
        raise InvalidArgumentError(f"{len(arrays)} arrays were given for the inputs {list(names)}")
    return dict(zip(names, arrays, strict=True))


class BackendRep(base.BackendRep):
    """A loaded model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._input_names = [value.name for value in session.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [v.name for v in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes arrays in order or by name, and gives the outputs, indexed in either way."""
        if kwargs:
            raise TypeError(f"run takes no option {min(kwargs)!r}")
        return self._outputs(*self.session.run(None, _by_name(self._input_names, inputs)))


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        options = {name: value for name, value in kwargs.items() if name not in _RUNNER_KEYWORDS}
        return BackendRep(InferenceSession(model.SerializeToString(), device.lower(), **options))

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """The keyword `opset_version` chooses the node's meaning; by default, the newest."""
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        given = _by_name([name for name in node.input if name], inputs)
        arrays = {name: np.asarray(value) for name, value in given.items()}
        declared = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1} | {"": version}
        model = helper.make_model(
            helper.make_graph([node], node.op_type, declared, outputs),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.run_model(model, arrays, device, **kwargs)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            to_device(device.lower())
        except NotFoundError:
            return False
        return True


# The module itself serves as a backend, as `onnx.backend.test.BackendTest` expects.
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
is_compatible = Backend.is_compatible

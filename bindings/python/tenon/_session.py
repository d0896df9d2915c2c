"""ONNX models, behind the interface of ONNX Runtime."""

import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tenon import _native
from tenon._device import Device, runtime, to_device
from tenon._dtypes import STORAGE, DType, TensorType, to_host_array
from tenon._errors import InvalidArgumentError, UnsupportedError
from tenon._operator import Compiled

_ONNX_NAMES: dict[DType, str] = {
    "bool": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float",
    "f64": "double",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as the model declares it."""

    name: str
    type: str  # such as "tensor(float)"
    shape: list[int | str | None]  # for each dimension its size, or its name, or neither


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    custom_metadata_map: dict[str, str]


class Part(Compiled):
    """One of the compiled graphs that a session runs."""

    def __init__(self, handle: _native.Handle, reason: str) -> None:
        super().__init__(handle)
        self.reason = reason  # why the model was cut after it, or ""


def _as_bf16(name: str, bits: NDArray[Any]) -> NDArray[Any]:
    try:
        bfloat16: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
        return bits.view(bfloat16)
    except ImportError:
        raise UnsupportedError(
            f"the output {name!r} is bf16, which NumPy holds only with the package ml_dtypes"
        ) from None


def _check_providers(providers: Sequence[str] | None, device: Device) -> None:
    is_cpu = device.name.partition(":")[0] == "cpu"
    if providers and not (is_cpu and list(providers) == ["CPUExecutionProvider"]):
        raise InvalidArgumentError(
            f"the providers {providers!r} do not name the device {device.name}: "
            "leave them out, and choose with the argument device"
        )


class InferenceSession:
    """An ONNX model on a device. Many threads may run it at once.

    `fallback` lets nodes run on the host; by default, if the device was opened so. `providers` is
    for code that was written for ONNX Runtime on a CPU. The other options are those of
    `tn_session_load`, such as `precision="O2"`.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
        device: Device | str | None = "cpu",
        *,
        fallback: bool | None = None,
        providers: Sequence[str] | None = None,
        **options: str | int | os.PathLike[str],
    ) -> None:
        self.device = to_device(device)
        _check_providers(providers, self.device)
        given: dict[str, object] = {
            name: os.fsencode(value) if isinstance(value, os.PathLike) else value
            for name, value in options.items()
        }
        if isinstance(folder := given.get("folder"), str):
            given["folder"] = os.fsencode(folder)
        given["fallback"] = self.device.fallback if fallback is None else fallback
        place = runtime(), self.device._handle
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._handle = _native.session_load_bytes(*place, bytes(path_or_bytes), given)
        else:
            self._handle = _native.session_load(*place, os.fsencode(path_or_bytes), given)
        self._output_names = [name for (name,) in self._read_list("output", "name")]
        # A name that is not UTF-8 is shown with escapes, and must be found by them.
        self._exact_names = {
            name: _native.session_query_bytes(self._handle, f"{role}.name", index)
            for role in ("input", "output")
            for index, (name,) in enumerate(self._read_list(role, "name"))
        }
        self._input_dtypes: dict[str, DType] = {
            name: _native.dtype_name(code)
            for name, code in self._read_list("input", "name", "dtype")
        }

    def __repr__(self) -> str:
        return f"<tenon.InferenceSession {self.query('graph_name')!r} on {self.device.name}>"

    def run(
        self, output_names: Iterable[str] | None, input_feed: Mapping[str, ArrayLike]
    ) -> list[NDArray[Any]]:
        """Gives the named values of the main graph; with no names, the model's outputs."""
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list of names, not {output_names!r}")
        names = list(output_names or ()) or self._output_names
        inputs = []
        for name, value in input_feed.items():
            (dtype, shape, _), array = self._to_input(name, value)
            inputs.append((self._exact_names.get(name, name), (dtype, shape, None), array))
        exact_names = [self._exact_names.get(name, name) for name in names]
        results = _native.session_run(self._handle, inputs, exact_names)
        return [
            _as_bf16(name, array) if dtype == "bf16" else array
            for name, (dtype, array) in zip(names, results, strict=True)
        ]

    def get_inputs(self) -> list[NodeArg]:
        """Those that a run must give."""
        return self._describe("input")

    def get_outputs(self) -> list[NodeArg]:
        return self._describe("output")

    def get_modelmeta(self) -> ModelMetadata:
        custom = dict(self._read_list("metadata", "key", "value"))
        return ModelMetadata(self.query("producer"), self.query("graph_name"), custom)

    def query(self, name: str) -> Any:
        """A property, such as "opset"."""
        return _native.session_query(self._handle, name)

    @property
    def parts(self) -> list[Part]:
        """What the latest run launched, or else what loading compiled."""
        return [
            Part(_native.session_get_part(self._handle, index), reason)
            for index, (reason,) in enumerate(self._read_list("part", "reason"))
        ]

    @property
    def constant_bytes(self) -> int:
        """What each part's weights take on the device, summed over the parts."""
        size: int = self.query("constant_bytes")
        return size

    @property
    def compilations(self) -> int:
        """How many graphs have been compiled so far."""
        count: int = self.query("compilations")
        return count

    def _to_input(self, name: str, value: ArrayLike) -> tuple[TensorType, NDArray[Any]]:
        """An array keeps its dtype. Python numbers take the model's, unless that truncates them."""
        declared = self._input_dtypes.get(name)
        if declared and type(value) in (list, tuple, int, float):
            natural = np.asarray(value)
            is_float = declared == "bf16" or STORAGE[declared].kind == "f"
            is_integer = STORAGE[declared].kind in "iu" and natural.dtype.kind in "iu"
            if is_float or is_integer or natural.size == 0:
                return to_host_array(value, declared)
        return to_host_array(value, None)

    def _read_list(self, name: str, *fields: str) -> list[tuple[Any, ...]]:
        return [
            tuple(_native.session_query_item(self._handle, f"{name}.{f}", index) for f in fields)
            for index in range(self.query(f"{name}.count"))
        ]

    def _describe(self, role: str) -> list[NodeArg]:
        described = []
        for name, code, sizes, lines in self._read_list(
            role, "name", "dtype", "shape", "dim_names"
        ):
            element = _ONNX_NAMES[_native.dtype_name(code)] if code else "undefined"
            labels = lines.split("\n")
            shape = [size if size >= 0 else labels[axis] or None for axis, size in enumerate(sizes)]
            described.append(NodeArg(name, f"tensor({element})", shape))
        return described

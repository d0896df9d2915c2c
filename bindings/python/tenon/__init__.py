"""Tensors, operators, graphs, ONNX models and language models on any device with a driver."""

# First, since it explains what the others would fail on.
from tenon import _libraries as _libraries  # isort: skip
from tenon import _logs, _native, ops
from tenon._communicator import Communicator
from tenon._device import Device, DeviceInfo, Event, Stream, device, devices, skipped_drivers
from tenon._dtypes import DType
from tenon._errors import (
    CommunicatorLostError,
    DeviceLostError,
    DriverError,
    Error,
    ForkedError,
    InternalError,
    InvalidArgumentError,
    InvalidDataError,
    NotFoundError,
    OutOfMemoryError,
    OutOfRangeError,
    UnsupportedError,
    WaitTimeoutError,
)
from tenon._graph import Constant, Dim, Graph, Value
from tenon._language_model import LanguageModel, Sampler, Sequence
from tenon._operator import Operator, Placement, Stage, Step
from tenon._session import InferenceSession, ModelMetadata, NodeArg, Part
from tenon._tensor import Tensor, empty, from_dlpack, tensor, zeros

__version__ = _native.version

__all__ = [
    "Communicator",
    "CommunicatorLostError",
    "Constant",
    "DType",
    "Device",
    "DeviceInfo",
    "DeviceLostError",
    "Dim",
    "DriverError",
    "Error",
    "Event",
    "ForkedError",
    "Graph",
    "InferenceSession",
    "InternalError",
    "InvalidArgumentError",
    "InvalidDataError",
    "LanguageModel",
    "ModelMetadata",
    "NodeArg",
    "NotFoundError",
    "Operator",
    "OutOfMemoryError",
    "OutOfRangeError",
    "Part",
    "Placement",
    "Sampler",
    "Sequence",
    "Stage",
    "Step",
    "Stream",
    "Tensor",
    "UnsupportedError",
    "Value",
    "WaitTimeoutError",
    "device",
    "devices",
    "empty",
    "from_dlpack",
    "ops",
    "skipped_drivers",
    "tensor",
    "zeros",
]

_logs.start()

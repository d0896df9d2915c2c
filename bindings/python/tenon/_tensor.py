"""Tensors on a device, and their exchange with NumPy and DLPack."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tenon import _native
from tenon._device import Device, Stream, choose_stream
from tenon._dtypes import (
    STORAGE,
    DType,
    TensorType,
    dense_type,
    to_dtype,
    to_host_array,
    widen_bf16,
)
from tenon._errors import InvalidArgumentError, UnsupportedError
from tenon._storage import Storage

# DLPack's (device type, index). The second is its type for devices that it does not know.
_DLPACK_HOST = (1, 0)
_DLPACK_OTHER = (12, 0)


class Tensor:
    """A view of device memory. Make one with `tensor`, `from_dlpack`, `zeros` or `empty`."""

    __slots__ = ("__weakref__", "_offset", "_storage", "_type")

    def __init__(self, storage: Storage, tensor_type: TensorType, offset: int = 0) -> None:
        self._storage = storage
        self._type = tensor_type
        self._offset = offset  # in bytes, of the element at index zero

    def __repr__(self) -> str:
        return f"<tenon.Tensor {self._type} on {self.device.name}>"

    def __bool__(self) -> bool:
        raise TypeError("a tensor is neither true nor false; test its numpy()")

    def __reduce__(self) -> str:
        raise TypeError("a tensor cannot be pickled or copied this way; use numpy() or to()")

    @property
    def device(self) -> Device:
        return self._storage.device

    @property
    def dtype(self) -> DType:
        return self._type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._type.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return self._type.strides

    def as_strided(self, shape: Iterable[int], strides: Iterable[int], offset: int = 0) -> "Tensor":
        """A view of the same memory. Strides count elements, as does `offset`, from this one's."""
        sizes = dense_type(self.dtype, shape).shape
        view = TensorType(self.dtype, sizes, tuple(map(operator.index, strides)))
        if len(view.strides) != len(sizes):
            raise InvalidArgumentError("a view needs one stride for each dimension")
        origin = self._offset + operator.index(offset) * STORAGE[self.dtype].itemsize
        start, end = (origin + distance for distance in view.byte_range())
        if start < 0 or end > self._storage.size:
            raise InvalidArgumentError(
                f"the view needs bytes {start} to {end}, and the memory has {self._storage.size}"
            )
        return Tensor(self._storage, view, origin)

    def numpy(self, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """A dense copy on the host, once the work that writes this tensor is done."""
        wanted = self.dtype if dtype is None else to_dtype(dtype)
        if wanted == "bf16":
            raise TypeError('NumPy has no bf16: use numpy("f32"), which is exact, or DLPack')
        array = widen_bf16(self._read()) if self.dtype == "bf16" else self._read()
        return array.astype(STORAGE[wanted], copy=False)

    def to(self, device: Device | str | None = None, *, stream: Stream | None = None) -> "Tensor":
        """A dense copy on a device, made through the host."""
        return _upload(self.dtype, self._read(), choose_stream(device, stream))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("this copies; numpy.from_dlpack shares a tensor's memory")
        return self.numpy(dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        reachable = self._storage.size == 0 or self._host_address() != 0
        return _DLPACK_HOST if reachable else _DLPACK_OTHER

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Shares memory that the host can reach, after waiting for the work that uses it.

        Other memory is copied for a consumer that asks for the host by `dl_device`.
        """
        own_device = self.__dlpack_device__()
        if (dl_device or own_device) != _DLPACK_HOST:
            raise BufferError(
                f"a tensor on {self.device.name} can be exported only to the host: "
                'use numpy(), or ask for the device "cpu"'
            )
        if copy is False and own_device != _DLPACK_HOST:
            raise BufferError(
                f"the host cannot reach a tensor on {self.device.name} without a copy"
            )

        if copy or own_device != _DLPACK_HOST or self._storage.size == 0:
            array = self._read()
            dense = dense_type(self.dtype, self.shape)
            exported = _native.export_array(array.ctypes.data, dense, array, True)
        else:
            storage = self._storage
            if not storage.writable and (max_version or (0, 0)) < (1, 0):
                raise BufferError("the tensor is read-only, which DLPack before 1.0 cannot say")
            storage.before_sharing()
            address = self._host_address() + self._offset
            exported = _native.export_array(address, self._type, storage.memory, storage.writable)
        return exported.__dlpack__(max_version=max_version)

    def _host_address(self) -> int:
        address: int = _native.query(self._storage.memory, "host_address")
        return address

    def _read(self) -> NDArray[Any]:
        start, end = self._type.byte_range()
        element = STORAGE[self.dtype]
        span = np.empty(end - start, np.uint8)
        writer = self._storage.writer
        writer.synchronize()
        if span.size == 0:
            return np.empty(self.shape, element)
        _native.stream_read(writer._handle, self._storage.memory, self._offset + start, span)
        byte_strides = [stride * element.itemsize for stride in self.strides]
        return np.asarray(np.ndarray(self.shape, element, span, -start, byte_strides), order="C")


def _allocate(tensor_type: TensorType, stream: Stream) -> Tensor:
    return Tensor(Storage.allocate(tensor_type.byte_range()[1], stream), tensor_type)


def _upload(dtype: DType, dense_array: NDArray[Any], stream: Stream) -> Tensor:
    result = _allocate(dense_type(dtype, dense_array.shape), stream)
    if dense_array.size != 0:
        _native.stream_write(stream._handle, result._storage.memory, dense_array)
    return result


def tensor(
    data: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    stream: Stream | None = None,
) -> Tensor:
    """A copy of host data. With no `dtype` it has the one that NumPy gives it."""
    tensor_type, array = to_host_array(data, dtype)
    return _upload(tensor_type.dtype, array, choose_stream(device, stream))


def empty(
    shape: Iterable[int],
    dtype: DTypeLike = "f32",
    *,
    device: Device | str | None = None,
    stream: Stream | None = None,
) -> Tensor:
    """A tensor whose contents are unspecified."""
    return _allocate(dense_type(to_dtype(dtype), shape), choose_stream(device, stream))


def zeros(
    shape: Iterable[int],
    dtype: DTypeLike = "f32",
    *,
    device: Device | str | None = None,
    stream: Stream | None = None,
) -> Tensor:
    result = empty(shape, dtype, device=device, stream=stream)
    storage = result._storage
    _native.stream_zero(storage.writer._handle, storage.memory, storage.size)
    return result


def _share(foreign: _native.ForeignArray, tensor_type: TensorType, stream: Stream) -> Tensor:
    device = stream.device
    if not device.query("host_addressable"):
        raise UnsupportedError(f"{device.name} cannot use host memory")
    if foreign.address % STORAGE[tensor_type.dtype].itemsize != 0:
        raise UnsupportedError("its elements are not aligned")
    start, end = tensor_type.byte_range()
    memory = _native.memory_import(device._handle, foreign.address + start, end - start, foreign)
    storage = Storage(memory, end - start, stream, writable=foreign.writable)
    return Tensor(storage, tensor_type, -start)


def from_dlpack(
    source: object,
    *,
    device: Device | str | None = None,
    stream: Stream | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from another library's host array, sharing its memory where the device can.

    `copy=True` always copies, and `copy=False` raises BufferError rather than copy.
    """
    stream = choose_stream(device, stream)
    foreign = _native.hold_array(source)
    if foreign.device_type != _DLPACK_HOST[0]:
        raise BufferError(f"only host arrays are taken, not DLPack device {foreign.device_type}")
    name, shape, strides = foreign.type
    tensor_type = TensorType(to_dtype(name), shape, strides)
    if 0 in shape:
        return empty(shape, name, stream=stream)

    if not copy:
        try:
            return _share(foreign, tensor_type, stream)
        except UnsupportedError as reason:
            if copy is False:
                raise BufferError(f"the array cannot be shared: {reason}") from None
    stored_type = tensor_type._replace(dtype=to_dtype(STORAGE[name]))
    array = np.from_dlpack(_native.export_array(foreign.address, stored_type, foreign, False))
    return _upload(name, np.require(array, requirements=["C", "A"]), stream)

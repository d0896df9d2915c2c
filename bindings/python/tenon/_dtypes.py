"""Element types and tensor types, and their NumPy counterparts.

NumPy has no bf16. Inside the package, such an array is its bits, as uint16.
"""

import math
import numbers
import operator
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tenon._errors import InvalidArgumentError, UnsupportedError

DType = Literal[
    "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"
]

_BY_NUMPY_NAME: dict[str, DType] = {
    "bool": "bool",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float16": "f16",
    "bfloat16": "bf16",  # from the ml_dtypes package
    "float32": "f32",
    "float64": "f64",
}
STORAGE: dict[DType, np.dtype[Any]] = {
    dtype: np.dtype(np.uint16 if dtype == "bf16" else name)
    for name, dtype in _BY_NUMPY_NAME.items()
}
_FLOATS = ("f16", "bf16", "f32", "f64")
MOST_DIMENSIONS = 8  # TN_MAX_RANK
_MOST_BYTES = 2**63 - 1


def to_dtype(like: DTypeLike | None) -> DType:
    """Tenon's names count bits. NumPy's codes, such as "i4", count bytes, and so are refused."""
    if isinstance(like, str) and like in STORAGE:
        return like
    try:
        name = str(like) if isinstance(like, str | None) else np.dtype(like).name
    except TypeError:
        name = repr(like)
    if name not in _BY_NUMPY_NAME:
        raise UnsupportedError(f"there is no dtype {name}; there are {', '.join(STORAGE)}")
    return _BY_NUMPY_NAME[name]


class TensorType(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements

    def __str__(self) -> str:
        strides = "" if self.is_dense() else f" with strides {list(self.strides)}"
        return f"{self.dtype} {list(self.shape)}{strides}"

    def is_dense(self) -> bool:
        return self.same_layout(dense_type(self.dtype, self.shape))

    def same_layout(self, other: "TensorType") -> bool:
        """Of two types with one shape: whether they put every element in the same place."""
        axes = zip(self.shape, self.strides, other.strides, strict=True)
        return 0 in self.shape or all(size == 1 or mine == theirs for size, mine, theirs in axes)

    def byte_range(self) -> tuple[int, int]:
        """Where the elements start and end, counted from the one at index zero."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        first = sum(reach for reach in reaches if reach < 0)
        last = sum(reach for reach in reaches if reach > 0)
        element_size = STORAGE[self.dtype].itemsize
        return first * element_size, (last + 1) * element_size


def dense_type(dtype: DType, shape: Iterable[int]) -> TensorType:
    sizes = tuple(map(operator.index, shape))
    if len(sizes) > MOST_DIMENSIONS:
        raise InvalidArgumentError(
            f"the shape {list(sizes)} has more than {MOST_DIMENSIONS} dimensions"
        )
    if any(size < 0 for size in sizes):
        raise InvalidArgumentError(f"the shape {list(sizes)} has a negative dimension")
    extents = [max(size, 1) for size in sizes]
    if math.prod(extents) * STORAGE[dtype].itemsize > _MOST_BYTES:
        raise InvalidArgumentError(f"the size of {dtype} {list(sizes)} overflows 64 bits")
    strides = tuple(math.prod(extents[axis + 1 :]) for axis in range(len(sizes)))
    return TensorType(dtype, sizes, strides)


def widen_bf16(bits: NDArray[np.uint16]) -> NDArray[np.float32]:
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _round_to_bf16(values: NDArray[Any]) -> NDArray[np.uint16]:
    """To nearest even, in one rounding: the step through f32 rounds to odd, which loses no tie."""
    with np.errstate(over="ignore", invalid="ignore"):
        exact = values.reshape(-1).astype(
            np.longdouble if values.dtype.kind in "iu" else np.float64
        )
        single = exact.astype(np.float32)
    bits = single.view(np.uint32) - (np.abs(single) > np.abs(exact))
    bits |= single != exact
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    quiet_nan = 0x7FC0
    return np.where(np.isnan(exact), quiet_nan, rounded).astype(np.uint16).reshape(values.shape)


def _require_real_numbers(data: object) -> None:
    """Given a dtype, NumPy would parse text, take None for NaN and drop an imaginary part."""
    if not isinstance(data, list | tuple | str | bytes | np.ndarray | None):
        return
    array = np.asarray(data)
    if array.dtype.kind in "OSUc":
        for element in array.flat:
            if not isinstance(element, numbers.Real):
                raise TypeError(f"the data must be real numbers, and holds {element!r}")


def to_host_array(data: ArrayLike, like: DTypeLike | None) -> tuple[TensorType, NDArray[Any]]:
    """The data as a dense array in native byte order, converted if a dtype is given."""
    if like is None:
        array = np.asarray(data)
        dtype = to_dtype(array.dtype)
    else:
        dtype = to_dtype(like)
        _require_real_numbers(data)
        array = np.asarray(data, None if dtype == "bf16" else STORAGE[dtype])
    if dtype == "bf16":
        array = array.view(np.uint16) if array.dtype.name == "bfloat16" else _round_to_bf16(array)
    return dense_type(dtype, array.shape), np.require(array, STORAGE[dtype], ["C", "A"])


def to_scalar(number: object, dtype: DType, what: str) -> NDArray[Any]:
    """A Python number in an operand's dtype. It may be rounded, but never truncated or overflow."""
    value = number.item() if isinstance(number, np.generic) else number
    if not isinstance(value, int | float):
        raise TypeError(f"{what} must be a tensor or a number, not {type(number).__name__}")
    try:
        with np.errstate(over="ignore"):
            _, array = to_host_array(value, dtype)
        stored = (widen_bf16(array) if dtype == "bf16" else array).item()
        fits = math.isinf(stored) == math.isinf(value) if dtype in _FLOATS else stored == value
    except (OverflowError, ValueError):
        fits = False
    if not fits:
        raise InvalidArgumentError(f"{what} is {value}, which {dtype} cannot hold")
    return array

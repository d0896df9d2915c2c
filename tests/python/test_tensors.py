import typing
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenon
from tenon import ops

NUMPY_DTYPES = {
    "bool": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}
VIEWS = {
    "dense": lambda array: array,
    "transposed": lambda array: array.T,
    "stepped": lambda array: array[1:, ::2],
    "reversed": lambda array: array[::-1, ::-2],
    "broadcast": lambda array: np.broadcast_to(array[1], (5, 4)),
    "scalar": lambda array: array[1, 2, ...],
    "empty": lambda array: array[:0],
}


def grid():
    return np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize(("name", "numpy_dtype"), NUMPY_DTYPES.items())
def test_every_dtype_survives_the_round_trip(device, name, numpy_dtype):
    array = np.arange(6).reshape(2, 3).astype(numpy_dtype)
    for tensor in (tenon.tensor(array, device=device), tenon.from_dlpack(array, device=device)):
        assert (tensor.dtype, tensor.shape, tensor.strides) == (name, (2, 3), (3, 1))
        assert_array_equal(tensor.numpy(), array, strict=True)
        assert_array_equal(np.from_dlpack(tensor, device="cpu"), array, strict=True)


def test_the_dtypes_are_those_of_the_runtime():
    assert set(tenon.device("reference").dtypes) == set(typing.get_args(tenon.DType))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("make", [tenon.tensor, tenon.from_dlpack])
def test_strided_arrays_keep_their_values(device, make, view):
    array = view(grid())
    tensor = make(array, device=device)
    assert_array_equal(np.asarray(tensor), array, strict=True)
    assert_array_equal(np.from_dlpack(tensor, device="cpu"), array, strict=True)
    assert_array_equal(ops.neg(tensor).numpy(), -array, strict=True)


def test_odd_arrays_are_copied_into_order():
    assert tenon.tensor(np.array([1, 2], ">i4"), device="cpu").numpy().tolist() == [1, 2]
    unaligned = np.frombuffer(bytearray(b"\0" + grid().tobytes()), np.float32, offset=1)
    assert_array_equal(tenon.from_dlpack(unaligned, device="cpu").numpy(), grid().ravel())
    with pytest.raises(BufferError, match="not aligned"):
        tenon.from_dlpack(unaligned, device="cpu", copy=False)


def test_dlpack_shares_memory_both_ways_on_the_cpu():
    array = grid()
    tensor = tenon.from_dlpack(array.T, device="cpu", copy=False)
    ops.add(tensor, 1, out=tensor)
    shared = np.from_dlpack(tensor)
    assert_array_equal(array, grid() + 1)
    assert (shared.ctypes.data, shared.strides) == (array.ctypes.data, array.T.strides)


def test_copies_share_nothing():
    array = grid()
    copies = [tenon.tensor(array, device="cpu"), tenon.from_dlpack(array, device="cpu", copy=True)]
    array[:] = 0
    for tensor in copies:
        tensor.numpy()[:] = 0
        np.from_dlpack(tensor, copy=True)[:] = 0
        assert_array_equal(tensor.numpy(), grid())


def test_a_separate_memory_is_never_shared_or_copied_unasked():
    with pytest.raises(BufferError, match="sim cannot use host memory"):
        tenon.from_dlpack(grid(), device="sim", copy=False)
    tensor = tenon.tensor(grid(), device="sim")
    with pytest.raises(BufferError, match="only to the host"):
        np.from_dlpack(tensor)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(tensor, device="cpu", copy=False)


def test_a_read_only_array_stays_so():
    array = grid()
    array.flags.writeable = False
    tensor = tenon.from_dlpack(array, device="cpu", copy=False)
    with pytest.raises(ValueError, match="read-only"):
        ops.neg(tensor, out=tensor)
    assert not np.from_dlpack(tensor).flags.writeable
    assert_array_equal(array, grid())


def test_shared_memory_lives_as_long_as_its_last_user():
    array = grid()
    alive = weakref.ref(array)
    exported = np.from_dlpack(tenon.from_dlpack(array, device="cpu", copy=False))
    del array
    assert alive() is not None
    assert_array_equal(exported, grid())
    del exported
    assert alive() is None


def test_bf16_rounds_once_to_nearest_even(device):
    just_past_a_tie = 1.00390625 + 2**-40
    values = [1.00390625, 1.005859375, 1.01171875, just_past_a_tie, -1e39, 1e-60, np.nan]
    expected = [1.0, 1.0078125, 1.015625, 1.0078125, -np.inf, 0.0, np.nan]
    assert_array_equal(tenon.tensor(values, "bf16", device=device).numpy("f32"), expected)
    large = tenon.tensor([2**62 + 2**54 + 1], "bf16", device=device)
    assert large.numpy("f64").item() == 2**62 + 2**55


def test_bf16_on_the_host_agrees_with_the_cast_operator():
    bits = np.random.default_rng(0).integers(0, 2**32, 20_000, dtype=np.uint32)
    values = bits.view(np.float32)
    cast = ops.cast(tenon.tensor(values, device="reference"), dtype="bf16")
    assert_array_equal(tenon.tensor(values, "bf16", device="cpu").numpy("f32"), cast.numpy("f32"))


def test_bf16_never_passes_for_another_dtype(device):
    tensor = tenon.tensor([1.5, -2], "bf16", device="cpu")
    with pytest.raises(TypeError, match="NumPy has no bf16"):
        tensor.numpy()
    for other in (tenon.from_dlpack(tensor, device=device), tensor.to(device)):
        assert (other.dtype, other.numpy("f32").tolist()) == ("bf16", [1.5, -2])


def test_a_view_reads_and_writes_its_base(device):
    base = tenon.tensor(np.arange(8), "f32", device=device)
    assert ops.neg(base.as_strided([3], [1], 5)).numpy().tolist() == [-5, -6, -7]
    ops.copy(tenon.tensor([8, 9], "f32", device=device), out=base.as_strided([2], [-2], 4))
    assert base.numpy().tolist() == [0, 1, 9, 3, 8, 5, 6, 7]


@pytest.mark.parametrize("view", [([9], [1]), ([2], [1], 7), ([2], [-1]), ([2], [2**62])])
def test_a_view_past_its_memory_is_refused(view):
    with pytest.raises(tenon.InvalidArgumentError, match="the memory has 32"):
        tenon.zeros([8], device="cpu").as_strided(*view)


@pytest.mark.parametrize(
    ("shape", "message"),
    [([2, -1], "negative"), ([2**40, 2**40], "overflows"), ([1] * 9, "more than 8")],
)
def test_a_bad_shape_is_refused(shape, message):
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        tenon.empty(shape, device="cpu")


@pytest.mark.parametrize("make", [tenon.tensor, tenon.from_dlpack])
def test_an_unknown_dtype_is_refused(make):
    with pytest.raises(tenon.UnsupportedError, match="there is no dtype"):
        make(np.zeros(2, np.complex64), device="cpu")


def test_exhausted_memory_is_an_error_that_passes():
    device = tenon.Device("cpu", memory_limit=2**20)
    with pytest.raises(MemoryError):
        tenon.empty([2**21], "u8", device=device)
    assert tenon.zeros([2], device=device).numpy().tolist() == [0, 0]
    assert device.query("memory.in_use") == 0


@pytest.mark.parametrize("dtype", ["i4", "u4", "f8", "f", "float", None])
def test_a_dtype_that_only_numpy_would_understand_is_refused(dtype):
    with pytest.raises(tenon.UnsupportedError, match=f"there is no dtype {dtype};"):
        tenon.zeros([1], dtype, device="cpu")


@pytest.mark.parametrize("data", ["1", [1, "2"], [[None]], None, np.array([1j])])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_data_that_is_not_real_numbers_is_refused(data, dtype):
    with pytest.raises(TypeError, match="real numbers"):
        tenon.tensor(data, dtype, device="cpu")


def test_an_integer_past_64_bits_becomes_a_float():
    assert tenon.tensor([2**70], "f32", device="cpu").numpy().tolist() == [2.0**70]


def test_a_tensor_or_a_value_is_no_condition():
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(tenon.zeros([], "bool", device="cpu"))
    with pytest.raises(TypeError, match="not known until it runs"):
        bool(tenon.Graph().input("x", [], "bool"))

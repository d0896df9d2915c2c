"""Collectives among the processes that `mpirun` started."""

import enum
import math
import operator
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, cast, get_args

from numpy.typing import DTypeLike

from tenon import _native, ops
from tenon._device import Device, Stream, choose_stream, runtime, to_device
from tenon._dtypes import to_dtype
from tenon._errors import InvalidArgumentError
from tenon._graph import Graph, Value
from tenon._tensor import Tensor, empty

# In the order of TN_REDUCE_*.
Reduction = Literal["sum", "mean", "product", "minimum", "maximum"]
_Operand = TypeVar("_Operand", Tensor, Value)
_WAIT_FOREVER = -1  # TN_WAIT_FOREVER, as an option's signed integer


class Kind(enum.IntEnum):
    """TN_COLLECTIVE_*."""

    ALL_REDUCE = 1
    ALL_GATHER = 2
    REDUCE_SCATTER = 3
    BROADCAST = 4
    ALL_TO_ALL = 5
    SEND = 6
    RECEIVE = 7
    BARRIER = 8


def _options(timeout: float | None, checking: bool | None) -> dict[str, int]:
    options = {} if checking is None else {"checking": int(checking)}
    if timeout is not None:
        if not timeout > 0:
            raise InvalidArgumentError(f"the timeout is {timeout}, and must be positive")
        nanoseconds = timeout * 1e9
        options["timeout_ns"] = math.ceil(nanoseconds) if nanoseconds < 2**63 else _WAIT_FOREVER
    return options


def _place(tensor: Tensor | None) -> tuple[_native.Handle | None, int]:
    return (None, 0) if tensor is None else (tensor._storage.memory, tensor._offset)


class Communicator:
    """All the job's processes, each of which must create it and call the same collectives in turn.

    With a `device` it serves only that one, through the driver's own collectives if there are any.
    `timeout` is how many seconds a rank waits for another. With `checking`, ranks compare each
    collective before they run it.

    Given a tensor, a method submits to `stream`, or to the device's own. Its result is new, or is
    `out`, which may be the input. Given a graph's value, it adds a node.
    """

    def __init__(
        self,
        device: Device | str | None = None,
        *,
        timeout: float | None = None,
        checking: bool | None = None,
    ) -> None:
        self.device = None if device is None else to_device(device)
        bound = self.device._handle if self.device else None
        self._adopt(_native.comm_create(runtime(), bound, _options(timeout, checking)))

    def __repr__(self) -> str:
        return f"<tenon.Communicator rank {self.rank} of {self.size}, on {self.query('engine')}>"

    def query(self, name: str) -> Any:
        """A property, such as "engine"."""
        return _native.query(self._handle, name)

    def subset(
        self,
        ranks: Iterable[int],
        device: Device | str | None = None,
        *,
        timeout: float | None = None,
        checking: bool | None = None,
    ) -> "Communicator":
        """A communicator of these ranks, in this order. They call this, and no others."""
        made = Communicator.__new__(Communicator)
        made.device = None if device is None else to_device(device)
        bound = made.device._handle if made.device else None
        members = list(map(self._check_rank, ranks))
        options = _options(timeout, checking)
        made._adopt(_native.comm_create_subset(self._handle, members, bound, options))
        return made

    def all_reduce(
        self,
        x: _Operand,
        reduction: Reduction = "sum",
        *,
        out: Tensor | None = None,
        stream: Stream | None = None,
    ) -> _Operand:
        """Every rank's `x`, combined."""
        return self._apply(Kind.ALL_REDUCE, x, out, stream, reduction=reduction)

    def all_gather(
        self, x: _Operand, *, out: Tensor | None = None, stream: Stream | None = None
    ) -> _Operand:
        """Every rank's `x`, stacked along a new first axis."""
        return self._apply(Kind.ALL_GATHER, x, out, stream)

    def reduce_scatter(
        self,
        x: _Operand,
        reduction: Reduction = "sum",
        *,
        out: Tensor | None = None,
        stream: Stream | None = None,
    ) -> _Operand:
        """On rank r, every rank's `x[r]`, combined."""
        return self._apply(Kind.REDUCE_SCATTER, x, out, stream, reduction=reduction)

    def broadcast(
        self, x: _Operand, root: int = 0, *, out: Tensor | None = None, stream: Stream | None = None
    ) -> _Operand:
        """The root's `x`. The others' give only the dtype and the shape."""
        return self._apply(Kind.BROADCAST, x, out, stream, root=root)

    def all_to_all(
        self, x: _Operand, *, out: Tensor | None = None, stream: Stream | None = None
    ) -> _Operand:
        """On rank r, every rank's `x[r]`, stacked."""
        return self._apply(Kind.ALL_TO_ALL, x, out, stream)

    def send(self, x: Tensor | Value, peer: int, *, stream: Stream | None = None) -> None:
        """Its stream may wait until the peer receives."""
        if isinstance(x, Value):
            self._add_node(x.graph, Kind.SEND, [x], {"peer": peer}, stream)
        else:
            self._submit(Kind.SEND, choose_stream(x.device, stream), x, None, peer)

    def receive(
        self,
        peer: int,
        shape: Iterable[Any],
        dtype: DTypeLike = "f32",
        *,
        graph: Graph | None = None,
        stream: Stream | None = None,
    ) -> Any:
        """What the peer sends next: a tensor or, with a `graph`, a value."""
        if graph is not None:
            attributes = {
                "peer": peer,
                "shape": list(map(graph._token, shape)),
                "dtype": _native.dtype_code(to_dtype(dtype)),
            }
            return self._add_node(graph, Kind.RECEIVE, [], attributes, stream)
        stream = choose_stream(self.device, stream)
        result = empty(shape, dtype, stream=stream)
        self._submit(Kind.RECEIVE, stream, None, result, peer)
        return result

    def barrier(self, *, graph: Graph | None = None, stream: Stream | None = None) -> None:
        """Makes the stream's later work wait until every rank's stream has come this far."""
        if graph is not None:
            self._add_node(graph, Kind.BARRIER, [], {}, stream)
        else:
            self._submit(Kind.BARRIER, choose_stream(self.device, stream), None, None)

    def _adopt(self, handle: _native.Handle) -> None:
        self._handle = handle
        self.rank: int = self.query("rank")
        self.size: int = self.query("size")
        self.local_rank: int = self.query("local_rank")  # these two among the ranks on this host
        self.local_size: int = self.query("local_size")

    def _check_rank(self, rank: int) -> int:
        if not 0 <= operator.index(rank) < self.size:
            raise InvalidArgumentError(f"there is no rank {rank}: the communicator has {self.size}")
        return operator.index(rank)

    def _add_node(
        self,
        graph: Graph,
        kind: Kind,
        inputs: list[Value],
        attributes: dict[str, Any],
        placing: Tensor | Stream | None,
    ) -> Value:
        if placing is not None:
            raise TypeError("out and stream are for tensors, not for a graph")
        name = f"comm.{kind.name.lower()}"
        ids = list(map(graph._id, inputs))
        return graph._value(
            _native.graph_add_collective(graph._handle, self._handle, name, ids, attributes)
        )

    def _apply(
        self, kind: Kind, x: _Operand, out: Tensor | None, stream: Stream | None, **attributes: Any
    ) -> _Operand:
        result: Any
        if isinstance(x, Tensor):
            result = self._run_now(kind, x, out, stream, **attributes)
        elif isinstance(x, Value):
            result = self._add_node(x.graph, kind, [x], attributes, stream if out is None else out)
        else:
            raise TypeError(f"{kind.name.lower()} takes a tensor or a graph's value, not {x!r}")
        return cast("_Operand", result)

    def _run_now(
        self,
        kind: Kind,
        x: Tensor,
        out: Tensor | None,
        stream: Stream | None,
        root: int = 0,
        reduction: str = "sum",
    ) -> Tensor:
        stream = choose_stream(x.device, stream)
        shape = self._result_shape(kind, x.shape)
        if out is None:
            out = empty(shape, x.dtype, stream=stream)
        elif (out.dtype, out.shape) != (x.dtype, shape) or not out._type.is_dense():
            raise InvalidArgumentError(
                f"{kind.name.lower()}: out must be a dense {x.dtype} {list(shape)}, not {out._type}"
            )
        self._submit(kind, stream, x, out, root, reduction)
        return out

    def _result_shape(self, kind: Kind, shape: tuple[int, ...]) -> tuple[int, ...]:
        if kind in (Kind.REDUCE_SCATTER, Kind.ALL_TO_ALL) and shape[:1] != (self.size,):
            raise InvalidArgumentError(
                f"{kind.name.lower()}: the first dimension must be the number of ranks, "
                f"{self.size}: x is {list(shape)}"
            )
        if kind is Kind.ALL_GATHER:
            return (self.size, *shape)
        return shape[1:] if kind is Kind.REDUCE_SCATTER else shape

    def _submit(
        self,
        kind: Kind,
        stream: Stream,
        source: Tensor | None,
        target: Tensor | None,
        peer: int = 0,
        reduction: str = "sum",
    ) -> None:
        reductions = get_args(Reduction)
        if reduction not in reductions:
            raise InvalidArgumentError(
                f"the reduction is {reduction!r}, not one of: {', '.join(reductions)}"
            )
        if source is not None:
            source = source if source._type.is_dense() else ops.copy(source, stream=stream)
            source._storage.before_read(stream)
        if target is not None:
            target._storage.before_write(stream)
        operands = [tensor for tensor in (source, target) if tensor is not None]
        dtype = _native.dtype_code(operands[0].dtype) if operands else 0
        count = min((math.prod(tensor.shape) for tensor in operands), default=0)
        _native.comm_submit(
            self._handle,
            stream._handle,
            kind,
            reductions.index(reduction),
            dtype,
            self._check_rank(peer),
            count // self.size if kind is Kind.ALL_TO_ALL else count,
            _place(source),
            _place(target),
        )

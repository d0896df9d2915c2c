"""The backend `tenon` of torch.distributed. Its ranks are those of the launcher, mpirun."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed
from torch._C._distributed_c10d import Backend, Work
from torch.distributed import ReduceOp

from tenon.torch._channel import Channel, Kind, job

# As types.h numbers them.
_REDUCTIONS = {
    ReduceOp.SUM: 0,
    ReduceOp.AVG: 1,
    ReduceOp.PRODUCT: 2,
    ReduceOp.MIN: 3,
    ReduceOp.MAX: 4,
}
# PyTorch sums and multiplies flags as "or" and "and".
_FOR_FLAGS = {ReduceOp.SUM: ReduceOp.MAX, ReduceOp.PRODUCT: ReduceOp.MIN}


def _reduction(options: Any, tensor: Tensor) -> int:
    chosen = options.reduceOp.op
    if tensor.dtype == torch.bool:
        chosen = _FOR_FLAGS.get(chosen, chosen)
    if chosen not in _REDUCTIONS:
        raise ValueError(f"the backend tenon has no reduction {chosen.name}")
    return _REDUCTIONS[chosen]


class _Work(Work):
    """A collective is in its stream's order once it is submitted, so waiting is for other streams."""

    def __init__(
        self, backend: "_Backend", results: Sequence[Tensor], *, is_deferred: bool
    ) -> None:
        super().__init__()
        self._backend = backend
        self._results = list(results)
        self._future = None if is_deferred else self._finished()

    def get_future(self) -> torch.futures.Future[list[Tensor]]:
        if self._future is None:
            self._backend.flush()
            self._future = self._finished()
        return self._future

    def wait(self, timeout: timedelta | None = None) -> bool:
        self.get_future().wait()
        return True

    def is_completed(self) -> bool:
        return self.get_future().done()

    def result(self) -> list[Tensor]:
        return self._results

    def _finished(self) -> torch.futures.Future[list[Tensor]]:
        devices = {each.device for each in self._results if not each.is_cpu}
        future: torch.futures.Future[list[Tensor]] = torch.futures.Future(devices=list(devices))
        future.set_result(self._results)
        return future


@dataclass(frozen=True)
class _Transfer:
    sender: int
    receiver: int
    tensor: Tensor


class _Backend(Backend):
    """PyTorch passes most tensors in lists of one."""

    def __init__(self, rank: int, ranks: Sequence[int], timeout: float | None) -> None:
        super().__init__(rank, len(ranks))
        self._channel = Channel(ranks, timeout)
        self._transfers: list[_Transfer] = []

    def getBackendName(self) -> str:  # noqa: N802
        return "tenon"

    def allreduce(self, tensors: list[Tensor], options: Any) -> Work:
        for tensor in tensors:
            self._run(Kind.ALL_REDUCE, tensor, tensor, reduction=_reduction(options, tensor))
        return self._done(tensors)

    allreduce_coalesced = allreduce

    def reduce(self, tensors: list[Tensor], options: Any) -> Work:
        is_root = self.rank() == options.rootRank
        self.allreduce(tensors if is_root else [each.clone() for each in tensors], options)
        return self._done(tensors)

    def broadcast(self, tensors: list[Tensor], options: Any) -> Work:
        for tensor in tensors:
            self._run(Kind.BROADCAST, tensor, tensor, peer=options.rootRank)
        return self._done(tensors)

    def all_gather_single(self, output: Tensor, part: Tensor, _options: Any) -> Work:
        self._run(Kind.ALL_GATHER, part, output)
        return self._done([output])

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], parts: list[Tensor], options: Any
    ) -> Work:
        for output, part in zip(outputs, parts, strict=True):
            self.all_gather_single(output, part, options)
        return self._done(outputs)

    def allgather(self, lists: list[list[Tensor]], parts: list[Tensor], options: Any) -> Work:
        [outputs], [part] = lists, parts
        if any(output.shape != part.shape for output in outputs):
            return self.alltoall(outputs, [part] * self.size(), options)
        gathered = part.new_empty([self.size(), *part.shape])
        self._run(Kind.ALL_GATHER, part, gathered)
        for output, row in zip(outputs, gathered, strict=True):
            output.detach().copy_(row)
        return self._done(outputs)

    def reduce_scatter_single(self, output: Tensor, parts: Tensor, options: Any) -> Work:
        self._run(Kind.REDUCE_SCATTER, parts, output, reduction=_reduction(options, parts))
        return self._done([output])

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], options: Any
    ) -> Work:
        for output, parts in zip(outputs, inputs, strict=True):
            self.reduce_scatter_single(output, parts, options)
        return self._done(outputs)

    def reduce_scatter(
        self, outputs: list[Tensor], lists: list[list[Tensor]], options: Any
    ) -> Work:
        return self.reduce_scatter_single(outputs[0], torch.stack(lists[0]), options)

    def all_to_all_single(
        self, output: Tensor, parts: Tensor, output_sizes: list[int], sizes: list[int], options: Any
    ) -> Work:
        if not (output_sizes or sizes):
            self._run(Kind.ALL_TO_ALL, parts, output)
        else:
            self.alltoall(self._split(output, output_sizes), self._split(parts, sizes), options)
        return self._done([output])

    def alltoall(self, outputs: list[Tensor], parts: list[Tensor], _options: Any) -> Work:
        """The parts may differ in size, so each goes on its own."""
        return self._exchange(dict(enumerate(parts)), dict(enumerate(outputs)))

    def gather(self, lists: list[list[Tensor]], parts: list[Tensor], options: Any) -> Work:
        outputs = lists[0] if self.rank() == options.rootRank else []
        return self._exchange({options.rootRank: parts[0]}, dict(enumerate(outputs)))

    def scatter(self, outputs: list[Tensor], lists: list[list[Tensor]], options: Any) -> Work:
        parts = lists[0] if self.rank() == options.rootRank else []
        return self._exchange(dict(enumerate(parts)), {options.rootRank: outputs[0]})

    def send(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return self._defer(self.rank(), peer, tensors, tag)

    def recv(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        return self._defer(peer, self.rank(), tensors, tag)

    def barrier(self, _options: Any) -> Work:
        self.flush()
        self._channel.barrier()
        return self._done([])

    def shutdown(self) -> None:
        self.flush()

    def flush(self) -> None:
        """Runs the sends and receives, in an order that all ranks share.

        A send may wait for its receive, so a ring that sent first would wait for ever.
        """
        transfers, self._transfers = self._transfers, []
        for each in sorted(transfers, key=lambda each: (each.sender, each.receiver)):
            if each.sender == self.rank():
                self._channel.run(Kind.SEND, each.tensor, None, peer=each.receiver)
            else:
                self._channel.run(Kind.RECEIVE, None, each.tensor, peer=each.sender)

    def _run(self, kind: Kind, source: Tensor, target: Tensor, **options: int) -> None:
        self.flush()
        self._channel.run(kind, source, target, **options)

    def _done(self, results: Sequence[Tensor]) -> Work:
        return _Work(self, results, is_deferred=False)

    def _defer(self, sender: int, receiver: int, tensors: list[Tensor], tag: int) -> Work:
        if tag != 0:
            raise ValueError("the backend tenon has no tags: messages arrive in the order sent")
        self._transfers += [_Transfer(sender, receiver, each) for each in tensors]
        return _Work(self, tensors, is_deferred=True)

    def _exchange(self, sent: dict[int, Tensor], received: dict[int, Tensor]) -> Work:
        """Each is by the other rank."""
        own = self.rank()
        if own in sent:
            received[own].detach().copy_(sent[own])
        self._transfers += [_Transfer(own, peer, sent[peer]) for peer in sent if peer != own]
        self._transfers += [
            _Transfer(peer, own, received[peer]) for peer in received if peer != own
        ]
        self.flush()
        return self._done(list(received.values()))

    def _split(self, tensor: Tensor, sizes: list[int]) -> list[Tensor]:
        return list(tensor.detach().split(sizes or [len(tensor) // self.size()] * self.size()))


def _seconds(timeout: timedelta) -> float | None:
    """PyTorch's default gives way to Tenon's, which TENON_COMM_TIMEOUT sets."""
    return None if timeout == distributed.default_pg_timeout else timeout.total_seconds()


def _create_backend(group: Any, _options: Any) -> Backend:
    timeout = _seconds(group.timeout)
    ranks = list(group.global_ranks_in_group or range(group.group_size))
    everyone = job(timeout)
    is_world = not group.global_ranks_in_group
    if is_world and (group.group_rank, len(ranks)) != (everyone.rank, everyone.size):
        raise ValueError(
            f"this process was told that it is rank {group.group_rank} of {len(ranks)}, but is "
            f"rank {everyone.rank} of {everyone.size}: the backend tenon takes its ranks from mpirun"
        )
    return _Backend(group.group_rank, ranks, timeout)


def register() -> None:
    distributed.Backend.register_backend(
        "tenon", _create_backend, extended_api=True, devices=["tenon", "cpu"]
    )
    # By default, init_process_group looks for its rank and a store's address in the environment.
    handlers = sys.modules["torch.distributed.rendezvous"]._rendezvous_handlers
    from_environment = handlers["env"]

    def meet(
        url: str, timeout: timedelta = distributed.default_pg_timeout, **options: Any
    ) -> Iterator[tuple[distributed.Store, int, int]]:
        # A handler is not told the backend, and the others must keep their own way to meet.
        caller = sys._getframe(1).f_locals
        if caller.get("backend") != "tenon":
            yield from from_environment(url, timeout, **options)
        everyone = job(_seconds(timeout))
        yield distributed.HashStore(), everyone.rank, everyone.size

    handlers["env"] = meet

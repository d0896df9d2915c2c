"""The backend `tenon` of torch.distributed. Its ranks are those of the launcher, mpirun."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed
from torch._C._distributed_c10d import Backend, HashStore, Store, Work
from torch.distributed import ReduceOp
from torch.nn import functional

from tenon._communicator import Kind
from tenon.torch._channel import Channel, job
from tenon.torch._lanes import Lanes

# As types.h numbers them.
_REDUCTIONS = {
    ReduceOp.SUM: 0,
    ReduceOp.AVG: 1,
    ReduceOp.PRODUCT: 2,
    ReduceOp.MIN: 3,
    ReduceOp.MAX: 4,
}
# With no backend named, PyTorch takes that of the accelerator.
_OWN_SPELLINGS = ("tenon", "tenon:tenon", "cpu:tenon,tenon:tenon", "undefined")
# PyTorch sums and multiplies flags as "or" and "and".
_FOR_FLAGS = {ReduceOp.SUM: ReduceOp.MAX, ReduceOp.PRODUCT: ReduceOp.MIN}


def _reduction(options: Any, tensor: Tensor) -> int:
    chosen = options.reduceOp.op
    if tensor.dtype == torch.bool:
        chosen = _FOR_FLAGS.get(chosen, chosen)
    if chosen not in _REDUCTIONS:
        raise ValueError(f"the backend tenon has no reduction {chosen.name}")
    return _REDUCTIONS[chosen]


def _refuse_tag(tag: int) -> None:
    if tag != 0:
        raise ValueError("the backend tenon has no tags: messages arrive in the order sent")


class _Work(Work):
    """A collective is in its stream's order once it is submitted. A transfer has to be awaited."""

    def __init__(self, results: Sequence[Tensor], transfer: Future[None] | None = None) -> None:
        super().__init__()
        self._results = list(results)
        self._transfer = transfer
        self._future = self._finished() if transfer is None else None

    def get_future(self) -> torch.futures.Future[list[Tensor]]:
        if self._transfer is not None:
            self._transfer.result()
        if self._future is None:
            self._future = self._finished()
        return self._future

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout and self._transfer is not None:
            self._transfer.result(timeout.total_seconds())
        self.get_future().wait()
        return True

    def is_completed(self) -> bool:
        return self._transfer is None or self._transfer.done()

    def result(self) -> list[Tensor]:
        return self._results

    def _finished(self) -> torch.futures.Future[list[Tensor]]:
        """Waiting for this orders another stream after the current one."""
        devices = {each.device for each in self._results if not each.is_cpu}
        future: torch.futures.Future[list[Tensor]] = torch.futures.Future(devices=list(devices))
        future.set_result(self._results)
        return future


class _Backend(Backend):
    """PyTorch passes most tensors in lists of one."""

    def __init__(self, rank: int, ranks: Sequence[int], timeout: float | None) -> None:
        super().__init__(rank, len(ranks))
        self._channel = Channel(ranks, timeout)
        self._lanes = Lanes(rank, ranks, timeout)

    def getBackendName(self) -> str:  # noqa: N802
        return "tenon"

    def allreduce(self, tensors: list[Tensor], options: Any) -> Work:
        for tensor in tensors:
            self._channel.run(
                Kind.ALL_REDUCE, tensor, tensor, reduction=_reduction(options, tensor)
            )
        return _Work(tensors)

    allreduce_coalesced = allreduce

    def reduce(self, tensors: list[Tensor], options: Any) -> Work:
        is_root = self.rank() == options.rootRank
        self.allreduce(tensors if is_root else [each.clone() for each in tensors], options)
        return _Work(tensors)

    def broadcast(self, tensors: list[Tensor], options: Any) -> Work:
        for tensor in tensors:
            self._channel.run(Kind.BROADCAST, tensor, tensor, peer=options.rootRank)
        return _Work(tensors)

    def all_gather_single(self, output: Tensor, part: Tensor, _options: Any) -> Work:
        self._channel.run(Kind.ALL_GATHER, part, output)
        return _Work([output])

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], parts: list[Tensor], options: Any
    ) -> Work:
        for output, part in zip(outputs, parts, strict=True):
            self.all_gather_single(output, part, options)
        return _Work(outputs)

    def allgather(self, lists: list[list[Tensor]], parts: list[Tensor], options: Any) -> Work:
        [outputs], [part] = lists, parts
        if any(output.shape != part.shape for output in outputs):
            return self.alltoall(outputs, [part] * self.size(), options)
        gathered = part.new_empty([self.size(), *part.shape])
        self._channel.run(Kind.ALL_GATHER, part, gathered)
        for output, row in zip(outputs, gathered, strict=True):
            output.detach().copy_(row)
        return _Work(outputs)

    def reduce_scatter_single(self, output: Tensor, parts: Tensor, options: Any) -> Work:
        self._channel.run(Kind.REDUCE_SCATTER, parts, output, reduction=_reduction(options, parts))
        return _Work([output])

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], options: Any
    ) -> Work:
        for output, parts in zip(outputs, inputs, strict=True):
            self.reduce_scatter_single(output, parts, options)
        return _Work(outputs)

    def reduce_scatter(
        self, outputs: list[Tensor], lists: list[list[Tensor]], options: Any
    ) -> Work:
        [output], [parts] = outputs, lists
        longest = max(part.numel() for part in parts)
        padded = [functional.pad(part.flatten(), (0, longest - part.numel())) for part in parts]
        reduced = output.new_empty(longest)
        self.reduce_scatter_single(reduced, torch.stack(padded), options)
        output.detach().copy_(reduced[: output.numel()].view_as(output))
        return _Work(outputs)

    def all_to_all_single(
        self, output: Tensor, parts: Tensor, output_sizes: list[int], sizes: list[int], options: Any
    ) -> Work:
        if not (output_sizes or sizes):
            self._channel.run(Kind.ALL_TO_ALL, parts, output)
        else:
            self.alltoall(self._split(output, output_sizes), self._split(parts, sizes), options)
        return _Work([output])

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
        _refuse_tag(tag)
        return _Work(tensors, self._lanes.send(tensors[0], peer))

    def recv(self, tensors: list[Tensor], peer: int, tag: int) -> Work:
        _refuse_tag(tag)
        return _Work(tensors, self._lanes.receive(tensors[0], peer))

    def barrier(self, _options: Any) -> Work:
        self._channel.barrier()
        return _Work([])

    def _exchange(self, sent: dict[int, Tensor], received: dict[int, Tensor]) -> Work:
        """Each is by the other rank. A send may wait for its receive, so senders take turns."""
        own = self.rank()
        for sender in range(self.size()):
            if sender == own:
                for peer, tensor in sent.items():
                    if peer == own:
                        received[own].detach().copy_(tensor)
                    else:
                        self._channel.run(Kind.SEND, tensor, None, peer=peer)
            elif sender in received:
                self._channel.run(Kind.RECEIVE, None, received[sender], peer=sender)
        return _Work(list(received.values()))

    def _split(self, tensor: Tensor, sizes: list[int]) -> list[Tensor]:
        return list(tensor.detach().split(sizes or [len(tensor) // self.size()] * self.size()))


def _seconds(timeout: timedelta) -> float | None:
    """PyTorch's default gives way to the variable, which Tenon reads."""
    is_default = timeout == distributed.default_pg_timeout
    return None if is_default and os.environ.get("TENON_COMM_TIMEOUT") else timeout.total_seconds()


def _create_backend(group: Any, _options: Any) -> Backend:
    timeout = _seconds(group.timeout)
    ranks = list(group.global_ranks_in_group or range(group.group_size))
    everyone = job(timeout)
    is_world = not group.global_ranks_in_group
    if is_world and (group.group_rank, len(ranks)) != (everyone.rank, everyone.size):
        raise ValueError(
            f"this process was told that it is rank {group.group_rank} of {len(ranks)}, but is "
            f"rank {everyone.rank} of {everyone.size}: this backend takes its ranks from mpirun"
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
    ) -> Iterator[tuple[Store, int, int]]:
        # A handler is not told the backend, and the others must keep their own way to meet.
        caller = sys._getframe(1).f_locals
        if caller.get("backend") not in _OWN_SPELLINGS:
            yield from from_environment(url, timeout, **options)
            return
        everyone = job(_seconds(timeout))
        yield HashStore(), everyone.rank, everyone.size

    handlers["env"] = meet

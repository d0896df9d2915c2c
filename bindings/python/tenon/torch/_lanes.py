"""Sends and receives that wait beside the caller, as isend and irecv must.

A communicator runs its work in turn. So each direction between two ranks is a lane, with a
communicator of its own and, once it is used, a thread.
"""

import itertools
import queue
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from tenon._communicator import Kind
from tenon.torch._channel import Channel


class Lanes:
    def __init__(self, rank: int, ranks: Sequence[int], timeout: float | None) -> None:
        """`rank` is this one's place in `ranks`. All of them make their lanes in the same order."""
        self._rank = rank
        self._timeout = timeout
        pairs = [pair for pair in itertools.permutations(range(len(ranks)), 2) if rank in pair]
        self._channels = {
            pair: Channel([ranks[each] for each in pair], timeout, is_pair=True) for pair in pairs
        }
        self._threads = {pair: ThreadPoolExecutor(1) for pair in [*pairs, (rank, rank)]}
        self._to_itself: queue.SimpleQueue[Tensor] = queue.SimpleQueue()

    def send(self, tensor: Tensor, peer: int) -> Future[None]:
        if peer != self._rank:
            return self._start((self._rank, peer), tensor)
        self._to_itself.put(tensor.detach().clone())
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def receive(self, tensor: Tensor, peer: int) -> Future[None]:
        return self._start((peer, self._rank), tensor)

    def _start(self, pair: tuple[int, int], tensor: Tensor) -> Future[None]:
        if pair not in self._threads:
            raise ValueError(f"the group has no rank {pair[0] + pair[1] - self._rank}")
        stream = torch.accelerator.current_stream(None if tensor.is_cpu else tensor.device)
        is_inferring = torch.is_inference_mode_enabled()

        def transfer() -> None:
            with stream, torch.inference_mode(is_inferring):
                if pair[0] == pair[1]:
                    tensor.detach().copy_(self._to_itself.get(timeout=self._timeout))
                elif pair[0] == self._rank:
                    self._channels[pair].run(Kind.SEND, tensor, None, peer=1)
                else:
                    self._channels[pair].run(Kind.RECEIVE, None, tensor, peer=0)

        return self._threads[pair].submit(transfer)

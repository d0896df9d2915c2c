"""The processes that run one `tenon generate`: this one alone, or all that mpirun started."""

import os
import socket
import zlib

import numpy as np
from numpy.typing import NDArray

from tenon._communicator import Communicator
from tenon._device import Device, devices, to_device
from tenon._tensor import tensor

# It holds the ranks' own messages, being on every machine and starting no thread.
_MESSENGER = "reference"


class Ranks:
    """The first rank reads the prompt, chooses each token and writes the text."""

    def __init__(self, is_parallel: bool) -> None:
        self._all = Communicator() if is_parallel else None
        self.is_first = self._all is None or self._all.rank == 0

    def number_of_first(self, number: int) -> int:
        return int(self._of_first(np.array([number], np.int64))[0])

    def bytes_of_first(self, raw: bytes) -> bytes:
        size = self.number_of_first(len(raw))
        return self._of_first(np.frombuffer(raw[:size].ljust(size), np.uint8)).tobytes()

    def describe(self, device: Device) -> str:
        if self._all is None or self._all.size == 1:
            return device.name
        return f"{self._all.size} ranks, the first on {device.name}"

    def open_device(
        self, name: str | None, threads: int | None, fallback: bool
    ) -> tuple[Device, Communicator | None]:
        """The ranks on a host take a driver's devices in turn, and divide the cores of `cpu`."""
        options = {} if threads is None else {"threads": threads}
        if self._all is None:
            return Device(name, fallback=fallback, **options), None

        name = name or to_device(None).name
        rivals = _count_rivals(self._all)  # on every rank, whatever its own device
        choices = [name]
        if name == "cpu":
            options = {"threads": threads or max(to_device("cpu").query("threads") // rivals, 1)}
        else:
            choices = [info.name for info in devices() if info.driver == name] or choices
        device = Device(choices[self._all.local_rank % len(choices)], fallback=fallback, **options)
        # A driver's own collectives need a device for each rank.
        is_own = self._all.local_size <= len(choices) or ":" in name
        return device, Communicator(device if is_own else None)

    def _of_first(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        if self._all is None:
            return array
        return self._all.broadcast(tensor(array, device=_MESSENGER)).numpy()


def _count_rivals(communicator: Communicator) -> int:
    """The ranks that the launcher has bound to the same cores as this one, which is among them."""
    place = zlib.crc32(repr((socket.gethostname(), sorted(os.sched_getaffinity(0)))).encode())
    places = communicator.all_gather(tensor(place, "u32", device=_MESSENGER)).numpy()
    return int(np.count_nonzero(places == place))

"""The ranks of one process group, and Tenon's collectives among them on tensors of any place."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from tenon import _native
from tenon._communicator import Kind
from tenon.torch import _extension
from tenon.torch._terms import RefusalError, dtype_name
from tenon.torch._trace import uncompiled

_job: list[_extension.Comm] = []


def job(timeout: float | None) -> _extension.Comm:
    """Every process that the launcher started. They meet at the first call."""
    if not _job:
        _job.append(_extension.join_job(timeout))
    return _job[0]


class Channel:
    def __init__(
        self, ranks: Sequence[int], timeout: float | None, *, is_pair: bool = False
    ) -> None:
        """A script may choose its device after it has made a group, so the first collective joins.

        A pair for sends cannot wait for that, and joins at once, for any device.
        """
        self._join = functools.partial(_extension.join_ranks, job(timeout), list(ranks))
        self._timeout = timeout
        self._size = len(ranks)
        self._comm = self._join(None, timeout) if is_pair else None
        self._device: torch.device | None = None

    @uncompiled
    def run(
        self,
        kind: Kind,
        source: Tensor | None,
        target: Tensor | None,
        *,
        reduction: int = 0,
        peer: int = 0,
    ) -> None:
        """The target may be the source."""
        operands = [each for each in (source, target) if each is not None]
        count = self._check(kind, operands)
        device, comm = self._choose(operands[0].device)
        staged_source = None if source is None else _staged(source, device)
        staged_target = staged_source
        if target is not source:
            staged_target = None if target is None else _staged(target, device)
        is_complex = operands[0].is_complex()
        dtype = _native.dtype_code(dtype_name(operands[0].dtype.to_real()))
        description = kind, reduction, dtype, peer, count * (2 if is_complex else 1)
        _extension.submit(comm, device.index, (*description, staged_source, staged_target))
        if target is not None and staged_target is not None and staged_target is not target:
            target.detach().copy_(staged_target)

    @uncompiled
    def barrier(self) -> None:
        device, comm = self._choose(torch.device("cpu"))
        _extension.submit(comm, device.index, (Kind.BARRIER, 0, 0, 0, 0, None, None))
        torch.accelerator.current_stream(device).synchronize()

    def _check(self, kind: Kind, operands: Sequence[Tensor]) -> int:
        """Gives the elements of one rank's part."""
        name = kind.name.lower()
        first, last = operands[0], operands[-1]
        if first.dtype != last.dtype:
            raise TypeError(f"{name}: the input is {first.dtype}, and the output {last.dtype}")
        try:
            dtype_name(first.dtype.to_real())
        except RefusalError as refusal:
            raise TypeError(f"{name}: {refusal}") from None
        source_parts = self._size if kind in (Kind.REDUCE_SCATTER, Kind.ALL_TO_ALL) else 1
        target_parts = self._size if kind in (Kind.ALL_GATHER, Kind.ALL_TO_ALL) else 1
        count = first.numel() // source_parts
        if (first.numel(), last.numel()) != (count * source_parts, count * target_parts):
            raise ValueError(
                f"{name}: an input of {first.numel()} elements and an output of {last.numel()} "
                f"do not suit {self._size} ranks"
            )
        return count

    def _choose(self, place: torch.device) -> tuple[torch.device, _extension.Comm]:
        if place.type != "tenon":
            place = torch.device("tenon", _extension.current_device())
        if self._comm is None:
            self._comm = self._join(place.index, self._timeout)
            self._device = place
        return self._device or place, self._comm


def _staged(tensor: Tensor, device: torch.device) -> Tensor:
    """Itself, if Tenon can take it as it is."""
    if tensor.device == device and tensor.is_contiguous() and not tensor.is_conj():
        return tensor
    return tensor.detach().resolve_conj().to(device).contiguous()

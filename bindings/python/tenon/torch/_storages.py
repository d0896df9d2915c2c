"""What each tensor of a trace holds.

A trace runs on meta tensors, whose storages and strides say which of them alias. Tenon's values
are immutable, so a write gives its storage a new term, and views made earlier are read anew.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch._prims_common import is_non_overlapping_and_dense_or_false

from tenon import _native
from tenon.torch._extension import Source
from tenon.torch._terms import Builder, HostNumber, RefusalError, Term, check_type


class View(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int


def view_of(tensor: torch.Tensor) -> View:
    return View(tensor.dtype, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))


@dataclass(eq=False)
class Storage:
    base: torch.Tensor  # the tensor that it came with, which `term` describes
    view: View  # of the base, when `term` was set
    term: Term | None = None  # None for an input that is still as it was given
    slot: int | None = None  # of an input
    given: Term | None = None  # the graph's input, once it has one
    is_resized: bool = False
    views: dict[View, Term] = field(default_factory=dict)


class Storages:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._known: dict[int, Storage] = {}
        self._inputs: list[Storage] = []
        self._sources: dict[Storage, int] = {}

    def add_input(self, tensor: torch.Tensor, slot: int) -> torch.Tensor:
        """The meta tensor that stands for one on the device, or for a host tensor of rank 0."""
        check_type(tensor)
        meta = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
        storage = self._add(meta)
        storage.slot = slot
        if tensor.is_cpu:
            storage.given = HostNumber(self._builder, tensor.dtype, slot)
        self._inputs.append(storage)
        return meta

    def find(self, tensor: torch.Tensor) -> Storage | None:
        return self._known.get(tensor.untyped_storage()._cdata)

    def storage_of(self, tensor: torch.Tensor) -> Storage:
        storage = self.find(tensor)
        if storage is None:
            raise RefusalError("its decomposition makes a tensor from Python data")
        return storage

    def define(self, tensor: torch.Tensor, term: Term) -> None:
        """Gives the term of a new tensor, or of a new view."""
        if storage := self.find(tensor):
            storage.views[view_of(tensor)] = term
        else:
            self._add(tensor).term = term

    def read(self, tensor: torch.Tensor) -> Term:
        if not tensor.is_meta:
            return self._builder.constant(tensor)
        if tensor.numel() == 0:
            return self._builder.literal(0, tensor.dtype).expand(tensor.shape)
        storage = self.storage_of(tensor)
        view = view_of(tensor)
        if view == storage.view:
            return self._contents(storage)
        if view not in storage.views:
            flat, positions = self._locate(storage, view)
            storage.views[view] = flat.apply("gather", positions)
        return storage.views[view]

    def write(self, tensor: torch.Tensor, term: Term) -> None:
        """`term` has the tensor's dtype and shape."""
        storage = self.storage_of(tensor)
        view = view_of(tensor)
        if tensor is storage.base and view != storage.view:
            if storage.given is not None:
                raise RefusalError("a tensor is resized after it was read")
            storage.view = view
            storage.is_resized = True
        elif view != storage.view:
            flat, positions = self._locate(storage, view)
            flat = flat.apply("scatter", positions.reshape([-1]), term.reshape([term.count]))
            order = _memory_order(storage.view)
            stored = flat.reshape(storage.view.shape[axis] for axis in order)
            term = stored.permute(map(order.index, range(len(order))))
        storage.term = term
        storage.views.clear()

    def written_inputs(self) -> list[Storage]:
        return [storage for storage in self._inputs if storage.term is not None]

    def make_state(self, storage: Storage) -> None:
        """Makes the graph leave an input's new contents in its memory."""
        assert storage.term is not None
        given = self._given(storage)
        _, slot, dtype = self._builder.sources[self._sources[storage]]
        self._builder.sources[self._sources[storage]] = Source.STATE, slot, dtype
        _native.graph_update_state(self._builder.handle, given.id, storage.term.id)

    def _add(self, base: torch.Tensor) -> Storage:
        storage = self._known[base.untyped_storage()._cdata] = Storage(base, view_of(base))
        return storage

    def _given(self, storage: Storage) -> Term:
        if storage.given is None:
            assert storage.slot is not None
            dtype, shape, strides, _ = storage.view
            self._sources[storage] = len(self._builder.sources)
            storage.given = self._builder.input(
                (Source.TENSOR, storage.slot, dtype), shape, strides
            )
        return storage.given

    def _contents(self, storage: Storage) -> Term:
        return self._given(storage) if storage.term is None else storage.term

    def _locate(self, storage: Storage, view: View) -> tuple[Term, Term]:
        """The storage as a vector, and where in it each element of any view lies."""
        if view.dtype != storage.view.dtype:
            raise RefusalError("it views a tensor as another dtype")
        if not is_non_overlapping_and_dense_or_false(storage.base):
            raise RefusalError("it takes a view by strides of a tensor with gaps or repeats")
        positions = self._builder.literal(view.offset, torch.int64)
        for size, stride in zip(view.shape, view.strides, strict=True):
            positions = positions.unsqueeze(-1) + self._builder.iota(size) * stride
        stored = self._contents(storage).permute(_memory_order(storage.view))
        return stored.reshape([stored.count]), positions


def _memory_order(view: View) -> list[int]:
    return sorted(range(len(view.shape)), key=lambda axis: -view.strides[axis])

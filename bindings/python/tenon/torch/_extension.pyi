"""The C++ half, in bindings/torch. Its headers have the contracts."""

import enum
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TypeAlias

import torch

_Layout: TypeAlias = tuple[torch.dtype, Sequence[int], Sequence[int]]

class Source(enum.Enum):
    TENSOR = 0
    STATE = 1
    NUMBER = 2
    FITTED_NUMBER = 3
    SEED = 4
    OFFSET = 5

class Program:
    def run(self, tensors: Sequence[torch.Tensor], /) -> list[torch.Tensor]: ...

class Comm:
    rank: int
    size: int

def start(runtime: int, translator: ModuleType, /) -> None: ...
def claim(name: str, /) -> None: ...
def compile(
    name: str,
    device: int,
    graph: int,
    sources: Sequence[tuple[Source, int, torch.dtype]],
    outputs: Sequence[_Layout],
    resized: Mapping[int, _Layout],
    random_blocks: int,
    /,
) -> Program: ...
def current_device() -> int: ...
def device_names() -> list[str]: ...
def describe_device(index: int, property: str, /) -> str: ...
def let_autograd_finish() -> None: ...
def is_open(index: int, /) -> bool: ...
def default_generator(index: int, /) -> torch.Generator: ...
def seed_default_generators(seed: int, /) -> None: ...
def join_job(timeout: float | None, /) -> Comm: ...
def join_ranks(
    parent: Comm, ranks: Sequence[int], device: int | None, timeout: float | None, /
) -> Comm: ...
def submit(
    comm: Comm,
    device: int,
    collective: tuple[int, int, int, int, int, torch.Tensor | None, torch.Tensor | None],
    /,
) -> None: ...

"""Single operators, beside OpenBLAS, through NumPy, and PyTorch."""

import functools
import timeit

import numpy as np
import threadpoolctl
import torch
from onnx_sessions import require_agreement
from paired import repeated

import tenon
from model_list.comparison import relative_error
from peers.machine import Work, probe, threads
from peers.parts import choose
from peers.race import race

ADDS = 20_000


def matmul(rows: int, depth: int, columns: int, *, is_constant: bool) -> None:
    random = np.random.default_rng(0)
    a = random.standard_normal([rows, depth], np.float32)
    b = random.standard_normal([depth, columns], np.float32)
    c = np.empty([rows, columns], np.float32)
    graph = tenon.Graph()
    left = graph.input("a", a.shape)
    right = graph.constant(b) if is_constant else graph.input("b", b.shape)
    graph.output("c", tenon.ops.matmul(left, right))
    inputs = [tenon.tensor(array, device="cpu") for array in ([a] if is_constant else [a, b])]
    ours = functools.partial(graph.compile("cpu"), *inputs)

    what = f"matmul {rows}x{depth}x{columns}, {'constant' if is_constant else 'variable'} B"
    require_agreement(what, relative_error(ours()[0].numpy(), a @ b))
    tensors = [torch.from_numpy(array) for array in (a, b, c)]
    peers = {
        "OpenBLAS": [repeated(lambda: np.matmul(a, b, out=c))],
        "PyTorch": [repeated(lambda: torch.matmul(*tensors[:2], out=tensors[2]))],
    }
    work = Work(flops=2 * rows * depth * columns)
    race(what, repeated(ours), peers, work, share_target=0.9)


def matmuls() -> None:
    for is_constant in (True, False):
        matmul(1024, 1024, 1024, is_constant=is_constant)
        matmul(128, 768, 3072, is_constant=is_constant)


def small_add() -> None:
    names = {"a": torch.ones(16), "b": torch.ones(16)}
    peers = {
        "PyTorch from Python": [lambda: timeit.timeit("a + b", number=ADDS, globals=names) / ADDS]
    }
    ours = functools.partial(probe, "add_seconds", 10 * ADDS)
    race("add of 16 elements, from C through completion", ours, peers, target=10)


def measure(chosen: str = "") -> None:
    libraries = [entry["internal_api"] for entry in threadpoolctl.threadpool_info()]
    if "openblas" not in libraries:
        raise SystemExit(f"NumPy is not built on OpenBLAS here, but on one of {libraries}")
    torch.set_num_threads(threads())
    with threadpoolctl.threadpool_limits(threads()):
        for part in choose(chosen, {"matmul": matmuls, "add": small_add}).values():
            part()

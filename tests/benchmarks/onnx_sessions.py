"""The benchmarks of ONNX sessions on `cpu`, beside ONNX Runtime with as many threads.

usage: onnx_sessions.py NAME... [--trial]

With --trial it runs at tiny sizes, to show that it works. Those figures mean nothing.
"""

import argparse
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx_graphs
import paired
from paired import interleave, milliseconds, ratio, repeated, seconds_of

import tenon
from model_list.cache import onnx_file
from model_list.catalogue import MODELS
from model_list.comparison import TOLERANCE, largest_error, reference_session, relative_error, run
from model_list.inputs import Feeds

NO_FUSION = "composites,epilogues,fuse"  # as `tenon run --no-fuse`
# Recursion over 100,000 nodes would overflow this, even at 16 bytes a call.
SMALL_STACK_BYTES = 1 << 20
# Ten times the nodes fall out of the caches, which alone can cost this much for each node.
NEARLY_LINEAR = 2


@dataclass(frozen=True)
class Scale:
    model_size: str
    rows: int
    nodes: int  # of the smaller graphs; the larger have ten times as many
    rounds: int
    long_rounds: int  # for work that takes seconds


REAL = Scale("full", rows=2048, nodes=10_000, rounds=21, long_rounds=7)
TRIAL = Scale("reduced", rows=8, nodes=30, rounds=2, long_rounds=2)


def threads() -> int:
    return tenon.device("cpu").query("threads")


def require_agreement(what: str, error: float) -> None:
    if not error <= TOLERANCE:
        raise SystemExit(f"{what}: the outputs differ by {error:.1e}, so no time would count")


def fused_unfused_and_peer(what: str, model: Path | bytes, feeds: Feeds, rounds: int) -> np.ndarray:
    fused = tenon.InferenceSession(model, "cpu")
    unfused = tenon.InferenceSession(model, "cpu", skip_passes=NO_FUSION)
    peer = reference_session(model, threads())
    expected = run(peer, feeds)
    for session in (fused, unfused):
        require_agreement(what, largest_error(run(session, feeds), expected))
    runs = [functools.partial(session.run, None, feeds) for session in (fused, unfused, peer)]
    return interleave(rounds, *map(repeated, runs))


def fusion(scale: Scale) -> None:
    shape = (scale.rows, 1024)
    what = f"layer norm, GELU and residual on {shape[0]}x{shape[1]}"
    feeds = {"x": np.random.default_rng(0).standard_normal(shape, np.float32)}
    model = onnx_graphs.norm_gelu_residual(*shape)
    fused, unfused, peer = fused_unfused_and_peer(what, model, feeds, 2 * scale.rounds - 1)
    print(f"{what}: {milliseconds(fused)}")
    print(f"  unfused {milliseconds(unfused)}, speed-up {ratio(unfused / fused, least=3)}")
    print(f"  ONNX Runtime {milliseconds(peer)}, speed-up {ratio(peer / fused, least=1)}")


def models(scale: Scale) -> None:
    gains, leads = [], []
    for name, model in MODELS.items():
        inputs = model.form(scale.model_size).inputs
        path = onnx_file(name, scale.model_size)
        fused, unfused, peer = fused_unfused_and_peer(name, path, inputs.feeds(), scale.rounds)
        gains.append(unfused / fused)
        leads.append(peer / fused)
        print(
            f"{f'{model.title}, {inputs}:':<46} {milliseconds(fused):>9}; "
            f"unfused {milliseconds(unfused):>9}, speed-up {ratio(gains[-1])}; "
            f"ONNX Runtime {milliseconds(peer):>9}, speed-up {ratio(leads[-1])}"
        )
    print(f"geometric mean of the speed-ups over unfused: {ratio(np.array(gains), least=1.15)}")
    print(f"geometric mean of the speed-ups over ONNX Runtime: {ratio(np.array(leads))}")


def first_result(create: Callable[[], Any], feeds: Feeds) -> tuple[Any, Any]:
    """A session may put off compiling until it sees its inputs, so the first run is included."""
    session = create()
    return session, run(session, feeds)


def loading(scale: Scale) -> None:
    path = onnx_file("bert", scale.model_size)
    feeds = MODELS["bert"].form(scale.model_size).inputs.feeds()
    create_peer = functools.partial(reference_session, path, threads())
    ours = functools.partial(first_result, lambda: tenon.InferenceSession(path, "cpu"), feeds)
    theirs = functools.partial(first_result, create_peer, feeds)
    require_agreement("bert", largest_error(ours()[1], theirs()[1]))

    sides = [functools.partial(seconds_of, work) for work in (ours, theirs, create_peer)]
    first, peer_first, peer_created = interleave(scale.long_rounds, *sides)
    print(f"BERT-base, from its file to its first result: {milliseconds(first)}")
    speed_up = ratio(peer_first / first, least=1)
    print(f"  ONNX Runtime, the same: {milliseconds(peer_first)}, speed-up {speed_up}")
    speed_up = ratio(peer_created / first)
    print(
        f"  ONNX Runtime, before its first run: {milliseconds(peer_created)}, speed-up {speed_up}"
    )


def compilation(name: str, nodes: int) -> paired.Round:
    x = np.random.default_rng(0).uniform(-0.9, 0.9, [4, 8]).astype(np.float32)
    model, expected = onnx_graphs.LARGE_GRAPHS[name](nodes, x)

    def load_and_run() -> object:
        session = tenon.InferenceSession(model, "cpu")
        [actual] = session.run(None, {"x": x})
        require_agreement(f"{name} of {nodes} nodes", relative_error(actual, expected))
        return session

    return functools.partial(seconds_of, load_and_run)


def large_graphs(scale: Scale) -> None:
    threading.stack_size(SMALL_STACK_BYTES)
    for name in onnx_graphs.LARGE_GRAPHS:
        sides = [compilation(name, nodes) for nodes in (scale.nodes, 10 * scale.nodes)]
        with ThreadPoolExecutor(1) as small_stack:
            small, large = small_stack.submit(interleave, scale.long_rounds, *sides).result()
        print(
            f"{name}, to its first result: {scale.nodes:,} nodes {milliseconds(small)}, "
            f"{10 * scale.nodes:,} nodes {milliseconds(large)}; "
            f"growth of the time for a node {ratio(large / small / 10, most=NEARLY_LINEAR)}"
        )


BENCHMARKS = {"fusion": fusion, "models": models, "loading": loading, "large graphs": large_graphs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--trial", action="store_true")
    arguments = parser.parse_args()
    if arguments.trial:
        paired.PAUSE_SECONDS = paired.ROUND_SECONDS = 0
    print(f"{threads()} threads; medians, with 95% intervals")
    for chosen in arguments.names:
        BENCHMARKS[chosen](TRIAL if arguments.trial else REAL)

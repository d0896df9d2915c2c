"""Run as a fresh process: does some work with one runtime, and prints its peak resident bytes.

What the interpreter and the imports took is left out, since a binding's size is not the runtime's.

usage: peak_memory.py tenon|peer THREADS MODEL.onnx FEEDS.npz
       peak_memory.py tenon|peer THREADS MODEL WEIGHTS TOKENS
"""

import importlib
import sys
from pathlib import Path

import numpy as np

DECODED_TOKENS = 8


def resident_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text().split()
    return 1024 * int(status[status.index(f"{field}:") + 1])


def run_onnx(runtime: str, threads: int, path: str, feeds: str) -> None:
    if runtime == "tenon":
        import tenon

        session = tenon.InferenceSession(path, tenon.Device("cpu", threads=threads))
    else:
        from model_list.comparison import reference_session

        session = reference_session(Path(path), threads)
    inputs = dict(np.load(feeds))
    for _ in range(2):
        session.run(None, inputs)


def generate(runtime: str, threads: int, path: str, weights: str, tokens: str) -> None:
    capacity = int(tokens) + DECODED_TOKENS
    if runtime == "tenon":
        import tenon

        device = tenon.Device("cpu", threads=threads)
        model = tenon.LanguageModel(path, device, weights, cache="f16", capacity=capacity)
    else:
        from peers.llama_cpp_peer import LlamaCpp

        model = LlamaCpp(Path(path), threads, capacity, flash_attention=True)
    model.feed(list(range(int(tokens))))
    for token in range(DECODED_TOKENS):
        model.feed([token])


if __name__ == "__main__":
    runtime, threads, *arguments = sys.argv[1:]
    is_onnx = len(arguments) == 2
    peer = "model_list.comparison" if is_onnx else "peers.llama_cpp_peer"
    importlib.import_module("tenon" if runtime == "tenon" else peer)
    before = resident_bytes("VmRSS")
    (run_onnx if is_onnx else generate)(runtime, int(threads), *arguments)
    print(resident_bytes("VmHWM") - before)

"""usage: python -m peers NAME [PART]

PART chooses among a benchmark's lines, by a piece of their titles or by formats of weights.
"""

import importlib
import inspect
import sys

# Each imports only its own peers.
BENCHMARKS = {
    "onnx": ("onnx_models", "measure"),
    "llama": ("language_models", "speed"),
    "perplexity": ("language_models", "perplexity"),
    "operators": ("operators", "measure"),
    "memory": ("resources", "memory"),
    "growth": ("resources", "growth"),
    "crowding": ("resources", "crowding"),
    "training": ("training", "measure"),
    "paddle": ("paddle_training", "measure"),
    "chart": ("chart", "draw"),
}

if len(sys.argv) not in (2, 3) or sys.argv[1] not in BENCHMARKS:
    sys.exit(f"{__doc__}\nThe names are {', '.join(BENCHMARKS)}.")
module, function = BENCHMARKS[sys.argv[1]]
benchmark = getattr(importlib.import_module(f"peers.{module}"), function)
if sys.argv[2:] and not inspect.signature(benchmark).parameters:
    sys.exit(f"{sys.argv[1]} has no parts")
benchmark(*sys.argv[2:])

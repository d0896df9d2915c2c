"""ONNX models, beside ONNX Runtime at full optimisation and OpenVINO in f32."""

import functools
import itertools
import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnxruntime
from onnx_sessions import require_agreement
from paired import Round, repeated

import tenon
from model_list.cache import onnx_file
from model_list.catalogue import MODELS
from model_list.comparison import largest_error, reference_session, run
from model_list.inputs import Feeds
from peers.machine import Work, threads
from peers.parts import choose
from peers.race import race

Infer = Callable[[Feeds], Sequence[np.ndarray]]

# More than a runtime keeps plans for, so that every step meets a new length, as in real use.
DECODING_STEPS = 64


@dataclass(frozen=True)
class Case:
    title: str
    model: str
    sizes: dict[str, int]
    target: float

    @property
    def path(self) -> Path:
        return onnx_file(self.model, "full")

    @property
    def decodes(self) -> bool:
        return self.sizes.get("length") == 1

    def feeds(self) -> Feeds:
        inputs = MODELS[self.model].form("full").inputs
        if not self.decodes:
            return replace(inputs, **self.sizes).feeds()
        # The model's own keys and values, since random ones make it magnify rounding.
        prompt = replace(inputs, length=self.sizes["past"]).feeds()
        _, *cache = reference_session(self.path, threads()).run(None, prompt)
        return inputs.feeds_for(prompt["input_ids"][:, :1], cache)

    def round(self, infer: Infer, feeds: Feeds) -> Round:
        """A decoder is given its own last keys and values, so its past grows."""
        if not self.decodes:
            return repeated(functools.partial(infer, feeds))
        inputs = MODELS[self.model].form("full").inputs

        def steps() -> Iterator[None]:
            for current in itertools.repeat(feeds):
                for _ in range(DECODING_STEPS):
                    _, *cache = infer(current)
                    current = inputs.feeds_for(feeds["input_ids"], cache)
                    yield

        return repeated(functools.partial(next, steps()))


CASES = [
    Case("ResNet-50, batch 1", "resnet50", {}, 1.2),
    Case("ResNet-50, batch 8", "resnet50", {"batch": 8}, 1.2),
    Case("BERT-base, 128 tokens", "bert", {"length": 128}, 1.15),
    Case("GPT-2, prompt of 128", "gpt2", {"length": 128}, 1.15),
    Case("GPT-2, decoding", "gpt2", {"length": 1, "past": 128}, 1.15),
    Case("Transformer, 32 tokens to 24", "transformer", {}, 1.0),
    Case("UNet, 128x128", "unet", {"height": 128, "width": 128}, 1.0),
    Case("ERNIE, 128 tokens", "ernie", {"length": 128}, 1.0),
    Case("Llama, prompt of 128", "llama", {"length": 128}, 1.0),
    Case("Llama, decoding", "llama", {"length": 1, "past": 128}, 1.0),
]


def count_work(case: Case, feeds: Feeds) -> Work:
    """From the shapes that ONNX Runtime records while it runs the model as it is written."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        # A weight that has been packed would be left out of the record.
        options.add_session_config_entry("session.disable_prepacking", "1")
        session = onnxruntime.InferenceSession(case.path, options)
        session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text())
    flops = read = 0
    for event in events:
        name = event.get("args", {}).get("op_name")
        if name not in ("Conv", "ConvTranspose", "Gemm", "MatMul"):
            continue
        x, weight, *_ = (next(iter(t.values())) for t in event["args"]["input_type_shape"])
        [result] = (next(iter(t.values())) for t in event["args"]["output_type_shape"])
        depth = math.prod(weight[1:]) if name.startswith("Conv") else x[-1]
        flops += 2 * depth * math.prod(x if name == "ConvTranspose" else result)
        read += 4 * math.prod(weight)
    return Work(bytes=read) if case.decodes else Work(flops=flops)


def openvino_session(case: Case) -> Infer | None:
    # Without this module, importing OpenVINO sends no usage report.
    sys.modules["openvino_telemetry"] = None
    try:
        import openvino
    except ImportError:
        return None
    settings = {"INFERENCE_NUM_THREADS": threads(), "INFERENCE_PRECISION_HINT": "f32"}
    # Binding its threads would also bind this one, which every other side runs on.
    settings["ENABLE_CPU_PINNING"] = False
    request = openvino.Core().compile_model(case.path, "CPU", settings).create_infer_request()
    # Its next run would overwrite a shared output while reading it as the past.
    sharing = {"share_inputs": True, "share_outputs": not case.decodes}
    return lambda feeds: request.infer(feeds, **sharing).to_tuple()


def measure(chosen: str = "") -> None:
    for case in choose(chosen, {case.title: case for case in CASES}).values():
        feeds = case.feeds()
        work = count_work(case, feeds)
        session = tenon.InferenceSession(case.path, "cpu")
        peer = reference_session(case.path, threads())
        expected = run(peer, feeds)
        require_agreement(case.title, largest_error(run(session, feeds), expected))
        peers = {"ONNX Runtime": [case.round(functools.partial(peer.run, None), feeds)]}
        if infer := openvino_session(case):
            error = largest_error(dict(zip(expected, infer(feeds), strict=True)), expected)
            require_agreement(f"{case.title} in OpenVINO", error)
            peers["OpenVINO"] = [case.round(infer, feeds)]
        ours = case.round(functools.partial(session.run, None), feeds)
        race(case.title, ours, peers, work, target=case.target)

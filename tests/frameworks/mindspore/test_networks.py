"""Whole networks: their gradients, the trace of a step, and MindSpore's ways to train."""

import json
from collections import Counter
from pathlib import Path

import mindspore as ms
import networks
import numpy as np
import pytest
import seeded
import stock_networks
from mindspore import nn
from stock_networks import Layers, MintLayers

SMALL = "small ResNeXt"


def errors(tensors, exact):
    """Relative, for the result, the gradients and the running statistics."""
    assert tensors.keys() == exact.keys()
    found = {}
    for part in ("result", "gradient of 0", "gradient", "running"):
        names = [name for name in exact if part in name]
        distance = sum(np.sum((tensors[name] - exact[name]) ** 2) for name in names)
        found[part] = np.sqrt(distance / sum(np.sum(exact[name] ** 2) for name in names))
    return found


@pytest.mark.parametrize(
    ("name", "device", "layers", "compiled"),
    [
        ("narrow ResNet-50", "cpu", Layers, False),
        pytest.param("ResNet-50", "cpu", Layers, False, marks=pytest.mark.full),
        (SMALL, "cpu", Layers, True),
        (SMALL, "cpu", MintLayers, False),
        (SMALL, "cpu", MintLayers, True),
        (SMALL, "sim", Layers, True),
        (SMALL, "opencl", Layers, False),
    ],
    indirect=["device"],
)
def test_a_resnet_is_as_near_to_f64_as_the_cpu_is(name, layers, compiled, without_tenon):
    size = ("full",) if name in networks.FULL else ()
    exact = without_tenon("pytorch_peer", "run_all", *size)[name]
    theirs = errors(without_tenon("stock_cases", "run_all", *size)[name], exact)
    ours = errors(stock_networks.run(name, layers, compiled=compiled), exact)
    print("errors on Tenon", ours, "and on MindSpore's CPU", theirs)
    for part, error in ours.items():
        assert theirs[part] < 0.1, "the two frameworks must have the same network"
        assert error <= max(3 * theirs[part], 1e-5), part


def test_the_trace_has_every_convolution_and_matmul(python, tmp_path):
    script = f"""
        import sys
        import tenon.mindspore
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import stock_networks
        stock_networks.run({SMALL!r})
        stock_networks.run({SMALL!r}, compiled=True)
    """
    python(script, TENON_TRACE=str(tmp_path / "trace.json"), TENON_DEVICE="cpu")
    spans = Counter(
        (span["args"]["label"], span["name"])
        for span in json.loads((tmp_path / "trace.json").read_text())
        if span.get("cat") == "node" and span["args"]["device"] == "cpu"
    )
    cells = stock_networks.make(SMALL).cells_and_names()
    layers = sum(isinstance(cell, nn.Conv2d) for _, cell in cells)
    # Each of the two runs goes forward twice, and backward once.
    assert spans["Conv2D", "convolution"] == 4 * layers, spans
    assert spans["Conv2DBackpropInput", "convolution_transposed"] == 2 * layers
    assert spans["Conv2DBackpropFilter", "convolution_backward_weight"] == 2 * layers
    assert spans["MatMul", "matmul"] >= 2 * 3  # a graph drops the product that nothing reads


def training_set():
    labels = np.arange(32, dtype=np.int32) % 2
    images = seeded.normal(32, 3, 16, 16) + labels[:, None, None, None].astype(np.float32)
    batches = list(zip(np.split(images, 2), np.split(labels, 2), strict=True))
    return ms.dataset.GeneratorDataset(batches, ["images", "labels"], shuffle=False)


@pytest.fixture
def graph_mode():
    ms.set_context(mode=ms.GRAPH_MODE)
    yield
    ms.set_context(mode=ms.PYNATIVE_MODE)


@pytest.mark.usefixtures("graph_mode")
@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_model_trains_in_graph_mode(level, launched):
    ms.set_seed(0)
    network = stock_networks.make(SMALL)
    model = ms.Model(
        network,
        nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean"),
        nn.Momentum(network.trainable_params(), 0.02, 0.9),
        {"accuracy"},
        amp_level=level,
        loss_scale_manager=ms.amp.FixedLossScaleManager(1, drop_overflow_update=False),
    )
    model.train(25, training_set())
    assert model.eval(training_set())["accuracy"] == 1
    assert {"Conv2DBackpropFilter", "MatMul", "ApplyMomentum"} <= launched()[0]

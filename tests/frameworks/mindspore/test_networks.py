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

import training_checks

SMALL = "small ResNeXt"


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
def test_a_resnet_is_as_near_to_f64_as_the_cpu_is(name, layers, compiled, peers):
    exact, theirs, branches = peers() if name in networks.QUICK else peers((name,))
    ours = stock_networks.run(name, branches[name], layers, compiled=compiled)
    np.testing.assert_allclose(theirs[name]["result"], exact[name]["result"], atol=1e-3)
    training_checks.assert_match(ours, theirs[name], exact[name])


def test_the_trace_has_every_convolution_and_matmul_and_no_copy(python, tmp_path):
    script = f"""
        import sys
        import tenon.mindspore
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import stock_networks
        stock_networks.run({SMALL!r})
        stock_networks.run({SMALL!r}, compiled=True)
    """
    python(script, TENON_TRACE=str(tmp_path / "trace.json"), TENON_DEVICE="cpu")
    trace = json.loads((tmp_path / "trace.json").read_text())
    assert [span for span in trace if span.get("cat") in ("transfer", "fallback")] == []
    spans = Counter(
        (span["args"]["label"], span["name"])
        for span in trace
        if span.get("cat") == "kernel" and span["args"]["device"] == "cpu"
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

"""The model list against ONNX Runtime. The cases marked `full` are `./dev test full models`."""

import functools
import importlib.metadata
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import huggingface_hub
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tokenizers

import tenon
from model_list import page
from model_list.cache import onnx_file
from model_list.catalogue import MODELS
from model_list.comparison import TOLERANCE, largest_error, reference_session, relative_error, run

# Twenty roundings of each format, which have 11 and 8 significant bits.
NARROW_TOLERANCES = {"f16": 20 * 2**-11, "bf16": 20 * 2**-8}
GREEDY_TOKENS = 32
PROMPT = "A mortise and tenon joint connects two pieces of wood. Woodworkers around the world have"
# One for the prompt with no past, one for single tokens, and one for a bound that is outgrown.
MOST_COMPILATIONS = 3
PHOTOGRAPH = "matplotlib/mpl-data/sample_data/grace_hopper.jpg"

sizes = pytest.mark.parametrize("size", ["reduced", pytest.param("full", marks=pytest.mark.full)])
devices = pytest.mark.parametrize("device", ["cpu", "opencl"])
narrow_dtypes = pytest.mark.parametrize("dtype", NARROW_TOLERANCES)


def load(name, size, device="cpu", **options):
    return tenon.InferenceSession(onnx_file(name, size), device, fallback=False, **options)


@functools.cache
def reference(name, size, inputs):
    return run(reference_session(onnx_file(name, size)), inputs.feeds())


def error_of(session, name, size, inputs=None, **options):
    inputs = inputs or MODELS[name].form(size).inputs
    return largest_error(run(session, inputs.feeds()), reference(name, size, inputs), **options)


@sizes
@devices
@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches_in_f32(name, device, size):
    session = load(name, size, device)
    assert error_of(session, name, size) <= TOLERANCE
    assert "host" not in {step.placement for part in session.parts for step in part.steps}


@pytest.mark.parametrize("target", ["portable", "sim"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches_without_tuned_kernels(name, target):
    device, options = page.TARGETS[target]
    session = load(name, "reduced", tenon.Device(device, **options))
    assert error_of(session, name, "reduced") <= TOLERANCE


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("transformer", "ssd")])
def test_a_session_follows_its_inputs_sizes(name):
    session = load(name, "reduced")
    small = MODELS[name].reduced.inputs
    for inputs in (small, small.resized(), small):
        assert error_of(session, name, "reduced", inputs) <= TOLERANCE


@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches_with_no_passes(name):
    assert error_of(load(name, "reduced", skip_passes="all"), name, "reduced") <= TOLERANCE


@sizes
@narrow_dtypes
@pytest.mark.parametrize("name", MODELS)
def test_a_model_stays_close_at_o2(name, dtype, size):
    session = load(name, size, precision="O2", precision_dtype=dtype)
    error = error_of(session, name, size, detections=False)
    # An error as small as f32's would mean that nothing was narrowed.
    assert TOLERANCE / 10 < error <= NARROW_TOLERANCES[dtype]


def composites(name, layers):
    return {
        "bert": {"layer_norm": 2 * layers + 2, "gelu": layers + 1, "attention": layers},
        "ernie": {"layer_norm": 2 * layers + 1, "gelu": layers, "attention": layers},
        "gpt2": {"layer_norm": 2 * layers + 1, "gelu": layers, "attention": layers},
        "llama": {"rms_norm": 2 * layers + 1, "rotary": 2 * layers, "attention": layers},
        "transformer": {"layer_norm": 5 * layers, "attention": 3 * layers},
    }[name]


FULL_LAYERS = {"bert": 12, "ernie": 12, "gpt2": 12, "llama": 30, "transformer": 6}


@sizes
@pytest.mark.parametrize("name", FULL_LAYERS)
def test_every_composite_is_recognised(name, size):
    # The later passes would hide a composite inside a larger node.
    session = load(name, size, skip_passes="epilogues,fuse")
    run(session, MODELS[name].form(size).inputs.feeds())
    [part] = session.parts
    found = Counter(node.operator for node in part.placements)
    expected = composites(name, FULL_LAYERS[name] if size == "full" else 2)
    assert {operator: found[operator] for operator in expected} == expected


def decode(session, inputs, prompt, tokens=None):
    """The last logits of each step. It feeds `tokens`, or else its own greedy choices."""
    cache = [np.zeros([1, inputs.key_heads, 0, inputs.head_size], np.float32)] * 2 * inputs.layers
    fed, rows = prompt, []
    for step in range(GREEDY_TOKENS):
        logits, *cache = session.run(None, inputs.feeds_for(np.array([fed]), cache))
        rows.append(logits[0, -1])
        fed = [rows[-1].argmax() if tokens is None else tokens[step]]
    return np.stack(rows)


def published_tokenizer(name):
    path = huggingface_hub.hf_hub_download(MODELS[name].full.published, "tokenizer.json")
    return tokenizers.Tokenizer.from_file(path)


@sizes
@devices
@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_a_decoder_gives_the_same_greedy_tokens(name, device, size):
    inputs = MODELS[name].form(size).inputs
    if size == "full":
        prompt = published_tokenizer(name).encode(PROMPT).ids
    else:
        prompt = inputs.feeds()["input_ids"][0].tolist()
    expected = decode(reference_session(onnx_file(name, size)), inputs, prompt)
    tokens = expected.argmax(-1)
    assert len(set(tokens)) > 5, "a loop of a few tokens would prove little"

    session = load(name, size, device)
    actual = decode(session, inputs, prompt, tokens)
    assert relative_error(actual, expected) <= TOLERANCE
    # Another token is right only where the reference itself all but ties.
    gaps = expected.max(-1) - expected[np.arange(GREEDY_TOKENS), actual.argmax(-1)]
    assert (gaps <= TOLERANCE * np.abs(expected).max(-1)).all()
    assert session.compilations <= MOST_COMPILATIONS


def answers_at_o0_and_o2(name, device, dtype, feeds):
    """Also checks that the weights take half the memory, but for the norms and biases."""
    logits, weights = [], []
    for options in ({}, {"precision": "O2", "precision_dtype": dtype}):
        session = load(name, "full", device, **options)
        logits.append(run(session, feeds)["logits"][0].argmax(-1))
        weights.append(session.constant_bytes)
    assert weights[1] / weights[0] == pytest.approx(0.5, abs=0.01)
    return logits


@pytest.mark.full
@devices
@narrow_dtypes
def test_published_resnet_keeps_its_answer_at_o2(dtype, device):
    package = importlib.metadata.distribution("matplotlib")
    photograph = PIL.Image.open(package.locate_file(PHOTOGRAPH))
    pixels = np.asarray(PIL.ImageOps.fit(photograph, (224, 224))) / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]  # ImageNet's statistics
    feeds = {"pixel_values": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)}

    config = huggingface_hub.hf_hub_download(MODELS["resnet50"].full.published, "config.json")
    labels = json.loads(Path(config).read_text())["id2label"]
    answers = answers_at_o0_and_o2("resnet50", device, dtype, feeds)
    assert [labels[str(answer)] for answer in answers] == ["military uniform"] * 2


@pytest.mark.full
@devices
@narrow_dtypes
def test_published_bert_keeps_its_answer_at_o2(dtype, device):
    tokenizer = published_tokenizer("bert")
    sentence = tokenizer.encode("The capital of France is [MASK].")
    feeds = {
        "input_ids": np.array([sentence.ids]),
        "attention_mask": np.array([sentence.attention_mask]),
        "token_type_ids": np.array([sentence.type_ids]),
    }
    answers = answers_at_o0_and_o2("bert", device, dtype, feeds)
    masked = sentence.tokens.index("[MASK]")
    assert [tokenizer.id_to_token(answer[masked]) for answer in answers] == ["paris"] * 2


def test_the_comparison_notices_what_differs():
    expected = reference("ssd", "reduced", MODELS["ssd"].reduced.inputs)
    detections = {name: array for name, array in expected.items() if name.startswith("detected")}
    assert len(set(detections["detected_labels"])) > 1
    reordered = {name: array[::-1] for name, array in detections.items()}
    assert largest_error(expected | reordered, expected) == 0
    fewer = {name: array[1:] for name, array in detections.items()}
    assert largest_error(expected | fewer, expected) > TOLERANCE
    for name, array in expected.items():
        changed = array.copy()
        changed.flat[0] = array.flat[0] + 1 if array.dtype == np.int64 else np.nan
        assert largest_error(expected | {name: changed}, expected) > TOLERANCE, name
    scaled = {"scores": expected["scores"] * np.float32(1 + 2 * TOLERANCE)}
    assert largest_error(expected | scaled, expected) > TOLERANCE


@pytest.mark.parametrize("special", [np.nan, np.inf, 0])
def test_no_output_of_the_reference_hides_a_difference(special):
    expected = {"first": np.ones(2), "second": np.full(2, float(special))}
    assert largest_error(expected | {"second": np.ones(2)}, expected) > TOLERANCE


def test_the_command_measures_resumes_and_exports(tmp_path):
    path = onnx_file("deepfm", "reduced")
    search_path = os.pathsep.join(sys.path)
    environment = os.environ | {"PYTHONPATH": search_path, "TENON_BUILD_DIR": str(tmp_path)}

    def models(*arguments):
        command = [sys.executable, "-m", "model_list", *arguments, "--size=reduced"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    subset = ["measure", "--models=deepfm", "--precisions=O0", "--targets", "cpu"]
    assert "deepfm, cpu O0" in models(*subset).stderr
    resumed = models(*subset, "sim", "--resume")
    assert [line.split(":")[0] for line in resumed.stderr.splitlines()] == ["deepfm, sim O0"]
    title, *errors = resumed.stdout.splitlines()[-1].strip("| ").split(" | ")
    assert title == "DeepFM"
    assert [float(error) <= TOLERANCE for error in errors] == [True, True]

    models("export", "deepfm", tmp_path / "deepfm.onnx")
    assert (tmp_path / "deepfm.onnx").read_bytes() == path.read_bytes()


def test_the_benchmarks_run_and_their_outputs_agree(root):
    for name in MODELS:
        onnx_file(name, "reduced")  # here, where PyTorch may be imported already
    script = root / "tests/benchmarks/onnx_sessions.py"
    command = [sys.executable, script, "--trial", "fusion", "models", "loading", "large graphs"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.count("; target") == 8

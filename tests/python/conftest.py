import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import tokenizers
from safetensors.numpy import save_file

import tenon

END_TOKEN = "<|end|>"


@pytest.fixture(params=["cpu", "sim"])
def device(request):
    """One device whose memory the host can reach, and one that is separate and asynchronous."""
    return tenon.Device(request.param, fallback=request.param == "sim")


@pytest.fixture(scope="module")
def builds():
    """Each instruction set, on one thread and on three."""
    isas = tenon.Device("cpu").query("isas").split()
    return [[tenon.Device("cpu", isa=isa, threads=count) for count in (1, 3)] for isa in isas]


@pytest.fixture
def slow_device():
    """Each piece of its work starts late, so that a missing wait shows."""
    return tenon.Device("sim", delay_us=20_000)


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, which must exit cleanly and quietly."""

    def run(script):
        command = [sys.executable, "-X", "dev", "-c", textwrap.dedent(script)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run


@pytest.fixture(scope="session")
def byte_tokenizer():
    """A token for each byte, so that any character past ASCII spans several."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {letter: index for index, letter in enumerate(alphabet)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens([END_TOKEN])
    return tokenizer


@pytest.fixture(scope="session")
def write_model(byte_tokenizer):
    """Writes a tiny seeded GPT-2 with its tokenizer.

    With a `script`, the model ignores what it is fed: after position i it gives the script's
    token i, and past the script the end token.
    """

    def write(folder, script=None, context=64):
        vocabulary, width = byte_tokenizer.get_vocab_size(), 64
        end_token = byte_tokenizer.token_to_id(END_TOKEN)
        generator = np.random.default_rng(1)
        scale = 0.2 if script is None else 0.0
        matrices = {
            "wte": (vocabulary, width),
            "wpe": (context, width),
            "lm_head": (vocabulary, width),
            "h.0.attn.c_attn": (width, 3 * width),
            "h.0.attn.c_proj": (width, width),
            "h.0.mlp.c_fc": (width, 4 * width),
            "h.0.mlp.c_proj": (4 * width, width),
        }
        weights = {}
        for name, shape in matrices.items():
            weights[f"{name}.weight"] = generator.normal(0, scale, shape)
            if name.startswith("h."):
                weights[f"{name}.bias"] = generator.normal(0, scale, shape[1])
        for name in ("h.0.ln_1", "h.0.ln_2", "ln_f"):
            weights |= {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}
        if script is not None:
            weights["wpe.weight"] = np.eye(context, width)
            ids = byte_tokenizer.encode(script).ids
            for position, token in enumerate(ids + [end_token] * (width - len(ids))):
                weights["lm_head.weight"][token, position] = 1

        config = {
            "model_type": "gpt2",
            "vocab_size": vocabulary,
            "n_positions": context,
            "n_embd": width,
            "n_layer": 1,
            "n_head": 4,
            "tie_word_embeddings": False,
            "eos_token_id": None if script is None else end_token,
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(config))
        tensors = {name: array.astype(np.float32) for name, array in weights.items()}
        save_file(tensors, folder / "model.safetensors")
        byte_tokenizer.save(str(folder / "tokenizer.json"))
        return folder

    return write


@pytest.fixture(scope="session")
def model_folder(write_model, tmp_path_factory):
    """Shared, so no test may change it."""
    return write_model(tmp_path_factory.mktemp("model"))

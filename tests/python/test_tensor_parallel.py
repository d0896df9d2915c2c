"""A Llama divided among ranks, against the same model in one process."""

import json
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file


@pytest.fixture(scope="module")
def llama(byte_tokenizer, tmp_path_factory):
    """Nothing in it divides evenly: 9 heads on 3 key heads, 170 columns and 257 tokens."""
    folder = tmp_path_factory.mktemp("llama")
    vocabulary, hidden, inner, head_size = byte_tokenizer.get_vocab_size(), 48, 170, 40
    projections = {
        "self_attn.q_proj": (9 * head_size, hidden),
        "self_attn.k_proj": (3 * head_size, hidden),
        "self_attn.v_proj": (3 * head_size, hidden),
        "self_attn.o_proj": (hidden, 9 * head_size),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    draw = np.random.default_rng(1).normal
    weights = {
        "model.embed_tokens.weight": draw(0, 1, (vocabulary, hidden)),
        "model.norm.weight": draw(1, 0.1, hidden),
        "lm_head.weight": draw(0, 0.3, (vocabulary, hidden)),
    }
    for layer in ("model.layers.0", "model.layers.1"):
        for name, shape in projections.items():
            weights[f"{layer}.{name}.weight"] = draw(0, shape[1] ** -0.5, shape)
            weights[f"{layer}.{name}.bias"] = draw(0, 0.1, shape[0])
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"{layer}.{name}.weight"] = draw(1, 0.1, hidden)
    config = {
        "model_type": "llama",
        "vocab_size": vocabulary,
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_hidden_layers": 2,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "head_dim": head_size,
        "max_position_embeddings": 512,
        "attention_bias": True,
        "mlp_bias": True,
        "tie_word_embeddings": False,
        "eos_token_id": None,
    }
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {name: array.astype(np.float32) for name, array in weights.items()}
    save_file(tensors, folder / "model.safetensors")
    byte_tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_logits_are_those_of_one_process_on_1_to_4_ranks(on_ranks, llama):
    """The prompt has a chunk without logits. With 4 ranks, two of them hold the same key head."""
    script = """
        world = tenon.Communicator()
        device = tenon.Device("cpu", threads=1)
        prompt = np.random.default_rng(2).integers(0, 257, 300)
        def logits_of(device, weights, communicator=None):
            model = tenon.LanguageModel(
                os.environ["MODEL"], device, weights, communicator=communicator
            )
            return np.vstack([model.feed(prompt), model.score([256, 0, 129]), model.feed([7])])

        for ranks, weights in [(1, "f32"), (2, "f32"), (3, "f32"), (4, "f32"), (4, "bf16")]:
            if RANK < ranks:
                found = logits_of(device, weights, world.subset(range(ranks)))
                say(float(np.abs(found - logits_of(device, weights)).max()))
        for weights in ("q8", "q4"):
            assert np.array_equal(logits_of(device, weights, world), logits_of(device, weights))
        # On reference, unlike cpu, quantised weights meet activations that are not rounded.
        prompt = prompt[:5]
        for own, weights in [("reference", "q4"), (["cpu", "sim"][RANK % 2], "f32")]:
            found = logits_of(own, weights, world)
            say(float(np.abs(found - logits_of("reference", weights)).max()))
        """
    errors = on_ranks(4, script, env={"MODEL": str(llama)})
    assert list(map(len, errors)) == [7, 6, 5, 4]
    # Only the order of some f32 sums differs, and the logits are of the order of 10.
    assert np.concatenate(errors).max() < 1e-4


@pytest.mark.parametrize("ranks", [2, 3])
def test_greedy_text_equals_that_of_one_process(cli, mpirun, program, llama, ranks):
    command = ["generate", "--model", llama, "--device", "cpu", "--max-tokens", "40", "-"]
    alone = cli(*command, input="Once upon")
    divided = mpirun(ranks, program, *command, "--tensor-parallel", input="Once upon")
    assert divided.returncode == 0, divided.stderr
    assert divided.stdout == alone.stdout
    assert len(set(alone.stdout)) > 10
    assert divided.stderr.count(f"on {ranks} ranks") == divided.stderr.count("decoding:") == 1


def test_a_model_that_cannot_be_divided_says_why(on_ranks, model_folder, tmp_path):
    few_heads = tmp_path / "few_heads"
    few_heads.mkdir()
    config = {"model_type": "llama", "hidden_size": 8, "num_attention_heads": 1}
    config |= {"vocab_size": 9, "intermediate_size": 8, "num_hidden_layers": 1}
    (few_heads / "config.json").write_text(json.dumps(config))
    script = f"""
        comm = tenon.Communicator()
        for folder in ({str(model_folder)!r}, {str(few_heads)!r}):
            say(failure_of(lambda: tenon.LanguageModel(folder, communicator=comm)))
        """
    for gpt2, too_many in on_ranks(2, script):
        assert "only the Llama family can be divided among ranks, and this is gpt2" in gpt2
        assert "2 ranks are too many for 1 heads" in too_many


@pytest.mark.full
def test_each_of_three_ranks_holds_at_most_two_fifths_of_smollm2(on_ranks, build_dir, tmp_path):
    """Measured three ways: as the model counts, on the device, and as the process grows."""
    folder = tmp_path / "smollm2"
    folder.mkdir()
    subprocess.run([build_dir / "tests/models/write_checkpoint", "smollm2", folder], check=True)
    script = f"""
        def resident():
            pages = int(pathlib.Path("/proc/self/statm").read_text().split()[1])
            return pages * os.sysconf("SC_PAGESIZE")

        comm = tenon.Communicator()
        device = tenon.Device("cpu", threads=1)
        before = resident()
        divided = comm if comm.size > 1 else None
        model = tenon.LanguageModel({str(folder)!r}, device, capacity=16, communicator=divided)
        tokens = [1, 30000, 49151]
        for _ in range(8):
            tokens.append(int(model.feed(tokens[model.length :]).argmax()))
        say([model.query("weight_bytes"), device.query("memory.peak"), resident() - before])
        say(tokens)
        """
    [[whole, tokens]] = on_ranks(1, script)
    for share, own_tokens in on_ranks(3, script):
        assert own_tokens == tokens
        print("of the whole weights:", [f"{size / whole[0]:.1%}" for size in share])
        assert max(share) <= 0.4 * whole[0]

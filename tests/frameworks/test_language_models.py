"""Language models against transformers, in f32."""

import subprocess

import numpy as np
import pytest
import torch
import transformers

import tenon

# The most that any logit may differ, as a share of the reference's largest logit.
TOLERANCE = 1e-4
# GPT-2 has positions where large terms cancel to small logits, and there transformers' own f32 is
# further than TOLERANCE from f64. So each position on its own scale is held to f64: within
# TOLERANCE, or this many times transformers' worst error.
TIMES_THE_REFERENCES_ERROR = 3
GREEDY_TOKENS = 64
PROMPT = "A mortise and tenon joint connects two pieces of wood. Woodworkers around the world have"

LLAMA = {
    "vocab_size": 331,
    "hidden_size": 96,
    "intermediate_size": 200,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
GPT2 = {"vocab_size": 331, "n_embd": 96, "n_layer": 3, "n_head": 4, "n_positions": 512}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 2000.0, "factor": 4.0}
VARIANTS = {
    "llama": ("llama", LLAMA),
    "llama-tied-wide-heads": ("llama", LLAMA | {"tie_word_embeddings": True, "head_dim": 40}),
    "llama-biases": ("llama", LLAMA | {"attention_bias": True, "mlp_bias": True}),
    "llama-large-epsilon": ("llama", LLAMA | {"rms_norm_eps": 0.1, "num_key_value_heads": 6}),
    "llama-linear-rope": ("llama", LLAMA | {"rope_parameters": LINEAR_ROPE}),
    "llama3-rope": ("llama", LLAMA | {"rope_parameters": LLAMA3_ROPE}),
    "qwen2": ("qwen2", LLAMA),
    "gpt2": ("gpt2", GPT2),
    "gpt2-untied-relu": (
        "gpt2",
        GPT2 | {"tie_word_embeddings": False, "activation_function": "relu", "n_inner": 130},
    ),
    "gpt2-scaled-by-layer": (
        "gpt2",
        GPT2 | {"scale_attn_by_inverse_layer_idx": True, "activation_function": "gelu"},
    ),
}


@pytest.fixture(autouse=True)
def one_torch_thread():
    """PyTorch's threads spin while they wait, which is very slow on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def load_reference(name_or_dir):
    return transformers.AutoModelForCausalLM.from_pretrained(name_or_dir, dtype=torch.float32)


@torch.no_grad()
def greedy_run(reference, prompt):
    """The reference's tokens, past any end token, and its logits on them in f32 and in f64."""
    inputs = torch.tensor([prompt])
    tokens = reference.generate(
        inputs,
        attention_mask=torch.ones_like(inputs),
        max_new_tokens=GREEDY_TOKENS,
        do_sample=False,
        eos_token_id=None,
    )
    single = reference(tokens[:, :-1]).logits[0].numpy()
    double = reference.double()(tokens[:, :-1]).logits[0].numpy()
    reference.float()
    return tokens[0].tolist(), single, double


def error_by_position(actual, exact):
    return (np.abs(actual - exact).max(-1) / np.abs(exact).max(-1)).max()


@pytest.fixture
def compare(capsys):
    def check(label, model, reference, prompt):
        tokens, expected, exact = greedy_run(reference, prompt)
        generated = tokens[len(prompt) :]
        assert len(generated) == GREEDY_TOKENS
        stepwise = np.vstack([model.score(prompt), *(model.feed([t]) for t in generated[:-1])])
        both_ways = np.stack([stepwise, model.sequence().score(tokens[:-1])])
        assert stepwise.shape == expected.shape
        error = np.abs(both_ways - expected).max() / np.abs(expected).max()
        ours, theirs = error_by_position(both_ways, exact), error_by_position(expected, exact)

        # Fed the reference's tokens, the same choice at every step is the same greedy text.
        chosen, wanted = stepwise[-GREEDY_TOKENS:].argmax(-1), expected[-GREEDY_TOKENS:]
        with capsys.disabled():
            print(
                f"\n{label}: logit error {error:.1e}; by position against f64 {ours:.1e}, and "
                f"transformers' {theirs:.1e}; {(chosen == generated).sum()} tokens identical",
                end=" ",
            )
        assert error <= TOLERANCE
        assert ours <= max(TOLERANCE, TIMES_THE_REFERENCES_ERROR * theirs)
        # Another token is right only where the reference itself all but ties.
        steps = np.arange(GREEDY_TOKENS)
        gaps = np.abs(wanted[steps, generated] - wanted[steps, chosen])
        assert (gaps <= TOLERANCE * np.abs(wanted).max(-1)).all()

    return check


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_published_model_matches(compare, program, name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    reference = load_reference(name)
    compare(name, tenon.LanguageModel(name), reference, tokenizer(PROMPT).input_ids)

    # The command adds the tokenizer, the chat template and the end tokens.
    if tokenizer.chat_template:
        prompt = "Grüße! Name the capital of Japan."
        messages = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        prompt = "In Japanese, the word for wood is 木"
        inputs = tokenizer(prompt, return_tensors="pt")
    tokens = reference.generate(**inputs, max_new_tokens=GREEDY_TOKENS, do_sample=False)
    expected = tokenizer.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    command = [program, "generate", "--device", "cpu", "--model", name]
    output = subprocess.check_output([*command, f"--max-tokens={GREEDY_TOKENS}", prompt])
    assert output.decode() == expected + "\n"


def save_seeded(folder, variant, dtype=torch.float32, **options):
    """Every parameter is random, since a zero bias or a unit norm would hide a loader's fault."""
    model_type, fields = VARIANTS[variant]
    config = transformers.AutoConfig.for_model(model_type, bos_token_id=1, eos_token_id=2, **fields)
    model = transformers.AutoModelForCausalLM.from_config(config)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.data.normal_(1.0 if is_gain else 0.0, 0.15, generator=generator)
    model.to(dtype).save_pretrained(folder, **options)
    return folder


def seeded_prompt():
    return np.random.default_rng(0).integers(0, 331, 150).tolist()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_seeded_variant_matches(compare, tmp_path, variant):
    save_seeded(tmp_path, variant)
    compare(variant, tenon.LanguageModel(tmp_path), load_reference(tmp_path), seeded_prompt())


@pytest.mark.parametrize(("stored", "dtype"), [("bf16", torch.bfloat16), ("f16", torch.float16)])
@pytest.mark.parametrize("variant", ["llama3-rope", "qwen2", "gpt2"])
def test_narrow_shards_match_held_either_way(compare, tmp_path, variant, stored, dtype):
    save_seeded(tmp_path, variant, dtype, max_shard_size="200KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    reference = load_reference(tmp_path)
    for weights in ("f32", stored):
        model = tenon.LanguageModel(tmp_path, weights=weights)
        compare(f"{variant}, {stored} shards as {weights}", model, reference, seeded_prompt())


def test_the_comparison_notices_a_slightly_different_model(compare, tmp_path):
    model = tenon.LanguageModel(save_seeded(tmp_path, "llama"), weights="f16")
    with pytest.raises(AssertionError):
        compare(
            "rounded to f16, which must differ", model, load_reference(tmp_path), seeded_prompt()
        )

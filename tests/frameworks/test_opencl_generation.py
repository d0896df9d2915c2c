"""Published models give the same text on `opencl` as on `cpu`."""

import subprocess

import pytest

PROMPT = "A mortise and tenon joint connects two pieces of wood. Woodworkers around the world have"


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_greedy_text_is_the_same_with_no_fallback(program, name):
    def generate(device):
        command = [program, "generate", "--model", name]
        options = ["--device", device, "--temperature=0", "--max-tokens=32"]
        return subprocess.check_output([*command, *options, PROMPT], text=True)

    expected = generate("cpu")
    assert len(expected.split()) > 10
    assert generate("opencl") == expected

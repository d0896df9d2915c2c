import json
import os
import re
import signal
import subprocess

import pytest
import tokenizers

import tenon
from tenon._hub import ModelFiles
from tenon._text import TextStream, Tokenizer

TEMPLATE = (
    "{% for message in messages %}\n"
    "{{ message.role[0] }}{{ message.content }}{{ eos_token }}{% endfor %}\n"
    "{% if add_generation_prompt %}>{% endif %}"
)
LETTERS = "abcdefghijkl"


@pytest.fixture
def generate(cli):
    def run(folder, *arguments, **options):
        return cli("generate", "--device", "cpu", "--model", folder, *arguments, **options)

    return run


def test_text_spans_tokens_and_stops_at_the_end_token(generate, write_model, tmp_path):
    result = generate(write_model(tmp_path, script="naïve 木 🪚!"), "x")
    assert result.stdout == "naïve 木 🪚!\n"
    assert re.search(r"prompt: 1 tokens, .*/s; decoding: 16 tokens, .*/s\n$", result.stderr)


def test_a_character_cut_off_by_the_limit_is_marked(generate, write_model, tmp_path):
    result = generate(write_model(tmp_path, script="a木"), "--max-tokens", "2", "--echo", "x")
    assert result.stdout == "xa\N{REPLACEMENT CHARACTER}\n"
    assert "stopped at --max-tokens 2" in result.stderr


def test_the_default_is_greedy_until_the_context_is_full(generate, model_folder, byte_tokenizer):
    prompt = "é" * 25
    model = tenon.LanguageModel(model_folder)
    tokens = [model.feed(byte_tokenizer.encode(prompt).ids).argmax()]
    while model.length < model.context:
        tokens.append(model.feed(tokens[-1:]).argmax())
    result = generate(model_folder, "-", input=prompt, env={"LC_ALL": "C"})
    assert result.stdout.split() == byte_tokenizer.decode(tokens).split()
    assert "context of 64 tokens is full" in result.stderr


def test_the_reported_seed_repeats_a_run(generate, model_folder):
    options = ["--temperature", "1.5", "--top-k", "50", "--top-p", "0.95", "x"]
    first = generate(model_folder, *options)
    seed = int(re.search(r"--seed (\d+)", first.stderr).group(1))
    assert generate(model_folder, "--seed", str(seed), *options).stdout == first.stdout
    assert generate(model_folder, "--seed", str(seed + 1), *options).stdout != first.stdout


@pytest.mark.parametrize(
    ("arguments", "prompt_length"), [([], 4), (["--system", "ok"], 8), (["--raw"], 1)]
)
def test_an_instruct_model_gets_its_template(
    generate, write_model, tmp_path, arguments, prompt_length
):
    config = {"chat_template": TEMPLATE, "eos_token": {"content": "<|end|>"}}
    (write_model(tmp_path, script=LETTERS) / "tokenizer_config.json").write_text(json.dumps(config))
    assert generate(tmp_path, *arguments, "x").stdout == LETTERS[prompt_length - 1 :] + "\n"


def test_a_chat_ends_at_the_tokenizers_end_token(generate, write_model, tmp_path):
    (write_model(tmp_path, script=LETTERS) / "chat_template.jinja").write_text("fix")
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "f"}')
    assert generate(tmp_path, "x").stdout == "cde\n"


def test_streaming_keeps_the_spaces_that_a_tokenizer_drops_at_the_start(tmp_path):
    pieces = ["▁one", "▁two", "<0xE6>", "<0x9C>", "<0xA8>", "<s>"]
    decoders = tokenizers.decoders
    source = tokenizers.Tokenizer(tokenizers.models.BPE({p: i for i, p in enumerate(pieces)}, []))
    source.add_special_tokens(["<s>"])
    source.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ]
    )
    source.save(str(tmp_path / "tokenizer.json"))
    stream = TextStream(Tokenizer(ModelFiles(tmp_path)), [0])
    shown = [stream.add(token) for token in (1, 5, 0, 2, 3, 4, 1)]
    assert shown == [" two", "", " one", "", "", "木", " two"]


def test_a_tokenizers_own_truncation_is_off(write_model, tmp_path):
    source = tokenizers.Tokenizer.from_file(str(write_model(tmp_path) / "tokenizer.json"))
    source.enable_truncation(2)
    source.save(str(tmp_path / "tokenizer.json"))
    assert len(Tokenizer(ModelFiles(tmp_path)).encode("whole")) == 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["x" * 65], 1, "the prompt has 65 tokens, and the model's context holds 64"),
        ([""], 1, "the prompt is empty"),
        ([b"caf\xe9"], 1, "not UTF-8"),
        (["--system", b"\xff", "x"], 1, "--system is not UTF-8"),
        (["--weights", b"\xff", "x"], 1, "--weights is not UTF-8"),
        (["--model", "~no-such-user/x", "x"], 1, "there is no folder ~no-such-user/x"),
        (["--system", "Be brief.", "x"], 1, "no chat template"),
        (["--device", "abacus", "x"], 1, "abacus"),
        (["--weights", "f8", "x"], 1, "f8"),
        (["--temperature", "-1", "x"], 2, "temperature"),
        (["--top-p", "nan", "x"], 2, "top_p"),
        (["--max-tokens", "0", "x"], 2, "not a positive integer"),
        ([], 2, "PROMPT"),
    ],
)
def test_bad_arguments_are_explained(generate, model_folder, arguments, status, message):
    result = generate(model_folder, *arguments, status=status)
    assert result.stdout == ""
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b"{", "is not a tokenizer"),
        ("tokenizer_config.json", b"[]", "does not hold a JSON object"),
        pytest.param("tokenizer_config.json", b"[" * 100_000, "nested too deeply", id="nested"),
        ("tokenizer_config.json", b'{"chat_template": [1]}', "chat_template"),
        ("chat_template.jinja", b"{{ raise_exception('no thanks') }}", "no thanks"),
        ("chat_template.jinja", b"{{ messages.append(1) }}", "unsafe"),
        ("chat_template.jinja", b"\xff", "not UTF-8"),
        ("model.safetensors", None, "safetensors"),
    ],
)
def test_bad_files_are_explained(generate, write_model, tmp_path, filename, content, message):
    path = write_model(tmp_path) / filename
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)
    assert message in generate(tmp_path, "x", status=1).stderr


@pytest.mark.parametrize(
    ("name", "message"), [("model.gguf", "is a GGUF file"), ("", "it has model.gguf, a GGUF file")]
)
def test_gguf_is_named(generate, tmp_path, name, message):
    (tmp_path / "model.gguf").write_bytes(b"GGUF\x03" + bytes(64))
    assert message in generate(tmp_path / name, "x", status=1).stderr


def test_a_clone_without_lfs_is_named(generate, write_model, tmp_path):
    write_model(tmp_path)
    for filename in ("model.safetensors", "tokenizer.json"):
        (tmp_path / filename).write_text("version https://git-lfs.github.com/spec/v1\nsize 1\n")
    assert "a Git LFS pointer" in generate(tmp_path, "x", status=1).stderr


def test_the_weights_file_is_not_taken_for_its_folder(generate, model_folder):
    result = generate(model_folder / "model.safetensors", "x", status=1)
    assert "is a file, not a folder" in result.stderr


def test_a_closed_pipe_ends_it_quietly(program, model_folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [program, "generate", "--device", "cpu", "--model", model_folder, "x"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 141
    assert result.stderr == f"{model_folder} on cpu, f32 weights\n"


def test_ctrl_c_ends_it_quietly(program, write_model, tmp_path):
    folder = write_model(tmp_path, context=50_000)
    command = [program, "generate", "--device", "cpu", "--model", folder, "--max-tokens=49999", "x"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert process.returncode == -signal.SIGINT
    assert output.endswith(b"\n")
    assert errors.decode() == f"{folder} on cpu, f32 weights\n"

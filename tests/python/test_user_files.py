"""Files as Windows saves them, in folders as people name them."""

import codecs
import json
import os

import numpy as np
import onnx_bytes
import pytest

import tenon

LETTERS = "abcdefghijkl"


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "我的 模型 (v2) & 'more'"
    folder.mkdir()
    return folder


@pytest.fixture(params=["C.UTF-8", "C"])
def locale(request):
    """The second is a server's, with no help from Python."""
    return {"LC_ALL": request.param, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def save_on_windows(path, text):
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())


def test_a_model_folder(cli, write_model, home, locale):
    write_model(home, script=LETTERS)
    shard = (home / "model.safetensors").rename(home / "权重 1.safetensors")
    header_size = int.from_bytes(shard.read_bytes()[:8], "little")
    names = json.loads(shard.read_bytes()[8 : 8 + header_size])
    tokenizer = json.loads((home / "tokenizer.json").read_bytes())
    documents = {
        "config.json": json.loads((home / "config.json").read_bytes()),
        "generation_config.json": {"eos_token_id": tokenizer["model"]["vocab"]["j"]},
        "model.safetensors.index.json": {"weight_map": dict.fromkeys(names, shard.name)},
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": {"bos_token": "始"},
    }
    for name, content in documents.items():
        save_on_windows(home / name, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    save_on_windows(home / "chat_template.jinja", "{{ bos_token }}\n{{ messages[0].content }}\n")

    # The script goes on from the prompt's length in bytes: 3 and 1 of the template, and 3.
    command = ["generate", "--device", "cpu", "--model", home, "-"]
    result = cli(*command, input="\ufeffx\r\ny", env=locale)
    assert result.stdout == "ghi\n"
    assert str(home) in result.stderr


def test_an_onnx_model_with_its_inputs_outputs_drawings_and_trace(cli, home):
    (home / "模 型.onnx").write_bytes(onnx_bytes.chain([("Neg", b"y")]))
    np.save(home / "输 入.npy", np.float32([1, 2, 3, 4]))
    model = [home / "模 型.onnx", "--device", "cpu", f"x={home}/输 入.npy"]
    env = {"TENON_TRACE": str(home / "跟 踪.json"), "LC_ALL": "C"}

    result = cli("run", *model, "-o", home / "输 出", env=env)
    assert str(home / "输 出/y.npy") in result.stdout
    assert np.load(home / "输 出/y.npy").tolist() == [-1, -2, -3, -4]
    assert "neg" in [event["name"] for event in json.loads((home / "跟 踪.json").read_bytes())]
    cli("explain", *model, "-o", home / "图 纸")
    assert (home / "图 纸/after.dot").read_text().startswith("digraph")
    assert tenon.InferenceSession(home / "模 型.onnx").get_outputs()[0].name == "y"


def test_a_sessions_folder_whose_name_is_not_utf8(tmp_path):
    """As an archive from Windows leaves it, in GBK."""
    folder = tmp_path / os.fsdecode("模型".encode("gbk"))
    folder.mkdir()
    session = tenon.InferenceSession(onnx_bytes.chain([("Neg", b"y")]), folder=str(folder))
    assert session.get_outputs()[0].name == "y"


def test_a_driver_with_its_profile_waivers_and_reports(cli, build_dir, home):
    (home / "驱 动.so").symlink_to(build_dir / "drivers/sim/libtenon_sim.so")
    manifest = '# 说明\nformat = 1\nname = "sim"\nmodule = "驱 动.so"\nabi_major = 1\n'
    save_on_windows(home / "清 单.TOML", manifest)
    save_on_windows(home / "芯 片.toml", "# 说明\nformat = 1\nalignment = 128\n")
    waivers = 'format = 1\n[[waiver]]\ncases = "operators/add/f32/plain"\nreason = "已知"\n'
    save_on_windows(home / "豁 免.toml", waivers)

    command = ["conformance", "--driver", home / "清 单.TOML", "--waivers", home / "豁 免.toml"]
    command += ["--option", f"profile={home}/芯 片.toml", "--option", "fail_launch=1"]
    cli(*command, "--filter", "operators/add/f32/plain", "--json", home / "报 告.json")
    [case] = json.loads((home / "报 告.json").read_bytes())["cases"]
    assert (case["outcome"], case["waiver"]) == ("expected_failure", "已知")


def test_a_cache_of_kernels(cli, home):
    (home / "m.onnx").write_bytes(onnx_bytes.chain([("Neg", b"y")]))
    result = cli("run", home / "m.onnx", "--device", "opencl", env={"TENON_CACHE_DIR": str(home)})
    assert "cache" not in result.stderr.replace(str(home), "")
    assert list((home / "kernels").iterdir())

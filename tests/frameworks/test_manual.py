"""The commands and samples of the READMEs and the manual, with small stand-ins for their files.

Those of the frameworks' pages, installing.md and writing-a-driver.md are run with the tests of
their subjects. Here such commands are only parsed, like those that need hardware.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx.parser
import pytest

import tenon
from model_list.cache import onnx_file

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_MORE = re.compile(r"--device (ascend|cambricon|kunlun|cuda|mychip)|--driver|--host|mpirun")
CLASSIFIER = """
    <ir_version: 8, opset_import: ["": 17]>
    classifier (float[batch, 3, 224, 224] image) => (float[batch, 3] scores) {
        means = GlobalAveragePool(image)
        scores = Flatten(means)
    }
"""


def samples(page, language):
    return [code for kind, code in FENCE.findall((ROOT / page).read_text()) if kind == language]


def commands():
    """Each line that runs `tenon`, without its comment."""
    blocks = (code for page in PAGES for kind in ("sh", "") for code in samples(page, kind))
    lines = (line for code in blocks for line in code.replace("\\\n", "").splitlines())
    plain = (re.sub(r"^\$ |\s+#.*", "", line).replace("./dev run ", "tenon ") for line in lines)
    return sorted({line for line in plain if re.search(r"^((mpirun|\w+=).* )?tenon [a-z]", line)})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for name in ("resnet50.onnx", "model.onnx"):
        onnx.save(onnx.parser.parse_model(CLASSIFIER), folder / name)
    shutil.copy(onnx_file("bert", "reduced"), folder / "bert.onnx")
    np.save(folder / "photo.npy", np.ones([1, 3, 224, 224], np.float32))
    (folder / "prompt.txt").write_text("A tenon is")
    config = huggingface_hub.hf_hub_download("openai-community/gpt2", "config.json")
    for name in ("model.safetensors", "tokenizer.json"):
        huggingface_hub.hf_hub_download("openai-community/gpt2", name)
    (folder / "my-model").symlink_to(Path(config).parent)
    return folder


@pytest.mark.parametrize("command", commands())
def test_a_command_runs(command, files, program):
    subcommand = re.search(r"tenon ([\w-]+)", command)[1]
    if NEEDS_MORE.search(command):
        usage = subprocess.check_output([program, subcommand, "--help"], text=True)
        words = shlex.split(command.partition("tenon ")[2])
        assert {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= set(
            re.findall(r"--[\w-]+", usage)
        )
        return
    # Less of the same work. The kit has runs of its own.
    shorter = {"generate": "--max-tokens 2", "bench": "--runs 2", "conformance": "--list"}
    command = command.replace(
        f"tenon {subcommand}", f"tenon {subcommand} {shorter.get(subcommand, '')}"
    )
    environment = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    result = subprocess.run(
        command.partition(" && ")[0],
        shell=True,
        cwd=files,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout


def run_c(code, build_dir, folder):
    (folder / "sample.c").write_text(code)
    libraries = [build_dir / "hal/libtenon.so", build_dir / "bindings/models/libtenon_model.so"]
    paths = [f"-Wl,-rpath,{library.parent}" for library in libraries]
    options = ["-std=c99", "-Werror", f"-I{ROOT}/api/include", *libraries, *paths]
    subprocess.check_call(["cc", "sample.c", "-o", "sample", *options], cwd=folder)
    return subprocess.check_output(["./sample"], cwd=folder, text=True)


def test_the_c_program_of_the_readme(build_dir, tmp_path):
    [code] = samples("README.md", "c")
    assert run_c(code, build_dir, tmp_path) == "1 4 9 16\n"


def test_the_c_sample_of_onnx(build_dir, files):
    [code] = samples("docs/onnx.md", "c")
    include, _, body = code.partition("\n")
    body = body.replace(
        "tn_results_release", 'printf("%g", *(const float*)scores.data); tn_results_release'
    )
    program = f"""{include}
        #include <stdio.h>
        #include <stdlib.h>
        static void check(tn_status status) {{ if (status != TN_OK) abort(); }}
        static float image[3 * 224 * 224] = {{2 * 224 * 224}};
        int main(void) {{
          tn_runtime* runtime;
          tn_device* device;
          check(tn_runtime_create(NULL, 0, &runtime));
          check(tn_device_open(runtime, "cpu", NULL, 0, &device));
          {body}
        }}
    """
    assert run_c(program, build_dir, files) == "2"


def test_the_sample_kernel_squares(build_dir, tmp_path):
    """It takes the place of the kernel in the application of the first release."""
    [kernel] = samples("docs/kernel-primitives.md", "c")
    application = (ROOT / "tests/abi/releases/1.0/application.c").read_text()
    literal = "".join(f'"{line}\\n"' for line in kernel.splitlines())
    code, count = re.subn(
        r"(kernel_source\[\] =).*?\";\n",
        lambda found: f"{found[1]} {literal};\n",
        application,
        count=1,
        flags=re.DOTALL,
    )
    assert count == 1
    code = code.replace("EXPECT(count == 2);", "").replace("arguments[1]", '"opencl"')
    assert run_c(code, build_dir, tmp_path) == "portable\n"


def test_the_sample_order_is_channels_last(build_dir, tmp_path):
    [function] = samples("docs/writing-a-driver.md", "c")
    program = f"""
        #include <stdio.h>
        #include <string.h>
        #include <tenon/driver.h>
        {function}
        int main(void) {{
          const tn_operand_order_extension table = {{sizeof table, choose_order}};
          const tn_tensor_type inputs[] = {{{{TN_F32, 4}}, {{TN_F32, 4}}}};
          const tn_driver_node node = {{.name = "convolution", .inputs = inputs, .input_count = 2}};
          for (uint32_t operand = 0; operand < 3; ++operand) {{
            uint32_t order[] = {{0, 1, 2, 3}};
            table.choose_order(NULL, &node, operand, order);
            printf("%u%u%u%u ", order[0], order[1], order[2], order[3]);
          }}
        }}
    """
    assert run_c(program, build_dir, tmp_path).split() == ["0231", "0123", "0231"]


@pytest.mark.parametrize(
    ("page", "language", "source"),
    [
        ("conformance.md", "toml", "api/schemas/matmul.toml"),
        ("paddle.md", "cpp", "bindings/paddle/kernels/activations.cpp"),
        ("pytorch.md", "python", "bindings/python/tenon/torch/_rules/arithmetic.py"),
    ],
)
def test_the_last_sample_is_an_excerpt_of_the_source(page, language, source):
    text = (ROOT / source).read_text()
    lines = samples(f"docs/{page}", language)[-1].splitlines()
    assert [line for line in lines if line not in text] == []


def test_the_python_samples_that_load_models(files, monkeypatch):
    monkeypatch.chdir(files)
    language, classifier, *_ = samples("docs/python.md", "python")
    found = {}
    exec(language, found)
    assert found["model"].length == 25
    exec(classifier, found)
    assert found["scores"].tolist() == [[0, 0, 0]]

    first, decoding = samples("docs/onnx.md", "python")
    found["image"] = np.load("photo.npy")
    exec(first, found)
    assert found["scores"].tolist() == [[1, 1, 1]]
    session = tenon.InferenceSession(onnx_file("llama", "reduced"))
    _, key_heads, _, head_size = session.get_inputs()[-1].shape
    found |= {"session": session, "prompt": [1, 2], "key_heads": key_heads, "head_size": head_size}
    exec(decoding, found)
    assert found["cache"][0].shape[2] == found["length"] == 21


def test_the_python_samples_of_the_compiler(capsys):
    graph = tenon.Graph()
    graph.output("y", tenon.ops.softmax(graph.input("x", [2, 3])))
    for code in samples("docs/compiler.md", "python"):
        exec(code, {"graph": graph, "x": tenon.zeros([2, 3], device="cpu")})
    assert capsys.readouterr().out.startswith("softmax native")


def test_the_sample_waiver_is_read(cli, tmp_path):
    (tmp_path / "waivers.toml").write_text(samples("docs/conformance.md", "toml")[0])
    options = ["--waivers", tmp_path / "waivers.toml", "--filter", "operators/add/f16/past_f16"]
    assert "unexpected pass" in cli("conformance", "--device", "cpu", *options, status=1).stdout


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", text)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
    for script in re.findall(r"\./dev python (\S+\.py)", text):
        assert (ROOT / script).exists(), script

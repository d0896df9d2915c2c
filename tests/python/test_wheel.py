"""pip installs Tenon from a wheel and from a git URL, into environments that have nothing else."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.full


@pytest.fixture
def run(tmp_path):
    """Runs a command far from the checkout, and gives its output."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # pip builds in the temporary folder, and this lets those builds share the compiler's cache.
    environment |= {"TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path)}
    environment |= {"CCACHE_NOHASHDIR": "true"}

    def run(*command, cwd=tmp_path, status=0):
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
        assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
        return result.stderr if status else result.stdout

    return run


@pytest.fixture
def repository(root, run, tmp_path):
    """The checkout as it is now, committed to a repository of its own."""
    folder = tmp_path / "source"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root)
    for name in listed.split("\0"):
        if (root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "--message=test"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture
def programs(run, tmp_path):
    """The `bin` of a new environment, which is never activated."""
    run(sys.executable, "-m", "venv", tmp_path / "an environment")
    return tmp_path / "an environment/bin"


@pytest.fixture
def check_the_command(cli, programs, write_model, tmp_path):
    def tenon(*arguments, **options):
        return cli(*arguments, program=programs / "tenon", cwd=tmp_path, **options)

    def check():
        report = json.loads(tenon("devices", "--json").stdout)
        assert {"cpu", "opencl", "sim"} <= {entry["name"] for entry in report["devices"]}
        for driver in report["drivers"]:
            assert Path(driver["manifest"]).is_relative_to(programs.parent)
        model = write_model(tmp_path / "model", script="installed")
        assert tenon("generate", "--model", model, "x").stdout == "installed\n"
        assert "--max-tokens" in tenon("help", "generate").stdout
        assert "absent.onnx" in tenon("run", "absent.onnx", status=1).stderr
        tenon("conformance", "--device=cpu", "--quick", "--filter=matmul")

    return check


def test_a_wheel_works_without_its_source(run, repository, programs, check_the_command, tmp_path):
    run(programs / "pip", "wheel", "--no-deps", repository)
    shutil.rmtree(repository)
    [wheel] = tmp_path.glob("tenon-*.whl")
    run(programs / "pip", "install", wheel)
    check_the_command()


def test_a_git_url_installs_and_one_more_command_adds_pytorch(
    run, repository, programs, check_the_command
):
    run(programs / "pip", "install", f"git+{repository.as_uri()}")
    check_the_command()

    # This lends it PyTorch, which is several GB.
    [packages] = programs.parent.glob("lib/*/site-packages")
    (packages / "frameworks.pth").write_text("\n".join(site.getsitepackages()))
    script = "import torch, tenon.torch; x = torch.ones(2, device='tenon'); print((x @ x).item())"
    refusal = run(programs / "python", "-c", script, status=1)
    [command] = re.findall(r"was built without PyTorch.*? `(.*?)`", refusal)
    run("sh", "-c", command)
    assert run(programs / "python", "-c", script) == "2.0\n"

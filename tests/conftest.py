import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TIMED_OUT = 124  # the status of the program `timeout`
RANK_PRELUDE = """
import json, os, pathlib, time
import numpy as np
import tenon
from tenon import ops

RANK = int(os.environ["OMPI_COMM_WORLD_RANK"])

def say(value):
    with pathlib.Path(__file__).with_name(str(RANK)).open("a") as file:
        file.write(json.dumps(value) + "\\n")

def failure_of(call):
    try:
        call()
    except tenon.Error as error:
        return f"{type(error).__name__}: {error}"
    return ""
"""


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("TENON_BUILD_DIR", ROOT / "build"))


@pytest.fixture(scope="session")
def program(build_dir):
    return build_dir / "bindings/cli/tenon"


@pytest.fixture
def cli(program, tmp_path):
    """Runs `tenon` with no network, and with nothing that points at the build."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache")}

    def run(*arguments, status=0, env=None, program=program, **options):
        result = subprocess.run(
            [program, *arguments],
            capture_output=True,
            encoding="utf-8",
            env=inherited | offline | (env or {}),
            timeout=120,
            **options,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and gives what it printed. None unsets a variable."""

    def run(script, **variables):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        environment = {name: value for name, value in (os.environ | variables).items() if value}
        result = subprocess.run(
            [sys.executable, path],
            capture_output=True,
            text=True,
            env=environment,
            cwd=tmp_path,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run


@pytest.fixture(scope="session")
def install_sdk(build_dir):
    """Installs the SDK, and then moves its prefix to the given folder."""

    def install(folder):
        staged = folder.with_name("staged")
        options = ["-C", build_dir, "--no-rebuild", "--quiet", "--destdir", staged]
        subprocess.run(
            [sys.executable, "-m", "mesonbuild.mesonmain", "install", *options], check=True
        )
        [program] = staged.rglob("bin/tenon")
        return program.parents[1].rename(folder)

    return install


@pytest.fixture(scope="session")
def vendor(install_sdk, tmp_path_factory):
    """Follows docs/writing-a-driver.md, with an installed and then moved SDK and nothing else.

    Gives a function that runs a command in the built project of a new driver named "acme".
    """
    home = tmp_path_factory.mktemp("vendor") / "芯片 公司"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, cwd=home / "acme", status=0):
        if command[0] == "meson":
            command = [sys.executable, "-m", "mesonbuild.mesonmain", *command[1:]]
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
        assert result.returncode == status, result.stdout[-4000:] + result.stderr
        return result

    sdk = install_sdk(home / "sdk")
    environment["PATH"] = f"{sdk / 'bin'}:{environment['PATH']}"
    environment["PKG_CONFIG_PATH"] = str(sdk / "lib/pkgconfig")

    run("tenon", "new-driver", "acme", cwd=home)
    run("meson", "setup", "--werror", "build")
    run("meson", "compile", "-C", "build")
    environment["TENON_DRIVER_PATH"] = str(home / "acme/build")
    return run


@pytest.fixture(scope="session")
def mpirun():
    """Runs a command as some ranks, and gives the launcher's result."""

    def run(ranks, *command, env=None, through=(), options=(), timeout=120, **keywords):
        launcher = ["mpirun", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none"]
        # By default it waits a second between the signals that end a failed job.
        launcher += ["--mca", "odls_base_sigkill_timeout", "0", *options]
        # Unlike the SIGKILL of subprocess, SIGTERM lets mpirun end its ranks.
        limit = ["timeout", "--kill-after=10", str(timeout)]
        result = subprocess.run(
            [*through, *limit, *launcher, "-n", str(ranks), *command],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"HF_HUB_OFFLINE": "1"} | (env or {}),
            **keywords,
        )
        assert result.returncode != TIMED_OUT, "the job hung\n" + result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def on_ranks(mpirun, tmp_path):
    """Runs a Python script as some ranks, in which `say(value)` reports what JSON can hold.

    Gives each rank's reports. The job must succeed, or with `fails` end in an error.
    """

    def run(ranks, script, *, fails=False, **keywords):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        program = folder / "rank.py"
        program.write_text(RANK_PRELUDE + textwrap.dedent(script))
        result = mpirun(ranks, sys.executable, program, **keywords)
        assert (result.returncode != 0) == fails, result.stdout + result.stderr
        files = [folder / str(rank) for rank in range(ranks)]
        lines = [file.read_text().splitlines() if file.exists() else [] for file in files]
        return [list(map(json.loads, each)) for each in lines]

    return run

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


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


@pytest.fixture(scope="session")
def vendor(build_dir, tmp_path_factory):
    """Follows docs/writing-a-driver.md, with an installed and then moved SDK and nothing else.

    Gives a function that runs a command in the built project of a new driver named "acme".
    """
    home = tmp_path_factory.mktemp("vendor")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, cwd=home / "acme", status=0):
        if command[0] == "meson":
            command = [sys.executable, "-m", "mesonbuild.mesonmain", *command[1:]]
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
        assert result.returncode == status, result.stdout[-4000:] + result.stderr
        return result

    run("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", home / "staged", cwd=home)
    sdk = (home / "staged").rename(home / "sdk")
    [program] = sdk.rglob("bin/tenon")
    [package] = sdk.rglob("tenon-driver.pc")
    environment["PATH"] = f"{program.parent}:{environment['PATH']}"
    environment["PKG_CONFIG_PATH"] = str(package.parent)

    run("tenon", "new-driver", "acme", cwd=home)
    run("meson", "setup", "--werror", "build")
    run("meson", "compile", "-C", "build")
    environment["TENON_DRIVER_PATH"] = str(home / "acme/build")
    return run

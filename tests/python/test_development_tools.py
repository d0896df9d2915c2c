"""The parts of ./dev and .ci/run that could report success wrongly."""

import importlib
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def devtools(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools")
    return lambda name: importlib.import_module(f"devtools.{name}")


@pytest.mark.parametrize(
    ("lint", "frameworks", "summary", "status"),
    [
        ("exit 0", "tally 2 0 0", "7 passed, 0 failed", 0),
        ("exit 1", "tally 2 0 1", "7 passed, 1 failed, 1 skipped", 1),
        ("exit 0", "tally 1 3 0; exit 1", "6 passed, 3 failed", 1),
        ("exit 1", "exit 1", "5 passed, 2 failed", 1),
    ],
)
def test_ci_ends_with_the_true_total(root, tmp_path, lint, frameworks, summary, status):
    shutil.copytree(root / ".ci", tmp_path / ".ci")
    write_script(
        tmp_path / "dev",
        'tally() { echo "$@" >>"$TENON_TEST_TALLY"; }\n'
        f'case "$*" in test) tally 5 0 0;; lint) {lint};; "test frameworks") {frameworks};; esac',
    )
    result = subprocess.run(["bash", tmp_path / ".ci/run"], capture_output=True, text=True)
    assert (result.stdout.splitlines()[-1], result.returncode) == (summary, status)


def test_missing_packages_are_named_where_there_is_no_apt(devtools, monkeypatch):
    packages = devtools("packages")
    real_which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name: (name != "apt-get" and real_which(name)) or None
    )
    present = packages.Package("libc6-dev", header="stdio.h")
    absent = packages.Package("libabacus-dev", header="abacus/beads.h")
    packages.ensure([present])
    with pytest.raises(packages.DevError, match=r":\n  libabacus-dev \(abacus/beads.h\)$"):
        packages.ensure([present, absent])


def test_clean_results_are_cached_by_content_across_checkouts(devtools, monkeypatch, tmp_path):
    tidy = devtools("tidy")
    runs = tmp_path / "runs"
    runs.touch()
    # It reads one header, and objects to the word "fault" in it.
    write_script(
        tmp_path / "bin" / tidy.PROGRAM,
        f'echo run >>"{runs}"; echo ". ../part.h" >&2; ! grep fault ../part.h',
    )
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setattr(tidy, "CACHE", tmp_path)

    def check(checkout, changes=None, flag="-DA", version="19"):
        folder = tmp_path / checkout
        (folder / "build").mkdir(parents=True, exist_ok=True)
        files = {"part.cpp": "source", "part.h": "header", ".clang-tidy": "rules"}
        for name, text in (files | (changes or {})).items():
            (folder / name).write_text(text)
        monkeypatch.setattr(tidy, "ROOT", folder)
        monkeypatch.setattr(tidy, "MAIN_BUILD", SimpleNamespace(folder=folder / "build"))
        tidy.fingerprint.cache_clear()
        before = runs.read_text()
        unit = tidy.Unit(tidy.from_root("../part.cpp"), (flag, f"-I{folder}/include"))
        if tidy.findings(unit, version):
            return "objected"
        return "cached" if runs.read_text() == before else "ran"

    assert [check("first"), check("first"), check("second")] == ["ran", "cached", "cached"]
    for name in ("part.cpp", "part.h", ".clang-tidy"):
        assert check("first", {name: "changed"}) == "ran"
    assert [check("first", flag="-DB"), check("first", version="20")] == ["ran", "ran"]
    assert [check("first", {"part.h": "fault"}) for _ in range(2)] == ["objected", "objected"]
    assert check("first") == "cached"


def test_a_build_without_the_command_needs_no_cli11(root, tmp_path):
    disabled = [f"-D{feature}=disabled" for feature in ("cli", "python", "opencl", "cuda")]
    meson = [sys.executable, "-m", "mesonbuild.mesonmain"]
    subprocess.run([*meson, "setup", *disabled, tmp_path, root], check=True)
    dependencies = (tmp_path / "meson-info/intro-dependencies.json").read_text()
    assert "fmt" in dependencies
    assert "CLI11" not in dependencies

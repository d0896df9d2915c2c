"""The examples, run as a user would."""

import functools
import os
import subprocess
import sys

import pytest

import training_checks


@pytest.fixture(scope="module")
def accuracy(root, tmp_path_factory, mpirun):
    """Runs an example in strict mode, checks what it leaves, and gives its accuracy in percent."""

    @functools.cache
    def run(name, *options):
        folder = tmp_path_factory.mktemp(name)
        command = [
            sys.executable,
            root / f"examples/training/pytorch_{name}.py",
            "--output",
            folder,
            *options,
        ]
        strict = {"TENON_TORCH_STRICT": "1"}
        if "--distributed" in options:
            result = mpirun(2, *command, env=strict, timeout=1800)
        else:
            result = subprocess.run(
                command, capture_output=True, text=True, env=os.environ | strict
            )
        (folder / f"{name}.pt").unlink(missing_ok=result.returncode != 0)
        return training_checks.accuracy_of(result, name, folder, options)

    return run


@pytest.mark.parametrize("option", ["--f16", "--distributed"])
def test_the_resnet_learns_to_tell_bright_from_dark(option, accuracy, tmp_path):
    training_checks.write_bright_and_dark(tmp_path)
    assert accuracy("resnet", "--data", tmp_path, "--batch=32", option) > 95


def test_the_ernie_learns_to_tell_two_alphabets_apart(accuracy, tmp_path):
    training_checks.write_two_alphabets(tmp_path)
    assert accuracy("ernie", "--data", tmp_path, "--width=64", "--batch=16", "--compile") > 95


FULL_RUNS = {"resnet": ("resnet",), "ernie": ("ernie", "--samples=4096")}
LEAST_ACCURACY = {"resnet": 88, "ernie": 70}


@pytest.mark.full
@pytest.mark.parametrize("name", FULL_RUNS)
def test_an_example_ends_within_a_point_of_the_cpu(name, accuracy):
    ours = accuracy(*FULL_RUNS[name])
    assert ours > LEAST_ACCURACY[name]
    assert ours == pytest.approx(accuracy(*FULL_RUNS[name], "--device=cpu"), abs=1)


@pytest.mark.full
@pytest.mark.parametrize("name", FULL_RUNS)
def test_an_example_in_f16_ends_within_a_point_of_f32(name, accuracy):
    ours = accuracy(*FULL_RUNS[name], "--f16")
    assert ours == pytest.approx(accuracy(*FULL_RUNS[name]), abs=1)


@pytest.mark.full
def test_the_resnet_on_two_ranks_ends_within_a_point_of_one(accuracy):
    assert accuracy("resnet", "--distributed") == pytest.approx(accuracy("resnet"), abs=1)

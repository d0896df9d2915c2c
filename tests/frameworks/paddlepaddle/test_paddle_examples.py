"""The examples, run as a user would."""

import functools
import subprocess
import sys

import pytest

import training_checks


@pytest.fixture(scope="module")
def accuracy(root, tmp_path_factory):
    @functools.cache
    def run(name, *options):
        folder = tmp_path_factory.mktemp(name)
        script = root / f"examples/training/paddle_{name}.py"
        command = [sys.executable, script, "--output", folder, *options]
        result = subprocess.run(command, capture_output=True, text=True)
        (folder / f"{name}.pdparams").unlink(missing_ok=result.returncode != 0)
        return training_checks.accuracy_of(result, name, folder, options)

    return run


def test_the_resnet_learns_to_tell_bright_from_dark(accuracy, tmp_path):
    training_checks.write_bright_and_dark(tmp_path)
    assert accuracy("resnet", "--data", tmp_path, "--batch=32", "--rate=0.002", "--amp=O1") > 95


def test_the_ernie_learns_to_tell_two_alphabets_apart(accuracy, tmp_path):
    training_checks.write_two_alphabets(tmp_path)
    assert accuracy("ernie", "--data", tmp_path, "--width=64", "--batch=16", "--amp=O2") > 95


FULL_RUNS = {"resnet": ("resnet", "--samples=16384"), "ernie": ("ernie", "--samples=4096")}
LEAST_ACCURACY = {"resnet": 80, "ernie": 70}


@pytest.mark.full
@pytest.mark.parametrize("other", ["--device=cpu", "--amp=O2"])
@pytest.mark.parametrize("name", FULL_RUNS)
def test_an_example_ends_within_two_points_of_another_run(name, other, accuracy):
    """Paddle's CPU draws other weights from the same seed."""
    ours = accuracy(*FULL_RUNS[name])
    assert ours > LEAST_ACCURACY[name]
    assert ours == pytest.approx(accuracy(*FULL_RUNS[name], other), abs=2)

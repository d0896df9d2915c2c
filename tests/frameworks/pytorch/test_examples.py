"""The examples, run as a user would."""

import functools
import gzip
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest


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
        assert result.returncode == 0, result.stderr
        assert result.stdout.count("predicted ") == 5
        assert (folder / f"{name}-loss.png").read_bytes().startswith(b"\x89PNG")
        (folder / f"{name}.pt").unlink()
        *_, last_step = re.findall(r"step \d+ of .*", result.stdout)
        percent = float(re.search(r"accuracy on .*: (.*)%", result.stdout)[1])
        print(name, *options, f"{percent}% after", last_step)
        return percent

    return run


def write_idx(path, array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes()))


@pytest.mark.parametrize("option", ["--f16", "--distributed"])
def test_the_resnet_learns_to_tell_bright_from_dark(option, accuracy, tmp_path):
    random = np.random.default_rng(0)
    for part, count in (("train", 1024), ("t10k", 64)):
        labels = random.integers(0, 2, count)
        images = random.integers(0, 128, [count, 8, 8]) + 127 * labels[:, None, None]
        write_idx(tmp_path / f"{part}-images-idx3-ubyte.gz", images)
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte.gz", labels)
    assert accuracy("resnet", "--data", tmp_path, "--batch=32", option) > 95


def test_the_ernie_learns_to_tell_two_alphabets_apart(accuracy, tmp_path):
    random = np.random.default_rng(0)
    for name, alphabet in (("neg", "坏差慢贵脏"), ("pos", "好棒快值净")):
        lines = ("".join(random.choice(list(alphabet), 12)) for _ in range(800))
        (tmp_path / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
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

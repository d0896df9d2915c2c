"""The example, run as a user would."""

import os
import re
import subprocess
import sys

import pytest

import training_checks


@pytest.fixture
def accuracies(root, tmp_path):
    """Runs it in strict mode, and gives the accuracy in percent for each precision."""

    def run(*options):
        script = root / "examples/training/mindspore_resnet.py"
        result = subprocess.run(
            [sys.executable, script, "--output", tmp_path, *options],
            capture_output=True,
            text=True,
            env=os.environ | {"TENON_MINDSPORE_STRICT": "1"},
        )
        assert result.returncode == 0, result.stderr
        rows = re.findall(r"^(\w+) +([\d.]+) ms +([\d.]+)%$", result.stdout, re.MULTILINE)
        print(*rows, sep="\n")
        assert [precision for precision, _, _ in rows] == ["f32", "mixed"]
        assert (tmp_path / "resnet-mixed-loss.png").read_bytes().startswith(b"\x89PNG")
        return [float(accuracy) for _, _, accuracy in rows]

    return run


def test_it_learns_to_tell_bright_from_dark(accuracies, tmp_path):
    training_checks.write_bright_and_dark(tmp_path)
    assert min(accuracies("--data", tmp_path, "--batch=32")) > 95


@pytest.mark.full
def test_mixed_precision_ends_within_a_point_of_f32(accuracies):
    single, mixed = accuracies()
    assert single > 87
    assert mixed == pytest.approx(single, abs=1)

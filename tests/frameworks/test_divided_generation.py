"""A published model gives the same text on several ranks as in one process."""

import subprocess

import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def command(program):
    return [program, "generate", "--model", MODEL, "--device=cpu", "--max-tokens=48", "Why glue?"]


@pytest.fixture(scope="module")
def expected(command):
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("ranks", [2, 3])
def test_greedy_text_is_the_same(mpirun, command, expected, ranks):
    result = mpirun(ranks, *command, "--tensor-parallel", timeout=300)
    assert len(expected.split()) > 10
    assert (result.returncode, result.stdout) == (0, expected), result.stderr

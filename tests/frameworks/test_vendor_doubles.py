"""The model list on vendors' drivers, against the doubles of their libraries, with no fallback."""

import os
import subprocess
import sys

import pytest

# The double, and the variables that name the libraries which it stands for.
DOUBLES = {
    "ascend": (
        "tests/unit/ascend/double/libascend_double.so",
        ["TENON_ASCENDCL_LIBRARY", "TENON_NNOPBASE_LIBRARY", "TENON_OPAPI_LIBRARY"],
    ),
    "cambricon": (
        "tests/unit/cambricon/double/libcambricon_double.so",
        ["TENON_CNRT_LIBRARY", "TENON_CNNL_LIBRARY"],
    ),
}

# In a process of its own, since a driver reads its variables once, and a broken rule aborts.
CHECK_EVERY_MODEL = """
import sys
import tenon
from model_list.cache import onnx_file
from model_list.catalogue import MODELS
from model_list.comparison import TOLERANCE, largest_error, reference_session, run

for name, model in MODELS.items():
    path = onnx_file(name, "reduced")
    session = tenon.InferenceSession(path, sys.argv[1], fallback=False)
    feeds = model.reduced.inputs.feeds()
    error = largest_error(run(session, feeds), run(reference_session(path), feeds))
    assert error <= TOLERANCE, (name, error)
    assert "host" not in {step.placement for part in session.parts for step in part.steps}, name
    print(name)
"""


@pytest.mark.parametrize("driver", DOUBLES)
def test_the_listed_models_match_onnx_runtime(root, build_dir, driver):
    double, variables = DOUBLES[driver]
    environment = os.environ | dict.fromkeys(variables, str(build_dir / double))
    command = [sys.executable, "-c", CHECK_EVERY_MODEL, driver]
    checked = subprocess.check_output(command, env=environment, cwd=root / "tests", text=True)
    assert {"gpt2", "llama", "bert", "resnet50"} <= set(checked.split())

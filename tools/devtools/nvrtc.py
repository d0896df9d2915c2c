"""NVIDIA's run-time compiler, with which the tests build the CUDA kernels. It needs no GPU."""

import ctypes
import os

from devtools import virtualenv
from devtools.shell import lock

LIBRARY = "libnvrtc.so.13"
VARIABLE = "TENON_NVRTC_LIBRARY"


def environment() -> dict[str, str]:
    """What the CUDA driver needs to find it. Without a toolkit, installs NVIDIA's wheel."""
    if os.environ.get(VARIABLE):
        return {}
    try:
        ctypes.CDLL(LIBRARY)
    except OSError:
        with lock("build"):
            virtualenv.ensure(["nvrtc"])
        return {VARIABLE: str(next(virtualenv.FOLDER.glob(f"lib/*/*/nvidia/*/lib/{LIBRARY}")))}
    return {}

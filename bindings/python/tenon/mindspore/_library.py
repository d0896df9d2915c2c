"""Loads the plug-in, if it was built for the MindSpore that is installed."""

import ctypes
import importlib
import importlib.util
from pathlib import Path

from tenon._adapters import require_same_release
from tenon._errors import BY_STATUS

TextReceiver = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
UsageReceiver = ctypes.CFUNCTYPE(
    None, ctypes.c_char_p, ctypes.c_bool, ctypes.c_int64, ctypes.c_int64
)


def _load() -> ctypes.CDLL:
    folder = Path(__file__).parent
    is_there = importlib.util.find_spec("mindspore") is not None
    installed = importlib.import_module("mindspore").__version__ if is_there else None
    require_same_release(folder, "MindSpore", "mindspore", installed)
    home = importlib.import_module("mindspore").__path__[0]
    try:
        # MindSpore's own kernels must be in the factory before Tenon's go in front of them.
        ctypes.CDLL(f"{home}/lib/plugin/libmindspore_ops_cpu.so")
        loaded = ctypes.CDLL(f"{folder}/libtenon_mindspore.so")
    except OSError as error:
        raise ImportError(
            f"tenon.mindspore cannot load beside this build of MindSpore {installed}, and must be "
            f"built again for it: {error}"
        ) from error
    loaded.tn_error_message.restype = ctypes.c_char_p
    loaded.tenon_mindspore_is_strict.restype = ctypes.c_bool
    return loaded


library = _load()


def check(status: int) -> None:
    if status != 0:
        raise BY_STATUS[status](library.tn_error_message().decode(errors="replace"))

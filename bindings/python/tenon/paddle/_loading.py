"""Imports Paddle with the plug-in where it looks for one."""

import importlib
import logging
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

from tenon._adapters import require_same_release
from tenon._logs import logger
from tenon.paddle import _release

_FOLDER = Path(__file__).parent
_PLUGINS = "CUSTOM_DEVICE_ROOT"
_FALLBACK = "FLAGS_enable_api_kernel_fallback"


def _other_plugins(paddle_folder: Path) -> list[Path]:
    """Those that Paddle would load without Tenon."""
    folder = os.environ.get(_PLUGINS, str(paddle_folder.with_name("paddle_custom_device")))
    return sorted(Path(folder).resolve().glob("*.so")) if folder else []


def _mend_conversion(paddle: ModuleType, method: str) -> None:
    """From NumPy 2.4, Paddle 3.3's float() and int() of a tensor of shape [1] raise.

    GradScaler takes one at every overflow, so mixed precision would stop there.
    """
    inherited = getattr(paddle.Tensor, method)

    def convert(tensor: Any) -> Any:
        is_one_number = tensor.ndim > 0 and tensor.size == 1
        return inherited(tensor.detach().reshape([]) if is_one_number else tensor)

    setattr(paddle.Tensor, method, convert)


def load() -> None:
    require_same_release(_FOLDER, "Paddle", "paddlepaddle", _release.find_release())
    if "paddle" in sys.modules:
        raise ImportError(
            "Paddle looks for devices only when it is first imported, so `import tenon.paddle` "
            "must come before `import paddle`, and before any package that imports it"
        )
    paddle_folder = _release.find_folder()
    assert paddle_folder is not None
    plugins = [_FOLDER / "libtenon_paddle.so", *_other_plugins(paddle_folder)]

    # Paddle reads one folder. The variable is put back, so that child processes choose for
    # themselves.
    previous = os.environ.get(_PLUGINS)
    with tempfile.TemporaryDirectory(prefix="tenon-paddle-") as folder:
        for name, plugin in {each.name: each for each in reversed(plugins)}.items():
            Path(folder, name).symlink_to(plugin.resolve())
        os.environ[_PLUGINS] = folder
        try:
            paddle = importlib.import_module("paddle")
        finally:
            if previous is None:
                del os.environ[_PLUGINS]
            else:
                os.environ[_PLUGINS] = previous

    _mend_conversion(paddle, "__float__")
    _mend_conversion(paddle, "__int__")

    # Paddle makes the root logger show every note, such as that a driver has no device.
    logger.setLevel(logger.level or logging.WARNING)

    # Paddle's own default is to run a missing kernel on the CPU, and to say nothing.
    if _FALLBACK not in os.environ:
        paddle.set_flags({_FALLBACK: False})

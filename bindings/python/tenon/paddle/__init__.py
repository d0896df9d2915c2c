"""Makes `tenon` a device of PaddlePaddle. It must be imported before `paddle`, which it imports."""

from tenon.paddle import _loading

_loading.load()

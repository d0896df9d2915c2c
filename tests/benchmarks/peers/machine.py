"""The machine's limits, and the least time that they allow for some work."""

import ctypes
import functools
import os
from dataclasses import dataclass

import tenon


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ["TENON_PROBES"])


def probe(name: str, argument: int) -> float:
    function = getattr(_library(), f"probe_{name}")
    function.restype = ctypes.c_double
    if (result := function(ctypes.c_int64(argument))) < 0:
        raise SystemExit(f"the probe {name} failed")
    return result


def threads() -> int:
    return tenon.device("cpu").query("threads")


@dataclass(frozen=True)
class Work:
    """What no implementation can avoid: products, or for one token the bytes that it reads."""

    flops: float = 0
    bytes: float = 0

    @property
    def limit(self) -> str:
        return "bandwidth" if self.bytes else "FMA peak"

    def least_seconds(self) -> float:
        """A round that measures the limit."""
        if self.bytes:
            return self.bytes / 1e9 / probe("gigabytes", threads())
        return self.flops / 1e9 / probe("gigaflops", threads())

"""Numbers that every process agrees on, whatever its framework."""

import zlib

import numpy as np


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def parameter(name, shape):
    """A variance is positive, and a weight keeps the size of what passes through it."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if "var" in name:
        return random.uniform(0.5, 1.5, shape).astype(np.float32)
    return (random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def gradient_of_result(shape):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)

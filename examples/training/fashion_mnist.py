"""Zalando's pictures of clothes (MIT licence), from Debian's package dataset-fashion-mnist."""

import gzip
import struct
from pathlib import Path

import numpy as np
from common import Samples
from numpy.typing import NDArray

FOLDER = Path("/usr/share/datasets/fashion-mnist")
CLASSES = (
    "top",
    "trousers",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
)
PIXEL_MEAN, PIXEL_DEVIATION = 73.0, 90.0


def read_idx(path: Path) -> NDArray[np.uint8]:
    if not path.exists():
        raise SystemExit(f"there is no {path}: install dataset-fashion-mnist, or give --data")
    content = gzip.decompress(path.read_bytes())
    rank = content[3]
    shape = struct.unpack_from(f">{rank}I", content, 4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def read_part(folder: Path, part: str) -> Samples:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz")[:, None].astype(np.float32)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz").astype(np.int64)
    return Samples((images - PIXEL_MEAN) / PIXEL_DEVIATION, labels)


def read(folder: Path) -> tuple[Samples, Samples]:
    """Those to train on, and those to evaluate on. The images are [N, 1, 28, 28]."""
    return read_part(folder, "train"), read_part(folder, "t10k")


def print_guesses(guesses: list[int], unseen: Samples) -> None:
    for guess, label in zip(guesses, unseen.labels, strict=False):
        print(f"predicted {CLASSES[guess]}, labelled {CLASSES[label]}")

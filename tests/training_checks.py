"""What the tests of every framework's adapter share."""

import gzip
import re
import struct

import numpy as np

# A gradient's error against f64 may be three times the framework's own in f32, or this.
LEAST_BOUND = 1e-5
# A gradient that is zero but for rounding, as that of a key's bias, is measured against this share
# of the greatest.
LEAST_SCALE = 1e-3


def assert_match(ours, theirs, exact):
    """Each maps names to arrays: from Tenon, from the framework's CPU, and from that in f64."""

    def norm(array):
        return np.linalg.norm(np.asarray(array, np.float64).ravel())

    assert ours.keys() == theirs.keys() == exact.keys()
    least_scale = LEAST_SCALE * max(map(norm, exact.values()))
    for name, truth in exact.items():
        scale = max(norm(truth), least_scale)
        bound = max(3 * norm(theirs[name] - truth) / scale, LEAST_BOUND)
        assert norm(ours[name] - truth) / scale <= bound, name


def _write_idx(path, array):
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes()))


def write_bright_and_dark(folder):
    """Small images of two classes, in the files of Fashion-MNIST."""
    random = np.random.default_rng(0)
    for part, count in (("train", 1024), ("t10k", 64)):
        labels = random.integers(0, 2, count)
        images = random.integers(0, 128, [count, 8, 8]) + 127 * labels[:, None, None]
        _write_idx(folder / f"{part}-images-idx3-ubyte.gz", images)
        _write_idx(folder / f"{part}-labels-idx1-ubyte.gz", labels)


def write_two_alphabets(folder):
    """Reviews whose classes share no character."""
    random = np.random.default_rng(0)
    for name, alphabet in (("neg", "坏差慢贵脏"), ("pos", "好棒快值净")):
        lines = ("".join(random.choice(list(alphabet), 12)) for _ in range(800))
        (folder / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")


def accuracy_of(result, name, folder, options):
    """Checks what a run of an example leaves, and gives its accuracy in percent."""
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("predicted ") == 5
    assert (folder / f"{name}-loss.png").read_bytes().startswith(b"\x89PNG")
    *_, last_step = re.findall(r"step \d+ of .*", result.stdout)
    percent = float(re.search(r"accuracy on .*: (.*)%", result.stdout)[1])
    print(name, *options, f"{percent}% after", last_step)
    return percent

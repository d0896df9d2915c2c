"""Trains a small ResNet on Fashion-MNIST, evaluates it, saves it, reloads it and predicts.

The images are Zalando's (MIT licence), from Debian's package dataset-fashion-mnist.
"""

import gzip
import struct
from pathlib import Path

import torch
import training
from torch import Tensor, nn
from torch.utils.data import TensorDataset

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


def read_idx(path: Path) -> Tensor:
    if not path.exists():
        raise SystemExit(f"there is no {path}: install dataset-fashion-mnist, or give --data")
    content = gzip.decompress(path.read_bytes())
    rank = content[3]
    shape = struct.unpack_from(f">{rank}I", content, 4)
    return torch.frombuffer(bytearray(content[4 + 4 * rank :]), dtype=torch.uint8).reshape(shape)


def read_part(folder: Path, part: str) -> TensorDataset:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz").unsqueeze(1)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz")
    return TensorDataset((images - PIXEL_MEAN) / PIXEL_DEVIATION, labels.long())


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """One that widens also halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def make_resnet() -> nn.Module:
    widths = (16, 16), (16, 32), (32, 32), (32, 64), (64, 64)
    return nn.Sequential(
        convolution(1, 16, 3),
        nn.ReLU(),
        *(Block(*pair) for pair in widths),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, len(CLASSES)),
    )


def main() -> None:
    parser = training.make_parser(__doc__, epochs=2, batch=128)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    device = training.start(options)
    seen, unseen = read_part(options.data, "train"), read_part(options.data, "t10k")

    model = make_resnet().to(device)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=5e-4, fused=True)
    losses = training.train(model, training.shuffled(seen, options), optimizer, options)
    if not training.is_first_rank():
        return
    training.evaluate(model, unseen, options.batch)
    weights = training.save("resnet", model, losses, options.output)

    reloaded = make_resnet().to(device)
    reloaded.load_state_dict(torch.load(weights))
    images, labels = unseen[:5]
    for guess, label in zip(training.predict(reloaded, [images]), labels, strict=True):
        print(f"predicted {CLASSES[guess]}, labelled {CLASSES[label]}")


if __name__ == "__main__":
    main()

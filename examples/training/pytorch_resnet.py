"""Trains a small ResNet on Fashion-MNIST, evaluates it, saves it, reloads it and predicts."""

from pathlib import Path

import common
import fashion_mnist
import pytorch_loop as loop
import torch
from torch import Tensor, nn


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
        nn.Linear(64, len(fashion_mnist.CLASSES)),
    )


def main() -> None:
    parser = loop.make_parser(__doc__, epochs=2, batch=128)
    parser.add_argument("--data", type=Path, default=fashion_mnist.FOLDER)
    options = parser.parse_args()
    device = loop.start(options)
    seen, unseen = fashion_mnist.read(options.data)

    model = make_resnet().to(device)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=5e-4, fused=True)
    losses = loop.train(model, loop.shuffled(seen, options), optimizer, options)
    if not loop.is_first_rank():
        return
    common.print_accuracy(loop.predict(model, unseen.inputs, options.batch), unseen)
    weights = loop.save("resnet", model, losses, options.output)

    reloaded = make_resnet().to(device)
    reloaded.load_state_dict(torch.load(weights))
    guesses = loop.predict(reloaded, unseen.inputs[: common.SHOWN], options.batch)
    fashion_mnist.print_guesses(guesses, unseen)


if __name__ == "__main__":
    main()

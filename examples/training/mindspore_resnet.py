"""Trains a small ResNet on Fashion-MNIST in f32 and in mixed precision, and compares the runs."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import common
import fashion_mnist
import mindspore as ms
import numpy as np
from mindspore import Tensor, amp, nn, ops

import tenon.mindspore

PEAK_RATE = 0.1
# O2 computes in f16 everything but the norms. The weights stay in f32.
LEVELS = {"f32": "O0", "mixed": "O2"}


class Outcome(NamedTuple):
    seconds_per_step: float
    accuracy: float


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Cell:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, "pad", kernel // 2)
    return nn.SequentialCell(layer, nn.BatchNorm2d(outputs))


class Block(nn.Cell):
    """One that widens also halves the image."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.SequentialCell(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu(self.body(x) + self.shortcut(x))


def make_resnet() -> nn.Cell:
    widths = (16, 16), (16, 32), (32, 32), (32, 64), (64, 64)
    return nn.SequentialCell(
        convolution(1, 16, 3),
        nn.ReLU(),
        *(Block(*pair) for pair in widths),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dense(64, len(fashion_mnist.CLASSES)),
    )


def make_step(network: nn.Cell, precision: str, steps: int) -> Callable[[Tensor, Tensor], Tensor]:
    rates = [PEAK_RATE * common.share_of_rate(step, steps) for step in range(steps)]
    optimizer = nn.SGD(network.trainable_params(), rates, 0.9, weight_decay=5e-4)
    cross_entropy = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    model = amp.auto_mixed_precision(network, LEVELS[precision]).set_train()
    scaler = amp.DynamicLossScaler(2.0**12, scale_factor=2, scale_window=1000)

    def loss_of(images: Tensor, labels: Tensor) -> Tensor:
        return cross_entropy(model(images), labels)

    def scaled_loss_of(images: Tensor, labels: Tensor) -> Tensor:
        return scaler.scale(loss_of(images, labels))

    def step(images: Tensor, labels: Tensor) -> Tensor:
        loss, gradients = ms.value_and_grad(loss_of, None, optimizer.parameters)(images, labels)
        optimizer(gradients)
        return loss

    def scaled_step(images: Tensor, labels: Tensor) -> Tensor:
        """One whose gradients overflow is skipped, and lowers the scale."""
        scaled = ms.value_and_grad(scaled_loss_of, None, optimizer.parameters)(images, labels)
        loss, gradients = scaler.unscale(scaled[0]), scaler.unscale(scaled[1])
        is_finite = amp.all_finite(gradients)
        if is_finite:
            optimizer(gradients)
        scaler.adjust(is_finite)
        return loss

    return step if precision == "f32" else scaled_step


def accuracy_of(network: nn.Cell, unseen: common.Samples, batch: int) -> float:
    network.set_train(False)
    batches = np.split(unseen.inputs, range(batch, len(unseen.labels), batch))
    guesses = np.concatenate([network(Tensor(each)).asnumpy().argmax(1) for each in batches])
    return float(np.mean(guesses == unseen.labels))


def train(options: argparse.Namespace, precision: str) -> Outcome:
    print(f"training in {precision} precision on {tenon.mindspore.get_device_name()}")
    ms.set_seed(options.seed)
    seen, unseen = fashion_mnist.read(options.data)
    seen = seen.to_train_on(options)

    network = make_resnet()
    progress = common.Progress(options.epochs, len(seen.labels) // options.batch)
    step = make_step(network, precision, progress.steps)
    if not options.pynative:
        step = ms.jit(step)
    durations = []
    for images, labels in seen.shuffled(options):
        began = time.perf_counter()
        progress.add(step(Tensor(images), Tensor(labels, ms.int32)).item())
        durations.append(time.perf_counter() - began)
    common.plot_losses(f"resnet-{precision}", progress.losses, options.output)
    ms.save_checkpoint(network, str(options.output / f"resnet-{precision}.ckpt"))
    return Outcome(statistics.median(durations), accuracy_of(network, unseen, options.batch))


def main() -> None:
    parser = common.make_parser(__doc__, epochs=1, batch=128)
    parser.add_argument("--data", type=Path, default=fashion_mnist.FOLDER)
    parser.add_argument("--pynative", action="store_true", help="leave out mindspore.jit")
    options = parser.parse_args()

    outcomes = {precision: train(options, precision) for precision in LEVELS}
    print(f"\n{'precision':10}{'median step':>14}{'accuracy':>10}")
    for precision, (seconds_per_step, accuracy) in outcomes.items():
        print(f"{precision:10}{1000 * seconds_per_step:11.1f} ms{accuracy:10.2%}")


if __name__ == "__main__":
    main()

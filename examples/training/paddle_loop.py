"""An ordinary Paddle loop, in which only the device is Tenon's. Import it before `paddle`."""

import tenon.paddle  # noqa: F401  # This is all that a script needs.

# isort: split
import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import common
import paddle
from common import Samples
from numpy.typing import NDArray
from paddle import nn


def make_parser(description: str | None, *, epochs: int, batch: int) -> argparse.ArgumentParser:
    parser = common.make_parser(description, epochs=epochs, batch=batch)
    parser.add_argument("--device", default="tenon", help="tenon, tenon:N, or cpu for Paddle's own")
    parser.add_argument("--amp", choices=["O1", "O2"], help="compute in f16, and scale the loss")
    return parser


def start(options: argparse.Namespace) -> None:
    paddle.device.set_device(options.device)
    paddle.seed(options.seed)


def casting(options: argparse.Namespace) -> Any:
    return paddle.amp.auto_cast(options.amp is not None, level=options.amp or "O1")


def train(
    model: nn.Layer,
    seen: Samples,
    optimizer: paddle.optimizer.Optimizer,
    options: argparse.Namespace,
) -> list[float]:
    """The rate rises to the optimiser's and then falls to nothing. Gives the loss of each step."""
    seen = seen.to_train_on(options)
    progress = common.Progress(options.epochs, len(seen.labels) // options.batch)
    if options.amp == "O2":
        paddle.amp.decorate(model, optimizer, level="O2")
    scaler = paddle.amp.GradScaler(options.amp is not None)
    highest_rate = optimizer.get_lr()
    model.train()
    for step, (inputs, labels) in enumerate(seen.shuffled(options)):
        optimizer.set_lr(highest_rate * common.share_of_rate(step, progress.steps))
        with casting(options):
            logits = model(paddle.to_tensor(inputs))
            loss = nn.functional.cross_entropy(logits, paddle.to_tensor(labels))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad(set_to_zero=False)
        progress.add(float(loss))
    return progress.losses


def predict(model: nn.Layer, inputs: NDArray[Any], options: argparse.Namespace) -> list[int]:
    model.eval()
    guesses: list[int] = []
    with paddle.no_grad(), casting(options):
        for first in range(0, len(inputs), options.batch):
            logits = model(paddle.to_tensor(inputs[first : first + options.batch]))
            guesses += logits.argmax(1).numpy().tolist()
    return guesses


def save(name: str, model: nn.Layer, losses: Sequence[float], folder: Path) -> str:
    """Writes the weights in f32, whose path it gives, and a plot of the loss."""
    plot = common.plot_losses(name, losses, folder)
    weights = str(folder / f"{name}.pdparams")
    paddle.save({key: each.astype("float32") for key, each in model.state_dict().items()}, weights)
    print(f"wrote {weights} and {plot}")
    return weights

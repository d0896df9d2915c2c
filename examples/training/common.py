"""What these examples share whatever their framework: options, a schedule and reports."""

import argparse
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

REPORTS_PER_EPOCH = 10
SHOWN = 5  # predictions, after reloading


class Samples(NamedTuple):
    inputs: NDArray[Any]
    labels: NDArray[np.int64]

    def to_train_on(self, options: argparse.Namespace) -> "Samples":
        chosen = Samples(self.inputs[: options.samples], self.labels[: options.samples])
        if (count := len(chosen.labels)) < options.batch:
            raise SystemExit(f"a batch of {options.batch} needs more than {count} samples")
        return chosen

    def shuffled(self, options: argparse.Namespace) -> Iterator["Samples"]:
        """The whole batches of every epoch."""
        random = np.random.default_rng(options.seed)
        for _ in range(options.epochs):
            order = random.permutation(len(self.labels))
            for start in range(0, len(order) - options.batch + 1, options.batch):
                chosen = order[start : start + options.batch]
                yield Samples(self.inputs[chosen], self.labels[chosen])


def make_parser(description: str | None, *, epochs: int, batch: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--samples", type=int, help="train on only this many")
    parser.add_argument(
        "--output", type=Path, default=Path(), help="folder for the weights and plot"
    )
    parser.add_argument("--seed", type=int, default=0)
    return parser


def share_of_rate(step: int, steps: int) -> float:
    """It rises to 1 over the first fifth of the steps, and then falls to nothing."""
    warm_up = math.ceil(steps / 5)
    return min((step + 1) / warm_up, (steps - step) / max(steps - warm_up, 1))


class Progress:
    def __init__(self, epochs: int, batches: int, *, is_quiet: bool = False) -> None:
        self.steps = epochs * batches
        self.losses: list[float] = []
        self._interval = math.ceil(batches / REPORTS_PER_EPOCH)
        self._is_quiet = is_quiet
        self._began = time.monotonic()

    def add(self, loss: float) -> None:
        self.losses.append(loss)
        step = len(self.losses)
        if step % self._interval == 0 and not self._is_quiet:
            recent = sum(self.losses[-self._interval :]) / self._interval
            elapsed = time.monotonic() - self._began
            print(f"step {step} of {self.steps}: loss {recent:.3f}, {elapsed:.0f} s", flush=True)


def print_accuracy(guesses: Sequence[int], unseen: Samples) -> None:
    accuracy = np.mean(np.array(guesses) == unseen.labels)
    print(f"accuracy on {len(guesses)} unseen samples: {100 * accuracy:.2f}%")


def plot_losses(name: str, losses: Sequence[float], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(range(1, len(losses) + 1), losses, linewidth=0.8)
    axes.set(title=f"Training {name}", xlabel="step", ylabel="cross-entropy", ylim=(0, None))
    plot = folder / f"{name}-loss.png"
    figure.savefig(plot)
    return plot

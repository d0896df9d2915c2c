"""A training step of paddle.vision's ResNet-50, beside the same script on Paddle's CPU."""

import os

os.environ["TENON_DEVICE"] = "cpu"

import tenon.paddle  # noqa: F401

# isort: split
import numpy as np
import paddle
from paired import repeated

from peers.machine import threads
from peers.race import race

LOSS_AGREEMENT = 1e-3
SIZES = ((8, 224), (32, 64))  # the batch, and the side of an image


class Trainer:
    def __init__(self, weights, images, labels, device):
        self.device = device
        paddle.set_device(device)
        self.model = paddle.vision.models.resnet50()
        self.model.set_state_dict(weights)
        self.images, self.labels = paddle.to_tensor(images), paddle.to_tensor(labels)
        self.optimizer = paddle.optimizer.Momentum(1e-4, 0.9, self.model.parameters())

    def step(self) -> float:
        paddle.set_device(self.device)
        loss = paddle.nn.functional.cross_entropy(self.model(self.images), self.labels)
        loss.backward()
        self.optimizer.step()
        self.optimizer.clear_grad()
        paddle.device.synchronize("tenon")
        return float(loss)


def measure() -> None:
    paddle.base.core.set_num_threads(threads())
    paddle.set_device("cpu")
    paddle.seed(0)
    weights = {name: each.numpy() for name, each in paddle.vision.resnet50().state_dict().items()}
    random = np.random.default_rng(0)
    for batch, side in SIZES:
        images = random.standard_normal([batch, 3, side, side], np.float32)
        given = weights, images, random.integers(0, 1000, batch)
        ours, theirs = Trainer(*given, "tenon"), Trainer(*given, "cpu")
        if not abs(ours.step() / theirs.step() - 1) <= LOSS_AGREEMENT:
            raise SystemExit("the losses differ")
        race(
            f"training ResNet-50 with Paddle, {batch}x{side}x{side}, momentum",
            repeated(ours.step),
            {"Paddle": [repeated(theirs.step)]},
            target=1,
        )

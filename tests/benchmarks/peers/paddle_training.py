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
    def __init__(self, weights, images, labels, device, *, uses_onednn=False):
        self.device, self.uses_onednn = device, uses_onednn
        self.enter()
        self.model = paddle.vision.models.resnet50()
        self.model.set_state_dict(weights)
        self.images, self.labels = paddle.to_tensor(images), paddle.to_tensor(labels)
        self.optimizer = paddle.optimizer.Momentum(1e-4, 0.9, self.model.parameters())

    def enter(self) -> None:
        paddle.set_device(self.device)
        paddle.set_flags({"FLAGS_use_onednn": self.uses_onednn})

    def step(self) -> float:
        self.enter()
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
        ours, plain = Trainer(*given, "tenon"), Trainer(*given, "cpu")
        with_onednn = Trainer(*given, "cpu", uses_onednn=True)
        expected = plain.step()
        if any(abs(each.step() / expected - 1) > LOSS_AGREEMENT for each in (ours, with_onednn)):
            raise SystemExit("the losses differ")
        race(
            f"training ResNet-50 with Paddle, {batch}x{side}x{side}, momentum",
            repeated(ours.step),
            {"Paddle": [repeated(plain.step)], "with oneDNN": [repeated(with_onednn.step)]},
            target=1,
        )

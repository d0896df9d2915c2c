"""Trains paddle.vision's ResNet on Fashion-MNIST, then evaluates, saves, reloads and predicts."""

import paddle_loop as loop

# isort: split
from pathlib import Path

import common
import fashion_mnist
import paddle
from paddle import Tensor, nn

DEPTHS = (18, 34, 50, 101, 152)
COLOURS = 3


class GreyResNet(nn.Layer):
    """The stock network, given each grey image as all three of its colours."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        make = getattr(paddle.vision.models, f"resnet{depth}")
        self.resnet = make(num_classes=len(fashion_mnist.CLASSES))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.resnet(images.tile([1, COLOURS, 1, 1]))
        return logits


def main() -> None:
    parser = loop.make_parser(__doc__, epochs=1, batch=128)
    parser.add_argument("--data", type=Path, default=fashion_mnist.FOLDER)
    parser.add_argument("--depth", type=int, choices=DEPTHS, default=18)
    parser.add_argument("--rate", type=float, default=0.02, help="the highest learning rate")
    options = parser.parse_args()
    loop.start(options)
    seen, unseen = fashion_mnist.read(options.data)

    model = GreyResNet(options.depth)
    optimizer = paddle.optimizer.Momentum(options.rate, 0.9, model.parameters(), weight_decay=5e-4)
    losses = loop.train(model, seen, optimizer, options)
    common.print_accuracy(loop.predict(model, unseen.inputs, options), unseen)
    weights = loop.save("resnet", model, losses, options.output)

    reloaded = GreyResNet(options.depth)
    reloaded.set_state_dict(paddle.load(weights))
    guesses = loop.predict(reloaded, unseen.inputs[: common.SHOWN], options)
    fashion_mnist.print_guesses(guesses, unseen)


if __name__ == "__main__":
    main()

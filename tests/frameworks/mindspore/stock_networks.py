"""The networks in MindSpore's layers."""

import networks
from differentiation import differentiate
from mindspore import Tensor, mint, nn, ops


class Residual(nn.Cell):
    def __init__(self, body, shortcut):
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def construct(self, x):
        return self.body(x) + self.shortcut(x)


class SteeredReLU(nn.Cell):
    """It mirrors an input that is on the other side of zero than in f64.

    One that rounding takes across changes every earlier gradient by thousands of roundings, in
    whichever run has that luck. One that is plainly wrong stays as wrong.
    """

    def __init__(self, is_positive):
        super().__init__()
        self.is_positive = Tensor(is_positive)

    def construct(self, x):
        has_crossed = (x > 0) != self.is_positive
        return ops.relu(x - 2 * ops.stop_gradient(x * has_crossed))


class Layers:
    sequence, residual, identity = nn.SequentialCell, Residual, nn.Identity
    norm, dense = nn.BatchNorm2d, nn.Dense

    def __init__(self, branches=()):
        self.branches = list(branches)

    def relu(self):
        return SteeredReLU(self.branches.pop(0)) if self.branches else nn.ReLU()

    def convolution(self, inputs, outputs, kernel, stride, groups):
        return nn.Conv2d(inputs, outputs, kernel, stride, "pad", kernel // 2, group=groups)

    def max_pool(self):
        return nn.MaxPool2d(3, 2, "pad", 1)

    def average(self):
        return nn.SequentialCell(nn.AdaptiveAvgPool2d(1), nn.Flatten())


class MintMaxPool(nn.Cell):
    def construct(self, x):
        return mint.nn.functional.max_pool2d(x, 3, 2, 1)


class MintLayers(Layers):
    norm, dense, max_pool = mint.nn.BatchNorm2d, mint.nn.Linear, MintMaxPool

    def convolution(self, inputs, outputs, kernel, stride, groups):
        padding = kernel // 2
        return mint.nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)

    def average(self):
        return nn.SequentialCell(mint.nn.AdaptiveAvgPool2d(1), mint.nn.Flatten())


def make(name, branches=(), layers=Layers):
    return networks.resnet(layers(branches), **networks.ALL[name][0])


def run(name, branches=(), layers=Layers, *, compiled=False):
    return differentiate(make(name, branches, layers), [networks.ALL[name][1]], compiled=compiled)

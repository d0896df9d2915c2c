"""The networks in MindSpore's layers."""

import networks
from differentiation import differentiate
from mindspore import mint, nn


class Residual(nn.Cell):
    def __init__(self, body, shortcut):
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def construct(self, x):
        return self.body(x) + self.shortcut(x)


class Layers:
    sequence, residual, identity = nn.SequentialCell, Residual, nn.Identity
    norm, relu, dense = nn.BatchNorm2d, nn.ReLU, nn.Dense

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
    norm, relu, dense, max_pool = mint.nn.BatchNorm2d, mint.nn.ReLU, mint.nn.Linear, MintMaxPool

    def convolution(self, inputs, outputs, kernel, stride, groups):
        padding = kernel // 2
        return mint.nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)

    def average(self):
        return nn.SequentialCell(mint.nn.AdaptiveAvgPool2d(1), mint.nn.Flatten())


def make(name, layers=Layers):
    return networks.resnet(layers(), **networks.ALL[name][0])


def run(name, layers=Layers, *, compiled=False):
    return differentiate(make(name, layers), [networks.ALL[name][1]], compiled=compiled)

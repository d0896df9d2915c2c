"""Networks that give a value for each pixel: UNet, and the DB text detector."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_list.networks.layers import Activation, Residual, convolution, upsample


def two_convolutions(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, 3), convolution(outputs, outputs, 3))


class UNet(nn.Module):
    """Five levels, with padded convolutions and batch norm."""

    LEVELS = 5
    CLASSES = 2

    def __init__(self, width: int) -> None:
        super().__init__()
        steps = list(itertools.pairwise(width << level for level in range(self.LEVELS)))
        self.stem = two_convolutions(3, width)
        self.down = nn.ModuleList(two_convolutions(narrow, wide) for narrow, wide in steps)
        steps.reverse()
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in steps)
        self.merge = nn.ModuleList(two_convolutions(wide, narrow) for narrow, wide in steps)
        self.head = nn.Conv2d(width, self.CLASSES, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        x = self.stem(pixels)
        skipped = []
        for down in self.down:
            skipped.append(x)
            x = down(functional.max_pool2d(x, 2))
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skipped.pop(), up(x)], dim=1))
        return (self.head(x),)


class SqueezeAndExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, channels // 4, 1),
            nn.ReLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


# The large MobileNetV3's blocks, by the stage whose output DB reads:
# kernel, expanded channels, output channels, stride, whether it is gated, activation.
MOBILENET_STAGES: list[list[tuple[int, int, int, int, bool, Activation]]] = [
    [
        (3, 16, 16, 1, False, nn.ReLU),
        (3, 64, 24, 2, False, nn.ReLU),
        (3, 72, 24, 1, False, nn.ReLU),
    ],
    [(5, 72, 40, 2, True, nn.ReLU), *2 * [(5, 120, 40, 1, True, nn.ReLU)]],
    [
        (3, 240, 80, 2, False, nn.Hardswish),
        (3, 200, 80, 1, False, nn.Hardswish),
        *2 * [(3, 184, 80, 1, False, nn.Hardswish)],
        (3, 480, 112, 1, True, nn.Hardswish),
        (3, 672, 112, 1, True, nn.Hardswish),
    ],
    [(5, 672, 160, 2, True, nn.Hardswish), *2 * [(5, 960, 160, 1, True, nn.Hardswish)]],
]


def mobilenet(scale: float, depths: list[int]) -> tuple[nn.ModuleList, list[int]]:
    """The stages, each cut to its depth, and the channels that each gives."""

    def scaled(channels: int) -> int:
        return max(8, int(channels * scale + 4) // 8 * 8)

    inputs = scaled(16)
    stages = nn.ModuleList(nn.Sequential() for _ in depths)
    stages[0].append(convolution(3, inputs, 3, 2, activation=nn.Hardswish))
    widths = []
    for stage, blocks, depth in zip(stages, MOBILENET_STAGES, depths, strict=True):
        for kernel, expanded, outputs, stride, gated, activation in blocks[:depth]:
            expanded, outputs = scaled(expanded), scaled(outputs)
            layers = [
                convolution(inputs, expanded, 1, activation=activation),
                convolution(expanded, expanded, kernel, stride, expanded, activation),
                SqueezeAndExcite(expanded) if gated else nn.Identity(),
                convolution(expanded, outputs, 1, activation=nn.Identity),
            ]
            keeps_shape = stride == 1 and inputs == outputs
            stage.append(Residual(*layers) if keeps_shape else nn.Sequential(*layers))
            inputs = outputs
        widths.append(inputs)
    widths[-1] = scaled(960)
    stages[-1].append(convolution(inputs, widths[-1], 1, activation=nn.Hardswish))
    return stages, widths


class DB(nn.Module):
    """Differentiable binarization as it is deployed, which is the probability map alone."""

    def __init__(self, scale: float, depths: list[int], width: int) -> None:
        super().__init__()
        self.stages, widths = mobilenet(scale, depths)
        quarter = width // 4
        self.lateral = nn.ModuleList(nn.Conv2d(each, width, 1, bias=False) for each in widths)
        self.smooth = nn.ModuleList(nn.Conv2d(width, quarter, 3, 1, 1, bias=False) for _ in widths)
        self.head = nn.Sequential(
            convolution(width, quarter, 3),
            nn.ConvTranspose2d(quarter, quarter, 2, 2),
            nn.BatchNorm2d(quarter),
            nn.ReLU(),
            nn.ConvTranspose2d(quarter, 1, 2, 2),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        levels = []
        for stage, lateral in zip(self.stages, self.lateral, strict=True):
            x = stage(x)
            levels.append(lateral(x))
        for level in reversed(range(len(levels) - 1)):
            levels[level] = levels[level] + upsample(levels[level + 1], 2)
        finest, *coarser = (smooth(x) for smooth, x in zip(self.smooth, levels, strict=True))
        enlarged = [upsample(x, 2 << level) for level, x in enumerate(coarser)]
        return (self.head(torch.cat([finest, *enlarged], dim=1)),)

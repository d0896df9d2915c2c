"""Networks over any framework's layers, so that their parameters have the same names in each."""

from seeded import normal

CLASSES = 10


def normalized(layers, inputs, outputs, kernel, stride=1, groups=1):
    convolution = layers.convolution(inputs, outputs, kernel, stride, groups)
    return layers.sequence(convolution, layers.norm(outputs))


def bottleneck(layers, inputs, width, stride, groups):
    body = layers.sequence(
        normalized(layers, inputs, width, 1),
        layers.relu(),
        normalized(layers, width, width, 3, stride, groups),
        layers.relu(),
        normalized(layers, width, 4 * width, 1),
    )
    keeps_shape = stride == 1 and inputs == 4 * width
    shortcut = (
        layers.identity() if keeps_shape else normalized(layers, inputs, 4 * width, 1, stride)
    )
    return layers.sequence(layers.residual(body, shortcut), layers.relu())


def resnet(layers, depths, first_width, groups=1):
    blocks = []
    channels = first_width
    for stage, depth in enumerate(depths):
        width = first_width << stage
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            blocks.append(bottleneck(layers, channels, width, stride, groups))
            channels = 4 * width
    stem = normalized(layers, 3, first_width, 7, 2), layers.relu(), layers.max_pool()
    return layers.sequence(*stem, *blocks, layers.average(), layers.dense(channels, CLASSES))


# Each has its settings and its images.
QUICK = {
    "narrow ResNet-50": ({"depths": (3, 4, 6, 3), "first_width": 16}, normal(4, 3, 64, 64)),
    "small ResNeXt": ({"depths": (2, 1), "first_width": 8, "groups": 4}, normal(4, 3, 32, 32)),
}
ALL = QUICK | {"ResNet-50": ({"depths": (3, 4, 6, 3), "first_width": 64}, normal(4, 3, 64, 64))}

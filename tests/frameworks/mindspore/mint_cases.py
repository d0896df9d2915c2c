"""Calls of mint that MindSpore's CPU has no kernels for. They mean what PyTorch's do.

A case is a member of nn or nn.functional, its settings and its tensors. Its name starts with an
operator that it needs.
"""

import numpy as np
from seeded import normal

IMAGES = normal(2, 4, 9, 8)
ROWS = 3 * normal(5, 4)
LABELS = np.array([1, 0, 3, 3, 2])
PADDED = {"kernel_size": 3, "stride": 2, "padding": 1}
CHANNELS = {"in_channels": 4, "out_channels": 3}
SPARSE = {"stride": (2, 3), "padding": (1, 2), "dilation": (1, 2), "groups": 2}

CASES = {
    "Conv1DExt": ("Conv1d", {**CHANNELS, **PADDED}, normal(2, 4, 7)),
    "Conv2DExt": ("conv2d", SPARSE, IMAGES, normal(6, 2, 3, 2), normal(6)),
    "Conv2DExt of one image": ("conv2d", {}, IMAGES[0], normal(3, 4, 3, 3), normal(3)),
    "Conv3DExt": ("Conv3d", {**CHANNELS, **PADDED}, normal(1, 4, 4, 5, 6)),
    "ConvTranspose2D": (
        "conv_transpose2d",
        {**SPARSE, "output_padding": (1, 0)},
        IMAGES,
        normal(4, 3, 3, 2),
        normal(6),
    ),
    "MaxPoolWithIndices": ("max_pool2d", {"kernel_size": (2, 3)}, IMAGES),
    "MaxPoolWithIndices ceil": ("max_pool2d", {**PADDED, "ceil_mode": True}, IMAGES),
    "AvgPool2D": ("AvgPool2d", PADDED, IMAGES),
    "AvgPool2D ceil": ("avg_pool2d", {**PADDED, "ceil_mode": True}, IMAGES[0]),
    "AvgPool2D not counting": ("avg_pool2d", {**PADDED, "count_include_pad": False}, IMAGES),
    "AvgPool2D with a divisor": ("avg_pool2d", {**PADDED, "divisor_override": 3}, IMAGES),
    "AdaptiveAvgPool2DExt": ("AdaptiveAvgPool2d", {"output_size": (2, 3)}, IMAGES),
    "BatchNormExt": ("BatchNorm2d", {"num_features": 4, "eps": 0.01, "momentum": 0.3}, IMAGES),
    "BatchNormExt bare": (
        "BatchNorm1d",
        {"num_features": 4, "affine": False, "track_running_stats": False},
        ROWS,
    ),
    "LayerNormExt": ("LayerNorm", {"normalized_shape": (9, 8), "eps": 0.01}, IMAGES),
    "LayerNormExt bare": ("layer_norm", {"normalized_shape": (4,)}, ROWS),
    "GeluExt": ("gelu", {}, ROWS),
    "GeluExt tanh": ("gelu", {"approximate": "tanh"}, ROWS),
    "Tanh": ("tanh", {}, ROWS),  # MindSpore has a kernel, but is more than 1e-5 off
    "Hardtanh": ("relu6", {}, 3 * ROWS),
    "LeakyReLUExt": ("leaky_relu", {"negative_slope": 0.2}, ROWS),
    "SoftmaxBackward": ("softmax", {"dim": 0}, ROWS),
    "LogSoftmaxExt": ("CrossEntropyLoss", {"ignore_index": 3}, ROWS, LABELS),
    "NLLLoss none": ("nll_loss", {"ignore_index": 3, "reduction": "none"}, ROWS, LABELS),
    "MSELossExt": ("mse_loss", {}, ROWS, normal(5, 4, seed=1)),
    "MSELossExt none": ("mse_loss", {"reduction": "none"}, ROWS, normal(5, 4, seed=1)),
    "Embedding": ("embedding", {"padding_idx": -1}, LABELS.reshape(1, 5), normal(4, 3)),
}

# A name starts with that of the optimiser's class.
OPTIMIZERS = {
    "AdamW": {"weight_decay": 0.2, "eps": 0.01},
    "AdamW amsgrad": {"betas": (0.5, 0.6), "amsgrad": True, "maximize": True},
    "Adam": {"weight_decay": 0.2, "eps": 0.01},
    "SGD": {},
    "SGD dampened": {"momentum": 0.8, "dampening": 0.3, "weight_decay": 0.1},
    "SGD nesterov": {"momentum": 0.8, "nesterov": True},
}
STEPS = [(rate, normal(5, 4, seed=step + 2)) for step, rate in enumerate([0.1, 0.3, 0.2])]

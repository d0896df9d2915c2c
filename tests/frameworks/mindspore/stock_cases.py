"""Calls that MindSpore's CPU can run too. A case's name starts with an operator that it needs."""

import contextlib
from functools import partial

import mindspore as ms
import numpy as np
import stock_networks
from differentiation import calling, differentiate
from mindspore import mint, nn, ops
from mindspore.device_context.cpu.op_tuning import threads_num
from seeded import normal

IMAGES = normal(2, 4, 9, 8)
VOLUMES = normal(2, 2, 5, 6, 7)
SEQUENCES = normal(2, 3, 4)
ROWS = 3 * normal(5, 4)
POSITIVE = np.abs(normal(5, 4, seed=1)) + 0.1
KINKS = np.array([-7, -3, -1, 0, 1, 3, 6, 7], np.float32)
LABELS = np.array([1, 0, 3, 3, 2], np.int32)
CLASS_WEIGHTS = np.array([1, 2, 0.5, 3], np.float32)


def with_places(primitive, **keywords):
    """A maker of a max pool whose result also tells where the maxima were."""
    pool = primitive(**keywords)

    def call(x):
        greatest, places = pool(x)
        return greatest + places.astype(x.dtype)

    return lambda: call


def views(x):
    return ops.relu(x.swapaxes(0, 1)[1:, ::2]) * x[:, 1:].T[:, ::2] + x[2, 1].broadcast_to((3, 3))


def weighted_likelihood(reduction):
    loss = ops.NLLLoss(reduction, ignore_index=3)
    weights = ms.Tensor(CLASS_WEIGHTS)

    def call(x, labels):
        return loss(x, labels, weights)[0]

    return lambda: call


def weighted_binary_loss():
    return nn.BCEWithLogitsLoss("sum", ms.Tensor(POSITIVE), ms.Tensor(CLASS_WEIGHTS))


def convolution(*arguments, **keywords):
    return partial(nn.Conv2d, 4, *arguments, **keywords), IMAGES


def transposed(*arguments, **keywords):
    return partial(nn.Conv2dTranspose, 4, *arguments, **keywords), IMAGES


CONVOLUTIONS = {
    "Conv2D same": convolution(6, 3, has_bias=True),
    "Conv2D same, uneven": convolution(6, (2, 4), (2, 3)),
    "Conv2D same, dilated": convolution(3, 3, 2, dilation=(2, 3)),
    "Conv2D same, skipping": convolution(3, 1, 3),
    "Conv2D valid": convolution(6, (3, 2), 2, "valid", dilation=2),
    "Conv2D pad": convolution(6, 3, 2, "pad", (1, 2, 0, 3)),
    "Conv2D pad, beyond the kernel": convolution(2, 1, 1, "pad", 2),
    "Conv2DBackpropInput grouped": convolution(6, 3, 1, "pad", 1, group=2),
    "Conv2DBackpropFilter depthwise": convolution(8, 5, 2, group=4),
    "Conv2D of sequences": (partial(nn.Conv1d, 3, 5, 2, 2, "pad", 1, dilation=2), SEQUENCES),
    "Conv2DBackpropInput as transposed": transposed(6, 3, 2, has_bias=True),
    "Conv2DBackpropInput as transposed, valid": transposed(6, (2, 3), 3, "valid", group=2),
    "Conv2DBackpropInput as transposed, pad": transposed(2, 4, 2, "pad", (1, 0, 2, 1), dilation=2),
    "Conv3D same": (partial(nn.Conv3d, 2, 3, (2, 3, 2), (1, 2, 3), has_bias=True), VOLUMES),
    "Conv3D pad": (partial(nn.Conv3d, 2, 3, 2, 2, "pad", (1, 0, 0, 1, 1, 1), 2), VOLUMES),
    "Conv3DTranspose same": (partial(nn.Conv3dTranspose, 2, 3, 3, 2), VOLUMES),
    "Conv3DTranspose pad": (
        partial(nn.Conv3dTranspose, 2, 3, 3, 2, "pad", 1, output_padding=1),
        VOLUMES,
    ),
}

POOLS = {
    "MaxPool same": (partial(nn.MaxPool2d, 3, 2, "same"), IMAGES - 5),
    "MaxPool valid, with ties": (partial(nn.MaxPool2d, (2, 3), (2, 1)), IMAGES.round()),
    "MaxPool3D same": (partial(ops.MaxPool3D, 3, 2, "same"), VOLUMES),
    "MaxPool3D pad": (partial(ops.MaxPool3D, 3, 2, "pad", 1, ceil_mode=True), VOLUMES),
    "MaxPool3DWithArgmax flat": (partial(nn.MaxPool2d, 3, 2, "pad", 1), IMAGES.round()),
    "MaxPool3DWithArgmax ceil": (
        with_places(ops.MaxPool3DWithArgmax, ksize=2, strides=2, pads=1, ceil_mode=True),
        VOLUMES,
    ),
    "MaxPoolWithArgmaxV2 dilated": (
        with_places(ops.MaxPoolWithArgmaxV2, kernel_size=(3, 2), pads=(1, 0), dilation=(1, 2)),
        IMAGES,
    ),
    "MaxPoolWithArgmaxV2 ceil": (calling(ops.max_pool2d, 3, 2, 1, ceil_mode=True), IMAGES),
    "AvgPool same": (partial(nn.AvgPool2d, (3, 4), 2, "same"), IMAGES),
    "AvgPool valid": (partial(nn.AvgPool2d, 3, (1, 2)), IMAGES),
    "AvgPool3D flat": (partial(nn.AvgPool2d, 3, 2, "pad", 1), IMAGES),
    "AvgPool3D same": (partial(ops.AvgPool3D, 3, 2, "same"), VOLUMES),
    "AvgPool3D ceil": (calling(ops.avg_pool2d, 3, 2, 1, True), IMAGES),
    "AvgPool3D ceil, not counting padding": (calling(ops.avg_pool2d, 3, 2, 1, True, False), IMAGES),
    "AvgPool3D with a divisor": (calling(ops.avg_pool3d, 3, 2, 1, True, True, 5), VOLUMES),
    "AdaptiveAvgPool2D global": (partial(nn.AdaptiveAvgPool2d, 1), IMAGES),
    "AdaptiveAvgPool2D uneven": (partial(nn.AdaptiveAvgPool2d, (4, 11)), IMAGES[0]),
}

NORMS = {
    "BatchNorm training": (partial(nn.BatchNorm2d, 4, 1e-2, 0.7), IMAGES),
    "BatchNorm of rows": (partial(nn.BatchNorm1d, 4), ROWS),
    "BatchNorm frozen": (partial(nn.BatchNorm2d, 4, use_batch_statistics=False), IMAGES),
    "LayerNorm last": (partial(nn.LayerNorm, (4,)), SEQUENCES),
    "LayerNorm of two axes": (partial(nn.LayerNorm, (3, 4), 1, 1, epsilon=0.1), SEQUENCES),
    "LayerNorm with fewer weights": (partial(nn.LayerNorm, (4,), 1, 2), SEQUENCES),
    "GroupNorm": (partial(nn.GroupNorm, 2, 4, 1e-2), IMAGES),
    "Softmax": (partial(nn.Softmax, 1), SEQUENCES),
    "LogSoftmax": (partial(nn.LogSoftmax, 0), ROWS),
}

MATRICES = {
    "MatMul dense": (partial(nn.Dense, 4, 6), SEQUENCES),
    "MatMul dense with relu": (partial(nn.Dense, 4, 6, activation="relu"), ROWS),
    "MatMul transposed": (partial(ops.MatMul, True, True), ROWS, normal(3, 5)),
    "MatMul of a vector": (calling(mint.matmul), ROWS, normal(4)),
    "BatchMatMul transposed": (partial(ops.BatchMatMul, True), SEQUENCES, normal(2, 3, 5)),
    "BatchMatMul broadcast": (calling(ops.matmul), normal(2, 1, 3, 4), normal(3, 4, 2)),
    "BatchMatMulExt": (calling(mint.bmm), SEQUENCES, normal(2, 4, 5)),
    "BatchMatMul encoder": (partial(nn.TransformerEncoderLayer, 4, 2, 8, 0.0, "gelu"), SEQUENCES),
    "ReduceSum": (calling(ops.sum, (0, -1), True), SEQUENCES),
    "ReduceMean of all": (calling(ops.mean), SEQUENCES),
    "ReduceMax": (calling(ops.amax, 1), SEQUENCES),
    "ReduceMin": (calling(ops.amin, -1), SEQUENCES),
    "Gather embedding": (partial(nn.Embedding, 4, 3), LABELS.reshape(1, 5)),
    "Gather along columns": (calling(ops.gather, 1), ROWS, LABELS),
    "GatherD": (calling(ops.gather_elements, 0, ms.Tensor([[-1, 2], [4, 2]])), ROWS),
}

LOSSES = {
    "SparseSoftmaxCrossEntropyWithLogits": (
        partial(nn.SoftmaxCrossEntropyWithLogits, True, "mean"),
        ROWS,
        LABELS,
    ),
    "SoftmaxCrossEntropyWithLogits": (nn.SoftmaxCrossEntropyWithLogits, ROWS, POSITIVE),
    "GatherD cross-entropy": (
        partial(nn.CrossEntropyLoss, ignore_index=3, label_smoothing=0.1),
        ROWS,
        LABELS,
    ),
    "NLLLoss mean": (weighted_likelihood("mean"), ROWS, LABELS),
    "NLLLoss sum": (weighted_likelihood("sum"), ROWS, LABELS),
    "BCEWithLogitsLoss": (nn.BCEWithLogitsLoss, ROWS, POSITIVE),
    "BCEWithLogitsLoss weighted": (weighted_binary_loss, ROWS, POSITIVE),
    "Square error": (nn.MSELoss, ROWS, POSITIVE),
}

ACTIVATIONS = "ReLU", "ReLU6", "HSwish", "HSigmoid", "GeLU", "Sigmoid", "Abs", "Neg"
FUNCTIONS = "Sqrt", "Rsqrt", "Exp", "Log", "Erf", "Sin", "Cos", "Reciprocal"
OF_TWO = "Add", "Sub", "Mul", "Div", "RealDiv", "Pow", "Maximum", "Minimum"
ELEMENTWISE = {
    **{name: (getattr(ops, name), KINKS) for name in ACTIVATIONS},
    **{name: (getattr(ops, name), POSITIVE) for name in FUNCTIONS},
    **{name: (getattr(ops, name), POSITIVE, normal(3, 1, 4)) for name in OF_TWO},
    "AddExt": (calling(mint.add, alpha=0.3), ROWS, POSITIVE),
    "SubExt": (calling(mint.sub, alpha=2), ROWS, POSITIVE),
    "Mul of rank 0": (ops.Mul, normal(), normal(seed=1)),
    "Mul of views": (calling(views), ROWS),
    "Mul of nothing": (ops.Mul, normal(0, 4), normal(4)),
    "Mul by integers": (ops.Mul, normal(5), LABELS),
}

CASES = CONVOLUTIONS | POOLS | NORMS | MATRICES | LOSSES | ELEMENTWISE


def run(name, *, compiled=False):
    make, *arrays = CASES[name]
    return differentiate(make(), arrays, compiled=compiled)


OPTIMIZERS = {
    "ApplyMomentum": partial(nn.Momentum, learning_rate=0.1, momentum=0.8, weight_decay=0.1),
    "SGD plain": partial(nn.SGD, learning_rate=[0.1, 0.3, 0.2]),
    "SGD dampened": partial(nn.SGD, momentum=0.8, dampening=0.3, weight_decay=0.1),
    "SGD nesterov": partial(nn.SGD, momentum=0.8, nesterov=True),
    "Adam": partial(nn.Adam, learning_rate=0.1, eps=0.01),
    "Adam nesterov": partial(nn.Adam, learning_rate=0.1, use_nesterov=True),
    "AdamWeightDecay": partial(nn.AdamWeightDecay, learning_rate=0.1, weight_decay=0.2),
}
GRADIENTS = normal(3, 5, 4)


def optimize(name, *, compiled=False):
    """Every parameter of the optimiser, after some steps."""
    optimizer = OPTIMIZERS[name]([ms.Parameter(ms.Tensor(ROWS), "weight")])

    def step(gradient):
        optimizer((gradient,))

    for gradient in GRADIENTS:
        (ms.jit(step) if compiled else step)(ms.Tensor(gradient))
    return {each.name: each.asnumpy() for each in optimizer.get_parameters()}


def run_all(branches):
    """Every case, and each network that has branches."""
    threads_num(1)  # on a busy machine, its threads take minutes to wait for each other
    with contextlib.suppress(SystemError):  # with NumPy 2, the first such call fails
        ops.Squeeze(0)(ms.Tensor([[1.0]]))
    results = {name: run(name) for name in CASES}
    results |= {name: optimize(name) for name in OPTIMIZERS}
    return results | {name: stock_networks.run(name, sides) for name, sides in branches.items()}

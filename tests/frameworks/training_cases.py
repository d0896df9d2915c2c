"""The operands and attributes on which each training operator is compared with PyTorch."""

import itertools
import math

import pytorch_operators as forward
import torch
from reference_cases import BOTH, SHAPE, cases_of, every, optional, ordinary, tied, windows
from reference_cases import average_pool as average_pool_cases
from reference_cases import max_pool as max_pool_cases


def scalar(number):
    return torch.tensor(number, dtype=torch.float32)


def gradient_for(result, dtype):
    return ordinary(dtype, *result.shape)


def with_a_nan(x):
    x.view(-1)[x.numel() // 2] = math.nan
    return x


@cases_of("relu_backward", "silu_backward")
def activation(dtype):
    for x in (tied(dtype, *SHAPE), with_a_nan(4 * ordinary(dtype, *SHAPE))):
        yield [x, gradient_for(x, dtype)], {}


@cases_of("gelu_backward")
def gelu(dtype):
    for inputs, _ in activation(dtype):
        yield from ((inputs, choice) for choice in every(approximation=["none", "tanh"]))


@cases_of("sigmoid_backward", "tanh_backward")
def saturating(dtype):
    # PyTorch's 1 - y * y is exact for so few bits.
    y = with_a_nan(torch.arange(-64, 65) / 64).to(dtype)
    yield [y, gradient_for(y, dtype)], {}


@cases_of("softmax_backward", "log_softmax_backward")
def softmax(dtype):
    for attributes in every(axis=[0, 1, -1]):
        yield [with_a_nan(ordinary(dtype, *SHAPE)), ordinary(dtype, *SHAPE)], attributes


@cases_of("layer_norm_backward", "rms_norm_backward")
def row_norm(dtype):
    for x, (weight,) in itertools.product(
        (ordinary(dtype, *SHAPE), ordinary(dtype, 6)), optional(ordinary(dtype, 6))
    ):
        yield [x, gradient_for(x, dtype), weight], {}
        yield [x, gradient_for(x, dtype), weight], {"epsilon": 0.3}


@cases_of("batch_norm_training")
def batch_norm_training(dtype):
    for x in (ordinary(dtype, 4, 5), with_a_nan(ordinary(dtype, 2, 5, 3, 4) + 30)):
        for weight, bias in optional(ordinary(dtype, 5), ordinary(dtype, 5)):
            yield [x, weight, bias], {}
            yield [x, weight, bias], {"epsilon": 0.3}


@cases_of("batch_norm_backward")
def batch_norm_backward(dtype):
    statistics = [ordinary(dtype, 5), ordinary(dtype, 5).abs() + 0.1]
    for x in (ordinary(dtype, 4, 5), with_a_nan(ordinary(dtype, 2, 5, 3, 4))):
        for (weight,) in optional(ordinary(dtype, 5)):
            yield [x, gradient_for(x, dtype), *statistics, weight], {}


@cases_of("attention_backward")
def attention(dtype):
    mask = ordinary(torch.bool, 3, 1, 4, 7)
    mask[0, 0, 2] = False
    bias = ordinary(dtype, 6, 4, 7).masked_fill(ordinary(torch.bool, 6, 4, 7), -math.inf)
    shapes = [(3, 4, 6, 8), (3, 7, 2, 8), (3, 7, 2, 5), (3, 4, 6, 5)]
    for limits in optional(mask, bias):
        for attributes in every(scale=[0.4], causal=["none", "top_left", "bottom_right"]):
            yield [*(ordinary(dtype, *shape) for shape in shapes), *limits], attributes


@cases_of("convolution_backward_weight")
def convolution(dtype):
    for (space, kernel, window), groups in itertools.product(windows(), (1, 2)):
        x = ordinary(dtype, 2, 4, *space)
        weight = torch.zeros(6, 4 // groups, *kernel)
        result = forward.convolution(x.float(), weight, None, groups=groups, **window)
        yield [x, gradient_for(result, dtype)], window | {"kernel": kernel, "groups": groups}


@cases_of("max_pool_indices")
def max_pool_indices(dtype):
    for (x,), attributes in max_pool_cases(dtype):
        # PyTorch's padding is even, and of several NaNs it takes the last.
        if attributes["pads_begin"] == attributes["pads_end"]:
            yield [with_a_nan(tied(dtype, *x.shape))], attributes


@cases_of("max_pool_backward")
def max_pool_backward(dtype):
    for (x,), attributes in max_pool_cases(dtype):
        gradient = gradient_for(forward.max_pool(x.float(), **attributes), dtype)
        yield [with_a_nan(tied(dtype, *x.shape)), gradient], attributes


@cases_of("average_pool_backward")
def average_pool_backward(dtype):
    for (x,), attributes in average_pool_cases(dtype):
        yield [x, gradient_for(forward.average_pool(x.float(), **attributes), dtype)], attributes


@cases_of("embedding_backward")
def embedding(dtype):
    for attributes in every(rows=[7], padding_index=[-1, 0, 6]):
        for index_dtype in (torch.int32, torch.int64):
            indices = torch.randint(7, (3, 9), dtype=index_dtype)
            yield [ordinary(dtype, 3, 9, 5), indices], attributes


@cases_of("cross_entropy")
def cross_entropy(dtype):
    logits = 4 * ordinary(dtype, 6, 5)
    yield [logits, torch.tensor([0, 4, -100, 2, 2, 1])], {}
    yield [logits, torch.tensor([0, 4, 3, 2, 2, 1], dtype=torch.int32)], {"ignored_label": 2}


@cases_of("cross_entropy_backward")
def cross_entropy_backward(dtype):
    return [([*inputs, ordinary(dtype, 6)], ignored) for inputs, ignored in cross_entropy(dtype)]


SKIPS = (None, torch.tensor(False), torch.tensor(True))


@cases_of("sgd_step")
def sgd(dtype):
    # PyTorch takes no dampening with Nesterov's momentum.
    rules = [{}, {"dampening": 0.25}, {"nesterov": True}]
    for attributes, skip in itertools.product(rules, SKIPS):
        tensors = [ordinary(dtype, *SHAPE) for _ in range(3)]
        yield [*tensors, scalar(0.1), scalar(0.9), scalar(0.01), skip], attributes


@cases_of("adamw_step")
def adamw(dtype):
    for epsilon, step, skip in itertools.product((1e-8, 0.5), (1, 7, 5000), SKIPS):
        parameter, first, second, gradient = (ordinary(dtype, *SHAPE) for _ in range(4))
        scalars = map(scalar, (0.1, 0.1, 0.001, 0.01, step))
        yield [parameter, first, second.abs(), gradient, *scalars, skip], {"epsilon": epsilon}


@cases_of("unscale")
def unscale(dtype):
    for last, overflowed in itertools.product((1, math.inf, -math.inf, math.nan), BOTH):
        gradient = ordinary(dtype, 9)
        gradient[-1] = last
        yield [gradient, scalar(1 / 3), torch.tensor(overflowed)], {}


@cases_of("update_loss_scale")
def update_loss_scale(_):
    for scale, good_steps, overflowed in itertools.product((1024, 2.0**127), (0, 2, 3), BOTH):
        inputs = [scalar(scale), torch.tensor(good_steps).int(), torch.tensor(overflowed)]
        yield inputs, {"growth": 3.0, "backoff": 0.25, "interval": 3}

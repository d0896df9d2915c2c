"""Tenon's training operators in terms of PyTorch, on f64, i64 and bool tensors.

A gradient comes from autograd over the forward operator wherever its operands allow that, and a
step from the optimiser that PyTorch's users run.
"""

import pytorch_operators as forward
import torch
import torch.nn.functional as functional
from pytorch_operators import OPERATORS, operator

aten = torch.ops.aten


def gradients(function, inputs, gradient):
    leaves = [x.clone().requires_grad_() for x in inputs]
    results = torch.autograd.grad(function(*leaves), leaves, gradient)
    return results if len(results) > 1 else results[0]


def backward_of(name):
    def backward(x, gradient, **attributes):
        return gradients(lambda leaf: OPERATORS[name](leaf, **attributes), [x], gradient)

    return backward


OPERATORS |= {
    f"{name}_backward": backward_of(name)
    for name in ("relu", "gelu", "silu", "max_pool", "average_pool")
} | {
    "sigmoid_backward": lambda y, gradient: aten.sigmoid_backward(gradient, y),
    "tanh_backward": lambda y, gradient: aten.tanh_backward(gradient, y),
}


@operator
def softmax_backward(y, gradient, axis):
    return aten._softmax_backward_data(gradient, y, axis, y.dtype)


@operator
def log_softmax_backward(y, gradient, axis):
    return aten._log_softmax_backward_data(gradient, y, axis, y.dtype)


def or_ones(weight, length):
    return torch.ones(length, dtype=torch.float64) if weight is None else weight


@operator
def layer_norm_backward(x, gradient, weight, **epsilon):
    weight = or_ones(weight, x.shape[-1])
    inputs = [x, weight, torch.zeros_like(weight)]
    return gradients(lambda *leaves: forward.layer_norm(*leaves, **epsilon), inputs, gradient)


@operator
def rms_norm_backward(x, gradient, weight, **epsilon):
    inputs = [x, or_ones(weight, x.shape[-1])]
    return gradients(lambda *leaves: forward.rms_norm(*leaves, **epsilon), inputs, gradient)


@operator
def batch_norm_training(x, weight, bias, epsilon=1e-5):
    result = functional.batch_norm(x, None, None, weight, bias, training=True, eps=epsilon)
    variance, mean = torch.var_mean(x.transpose(0, 1).flatten(1), 1, correction=0)
    return result, mean, variance


@operator
def batch_norm_backward(x, gradient, mean, inverse_deviation, weight):
    weight = or_ones(weight, x.shape[1])
    return aten.native_batch_norm_backward(
        gradient, x, weight, None, None, mean, inverse_deviation, True, 0.0, [True] * 3
    )


@operator
def attention_backward(query, key, value, gradient, mask, bias, **rules):
    def attend(*leaves):
        return forward.attention(*leaves, None, mask, bias, hidden_row="zero", **rules)

    return gradients(attend, [query, key, value], gradient)


@operator
def convolution_backward_weight(x, gradient, *, kernel, **window):
    weight = x.new_zeros(gradient.shape[1], x.shape[1] // window["groups"], *kernel)
    return gradients(lambda leaf: forward.convolution(x, leaf, None, **window), [weight], gradient)


@operator
def max_pool_indices(x, *, kernel, strides, dilations, pads_begin, pads_end, ceil_mode):
    pool = getattr(functional, f"max_pool{len(kernel)}d_with_indices")
    return pool(x, kernel, strides, pads_begin, dilations, ceil_mode=ceil_mode)[1]


@operator
def embedding_backward(gradient, indices, *, rows, padding_index):
    padding = None if padding_index == -1 else padding_index
    table = gradient.new_zeros(rows, gradient.shape[-1])
    return gradients(lambda leaf: functional.embedding(indices, leaf, padding), [table], gradient)


@operator
def cross_entropy(logits, labels, ignored_label=-100):
    return functional.cross_entropy(logits, labels, ignore_index=ignored_label, reduction="none")


@operator
def cross_entropy_backward(logits, labels, gradient, **ignored):
    return gradients(lambda leaf: cross_entropy(leaf, labels, **ignored), [logits], gradient)


def take_step(optimizer_class, parameter, gradient, state, skip, **options):
    """Gives the parameter and the tensors of its state. A scaler skips by not calling `step`."""
    parameter = parameter.clone()
    parameter.grad = gradient.clone()
    optimizer = optimizer_class([parameter], **options)
    optimizer.state[parameter] = {name: value.clone() for name, value in state.items()}
    if not skip:
        optimizer.step()
    return parameter, *optimizer.state[parameter].values()


@operator
def sgd_step(parameter, velocity, gradient, learning_rate, momentum, weight_decay, skip, **rules):
    rules |= {"lr": learning_rate.item(), "momentum": momentum.item()}
    rules |= {"weight_decay": weight_decay.item()}
    state = {"momentum_buffer": velocity}
    return take_step(torch.optim.SGD, parameter, gradient, state, skip, **rules)


@operator
def adamw_step(parameter, first_moment, second_moment, gradient, *scalars, epsilon):
    learning_rate, first_rate, second_rate, weight_decay, step, skip = scalars
    options = {"lr": learning_rate.item(), "weight_decay": weight_decay.item(), "eps": epsilon}
    options |= {"betas": (1 - first_rate.item(), 1 - second_rate.item())}
    state = {"exp_avg": first_moment, "exp_avg_sq": second_moment, "step": step - 1}
    return take_step(torch.optim.AdamW, parameter, gradient, state, skip, **options)[:3]


@operator
def unscale(gradient, inverse_scale, overflowed):
    result, found = gradient.clone(), overflowed.float()
    torch._amp_foreach_non_finite_check_and_unscale_([result], found, inverse_scale.float())
    return result, found != 0


@operator
def update_loss_scale(scale, good_steps, overflowed, *, growth, backoff, interval):
    scale, good_steps = scale.float(), good_steps.int()
    torch._amp_update_scale_(scale, good_steps, overflowed.float(), growth, backoff, interval)
    return scale, good_steps

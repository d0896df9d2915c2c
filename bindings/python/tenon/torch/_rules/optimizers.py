"""The fused optimiser steps, and what GradScaler needs."""

from collections.abc import Iterator
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Operand, RefusalError, Term


def _number(call: Call, value: Operand) -> Term:
    return call.lift(value, torch.float32).reshape([])


def _gradients(
    call: Call, gradients: list[Term], scale: Term | None, skip: Term | None
) -> Iterator[Term]:
    """Unscaled, as they are also left unless the step is skipped, and pointing uphill."""
    for tensor, gradient in zip(call.given["grads"], gradients, strict=True):
        if gradient.dtype == torch.float64:
            raise RefusalError("Tenon's fused steps take their rates in f32, too coarse for f64")
        if scale is not None:
            unscaled = (gradient.widened() / _number(call, scale)).to(gradient.dtype)
            gradient = unscaled if skip is None else skip.select(gradient, unscaled)
            call.write(tensor, gradient)
        yield -gradient if call.given["maximize"] else gradient


def _skip(overflowed: Term | None) -> Term | None:
    return None if overflowed is None else overflowed.to(torch.bool).reshape([])


@rule("_fused_sgd_ _fused_sgd_.tensor_lr", operands="lr momentum weight_decay", has_meta=False)
def sgd(
    call: Call,
    parameters: list[Term],
    gradients: list[Term],
    velocities: list[Term],
    decay: Operand,
    momentum: Operand,
    rate: Operand,
    dampening: float,
    nesterov: bool,
    _maximize: bool,
    is_first_step: bool,
    scale: Term | None,
    overflowed: Term | None,
) -> None:
    skip = _skip(overflowed)
    numbers = [_number(call, each) for each in (rate, momentum, decay)]
    # The first velocity is the gradient itself: what a velocity of zero gives without dampening.
    starts = is_first_step or not velocities
    attributes = {"dampening": 0.0 if starts else float(dampening), "nesterov": int(nesterov)}
    for index, gradient in enumerate(_gradients(call, gradients, scale, skip)):
        parameter = parameters[index]
        velocity = parameter.like(0).expand(parameter.shape) if starts else velocities[index]
        parameter, velocity = parameter.apply_for(
            2, "sgd_step", velocity, gradient, *numbers, skip, **attributes
        )
        call.write(call.given["self"][index], parameter)
        if velocities:
            call.write(call.given["momentum_buffer_list"][index], velocity)


@rule(
    "_fused_adam_ _fused_adam_.tensor_lr _fused_adamw_ _fused_adamw_.tensor_lr",
    operands="lr beta1 weight_decay",
    has_meta=False,
)
def adam(
    call: Call,
    parameters: list[Term],
    gradients: list[Term],
    first_moments: list[Term],
    second_moments: list[Term],
    _greatest_moments: list[Term],
    steps: list[Term],
    rate: Operand,
    beta1: Operand,
    beta2: float,
    decay: Operand,
    epsilon: float,
    amsgrad: bool,
    _maximize: bool,
    scale: Term | None,
    overflowed: Term | None,
) -> None:
    """Schedules change beta1, so it is an operand. beta2 is too near 1 to be one in f32."""
    if amsgrad:
        raise RefusalError("Tenon's fused step has no amsgrad")
    skip = _skip(overflowed)
    decays_gradient = call.name == "_fused_adam_" and call.given["weight_decay"] != 0
    numbers = [_number(call, rate), 1 - _number(call, beta1), _number(call, 1 - beta2)]
    numbers.append(_number(call, 0 if decays_gradient else decay))
    for index, gradient in enumerate(_gradients(call, gradients, scale, skip)):
        parameter = parameters[index]
        if decays_gradient:
            gradient = (gradient.widened() + parameter.widened() * _number(call, decay)).to(
                gradient.dtype
            )
        state = first_moments[index], second_moments[index]
        step = _number(call, steps[index])
        results = parameter.apply_for(
            3, "adamw_step", *state, gradient, *numbers, step, skip, epsilon=float(epsilon)
        )
        for name, result in zip(("self", "exp_avgs", "exp_avg_sqs"), results, strict=True):
            call.write(call.given[name][index], result)


@rule("_amp_foreach_non_finite_check_and_unscale_", has_meta=False)
def unscale(call: Call, gradients: list[Term], found: Term, inverse_scale: Term) -> None:
    overflowed = found.to(torch.bool).reshape([])
    factor = _number(call, inverse_scale)
    for tensor, gradient in zip(call.given["self"], gradients, strict=True):
        unscaled, overflowed = gradient.apply_for(2, "unscale", factor, overflowed)
        call.write(tensor, unscaled)
    call.write(call.given["found_inf"], overflowed)


@rule("_amp_update_scale_", has_meta=False)
def update_scale(call: Call, scale: Term, good_steps: Term, found: Term, *schedule: Any) -> None:
    growth, backoff, interval = schedule
    scale, good_steps = scale.reshape([]).apply_for(
        2,
        "update_loss_scale",
        good_steps.reshape([]),
        _skip(found),
        growth=float(growth),
        backoff=float(backoff),
        interval=interval,
    )
    call.write(call.given["self"], scale)
    call.write(call.given["growth_tracker"], good_steps)

"""The inference shortcuts of nn.MultiheadAttention and nn.TransformerEncoder.

Those modules take them on any outside device, and PyTorch has no decomposition of them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_PADDING_MASK = 1  # the `mask_type` of a mask [B, S]; the others broadcast as they are


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _width: int,
    heads: int,
    input_weight: Tensor,
    input_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    mask: Tensor | None = None,
    gives_weights: bool = True,
    averages_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    projections = zip((query, key, value), input_weight.chunk(3), input_bias.chunk(3), strict=True)
    query, key, value = (
        functional.linear(*each).unflatten(-1, (heads, -1)).transpose(1, 2) for each in projections
    )
    visible = None if mask is None else ~mask.bool()
    if visible is not None and mask_type == _PADDING_MASK:
        visible = visible[:, None, None]
    if gives_weights:
        scores = query @ key.mT * query.shape[-1] ** -0.5
        weights = (scores if visible is None else scores.where(visible, -torch.inf)).softmax(-1)
        mixed = weights @ value
        weights = weights.mean(1) if averages_weights else weights
    else:
        mixed = functional.scaled_dot_product_attention(query, key, value, visible)
        weights = None
    return functional.linear(mixed.transpose(1, 2).flatten(2), output_weight, output_bias), weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    input_weight: Tensor,
    input_bias: Tensor,
    output_weight: Tensor,
    output_bias: Tensor,
    uses_gelu: bool,
    norms_first: bool,
    epsilon: float,
    first_norm_weight: Tensor,
    first_norm_bias: Tensor,
    second_norm_weight: Tensor,
    second_norm_bias: Tensor,
    up_weight: Tensor,
    up_bias: Tensor,
    down_weight: Tensor,
    down_bias: Tensor,
    mask: Tensor | None = None,
    mask_type: int | None = None,
) -> Tensor:
    def attend(x: Tensor) -> Tensor:
        weights = input_weight, input_bias, output_weight, output_bias
        return _attention(
            x, x, x, width, heads, *weights, mask=mask, gives_weights=False, mask_type=mask_type
        )[0]

    def feed_forward(x: Tensor) -> Tensor:
        hidden = functional.linear(x, up_weight, up_bias)
        activated = functional.gelu(hidden) if uses_gelu else hidden.relu()
        return functional.linear(activated, down_weight, down_bias)

    for layer, weight, bias in (
        (attend, first_norm_weight, first_norm_bias),
        (feed_forward, second_norm_weight, second_norm_bias),
    ):
        if norms_first:
            x = x + layer(functional.layer_norm(x, x.shape[-1:], weight, bias, epsilon))
        else:
            x = functional.layer_norm(x + layer(x), x.shape[-1:], weight, bias, epsilon)
    return x


def _suits_nested_tensors(_x: Tensor, _mask: Tensor) -> bool:
    """Tenon has none, so the encoder keeps its padding, as it does in training."""
    return False


KERNELS: dict[str, Callable[..., Any]] = {
    "_native_multi_head_attention": _attention,
    "_transformer_encoder_layer_fwd": _encoder_layer,
    "_nested_tensor_from_mask_left_aligned": _suits_nested_tensors,
}

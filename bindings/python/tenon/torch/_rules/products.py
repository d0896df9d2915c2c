"""Matrix products and attention."""

import math
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Term

_NARROW_INTEGERS = (torch.int8, torch.int16, torch.uint8)


def _require_one_dtype(*terms: Term) -> None:
    if len({term.dtype for term in terms}) > 1:
        raise RuntimeError("the operands of a product must have one dtype")


@rule("mm bmm")
def product(call: Call, a: Term, b: Term) -> Term:
    _require_one_dtype(a, b)
    if a.dtype in _NARROW_INTEGERS:
        a, b = a.to(torch.int32), b.to(torch.int32)
    return a.apply("matmul", b)


@rule("addmm baddbmm")
def add_product(call: Call, addend: Term, a: Term, b: Term, beta: float, alpha: float) -> Term:
    _require_one_dtype(addend, a, b)
    is_bias = call.name == "addmm" and addend.shape == b.shape[1:]
    if is_bias and alpha == beta == 1 and a.dtype.is_floating_point:
        return a.apply("linear", b, addend)
    scaled = call.lift(product(call, a.widened(), b.widened())) * alpha
    # A beta of 0 hides even a NaN.
    return scaled if beta == 0 else scaled + call.lift(addend) * beta


@rule("addbmm")
def add_summed_products(
    call: Call, addend: Term, a: Term, b: Term, beta: float, alpha: float
) -> Term:
    batch, rows, depth = a.shape
    a = a.swap(0, 1).reshape([rows, batch * depth])
    return add_product(call, addend, a, b.reshape([batch * depth, b.shape[2]]), beta, alpha)


def _attention_attributes(query: Term, is_causal: bool, scale: float | None) -> dict[str, Any]:
    return {
        "scale": 1 / math.sqrt(query.shape[-1]) if scale is None else float(scale),
        "causal": "top_left" if is_causal else "none",
    }


def _by_token(*terms: Term) -> list[Term]:
    """PyTorch has the heads before the tokens, and Tenon after them."""
    return [term.swap(1, 2) for term in terms]


@rule("_scaled_dot_product_fused_attention_overrideable")
def attention(
    call: Call,
    query: Term,
    key: Term,
    value: Term,
    bias: Term | None,
    dropout: float,
    is_causal: bool,
    _debug: bool,
    scale: float | None,
) -> list[Term]:
    """The other results are for the backward operator, and Tenon's needs none of them."""
    if dropout != 0:
        raise RuntimeError("Tenon's attention has no dropout")
    query, key, value = _by_token(query, key, value)
    bias = None if bias is None else bias.to(query.dtype)
    attributes = _attention_attributes(query, is_causal, scale)
    return _by_token(query.apply("attention", key, value, None, None, bias, **attributes))


@rule("_scaled_dot_product_fused_attention_overrideable_backward")
def attention_backward(
    call: Call, gradient: Term, query: Term, key: Term, value: Term, bias: Term | None, *_: Any
) -> list[Term]:
    query, *others = _by_token(query, key, value, gradient)
    bias = None if bias is None else bias.to(query.dtype)
    attributes = _attention_attributes(query, call.given["is_causal"], call.given["scale"])
    return _by_token(*query.apply_for(3, "attention_backward", *others, None, bias, **attributes))

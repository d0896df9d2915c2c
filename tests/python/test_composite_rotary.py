"""Rotary embeddings are found in their spelt-out forms, and near misses are not."""

import numpy as np
import pytest
from graphs import normal
from rewrite_check import reshape, rewritten, transpose, with_element

from tenon import ops
from tenon.ops import add, mul, sub

B, H, T, R = 2, 3, 5, 4
# The shape of x, and that of its angles.
LAYOUTS = {
    "heads first": ((B, H, T, 2 * R), (B, 1, T, R)),
    "tokens first": ((B, T, H, 2 * R), (T, 1, R)),
    "one token": ((B, H, 1, 2 * R), (1, 1, 1, R)),
    "no batch": ((H, T, 2 * R), (T, R)),
}


def join(*parts):
    return ops.concat(*parts, axis=-1)


def interleave(u, v):
    return reshape(join(reshape(u, *u.shape, 1), reshape(v, *v.shape, 1)), *u.shape[:-1], 2 * R)


def halves(x):
    return ops.slice(x, axis=-1, end=R), ops.slice(x, axis=-1, start=R, end=2 * R)


def alternate(x):
    return ops.slice(x, axis=-1, step=2), ops.slice(x, axis=-1, start=1, step=2)


def unstack(x):
    pairs = reshape(x, *x.shape[:-1], R, 2)
    return [ops.gather(pairs, x.graph.constant(np.int64(side)), axis=-1) for side in (0, 1)]


def repeat_each(angles):
    repeated = ops.broadcast(reshape(angles, *angles.shape, 1), shape=[*angles.shape, 2])
    return reshape(repeated, *angles.shape[:-1], 2 * R)


def by_turning(x, cos, sin, split=halves, merge=join):
    u, v = split(x)
    return add(mul(x, cos), mul(sin, merge(ops.neg(v), u)))


def by_sum(x, wide_angles, split=halves, merge=join):
    cos, sin = (mul(function(wide_angles), 1.25) for function in (ops.cos, ops.sin))
    return by_turning(x, cos, sin, split, merge)


def by_parts(x, angles, split=halves, merge=join, first=sub):
    (u, v), cos, sin = split(x), ops.cos(angles), ops.sin(angles)
    return merge(first(mul(u, cos), mul(sin, v)), add(mul(u, sin), mul(cos, v)))


FORMS = {
    "rotate half": lambda x, angles: by_sum(x, join(angles, angles)),
    "rotate every two": lambda x, angles: by_sum(x, repeat_each(angles), alternate, interleave),
    "stacked table": lambda x, a: by_sum(x, interleave(a, a), unstack, interleave),
    "halves": by_parts,
    "adjacent": lambda x, angles: by_parts(x, angles, alternate, interleave),
    "complex": lambda x, angles: by_parts(x, angles, unstack, interleave),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rotary_is_recognised(form, layout):
    x, angles = (normal(*shape) for shape in LAYOUTS[layout])
    x = with_element(x, (0,) * x.ndim, np.nan)
    symbolic = [T] if T in x.shape else []
    operators = rewritten(FORMS[form], x, angles, symbolic=symbolic)
    assert operators.count("rotary") == 1
    assert "add" not in operators


def test_only_the_first_features_may_be_rotated():
    assert "rotary" in rewritten(by_parts, normal(B, H, T, 3 * R), normal(T, R))


@pytest.mark.parametrize("is_doubled", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_stored_table_is_read_to_its_last_element(is_doubled, dtype):
    table = np.tile(normal(16, R).astype(dtype), 2)
    table[-1, -1] += 0 if is_doubled else 1

    def formula(x, positions):
        cos, sin = (ops.gather(x.graph.constant(f(table)), positions) for f in (np.cos, np.sin))
        return by_turning(x, cos, sin)

    operators = rewritten(formula, normal(B, H, T, 2 * R).astype(dtype), np.arange(11, 16))
    assert ("rotary" in operators) == is_doubled


NEAR_MISSES = {
    "two tables": lambda x, a: by_sum(x, join(a, ops.abs(a))),
    "table of the other pairing": lambda x, a: by_sum(x, repeat_each(a)),
    "pairing of the other table": lambda x, a: by_sum(x, join(a, a), alternate, interleave),
    "reversed table": lambda x, a: by_sum(
        x, join(a, ops.slice(a, axis=-1, start=-1, end=-9, step=-1))
    ),
    "halves swapped": lambda x, a: by_sum(x, join(a, a), lambda x: halves(x)[::-1]),
    "halves of another": lambda x, a: by_sum(x, join(a, a), lambda x: halves(ops.abs(x))),
    "joined otherwise": lambda x, a: by_parts(x, a, alternate, join),
    "interleaved halves": lambda x, a: by_parts(x, a, halves, interleave),
    "no subtraction": lambda x, a: by_parts(x, a, first=add),
}


@pytest.mark.parametrize("form", NEAR_MISSES)
def test_near_misses_keep_their_results(form):
    assert "rotary" not in rewritten(NEAR_MISSES[form], normal(B, H, T, 2 * R), normal(T, R))


@pytest.mark.parametrize("form", ["rotate half", "halves"])
@pytest.mark.parametrize(
    ("x", "angles"), [((B, H, T, 2 * R), (H, T, R)), ((1, H, T, 2 * R), (B, 1, T, R))]
)
def test_angles_by_head_or_that_broadcast_x_keep_their_results(form, x, angles):
    assert "rotary" not in rewritten(FORMS[form], normal(*x), normal(*angles))


def test_a_table_whose_doubled_axis_is_moved_keeps_its_result():
    def formula(x, angles):
        return by_sum(x, transpose(join(angles, angles), 1, 0))

    assert "rotary" not in rewritten(formula, normal(B, H, 2 * R, 2 * R), normal(2 * R, R))

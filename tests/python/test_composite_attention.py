"""Attention is found in its spelt-out forms, and near misses are not."""

import numpy as np
import pytest
from graphs import launch, normal, trace
from rewrite_check import reshape, rewritten, transpose, with_element

import tenon
from tenon import ops
from tenon.ops import add, div, matmul, mul, select

B, H, T, S, D, E = 2, 6, 9, 11, 8, 4
Q, K, V = normal(B, H, T, D), normal(B, H, S, D), normal(B, H, S, E)
LOWEST = float(np.finfo(np.float32).min)
# The first query sees no key, and no query sees the last key.
CAUSAL = np.tri(T, S, -1, dtype=bool)
PADDING = (np.arange(S) >= np.array([[0], [3]])).reshape(B, 1, 1, S)


def swapped(x):
    rank = len(x.shape)
    return transpose(x, *range(rank - 2), rank - 1, rank - 2)


def swapped_by_reshapes(x):
    *batch, rows, columns = x.shape
    return reshape(swapped(reshape(x, -1, rows, columns)), *batch, columns, rows)


def guarded(weights):
    return select(ops.is_nan(weights), 0, weights)


def attend(q, k, v, adjust=lambda scores: scores, guard=lambda weights: weights):
    return matmul(guard(ops.softmax(adjust(mul(matmul(q, swapped(k)), 0.3)))), v)


def is_fused(operators):
    return operators.count("attention") == 1 and "softmax" not in operators


def merged(x):
    return reshape(x, -1, *x.shape[-2:])


def scaled_before_splitting(q):
    return reshape(mul(reshape(q, -1), 0.3), *q.shape)


SCORES = {
    "no scale": lambda q, k: matmul(q, swapped(k)),
    "on the scores": lambda q, k: div(matmul(q, swapped(k)), 3),
    "on the query": lambda q, k: matmul(scaled_before_splitting(q), swapped(k)),
    "on the key": lambda q, k: matmul(q, swapped(mul(0.3, k))),
    "on both": lambda q, k: matmul(mul(q, 0.6), mul(swapped_by_reshapes(k), 0.6)),
    "merged heads": lambda q, k: reshape(
        matmul(merged(q), swapped(merged(k))), *q.shape[:3], k.shape[2]
    ),
}


@pytest.mark.parametrize("form", SCORES)
@pytest.mark.parametrize("symbolic", [(), (B, T, S)])
def test_the_scale_may_be_anywhere(form, symbolic):
    def formula(q, k, v):
        return matmul(ops.softmax(SCORES[form](q, k)), v)

    assert rewritten(formula, Q, K, V, symbolic=symbolic) == ["attention"]


@pytest.mark.parametrize(
    ("queries", "keys", "values"),
    [
        ((), (), ()),
        ((H,), (H,), (H,)),
        ((B, H), (B, 1), (B, 1)),
        ((B, H), (B, 1), (B, H)),
        ((B, H), (1, H), (H,)),
        ((1, H), (B, H), ()),
        ((B, 2, 3), (B, 2, 1), (B, 2, 1)),
        ((B, 2, 3), (B, 1, 3), (B, 1, 3)),
    ],
)
def test_leading_dimensions_of_any_rank_broadcast(queries, keys, values):
    operands = normal(*queries, T, D), normal(*keys, S, D), normal(*values, S, E)
    assert rewritten(attend, *operands) == ["attention"]


def as_bias(mask, hidden):
    return select(mask, mask.graph.constant(np.float32(0)), hidden)


MASKINGS = {
    "bias": lambda s, causal, padding: add(as_bias(causal, -np.inf), s),
    "lowest bias": lambda s, causal, padding: add(s, as_bias(causal, LOWEST)),
    "subtracted": lambda s, causal, padding: ops.sub(s, as_bias(padding, 2)),
    "scaled bias": lambda s, causal, padding: mul(add(s, as_bias(causal, -3)), 0.5),
    "two biases": lambda s, causal, padding: add(add(s, as_bias(causal, -3)), as_bias(padding, 1)),
    "infinite fill": lambda s, causal, padding: select(causal, s, -np.inf),
    "inverted fill": lambda s, causal, padding: select(causal, -np.inf, s),
    "lowest fill": lambda s, causal, padding: select(causal, s, LOWEST),
    "large scores": lambda s, causal, padding: select(causal, mul(s, 16), -1e9),
    "two fills": lambda s, causal, padding: select(padding, select(causal, s, -1e9), -1e9),
    "fill, bias": lambda s, causal, padding: add(
        select(causal, s, LOWEST), as_bias(padding, LOWEST)
    ),
    "bias, fill": lambda s, causal, padding: select(
        causal, add(s, as_bias(padding, -np.inf)), LOWEST
    ),
    "infinite, lowest": lambda s, causal, padding: select(
        padding, select(causal, s, -np.inf), LOWEST
    ),
    "overflowing fill": lambda s, causal, padding: mul(select(causal, s, LOWEST), 2),
    "lowest, infinite": lambda s, causal, padding: select(
        padding, select(causal, s, LOWEST), -np.inf
    ),
}


@pytest.mark.parametrize("form", MASKINGS)
@pytest.mark.parametrize("has_guard", [False, True])
def test_masks_keep_their_meaning_for_a_query_that_sees_nothing(form, has_guard):
    def formula(q, k, v, causal, padding):
        guard = guarded if has_guard else lambda weights: weights
        return attend(q, k, v, lambda s: MASKINGS[form](s, causal, padding), guard)

    assert is_fused(rewritten(formula, Q, K, V, CAUSAL, PADDING, symbolic=(B, T, S)))


def test_the_lowest_f16_hides_no_row():
    def formula(q, k, v, mask):
        def softmax_in_f32(scores):
            return ops.cast(ops.softmax(ops.cast(scores, dtype="f32")), dtype="f16")

        return matmul(softmax_in_f32(select(mask, div(matmul(q, swapped(k)), 4), -65504)), v)

    assert is_fused(rewritten(formula, *(x.astype(np.float16) for x in (Q, K, V)), CAUSAL))


@pytest.mark.parametrize("bias", [(B, 1, 1, S), (1, H, T, S), (B, H, 1, 1), (S,)])
def test_merged_heads_may_be_split_for_a_bias(bias):
    def formula(q, k, v, bias):
        return attend(q, k, v, lambda s: merged(add(reshape(s, B, H, T, S), bias)))

    operands = (x.reshape(B * H, *x.shape[2:]) for x in (Q, K, V))
    assert rewritten(formula, *operands, normal(*bias)) == ["attention"]


@pytest.mark.parametrize("bias", [(3, 1, 1, S), (4, T, S), (3, 4, T, S)])
def test_a_bias_may_divide_the_batch_in_another_way(bias):
    def formula(q, k, v, bias):
        return attend(q, k, v, lambda s: reshape(add(reshape(s, 3, 4, T, S), bias), B, H, T, S))

    assert rewritten(formula, Q, K, V, normal(*bias)) == ["attention"]


@pytest.mark.parametrize("operand", range(3))
@pytest.mark.parametrize("number", [np.nan, np.inf])
@pytest.mark.parametrize("has_guard", [False, True])
def test_what_is_not_finite_reaches_the_same_results(operand, number, has_guard):
    def formula(q, k, v, mask):
        guard = guarded if has_guard else lambda weights: weights
        return attend(q, k, v, lambda scores: select(mask, scores, -np.inf), guard)

    operands = [Q, K, V]
    operands[operand] = with_element(operands[operand], (1, 2, 4, 3), number)
    assert is_fused(rewritten(formula, *operands, CAUSAL))


@pytest.mark.parametrize(
    "target",
    [
        ("cpu", {}),
        ("cpu", {"kernels": "portable"}),
        ("sim", {}),
        ("reference", {}),
        ("reference", {"core_only": 1}),
    ],
    ids=str,
)
@pytest.mark.parametrize("operand", [1, 2])
@pytest.mark.parametrize("number", [np.nan, np.inf])
@pytest.mark.parametrize("queries", [3, T])
@pytest.mark.parametrize("hides_by_bias", [False, True])
def test_a_hidden_key_loses_no_nan(target, operand, number, queries, hides_by_bias):
    def formula(q, k, v, mask):
        return attend(
            q, k, v, lambda s: add(s, mask) if hides_by_bias else select(mask, s, -np.inf)
        )

    operands = [Q[:, :, :queries], K, V, np.tri(queries, S, dtype=bool)]
    operands[operand] = with_element(operands[operand], (1, 2, S - 1, 3), number)
    if hides_by_bias:
        operands[3] = np.where(operands[3], 0, -np.inf).astype(np.float32)
    graph, device = (
        trace(lambda graph, *inputs: formula(*inputs), *operands),
        tenon.Device(target[0], **target[1]),
    )
    [fused], [plain] = (
        launch(graph.compile(device, skip_passes=skipped), *operands) for skipped in ("", "all")
    )
    assert np.isfinite(plain).all() == (operand == 1 and not hides_by_bias)
    np.testing.assert_allclose(fused, plain, atol=1e-5)


def repeated(x, axis, position=1):
    """Each head three times in a row, or with a `position` of 0 all the heads three times over."""
    before, after = x.shape[: axis + position], x.shape[axis + position :]
    spread = ops.broadcast(reshape(x, *before, 1, *after), shape=[*before, 3, *after])
    return reshape(spread, *x.shape[:axis], H, *x.shape[axis + 1 :])


def copied_steps(formula, *shapes):
    graph = tenon.Graph()
    graph.output("y", formula(*(graph.input(f"x{i}", shape) for i, shape in enumerate(shapes))))
    return [step.operator for step in graph.compile("cpu").steps].count("copy")


@pytest.mark.parametrize("heads_axis", [1, 2])
def test_repeated_heads_are_not_copied(heads_axis):
    def by_head(x):
        x = repeated(x, heads_axis)
        return x if heads_axis == 1 else transpose(x, 0, 2, 1, 3)

    def formula(q, k, v):
        scores = matmul(q, mul(swapped_by_reshapes(by_head(k)), 0.3))
        return transpose(matmul(ops.softmax(scores), by_head(v)), 0, 2, 1, 3)

    shape = (B, 2, S, D) if heads_axis == 1 else (B, S, 2, D)
    assert rewritten(formula, Q, normal(*shape), normal(*shape, seed=1)) == ["attention"]
    assert copied_steps(formula, Q.shape, shape, shape) == 0


def test_heads_merged_behind_the_tokens_are_not_copied():
    def formula(packed, bias):
        q, k, v = (
            reshape(ops.slice(packed, axis=2, start=part, end=part + 1), T, B * H, D)
            for part in range(3)
        )
        scores = reshape(matmul(transpose(q, 1, 0, 2), transpose(k, 1, 2, 0)), B, H, T, T)
        result = matmul(merged(ops.softmax(add(scores, bias))), transpose(v, 1, 0, 2))
        return transpose(reshape(result, B, H, T, D), 0, 2, 1, 3)

    packed, bias = normal(T, B, 3, H * D), normal(B, 1, 1, T)
    assert rewritten(formula, packed, bias) == ["attention"]
    assert copied_steps(formula, packed.shape, bias.shape) == 0


@pytest.mark.parametrize(("key_position", "value_position"), [(1, 1), (0, 0), (1, 0), (0, 1)])
def test_grouped_heads_follow_past_keys(key_position, value_position):
    def formula(q, k, v, past):
        k, v = (ops.concat(past, x, axis=2) for x in (k, v))
        spread = repeated(k, 1, key_position), repeated(v, 1, value_position)
        return attend(q, *spread, guard=guarded), k, v

    k, v, past = normal(B, 2, T, D), normal(B, 2, T, D, seed=1), normal(B, 2, S, D)
    assert is_fused(rewritten(formula, Q, k, v, past, symbolic=(T, S)))


def narrowed(x):
    return ops.cast(ops.cast(x, dtype="f16"), dtype="f32")


def with_weights(q, k, v, mask):
    weights = ops.softmax(matmul(q, swapped(k)))
    return matmul(weights, v), weights


def with_scores(q, k, v, mask):
    scores = matmul(q, swapped(k))
    return matmul(ops.softmax(scores), v), scores


NEAR_MISSES = {
    "weights are an output": with_weights,
    "scores are an output": with_scores,
    "other axis": lambda q, k, v, m: matmul(ops.softmax(matmul(q, swapped(k)), axis=2), v),
    "narrowed scores": lambda q, k, v, m: attend(q, k, v, narrowed),
    "narrowed weights": lambda q, k, v, m: attend(q, k, v, guard=narrowed),
    "mild fill": lambda q, k, v, m: attend(q, k, v, lambda s: select(m, s, -2)),
    "negated fill": lambda q, k, v, m: attend(q, k, v, lambda s: mul(select(m, s, -1e9), -1)),
    "other guard": lambda q, k, v, m: attend(
        q, k, v, lambda s: select(m, s, -np.inf), lambda p: select(ops.is_nan(p), 1, p)
    ),
    "scores broadcast": lambda q, k, v, m: attend(
        q, k, v, lambda s: add(s, s.graph.constant(normal(3, 1, 1, 1, S)))
    ),
    "weights broadcast": lambda q, k, v, m: attend(q, k, ops.broadcast(v, shape=[3, *v.shape])),
    "rows regrouped": lambda q, k, v, m: matmul(
        reshape(ops.softmax(reshape(matmul(q, swapped(k)), B, H, T * S)), B, H, T, S), v
    ),
}


@pytest.mark.parametrize("form", NEAR_MISSES)
def test_near_misses_keep_their_results(form):
    assert "attention" not in rewritten(NEAR_MISSES[form], Q, K, V, CAUSAL)


@pytest.mark.parametrize("has_bias", [False, True])
def test_no_keys_give_zeros(has_bias):
    graph = tenon.Graph()
    keys = graph.symbol("keys", 0, 8)
    q, k, bias = graph.input("q", [T, D]), graph.input("k", [keys, D]), graph.input("b", [keys])
    graph.output("y", attend(q, k, k, lambda scores: add(scores, bias) if has_bias else scores))
    inputs = (tenon.zeros(shape, device="cpu") for shape in ([T, D], [0, D], [0]))
    assert graph.compile("cpu")(*inputs)[0].numpy().tolist() == [[0] * D] * T

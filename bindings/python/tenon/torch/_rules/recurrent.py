"""The cells of nn.LSTM and nn.GRU, which PyTorch expects an accelerator to fuse.

A workspace holds what the backward operator needs, side by side.
"""

from typing import Any

from tenon.torch._table import Call, rule
from tenon.torch._terms import Term, concat


def _parts(x: Term, count: int, bias: Term | None = None) -> list[Term]:
    x = x.widened() if bias is None else x.widened() + bias.widened()
    width = x.shape[1] // count
    return [x.slice(1, index * width, (index + 1) * width) for index in range(count)]


@rule("_thnn_fused_lstm_cell")
def lstm_cell(
    call: Call,
    of_x: Term,
    of_hidden: Term,
    cell: Term,
    x_bias: Term | None,
    hidden_bias: Term | None,
) -> list[Term]:
    pairs = zip(_parts(of_x, 4, x_bias), _parts(of_hidden, 4, hidden_bias), strict=True)
    functions = ("sigmoid", "sigmoid", "tanh", "sigmoid")
    gates = [(a + b).apply(name) for (a, b), name in zip(pairs, functions, strict=True)]
    admitted, kept, candidate, shown = gates
    cell = kept * cell.widened() + admitted * candidate
    return [shown * cell.apply("tanh"), cell, concat(gates, 1)]


@rule("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(
    call: Call,
    of_hidden: Term | None,
    of_cell: Term | None,
    old: Term,
    new: Term,
    workspace: Term,
    *_: Any,
) -> list[Term]:
    admitted, kept, candidate, shown = _parts(workspace, 4)
    squashed = new.widened().apply("tanh")
    of_hidden, of_cell = (call.lift(0 if each is None else each) for each in (of_hidden, of_cell))
    of_cell = of_cell + squashed.apply("tanh_backward", of_hidden * shown)
    gates = [
        admitted.apply("sigmoid_backward", of_cell * candidate),
        kept.apply("sigmoid_backward", of_cell * old.widened()),
        candidate.apply("tanh_backward", of_cell * admitted),
        shown.apply("sigmoid_backward", of_hidden * squashed),
    ]
    of_gates = concat(gates, 1)
    return [of_gates, of_cell * kept, of_gates.reduce("sum", [0])]


@rule("_thnn_fused_gru_cell")
def gru_cell(
    call: Call,
    of_x: Term,
    of_hidden: Term,
    hidden: Term,
    x_bias: Term | None,
    hidden_bias: Term | None,
) -> list[Term]:
    x_reset, x_kept, x_candidate = _parts(of_x, 3, x_bias)
    hidden_reset, hidden_kept, hidden_candidate = _parts(of_hidden, 3, hidden_bias)
    hidden = hidden.widened()
    reset = (x_reset + hidden_reset).apply("sigmoid")
    kept = (x_kept + hidden_kept).apply("sigmoid")
    candidate = (x_candidate + reset * hidden_candidate).apply("tanh")
    workspace = concat([reset, kept, candidate, hidden, hidden_candidate], 1)
    return [candidate + kept * (hidden - candidate), workspace]


@rule("_thnn_fused_gru_cell_backward")
def gru_cell_backward(call: Call, gradient: Term, workspace: Term, _has_bias: bool) -> list[Term]:
    reset, kept, candidate, hidden, hidden_candidate = _parts(workspace, 5)
    gradient = gradient.widened()
    of_kept = kept.apply("sigmoid_backward", gradient * (hidden - candidate))
    of_candidate = candidate.apply("tanh_backward", gradient * (1 - kept))
    of_reset = reset.apply("sigmoid_backward", of_candidate * hidden_candidate)
    of_x = concat([of_reset, of_kept, of_candidate], 1)
    of_hidden = concat([of_reset, of_kept, of_candidate * reset], 1)
    return [of_x, of_hidden, gradient * kept, of_x.reduce("sum", [0]), of_hidden.reduce("sum", [0])]

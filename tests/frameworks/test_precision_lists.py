"""The names in an ONNX session's precision lists."""

import pytest
from onnx_text import Pair, load, parse, values

import tenon

DENSE = """g (float[3, 64] x) => (y) { [product] p = MatMul(x, w)  y = Add(p, b) }"""
ATTENTION = """g (float[3, 64] x) => (y) {
    k = Transpose(x)  [product] s = MatMul(x, k)  p = Softmax(s)  y = MatMul(p, x) }"""


@pytest.mark.parametrize("text", [DENSE, ATTENTION], ids=["dense", "attention"])
@pytest.mark.parametrize("kept", ["product", "MatMul"])
def test_a_kept_product_stays_in_f32_inside_a_composite(text, kept):
    model = parse(text, w=values(64, 64), b=values(64))
    x = values(3, 64) / 8
    Pair(model, precision="O1", precision_keep=kept).check(x=x)
    with pytest.raises(AssertionError):
        Pair(model, precision="O1").check(x=x)


@pytest.mark.parametrize("kept", ["second", "MatMul", "linear"])
def test_a_precision_list_names_nodes_or_operators_of_any_part(kept):
    text = """g (float[1, 64] x, int64[2] s) => (y) {
        shape = Abs(s)  r = Reshape(x, shape)  [second] y = MatMul(r, w) }"""
    model = parse(text, w=values(64, 64))
    feeds = {"x": values(1, 64), "s": [1, 64]}
    Pair(model, precision="O2", precision_keep=kept).check(**feeds)
    with pytest.raises(AssertionError):
        Pair(model, precision="O2").check(**feeds)
    with pytest.raises(tenon.InvalidArgumentError, match="third"):
        load(model, precision="O2", precision_keep="third")


@pytest.mark.parametrize("kept", ["layer[0, 1]", "softmax, layer[0, 1] ,exp"])
def test_a_name_in_a_precision_list_may_hold_commas(kept):
    model = parse("g (float[1, 64] x) => (y) { y = MatMul(x, w) }", w=values(64, 64))
    model.graph.node[0].name = "layer[0, 1]"
    Pair(model, precision="O2", precision_keep=kept).check(x=values(1, 64))
    with pytest.raises(AssertionError):
        Pair(model, precision="O2").check(x=values(1, 64))

"""A node that a precision list names keeps its say after it has become part of a composite."""

import pytest
from onnx_text import Pair, parse, values

DENSE = """g (float[3, 64] x) => (y) { [product] p = MatMul(x, w)  y = Add(p, b) }"""
ATTENTION = """g (float[3, 64] x) => (y) {
    k = Transpose(x)  [product] s = MatMul(x, k)  p = Softmax(s)  y = MatMul(p, x) }"""


@pytest.mark.parametrize("text", [DENSE, ATTENTION], ids=["dense", "attention"])
@pytest.mark.parametrize("kept", ["product", "MatMul"])
def test_a_kept_product_stays_in_f32(text, kept):
    model = parse(text, w=values(64, 64), b=values(64))
    x = values(3, 64) / 8
    Pair(model, precision="O1", precision_keep=kept).check(x=x)
    with pytest.raises(AssertionError):
        Pair(model, precision="O1").check(x=x)

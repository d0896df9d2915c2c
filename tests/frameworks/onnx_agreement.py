"""When Tenon's results for a small ONNX model count as ONNX Runtime's."""

import numpy as np

# Of the largest finite element.
TOLERANCE = 1e-5


def assert_agree(results, expected, context=""):
    """Only floats may differ. Integers are not compared as floats, which would round them."""
    for result, right in zip(results, expected, strict=True):
        if right.dtype.kind == "f":
            limit = TOLERANCE * np.abs(right[np.isfinite(right)].astype(np.float64)).max(initial=0)
            np.testing.assert_allclose(result, right, 0, limit, strict=True, err_msg=context)
        else:
            np.testing.assert_array_equal(result, right, strict=True, err_msg=context)

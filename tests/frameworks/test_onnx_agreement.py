import numpy as np
import pytest
from onnx_agreement import assert_agree


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        (np.float32([np.inf, 1]), np.float32([np.inf, 2])),
        (np.float32([1, 2]), np.float32([np.nan, 2])),
        (np.int64([2**60]), np.int64([2**60 + 1])),
        (np.int32([1]), np.int64([1])),
    ],
)
def test_a_difference_is_seen(wrong, right):
    assert_agree([right], [right])
    with pytest.raises(AssertionError):
        assert_agree([wrong], [right])

import pytest
import torch

import tenon


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.int64])
def test_dlpack_shares_strided_tensors_with_torch(dtype):
    base = torch.arange(12).to(dtype).reshape(3, 4)
    view = base.T[1:]
    expected = view * 2
    tensor = tenon.from_dlpack(view, device="cpu", copy=False)
    back = torch.from_dlpack(tenon.ops.mul(tensor, 2, out=tensor))
    assert (back.dtype, back.data_ptr(), back.stride()) == (dtype, view.data_ptr(), view.stride())
    assert torch.equal(back, expected)
    assert base[:, 0].tolist() == [0, 4, 8]


def test_bf16_rounds_as_in_torch():
    values = torch.randn(10_000, generator=torch.Generator().manual_seed(0))
    tensor = tenon.tensor(values, "bf16", device="cpu")
    assert torch.equal(torch.from_dlpack(tensor), values.bfloat16())

"""The node tests of onnx 1.21 whose stored outputs are wrong, each with the formula of its right
one. ONNX Runtime fails them too. Their tolerances stay as they are."""

import numpy as np


def saturating_product(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
    """The stored outputs wrap around where quantisation must saturate."""
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    steps = sums * (a_scale.astype(np.float64) * b_scale / scale)
    return np.clip(np.rint(steps) + zero, -128, 127).astype(np.int8)


def inverse_transform(x, axis=1):
    """The stored outputs were computed in f32, and are off by 2e-7 where 1e-7 is allowed."""
    result = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=int(axis))
    return np.stack([result.real, result.imag], -1).astype(x.dtype)


ERRATA = {
    "test_dft_inverse": inverse_transform,
    "test_dft_inverse_opset19": inverse_transform,
    "test_qlinearmatmul_2D_int8_float16": saturating_product,
    "test_qlinearmatmul_2D_int8_float32": saturating_product,
    "test_qlinearmatmul_3D_int8_float16": saturating_product,
    "test_qlinearmatmul_3D_int8_float32": saturating_product,
}

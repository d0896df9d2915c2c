// torch.autocast("tenon") follows PyTorch's own lists, which are those of CUDA.
#include <ATen/autocast_mode.h>
#include <torch/library.h>

namespace at::autocast {

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFallthrough());
}

// PyTorch's macros need the library to be named m.
TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
#define TENON_IN_16_BITS(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, lower_precision_fp)
#define TENON_IN_F32(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32)
#define TENON_IN_F32_BY_DEFAULT(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32_set_opt_dtype)
#define TENON_IN_WIDEST(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, promote)
  AT_FORALL_LOWER_PRECISION_FP(TENON_IN_16_BITS)
  AT_FORALL_FP32(TENON_IN_F32)
  AT_FORALL_FP32_SET_OPT_DTYPE(TENON_IN_F32_BY_DEFAULT)
  AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(KERNEL_DIFFERENT_REDISPATCH_SIGNATURE_PRIVATEUSEONE)
  AT_FORALL_PROMOTE(TENON_IN_WIDEST)
  // CUDA refuses this one, whose gradient can be past the range of f16.
  TENON_IN_F32(binary_cross_entropy)
}

}  // namespace at::autocast

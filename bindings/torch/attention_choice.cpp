// Tells scaled_dot_product_attention when Tenon's attention operator can serve it. Otherwise
// PyTorch spells it out in products and a softmax, which also run on the device.
#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

namespace tenon::pytorch {
namespace {

bool suits_attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                     bool groups_heads) {
  for (const at::Tensor& operand : {query, key, value}) {
    if (operand.dim() != 4 || operand.sym_numel() == 0 ||
        operand.sym_size(0) != query.sym_size(0)) {
      return false;
    }
  }
  const c10::SymInt heads = query.sym_size(1);
  return key.sym_size(1) == value.sym_size(1) &&
         (heads == key.sym_size(1) || (groups_heads && heads % key.sym_size(1) == 0));
}

int64_t choose_attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                         const std::optional<at::Tensor>& mask, double dropout, bool /*is_causal*/,
                         std::optional<double> /*scale*/, bool groups_heads) {
  const bool trains_mask = mask && mask->requires_grad() && at::GradMode::is_enabled();
  const bool is_fused = at::globalContext().userEnabledOverrideableSDP() && dropout == 0 &&
                        !trains_mask && suits_attention(query, key, value, groups_heads);
  return static_cast<int64_t>(is_fused ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_fused_sdp_choice", choose_attention);
}

}  // namespace tenon::pytorch

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(_fused_sdp_choice_stub, &tenon::pytorch::choose_attention)
}  // namespace at::native

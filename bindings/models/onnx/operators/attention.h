// What the standard and the contrib operators for attention share.
#pragma once

#include "bindings/models/onnx/operators/formulas.h"

namespace tenon::models::onnx {

// The axes of a query, a key or a value, as Tenon has them.
enum HeadAxis : uint8_t { batch_axis, token_axis, head_axis, feature_axis };

// From [B, T, H * D], and back.
Tensor split_heads(const Tensor& x, const Dim& heads);
Tensor merge_heads(const Tensor& x);
// From ONNX's [B, H, T, D], or back.
Tensor swap_heads(const Tensor& x);

// The operands of Tenon's attention. Only the first three are needed.
class Attention {
 public:
  // Takes `scale` and `softcap` from the node.
  explicit Attention(const Node& node) : node_(node) {}

  // Puts keys and values [B, H, P, D] in front of the new ones, which must be set, and gives the
  // two results in that form. The past may be left out.
  Tensors join_past(const Tensor& past_key, const Tensor& past_value);
  // Lets query t see only the keys up to t + `past`.
  void hide_future(const Dim& past);

  // As [B, T, H, E].
  [[nodiscard]] Tensor result() const;

  // The steps of that, each [B, H, T, S] and in f32 at least.
  [[nodiscard]] Tensor scores() const;
  [[nodiscard]] Tensor capped(const Tensor& scores) const;
  [[nodiscard]] Tensor masked(const Tensor& scores) const;
  [[nodiscard]] Tensor weights() const;

  Tensor query;
  Tensor key;
  Tensor value;
  Tensor lengths;
  Tensor mask;
  Tensor bias;
  std::string_view causal = "none";

 private:
  void equate_sizes() const;
  [[nodiscard]] double scale() const;

  const Node& node_;
};

// Rotates the first `features` of each head of x [B, T, H, D], or with 0 as many as the angles
// [B, T, R] are for.
Tensor rotate(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t features,
              bool is_interleaved);

}  // namespace tenon::models::onnx

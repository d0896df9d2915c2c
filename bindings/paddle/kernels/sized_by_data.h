// For kernels whose sizes depend on their data. Each of these waits for the stream.
#pragma once

#include <deque>

#include "bindings/paddle/call.h"

namespace tenon::paddlepaddle {

// The one element of a tensor.
phi::Scalar read_number(const phi::CustomContext& context, const Tensor& tensor);

// The indices into x, with each mask among them replaced by where it is true along each axis.
class Positions {
 public:
  Positions(const phi::CustomContext& context, const Tensor& x, const Tensors& given);

  [[nodiscard]] const Tensors& indices() const { return indices_; }

 private:
  std::deque<Tensor> found_;
  Tensors indices_;
};

}  // namespace tenon::paddlepaddle

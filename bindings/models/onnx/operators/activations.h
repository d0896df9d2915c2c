// Activations by their ONNX names, for the operators that take one as an attribute.
#pragma once

#include <string_view>
#include <vector>

#include "bindings/models/onnx/tensor.h"

namespace tenon::models::onnx {

class Activation {
 public:
  struct Kind;

  // Refuses a name that it does not know. Letter case does not matter.
  explicit Activation(std::string_view name);

  [[nodiscard]] Tensor operator()(const Tensor& x) const;

  // Those that it takes, in the order of ONNX's alpha and beta. They start at their defaults.
  std::vector<double> parameters;

 private:
  const Kind* kind_;
};

}  // namespace tenon::models::onnx

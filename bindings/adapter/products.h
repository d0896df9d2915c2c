// The product of matrices as NumPy has it, with either one transposed first, and its gradients.
#pragma once

#include "bindings/adapter/term.h"

namespace tenon::adapter {

// A vector is a row on the left and a column on the right, and is never transposed.
struct Product {
  Term left;
  Term right;
  bool transposes_left = false;
  bool transposes_right = false;

  [[nodiscard]] Term result() const;
  // Each is given the gradient of the result.
  [[nodiscard]] Term left_gradient(const Term& gradient) const;
  [[nodiscard]] Term right_gradient(const Term& gradient) const;
};

}  // namespace tenon::adapter

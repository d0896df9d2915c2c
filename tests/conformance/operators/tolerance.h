// What a result may be. docs/conformance.md derives the bounds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/case.h"
#include "tests/conformance/operators/trial.h"

namespace tenon::conformance {

// What one output should hold.
struct Expectation {
  // In the output's dtype if it must match exactly. Otherwise in f64, before any rounding.
  Tensor values;
  // For each element, the error allowed before the one rounding to the dtype. Empty if exact.
  std::vector<double> allowed;
  // Whether any result that is not finite will do where `allowed` is infinite.
  bool loose_infinities = false;
};

// Asks the oracle.
std::vector<Expectation> expect(Session& session, const Trial& trial, const Tensors& inputs);

struct Mismatch {
  size_t worst = 0;  // the index of an element
  std::string message;
};

std::optional<Mismatch> compare(const Tensor& found, const Expectation& expected);

// Throws Failure, naming the worst element, unless each output is as expected.
void check_outputs(const Trial& trial, const Tensors& inputs, const Tensors& outputs,
                   const std::vector<Expectation>& expected);

// Of the finite elements among `count` from `start`, in a float tensor. 0 if there is none.
double greatest_magnitude(const Tensor& tensor, size_t start, size_t count);

// Evaluates the `length` of the schema's tolerance.
double reduction_length(const Trial& trial, const Dims& result_shape);

}  // namespace tenon::conformance

// Tracing a difference between two sessions' outputs back to a node.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bindings/cli/onnx/inputs.h"
#include "bindings/cli/onnx/session.h"
#include "bindings/cli/onnx/tensor.h"

namespace tenon::cli {

struct Verdict {
  std::string value;
  Difference difference;
  double tolerance = 0;

  [[nodiscard]] bool agrees() const { return difference.is_within(tolerance); }
};

// Two sessions of one model, and what to feed them.
struct Comparison {
  const Session& tested;
  const Session& baseline;
  const Inputs& inputs;
  std::optional<double> tolerance;  // by default, that of the coarser of a value's dtype and:
  tn_dtype computed_dtype = TN_F32;

  // Runs both. With no `values`, judges the model's outputs.
  [[nodiscard]] std::vector<Verdict> judge(const std::vector<std::string>& values = {}) const;
};

struct Finding {
  uint64_t node = 0;  // in the sessions' list
  Verdict verdict;
  // It agrees once the values before it are outputs too, which undoes the rewrites that span them.
  bool needs_rewrite = false;
};

struct Divergence {
  // The first from which an unbroken line of diverging values leads to an output. There is none if
  // no node computes the outputs.
  std::optional<Finding> lasting;
  // The first of all, if that is an earlier one. Its difference may be harmless, as in a mask that
  // saturates, or only hidden for a while, as under such a mask.
  std::optional<Finding> fading;
  uint64_t unchecked = 0;  // values that a session could not give
};

// Follows the `outputs` that diverge, holding about `byte_budget` of intermediate values at most.
Divergence trace_divergence(const Comparison& comparison, const std::vector<Verdict>& outputs,
                            uint64_t byte_budget);

}  // namespace tenon::cli

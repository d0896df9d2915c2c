// Folds a scale and a shift for each channel, batch norm among them, into the convolution before.
#pragma once

#include <set>

#include "hal/passes/rewriter.h"

namespace tenon::hal {

// A rule for one sweep.
class ChannelFolder {
 public:
  Expr operator()(Rewriter& graph, const Node& node);

 private:
  std::set<TensorId> scaled_weights_;  // constants, but for the folding that is still to come
};

}  // namespace tenon::hal

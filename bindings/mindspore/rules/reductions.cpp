// Sums, means and extremes.
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

// No axes stand for all. With ReduceSum's skip_mode they stand for none, which in PyNative mode
// only the shape of the result tells.
Rule reduction(const char* kind) {
  return {[=](Call& call) -> Terms {
    const Term x = call.tensor(0).to(call.result_dtype()).ranked();
    if (x.shape() == call.result_shape()) {
      return {x};
    }
    const Dims axes = call.has(1) ? call.integers(1) : Dims();
    return {x.reduce(kind, axes.empty() ? adapter::axes_between(0, x.rank()) : axes)};
  }};
}

}  // namespace

void add_reductions(Rules& table) {
  table["ReduceSum"] = reduction("sum");
  table["ReduceMean"] = reduction("mean");
  table["ReduceMax"] = reduction("max");
  table["ReduceMin"] = reduction("min");
}

}  // namespace tenon::mindspore_plugin

#include <optional>

#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// Nothing for a row that is ignored.
std::optional<int64_t> checked_label(const Call& call, int64_t row) {
  const auto label = call.inputs[1].load<int64_t>({row});
  if (label == call.node.integer("ignored_label")) {
    return std::nullopt;
  }
  const int64_t classes = call.inputs[0].size(1);
  if (label < 0 || label >= classes) {
    driver::fail(TN_ERROR_OUT_OF_RANGE, "the label {} is out of range for {} classes", label,
                 classes);
  }
  return label;
}

void run_cross_entropy(const Call& call) {
  for (int64_t row = 0; row < call.result().size(0); ++row) {
    const std::optional<int64_t> label = checked_label(call, row);
    std::vector<double> logits = call.inputs[0].select(0, row).load_all();
    log_softmax(logits);
    call.result().store({row}, label ? -logits[*label] : 0);
  }
}

void run_cross_entropy_backward(const Call& call) {
  for (int64_t row = 0; row < call.result().size(0); ++row) {
    const std::optional<int64_t> label = checked_label(call, row);
    const double gradient = call.inputs[2].load({row});
    std::vector<double> probabilities = call.inputs[0].select(0, row).load_all();
    softmax(probabilities);
    for (int64_t column = 0; column < std::ssize(probabilities); ++column) {
      const double error = probabilities[column] - (column == label ? 1 : 0);
      call.result().store({row, column}, label ? error * gradient : 0);
    }
  }
}

}  // namespace

std::span<const Operator> loss_operators() {
  static constexpr Operator operators[] = {
      {"cross_entropy", Class::composite, 2, "ignored_label", run_cross_entropy},
      {"cross_entropy_backward", Class::composite, 3, "ignored_label", run_cross_entropy_backward},
  };
  return operators;
}

}  // namespace tenon::reference

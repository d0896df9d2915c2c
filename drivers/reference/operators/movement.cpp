#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

void run_copy(const Call& call) {
  call.result().copy_all(call.inputs[0]);
}

void run_cast(const Call& call) {
  with_exact_type(call.inputs[0].dtype(),
                  [&]<typename Number>() { map_unary<Number>(call, [](Number x) { return x; }); });
}

void run_pad(const Call& call) {
  const Tensor& x = call.inputs[0];
  for (const Index& at : call.result().indices()) {
    if (call.node.has_input(1)) {
      call.result().copy_element(at, call.inputs[1], {});
    } else {
      call.result().store(at, 0.0);
    }
  }
  const auto pads_begin = call.node.integers("pads_begin");
  Tensor interior = call.result();
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    interior = interior.narrow(axis, pads_begin[axis], x.size(axis));
  }
  interior.copy_all(x);
}

}  // namespace

std::span<const Operator> movement_operators() {
  static constexpr Operator operators[] = {
      {"copy", Class::core, 1, "", run_copy},
      {"cast", Class::core, 1, "dtype", run_cast},
      {"pad", Class::composite, 2, "pads_begin pads_end", run_pad},
  };
  return operators;
}

}  // namespace tenon::reference

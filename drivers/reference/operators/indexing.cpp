#include "drivers/reference/arithmetic.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// The position along the axis of data that the index at `at` names.
int64_t checked_position(const Call& call, const Index& at) {
  const auto index = call.inputs[1].load<int64_t>(at);
  const int64_t size = call.inputs[0].size(call.axis());
  const int64_t position = index < 0 && call.node.flag("negative_indices") ? index + size : index;
  if (position < 0 || position >= size) {
    driver::fail(TN_ERROR_OUT_OF_RANGE, "the index {} is out of range for axis {}, of size {}",
                 index, call.axis(), size);
  }
  return position;
}

void run_gather(const Call& call) {
  const Tensor& indices = call.inputs[1];
  const size_t axis = call.axis();
  for (const Index& at : indices.indices()) {
    Tensor slice = call.result();
    for (const int64_t position : std::span(at).first(indices.rank())) {
      slice = slice.select(axis, position);
    }
    slice.copy_all(call.inputs[0].select(axis, checked_position(call, at)));
  }
}

void run_gather_elements(const Call& call) {
  const size_t axis = call.axis();
  for (const Index& at : call.result().indices()) {
    Index source = at;
    source[axis] = checked_position(call, at);
    call.result().copy_element(at, call.inputs[0], source);
  }
}

// Applies one element of the updates to the result, which already holds data.
void update(const Call& call, bool add, const Index& target, const Index& source) {
  const Tensor& result = call.result();
  const Tensor& updates = call.inputs[2];
  if (!add) {
    result.copy_element(target, updates, source);
    return;
  }
  with_wrapping_type(result.dtype(), [&]<typename Number>() {
    result.store(target, result.load<Number>(target) + updates.load<Number>(source));
  });
}

void run_scatter(const Call& call) {
  const size_t axis = call.axis();
  const bool add = call.node.text("reduction") == "add";
  for (const Index& at : call.inputs[2].indices()) {
    Index target = at;
    target[axis] = checked_position(call, {at[axis]});
    update(call, add, target, at);
  }
}

void run_scatter_elements(const Call& call) {
  const size_t axis = call.axis();
  const bool add = call.node.text("reduction") == "add";
  for (const Index& at : call.inputs[2].indices()) {
    Index target = at;
    target[axis] = checked_position(call, at);
    update(call, add, target, at);
  }
}

void run_embedding_backward(const Call& call) {
  const Tensor& gradient = call.inputs[0];
  const int64_t rows = call.result().size(0);
  const int64_t width = call.result().size(1);
  std::vector<double> table(rows * width, 0);
  for (const Index& at : gradient.indices()) {
    const auto index = call.inputs[1].load<int64_t>(at);
    if (index < 0 || index >= rows) {
      driver::fail(TN_ERROR_OUT_OF_RANGE, "the index {} is out of range for {} rows", index, rows);
    }
    if (index != call.node.integer("padding_index")) {
      table[index * width + at[gradient.last_axis()]] += gradient.load(at);
    }
  }
  call.result().store_all(table);
}

}  // namespace

std::span<const Operator> indexing_operators() {
  static constexpr Operator operators[] = {
      {"gather", Class::core, 2, "axis negative_indices", run_gather},
      {"gather_elements", Class::core, 2, "axis negative_indices", run_gather_elements},
      {"scatter", Class::core, 3, "axis negative_indices reduction", run_scatter},
      {"scatter_elements", Class::core, 3, "axis negative_indices reduction", run_scatter_elements},
      {"embedding_backward", Class::composite, 2, "rows padding_index", run_embedding_backward},
  };
  return operators;
}

}  // namespace tenon::reference

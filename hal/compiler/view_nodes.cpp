#include "hal/compiler/view_nodes.h"

#include "hal/operators/families.h"

namespace tenon::hal {

bool is_view_node(const Node& node) {
  return node.schema->operator_class == OperatorClass::runtime && node.schema->name != "concat";
}

std::optional<View> view_result(const Ir& ir, const Node& node, const View& input) {
  const std::string& name = node.schema->name;
  const Shape& shape = ir.tensors[node.outputs[0]].shape;
  if (name == "transpose") {
    return input.transposed(node.integers("permutation"));
  }
  if (name == "broadcast") {
    return input.broadcast_to(shape);
  }
  if (name == "slice") {
    const int64_t axis = node.integer("axis");
    const SliceRange range = slice_range(node, input.shape[axis]);
    return input.sliced(axis, range.start, range.length, node.integer("step"));
  }
  return input.reshaped(shape);
}

}  // namespace tenon::hal

#include "drivers/cambricon/images.h"

#include <algorithm>
#include <numeric>

#include "drivers/cambricon/operators.h"

namespace tenon::cambricon {
namespace {

void choose_order(tn_driver_device* /*device*/, const tn_driver_node* node, uint32_t operand,
                  uint32_t* order) {
  const std::string_view name = node->name;
  const bool is_input = operand < node->input_count;
  const uint32_t rank = is_input ? node->inputs[operand].rank : node->outputs[0].rank;
  if (rank > 2 &&
      (name.starts_with("convolution") || name.ends_with("_pool") || name == "batch_norm")) {
    std::rotate(order + 1, order + 2, order + rank);
  }
}

}  // namespace

const tn_operand_order_extension channels_last{sizeof channels_last, choose_order};

Tensor with_channels_last(const Tensor& tensor) {
  Sizes order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return tensor.permute(order);
}

std::vector<int> spatial(const NodeView& node, const char* attribute, int neutral) {
  std::vector<int> values = to_ints(node.integers(attribute));
  if (values.size() == 1) {
    values.insert(values.begin(), neutral);
  }
  return values;
}

Operand image(Recipe& recipe, const Tensor& tensor) {
  Sizes shape = tensor.shape;
  if (shape.size() == 3) {
    shape.insert(shape.begin() + 1, 1);
  }
  return recipe.describe(tensor.reshape(shape),
                         shape.size() == 4 ? "CNNL_LAYOUT_NHWC" : "CNNL_LAYOUT_NDHWC");
}

Operand input_image(Recipe& recipe, size_t input, tn_dtype dtype) {
  return image(recipe, prepared(recipe, with_channels_last(recipe.input(input)), dtype));
}

}  // namespace tenon::cambricon

// Products of matrices, and biases.
#include "bindings/adapter/products.h"
#include "bindings/mindspore/rules/settings.h"
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

using adapter::Product;

Terms product_with_transposes(Call& call) {
  return {Product{call.tensor(0), call.tensor(1), call.flag(2), call.flag(3)}.result()};
}

Terms plain_product(Call& call) {
  return {Product{call.tensor(0), call.tensor(1)}.result()};
}

Terms add_bias(Call& call) {
  require_channels_first(call.integer(2));
  const Term x = call.tensor(0);
  return {x + call.tensor(1).along(x, 1)};
}

Terms bias_gradient(Call& call) {
  require_channels_first(call.integer(1));
  const Term gradient = call.tensor(0);
  return {gradient.reduce("sum", around_channels(gradient))};
}

}  // namespace

void add_matrices(Rules& table) {
  table["MatMul"] = {product_with_transposes};
  table["BatchMatMul"] = {product_with_transposes};
  table["BatchMatMulExt"] = {plain_product};
  table["BiasAdd"] = {add_bias};
  table["BiasAddGrad"] = {bias_gradient};
}

}  // namespace tenon::mindspore_plugin

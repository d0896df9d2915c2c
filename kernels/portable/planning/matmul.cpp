// matmul, linear and quantized_linear.
#include <algorithm>
#include <utility>

#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

// Rows and depth are in bytes, so that every number fills the scratch alike.
struct TileShape {
  int64_t row_bytes;
  int64_t columns;
  int64_t depth_bytes;

  constexpr bool fits(int64_t size) const {
    const int64_t rows = row_bytes / size;
    const int64_t depth = depth_bytes / size;
    const int64_t result = rows * (columns + 1);
    const int64_t factors = depth * (columns + 1) + rows * (depth + 1);
    // The addend's tile, which is like the result's, later takes the place of the factors'.
    return (result + std::max(factors, result)) * size <= MATMUL_SCRATCH_SIZE;
  }
};

// As square as the scratch allows, which reads the fewest elements for each product.
constexpr TileShape square_tile{192, 64, 128};
// With few rows the time goes to reading b, so its rows are taken in longer pieces.
constexpr TileShape flat_tile{32, 128, 128};
static_assert(square_tile.fits(4) && square_tile.fits(8) && flat_tile.fits(4) && flat_tile.fits(8));

// Dot products read b again for each row. Past this, transposing it once into a tile is cheaper.
constexpr int64_t most_dot_product_rows = 4;

constexpr size_t b_index = 2;
constexpr size_t addend_index = 3;

// `space` is the result's, with strides for the result, a, b and the addend. It has 0 for a along
// the columns and for b along the rows.
void launch_matmul(Planning& planning, Space space, MatmulArguments arguments) {
  const Dimension columns = space.front();
  space.erase(space.begin());
  // Any dimension that shares one b can serve as the rows.
  space = simplified(space);
  const auto rows = std::ranges::find(space, 0, [](auto& each) { return each.strides[b_index]; });
  if (rows == space.end()) {
    space = prepended({}, space);
  } else {
    std::iter_swap(space.begin(), rows);
  }
  space = prepended(columns, space);

  const tn_dtype dtype = planning.output().dtype;
  const tn_dtype number = wrapping_number_for(dtype);
  const int64_t size = size_of(number);
  const int64_t row_count = space[1].size;
  if (arguments.b_depth_stride == 1 && row_count <= most_dot_product_rows) {
    arguments.uses_dot_products = 1;
    arguments.tiling = tiling_of(space, DOT_ROW_SIZE / size, 1);
  } else {
    const TileShape tile = row_count * size <= flat_tile.row_bytes ? flat_tile : square_tile;
    arguments.tiling = tiling_of(space, tile.columns, tile.row_bytes / size);
    arguments.tile_depth = tile.depth_bytes / size;
  }
  arguments.result = operand_of(space, 0, dtype);
  arguments.a = operand_of(space, 1, dtype);
  arguments.b = operand_of(space, b_index, planning.input(1).dtype);
  arguments.addend = operand_of(space, addend_index, planning.input(3).dtype);
  planning.launch("matmul", number, block_count(arguments.tiling),
                  {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                   planning.input_place(2), planning.input_place(3)},
                  arguments);
}

void plan_matmul(Planning& planning, int /*code*/) {
  tn_tensor_type a = planning.input(0);
  tn_tensor_type b = planning.input(1);
  const uint32_t last = a.rank - 1;
  const MatmulArguments arguments{.depth = a.shape[last],
                                  .a_depth_stride = std::exchange(a.strides[last], 0),
                                  .b_depth_stride = std::exchange(b.strides[last - 1], 0)};
  launch_matmul(planning, space_of({&planning.output(), &a, &b}), arguments);
}

void plan_linear(Planning& planning, int /*code*/) {
  tn_tensor_type x = planning.input(0);
  const tn_tensor_type& weight = planning.input(1);
  const tn_tensor_type& bias = planning.input(2);
  const uint32_t last = x.rank - 1;
  tn_tensor_type weight_columns{};
  weight_columns.strides[last] = weight.strides[1];
  const MatmulArguments arguments{.bias = {bias.dtype, 0, {bias.strides[0]}},
                                  .depth = x.shape[last],
                                  .a_depth_stride = std::exchange(x.strides[last], 0),
                                  .b_depth_stride = weight.strides[0],
                                  .activation = activation_of(planning)};
  launch_matmul(planning, space_of({&planning.output(), &x, &weight_columns, &planning.input(3)}),
                arguments);
}

tn_operand as_stored(const tn_tensor_type& type) {
  return {type.dtype, 0, {type.strides[0], type.strides[1], type.strides[2]}};
}

void plan_quantized_linear(Planning& planning, int /*code*/) {
  tn_tensor_type x = planning.input(0);
  if (x.dtype == TN_F64) {
    throw Unsupported("the portable kernel computes in f32");
  }
  const int64_t bits = planning.integer("bits");
  QuantizedArguments arguments{.weight = as_stored(planning.input(1)),
                               .scales = as_stored(planning.input(2)),
                               .bias = as_stored(planning.input(3)),
                               .depth = x.shape[x.rank - 1],
                               .x_depth_stride = std::exchange(x.strides[x.rank - 1], 0),
                               .group = planning.input(1).shape[2] * 8 / bits,
                               .bits = bits};
  Space space = space_of({&planning.output(), &x});
  const Dimension columns = space.front();
  space.erase(space.begin());
  space = prepended(columns, simplified(space));
  arguments.tiling = tiling_of(space, QUANTIZED_COLUMNS, QUANTIZED_ROWS);
  arguments.result = operand_of(space, 0, x.dtype);
  arguments.x = operand_of(space, 1, x.dtype);
  planning.launch("quantized", TN_F32, block_count(arguments.tiling),
                  {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                   planning.input_place(2), planning.input_place(3)},
                  arguments);
}

}  // namespace

Activation activation_of(const Planning& planning) {
  constexpr std::pair<std::string_view, int64_t> kinds[] = {{"none", ACTIVATION_NONE},
                                                            {"relu", ACTIVATION_RELU},
                                                            {"gelu", ACTIVATION_GELU},
                                                            {"gelu_tanh", ACTIVATION_GELU_TANH},
                                                            {"silu", ACTIVATION_SILU},
                                                            {"sigmoid", ACTIVATION_SIGMOID},
                                                            {"tanh", ACTIVATION_TANH},
                                                            {"leaky_relu", ACTIVATION_LEAKY_RELU},
                                                            {"hard_swish", ACTIVATION_HARD_SWISH},
                                                            {"relu6", ACTIVATION_RELU6}};
  const std::string_view name = planning.text("activation");
  for (const auto& [known, kind] : kinds) {
    if (known == name) {
      return {kind, planning.real("slope")};
    }
  }
  throw Unsupported("the portable kernel lacks the activation " + std::string(name));
}

std::span<const Operator> matmul_operators() {
  static constexpr Operator operators[] = {
      {"matmul", "", 2, plan_matmul},
      {"linear", "activation slope", 4, plan_linear},
      {"quantized_linear", "bits", 4, plan_quantized_linear},
  };
  return operators;
}

}  // namespace tenon::portable

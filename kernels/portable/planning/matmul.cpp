// matmul and linear.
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
    return ((rows + depth) * (columns + 1) + rows * (depth + 1)) * size <= MATMUL_SCRATCH_SIZE;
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

// `space` is the result's, with strides for the result, a and b. It has 0 for a along the columns
// and for b along the rows.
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
  planning.launch("matmul", number, block_count(arguments.tiling),
                  {Planning::output_place(), planning.input_place(0), planning.input_place(1),
                   planning.input_place(2)},
                  arguments);
}

void plan_matmul(Planning& planning, int /*code*/) {
  tn_tensor_type a = planning.input(0);
  tn_tensor_type b = planning.input(1);
  const uint32_t last = a.rank - 1;
  const MatmulArguments arguments{.depth = a.shape[last],
                                  .a_depth_stride = std::exchange(a.strides[last], 0),
                                  .b_depth_stride = std::exchange(b.strides[last - 1], 0),
                                  .activation = OP_COPY};
  launch_matmul(planning, space_of({&planning.output(), &a, &b}), arguments);
}

int64_t activation_named(std::string_view name) {
  constexpr std::pair<std::string_view, int64_t> activations[] = {{"none", OP_COPY},
                                                                  {"relu", OP_RELU},
                                                                  {"gelu", OP_GELU},
                                                                  {"gelu_tanh", OP_GELU_TANH},
                                                                  {"silu", OP_SILU}};
  for (const auto& [known, operation] : activations) {
    if (known == name) {
      return operation;
    }
  }
  throw Unsupported("the portable kernel lacks the activation " + std::string(name));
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
                                  .activation = activation_named(planning.text("activation"))};
  launch_matmul(planning, space_of({&planning.output(), &x, &weight_columns}), arguments);
}

constexpr Operator family[] = {
    {"matmul", "", 2, plan_matmul},
    {"linear", "activation", 3, plan_linear},
};

}  // namespace

std::span<const Operator> matmul_operators() {
  return family;
}

}  // namespace tenon::portable
